"""Errors that a flow's code caught. They are raised again on resume, or it could take another branch."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

import anyio

from crewrt.errors import BatchError, CrewError, describe
from crewrt.journal.classes import Classes, name_of
from crewrt.journal.entries import Caught, Entry, State
from crewrt.journal.places import Place
from crewrt.journal.values import decode, encode_whole
from crewrt.journal.writer import Journal
from crewrt.secrets import hide_secrets

_SPARE_SECONDS = 5


class CaughtErrors:
    """Those of one flow body, method or step. It has gone on from an error once it starts anything else."""

    def __init__(self, journal: Journal, classes: Classes) -> None:
        self.journal, self.classes = journal, classes
        self._fresh: list[tuple[Place[Caught], BaseException, float]] = []
        self._passed: list[tuple[Place[Caught], BaseException]] = []

    @property
    def is_failing(self) -> bool:
        return any(isinstance(error, Exception) for _, error, _ in self._fresh)

    def note(self, place: Place[Entry], error: BaseException, began: float) -> None:
        """The work at `place` is raising `error` in the user's code."""
        self._fresh.append((place.caught, error, time.monotonic() - began))

    def go_on(self) -> None:
        while self._fresh:
            place, error, took = self._fresh.pop()
            self.journal.put(place, _as_entry(error, took))
            self._passed.append((place, error))

    async def repeat(self, place: Place[Entry]) -> None:
        """Raise what the work at `place` did, if the code went on from that."""
        entry = self.journal.tree.get(place.caught)
        if entry is None or entry.state is not State.DONE:
            return
        if entry.waited is None:
            self._passed.append((place.caught, error := _revive(entry, self.classes)))
            raise error
        await anyio.sleep(entry.waited + _SPARE_SECONDS)  # for the code to cancel it again
        self._retry(place.caught)

    def end(self, error: BaseException) -> None:
        """The code has ended with `error`. Whatever caused that is tried again on resume."""
        causes = {id(cause) for cause in self._causes(error)}
        stopped_at = [self.journal.tree[place].at for place, passed in self._passed if id(passed) in causes]
        for place, passed in self._passed:
            # What was cancelled along with a failure was not cancelled by choice.
            went_with_it = isinstance(passed, asyncio.CancelledError) and (
                isinstance(error, asyncio.CancelledError)
                or any(abs(self.journal.tree[place].at - at) < _SPARE_SECONDS for at in stopped_at)
            )
            if went_with_it or id(passed) in causes:
                self._retry(place)

    def _retry(self, place: Place[Caught]) -> None:
        entry = self.journal.tree[place]
        entry.state, entry.until = State.WAITING, time.time()
        self.journal.put(place, entry)

    def _causes(self, error: BaseException | None) -> Iterator[BaseException]:
        """The error, and what it was raised for, down to one that came from a step or a child."""
        known = {id(noted[1]) for noted in (*self._fresh, *self._passed)}
        met: set[int] = set()
        while error is not None and id(error) not in met:
            met.add(id(error))
            yield error
            if isinstance(error, BaseExceptionGroup | BatchError):
                for part in error.errors.values() if isinstance(error, BatchError) else error.exceptions:
                    yield from self._causes(part)
            error = None if id(error) in known else error.__cause__ or error.__context__


def _as_entry(error: BaseException, took: float) -> Caught:
    entry = Caught(error_class=name_of(type(error)), at=time.time())
    if isinstance(error, asyncio.CancelledError):
        entry.waited = took
    elif describe(error) != (str(error) or type(error).__name__):  # it holds a secret
        entry.arguments = [encode_whole(describe(error))]
    else:
        entry.arguments = [encode_whole(argument) for argument in error.args]
        data = {name: encode_whole(value) for name, value in vars(error).items()}
        entry.data = {name: value for name, value in data.items() if hide_secrets(str(value)) == str(value)}
    return entry


def _revive(entry: Caught, classes: Classes) -> Exception:
    """If its class is gone or cannot be built, the code may not catch this. Then the next resume tries the work."""
    kind, name = classes.find(entry.error_class), entry.error_class.partition(":")[2]
    arguments = decode(entry.arguments or [], classes, f"An argument of a caught {name}")
    error: Exception = CrewError(f"A {name} that this run caught earlier cannot be raised again. Resume it once more.")
    if kind and issubclass(kind, Exception):
        with suppress(Exception):
            error = kind(*arguments) if kind.__module__ == "builtins" else kind.__new__(kind, *arguments)
            error.args = tuple(arguments)
            vars(error).update(decode(entry.data or {}, classes, f"A caught {name}"))
    return error
