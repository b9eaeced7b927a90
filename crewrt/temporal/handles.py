"""A run that was submitted to Temporal's workers."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from temporalio import exceptions
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from crewrt.background.answers import as_signals, check_first
from crewrt.background.failures import revive
from crewrt.background.handles import NotSubmittedError, RunHandle
from crewrt.background.served import Served, Startable, StoreSetting
from crewrt.background.working import Progress
from crewrt.journal.entries import Json
from crewrt.outputs import CrewOutput
from crewrt.store import open_store
from crewrt.temporal.connection import asking, connect, workflow_id
from crewrt.temporal.workflow import ANSWER

T = TypeVar("T")

_NO_QUEUE = "(temporal)"  # so that no Runner is woken


class RemoteRun(RunHandle[T]):
    """A run on Temporal's workers, as `Remote.run(run_id)` gives it.

    `RemoteRun(run_id, store)` needs no crew or flow, but then its results lack their types.
    """

    def __init__(
        self,
        run_id: str,
        store: StoreSetting = None,
        crew: Startable[T] | Served | None = None,
        client: Callable[[], Awaitable[Client]] = connect,
    ) -> None:
        served = crew if isinstance(crew, Served | None) else Served(crew, store)
        super().__init__(run_id, served.store if served else open_store(store), served)
        self._client = client

    async def aoutput(self) -> CrewOutput:
        progress, failure = None, None
        try:
            with asking(f"say how run {self.run_id!r} ended, which may still be going"):
                progress = await self._unless_gone(lambda handle: handle.result())
        except WorkflowFailureError as error:
            failure = error.cause
        record, tree = await self._read()
        if record.status == "completed":
            return await self._recorded_output(record, tree, progress.memory_errors if progress else [])
        if isinstance(failure, exceptions.ApplicationError):
            raise revive(self.run_id, failure.type or "Error", failure.message, next(iter(failure.details), None))
        if failure:
            raise revive(self.run_id, "CancelledError", "", None)
        raise self._recorded_error(record, tree) or self._not_submitted()  # Temporal forgets before the store does

    async def acancel(self) -> None:
        with asking(f"cancel run {self.run_id!r}"):
            is_gone = await self._unless_gone(lambda handle: handle.cancel(), gone=True)
        if is_gone and await self.astatus() in ("queued", "running", "paused"):
            raise self._not_submitted()

    async def _send(self, answers: Json) -> None:
        """The store is told too, so that the question is no longer listed, and a second answer is refused."""
        check_first(answers, await self._store.signals.of(self.run_id))
        with asking(f"take the answers for run {self.run_id!r}"):
            if await self._unless_gone(lambda handle: handle.signal(ANSWER, answers), gone=True):
                raise self._not_submitted()
        await self._store.signals.send(_NO_QUEUE, as_signals(self.run_id, answers))

    async def _unless_gone(self, ask: Callable[[WorkflowHandle[Any, Any]], Awaitable[Any]], gone: Any = None) -> Any:
        handle = (await self._client()).get_workflow_handle(workflow_id(self.run_id), result_type=Progress)
        try:
            return await ask(handle)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return gone

    def _not_submitted(self) -> NotSubmittedError:
        return NotSubmittedError(
            f"Run {self.run_id!r} is in the store, but Temporal is not running it. Submit it by its id."
        )
