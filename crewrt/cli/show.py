"""The show command: one run's record, as text, as JSON or as a page."""

import asyncio
import os
import sys
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import crewrt.report
from crewrt.cli.figures import brief, counted, dollars, duration
from crewrt.cli.options import AsJson, StoreAt, find_store
from crewrt.cli.records import state_of, table, when
from crewrt.cli.streams import say, write_json
from crewrt.errors import InputError, OutputFileError, RunNotFoundError
from crewrt.report import ChildRun, Kickoff, ModelCall, RunReport, Setback, TaskReport
from crewrt.store import Store


def show(
    run: Annotated[str | None, Parameter(help="The run's id. Without one, the newest run.")] = None,
    *,
    task: Annotated[str | None, Parameter(help="One task in full. In a nested crew: OUTER/INNER.")] = None,
    html: Annotated[Path | None, Parameter(help="Write a self-contained page with a timeline to this file.")] = None,
    store: StoreAt = None,
    as_json: AsJson = False,
) -> None:
    report, state = asyncio.run(_read(find_store(store), run))
    tasks = _by_path(report)
    if task is not None and task not in tasks:
        from crewrt.project.mistakes import unknown

        raise InputError(f"In run {report.record.id!r}, {unknown('task', task, tasks)}")
    if html:
        _save(html, crewrt.report.render_html(report))
        say(f"Wrote {html}. It holds the run's inputs, prompts and replies.")
    if as_json:
        write_json(_run_data(report, state) if task is None else _task_data(tasks[task][0], in_full=True), sys.stdout)
    elif not html:
        say("\n".join(_run_text(report, state) if task is None else _task_text(*tasks[task])), sys.stdout)


async def _read(store: Store, run_id: str | None) -> tuple[RunReport, str]:
    if run_id is None:
        if not (newest := await store.runs(limit=1)):
            raise RunNotFoundError("No run is recorded here. Name the store with --store.")
        run_id = newest[0].id
    report = await crewrt.report.read_run(store, run_id)
    state = await state_of(store, report.record)
    for task, _ in _by_path(report).values() if state == "died" else ():
        task.status = "stopped" if task.status == "running" else task.status
    return report, state


def _by_path(report: RunReport, above: str = "") -> dict[str, tuple[TaskReport, RunReport]]:
    """Each task with the report of its crew. A nested one's path starts with that of the task that started it."""
    found = {above + task.id: (task, report) for task in report.tasks}
    starters = [(f"{above}{task.id}/", child) for task in report.tasks for child in task.children]
    for prefix, child in [*starters, *((f"{above}/", child) for child in report.children)]:
        for path, nested in _by_path(child.report, prefix).items() if child.report else ():
            repeats = (f"{path}-{number}" for number in count(2))
            found[next(name for name in chain([path], repeats) if name not in found)] = nested
    return found


def _save(path: Path, page: str) -> None:
    """As private as the store that it comes from."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(page)
    except OSError as error:
        raise OutputFileError(f"{path} cannot be written: {error.strerror}.") from None


def _run_data(report: RunReport, state: str) -> dict[str, Any]:
    about = {**report.record._asdict(), "status": state}
    fields = ("inputs", "files", "metadata", "replay_of", "result", "error", "questions", "kickoffs", "setbacks")
    tasks = [_task_data(task) for task in report.tasks]
    given = {name: getattr(report, name) for name in fields}
    return {"run_id": about.pop("id"), **about, **given, **_spent(report), "tasks": tasks, **_nested(report)}


def _nested(work: RunReport | TaskReport) -> dict[str, Any]:
    return {"children": [_child_data(child) for child in work.children]}


def _child_data(child: ChildRun) -> dict[str, Any]:
    about = {"id": child.id, "crew": child.name, "started_by": child.started_by, "run_id": child.run_id}
    if child.report is None:
        return {**about, "token_usage": child.spent_apart.usage, "cost": child.spent_apart.cost}
    return {**_run_data(child.report, child.report.status), **about}


def _task_data(task: TaskReport, in_full: bool = False) -> dict[str, Any]:
    fields = ("id", "status", "agent", "description", "start", "end", "output", "truncated", "setbacks")
    more = {"prompt": task.prompt, "history": task.attempts} if in_full else {}
    given = {name: getattr(task, name) for name in fields}
    return {**given, "attempts": len(task.attempts), **_spent(task), **_nested(task), **more}


def _spent(work: RunReport | TaskReport) -> dict[str, Any]:
    spend = work.spend
    return {"token_usage": spend.usage, "cost": spend.cost}


def _run_text(report: RunReport, state: str) -> Iterator[str]:
    record, spend = report.record, report.spend
    calls = counted(spend.usage.successful_requests, "model call")
    facts = [
        ("Run", record.id + (f", a replay of {report.replay_of}" if report.replay_of else "")),
        ("Crew", brief(record.crew)),
        ("Status", state),
        ("Started", f"{when(record.created)}, last active {duration(max(record.updated - record.created, 0))} later"),
        ("Used", f"{calls}, {counted(spend.usage.total_tokens, 'token')}, {dollars(spend.cost)}"),
        *(("Kickoff", _kickoff_text(kickoff)) for kickoff in report.kickoffs if len(report.kickoffs) > 1),
        *_setback_facts(report),
        *(("Input", f"{brief(name)}={brief(value)}") for name, value in (report.inputs or {}).items()),
        *(("File", brief(name)) for name in report.files),
    ]
    yield table(facts)
    if report.tasks:
        yield "\n" + table([("TASK", "STATUS", "AGENT", "TIME", "ATTEMPTS", "TOKENS", "COST"), *_rows(report)])
    for question in report.questions:
        yield f"\nQuestion {question.id}: {question.summary}\n{question.output or question.arguments}"
    if report.error and not report.questions:
        yield f"\n{report.error.type}: {report.error.message}"
    if report.result is not None:
        yield f"\nResult:\n{report.result}"
    if state == "died":
        yield "\nIts process ended without a word. `crewrt resume` continues it."


def _kickoff_text(kickoff: Kickoff) -> str:
    began = when(kickoff.start) if kickoff.start else "At an unknown time"
    took = f" after {duration(max(kickoff.end - kickoff.start, 0))}" if kickoff.start and kickoff.end else ""
    cause = f": {kickoff.error.type}" if kickoff.error and kickoff.status in ("failed", "refused") else ""
    return f"{began}, {kickoff.status}{took}{cause}"


def _setback_facts(report: RunReport) -> Iterator[tuple[str, str]]:
    setbacks = [*report.setbacks, *(setback for task, _ in _by_path(report).values() for setback in task.setbacks)]
    if failures := sum(setback.cause == "failure" for setback in setbacks):
        yield "Failed", counted(failures, "model call")
    if waits := [setback.end - setback.start for setback in setbacks if setback.cause == "rate limit"]:
        yield "Waited", f"{duration(sum(waits))} for rate limits"


def _rows(report: RunReport, indent: str = "") -> Iterator[tuple[str, ...]]:
    """A task's figures include those of the crews beneath it."""
    for task in report.tasks:
        name, *rest = _row(task)
        yield indent + name, *rest
        yield from _child_rows(task.children, indent + "  ")
    yield from _child_rows(report.children, indent)


def _child_rows(children: list[ChildRun], indent: str) -> Iterator[tuple[str, ...]]:
    for child in children:
        title = f"{indent}{brief(child.name, 60)} (in a {child.started_by})"
        if child.report:
            yield title, child.report.status, *[""] * 5
            yield from _rows(child.report, indent + "  ")
        if child.run_id:
            spend = child.spent_apart
            used = (f"{spend.usage.total_tokens:,}", dollars(spend.cost).removeprefix("cost "))
            yield title, f"run {child.run_id}", "", "", "", *used


def _row(task: TaskReport) -> tuple[str, ...]:
    spend, took = task.spend, duration(task.end - task.start) if task.start and task.end else ""
    used = (str(len(task.attempts)), f"{spend.usage.total_tokens:,}", dollars(spend.cost).removeprefix("cost "))
    return brief(task.id, 200), task.status, brief(task.agent, 30), took, *(used if task.calls else [""] * 3)


def _task_text(task: TaskReport, report: RunReport) -> Iterator[str]:
    yield f"Task {brief(task.id)}: {task.status}"
    for message in task.prompt:
        yield _section(f"Prompt ({message['role']})", message["content"])
    if sources := [report.tasks[s].id if isinstance(s, int) else "another crew's task" for s in task.sources]:
        yield _section("Context from", ", ".join(sources))
    for attempt in task.attempts:
        name = f"Attempt {attempt.number + 1}" + " (before an edit)" * attempt.superseded
        yield from _calls_text(name, attempt.calls)
        if attempt.verdict and not attempt.verdict.accepted:
            yield _section(f"{name}, rejected by {attempt.verdict.by}", attempt.verdict.reason)
    for setback in task.setbacks:
        yield _setback_text(setback)
    for child in task.children:
        result = child.report.result if child.report else f"It is recorded as run {child.run_id}."
        yield _section(f"Nested crew {child.name}, started by a {child.started_by}", result or "It has no result.")
    if task.output is not None:
        yield _section("Output", task.output)


def _setback_text(setback: Setback) -> str:
    if setback.cause == "rate limit":
        return _section(f"Wait for a rate limit of {setback.model}", duration(setback.end - setback.start))
    after = "given up" if setback.retry_in is None else f"tried again after {duration(setback.retry_in)}"
    return _section(f"Failed call of {setback.model}, {after}", f"{setback.error_type}: {setback.error}")


def _calls_text(name: str, calls: list[ModelCall]) -> Iterator[str]:
    for call in calls:
        if call.text:
            yield _section(f"{name}, reply from {call.model}", call.text)
        for use in call.tools:
            yield from _calls_text(f"{name}, {use.delegation.agent}", use.delegation.calls) if use.delegation else ()
            yield _section(f"{name}, {use.name} {use.arguments}: {use.status}", use.result or "")


def _section(title: str, text: object) -> str:
    """Indented, so that no text can pass for a heading."""
    return f"\n{brief(title, 400)}\n  " + str(text).replace("\n", "\n  ")
