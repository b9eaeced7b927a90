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
from crewrt.cli.options import AsJson, StoreAt, find_store
from crewrt.cli.records import state_of, table, when
from crewrt.cli.streams import say, write_json
from crewrt.errors import InputError, OutputFileError, RunNotFoundError
from crewrt.report import ModelCall, RunReport, TaskReport
from crewrt.store import Store


def show(
    run: Annotated[str | None, Parameter(help="The run's id. Without one, the newest run.")] = None,
    *,
    task: Annotated[str | None, Parameter(help="One task in full: its prompt, attempts and output.")] = None,
    html: Annotated[Path | None, Parameter(help="Write a self-contained page with a timeline to this file.")] = None,
    store: StoreAt = None,
    as_json: AsJson = False,
) -> None:
    report, state = asyncio.run(_read(find_store(store), run))
    tasks = {one.id: one for one in report.tasks}
    if task is not None and task not in tasks:
        from crewrt.project.mistakes import unknown

        raise InputError(f"In run {report.record.id!r}, {unknown('task', task, tasks)}")
    if html:
        _save(html, crewrt.report.render_html(report))
        say(f"Wrote {html}. It holds the run's inputs, prompts and replies.")
    if as_json:
        write_json(_run_data(report, state) if task is None else _task_data(tasks[task], in_full=True), sys.stdout)
    elif not html:
        say("\n".join(_run_text(report, state) if task is None else _task_text(tasks[task], report)), sys.stdout)


async def _read(store: Store, run_id: str | None) -> tuple[RunReport, str]:
    if run_id is None:
        if not (newest := await store.runs(limit=1)):
            raise RunNotFoundError("No run is recorded here. Name the store with --store.")
        run_id = newest[0].id
    report = await crewrt.report.read_run(store, run_id)
    state = await state_of(store, report.record)
    for task in report.tasks if state == "died" else ():
        task.status = "stopped" if task.status == "running" else task.status
    return report, state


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
    fields = ("inputs", "files", "metadata", "replay_of", "result", "error", "questions")
    tasks = [_task_data(task) for task in report.tasks]
    given = {name: getattr(report, name) for name in fields}
    return {"run_id": about.pop("id"), **about, **given, **_spent(report), "tasks": tasks}


def _task_data(task: TaskReport, in_full: bool = False) -> dict[str, Any]:
    fields = ("id", "status", "agent", "description", "start", "end", "output", "truncated")
    more = {"prompt": task.prompt, "history": task.attempts} if in_full else {}
    return {**{name: getattr(task, name) for name in fields}, "attempts": len(task.attempts), **_spent(task), **more}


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
        *(("Input", f"{brief(name)}={brief(value)}") for name, value in (report.inputs or {}).items()),
        *(("File", brief(name)) for name in report.files),
    ]
    yield table(facts)
    if report.tasks:
        yield "\n" + table(
            [("TASK", "STATUS", "AGENT", "TIME", "ATTEMPTS", "TOKENS", "COST"), *map(_row, report.tasks)]
        )
    for question in report.questions:
        yield f"\nQuestion {question.id}: {question.summary}\n{question.output or question.arguments}"
    if report.error and not report.questions:
        yield f"\n{report.error.type}: {report.error.message}"
    if report.result is not None:
        yield f"\nResult:\n{report.result}"
    if state == "died":
        yield "\nIts process ended without a word. `crewrt resume` continues it."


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
    if task.output is not None:
        yield _section("Output", task.output)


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
