"""Telling whether recorded work still belongs to the crew as it now stands."""

from typing import NoReturn

from crewrt.errors import CrewChangedError
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Job, Run
from crewrt.runtime.shaping import Misfit, load_output, output_model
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
        "context": context,
        "output_model": model and model.__name__,
    }


def difference(job: Job, start: Data) -> str | None:
    """The first part of the task that is not as it was when `start` was recorded."""
    return next((part for part, value in outline(job).items() if start[part] != value), None)


def check_count(job: Job) -> int:
    task = job.task
    return len(task.guardrails) + bool(task.guardrail) + bool(job.worker.agent.guardrail) + task.human_input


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
            if check_count(job) > start["checks"]:
                refuse(job.id, "has been given a guardrail or an approval")
            try:
                load_output(accepted, job.task)
            except Misfit:
                refuse(job.id, "has had its output model changed")
    present = {job.place for job in run.jobs}
    for task in entries.get("/tasks", {}).get("tasks", ()):
        if task["place"] not in present and f"{task['place']}/output" in entries:
            refuse(task["id"], "was removed or renamed")
