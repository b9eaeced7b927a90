"""Questions that the runtime puts to a model for itself: verdicts, plans and summaries."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from crewrt.llm import BaseLLM, resolve_llm
from crewrt.llm.turn import take_turn
from crewrt.runtime import prompts
from crewrt.runtime.journal import digest
from crewrt.runtime.model_call import ask
from crewrt.runtime.run import Job, Run, Worker
from crewrt.runtime.shaping import Misfit, schema_note
from crewrt.runtime.talk import Talk

T = TypeVar("T")


def consulted_models(run: Run) -> Iterator[BaseLLM]:
    """The planner's and judges' own models."""
    named = [getattr(check, "llm", None) for job in run.jobs for check in job.guardrails if not callable(check)]
    return (resolve_llm(llm) for llm in (run.crew.planning_llm if run.crew.planning else None, *named) if llm)


def using(worker: Worker, llm: Any) -> Worker:
    """`worker` with another model, if one is named. Its limits and hooks still apply."""
    if llm is None:
        return worker
    return Worker(worker.agent, worker.role, worker.goal, worker.backstory, resolve_llm(llm), worker.limits)


async def consult(
    run: Run,
    job: Job | None,
    worker: Worker,
    place: str,
    instructions: str,
    material: str,
    read: Callable[[str], T],
    schema: type[BaseModel] | None = None,
) -> T:
    """Ask, and return what `read` makes of the answer, or raise its Misfit.

    The question is part of the place, so a recorded answer is used for that very question and no other.
    """
    talk = Talk(run, job, worker, f"{place}-{digest(instructions, material)}", schema)
    instructions += f"\n{schema_note(schema)}" if schema else ""
    while True:
        talk.messages = [{"role": "system", "content": instructions}, prompts.user(material)]
        if not worker.agent.use_system_prompt:
            talk.messages = [prompts.user(f"{instructions}\n\n{material}")]
        recorded = f"{talk.place}/{talk.turn}" in run.journal.entries
        _, text = await take_turn(partial(ask, talk), talk.messages)
        try:
            return read(text)
        except Misfit:
            if not recorded:  # else this is the answer that the run failed on, and a resumed run asks again
                raise
