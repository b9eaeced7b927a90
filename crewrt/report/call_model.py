"""The calls in a run's report, and what they used, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from crewrt.journal.entries import Purpose
from crewrt.journal.spending import add_costs
from crewrt.messages import Message, UsageMetrics

ToolStatus = Literal["completed", "cached", "failed", "unknown", "paused", "not run"]
PromptForm = Literal["written", "edited", "withheld"]
"""A prompt is "edited" if a hook or a summary changed it, and "withheld" while what a hook makes of it is unknown."""


@dataclass(slots=True)
class ToolUse:
    """A call that a model asked for. Its status is "unknown" if it began and no outcome was recorded."""

    name: str
    arguments: str
    status: ToolStatus
    result: str | None
    start: float | None
    end: float | None
    delegation: "Delegation | None"
    id: str
    given: str | None = None
    """The arguments that the tool got, if a hook or a person changed the model's own."""
    is_withheld: bool = False
    """A hook has yet to pass its arguments, so the page leaves them out."""


@dataclass(slots=True)
class ModelCall:
    """A call that got a reply. `text`, like a tool's result, is None while a hook has yet to pass it.

    `sent` has the messages of its prompt that are not in its conversation: all of a judge's, and whichever a hook
    or a summary changed. `RunReport.prompt` gives the whole. A "direct" call's `step` is the id of the tool call,
    guardrail or callback that made it.
    """

    purpose: Purpose
    agent: str
    provider: str
    model: str
    start: float
    end: float
    text: str | None
    finish_reason: str
    usage: UsageMetrics | None
    cost: float | None
    tools: list[ToolUse]
    id: str
    settings: dict[str, Any]
    offered: list[str]
    sent: list[Message]
    step: str | None = None


@dataclass(slots=True)
class Setback:
    """A request that failed, or a wait for a rate limit, on the way to the reply with the id `call_id`, if any came."""

    cause: Literal["failure", "rate limit"]
    call_id: str
    agent: str
    model: str
    start: float
    end: float
    error_type: str | None
    error: str
    status: int | None
    retry_in: float | None


@dataclass(slots=True)
class Delegation:
    """A coworker's conversation, inside the tool call that asked for it."""

    agent: str
    prompt: list[Message]
    calls: list[ModelCall]
    prompt_form: PromptForm = "written"


@dataclass(slots=True)
class Spend:
    """What some model calls used. `usage.successful_requests` counts them."""

    usage: UsageMetrics
    cost: float | None

    @classmethod
    def of(cls, parts: Iterable["ModelCall | Spend"]) -> "Spend":
        counts, costs = [], []
        for part in parts:
            requests = {"successful_requests": 1} if isinstance(part, ModelCall) else {}
            counts.append((vars(part.usage) if part.usage else {}) | requests)
            costs.append(part.cost)
        return cls(UsageMetrics.total(counts), add_costs(costs))
