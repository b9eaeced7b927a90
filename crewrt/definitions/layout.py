"""Checking that a crew's tasks can run in their order, and giving each its id."""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.latest import Tracker
from crewrt.definitions.options import Process
from crewrt.definitions.task import ConditionalTask, Task
from crewrt.errors import DefinitionError
from crewrt.text import as_text


class Slot(NamedTuple):
    """Where a task stands in its crew. Consecutive async tasks are one group, and have the same `before`."""

    task: Task
    id: str
    before: int
    """How many tasks come before its group."""
    chain: int
    """A checksum of those tasks' ids."""


def lay_out(tasks: Sequence[Task], crew: Tracker) -> list[Slot]:
    slots: list[Slot] = []
    later = set(tasks)
    chain = 0
    for task, task_id in zip(tasks, task_ids(tasks, crew), strict=True):
        task.check()
        tracker = task.tracker
        if tracker.crew in (None, crew.token) or tracker.placed[0] != task.name:  # its first crew gives it its id
            tracker.placed, tracker.crew = (task.name, task_id), crew.token
        if task.async_execution and slots and slots[-1].task.async_execution:
            slots.append(Slot(task, task_id, slots[-1].before, slots[-1].chain))
        else:
            slots.append(Slot(task, task_id, len(slots), chain))
        chain = crc32(f"{task_id}\n".encode(), chain)
        if isinstance(task.context, list):
            _check_context(task, task.context, later)
        later.discard(task)
    return slots


def task_ids(tasks: Sequence[Task], crew: Tracker) -> list[str]:
    return crew.derived(_ids, [task.name for task in tasks])


def _ids(names: list[str | None]) -> list[str]:
    """Each task's name, else its position, with a number added to any that is taken."""
    ids: dict[str, None] = {}
    repeats: dict[str, int] = {}
    taken = set(names)
    for number, name in enumerate(names, 1):
        task_id = base = as_text(name) if name else f"task-{number}"
        while task_id in ids or (task_id in taken and task_id != name):
            repeats[base] = repeats.get(base, 1) + 1
            task_id = f"{base}-{repeats[base]}"
        ids[task_id] = None
    return list(ids)


def _check_context(task: Task, context: list[Task], later: set[Task]) -> None:
    for source in context:
        if source in later:
            raise DefinitionError(
                f"Task {task.label} has {source.label} in its context, but that does not come before it. "
                "Reorder the tasks."
            )


def check_process(
    tasks: Sequence[Task],
    process: str,
    agents: Sequence[AgentDefinition],
    manager: AgentDefinition | None,
    has_manager_llm: bool,
) -> None:
    """Raise unless every task has someone to work it."""
    if not tasks:
        raise DefinitionError("A crew needs at least one task. Pass tasks=[...].")
    if isinstance(tasks[0], ConditionalTask):
        raise DefinitionError(
            f"ConditionalTask {tasks[0].label} is first, so its condition has no output to look at. "
            "Put a task before it."
        )
    if process == Process.sequential:
        for task in tasks:
            if task.agent is None:
                raise DefinitionError(
                    f"Task {task.label} has no agent. Pass agent=..., or use Process.hierarchical with a manager."
                )
    elif manager is None and not has_manager_llm:
        raise DefinitionError("A hierarchical crew needs a manager. Pass manager_llm or manager_agent.")
    elif manager in agents:
        raise DefinitionError("The manager_agent is also in agents, where it would be its own coworker. Take it out.")
    elif not agents and any(task.agent is None for task in tasks):
        raise DefinitionError("A hierarchical crew's manager needs coworkers. Pass agents=[...].")
