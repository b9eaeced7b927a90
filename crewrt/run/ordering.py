"""Giving recorded results back in the order in which they came, for code that takes whichever is first."""

import asyncio
import heapq
import math
from collections.abc import Sequence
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
        if isinstance(entry, Arrival) and (span := spans.get(places.parent_of(place))):
            spans[span.place] = span._replace(end=max(span.end, entry.at))
        elif isinstance(entry, Caught) and entry.state is State.DONE:
            work = places.parent_of(place)
            spans[work] = Span(entry.end if entry.error else math.inf, entry.start, work)
    by_parent: dict[str, list[Span]] = {}
    for place, span in spans.items():
        by_parent.setdefault(places.parent_of(place), []).append(span)
    return by_parent


class Order:
    """Only work that overlapped other work waits for its turn. All that never finished shares the last turn."""

    def __init__(self, recorded: Sequence[Span]) -> None:
        spans = sorted(recorded)
        overlapping, first_later_start = [], math.inf
        for index in reversed(range(len(spans))):
            span = spans[index]
            if first_later_start < span.end or (index and span.start < spans[index - 1].end):
                overlapping.append(span)
            first_later_start = min(first_later_start, span.start)
        last = sum(span.end < math.inf for span in overlapping)
        self._ranks = {span.place: min(rank, last) for rank, span in enumerate(reversed(overlapping))}
        self._next = 0
        self._waiting: list[tuple[int, str, asyncio.Future[None]]] = []
        self._timer: asyncio.Handle | None = None
        self._is_ticking = False

    @property
    def is_busy(self) -> bool:
        return self._timer is not None

    async def wait_for_turn(self, place: str) -> None:
        rank = self._ranks.pop(place, None)
        if rank is not None and rank >= self._next:
            turn = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (rank, place, turn))
            self._plan()
            await turn

    def _plan(self) -> None:
        if self._is_ticking:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if self._waiting and self._waiting[0][0] <= self._next:
            self._release()
        elif self._waiting:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._release)

    def _release(self) -> None:
        rank, _, turn = heapq.heappop(self._waiting)
        self._next = rank + 1
        if not turn.done():
            turn.set_result(None)
        self._tick(_TICKS)

    def _tick(self, left: int) -> None:
        self._is_ticking = left > 0
        if left:
            self._timer = asyncio.get_running_loop().call_soon(self._tick, left - 1)
        else:
            self._plan()
