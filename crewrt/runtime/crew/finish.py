"""The end of a crew's kickoff: its memory saves, the end hooks, the last write, then one terminal event."""

from collections.abc import Awaitable
from functools import partial

from crewrt.events import CrewKickoffCompletedEvent, CrewKickoffFailedEvent
from crewrt.journal.entries import FileContent
from crewrt.journal.spending import total_usage
from crewrt.outputs import CrewOutput
from crewrt.run.ending import close, ending_of
from crewrt.run.finishing import Outcome, Stage, end_hooks, error_of, finish_with
from crewrt.run.listening import emit_anyway, emit_failure
from crewrt.runtime.state import CrewState


def finish(crew: CrewState, outcome: Outcome) -> Awaitable[CrewOutput]:
    stages: list[Stage] = [partial(stage, crew) for stage in (_drain, _end_hooks, _close)]
    if crew.run.conversation_id:
        from crewrt.runtime.crew.turns import ending_turn

        stages = ending_turn(crew.run, stages)
    return finish_with(crew.run, outcome, stages, partial(_announce, crew))


async def _drain(crew: CrewState, outcome: Outcome) -> None:
    if crew.memory:
        failures = await crew.memory.drain()
        if isinstance(outcome, CrewOutput):
            outcome.memory_errors = failures
            outcome.token_usage = total_usage(crew.run.charges)  # with the saves' embeddings


def _end_hooks(crew: CrewState, outcome: Outcome) -> Awaitable[None]:
    error = error_of(outcome)
    return end_hooks(crew.run, None if error else outcome, error)


async def _close(crew: CrewState, outcome: Outcome) -> None:
    try:
        await close(crew.run, error_of(outcome), crew.failed_task)
    finally:
        crew.view.end()
        if hasattr(crew.run, "journal"):
            _release_files(crew)


async def _announce(crew: CrewState, outcome: Outcome) -> None:
    run = crew.run
    if isinstance(outcome, CrewOutput):
        tokens = outcome.token_usage.total_tokens
        await emit_anyway(run, CrewKickoffCompletedEvent, crew_name=run.name, output=outcome, total_tokens=tokens)
    else:
        await emit_failure(run, CrewKickoffFailedEvent, outcome, crew_name=run.name, status=ending_of(outcome))


def _release_files(crew: CrewState) -> None:
    """Drop files' contents from memory, where outputs would keep them. The store's copy stays, for resuming."""
    if crew.run.is_shared:  # it may be taken up again before its parent ends
        return
    for tree in crew.run.journal.tree.walk():
        for place, _ in tree.find(FileContent):
            del tree.entries[place]
