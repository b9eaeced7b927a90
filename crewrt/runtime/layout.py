"""Checking that a crew's tasks can run in their order, and giving each its id and its place in the run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from crewrt.definitions.task import ConditionalTask, Task
from crewrt.errors import DefinitionError
from crewrt.runtime.run import Job
from crewrt.text import as_text

if TYPE_CHECKING:
    from crewrt.crew import Crew


def lay_out(crew: Crew, tasks: Sequence[Task]) -> list[Job]:
    """A job for each task. This runs when a crew is built and again at each kickoff, since it may have been edited."""
    _check_process(crew, tasks)
    jobs: list[Job] = []
    taken: set[str] = set()
    repeats: dict[str, int] = {}
    names = {task.name for task in tasks}
    later = set(tasks)
    chain = 0
    for index, task in enumerate(tasks):
        task.check()
        task_id = base = as_text(task.name) if task.name else f"task-{index + 1}"
        while task_id in taken or (task_id in names and task_id != task.name):
            repeats[base] = repeats.get(base, 1) + 1
            task_id = f"{base}-{repeats[base]}"
        taken.add(task_id)
        job = Job(task, index, task_id)
        task.tracker.placed = (task.name, task_id)
        if task.async_execution and jobs and jobs[-1].task.async_execution:
            job.before, job.chain = jobs[-1].before, jobs[-1].chain
        else:
            job.before, job.chain = index, chain
        chain = crc32(f"{task_id}\n".encode(), chain)
        for source in task.context if isinstance(task.context, list) else ():
            if source in later:
                raise DefinitionError(
                    f"Task {task.label} has {source.label} in its context, but that does not come before it. "
                    "Reorder the tasks."
                )
        later.discard(task)
        jobs.append(job)
    return jobs


def _check_process(crew: Crew, tasks: Sequence[Task]) -> None:
    if not tasks:
        raise DefinitionError("A crew needs at least one task. Pass tasks=[...].")
    if isinstance(tasks[0], ConditionalTask):
        raise DefinitionError(
            f"ConditionalTask {tasks[0].label} is first, so its condition has no output to look at. "
            "Put a task before it."
        )
    if crew.process == "sequential":
        for task in tasks:
            if task.agent is None:
                raise DefinitionError(
                    f"Task {task.label} has no agent. Pass agent=..., or use Process.hierarchical with a manager."
                )
    elif crew.manager_agent is None and crew.manager_llm is None:
        raise DefinitionError("A hierarchical crew needs a manager. Pass manager_llm or manager_agent.")
    elif crew.manager_agent in crew.agents:
        raise DefinitionError("The manager_agent is also in agents, where it would be its own coworker. Take it out.")
    elif not crew.agents and any(task.agent is None for task in tasks):
        raise DefinitionError("A hierarchical crew's manager needs coworkers. Pass agents=[...].")
