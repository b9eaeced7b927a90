"""The workflow. It knows a run by its id alone, and only waits: for the activity, or for people.

Temporal replays this code against the histories of open runs, so a change must give the same commands.
"""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from crewrt.background.working import Progress

WORKFLOW, ADVANCE, SETTLE, ANSWER = "crewrt.run", "crewrt.advance", "crewrt.settle", "answer"

HEARTBEAT_TIMEOUT = timedelta(seconds=10)
RETRIES = RetryPolicy(maximum_interval=timedelta(minutes=1), maximum_attempts=10)
_FOREVER = timedelta(days=365)
_LEAST_WAIT = 0.5  # seconds; a worker's clock may be behind the server's
_LONGEST_WAIT = _FOREVER.total_seconds()
_SETTLE_WITHIN = timedelta(minutes=2)


@workflow.defn(name=WORKFLOW, sandboxed=False)
class RunWorkflow:
    def __init__(self) -> None:
        self.answers: dict[str, Any] = {}

    @workflow.signal(name=ANSWER)
    def answer(self, answers: dict[str, Any]) -> None:
        for question, answer in answers.items():
            if isinstance(answer, bool | dict) or (isinstance(answer, str) and answer.strip()):
                self.answers.setdefault(question, answer)

    @workflow.run
    async def run(self, run_id: str) -> Progress:
        try:
            while (progress := await self._advance(run_id)).state != "completed":
                if progress.state == "paused":
                    await self._until_answered(progress.deadline)
            return progress
        except asyncio.CancelledError:
            await _settle(run_id, "cancelled", "CancelledError", "Cancelled")
            raise
        except ActivityError as error:
            failure = error.cause
            if not isinstance(failure, ApplicationError):
                lost = f"Its worker died or hung on the last of {RETRIES.maximum_attempts} tries. Submit it again."
                failure = ApplicationError(lost, type="WorkerLost")
            await _settle(run_id, "failed", failure.type or "Error", failure.message)
            raise ApplicationError(failure.message, *failure.details, type=failure.type, non_retryable=True) from None

    async def _until_answered(self, deadline: float | None) -> None:
        seconds = None if deadline is None else min(max(deadline - workflow.time(), _LEAST_WAIT), _LONGEST_WAIT)
        with suppress(TimeoutError):
            await workflow.wait_condition(lambda: bool(self.answers), timeout=seconds)

    async def _advance(self, run_id: str) -> Progress:
        sent = dict(self.answers)
        activity = workflow.start_activity(
            ADVANCE,
            args=[run_id, sent],
            result_type=Progress,
            start_to_close_timeout=_FOREVER,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RETRIES,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        try:
            # Unshielded, a cancellation would become the activity's, and be lost if that was just ending.
            progress: Progress = await asyncio.shield(activity)
        except asyncio.CancelledError:
            activity.cancel()
            await asyncio.gather(activity, return_exceptions=True)
            raise
        if progress.state == "paused":
            self.answers = {question: answer for question, answer in self.answers.items() if question not in sent}
        return progress


async def _settle(run_id: str, status: str, kind: str, message: str) -> None:
    """Have the store say how the run ended. A local activity does not queue behind the runs that are waiting."""
    with suppress(ActivityError, ApplicationError):
        await workflow.execute_local_activity(
            SETTLE, args=[run_id, status, kind, message], schedule_to_close_timeout=_SETTLE_WITHIN
        )
