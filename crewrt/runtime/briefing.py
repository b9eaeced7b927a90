"""What an agent is told besides the task itself. It is recorded, so that a resumed task sees the same prompt."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from crewrt.runtime import history, prompts
from crewrt.runtime.edits import difference, outline
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Job, Run, Worker
from crewrt.runtime.shaping import has_new_schema, output_model, schema_note


def start_entry(job: Job, notes: Sequence[str] = (), first_attempt: int = 0) -> Data:
    """The task's templates rather than its prompt, so that no input or context is stored a second time."""
    system = job.worker.agent.use_system_prompt
    entry = {"kind": "task", "notes": notes, "system": system, "first_attempt": first_attempt, "at": time.time()}
    return {**entry, **outline(job), "checks": job.checks}


def filled(worker: Worker, description: str, expected_output: str) -> Data:
    persona = {"role": worker.role, "goal": worker.goal, "backstory": worker.backstory}
    return {**persona, "description": description, "expected_output": expected_output}


async def brief_task(run: Run, job: Job, tools: Sequence[Any]) -> Data:
    """The task's start entry, filled. A task that was edited in mid-run starts afresh, from a new attempt."""
    journal, place = run.journal, f"{job.place}/start"
    start = journal.get(place)
    if start is None or difference(job, start) or has_new_schema(job.task, start):
        notes = await _task_notes(run, job, tools)
        start = journal.pack(place, start_entry(job, notes, history.attempts(journal.entries, job.place)))
    elif start["checks"] != job.checks:
        start = journal.pack(place, {**start, "checks": job.checks})
    rest = {name: start[name] for name in ("notes", "system", "first_attempt")}
    return filled(job.worker, job.description, job.expected_output) | rest


async def _task_notes(run: Run, job: Job, tools: Sequence[Any]) -> list[str]:
    task, notes = job.task, []
    if model := output_model(task):
        notes.append(schema_note(model))
    elif task.markdown:
        notes.append(prompts.MARKDOWN)
    if run.texts and (job.index == 0 if task.allow_trigger_context is None else task.allow_trigger_context):
        payload = run.texts.get("trigger_payload") or run.texts.get("crewai_trigger_payload")
        notes += [prompts.TRIGGER.format(payload)] if payload else []
    notes += await agent_notes(run, job, job.worker, job.description)
    if plan := run.journal.get("/plan"):
        from crewrt.runtime.planning import part_for

        notes += part_for(job, plan)
    if job.worker.agent.planning:
        from crewrt.runtime.planning import plan_task

        notes.append(prompts.PLAN.format(await plan_task(run, job, tools)))
    return notes


async def agent_notes(run: Run, job: Job, worker: Worker, description: str) -> list[str]:
    """The notes that go with an agent, whether it works a task or is delegated to."""
    notes = []
    if worker.agent.inject_date:
        notes.append(prompts.DATE.format(datetime.fromtimestamp(run.started).strftime(worker.agent.date_format)))
    if run.keeper:
        await run.journal.flush()
        notes += await run.keeper.recall(worker.agent, description)
    return notes
