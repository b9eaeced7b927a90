"""Recording how a kickoff ended, and letting go of its run."""

import asyncio
import time
from contextlib import suppress

from crewrt.concurrency import Exit
from crewrt.concurrency.deadline import MoveOnAfter
from crewrt.errors import (
    BudgetExceededError,
    CrewChangedError,
    CrewError,
    RecordingError,
    RunPaused,
    StoreError,
    UnsafeToolsError,
    describe,
)
from crewrt.journal.entries import Ending, State
from crewrt.run.children import Children
from crewrt.run.run import CLEANUP_SECONDS, Run, UserCall
from crewrt.store import Status
from crewrt.text import as_text

_MAX_ERROR = 4000


def ending_of(error: BaseException | None) -> Ending:
    if error is None:
        return "completed"
    if isinstance(error, RunPaused):
        return "paused"
    return "cancelled" if isinstance(error, asyncio.CancelledError | Exit) else "failed"


def is_stop(error: BaseException, run: Run) -> bool:
    """Whether an error from something that `run` started must end it too, whatever its code makes of that."""
    if isinstance(error, BudgetExceededError):
        return any(meter.has_refused for meter in run.meters)
    return isinstance(error, RunPaused | CrewChangedError | RecordingError | UnsafeToolsError)


def name_run(error: BaseException, run_id: str) -> None:
    """Put the run's id on an error of any class."""
    error = error.error if isinstance(error, Exit) else error
    inner = getattr(error, "run_id", None)
    if inner not in (None, run_id):
        error.add_note(f"It came from the nested run {inner!r}.")
    with suppress(AttributeError):
        error.run_id = run_id  # type: ignore[attr-defined]


async def close(run: Run, error: BaseException | None, failed_task: str | None = None) -> None:
    """Make the run's last write. Call it inside a shield."""
    if run.caller:
        _tell_parent(run, run.caller, error)
    if not hasattr(run, "journal"):
        return
    writer = run.journal.writer
    status: Status = ending_of(error)
    is_refused = run.resumed and not run.begun
    if run.kickoff:
        kickoff = run.journal.tree[run.kickoff]
        kickoff.end, kickoff.status = time.time(), ending_of(error)
        if error:
            kickoff.error_type, kickoff.failed_task = type(error).__name__, failed_task
            kickoff.error = as_text(describe(error))[:_MAX_ERROR]
        if is_refused and (run.is_shared or writer.record.status != "running"):
            kickoff.status = "refused"
        run.journal.put(run.kickoff, kickoff)
    if is_refused and writer.record.status != "running":
        status = writer.record.status  # a refused attempt to resume leaves the run as it was
    with MoveOnAfter(CLEANUP_SECONDS):
        if not run.journal.prefix:
            await writer.close(status)
        if run.caller and not run.isolated:  # the user's code goes on next
            await run.caller.run.flush()
        return
    raise StoreError(f"The store did not take the run's last write within {CLEANUP_SECONDS} s.")


def _tell_parent(run: Run, call: UserCall, error: BaseException | None) -> None:
    parent = call.run
    is_held = isinstance(error, RunPaused) and call.course is not None and not run.isolated  # by `attend`
    if isinstance(error, CrewError) and is_stop(error, parent) and not is_held:
        call.stops[run.own_id] = error
    if run.link is None:
        return
    link = parent.journal.tree[run.link]
    if error is not None:
        parent.state_of(Children).leave(run.link)
    elif link.state is not State.DONE:
        link.state = State.DONE
        parent.journal.put(run.link, link)
