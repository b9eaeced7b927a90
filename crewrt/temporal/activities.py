"""What a worker does with a run: the ordinary kickoff, with heartbeats, from wherever its journal stands."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import anyio
from temporalio import activity

from crewrt.crew import Crew
from crewrt.errors import RunBusyError, RunNotFoundError, RunPaused
from crewrt.events import EventBus, LLMCallStartedEvent, ToolUsageStartedEvent
from crewrt.journal.entries import Ending, Kickoff, State
from crewrt.journal.reader import read
from crewrt.journal.writer import Journal, Writer
from crewrt.run.opening import record_kickoff
from crewrt.store import RunRecord, Status
from crewrt.temporal.failures import MAX_MESSAGE, to_failure
from crewrt.temporal.workflow import ADVANCE, HEARTBEAT_TIMEOUT, SETTLE, Progress

BEAT_SECONDS = HEARTBEAT_TIMEOUT.total_seconds() / 5
_POLL_SECONDS = 0.25


class Activities:
    def __init__(self, crew: Crew) -> None:
        # With a handler that never answers, a question pauses the run even if the worker has a terminal.
        self.crew = crew.model_copy(update={"stream": False, "human_handler": crew.human_handler or _no_answer})
        self.store = crew.run_store
        self._stopping = False
        self._brake = EventBus()
        self._scopes: dict[anyio.CancelScope, str] = {}

    def hand_back(self, grace: float) -> None:
        """Let no run start another call, and give those in flight `grace` seconds, since they are paid for."""
        self._stopping = True
        for kind in (LLMCallStartedEvent, ToolUsageStartedEvent):
            self._brake.on(kind)(self._halt)
        for scope in self._scopes:
            scope.deadline = min(scope.deadline, anyio.current_time() + grace)

    async def _halt(self, crew: Crew, event: LLMCallStartedEvent) -> None:
        if event.depth:
            return  # it is a part of a call that is in flight
        agents = [task.agent for task in crew.tasks]
        beside = crew.process != "sequential" or any(task.async_execution for task in crew.tasks)
        if not (beside or any(agent and agent.allow_delegation for agent in agents)):  # nothing else is in flight
            for scope in [scope for scope, run_id in self._scopes.items() if run_id == event.run_id]:
                scope.cancel()
        await anyio.sleep_forever()

    @activity.defn(name=ADVANCE)
    async def advance(self, run_id: str, answers: dict[str, Any]) -> Progress:
        heart = asyncio.create_task(_beat())
        scope = anyio.CancelScope()
        self._scopes[scope] = run_id
        try:
            with scope:
                if not self._stopping:
                    return await self._kickoff(run_id, answers)
            with suppress(RunBusyError):
                await self._mark(run_id, "queued")
            return Progress("queued")
        except asyncio.CancelledError as error:
            if activity.is_cancelled():
                raise
            raise to_failure(RuntimeError("The crew's own code raised CancelledError.")) from error
        except BaseException as error:
            raise to_failure(error) from None
        finally:
            del self._scopes[scope]
            heart.cancel()

    async def _kickoff(self, run_id: str, answers: Mapping[str, Any]) -> Progress:
        await self._until_free(run_id)
        if answers:  # anyone can send a signal, and a stray one must not fail the run
            asked = read((await self.store.read(run_id))[1]).questions()
            waiting = {question.id for question in asked.values() if question.state is State.WAITING}
            answers = {question_id: answer for question_id, answer in answers.items() if question_id in waiting}
        try:
            result = await self.crew.akickoff(from_checkpoint=run_id, answers=answers, listeners=[self._brake])
        except RunPaused:
            return Progress("paused")
        return Progress("completed", [error[:MAX_MESSAGE] for error in result.memory_errors[:20]])

    @activity.defn(name=SETTLE)
    async def settle(self, run_id: str, status: str, kind: str, message: str) -> None:
        """Record an end that no kickoff did: of a run that was waiting, was refused, or lost its worker."""
        with suppress(RunNotFoundError):
            await self._until_free(run_id)
            ending: Ending = "cancelled" if status == "cancelled" else "failed"
            await self._mark(run_id, ending, Kickoff(end=time.time(), status=ending, error_type=kind, error=message))

    async def _until_free(self, run_id: str) -> None:
        """Wait here for a dead worker's lease to run out, so that it costs no retry and sends no failure event."""
        try:
            while await self.store.in_progress(run_id):
                await anyio.sleep(_POLL_SECONDS)
        except RunNotFoundError:
            raise RunNotFoundError(
                f"Run {run_id!r} is not in the worker's store, {self.store.location}. "
                "Whoever submits a run must use the same store as the workers."
            ) from None

    async def _mark(self, run_id: str, status: Status, ending: Kickoff | None = None) -> None:
        journal = Journal(Writer(self.store, RunRecord(run_id, "")))
        await journal.open(None)
        last = journal.tree.last_kickoff()
        if ending and not (last and (last.status, last.error_type) == (ending.status, ending.error_type)):
            record_kickoff(journal, ending, was_running=journal.writer.record.status == "running")
        await journal.writer.close(status)


async def _no_answer(_: object) -> None:
    return None


async def _beat() -> None:
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        activity.heartbeat()
