"""Submitting runs. Their inputs and files go to the store, so Temporal's limit on payloads never applies."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

from crewrt.concurrency import in_thread, join, run_sync
from crewrt.crew import Crew
from crewrt.journal.writer import Journal, Writer
from crewrt.run.opening import check_scope
from crewrt.run.options import check_name, check_options
from crewrt.run.run import new_id
from crewrt.runtime.crew.arguments import Inputs, check_owner, compare, has_begun, read_given
from crewrt.runtime.crew.batch import as_rows, reserve_files
from crewrt.runtime.crew.batch_record import changed_error, find_change, read_batch
from crewrt.runtime.crew.batch_rows import PlannedRow, plan_rows
from crewrt.store import RunRecord
from crewrt.temporal.connection import asking, connect, queue_of, shared_store, workflow_id
from crewrt.temporal.handles import AT_ONCE, RemoteBatch, RemoteRun
from crewrt.temporal.workflow import WORKFLOW


class SubmitOptions(TypedDict, total=False):
    run_id: str | None
    """A name for the run. Submitting it again gives that run."""
    memory_scope: str | None
    """Whose run this is, as in `Crew.akickoff`."""


class SubmitBatchOptions(TypedDict, total=False):
    batch_id: str | None
    """A name for the batch. Submitting it again queues only what is missing."""
    memory_scope: str | None
    """Whose runs these are, as in `Crew.akickoff`."""
    keep_outputs: bool
    """Keep the results of finished rows, though the crew has been edited since."""


class Remote:
    """A crew as its workers run it. The crew given here names the queue and the store, and types the results.

    Without a `client`, Temporal is found by the SDK's own settings.
    """

    def __init__(self, crew: Crew, *, queue: str | None = None, client: Client | None = None) -> None:
        self.crew, self.queue, self.store = crew, queue_of(crew, queue), shared_store(crew)
        self._client = client

    async def client(self) -> Client:
        self._client = self._client or await connect()
        return self._client

    def run(self, run_id: str) -> RemoteRun:
        """The run with this id, which any process may have submitted."""
        return RemoteRun(run_id, self.store, self.crew, self.client)

    async def asubmit(
        self, inputs: Inputs = None, input_files: Inputs = None, **options: Unpack[SubmitOptions]
    ) -> RemoteRun:
        """Queue a run. A `run_id` that exists gives that run, which is continued if it had failed or been cancelled.

        The arguments are those of `Crew.akickoff`.
        """
        check_options("asubmit", options, SubmitOptions.__optional_keys__, "inputs", "input_files")
        run_id = options.get("run_id")
        run_id = new_id() if run_id is None else run_id
        record = self._queued(run_id, options.get("memory_scope"))
        await self.client()
        if await self._record(record, inputs, input_files):
            await self._start(run_id)
        return self.run(run_id)

    def submit(self, inputs: Inputs = None, input_files: Inputs = None, **options: Unpack[SubmitOptions]) -> RemoteRun:
        """`asubmit`, blocking."""
        check_options("submit", options, SubmitOptions.__optional_keys__, "inputs", "input_files")
        return run_sync(partial(self.asubmit, inputs, input_files, **options))

    async def asubmit_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[SubmitBatchOptions]
    ) -> RemoteBatch:
        """Queue a run for each of `inputs`. With the same `batch_id` again, only what is missing is done.

        The arguments are those of `Crew.akickoff_for_each`.
        """
        check_options("asubmit_for_each", options, SubmitBatchOptions.__optional_keys__, "inputs")
        return await self._submit_batch(as_rows(inputs), options)

    async def _submit_batch(
        self, rows: Sequence[Mapping[str, Any]], options: SubmitBatchOptions, defaults: Collection[str] = ()
    ) -> RemoteBatch:
        batch_id, scope = str(options.get("batch_id") or new_id()), options.get("memory_scope")
        check_name("batch_id", batch_id)
        earlier = await read_batch(self.store, batch_id, self.crew, scope) if options.get("batch_id") else []
        finished = [] if options.get("keep_outputs") else [row.run_id for row in earlier if row.completed]
        if change := await find_change(self.crew, {"store": self.store, "memory_scope": scope}, finished):
            raise changed_error(batch_id, change)
        planned = await in_thread(
            partial(plan_rows, self.crew, batch_id, rows, earlier, scope=scope, defaults=defaults)
        )
        await in_thread(reserve_files, self.crew, planned)
        return await self._submit_rows(batch_id, planned, scope)

    async def _submit_rows(self, batch_id: str, rows: Sequence[PlannedRow], scope: str | None = None) -> RemoteBatch:
        await self.client()
        waiting = (row for row in rows if not row.completed)

        async def submit_rows() -> None:
            for row in waiting:
                is_recorded = row.earlier is not None and row.earlier.begun
                if is_recorded or await self._record(self._queued(row.run_id, scope), row.inputs, None, batch_id):
                    await self._start(row.run_id)

        try:
            await join([submit_rows] * AT_ONCE)
        except Exception as error:
            error.add_note(f"Some rows may be queued. Submit the batch again with batch_id={batch_id!r} for the rest.")
            raise
        return RemoteBatch(batch_id, [self.run(row.run_id) for row in rows])

    def submit_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[SubmitBatchOptions]
    ) -> RemoteBatch:
        """`asubmit_for_each`, blocking."""
        check_options("submit_for_each", options, SubmitBatchOptions.__optional_keys__, "inputs")
        return run_sync(partial(self.asubmit_for_each, inputs, **options))

    def _queued(self, run_id: str, scope: str | None) -> RunRecord:
        check_name("run_id", run_id)
        if scope is not None:
            check_name("memory_scope", scope)
        now = time.time()
        return RunRecord(run_id, self.crew.identity, scope, "queued", now, now)

    async def _start(self, run_id: str) -> None:
        client = await self.client()
        with asking(f"take run {run_id!r}, so submit it again under that id"):
            await client.start_workflow(
                WORKFLOW,
                run_id,
                id=workflow_id(run_id),
                task_queue=self.queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )

    async def _record(self, record: RunRecord, inputs: Inputs, files: Inputs, batch_id: str | None = None) -> bool:
        """Put the run in the store, or check it against the one that is there. False if that has completed."""
        given = await read_given(inputs, files, self.crew.metadata, named=True)
        if batch_id:
            given.start.batch = batch_id
        given.start.crew = self.crew.signature
        journal = Journal(Writer(self.store, record))
        if not await journal.open(given.entries):
            return True
        found = journal.writer.record
        check_scope(found, record.scope)
        check_owner(found, journal.tree, self.crew, is_named=False)
        if better := compare(journal, given, omissions=True):
            journal = Journal(Writer(self.store, found._replace(status="running")))
            await journal.open(None)
            if not has_begun(journal.tree):
                journal.put_all(better)
            await journal.writer.close("queued")
        return found.status != "completed"
