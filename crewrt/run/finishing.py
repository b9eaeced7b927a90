"""How every kickoff ends, whatever its outcome: EXECUTION_END, the last write, then one terminal event."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import anyio

from crewrt.concurrency.deadline import MoveOnAfter
from crewrt.errors import HookError
from crewrt.hooks import InterceptionPoint
from crewrt.outputs import CrewOutput
from crewrt.run.ending import ending_of, name_run
from crewrt.run.hooks import hooked, intercept
from crewrt.run.run import CLEANUP_SECONDS, Run

Outcome = CrewOutput | BaseException
Stage = Callable[[Outcome], Awaitable[None]]


async def finish_with(run: Run, outcome: Outcome, stages: Sequence[Stage], announce: Stage) -> CrewOutput:
    """Return the result or raise the error. A stage that fails here fails the run, and the later ones still happen."""
    with anyio.CancelScope(shield=True):
        for stage in stages:
            try:
                await stage(outcome)
            except BaseException as error:
                if isinstance(outcome, CrewOutput):
                    outcome = error
                elif str(error) != str(outcome):
                    outcome.add_note(f"While ending the run: {type(error).__name__}: {error}")
        if not isinstance(outcome, CrewOutput):
            name_run(outcome, run.id)
        await announce(outcome)
    if isinstance(outcome, CrewOutput):
        return outcome
    raise outcome


def error_of(outcome: Outcome) -> BaseException | None:
    return None if isinstance(outcome, CrewOutput) else outcome


async def end_hooks(run: Run, output: Any, error: BaseException | None) -> None:
    if hooked(run, InterceptionPoint.EXECUTION_END):
        with MoveOnAfter(CLEANUP_SECONDS):
            await intercept(run, InterceptionPoint.EXECUTION_END, output, status=ending_of(error), error=error)
            return
        raise HookError(f"An EXECUTION_END hook took more than {CLEANUP_SECONDS} s.")
