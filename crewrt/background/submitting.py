"""Submitting runs. Their inputs and files go to the store, so that a queue needs to carry only their ids."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Any, Generic, TypedDict, TypeVar, Unpack

from crewrt.background.batches import AT_ONCE, BatchHandle
from crewrt.background.handles import RunHandle
from crewrt.background.holding import HeldRun
from crewrt.background.served import Served, Submitted
from crewrt.concurrency import in_thread, join, run_sync
from crewrt.definitions.options import Budget
from crewrt.errors import InputError, RunBusyError
from crewrt.journal import places
from crewrt.journal.entries import Entry, Json
from crewrt.journal.places import Place
from crewrt.journal.writer import Journal, Writer
from crewrt.run.opening import check_scope
from crewrt.run.options import check_name, check_options
from crewrt.run.run import new_id
from crewrt.runtime.crew.arguments import Given, Inputs, compare, has_begun
from crewrt.runtime.crew.batch import as_rows, reserve_files
from crewrt.runtime.crew.batch_record import changed_error, find_change, read_batch
from crewrt.runtime.crew.batch_rows import PlannedRow, plan_rows
from crewrt.store import RunRecord

T = TypeVar("T")


class EachRunOptions(TypedDict, total=False):
    memory_scope: str | None
    """Whose run this is, as in `Crew.akickoff`."""
    budget: Budget | None
    """The most that the run may spend, in place of the crew's budget. Submit it again with another to change that."""
    metadata: Mapping[str, Any] | None
    """Data of your own that is stored with the run, and given to the function that makes its `deps`."""


class SubmitOptions(EachRunOptions, total=False):
    """The options for submitting one run."""

    run_id: str | None
    """A name for the run. Submitting it again gives that run."""
    conversation_id: str | None
    """The conversation that the run is a turn of, as in `Crew.akickoff`."""


class SubmitBatchOptions(EachRunOptions, total=False):
    """The options for submitting a batch. The scope, budget and metadata apply to each of its runs."""

    batch_id: str | None
    """A name for the batch. Submitting it again queues only what is missing."""
    keep_outputs: bool
    """Keep the results of finished rows, though the crew has been edited since."""


class Submitter(ABC, Generic[T]):
    """T is what a kickoff of the crew, flow or agent gives."""

    def __init__(self, served: Served) -> None:
        self._served, self.store = served, served.store

    @abstractmethod
    def run(self, run_id: str) -> RunHandle[T]:
        """The run with this id, which any process may have submitted."""

    @abstractmethod
    def _admitting(self, run_ids: Sequence[str]) -> AbstractAsyncContextManager[None]:
        """Around the submission of these runs. It raises before any is recorded if they cannot be taken."""

    @abstractmethod
    async def _start(self, run_id: str, *, is_new: bool) -> None:
        """Queue a run that is in the store, unless it is queued already."""

    async def asubmit(
        self, inputs: Submitted = None, input_files: Inputs = None, **options: Unpack[SubmitOptions]
    ) -> RunHandle[T]:
        """Queue a run. A `run_id` that exists gives that run, which is continued if it had failed or been cancelled.

        Args:
            inputs: The inputs of a crew or a flow, or an agent's messages.
            input_files: Files, by name, as in `Crew.akickoff`.
            options: `run_id`, `memory_scope`, `conversation_id`, `budget` and `metadata`: see `SubmitOptions`.
        """
        _check("asubmit", options, SubmitOptions.__optional_keys__, "inputs", "input_files")
        run_id = options.get("run_id")
        run_id = new_id() if run_id is None else run_id
        record = self._queued(run_id, options)
        given = await self._given(inputs, input_files, options)
        if (conversation_id := options.get("conversation_id")) is not None:
            check_name("conversation_id", conversation_id)
            given.start.conversation = conversation_id
        async with self._admitting([run_id]):
            await self._submit(record, given)
        return self.run(run_id)

    def submit(
        self, inputs: Submitted = None, input_files: Inputs = None, **options: Unpack[SubmitOptions]
    ) -> RunHandle[T]:
        """The blocking form of `asubmit`."""
        _check("submit", options, SubmitOptions.__optional_keys__, "inputs", "input_files")
        return run_sync(partial(self.asubmit, inputs, input_files, **options))

    async def asubmit_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[SubmitBatchOptions]
    ) -> BatchHandle[T]:
        """Queue a run for each of `inputs`. With the same `batch_id` again, only what is missing is done.

        Args:
            inputs: The rows, each the inputs of one run.
            options: `batch_id` and `keep_outputs`; and for each run, `memory_scope`, `budget` and `metadata`.
        """
        _check("asubmit_for_each", options, SubmitBatchOptions.__optional_keys__, "inputs")
        if self._served.agent:
            raise InputError("A batch is for a crew or a flow. Submit each of an agent's messages by itself.")
        return await self._submit_batch(as_rows(inputs), options)

    def submit_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[SubmitBatchOptions]
    ) -> BatchHandle[T]:
        """The blocking form of `asubmit_for_each`."""
        _check("submit_for_each", options, SubmitBatchOptions.__optional_keys__, "inputs")
        return run_sync(partial(self.asubmit_for_each, inputs, **options))

    async def _submit_batch(
        self, rows: Sequence[Mapping[str, Any]], options: SubmitBatchOptions, defaults: Collection[str] = ()
    ) -> BatchHandle[T]:
        target = self._served.target
        batch_id, scope = str(options.get("batch_id") or new_id()), options.get("memory_scope")
        check_name("batch_id", batch_id)
        earlier = await read_batch(self.store, batch_id, target, scope) if options.get("batch_id") else []
        finished, keeps = [row.run_id for row in earlier if row.completed], options.get("keep_outputs", False)
        # With `keep_outputs`, the check has each row remember that.
        change = await find_change(
            target, {"store": self.store, "memory_scope": scope, "keep_outputs": keeps}, finished
        )
        if change and not keeps:
            raise changed_error(batch_id, change)
        planned = await in_thread(partial(plan_rows, target, batch_id, rows, earlier, scope=scope, defaults=defaults))
        await in_thread(reserve_files, target, planned)
        return await self._submit_rows(batch_id, planned, options)

    async def _submit_rows(self, batch_id: str, rows: Sequence[PlannedRow], options: EachRunOptions) -> BatchHandle[T]:
        unfinished = [row for row in rows if not row.completed]
        waiting = iter(unfinished)

        async def submit_rows() -> None:
            for row in waiting:
                is_recorded = row.earlier is not None and row.earlier.begun
                given = await self._given(None if is_recorded else row.inputs, None, options)
                given.start.batch = batch_id
                await self._submit(self._queued(row.run_id, options), given)

        self.store.expect_batch(batch_id)
        async with self._admitting([row.run_id for row in unfinished]):
            try:
                await join([submit_rows] * AT_ONCE)
            except Exception as error:
                again = f"Submit the batch again with batch_id={batch_id!r} for the rest."
                error.add_note(f"Some rows may be queued. {again}")
                raise
        return BatchHandle(batch_id, [self.run(row.run_id) for row in rows])

    def _queued(self, run_id: str, options: EachRunOptions) -> RunRecord:
        check_name("run_id", run_id)
        scope, now = options.get("memory_scope"), time.time()
        if scope is not None:
            check_name("memory_scope", scope)
        return RunRecord(run_id, self._served.target.identity, scope, "queued", now, now)

    async def _given(self, inputs: Submitted, files: Inputs, options: EachRunOptions) -> Given:
        given = await self._served.given(inputs, files, options.get("metadata"))
        if budget := options.get("budget"):
            given.start.budget = budget.model_dump()
        return given

    async def _submit(self, record: RunRecord, given: Given) -> None:
        """Put the run in the store, or check it against the one that is there; and queue it unless it has completed."""
        journal, new = Journal(Writer(self.store, record)), given.start
        may_create = not self._served.agent or new.asked is not None
        if not may_create and not await self._exists(record.id):
            raise InputError("An agent needs something to answer. Submit text, or a list of messages.")
        if not await journal.open(given.entries):
            return await self._start(record.id, is_new=True)
        found, recorded = journal.writer.record, journal.tree[places.RUN]
        check_scope(found, record.scope)
        self._served.check_owns(found, journal.tree)
        if new.asked not in (None, recorded.asked):
            raise InputError(f"Run {found.id!r} was started with other messages. Use a new run_id.")
        if new.conversation not in (None, recorded.conversation):
            raise InputError(f"Run {found.id!r} is no turn of the conversation {new.conversation!r}. Use a new run_id.")
        better = compare(journal, given, omissions=True)
        budget = None if new.budget == recorded.budget else new.budget
        if found.status != "completed":
            if better or budget:
                await self._amend(found.id, better, new.exact, budget)
            await self._start(found.id, is_new=False)

    async def _exists(self, run_id: str) -> bool:
        with suppress(LookupError):
            return bool(await self.store.read(run_id))
        return False

    async def _amend(
        self, run_id: str, better: Mapping[Place[Entry], Entry], exact: Json | None, budget: Json | None
    ) -> None:
        """Give a run other inputs, if it has yet to begin, or another budget."""
        try:
            held = await HeldRun.take(self.store, run_id)
        except RunBusyError:
            raise InputError(f"Run {run_id!r} is in progress, so its budget and inputs cannot change now.") from None
        if better and not has_begun(held.tree):
            held.journal.put_all(better)
            held.tree[places.RUN].exact = exact
        start = held.tree[places.RUN]
        start.budget = budget or start.budget
        held.journal.put(places.RUN, start)
        await held.release("paused" if held.record.status == "paused" else "queued")


def _check(method: str, options: Mapping[str, object], known: Collection[str], *positional: str) -> None:
    if "deps" in options:
        raise InputError(
            f"{method}() takes no deps, since they are never stored and a run may move to another process. Give the "
            "Runner or the worker a function that makes them, deps=lambda run: ..., and submit metadata= for it."
        )
    check_options(method, options, known, *positional)
