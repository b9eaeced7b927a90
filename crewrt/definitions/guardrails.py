"""Guardrails that a model judges."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from crewrt.validation import Definition


class LLMGuardrail(Definition):
    """Passes an output if a model, by default the agent's own, finds that it meets `description`."""

    description: str = Field(min_length=1)
    llm: Any = None

    def __init__(self, description: str | None = None, llm: Any = None, **given: Any) -> None:
        super().__init__(description=description, llm=llm, **given)


class HallucinationGuardrail(Definition):
    """Passes an output if its claims are supported by the evidence.

    The evidence is the task's tool results and `context`, or without that everything the task was
    given. `threshold` is the share of claims that must be supported, out of 10, or out of 1 if it is at most 1.
    """

    llm: Any = None
    context: str | None = None
    tool_response: str = ""
    threshold: float | None = Field(default=None, ge=0, le=10)

    def __init__(self, llm: Any = None, **given: Any) -> None:
        super().__init__(llm=llm, **given)


def as_guardrail(value: Any) -> Any:
    if isinstance(value, str):
        return LLMGuardrail(value)
    if callable(value) or isinstance(value, LLMGuardrail | HallucinationGuardrail):
        return value
    raise ValueError("a guardrail is a function, the text of a criterion, an LLMGuardrail or a HallucinationGuardrail")


def _checked(value: Any) -> Any:
    as_guardrail(value)
    return value


Guardrail = Annotated[Any, BeforeValidator(_checked)]
Check = LLMGuardrail | HallucinationGuardrail | Callable[..., Any]
