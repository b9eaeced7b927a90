"""Everything that happens before the first task, and so before any model call but the planner's."""

import time
from collections.abc import Mapping
from typing import Any

from crewrt.definitions.task import Task, Unset
from crewrt.documents.files import File
from crewrt.errors import DefinitionError
from crewrt.events import CrewKickoffStartedEvent
from crewrt.hooks import InterceptionPoint
from crewrt.runtime import history
from crewrt.runtime.context import find_sources
from crewrt.runtime.dispatch import assign_workers, workers_of
from crewrt.runtime.edits import check_edits
from crewrt.runtime.inputs import Plain, as_files
from crewrt.runtime.intercept import hooked, intercept
from crewrt.runtime.journal import Data, digest
from crewrt.runtime.placeholders import fill
from crewrt.runtime.run import Job, Run
from crewrt.text import as_text


async def prepare(run: Run) -> None:
    crew, journal = run.crew, run.journal
    inputs = await _edit_inputs(run)
    resumed = "/prepared" in journal.entries
    prepared = journal.get("/prepared") or await _settle_inputs(run, inputs)
    run.texts = history.input_texts(journal.entries["/run"], prepared)
    run.files, run.started = prepared["files"], prepared["at"]
    assign_workers(run)
    jobs: dict[Task, Job] = {}
    for job in run.jobs:
        await _prepare_job(run, job, jobs)
        jobs[job.task] = job
    if run.resumed or run.replaying:
        check_edits(run)
    if not journal.completed:
        await _check_resources(run)
        # Only now is the run bound to its inputs: one that failed over them can be started again with better ones.
        if not resumed:
            journal.put("/prepared", prepared)
        journal.pack("/tasks", {"kind": "tasks", "tasks": [{"id": job.id, "place": job.place} for job in run.jobs]})
    run.prepared = True
    if crew.verbose or crew.output_log_file or any(worker.agent.verbose for worker in workers_of(run)):
        from crewrt.runtime.progress import attach_progress

        await attach_progress(run)
    ids = [job.id for job in run.jobs]
    await run.emit(CrewKickoffStartedEvent, crew_name=run.identity, inputs=inputs, task_ids=ids, resumed=resumed)
    if crew.planning and not journal.completed:
        from crewrt.runtime.planning import plan_crew

        await plan_crew(run)


async def _edit_inputs(run: Run) -> Mapping[str, Any] | None:
    """The inputs after the callbacks and hooks."""
    callbacks = () if run.journal.completed else run.crew.before_kickoff_callbacks
    points = [point for point in (InterceptionPoint.EXECUTION_START, InterceptionPoint.INPUT) if hooked(run, point)]
    if not (callbacks or points):
        return run.inputs
    inputs = dict(run.inputs or {})
    for callback in callbacks:
        returned = await run.call(callback, inputs)
        if not isinstance(returned, Mapping | None):
            raise DefinitionError(
                f"A before_kickoff callback returned {type(returned).__name__}. "
                "Return the inputs, or None to keep them."
            )
        inputs = inputs if returned is None else dict(returned)
    for point in points:
        inputs = await intercept(run, point, inputs)
    return None if run.inputs is None and not inputs else inputs


async def _settle_inputs(run: Run, inputs: Mapping[str, Any] | None) -> Data:
    """The entry that fixes how inputs are written in prompts, however the run is resumed."""
    given = run.journal.entries["/run"]
    files = run.files if inputs is run.inputs and not run.resumed else await Plain(inputs).store_files(run.journal)
    files = [*files, *(given["files"] or {}).values()]
    original, texts = given["inputs"] or {}, None
    if inputs is not None or run.standing:
        texts = {name: name for name in given["files"] or ()}
        for key, value in (inputs or {}).items():
            name = as_text(key)
            texts[name] = name if isinstance(value, File) else as_text(value)  # a file goes by its input's name
        texts |= run.standing
    short = texts and {k: None if k in original and str(original[k]) == text else text for k, text in texts.items()}
    return {"kind": "prepared", "texts": short, "files": files, "at": time.time()}


async def _prepare_job(run: Run, job: Job, earlier: Mapping[Task, Job]) -> None:
    task = job.task
    owner = f"Task {task.label}"
    job.description = fill(as_text(task.description).strip(), run.texts, owner)
    job.expected_output = fill(as_text(task.expected_output).strip(), run.texts, owner)
    job.name = task.name or job.description
    if task.context is not Unset.UNSET or task.input_files:
        await _take_from_outside(run, job, earlier)


async def _take_from_outside(run: Run, job: Job, earlier: Mapping[Task, Job]) -> None:
    """Find a task's own files and named context. They are recorded, as a process that resumes may not have them."""
    journal, place = run.journal, f"{job.place}/given"
    nothing: Data = {"kind": "given", "outside": [], "tasks": [], "files": [], "sources": []}
    recorded, files = journal.get(place) or nothing, as_files(job.task.input_files) or {}
    given = {**recorded, **find_sources(job, earlier, recorded)}
    sources = [digest(name, file.origin) for name, file in files.items()]
    if sources != recorded["sources"]:
        given.update(sources=sources, files=await Plain(files, "input_files").store_files(journal))
    if given != recorded and f"{job.place}/output" not in journal.entries:
        journal.put(place, given)
    job.files = given["files"]


async def _check_resources(run: Run) -> None:
    """Fail now over anything that would otherwise fail after money had been spent."""
    crew, workers = run.crew, workers_of(run)
    models = {id(worker.llm): worker.llm for worker in workers}
    if crew.planning or any(job.guardrails for job in run.jobs):
        from crewrt.runtime.consulting import consulted_models

        models |= {id(llm): llm for llm in consulted_models(run)}
    for llm in models.values():
        llm.check()
    if crew.budget:
        from crewrt.runtime.budget import start_meter

        run.meter = await start_meter(crew.budget, models.values(), run.replies)
    if any(job.task.output_file for job in run.jobs):
        from crewrt.runtime.output_file import place_output_files

        await place_output_files(run)
    if crew.memory or crew.knowledge_sources or any(w.agent.memory or w.agent.knowledge_sources for w in workers):
        from crewrt.runtime.memory import open_for

        run.keeper = await open_for(run)
