"""Telling whether recorded work still belongs to the crew as it now stands."""

from typing import NoReturn

from crewrt.errors import CrewChangedError
from crewrt.journal.entries import Accepted, ToolRun
from crewrt.journal.places import TaskPlace, digest
from crewrt.journal.reader import Tree
from crewrt.run.run import Run
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.briefing import file_hashes, has_new_knowledge, has_outline, outline
from crewrt.runtime.task.fingerprints import has_new
from crewrt.runtime.task.typed_output import still_fits
from crewrt.text import as_text

_REMOVED = "removed"
_WAYS_ON = (
    "To go on with the recorded outputs, pass keep_outputs=True (--keep-outputs on the command line). "
    "To do that task again, replay from it."
)


async def check_edits(crew: CrewState) -> None:
    """Refuse to go on from outputs that this crew would not have asked for, unless the user has said to keep them."""
    run, tree = crew.run, crew.run.journal.tree
    changed: list[tuple[TaskPlace, TaskState | None, str]] = []
    for task in crew.tasks:
        accepted = tree.get(task.place.output)
        if accepted is None:
            if run.finished:
                _refuse(task.id, "was added", "Start a new run, or replay from that task.")
            continue
        if not (accepted.skipped or still_fits(accepted, tree[task.place.start], task.definition)):
            _refuse(task.id, "has had its output model changed", "Undo the edit, or replay from that task.")
        if change := _change(tree, task, accepted):
            changed.append((task.place, task, change))
    present = {task.place for task in crew.tasks}
    for place in tree.tasks():
        if place not in present and place.output in tree:
            changed.append((place, None, "was removed or renamed"))
    for edit in changed:
        await _keep_or_refuse(run, *edit)
    _check_moves(crew)


async def _keep_or_refuse(run: Run, place: TaskPlace, task: TaskState | None, change: str) -> None:
    """The user's word holds for this very edit, in later kickoffs too. There is no `task` if it has been removed."""
    from crewrt.runtime.crew.kept import Kept, keep, kept_for

    edited, guardrails = (_digest_of(task), task.fingerprints) if task else (_REMOVED, None)
    for kept in await kept_for(run, place):
        if kept.digest == edited and not has_new(guardrails, kept.guardrails):
            return
    if not run.has_option("keep_outputs"):
        _refuse(place.task_id, change)
    await keep(run, place, Kept(edited, guardrails))


def _change(tree: Tree, task: TaskState, accepted: Accepted) -> str | None:
    """What has happened to a finished task since it was recorded."""
    start, given = tree[task.place.start], tree.get(task.place.inputs)
    recorded = dict(start.outline)
    if not has_outline(start, task):
        part = next(part for part, value in outline(task).items() if recorded[part] != value)
        return f"has had its {part} changed"
    if accepted.skipped:
        return None
    if task.checks > start.checks:
        return "has been given a guardrail or an approval"
    if has_new(task.fingerprints, start.guardrails):
        return "has had a guardrail changed"
    if file_hashes(task.files) != file_hashes(given.files if given else ()):
        return "has had its input files changed"
    if has_new_knowledge(start, task):
        return "has had its knowledge changed"
    return None


def _digest_of(task: TaskState) -> str:
    parts = [outline(task), task.checks, file_hashes(task.files)]
    if task.knowledge:
        parts.append(task.knowledge)
    return digest(*parts)


def _refuse(task_id: str, change: str, advice: str = _WAYS_ON) -> NoReturn:
    raise CrewChangedError(
        f"Task {task_id!r} {change} since the recorded run, whose finished work no longer matches the crew. {advice}"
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
