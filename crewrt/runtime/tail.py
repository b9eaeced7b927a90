"""How every run ends, whatever its outcome: drain, EXECUTION_END, the last write, then one terminal event."""

import asyncio
import time
from contextlib import suppress
from typing import Literal

import anyio

from crewrt.concurrency import Exit
from crewrt.errors import HookError, RunPaused, StoreError
from crewrt.events import CrewKickoffCompletedEvent, CrewKickoffFailedEvent
from crewrt.hooks import InterceptionPoint
from crewrt.outputs import CrewOutput
from crewrt.runtime.inputs import release_files
from crewrt.runtime.intercept import hooked, intercept
from crewrt.runtime.run import CLEANUP_SECONDS, Run, describe
from crewrt.store import Status
from crewrt.text import as_text

Outcome = CrewOutput | BaseException

_MAX_ERROR = 4000


async def conclude(run: Run, outcome: Outcome) -> CrewOutput:
    """Return the result or raise the error. A step that fails here fails the run, and the later steps still happen."""
    with anyio.CancelScope(shield=True):
        for step in (_drain, _end_hook, _close):
            try:
                await step(run, outcome)
            except BaseException as error:
                if isinstance(outcome, CrewOutput):
                    outcome = error
                elif str(error) != str(outcome):
                    outcome.add_note(f"While ending the run: {type(error).__name__}: {error}")
        run.view.end()
        if isinstance(outcome, CrewOutput):
            tokens = outcome.token_usage.total_tokens
            await run.emit_anyway(
                CrewKickoffCompletedEvent, crew_name=run.identity, output=outcome, total_tokens=tokens
            )
            return outcome
        failure = outcome
        name_run(failure, run.id)
        await run.emit_failure(CrewKickoffFailedEvent, failure, crew_name=run.identity, status=_failure(failure))
    raise failure


def name_run(error: BaseException, run_id: str) -> None:
    """Put the run's id on an error of any class."""
    error = error.error if isinstance(error, Exit) else error
    if (inner := getattr(error, "run_id", None)) not in (None, run_id):
        first = " Answer it there first, then resume this one." if isinstance(error, RunPaused) else ""
        error.add_note(f"It came from the nested run {inner!r}.{first}")
    with suppress(AttributeError):
        error.run_id = run_id  # type: ignore[attr-defined]


def _failure(error: BaseException) -> Literal["failed", "cancelled", "paused"]:
    if isinstance(error, RunPaused):
        return "paused"
    return "cancelled" if isinstance(error, asyncio.CancelledError | Exit) else "failed"


async def _drain(run: Run, outcome: Outcome) -> None:
    if run.keeper:
        failures = await run.keeper.drain()
        if isinstance(outcome, CrewOutput):
            outcome.memory_errors = failures


async def _end_hook(run: Run, outcome: Outcome) -> None:
    if hooked(run, InterceptionPoint.EXECUTION_END):
        result, error = (outcome, None) if isinstance(outcome, CrewOutput) else (None, outcome)
        with anyio.move_on_after(CLEANUP_SECONDS):
            status = _failure(error) if error else "completed"
            await intercept(run, InterceptionPoint.EXECUTION_END, result, status=status, error=error)
            return
        raise HookError(f"An EXECUTION_END hook took more than {CLEANUP_SECONDS} s.")


async def _close(run: Run, outcome: Outcome) -> None:
    journal = getattr(run, "journal", None)
    if journal is None:
        return
    status: Status = "completed" if isinstance(outcome, CrewOutput) else _failure(outcome)
    if run.resumed and not run.prepared and journal.record.status != "running":
        status = journal.record.status  # a refused attempt to resume leaves the run as it was
    elif isinstance(outcome, BaseException):
        error = {"type": type(outcome).__name__, "message": as_text(describe(outcome))[:_MAX_ERROR]}
        journal.put("/error", {"kind": "error", **error, "task": run.failed_task, "at": time.time()})
    try:
        with anyio.move_on_after(CLEANUP_SECONDS):
            await journal.close(status)
            return
        raise StoreError(f"The store did not take the run's last write within {CLEANUP_SECONDS} s.")
    finally:
        journal.broken = True  # nothing more may be written
        release_files(journal)
