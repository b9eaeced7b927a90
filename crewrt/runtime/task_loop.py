"""Taking the tasks in order, with consecutive async ones in one task group."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import anyio

from crewrt import log
from crewrt.events import TaskFailedEvent, TaskStartedEvent
from crewrt.runtime.accept import accept, restore_accepted, skip
from crewrt.runtime.attempts import work
from crewrt.runtime.run import Job, Run
from crewrt.runtime.waiting import join_patiently
from crewrt.task import ConditionalTask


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
    if recorded := run.journal.get(f"{job.place}/output"):
        return await restore_accepted(run, job, recorded)
    began = f"{job.place}/start" in run.journal.entries
    if isinstance(job.task, ConditionalTask) and not began:  # noqa: SIM102
        if not await run.call(job.task.condition, run.jobs[job.index - 1].output):
            return await skip(run, job)
    try:
        await run.emit(TaskStartedEvent, job, description=job.description)
        await accept(run, job, *await work(run, job))
    except BaseException as error:
        if job.output is None:
            await run.emit_failure(TaskFailedEvent, error, job)
        raise
