"""The show command: one run's record, as text, as JSON or as a page."""

import asyncio
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import crewrt.report
from crewrt.cli.figures import brief, counted, dollars, duration
from crewrt.cli.options import AsJson, StoreAt
from crewrt.cli.records import state_of, table, when
from crewrt.cli.streams import say, write_json
from crewrt.cli.task_text import by_path, task_text
from crewrt.cli.visited import find_store_of
from crewrt.errors import InputError, OutputFileError, RunNotFoundError
from crewrt.report import ChildRun, Kickoff, RunReport, Setback, Spend, TaskReport
from crewrt.store import Store


def show(
    run: Annotated[str | None, Parameter(help="The run's id. Without one, the newest run.")] = None,
    *,
    task: Annotated[str | None, Parameter(help="One task in full. In a nested crew: OUTER/INNER.")] = None,
    html: Annotated[Path | None, Parameter(help="Write a self-contained page with a timeline to this file.")] = None,
    store: StoreAt = None,
    as_json: AsJson = False,
) -> None:
    report, state = asyncio.run(_read(find_store_of(run, store), run))
    tasks = by_path(report)
    if task is not None and task not in tasks:
        from crewrt.project.mistakes import unknown

        raise InputError(f"In run {report.record.id!r}, {unknown('task', task, tasks)}")
    if html:
        _save(html, crewrt.report.render_html(report))
        say(f"Wrote {html}. It holds the run's inputs, prompts and replies.")
    if as_json:
        write_json(_run_data(report, state) if task is None else _task_in_full(tasks[task].task), sys.stdout)
    elif not html:
        say("\n".join(_run_text(report, state) if task is None else task_text(task, tasks)), sys.stdout)


async def _read(store: Store, run_id: str | None) -> tuple[RunReport, str]:
    if run_id is None:
        if not (newest := await store.runs(limit=1)):
            raise RunNotFoundError("No run is recorded here. Name the store with --store.")
        run_id = newest[0].id
    report = await crewrt.report.read_run(store, run_id)
    state = await state_of(store, report.record)
    if state == "died":
        _mark_dead(report)
    return report, state


def _mark_dead(report: RunReport) -> None:
    """The journal says "running" of whatever was at work when the process died."""
    for task in report.tasks:
        if task.status == "running":
            task.status = "stopped"
    for kickoff in report.kickoffs:
        if kickoff.status == "running":
            kickoff.status = "crashed"
    for child in report.all_children:
        if child.report:
            _mark_dead(child.report)
            if child.report.status == "running":
                child.report.record = child.report.record._replace(status="cancelled")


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
    about: dict[str, Any] = {"id": child.id, "crew": child.name, "started_by": child.started_by, "step": child.step}
    about["run_id"] = child.run_id
    if child.report is None:
        return {**about, "token_usage": child.spent_apart.usage, "cost": child.spent_apart.cost}
    return {**_run_data(child.report, child.report.status), **about}


def _task_data(task: TaskReport) -> dict[str, Any]:
    fields = ("id", "status", "agent", "description", "start", "end", "output", "truncated", "setbacks")
    given = {name: getattr(task, name) for name in fields}
    return {**given, "attempts": len(task.attempts), **_spent(task), **_nested(task)}


def _task_in_full(task: TaskReport) -> dict[str, Any]:
    return {**_task_data(task), "prompt": task.prompt, "history": task.attempts, "aids": task.aids, "waits": task.waits}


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
    if report.tasks or report.children:
        yield "\n" + table([("TASK", "STATUS", "AGENT", "TIME", "ATTEMPTS", "TOKENS", "COST"), *_rows(report)])
    nested = {
        wait.question.id: f", in {brief(path)}"
        for path, found in by_path(report).items()
        for wait in found.task.waits
        if found.crew is not report
    }
    for question in report.questions:
        yield f"\nQuestion {question.id}{nested.get(question.id, '')}: {question.summary}"
        yield str(question.output or question.arguments)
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


def _setbacks(report: RunReport) -> list[Setback]:
    own = [*report.setbacks, *(setback for task in report.tasks for setback in task.setbacks)]
    return own + [setback for child in report.all_children if child.report for setback in _setbacks(child.report)]


def _setback_facts(report: RunReport) -> Iterator[tuple[str, str]]:
    setbacks = _setbacks(report)
    if failures := sum(setback.cause == "failure" for setback in setbacks):
        yield "Errors", counted(failures, "failed model call")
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
            yield title, child.report.status, "", "", "", *_used(child.report.spend)
            yield from _rows(child.report, indent + "  ")
        if child.run_id:
            yield title, f"run {child.run_id}", "", "", "", *_used(child.spent_apart)


def _used(spend: Spend) -> tuple[str, str]:
    return f"{spend.usage.total_tokens:,}", dollars(spend.cost).removeprefix("cost ")


def _row(task: TaskReport) -> tuple[str, ...]:
    took = duration(task.end - task.start) if task.start and task.end else ""
    used = (str(len(task.attempts)), *_used(task.spend))
    return brief(task.id, 200), task.status, brief(task.agent, 30), took, *(used if task.calls else [""] * 3)
