"""Taking the tasks in order, with consecutive async ones in one task group."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

import anyio

from crewrt import log
from crewrt.definitions.task import ConditionalTask
from crewrt.errors import RunPaused
from crewrt.events import TaskCompletedEvent, TaskFailedEvent, TaskSkippedEvent, TaskStartedEvent
from crewrt.journal.entries import Accepted
from crewrt.journal.spending import total_usage
from crewrt.outputs import TaskOutput
from crewrt.run.listening import emit, emit_failure
from crewrt.run.step import step
from crewrt.run.user_code import call_at
from crewrt.run.waiting import join_patiently
from crewrt.runtime.agent.turn_loop import Draft
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.accept import accept
from crewrt.runtime.task.attempts import work_on
from crewrt.runtime.task.briefing import start_entry
from crewrt.runtime.task.outputs import recorded_output
from crewrt.runtime.task.typed_output import holding


async def run_tasks(crew: CrewState) -> None:
    for _, together in groupby(crew.tasks, attrgetter("before")):
        group = list(together)
        if len(group) == 1:
            await _run_task(crew, group[0])
        else:
            await _run_group(crew, group)


async def _run_group(crew: CrewState, group: Sequence[TaskState]) -> None:
    over = {task: anyio.Event() for task in group}

    async def run_when_ready(task: TaskState) -> None:
        try:
            for source in task.sources or ():
                if isinstance(source, TaskState) and source in over:
                    await over[source].wait()
                    if source.output is None:
                        return  # it paused or failed, and the group says so
            await _run_task(crew, task)
            await crew.run.flush()  # its siblings may go a long time without writing
        finally:
            over[task].set()

    await join_patiently(crew.run, [partial(run_when_ready, task) for task in group])


async def _run_task(crew: CrewState, task: TaskState) -> None:
    log.bind(task=task.id)
    run, origin = crew.run, task.origin
    output: TaskOutput | None = None
    draft: Draft | None = None

    async def work() -> Accepted:
        nonlocal output, draft
        if isinstance(task.definition, ConditionalTask) and not await _is_wanted(crew, task, task.definition):
            run.journal.put(task.place.start, start_entry(task, []))
            return Accepted(at=time.time(), skipped=True)
        await emit(run, TaskStartedEvent, origin, description=task.description)
        output, draft = await work_on(crew, task)
        return holding(Accepted(at=time.time(), attempt=draft.attempt, truncated=output.truncated), output)

    try:
        entry, recorded = await step(run, task.place.output, work)
        output = output or recorded_output(run.journal.tree, task.place, task.definition, origin.charges)
        _update_usage(task, output)  # judges and guardrails' children were paid after it was built
        await accept(crew, task, entry, output, draft)
        _update_usage(task, output)  # and callbacks' children since
    except BaseException as error:
        if isinstance(error, Exception) and not isinstance(error, RunPaused):
            crew.failed_task = crew.failed_task or task.id
        await emit_failure(run, TaskFailedEvent, error, origin)
        raise
    if output.skipped:
        await emit(run, TaskSkippedEvent, origin, output=output)
    else:
        await emit(run, TaskCompletedEvent, origin, output=output, restored=recorded)


def _update_usage(task: TaskState, output: TaskOutput) -> None:
    if len(task.origin.charges) != output.token_usage.successful_requests:
        output.token_usage = total_usage(task.origin.charges)


async def _is_wanted(crew: CrewState, task: TaskState, definition: ConditionalTask) -> bool:
    if task.place.start in crew.run.journal.tree:
        return True
    previous = crew.tasks[task.index - 1].output
    return bool(await call_at(crew.run, task.place.condition, task.origin, definition.condition, previous))
