"""A run from end to end. Awaited, blocking, streamed, resumed and remote runs all come through here."""

from crewrt import log
from crewrt.concurrency import limit_threads
from crewrt.outputs import CrewOutput
from crewrt.runtime.assemble import assemble
from crewrt.runtime.prepare import prepare
from crewrt.runtime.restore import restore
from crewrt.runtime.run import Run
from crewrt.runtime.tail import conclude
from crewrt.runtime.task_loop import run_tasks


async def kickoff(run: Run) -> CrewOutput:
    """Run it. The caller gives this a task of its own (`concurrency.owned`), so that the tail cannot be cut short."""
    limit_threads()
    log.bind(run_id=run.id)
    run.view.begin()
    outcome: CrewOutput | BaseException
    try:
        await restore(run)
        await prepare(run)
        await run_tasks(run)
        outcome = await assemble(run)
    except BaseException as error:
        outcome = error
    return await conclude(run, outcome)
