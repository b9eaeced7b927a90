"""The show command: one run's record, as text, as JSON, as a page or as a tape."""

import asyncio
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import crewrt.report
from crewrt.cli.options import AsJson, StoreAt
from crewrt.cli.records import table, when
from crewrt.cli.run_table import RunTable
from crewrt.cli.step_text import find_steps, step_text
from crewrt.cli.streams import say, write_json
from crewrt.cli.task_text import FoundTask, by_path, task_text
from crewrt.cli.visited import find_store_of
from crewrt.errors import InputError, OutputFileError, RunNotFoundError, TapeError
from crewrt.figures import brief, counted, dollars, duration
from crewrt.report import ChildRun, Kickoff, RunReport, Setback, StepReport, TaskReport
from crewrt.report.model import Wait
from crewrt.runs.describing import state_of
from crewrt.store import Store
from crewrt.store.base import FLOW_STATE

_ANSWERS = 10


def show(
    run: Annotated[str | None, Parameter(help="The run's id. Without one, the newest run.")] = None,
    *,
    task: Annotated[str | None, Parameter(help="One task in full. In a nested crew: OUTER/INNER.")] = None,
    step: Annotated[
        str | None, Parameter(help="A flow's step in full, by number, or each of its calls, by name.")
    ] = None,
    html: Annotated[Path | None, Parameter(help="Write a self-contained page with a timeline to this file.")] = None,
    tape: Annotated[
        Path | None, Parameter(help="Write the run's model calls to this file, for crewrt.testing.recorded.")
    ] = None,
    store: StoreAt = None,
    as_json: AsJson = False,
) -> None:
    if tape and (task is not None or step is not None):
        raise InputError("A tape holds a whole run. Give --tape without --task and --step.")
    found = find_store_of(run, store)
    report, state = asyncio.run(_read(found, run))
    tasks = by_path(report)
    if task is not None and task not in tasks:
        from crewrt.project.mistakes import unknown

        raise InputError(f"In run {report.record.id!r}, {unknown('task', task, tasks)}")
    if task is not None and step is not None:
        raise InputError("Give --task or --step, not both.")
    steps = [] if step is None else find_steps(report, step)
    if html:
        _save(html, crewrt.report.render_html(report))
        say(f"Wrote {html}. It holds the run's inputs, prompts and replies.")
    if tape:
        _write_tape(found, report.record.id, tape)
    if steps:
        _write_steps(steps, tasks, as_json)
    elif as_json:
        write_json(_run_data(report, state) if task is None else _task_in_full(tasks[task].task), sys.stdout)
    elif not (html or tape):
        say("\n".join(_run_text(report, state) if task is None else task_text(task, tasks)), sys.stdout)


def _write_tape(store: Store, run_id: str, path: Path) -> None:
    from crewrt.testing.from_run import tape_of_run
    from crewrt.testing.tape_file import write_tape

    tape, advice = asyncio.run(tape_of_run(store, run_id))
    verb = "Replaced" if os.path.exists(path) else "Wrote"
    try:
        write_tape(path, tape, private=True)
    except TapeError as error:
        raise OutputFileError(str(error)) from None
    say(f"{verb} {path}, with {counted(len(tape.calls), 'model call')}. It holds the run's prompts and replies.")
    for line in advice:
        say(line)


def _write_steps(found: list[tuple[StepReport, RunReport]], tasks: dict[str, FoundTask], as_json: bool) -> None:
    steps = [step for step, _ in found]
    if len(found) == 1:  # for each of many calls, the whole of a result that grows would be too much
        step, flow = found[0]
        step.result, step.is_change = flow.step_result(step), False
    if as_json:
        write_json([*map(_step_in_full, steps)], sys.stdout)
    else:
        say("\n".join(line for step in steps for line in step_text(step, tasks)).rstrip(), sys.stdout)


async def _read(store: Store, run_id: str | None) -> tuple[RunReport, str]:
    if run_id is None:
        if not (newest := await store.runs(limit=1)):
            raise RunNotFoundError("No run is recorded here. Name the store with --store.")
        run_id = newest[0].id
    elif run_id.startswith(("state-", "pending-")) and (await store.read(run_id))[0].crew == FLOW_STATE:
        raise InputError(f"{run_id!r} is a flow's saved state, and not a run.")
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
    for step in report.steps:
        if step.status == "running":
            step.status = "stopped"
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
    fields = (
        "inputs",
        "files",
        "metadata",
        "replay_of",
        "result",
        "error",
        "questions",
        "answered",
        "kickoffs",
        "setbacks",
    )
    tasks = [_task_data(task) for task in report.tasks]
    given = {name: getattr(report, name) for name in fields}
    if report.kind == "flow":
        given |= {"kind": report.kind, "state": report.state, "steps": [*map(_step_data, report.steps)]}
    return {"run_id": about.pop("id"), **about, **given, **_spent(report), "tasks": tasks, **_nested(report)}


def _step_data(step: StepReport) -> dict[str, Any]:
    fields = "id number name role status start end tries parent result is_change label changes error"
    return {name: getattr(step, name) for name in fields.split()}


def _step_in_full(step: StepReport) -> dict[str, Any]:
    return {**_step_data(step), "aids": step.aids, "waits": step.waits, "setbacks": step.setbacks, **_nested(step)}


def _nested(work: RunReport | TaskReport | StepReport) -> dict[str, Any]:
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
        (report.kind.capitalize(), brief(record.crew)),
        ("Status", state),
        ("Started", f"{when(record.created)}, last active {duration(max(record.updated - record.created, 0))} later"),
        ("Used", f"{calls}, {counted(spend.usage.total_tokens, 'token')}, {dollars(spend.cost)}"),
        *(("Kickoff", _kickoff_text(kickoff)) for kickoff in report.kickoffs if len(report.kickoffs) > 1),
        *_setback_facts(report),
        *(("Input", f"{brief(name)}={brief(value)}") for name, value in (report.inputs or {}).items()),
        *(("File", brief(name)) for name in report.files),
    ]
    yield table(facts)
    if report.tasks or report.steps or report.children:
        yield "\n" + RunTable(report).text()
    if report.state:
        yield "\nState:\n" + table([(f"  {brief(name, 40)}", brief(text)) for name, text in report.state.items()])
    nested = {
        wait.question.id: f", in {brief(path)}"
        for path, found in by_path(report).items()
        for wait in found.task.waits
        if found.crew is not report
    }
    answered = report.answered
    if len(answered) > _ANSWERS:
        yield f"\nThese are the latest {_ANSWERS} of {len(answered):,} answers. --json has them all."
    for wait in answered[-_ANSWERS:]:
        yield from _answer_text(wait)
    for question in report.questions:
        yield f"\nQuestion {question.id}{nested.get(question.id, '')}: {question.summary}"
        if material := question.output or question.arguments:
            yield str(material)
        if question.deadline:
            yield f"With no answer by {when(question.deadline)}, it counts as refused."
    if report.error and not report.questions:
        yield f"\n{report.error.type}: {report.error.message}"
    if report.result is not None:
        yield f"\nResult:\n{report.result}"
    if state == "died":
        yield "\nIts process ended without a word. `crewrt resume` continues it."


def _answer_text(wait: Wait) -> Iterator[str]:
    question, answer = wait.question, "yes" if wait.answer is True else "no"
    words = wait.said or wait.answer
    if wait.expired:
        answer = "none by the deadline, which counts as no"
    elif isinstance(words, str) and (question.kind == "text" or words.casefold() == answer):
        answer = words
    elif isinstance(words, str):
        answer += f", {words}"
    yield f"\nAsked: {brief(question.summary, 200)}"
    if question.arguments:
        yield f"Proposed: {brief(question.arguments, 500)}"
    yield f"Answer: {brief(answer, 500)}"
    if wait.changes:
        yield f"Changed: {brief(wait.changes, 500)}"
    if wait.by:
        yield f"By: {brief(wait.by)}"
    yield f"At: {when(wait.end or wait.start)}"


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
