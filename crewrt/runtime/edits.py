"""Telling whether recorded work still belongs to the crew as it now stands."""

from typing import NoReturn
from urllib.parse import unquote

from crewrt.errors import CrewChangedError
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Job, Run
from crewrt.runtime.shaping import output_model, still_fits
from crewrt.text import as_text


def outline(job: Job) -> Data:
    """The parts of a task's definition that its answer depends on. Models, tools and limits may change freely."""
    task, agent, model = job.task, job.worker.agent, output_model(job.task)
    context: object = {"before": job.before, "chain": job.chain}
    if job.sources is not None:
        context = [None if isinstance(source, str) else source.place for source in job.sources]
    return {
        "description": as_text(task.description),
        "expected_output": as_text(task.expected_output),
        "role": as_text(agent.role),
        "goal": as_text(agent.goal),
        "backstory": as_text(agent.backstory),
        "assignee": as_text(task.agent.role) if task.agent and task.agent is not agent else None,
        "context": context,
        "output_model": model and model.__name__,
    }


def difference(job: Job, start: Data) -> str | None:
    """The first part of the task that is not as it was when `start` was recorded."""
    return next((part for part, value in outline(job).items() if start[part] != value), None)


def check_edits(run: Run) -> None:
    """Refuse to go on from outputs that this crew would not have asked for."""
    entries = run.journal.entries

    def refuse(task_id: str, what: str) -> NoReturn:
        raise CrewChangedError(
            f"Task {task_id!r} {what} since the recorded run, whose finished work no longer matches the crew. "
            "Undo the edit, replay from that task, or start a new run."
        )

    for job in run.jobs:
        accepted = entries.get(f"{job.place}/output")
        if accepted is None:
            if run.journal.completed:
                refuse(job.id, "was added")
            continue
        start = entries[f"{job.place}/start"]
        if part := difference(job, start):
            refuse(job.id, f"has had its {part} changed")
        if "skipped" not in accepted:
            if job.checks > start["checks"]:
                refuse(job.id, "has been given a guardrail or an approval")
            if not still_fits(accepted, start, job.task):
                refuse(job.id, "has had its output model changed")
    present = {job.place for job in run.jobs}
    for task in entries.get("/tasks", {}).get("tasks", ()):
        if task["place"] not in present and f"{task['place']}/output" in entries:
            refuse(task["id"], "was removed or renamed")
    _check_moves(run)


def _check_moves(run: Run) -> None:
    """An unfinished task that now has another id would start afresh, and make its tool calls a second time."""
    entries = run.journal.entries
    described = {job.place: as_text(job.task.description) for job in run.jobs}
    for place in {place.partition("/")[0] for place, entry in entries.items() if entry.get("ran")}:
        was = entries[f"{place}/start"]["description"]
        if f"{place}/output" not in entries and described.get(place) != was and was in described.values():
            raise CrewChangedError(
                f"Task {unquote(place)!r} had called tools in the recorded run, and has since been moved or renamed. "
                f"Give it name={unquote(place)!r}, so that it keeps their results."
            )
