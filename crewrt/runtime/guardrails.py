"""Passing an answer through its task's output model and guardrails."""

from typing import Any

from pydantic import BaseModel

from crewrt.definitions.guardrails import Check
from crewrt.errors import DefinitionError
from crewrt.events import LLMGuardrailCompletedEvent, LLMGuardrailStartedEvent
from crewrt.outputs import TaskOutput
from crewrt.runtime import prompts
from crewrt.runtime.agent_loop import Answer
from crewrt.runtime.journal import Data
from crewrt.runtime.shaping import Misfit, new_output, shape, snapshot
from crewrt.runtime.talk import Talk
from crewrt.text import as_text


async def review(talk: Talk, answer: Answer) -> tuple[TaskOutput, Data]:
    """The output as the guardrails left it, and a verdict that has a `reason` if it is rejected."""
    run, job = talk.run, talk.task
    value: str | BaseModel = answer.value if isinstance(answer.value, BaseModel) else answer.text
    try:
        output = new_output(run, job, truncated=answer.truncated, **shape(value, job.task))
        for guardrail in job.guardrails:
            name, before = getattr(guardrail, "__name__", type(guardrail).__name__), snapshot(output)
            passed, value = await _announced(talk, guardrail, name, output)
            if not passed:
                return output, {"kind": "verdict", "by": "guardrail", "guardrail": name, "reason": value}
            if isinstance(value, TaskOutput):
                value = _edited(value, before)
            elif value is output.pydantic or value == before[0]:
                value = _edited(output, before)
            if value != before[0] or snapshot(output) != before:
                output = new_output(run, job, truncated=answer.truncated, **shape(value, job.task, check=True))
    except Misfit as misfit:
        output = new_output(run, job, raw=value if isinstance(value, str) else answer.text, truncated=answer.truncated)
        return output, {"kind": "verdict", "by": "format", "reason": as_text(misfit)}
    return output, {"kind": "verdict"}


async def _announced(talk: Talk, guardrail: Check, name: str, output: TaskOutput) -> tuple[bool, Any]:
    about: Data = {"guardrail_name": name, "retry_count": talk.attempt}
    await talk.run.emit(LLMGuardrailStartedEvent, talk.job, **about)
    try:
        passed, result = await _apply(talk, guardrail, name, output)
    except BaseException as error:
        await talk.run.emit_failure(LLMGuardrailCompletedEvent, error, talk.job, success=False, **about)
        raise
    await talk.run.emit(LLMGuardrailCompletedEvent, talk.job, success=passed, error=None if passed else result, **about)
    return passed, result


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
            return False, as_text(reason or prompts.NO_REASON)
    parts = returned if isinstance(returned, tuple) else ()
    got = f"({', '.join(type(part).__name__ for part in parts)})" if parts else type(returned).__name__
    raise DefinitionError(
        f"The guardrail {name} of task {talk.task.task.label} returned {got}. "
        "Return (True, text, a TaskOutput or a model) or (False, reason)."
    )


def _edited(output: TaskOutput, before: tuple[str, str | None]) -> str | BaseModel:
    """Whichever of its text and its parsed value a guardrail changed, so that the other cannot keep what it removed."""
    raw, parsed = snapshot(output)
    if raw != before[0] or parsed is None or parsed == before[1]:
        return raw
    return parsed if output.pydantic is None else output.pydantic
