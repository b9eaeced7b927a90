"""How every kickoff ends, whatever its outcome: drain, EXECUTION_END, the last write, then one terminal event."""

import anyio

from crewrt.errors import HookError
from crewrt.events import CrewKickoffCompletedEvent, CrewKickoffFailedEvent
from crewrt.hooks import InterceptionPoint
from crewrt.journal.entries import FileContent
from crewrt.journal.spending import total_usage
from crewrt.outputs import CrewOutput
from crewrt.run.ending import close, ending_of, name_run
from crewrt.run.listening import emit_anyway, emit_failure
from crewrt.run.run import CLEANUP_SECONDS
from crewrt.runtime.hooks import hooked, intercept
from crewrt.runtime.state import CrewState

Outcome = CrewOutput | BaseException


async def finish(crew: CrewState, outcome: Outcome) -> CrewOutput:
    """Return the result or raise the error. A stage that fails here fails the run, and the later ones still happen."""
    run = crew.run
    with anyio.CancelScope(shield=True):
        for stage in (_drain, _end_hook, _close):
            try:
                await stage(crew, outcome)
            except BaseException as error:
                if isinstance(outcome, CrewOutput):
                    outcome = error
                elif str(error) != str(outcome):
                    outcome.add_note(f"While ending the run: {type(error).__name__}: {error}")
        crew.view.end()
        if isinstance(outcome, CrewOutput):
            tokens = outcome.token_usage.total_tokens
            await emit_anyway(run, CrewKickoffCompletedEvent, crew_name=run.name, output=outcome, total_tokens=tokens)
            return outcome
        failure = outcome
        name_run(failure, run.id)
        await emit_failure(run, CrewKickoffFailedEvent, failure, crew_name=run.name, status=ending_of(failure))
    raise failure


async def _drain(crew: CrewState, outcome: Outcome) -> None:
    if crew.memory:
        failures = await crew.memory.drain()
        if isinstance(outcome, CrewOutput):
            outcome.memory_errors = failures
            outcome.token_usage = total_usage(crew.run.charges)  # with the saves' embeddings


async def _end_hook(crew: CrewState, outcome: Outcome) -> None:
    if hooked(crew, InterceptionPoint.EXECUTION_END):
        result, error = (outcome, None) if isinstance(outcome, CrewOutput) else (None, outcome)
        with anyio.move_on_after(CLEANUP_SECONDS):
            await intercept(crew, InterceptionPoint.EXECUTION_END, result, status=ending_of(error), error=error)
            return
        raise HookError(f"An EXECUTION_END hook took more than {CLEANUP_SECONDS} s.")


async def _close(crew: CrewState, outcome: Outcome) -> None:
    try:
        await close(crew.run, None if isinstance(outcome, CrewOutput) else outcome, crew.failed_task)
    finally:
        if hasattr(crew.run, "journal"):
            _release_files(crew)


def _release_files(crew: CrewState) -> None:
    """Drop files' contents from memory, where outputs would keep them. The store's copy stays, for resuming."""
    if crew.run.is_shared:  # it may be taken up again before its parent ends
        return
    for tree in crew.run.journal.tree.walk():
        for place, _ in tree.find(FileContent):
            del tree.entries[place]
