"""What keeps a flow's code on the same course when it is run again."""

import math
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from crewrt.errors import RunPaused
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Arrival, Entry
from crewrt.journal.places import Place
from crewrt.journal.writer import Journal
from crewrt.run.caught import CaughtErrors
from crewrt.run.ordering import Order, Span, span_of


class Course:
    """Belongs to a flow's body, a method or a step. Unlike a tool, such code is resumed by running it from its top."""

    def __init__(self, journal: Journal, classes: Classes, recorded: Sequence[Span]) -> None:
        self.journal, self.errors = journal, CaughtErrors(journal, classes)
        self.order = Order(recorded) if recorded else None
        self.held: dict[str, RunPaused] = {}
        """Pauses that wait for the code's other branches to get as far as they can."""
        self.unawaited: dict[object, tuple[str, Coroutine[Any, Any, Any]]] = {}
        """The calls that have been made and not yet awaited, each with its name."""
        self.on_wait: Callable[[bool], None] | None = None
        """Told when the code starts to wait for a step or a child, and with False when it stops."""
        self._latest_arrival = 0.0

    async def wait_for_turn(self, place: Place[Entry]) -> None:
        if self.order:
            await self.order.wait_for_turn(place)

    def note_result(self, place: Place[Entry], began: float) -> None:
        """A result is reaching the code. Its own entry gives its place in the order, unless it was overtaken."""
        span = span_of(self.journal.tree, place)
        if (span and span.end < began) or place.arrival in self.journal.tree:  # it is replayed
            return
        if span and span.end > self._latest_arrival:
            self._latest_arrival = span.end
        else:
            self.journal.put(place.arrival, Arrival(at=self._arrive(span.end if span else time.time())))

    def note_error(self, place: Place[Entry], error: BaseException, began: float) -> None:
        self.errors.note(place, error, began, self._arrive(time.time()))

    def _arrive(self, at: float) -> float:
        self._latest_arrival = max(at, math.nextafter(self._latest_arrival, math.inf))
        return self._latest_arrival
