"""Following a run that anything may have started: a kickoff, a Runner or a worker."""

from typing import Any

from crewrt.background.handles import RunHandle
from crewrt.errors import CrewError, InputError
from crewrt.journal.entries import Json
from crewrt.outputs import CrewOutput
from crewrt.store import Store


class StoredRun(RunHandle[Any]):
    """It only reads the store. But Temporal retries a run that has failed, so `remote` has the last word on that."""

    def __init__(self, run_id: str, store: Store, remote: RunHandle[Any] | None = None) -> None:
        super().__init__(run_id, store, remote._served if remote else None)
        self._remote = remote

    async def aoutput(self) -> CrewOutput:
        try:
            return await self._stored_output()
        except CrewError as error:
            if self._remote is None or error.run_id is None:
                raise
        return await self._remote.aoutput()

    async def acancel(self) -> None:
        raise InputError(f"Run {self.run_id!r} is only being read. Cancel it through its Runner or Remote.")

    async def _send(self, answers: Json) -> None:
        raise InputError(f"Run {self.run_id!r} is only being read. Answer it through its Runner or Remote.")
