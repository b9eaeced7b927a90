"""Giving recorded results back in the order in which they came, for code that takes whichever is first."""

import asyncio
import heapq
from collections.abc import Sequence
from typing import NamedTuple

from crewrt.journal import places
from crewrt.journal.entries import Child, State, StepRun
from crewrt.journal.reader import Tree

_TICKS = 4  # turns of the event loop, for a result to get through a task to `asyncio.wait`
_PATIENCE_SECONDS = 0.05  # for an earlier result to be asked for. The code may no longer make that call


class Span(NamedTuple):
    end: float
    start: float
    place: str


def finished_by_parent(tree: Tree) -> dict[str, list[Span]]:
    """The finished steps and children of each place."""
    spans: dict[str, list[Span]] = {}
    for place, entry in tree.entries.items():
        if isinstance(entry, StepRun) and entry.state is State.DONE:
            spans.setdefault(places.parent_of(place), []).append(Span(entry.end or 0, entry.start, place))
        elif isinstance(entry, Child) and entry.state is State.DONE and (child := tree.children.get(place)):
            last = child.last_kickoff()
            spans.setdefault(entry.step, []).append(Span((last and last.end) or entry.at, entry.at, place))
    return spans


class Order:
    """Only work that overlapped other work waits for its turn."""

    def __init__(self, finished: Sequence[Span]) -> None:
        spans = sorted(finished)
        overlapping, first_later_start = [], float("inf")
        for index in reversed(range(len(spans))):
            span = spans[index]
            if first_later_start < span.end or (index and span.start < spans[index - 1].end):
                overlapping.append(span.place)
            first_later_start = min(first_later_start, span.start)
        self._ranks = {place: rank for rank, place in enumerate(reversed(overlapping))}
        self._next = 0
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._timer: asyncio.Handle | None = None
        self._is_ticking = False

    @property
    def is_busy(self) -> bool:
        return self._timer is not None

    async def wait_for_turn(self, place: str) -> None:
        rank = self._ranks.pop(place, None)
        if rank is not None and rank >= self._next:
            turn = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (rank, turn))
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
        rank, turn = heapq.heappop(self._waiting)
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
