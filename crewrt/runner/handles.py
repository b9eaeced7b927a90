"""A run that was submitted to a Runner."""

from typing import TypeVar

from crewrt.background.handles import OPEN, RunHandle
from crewrt.background.holding import HeldRun
from crewrt.background.served import Served
from crewrt.errors import InputError, RunBusyError
from crewrt.journal.entries import Json
from crewrt.outputs import CrewOutput
from crewrt.runner.queue import Queue

T = TypeVar("T")


class BackgroundRun(RunHandle[T]):
    def __init__(self, run_id: str, served: Served, queue: Queue) -> None:
        super().__init__(run_id, served.store, served, queue.live(run_id))
        self._queue, self._check_owns = queue, served.check_owns

    async def aoutput(self) -> CrewOutput:
        return await self._stored_output()

    async def acancel(self) -> None:
        if await self._own_status() not in OPEN:
            return
        signals = await self._store.signals.of(self.run_id)
        try:
            held = await HeldRun.take(self._store, self.run_id)
        except RunBusyError:
            await self._queue.cancel(self.run_id)
            return
        await (held.cancel() if held.record.status in OPEN else held.put_back())
        await self._store.signals.drop(signals)
        self._live.stopped.ring()

    async def _send(self, answers: Json) -> None:
        if (status := await self._own_status()) not in OPEN:
            raise InputError(f"Run {self.run_id!r} has ended ({status}), so it takes no answer. Submit it again first.")
        await self._queue.answer(self.run_id, answers)

    async def _own_status(self) -> str:
        """Signals for another crew's run would reach nobody."""
        record, tree = await self._read()
        self._check_owns(record, tree)
        return record.status
