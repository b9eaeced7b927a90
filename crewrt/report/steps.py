"""A flow's steps and state, for a report."""

from typing import Any

from crewrt.journal import places
from crewrt.journal.changes import ABSENT, applied
from crewrt.journal.entries import State, StepRun
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree
from crewrt.journal.results import Results
from crewrt.journal.wording import change_lines, part_text, state_lines, value_text
from crewrt.report.call_model import ModelCall
from crewrt.report.model import ChildRun, Failure, RunReport, StepReport, StepStatus, Wait
from crewrt.store import Status

_MOST_REBUILT = 2_000_000
"""Characters of the results that are recorded as changes. Written out in full, one that grows would be quadratic."""


def add_steps(report: RunReport, tree: Tree, prefix: str) -> None:
    """Fill in what only a flow has. The report has its calls, questions and children already."""
    report.kind, report.state = "flow", _state(tree)
    report.files = [file["name"] for file in (tree[places.RUN].files or {}).values()]
    if report.status == "completed":
        report.result = _text(Results(tree).at(places.FLOW)) or ""
    steps = _steps(tree, prefix, report.status)
    for call in report.aids:
        if step := steps.get(call.step or ""):
            step.aids.append(call)
    for child in report.children:
        if step := steps.get(child.step):
            step.children.append(child)
    for wait in report.waits:
        if step := steps.get(wait.step):
            step.waits.append(wait)
    for setback in report.setbacks:
        if step := steps.get(places.parent_of(setback.call_id)):
            step.setbacks.append(setback)
    for step in sorted(steps.values(), key=lambda step: len(step.id), reverse=True):  # inner ones first
        _take_in_parts(step, steps.get(step.parent or ""))
    report.steps = sorted(steps.values(), key=lambda step: (step.start, len(step.id)))


def whole_result(tree: Tree, prefix: str, step: StepReport) -> str | None:
    if not step.is_change:
        return step.result
    owner, place = tree.locate(step.id.removeprefix(prefix))
    return _text(Results(owner).at(Place(place)))


def _steps(tree: Tree, prefix: str, run: Status) -> dict[str, StepReport]:
    steps, results, room = {}, Results(tree), _MOST_REBUILT
    for place, entry in sorted(tree.find(StepRun), key=lambda item: item[1].sequence):
        if entry.role == "flow":
            continue
        step = steps[prefix + place] = _step(prefix, place, entry, run)
        if entry.base is not None and room <= 0:
            step.is_change = True
            step.result = "\n".join(change_lines("result", entry.change or {})) or "The same as before."
        elif entry.state is State.DONE:
            step.result = _text(results.at(place))
            if entry.base is not None:
                room -= len(step.result or "")
    return steps


def _step(prefix: str, place: str, entry: StepRun, run: Status) -> StepReport:
    parent = places.parent_of(place)
    step = StepReport(prefix + place, entry.name, entry.role, _status(entry, run), entry.start, entry.end, entry.tries)
    step.parent = None if parent == places.FLOW else prefix + parent
    step.label, step.changes = entry.label, state_lines(entry.state_changes)
    if entry.error_type and entry.state is not State.DONE:
        step.error = Failure(entry.error_type, entry.error, entry.end or entry.start)
    return step


def _status(entry: StepRun, run: Status) -> StepStatus:
    if entry.state is State.DONE:
        return "completed"
    if entry.error_type and entry.error_type != "RunPaused":
        return "failed"
    return "running" if run == "running" else "stopped"


def _take_in_parts(step: StepReport, parent: StepReport | None) -> None:
    """A step's own start moves each time that it is resumed, and it waits if anything in it does."""
    parts: list[ModelCall | ChildRun | Wait] = [*step.aids, *step.children, *step.waits]
    step.start = min([step.start, *(part.start for part in parts)])
    is_asking = any(wait.is_open for wait in step.waits)
    is_asking = is_asking or any(child.report and child.report.questions for child in step.children)
    if is_asking and step.status != "completed":
        step.status, step.error = "paused", None
    if parent:
        parent.start = min(parent.start, step.start)
        if step.status == "paused" and parent.status != "completed":
            parent.status, parent.error = "paused", None


def _state(tree: Tree) -> dict[str, str]:
    start = tree.get(places.FLOW_START)
    parts = dict(start.first_state or {}) if start else {}
    changed = [entry for _, entry in tree.find(StepRun) if entry.state_changes and entry.state is State.DONE]
    for entry in sorted(changed, key=lambda entry: entry.sequence):
        for name, change in (entry.state_changes or {}).items():
            parts[name] = applied(parts.get(name, ABSENT), change)
    return {part_text(name): value_text(data, indent=2) for name, data in parts.items() if data is not ABSENT}


def _text(data: Any) -> str | None:
    return None if data is None else value_text(data, indent=2)
