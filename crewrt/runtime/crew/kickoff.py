"""A kickoff from end to end. Awaited, blocking, streamed, resumed, nested and remote ones all come through here."""

from collections.abc import Coroutine
from functools import partial
from typing import Any

from crewrt.outputs import CrewOutput
from crewrt.run.run import Sink
from crewrt.run.starting import start
from crewrt.runtime.crew.arguments import Arguments
from crewrt.runtime.crew.assemble import assemble
from crewrt.runtime.crew.finish import finish
from crewrt.runtime.crew.prepare import prepare
from crewrt.runtime.crew.restore import restore
from crewrt.runtime.crew.task_loop import run_tasks
from crewrt.runtime.state import CrewState


def kickoff(crew: CrewState, arguments: Arguments, sink: Sink | None = None) -> Coroutine[Any, Any, CrewOutput]:
    crew.run.sink = sink
    return start(crew.run, partial(_stages, crew, arguments))


async def _stages(crew: CrewState, arguments: Arguments) -> CrewOutput:
    crew.view.begin()
    outcome: CrewOutput | BaseException
    try:
        await restore(crew, arguments)
        await prepare(crew, arguments)
        await run_tasks(crew)
        outcome = await assemble(crew)
    except BaseException as error:
        outcome = error
    return await finish(crew, outcome)
