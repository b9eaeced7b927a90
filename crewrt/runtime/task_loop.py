"""Taking the tasks in order, with consecutive async ones in one task group."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import anyio

from crewrt import log
from crewrt.definitions.task import ConditionalTask
from crewrt.errors import RunPaused
from crewrt.events import TaskCompletedEvent, TaskFailedEvent, TaskSkippedEvent, TaskStartedEvent
from crewrt.runtime.accept import accept, restore_accepted, skip
from crewrt.runtime.attempts import work
from crewrt.runtime.run import Job, Run
from crewrt.runtime.waiting import join_patiently


async def run_tasks(run: Run) -> None:
    for _, together in groupby(run.jobs, lambda job: job.before):
        group = list(together)
        await (_run_task(run, group[0]) if len(group) == 1 else _run_group(run, group))


async def _run_group(run: Run, group: Sequence[Job]) -> None:
    over = {job: anyio.Event() for job in group}

    async def run_when_ready(job: Job) -> None:
        try:
            for source in job.sources or ():
                if isinstance(source, Job) and source in over:
                    await over[source].wait()
                    if source.output is None:
                        return  # it paused or failed, and the group says so
            await _run_task(run, job)
            await run.journal.flush()  # its siblings may go a long time without writing
        finally:
            over[job].set()

    await join_patiently([partial(run_when_ready, job) for job in group])


async def _run_task(run: Run, job: Job) -> None:
    log.bind(task=job.id)
    recorded = run.journal.get(f"{job.place}/output")
    try:
        if recorded:
            output = await restore_accepted(run, job, recorded)
        elif isinstance(job.task, ConditionalTask) and not await _is_wanted(run, job, job.task):
            output = await skip(run, job)
        else:
            await run.emit(TaskStartedEvent, job, description=job.description)
            output = await accept(run, job, *await work(run, job))
    except BaseException as error:
        if isinstance(error, Exception) and not isinstance(error, RunPaused):
            run.failed_task = run.failed_task or job.id
        await run.emit_failure(TaskFailedEvent, error, job)
        raise
    if output.skipped:
        await run.emit(TaskSkippedEvent, job, output=output)
    else:
        await run.emit(TaskCompletedEvent, job, output=output, restored=recorded is not None)


async def _is_wanted(run: Run, job: Job, task: ConditionalTask) -> bool:
    began = f"{job.place}/start" in run.journal.entries
    return began or bool(await run.call(task.condition, run.jobs[job.index - 1].output))
