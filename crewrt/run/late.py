"""Results that come after their step was cancelled or timed out, since a thread cannot be stopped."""

import asyncio
import atexit
import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import Context
from typing import Any, ClassVar, Generic, TypeVar

import anyio

from crewrt import log
from crewrt.errors import CrewError, RunBusyError, RunNotFoundError
from crewrt.journal.entries import Entry, State
from crewrt.journal.places import Place
from crewrt.journal.writer import Journal, Writer
from crewrt.run.run import Run
from crewrt.store import RunRecord, Store

E = TypeVar("E", bound=Entry)

GRACE_SECONDS = 3
"""How long a resumed run, a failing one or a process that is ending waits for a step that is still acting."""

_PATIENCE_SECONDS = 3600
_POLL_SECONDS = 0.01


class Straggler(Generic[E]):
    """A step whose thread is still at work. If no resumed run has taken its result, it opens the run to record it."""

    by_place: ClassVar[dict[tuple[Store, str, str], "Straggler[Any]"]] = {}

    def __init__(self, run: Run, place: Place[E], outcome: Future[Any], to_entry: Callable[[Future[Any]], E | None]):
        """`to_entry` makes the step's entry from its outcome, or None if that says nothing of its effect."""
        self.store, self.run_id, self.path = run.journal.writer.store, run.id, run.call_id(place)
        self.outcome, self.to_entry = outcome, to_entry
        self.settled: Future[None] = Future()
        self.by_place[self.key] = self
        threading.Thread(target=Context().run, args=(self._attend,), name="crewrt-late", daemon=True).start()

    @property
    def key(self) -> tuple[Store, str, str]:
        return self.store, self.run_id, self.path

    def _attend(self) -> None:
        try:
            wait([self.outcome])
            if entry := self.to_entry(self.outcome):
                asyncio.run(self._record_when_free(entry))
        except CrewError as error:
            log.logger().error("A late result could not be recorded", run_id=self.run_id, error=str(error))
        finally:
            if self.by_place.get(self.key) is self:
                self.by_place.pop(self.key, None)
            self.settled.set_result(None)

    async def _record_when_free(self, entry: E) -> None:
        began = time.monotonic()
        while self.by_place.get(self.key) is self and time.monotonic() - began < _PATIENCE_SECONDS:
            try:
                return await self._record(entry)
            except RunNotFoundError:
                return
            except RunBusyError:
                await anyio.sleep(_POLL_SECONDS + (time.monotonic() - began) / 10)

    async def _record(self, entry: E) -> None:
        journal = Journal(Writer(self.store, RunRecord(self.run_id, "")))
        await journal.open(None)
        tree, place = journal.tree.locate(self.path)
        if place in tree.entries and tree.entries[place].state is State.STARTED:
            journal.writer.note(self.path, entry)
        status = journal.writer.record.status
        await journal.writer.close("cancelled" if status == "running" else status)
        await self.store.sync()


async def late_result(run: Run, place: Place[E]) -> E | None:
    """The entry of an interrupted step whose thread, in this process, has ended since or does so in a moment."""
    key = (run.journal.writer.store, run.id, run.call_id(place))
    if key not in Straggler.by_place:
        return None
    straggler: Straggler[E] = Straggler.by_place[key]
    with anyio.move_on_after(GRACE_SECONDS):
        while not straggler.outcome.done():
            await anyio.sleep(_POLL_SECONDS)
    Straggler.by_place.pop(key, None)
    return straggler.to_entry(straggler.outcome) if straggler.outcome.done() else None


async def open_past_stragglers(journal: Journal, first: Mapping[Place[Entry], Entry] | None) -> bool:
    """`journal.open`. A straggler holds its run only for a moment, which is no reason to refuse a resume."""
    run = (journal.writer.store, journal.writer.record.id)
    deadline = time.monotonic() + GRACE_SECONDS
    while True:
        may_collide = any(key[:2] == run for key in list(Straggler.by_place))
        try:
            return await journal.open(first)
        except RunBusyError:
            if not may_collide or time.monotonic() > deadline:
                raise
        await anyio.sleep(_POLL_SECONDS)


@atexit.register
def _wait_at_exit() -> None:
    with suppress(KeyboardInterrupt):
        wait([straggler.settled for straggler in list(Straggler.by_place.values())], GRACE_SECONDS)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Straggler.by_place.clear)
