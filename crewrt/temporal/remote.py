"""Submitting runs to Temporal, which is told only their ids, so that its limit on payloads never applies."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import anyio
from pydantic import BaseModel
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

from crewrt.background.holding import HeldRun
from crewrt.background.served import Served, Startable, StoreSetting
from crewrt.background.submitting import Submitter
from crewrt.errors import CrewError
from crewrt.temporal.connection import asking, check_shared, connect, queue_of, workflow_id
from crewrt.temporal.handles import RemoteRun
from crewrt.temporal.workflow import WORKFLOW

T = TypeVar("T")

_CLOSING_SECONDS = 5  # one that is still open after this is between two tries


class Remote(Submitter[T]):
    """A crew, flow or agent as its workers run it. The one given here names the queue and store, and types results.

    Without a `client`, Temporal is found by the SDK's own settings. `response_format` is for an agent's answers.
    """

    def __init__(
        self,
        crew: Startable[T],
        *,
        queue: str | None = None,
        client: Client | None = None,
        store: StoreSetting = None,
        response_format: type[BaseModel] | None = None,
    ) -> None:
        super().__init__(Served(crew, store, response_format))
        check_shared(self.store)
        self.crew, self.queue, self._client = crew, queue_of(self._served.target, queue), client

    async def __aenter__(self) -> "Remote[T]":
        """So that it can stand where a `Runner` did."""
        await self.client()
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    def __enter__(self) -> "Remote[T]":
        return self

    def __exit__(self, *_: object) -> None:
        return None

    async def client(self) -> Client:
        """The Temporal client. If none was given, the first call connects."""
        self._client = self._client or await connect()
        return self._client

    def run(self, run_id: str) -> RemoteRun[T]:
        """The run with this id, which any process may have submitted."""
        return RemoteRun(run_id, self.store, self._served, self.client)

    @asynccontextmanager
    async def _admitting(self, run_ids: Sequence[str]) -> AsyncIterator[None]:
        await self.client()
        yield

    async def _start(self, run_id: str, *, is_new: bool) -> None:
        client, run = await self.client(), self.run(run_id)
        if not is_new and await run.astatus() in ("failed", "cancelled"):
            # The store hears of an end before Temporal does, and a workflow that is closing would swallow the start.
            with anyio.move_on_after(_CLOSING_SECONDS), suppress(CrewError):
                await run.aoutput()
            await HeldRun.requeue(self.store, run_id)
        with asking(f"take run {run_id!r}, so submit it again under that id"):
            await client.start_workflow(
                WORKFLOW,
                run_id,
                id=workflow_id(run_id),
                task_queue=self.queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
