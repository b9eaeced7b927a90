"""Guardrails that ask a model."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from crewrt.definitions.guardrails import HallucinationGuardrail, LLMGuardrail
from crewrt.documents.files import TEXT
from crewrt.errors import JudgeError, ModelError
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.attachments import text_of
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.model_call import consult
from crewrt.runtime.agent.readings import readings
from crewrt.runtime.agent.schemas import SchemaMismatch
from crewrt.runtime.state import TaskState
from crewrt.text import as_text

M = TypeVar("M", bound=BaseModel)


class Verdict(BaseModel):
    valid: bool
    feedback: str | None = None


class Claim(BaseModel):
    claim: str
    supported: bool


class Claims(BaseModel):
    claims: list[Claim]


async def judge(
    conversation: Conversation, task: TaskState, guardrail: LLMGuardrail | HallucinationGuardrail, output: str
) -> str | None:
    """Why `output` is rejected, or None if it passes."""
    schema: type[BaseModel]
    if isinstance(guardrail, LLMGuardrail):
        instructions, schema = prompts.CRITERION_JUDGE, Verdict
        material: dict[str, object] = {"criterion": as_text(guardrail.description), "output": output}
        read = partial(_reason, Verdict, partial(_unmet, guardrail))
    else:
        instructions, schema = prompts.CLAIMS_JUDGE, Claims
        material = {"evidence": _evidence(conversation, task, guardrail), "output": output}
        read = partial(_reason, Claims, partial(_unsupported, guardrail))
    agent = conversation.agent.with_model(guardrail.llm)
    asking = Conversation(conversation.crew, task, agent, conversation.place, "judge", schema)
    try:
        return await consult(asking, instructions, to_json(material).decode(), read)
    except (ModelError, SchemaMismatch) as error:
        raise JudgeError(
            f"The judge of task {task.definition.label} gave no verdict: {error} "
            "Resume the run to ask again, or give the guardrail another llm."
        ) from error


def _reason(schema: type[M], decide: Callable[[M], str | None], text: str) -> str | None:
    reasons = [decide(verdict) for verdict in readings(text, schema, every=True)]
    if any(reasons) and not all(reasons):  # perhaps it quoted a verdict that the output had planted
        raise SchemaMismatch("Its reply holds verdicts that disagree.")
    return reasons[-1]


def _unmet(guardrail: LLMGuardrail, verdict: Verdict) -> str | None:
    return None if verdict.valid else verdict.feedback or f"It does not meet this criterion: {guardrail.description}"


def _unsupported(guardrail: HallucinationGuardrail, found: Claims) -> str | None:
    threshold = 1 if guardrail.threshold is None else guardrail.threshold
    needed = threshold / 10 if threshold > 1 else threshold
    doubtful = [f"- {claim.claim}" for claim in found.claims if not claim.supported]
    if not doubtful or (len(found.claims) - len(doubtful)) / len(found.claims) >= needed:
        return None
    return prompts.UNSUPPORTED.format("\n".join(doubtful))


def _evidence(conversation: Conversation, task: TaskState, guardrail: HallucinationGuardrail) -> list[str]:
    given = [guardrail.context]
    if not guardrail.context:
        files = [file for file in (*conversation.crew.files, *task.files) if file["type"] == TEXT]
        given = [task.description, *conversation.brief.notes, *conversation.context]
        given += [text_of(conversation.run.journal.tree, file) for file in files]
    results = [m["content"] for m in conversation.messages if m["role"] == "tool" and not m.get("is_error")]
    return [as_text(text) for text in (*given, guardrail.tool_response, *results) if text]
