"""Passing an answer through its task's output model and guardrails."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from crewrt.errors import DefinitionError
from crewrt.events import LLMGuardrailCompletedEvent, LLMGuardrailStartedEvent
from crewrt.guardrails import Check, as_guardrail
from crewrt.outputs import TaskOutput
from crewrt.runtime.agent_loop import Answer
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Job
from crewrt.runtime.shaping import Misfit, dump_output, new_output, shape
from crewrt.runtime.talk import Talk
from crewrt.text import as_text


def guardrails_of(job: Job) -> list[Check]:
    given = (job.worker.agent.guardrail, job.task.guardrail, *job.task.guardrails)
    return [as_guardrail(guardrail) for guardrail in given if guardrail is not None]


async def review(talk: Talk, answer: Answer) -> tuple[TaskOutput, Data]:
    """The output as the guardrails left it, and a verdict that has a `reason` if it is rejected."""
    run, job = talk.run, talk.task
    value: str | BaseModel = answer.value if isinstance(answer.value, BaseModel) else answer.text
    try:
        output = new_output(run, job, truncated=answer.truncated, **shape(value, job.task))
        for guardrail in guardrails_of(job):
            name = getattr(guardrail, "__name__", type(guardrail).__name__)
            about: Data = {"guardrail_name": name, "retry_count": talk.attempt}
            await run.emit(LLMGuardrailStartedEvent, job, **about)
            before = dump_output(output)
            passed, result = await _apply(talk, guardrail, name, output)
            await run.emit(LLMGuardrailCompletedEvent, job, success=passed, error=None if passed else result, **about)
            if not passed:
                return output, {"kind": "verdict", "by": "guardrail", "guardrail": name, "reason": result}
            value = _edited(result, before) if isinstance(result, TaskOutput) else result
            unchanged = value == before["text"] and dump_output(output) == before
            if not unchanged:
                output = new_output(run, job, truncated=answer.truncated, **shape(value, job.task))
    except Misfit as misfit:
        output = new_output(run, job, raw=value if isinstance(value, str) else answer.text, truncated=answer.truncated)
        return output, {"kind": "verdict", "by": "format", "reason": as_text(misfit)}
    return output, {"kind": "verdict"}


async def _apply(talk: Talk, guardrail: Check, name: str, output: TaskOutput) -> tuple[bool, Any]:
    if not callable(guardrail):
        from crewrt.runtime.judging import judge

        reason = await judge(talk, guardrail, output.raw)
        return (False, reason) if reason else (True, output.raw)
    returned = await talk.run.call(guardrail, output)
    match returned:
        case (True, str() | BaseModel()) if isinstance(returned, tuple):
            return True, returned[1]
        case (False, reason) if isinstance(returned, tuple):
            return False, as_text(reason or "No reason was given.")
    parts = returned if isinstance(returned, tuple) else ()
    got = f"({', '.join(type(part).__name__ for part in parts)})" if parts else type(returned).__name__
    raise DefinitionError(
        f"The guardrail {name} of task {talk.task.task.label} returned {got}. "
        "Return (True, text, a TaskOutput or a model) or (False, reason)."
    )


def _edited(output: TaskOutput, before: Data) -> str | BaseModel:
    """Whichever of its text and its parsed value a guardrail changed, so that the other cannot keep what it removed."""
    if output.raw != before["text"] or dump_output(output) == before:
        return output.raw
    if output.pydantic is not None:
        return output.pydantic
    return output.raw if output.json_dict is None else to_json(output.json_dict).decode()
