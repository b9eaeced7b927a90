"""One task of a recorded run, as `crewrt show --task` names it and writes it out."""

from collections.abc import Iterator
from typing import NamedTuple

from crewrt.figures import brief, counted, duration
from crewrt.report import ChildRun, ModelCall, RunReport, Setback, TaskReport, ToolUse, Wait

_AIDS = {"plan": "Plan", "summary": "Summary", "direct": "Direct call"}


class FoundTask(NamedTuple):
    task: TaskReport
    crew: RunReport


def by_path(report: RunReport) -> dict[str, FoundTask]:
    """Every task. A nested one's path starts with that of the task that started it, and a repeat gets a number."""
    found: dict[str, FoundTask] = {}

    def add(crew: RunReport, above: str) -> None:
        starters = []
        for task in crew.tasks:
            path, number = above + task.id, 1
            while path in found:
                number += 1
                path = f"{above}{task.id}-{number}"
            found[path] = FoundTask(task, crew)
            starters.append((f"{path}/", task.children))
        for prefix, children in [*starters, (f"{above}/", crew.children)]:
            for child in children:
                if child.report:
                    add(child.report, prefix)

    add(report, "")
    return found


def task_text(path: str, tasks: dict[str, FoundTask]) -> Iterator[str]:
    task, crew = tasks[path]
    within = "" if path == task.id else f" (in {brief(crew.record.crew)})"
    yield f"Task {brief(path)}{within}: {task.status}"
    for message in task.prompt:
        yield section(f"Prompt ({message['role']})", message["content"])
    if sources := [crew.tasks[s].id if isinstance(s, int) else "another crew's task" for s in task.sources]:
        yield section("Context from", ", ".join(sources))
    yield from History(task, tasks).text()
    for wait in task.waits:
        yield wait_text(wait)
    if task.output is not None:
        yield section("Output", task.output)


class History:
    """A task's calls in order. Each setback, direct call and child is told once, beside its call if it has one."""

    def __init__(self, task: TaskReport, tasks: dict[str, FoundTask]) -> None:
        self.task = task
        self.paths = {id(found.task): path for path, found in tasks.items()}
        self.setbacks: dict[str, list[Setback]] = {}
        self.aids: dict[str | None, list[ModelCall]] = {}
        self.children: dict[str, list[ChildRun]] = {}
        for setback in task.setbacks:
            self.setbacks.setdefault(setback.call_id, []).append(setback)
        for call in task.aids:
            self.aids.setdefault(call.step, []).append(call)
        for child in task.children:
            self.children.setdefault(child.step, []).append(child)

    def text(self) -> Iterator[str]:
        yield from self._aids(None)
        for attempt in self.task.attempts:
            name = f"Attempt {attempt.number + 1}" + " (before an edit)" * attempt.superseded
            yield from self._calls(name, attempt.calls)
            yield from self._calls(f"{name}, judge", attempt.judges)
            if attempt.verdict and not attempt.verdict.accepted:
                yield section(f"{name}, rejected by {attempt.verdict.by}", attempt.verdict.reason)
        for step in [*self.aids, *self.children]:
            yield from self._beneath(step or "")
        for setbacks in self.setbacks.values():
            yield from map(_setback_text, setbacks)

    def _calls(self, name: str, calls: list[ModelCall]) -> Iterator[str]:
        for call in calls:
            yield from map(_setback_text, self.setbacks.pop(call.id, ()))
            if call.text:
                yield section(f"{name}, reply from {call.model}", call.text)
            for use in call.tools:
                yield from self._tool(name, use)

    def _tool(self, name: str, use: ToolUse) -> Iterator[str]:
        if use.delegation:
            yield from self._calls(f"{name}, {use.delegation.agent}", use.delegation.calls)
        yield from self._beneath(use.id, f" in {use.name}")
        yield section(f"{name}, {use.name} {use.arguments}: {use.status}", use.result or "")

    def _beneath(self, step: str, where: str = "") -> Iterator[str]:
        yield from self._aids(step, where)
        for child in self.children.pop(step, ()):
            yield section(f"Nested crew {child.name}{where or f' in a {child.started_by}'}", self._outline(child))

    def _aids(self, step: str | None, where: str = "") -> Iterator[str]:
        for call in self.aids.pop(step, ()):
            yield from self._calls(_AIDS[call.purpose] + where, [call])

    def _outline(self, child: ChildRun) -> str:
        if child.report is None:
            return f"It is recorded as run {child.run_id}." if child.run_id else "It recorded nothing."
        lines = [f"--task {brief(self.paths[id(task)])}: {task.status}" for task in child.report.tasks]
        if child.report.steps:
            lines.append(f"A flow of {counted(len(child.report.steps), 'step')}: {child.report.status}")
        if child.report.error and child.report.status == "failed":
            lines.append(f"{child.report.error.type}: {child.report.error.message}")
        return "\n".join(lines)


def _setback_text(setback: Setback) -> str:
    if setback.cause == "rate limit":
        return section(f"Wait for a rate limit of {setback.model}", duration(setback.end - setback.start))
    after = "given up" if setback.retry_in is None else f"tried again after {duration(setback.retry_in)}"
    return section(f"Failed call of {setback.model}, {after}", f"{setback.error_type}: {setback.error}")


def wait_text(wait: Wait) -> str:
    if wait.answer is None:
        outcome = "Open." if wait.is_open else "Lapsed."
    elif wait.question.kind == "text":
        outcome = f"Answered: {wait.said}"
    elif wait.answer is True:
        outcome = "Approved."
    else:
        outcome = f"Refused. {wait.answer or ''}".rstrip()
    return section(f"Question {wait.question.id}: {wait.question.summary}", outcome)


def section(title: str, text: object) -> str:
    """Indented, so that no text can pass for a heading."""
    return f"\n{brief(title, 400)}\n  " + str(text).replace("\n", "\n  ")
