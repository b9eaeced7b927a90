"""A crew's or flow's queue, which is its signals in the store. A run that needs work has one until that is done."""

import asyncio
import threading
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from crewrt.background.answers import as_signals
from crewrt.background.live import Bell, Live
from crewrt.errors import QueueFullError, RunNotFoundError
from crewrt.journal.entries import Json
from crewrt.run.run import new_id
from crewrt.store import Status, Store
from crewrt.store.base import AFTER_ALL
from crewrt.store.signals import Signal

CANCEL, _WAKE = "cancel", "wake "


class Queue:
    """It can be used from any event loop. `bell` rings when this process has sent a signal."""

    def __init__(self, store: Store, crew: str, concurrency: int, max_queued: int, retries: int) -> None:
        self.store, self.crew, self.concurrency, self.max_queued = store, crew, concurrency, max_queued
        self.retries, self.bell = retries, Bell()
        self._lives: WeakValueDictionary[str, Live] = WeakValueDictionary()
        self._admitting: dict[Future[None], int] = {}
        """The submissions that are under way, and how many runs each has."""
        self._lock = threading.Lock()

    def live(self, run_id: str) -> Live:
        """It lasts while the run is at work here, or has a handle."""
        with self._lock:
            return self._lives.setdefault(run_id, Live())

    async def wake(self, run_ids: Sequence[str], due: float = 0) -> None:
        """Each has a name of its own, so that it is not dropped along with one that has been dealt with."""
        await self._send([Signal(run_id, _WAKE + new_id(), due=due) for run_id in run_ids])

    async def cancel(self, run_id: str) -> None:
        await self._send([Signal(run_id, CANCEL)])

    async def answer(self, run_id: str, answers: Json) -> None:
        await self._send(as_signals(run_id, answers))
        await self.store.sync()

    async def status(self, run_id: str) -> Status | None:
        try:
            return (await self.store.read_after(run_id, AFTER_ALL))[0].status
        except RunNotFoundError:
            return None

    @asynccontextmanager
    async def admitting(self, run_ids: Sequence[str]) -> AsyncIterator[None]:
        """Raises QueueFullError unless there is room for them all."""
        mine: Future[None] = Future()
        mine.set_running_or_notify_cancel()
        with self._lock:
            ahead, self._admitting[mine] = dict(self._admitting), len(run_ids)
        try:
            at_most = await self.store.signals.count(self.crew) + sum(ahead.values()) + len(run_ids)
            if at_most > self.concurrency + self.max_queued:
                for other in ahead:
                    await asyncio.wrap_future(other)
                await self._check_room(run_ids)
            yield
        finally:
            with self._lock:
                del self._admitting[mine]
            mine.set_result(None)

    async def _check_room(self, run_ids: Sequence[str]) -> None:
        """Runs that have yet to be given a free place do not count as waiting."""
        runs = {due.run_id: due.is_held for due in await self.store.signals.due(self.crew)}
        room = max(sum(runs.values()), self.concurrency) + self.max_queued - len(runs)
        new = [run_id for run_id in run_ids if run_id not in runs]
        if len(new) == 1 and await self.status(new[0]) in ("completed", "paused"):
            return
        if len(new) > max(room, 0):
            raise QueueFullError(
                f"The queue of {self.crew!r} has room for {max(room, 0):,} more runs, and not for {len(new):,} "
                f"(concurrency={self.concurrency}, max_queued={self.max_queued}). Try again later, or raise those."
            )

    async def _send(self, signals: Sequence[Signal]) -> None:
        await self.store.signals.send(self.crew, signals)
        self.bell.ring()
