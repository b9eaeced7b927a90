"""Giving recorded results back in the order in which they came, for code that takes whichever is first."""

import asyncio
import heapq
import math
from collections.abc import Sequence
from itertools import accumulate, count
from typing import NamedTuple

from crewrt.journal import places
from crewrt.journal.entries import Arrival, Caught, Child, ModelReply, State, StepRun
from crewrt.journal.reader import Tree

_TICKS = 4  # turns of the event loop, for a result to get through a task to `asyncio.wait`
_PATIENCE_SECONDS = 0.05  # for an earlier result to be asked for. The code may no longer make that call


class Span(NamedTuple):
    end: float
    """When its result or error reached the code. Infinite if none did."""
    start: float
    place: str


def span_of(tree: Tree, place: str) -> Span | None:
    """That of a step, a child or a direct model call, by its own entry."""
    entry, end = tree.entries.get(place), None
    if isinstance(entry, StepRun) or (isinstance(entry, ModelReply) and entry.purpose == "direct"):
        start, end = entry.start, entry.end
    elif isinstance(entry, Child):
        child = tree.children.get(entry.home or place)
        last = child.last_kickoff() if child else None
        start, end = entry.at, max(entry.at, (last and last.end) or 0)
    else:
        return None
    return Span(end if end and entry.state is State.DONE else math.inf, start, place)


def spans_by_parent(tree: Tree) -> dict[str, list[Span]]:
    """The recorded work beneath each place."""
    spans = {place: span for place in tree.entries if (span := span_of(tree, place))}
    for place, entry in tree.entries.items():
        if isinstance(entry, Arrival):
            work = places.parent_of(place)
            spans[work] = Span(entry.at, spans[work].start if work in spans else entry.at, work)
        elif isinstance(entry, Caught) and entry.state is State.DONE:
            work = places.parent_of(place)
            spans[work] = Span(entry.end if entry.error else math.inf, entry.start, work)
    by_parent: dict[str, list[Span]] = {}
    for place, span in spans.items():
        by_parent.setdefault(places.parent_of(place), []).append(span)
    return by_parent


class Order:
    """Recorded results take turns, and new ones come after them.

    An edited flow may never ask for some. So a turn is waited for only if its work overlapped other work when it was
    recorded, or if something is at work now; and then only for a moment.
    """

    def __init__(self, recorded: Sequence[Span]) -> None:
        spans = sorted(recorded)
        self._ranks = {span.place: rank for rank, span in enumerate(spans) if span.end < math.inf}
        self._last = len(self._ranks)
        """The rank of all that is new."""
        self._overlaps_before = [0, *accumulate(_overlapping(spans))]
        self._next = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._tickets = count()
        self._timer: asyncio.Handle | None = None
        self._ticks_left = 0
        self._served: object = None
        """The task that had the latest turn."""
        self._has_stalled = False
        """New work has waited in vain for the rest of the record, and none of that has been asked for since."""
        self.at_work = 0

    @property
    def is_busy(self) -> bool:
        return self._timer is not None

    async def wait_for_turn(self, place: str) -> None:
        rank, task = self._ranks.pop(place, self._last), asyncio.current_task()
        if rank < self._next:  # it was passed over
            return
        self._has_stalled &= rank == self._last
        if self._is_due(rank) and not self._waiting and (task is self._served or not self._ticks_left):
            self._give_turn(rank)
        else:
            turn = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (rank, next(self._tickets), turn))
            if not self._ticks_left:
                self._let_loop_turn()
            await turn
        self._served = task

    def _is_due(self, rank: int) -> bool:
        return rank <= self._next or self._has_stalled

    def _give_turn(self, rank: int) -> None:
        if rank < self._last:
            self._next = max(self._next, rank + 1)
            self._let_loop_turn()
        elif self._waiting:
            self._let_loop_turn()

    def _let_loop_turn(self) -> None:
        if not self._ticks_left:
            if self._timer:
                self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_soon(self._tick)
        self._ticks_left = _TICKS

    def _tick(self) -> None:
        loop, self._timer = asyncio.get_running_loop(), None
        self._ticks_left -= 1
        if self._ticks_left:
            self._timer = loop.call_soon(self._tick)
        elif self._waiting:
            rank = self._waiting[0][0]
            is_expected = self.at_work or self._overlaps_before[rank] > self._overlaps_before[self._next]
            if self._is_due(rank) or not is_expected:
                self._release()
            else:
                self._timer = loop.call_later(_PATIENCE_SECONDS, self._lose_patience)

    def _lose_patience(self) -> None:
        self._timer, self._has_stalled = None, self._waiting[0][0] == self._last
        self._release()

    def _release(self) -> None:
        rank, _, turn = heapq.heappop(self._waiting)
        self._served = None
        if not turn.done():
            turn.set_result(None)
        self._give_turn(rank)


def _overlapping(spans: Sequence[Span]) -> list[bool]:
    """For each span, in the order of their ends, whether another was at work at the same time."""
    found, first_later_start = [], math.inf
    for index in reversed(range(len(spans))):
        span = spans[index]
        found.append(first_later_start < span.end or (index > 0 and span.start < spans[index - 1].end))
        first_later_start = min(first_later_start, span.start)
    return found[::-1]
