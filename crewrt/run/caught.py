"""Errors that a flow's code caught. They are raised again on resume, or it could take another branch."""

import asyncio
import time
from collections.abc import Iterator
from typing import NamedTuple

import anyio

from crewrt.errors import BatchError, CrewChangedError, Halt
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Caught, Entry, State
from crewrt.journal.places import Place
from crewrt.journal.values import decode, encode_error
from crewrt.journal.writer import Journal

_SPARE_SECONDS = 5


class _Raised(NamedTuple):
    """The work at `place` raised `error` in the user's code, or that code cancelled it."""

    place: Place[Entry]
    error: BaseException
    start: float
    end: float

    @property
    def is_cancellation(self) -> bool:
        return isinstance(self.error, asyncio.CancelledError)


class CaughtErrors:
    """Those of one flow body, method or step. It has gone on from an error once it starts anything else.

    It is made in the task that runs that code.
    """

    def __init__(self, journal: Journal, classes: Classes) -> None:
        self.journal, self.classes = journal, classes
        self._task = anyio.get_current_task()
        self._fresh: list[_Raised] = []
        self._passed: dict[str, _Raised] = {}

    @property
    def is_failing(self) -> bool:
        return any(not raised.is_cancellation for raised in self._fresh)

    @property
    def has_met_cancellation(self) -> bool:
        return any(raised.is_cancellation for raised in (*self._fresh, *self._passed.values()))

    def note(self, place: Place[Entry], error: BaseException, start: float, end: float) -> None:
        if place not in self._passed or self._passed[place].error is not error:  # else `repeat` raised it
            self._fresh.append(_Raised(place, error, start, end))

    def go_on(self) -> None:
        if not self._fresh:
            return
        fresh, self._fresh = self._fresh, []
        is_cancelled = any(task.has_pending_cancellation() for task in (self._task, anyio.get_current_task()))
        for raised in fresh:
            if raised.is_cancellation and is_cancelled:  # that was not the code's choice, and it is only cleaning up
                self._fresh.append(raised)
                continue
            entry = Caught(start=raised.start, end=raised.end, at=time.time())
            if isinstance(raised.error, Exception):
                entry.error = encode_error(raised.error)
            self.journal.put(raised.place.caught, entry)
            self._passed[raised.place] = raised

    async def repeat(self, place: Place[Entry]) -> None:
        """Raise what the work at `place` did, if the code went on from that."""
        entry = self.journal.tree.get(place.caught)
        if entry is None or entry.state is not State.DONE:
            return
        try:
            if entry.error:
                raise decode(entry.error, self.classes, "A caught error")
            await anyio.sleep(entry.end - entry.start + _SPARE_SECONDS)  # for the code to cancel it again
        except BaseException as error:
            self._passed[place] = _Raised(place, error, entry.start, entry.end)
            raise
        self._retry(place)

    def end(self, error: BaseException) -> None:
        """The code has ended with `error`. What caused that, and what was cancelled for it, is tried again."""
        found = list(self._causes(error)) if isinstance(error, Exception) else [error]
        # A stop that came while an error was being handled has that as its context, but is not for it.
        stops = [cause for cause in found if isinstance(cause, Halt | CrewChangedError)]
        causes = {id(cause) for cause in stops or found}
        passed = self._passed.values()
        failed_at = min((raised.end for raised in passed if id(raised.error) in causes), default=float("inf"))
        for raised in passed:
            if id(raised.error) in causes or (raised.is_cancellation and raised.end >= failed_at):
                self._retry(raised.place)

    def _retry(self, place: Place[Entry]) -> None:
        entry = self.journal.tree[place.caught]
        entry.state, entry.until = State.WAITING, time.time()
        self.journal.put(place.caught, entry)

    def _causes(self, error: BaseException | None) -> Iterator[BaseException]:
        """The error, and what it was raised for, down to one that came from a step or a child."""
        known = {id(raised.error) for raised in (*self._fresh, *self._passed.values())}
        met: set[int] = set()
        while error is not None and id(error) not in met:
            met.add(id(error))
            yield error
            if isinstance(error, BaseExceptionGroup | BatchError):
                for part in error.errors.values() if isinstance(error, BatchError) else error.exceptions:
                    yield from self._causes(part)
            error = None if id(error) in known else error.__cause__ or error.__context__
