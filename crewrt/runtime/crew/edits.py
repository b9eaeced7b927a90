"""Telling whether recorded work still belongs to the crew as it now stands."""

from typing import NoReturn

from crewrt.errors import CrewChangedError
from crewrt.journal.entries import Accepted, TaskStart, ToolRun
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.briefing import outline
from crewrt.runtime.task.typed_output import still_fits
from crewrt.text import as_text


def check_edits(crew: CrewState) -> None:
    """Refuse to go on from outputs that this crew would not have asked for."""
    tree = crew.run.journal.tree
    for task in crew.tasks:
        if accepted := tree.get(task.place.output):
            if change := _change(task, tree[task.place.start], accepted):
                _refuse(task.id, change)
        elif crew.run.finished:
            _refuse(task.id, "was added")
    present = {task.place for task in crew.tasks}
    for place in tree.tasks():
        if place not in present and place.output in tree:
            _refuse(place.task_id, "was removed or renamed")
    _check_moves(crew)


def _change(task: TaskState, start: TaskStart, accepted: Accepted) -> str | None:
    """What has happened to a finished task since it was recorded."""
    recorded = dict(start.outline)
    for part, value in outline(task).items():
        if recorded[part] != value:
            return f"has had its {part} changed"
    if accepted.skipped:
        return None
    if task.checks > start.checks:
        return "has been given a guardrail or an approval"
    if not still_fits(accepted, start, task.definition):
        return "has had its output model changed"
    return None


def _refuse(task_id: str, change: str) -> NoReturn:
    raise CrewChangedError(
        f"Task {task_id!r} {change} since the recorded run, whose finished work no longer matches the crew. "
        "Undo the edit, replay from that task, or start a new run."
    )


def _check_moves(crew: CrewState) -> None:
    """An unfinished task that now has another id would start afresh, and make its tool calls a second time."""
    tree = crew.run.journal.tree
    described = {task.place: as_text(task.definition.description) for task in crew.tasks}
    for place in {place.task for place, entry in tree.find(ToolRun) if entry.ran}:
        if place is None or place.output in tree:
            continue
        was = tree[place.start].outline["description"]
        if described.get(place) != was and was in described.values():
            raise CrewChangedError(
                f"Task {place.task_id!r} had called tools in the recorded run, and has since been moved or renamed. "
                f"Give it name={place.task_id!r}, so that it keeps their results."
            )
