"""Telling whether recorded work still belongs to the crew as it now stands."""

from typing import NoReturn

from crewrt.errors import CrewChangedError
from crewrt.journal.entries import Accepted, ToolRun
from crewrt.journal.places import digest
from crewrt.journal.reader import Tree
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.briefing import file_hashes, has_new_knowledge, has_outline, outline
from crewrt.runtime.task.fingerprints import has_new
from crewrt.runtime.task.typed_output import still_fits
from crewrt.text import as_text

_WAYS_ON = (
    "To go on with the recorded outputs, pass keep_outputs=True (--keep-outputs on the command line). "
    "To do that task again, replay from it."
)


def check_edits(crew: CrewState) -> None:
    """Refuse to go on from outputs that this crew would not have asked for, unless the user has said to keep them."""
    run, tree = crew.run, crew.run.journal.tree
    keeps = run.has_option("keep_outputs")
    for task in crew.tasks:
        accepted = tree.get(task.place.output)
        if accepted is None:
            if run.finished:
                _refuse(task.id, "was added", "Start a new run, or replay from that task.")
            continue
        if not (accepted.skipped or still_fits(accepted, tree[task.place.start], task.definition)):
            _refuse(task.id, "has had its output model changed", "Undo the edit, or replay from that task.")
        change = _change(tree, task, accepted)
        if change and not _was_kept(task, accepted):
            if not keeps:
                _refuse(task.id, change)
            if not run.finished:
                accepted.kept_for, accepted.kept_guardrails = _digest_of(task), task.fingerprints
                run.journal.put(task.place.output, accepted)
    present = {task.place for task in crew.tasks}
    for place in () if keeps else tree.tasks():
        if place not in present and place.output in tree:
            _refuse(place.task_id, "was removed or renamed")
    _check_moves(crew)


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


def _was_kept(task: TaskState, accepted: Accepted) -> bool:
    """Whether the user has already said to keep the output for this very edit."""
    return accepted.kept_for == _digest_of(task) and not has_new(task.fingerprints, accepted.kept_guardrails)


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
