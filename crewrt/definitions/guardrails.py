"""Guardrails that a model judges."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from crewrt.definitions.fields import Model
from crewrt.llm import ModelSetting
from crewrt.validation import Definition, converted_by


class LLMGuardrail(Definition):
    """Passes an output if a model, by default the agent's own, finds that it meets `description`."""

    description: str = Field(min_length=1, description="The criterion, in words.")
    llm: Model = Field(default=None, description="The judge's model. The default is the agent's.")

    def __init__(self, description: str | None = None, llm: ModelSetting | None = None, **given: Any) -> None:
        super().__init__(description=description, llm=llm, **given)


class HallucinationGuardrail(Definition):
    """Passes an output if its claims are supported by the evidence, which always includes the task's tool results."""

    llm: Model = Field(default=None, description="The judge's model. The default is the agent's.")
    context: str | None = Field(default=None, description="Evidence, in place of everything that the task was given.")
    tool_response: str = Field(default="", description="More evidence.")
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=10,
        description="The share of claims that must be supported, out of 10, or out of 1 if it is at most 1.",
    )

    def __init__(self, llm: ModelSetting | None = None, **given: Any) -> None:
        super().__init__(llm=llm, **given)


Check = LLMGuardrail | HallucinationGuardrail | Callable[..., Any]


def as_guardrail(value: object) -> Check:
    if isinstance(value, str):
        return LLMGuardrail(value)
    if callable(value) or isinstance(value, LLMGuardrail | HallucinationGuardrail):
        return value
    raise ValueError("a guardrail is a function, the text of a criterion, an LLMGuardrail or a HallucinationGuardrail")


def _checked(value: Any) -> Any:
    as_guardrail(value)
    return value


Guardrail = Annotated[Check | str, converted_by(_checked)]
