"""Submitted runs, as seen from any process that has their store."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from temporalio import exceptions
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from crewrt.concurrency import call, in_thread, join, run_sync
from crewrt.crew import Crew
from crewrt.errors import CrewError, InputError, RunNotFoundError, RunPaused, StoreError
from crewrt.events import BaseEvent, CrewKickoffCompletedEvent, CrewKickoffFailedEvent
from crewrt.journal.entries import Charge, State
from crewrt.journal.reader import read
from crewrt.outputs import CrewOutput, Question
from crewrt.report import read_run
from crewrt.run.questions import read_answers
from crewrt.runtime.crew.batch import OnResult, batch_error
from crewrt.store import RunRecord, Store, open_store
from crewrt.temporal.connection import asking, connect, workflow_id
from crewrt.temporal.failures import RunCancelledError, TemporalError, revive
from crewrt.temporal.following import Follower, event_at, recorded_result
from crewrt.temporal.workflow import ANSWER, Progress

AT_ONCE = 32
MAX_ANSWER = 100_000
POLL_SECONDS = 0.25
PAUSE_POLL_SECONDS = 2  # for each of the runs that a batch is waiting on

OnPause = Callable[[int, list[Question]], Any]


class RemoteRun:
    """A submitted run. `Remote.run(run_id)` gives one; so does `RemoteRun(run_id, store)`, without the crew's types.

    Nothing that waits here affects the run: only `cancel` stops it.
    """

    def __init__(
        self,
        run_id: str,
        store: Store | str | Path | None = None,
        crew: Crew | None = None,
        client: Callable[[], Awaitable[Client]] = connect,
    ) -> None:
        self.run_id, self._store, self._crew, self._client = run_id, open_store(store), crew, client

    def __repr__(self) -> str:
        return f"RemoteRun({self.run_id!r})"

    async def aresult(self) -> CrewOutput:
        """Wait for the end, through retries and pauses. Raises the run's error, or RunCancelledError."""
        progress, failure = None, None
        try:
            with asking(f"say how run {self.run_id!r} ended, which may still be going"):
                progress = await self._unless_gone(lambda handle: handle.result())
        except WorkflowFailureError as error:
            failure = error.cause
        record, stored = await self._store.read(self.run_id)
        tree = await in_thread(read, stored)
        if record.status == "completed":
            result = await in_thread(recorded_result, self.run_id, tree, self._crew)
            result.memory_errors = progress.memory_errors if progress else []
            return result
        if isinstance(failure, exceptions.ApplicationError):
            raise revive(self.run_id, failure.type or "Error", failure.message, next(iter(failure.details), None))
        if failure:
            raise revive(self.run_id, "CancelledError", "", None)
        if record.status in ("failed", "cancelled") and (ended := tree.last_kickoff()) and ended.error_type:
            raise revive(self.run_id, ended.error_type, ended.error, {})  # Temporal forgets before the store does
        raise self._not_submitted()

    def result(self) -> CrewOutput:
        """`aresult`, blocking."""
        return run_sync(self.aresult)

    async def events(self) -> AsyncGenerator[BaseEvent, None]:
        """What the run has recorded, from its start, and then the rest as it comes. The terminal event is last.

        A pause gives a CrewKickoffFailedEvent with the status "paused", and the events go on after it.
        """
        ending = asyncio.ensure_future(self.aresult())
        follower = Follower(self._crew)
        asked: list[Question] = []
        seen = 0.0
        try:
            while True:
                over = ending.done()
                record, changed = await self._store.read_after(self.run_id, follower.sequence)
                for event in await in_thread(follower.news, record, changed):
                    yield event
                if over:
                    break
                if record.status == "paused" and record.updated != seen:
                    seen = record.updated
                    if (questions := await self.aquestions()) not in ([], asked):
                        asked = questions
                        yield _failed(record, RunPaused(questions), "paused")
                await asyncio.wait([ending], timeout=POLL_SECONDS)
            try:
                result = ending.result()
            except CrewError as error:
                if error.run_id is None:  # this process's own trouble, and not the run's
                    raise
                yield _failed(record, error, "cancelled" if isinstance(error, RunCancelledError) else "failed")
            else:
                fields = {"crew_name": record.crew, "output": result, "total_tokens": result.token_usage.total_tokens}
                yield event_at(record, record.updated, CrewKickoffCompletedEvent, **fields)
        finally:
            ending.cancel()
            await asyncio.gather(ending, return_exceptions=True)

    async def aquestions(self) -> list[Question]:
        """The questions to which the run has recorded no answer."""
        return (await read_run(self._store, self.run_id)).questions

    def questions(self) -> list[Question]:
        """`aquestions`, blocking."""
        return run_sync(self.aquestions)

    async def aanswer(self, answers: Mapping[str, bool | str]) -> None:
        """Send answers by question id: True approves, False refuses, and text is feedback. The first answer stands."""
        tree = await in_thread(read, (await self._store.read(self.run_id))[1])
        asked, given = tree.questions(), read_answers(self.run_id, tree, answers)
        if any(answer is None or len(str(answer)) > MAX_ANSWER for answer in given.values()):
            raise InputError(f"An answer is yes, no, or text of 1 to {MAX_ANSWER:,} characters.")
        if new := {question: answer for question, answer in given.items() if asked[question].state is State.WAITING}:
            with asking(f"take the answers for run {self.run_id!r}"):
                if await self._unless_gone(lambda handle: handle.signal(ANSWER, new), gone=False) is False:
                    raise self._not_submitted()

    def answer(self, answers: Mapping[str, bool | str]) -> None:
        """`aanswer`, blocking."""
        run_sync(partial(self.aanswer, answers))

    async def acancel(self) -> None:
        """Ask the run to stop, which takes a few seconds. Its finished work is kept. One that has ended is left so."""
        with asking(f"cancel run {self.run_id!r}"):
            if await self._unless_gone(lambda handle: handle.cancel(), gone=False) is False:
                record, _ = await self._store.read(self.run_id)
                if record.status in ("queued", "running", "paused"):
                    raise self._not_submitted()

    def cancel(self) -> None:
        """`acancel`, blocking."""
        run_sync(self.acancel)

    async def _charges(self) -> list[Charge]:
        try:
            _, stored = await self._store.read(self.run_id)
        except RunNotFoundError:
            return []
        return [charge for _, charge in (await in_thread(read, stored)).charges()]

    async def _result_or_questions(self) -> CrewOutput | list[Question]:
        ending = asyncio.ensure_future(self.aresult())
        try:
            while not (await asyncio.wait([ending], timeout=PAUSE_POLL_SECONDS))[0]:
                record, _ = await self._store.read(self.run_id)
                if record.status == "paused" and (questions := await self.aquestions()):
                    return questions
            return ending.result()
        finally:
            ending.cancel()
            await asyncio.gather(ending, return_exceptions=True)

    async def _unless_gone(self, ask: Callable[[WorkflowHandle[Any, Any]], Awaitable[Any]], gone: Any = None) -> Any:
        handle = (await self._client()).get_workflow_handle(workflow_id(self.run_id), result_type=Progress)
        try:
            return await ask(handle)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return gone

    def _not_submitted(self) -> InputError:
        return InputError(f"Run {self.run_id!r} is in the store, but Temporal is not running it. Submit it by its id.")


def _failed(record: RunRecord, error: CrewError, status: str) -> BaseEvent:
    error.run_id = record.id
    fields = {"crew_name": record.crew, "status": status, "error": str(error), "exception": error}
    return event_at(record, time.time(), CrewKickoffFailedEvent, **fields)


@dataclass(slots=True)
class RemoteBatch:
    """Submitted runs, in the order of their inputs."""

    batch_id: str
    runs: list[RemoteRun]

    async def aresults(self, on_result: OnResult | None = None, on_pause: OnPause | None = None) -> list[CrewOutput]:
        """Wait for every run, through pauses. Raises BatchError, which has every row's outcome.

        `on_result` gets (index, outcome), and `on_pause` gets (index, questions).
        """
        results: list[Any] = [None] * len(self.runs)
        waiting = deque(range(len(self.runs)))

        async def collect() -> None:
            while waiting:
                index = waiting.popleft()
                before = results[index]
                try:
                    results[index] = await self.runs[index]._result_or_questions()
                except CrewError as error:
                    if error.run_id is None and isinstance(error, TemporalError | StoreError):
                        raise
                    results[index] = error
                if isinstance(results[index], list):
                    waiting.append(index)  # a person may take days, and must not hold up the rows behind
                    if on_pause and results[index] != before:
                        await call(on_pause, index, results[index])
                elif on_result:
                    await call(on_result, index, results[index])

        await join([collect] * AT_ONCE)
        if any(isinstance(result, Exception) for result in results):
            charges = [charge for run in self.runs for charge in await run._charges()]
            raise await batch_error(self.batch_id, results, charges, "Submit")
        return results

    def results(self, on_result: OnResult | None = None, on_pause: OnPause | None = None) -> list[CrewOutput]:
        """`aresults`, blocking."""
        return run_sync(partial(self.aresults, on_result, on_pause))
