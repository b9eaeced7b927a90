"""Submitting runs. Their inputs and files go to the store, so Temporal's limit on payloads never applies."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypedDict, Unpack

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

from crewrt.concurrency import in_thread, join, run_sync
from crewrt.crew import Crew
from crewrt.journal import places
from crewrt.journal.writer import Journal, Writer
from crewrt.run.opening import check_scope
from crewrt.run.options import check_name, check_options
from crewrt.run.run import new_id
from crewrt.runtime.crew.arguments import Inputs, check_owner, compare, read_given
from crewrt.runtime.crew.batch import as_rows, reserve_files, row_ids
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
        run_id, memory_scope = options.get("run_id"), options.get("memory_scope")
        run_id = new_id() if run_id is None else run_id
        check_name("run_id", run_id)
        if memory_scope is not None:
            check_name("memory_scope", memory_scope)
        client, now = await self.client(), time.time()
        record = RunRecord(run_id, self.crew.identity, memory_scope, "queued", now, now)
        if await self._record(record, inputs, input_files):
            with asking(f"take run {run_id!r}, so submit it again under that id"):
                await client.start_workflow(
                    WORKFLOW,
                    run_id,
                    id=workflow_id(run_id),
                    task_queue=self.queue,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                )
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
        rows, batch_id = as_rows(inputs), options.get("batch_id") or new_id()
        ids = await in_thread(row_ids, batch_id, rows)
        await in_thread(reserve_files, self.crew, ids, rows)
        await self.client()
        waiting = zip(ids, rows, strict=True)

        async def submit_rows() -> None:
            for run_id, row in waiting:
                await self.asubmit(row, run_id=run_id, memory_scope=options.get("memory_scope"))

        try:
            await join([submit_rows] * AT_ONCE)
        except Exception as error:
            error.add_note(f"Some rows may be queued. Submit the batch again with batch_id={batch_id!r} for the rest.")
            raise
        return RemoteBatch(batch_id, [self.run(run_id) for run_id in ids])

    def submit_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[SubmitBatchOptions]
    ) -> RemoteBatch:
        """`asubmit_for_each`, blocking."""
        check_options("submit_for_each", options, SubmitBatchOptions.__optional_keys__, "inputs")
        return run_sync(partial(self.asubmit_for_each, inputs, **options))

    async def _record(self, record: RunRecord, inputs: Inputs, files: Inputs) -> bool:
        """Put the run in the store, or check it against the one that is there. False if that has completed."""
        given = await read_given(inputs, files, self.crew.metadata, named=True)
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
            if places.PREPARED not in journal.tree:
                journal.put_all(better)
            await journal.writer.close("queued")
        return found.status != "completed"
