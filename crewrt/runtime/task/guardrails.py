"""Passing a draft through its task's output model and guardrails."""

from typing import Any

from pydantic import BaseModel

from crewrt.definitions.guardrails import Check
from crewrt.errors import DefinitionError, describe
from crewrt.events import LLMGuardrailCompletedEvent, LLMGuardrailStartedEvent
from crewrt.journal.entries import Verdict
from crewrt.outputs import TaskOutput
from crewrt.run.listening import emit, emit_failure
from crewrt.run.user_code import call_at
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.schemas import SchemaMismatch
from crewrt.runtime.agent.turn_loop import Draft
from crewrt.runtime.state import TaskState
from crewrt.runtime.task.outputs import new_output
from crewrt.runtime.task.typed_output import Parsed, parse, snapshot
from crewrt.secrets import hide_secrets
from crewrt.text import as_text


async def review(conversation: Conversation, task: TaskState, draft: Draft) -> tuple[TaskOutput, Verdict]:
    """The output as the guardrails left it, and a verdict that has a `reason` if it is rejected."""

    def output_of(parsed: Parsed) -> TaskOutput:
        return new_output(conversation.crew, task, parsed, truncated=draft.truncated)

    value: str | BaseModel = draft.value if isinstance(draft.value, BaseModel) else draft.text
    try:
        output = output_of(parse(value, task.definition))
        for index, guardrail in enumerate(task.guardrails):
            before = snapshot(output)
            passed, value = await _announced(conversation, task, index, output)
            if not passed:
                return output, Verdict(by="guardrail", guardrail=name_of(guardrail), reason=as_text(value))
            if isinstance(value, TaskOutput):
                value = _edited(value, before)
            elif value is output.pydantic or value == before[0]:
                value = _edited(output, before)
            if value != before[0] or snapshot(output) != before:
                output = output_of(parse(value, task.definition, check=True))
    except SchemaMismatch as mismatch:
        text = value if isinstance(value, str) else draft.text
        return output_of(Parsed(text)), Verdict(by="format", reason=as_text(describe(mismatch)))
    return output, Verdict(checks=task.checks)


def name_of(guardrail: Check) -> str:
    return getattr(guardrail, "__name__", type(guardrail).__name__)


async def _announced(conversation: Conversation, task: TaskState, index: int, output: TaskOutput) -> tuple[bool, Any]:
    run = conversation.run
    about: dict[str, Any] = {"guardrail_name": name_of(task.guardrails[index]), "retry_count": conversation.attempt}
    await emit(run, LLMGuardrailStartedEvent, task.origin, **about)
    try:
        passed, result = await _apply(conversation, task, index, output)
    except BaseException as error:
        await emit_failure(run, LLMGuardrailCompletedEvent, error, task.origin, success=False, **about)
        raise
    await emit(run, LLMGuardrailCompletedEvent, task.origin, success=passed, error=None if passed else result, **about)
    return passed, result


async def _apply(conversation: Conversation, task: TaskState, index: int, output: TaskOutput) -> tuple[bool, Any]:
    guardrail = task.guardrails[index]
    if not callable(guardrail):
        from crewrt.runtime.task.judging import judge

        reason = await judge(conversation, task, guardrail, output.raw)
        return (False, reason) if reason else (True, output.raw)
    returned = await call_at(conversation.run, conversation.place.guardrail(index), task.origin, guardrail, output)
    match returned:
        case (True, str() | BaseModel()) if isinstance(returned, tuple):
            return True, returned[1]
        case (False, reason) if isinstance(returned, tuple):
            return False, hide_secrets(as_text(reason or prompts.NO_REASON))
    parts = returned if isinstance(returned, tuple) else ()
    got = f"({', '.join(type(part).__name__ for part in parts)})" if parts else type(returned).__name__
    raise DefinitionError(
        f"The guardrail {name_of(guardrail)} of task {task.definition.label} returned {got}. "
        "Return (True, text, a TaskOutput or a model) or (False, reason)."
    )


def _edited(output: TaskOutput, before: tuple[str, str | None]) -> str | BaseModel:
    """Whichever of its text and its parsed value a guardrail changed, so that the other cannot keep what it removed."""
    raw, parsed = snapshot(output)
    if raw != before[0] or parsed is None or parsed == before[1]:
        return raw
    return parsed if output.pydantic is None else output.pydantic
