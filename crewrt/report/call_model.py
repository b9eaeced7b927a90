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
    """A tool call that a model asked for."""

    name: str
    """The tool's name."""
    arguments: str
    """The arguments as the model wrote them, usually JSON."""
    status: ToolStatus
    """How it went. It is "unknown" if it began and no outcome was recorded."""
    result: str | None
    """The result or error that the model was given. None until there is one and hooks have passed it."""
    start: float | None
    """When it began, or None if it has not."""
    end: float | None
    """When it ended, or None if no end is recorded."""
    delegation: "Delegation | None"
    """The coworker's conversation, if this call handed work to one."""
    id: str
    """Its place in the run's record, which is unique in the run."""
    given: str | None = None
    """The arguments that the tool got, if a hook or a person changed the model's own."""
    is_withheld: bool = False
    """A hook has yet to pass its arguments, so the page leaves them out."""


@dataclass(slots=True)
class ModelCall:
    """A model call that got a reply. `RunReport.prompt` gives its whole prompt."""

    purpose: Purpose
    """Why it was made: for an agent's work, a judge, a plan, a summary, or directly by your code."""
    agent: str
    """The role of the agent that it was made for."""
    provider: str
    """The model's provider."""
    model: str
    """The model's name."""
    start: float
    """When it began, before any retries and waits for a rate limit."""
    end: float
    """When the reply was complete."""
    text: str | None
    """The reply's text, or None while a hook or guardrail has yet to pass it."""
    finish_reason: str
    """Why the model stopped writing."""
    usage: UsageMetrics | None
    """The tokens that it used, or None if the provider did not say."""
    cost: float | None
    """The cost in US dollars, or None if a price or a token count is unknown."""
    tools: list[ToolUse]
    """The tool calls that the reply asked for."""
    id: str
    """Its place in the run's record, which is unique in the run."""
    settings: dict[str, Any]
    """The request's settings, such as `temperature`."""
    offered: list[str]
    """The names of the tools that the model could call."""
    sent: list[Message]
    """The messages sent that are not in its conversation: all of a judge's, and any that a hook or summary changed."""
    step: str | None = None
    """For a direct call, the id of the step, tool call, guardrail or callback that made it."""


@dataclass(slots=True)
class Setback:
    """A request to a model that failed, or a wait for a rate limit."""

    cause: Literal["failure", "rate limit"]
    """Whether a request failed, or waited for a rate limit."""
    call_id: str
    """The id of the model call that it delayed. That call is in the report only if it got a reply."""
    agent: str
    """The role of the agent that was waiting."""
    model: str
    """The model's name."""
    start: float
    """When the request or the wait began."""
    end: float
    """When the request failed, or the wait ended."""
    error_type: str | None
    """The name of the error's class, or None for a wait."""
    error: str
    """The error's message, cut to 1,000 characters."""
    status: int | None
    """The HTTP status, if the provider sent one."""
    retry_in: float | None
    """The seconds until the next try, or None if there was to be none."""


@dataclass(slots=True)
class Delegation:
    """A coworker's conversation, inside the tool call that asked for it."""

    agent: str
    """The coworker's role."""
    prompt: list[Message]
    """The messages with which the conversation began."""
    calls: list[ModelCall]
    """The coworker's model calls, in order."""
    prompt_form: PromptForm = "written"
    """Whether `prompt` is as "written", was "edited" by a hook or summary, or is "withheld"."""


@dataclass(slots=True)
class Spend:
    """What some model calls used. `usage.successful_requests` counts them."""

    usage: UsageMetrics
    """The tokens and the number of requests."""
    cost: float | None
    """The cost in US dollars, or None if a price or a token count is unknown."""

    @classmethod
    def of(cls, parts: Iterable["ModelCall | Spend"]) -> "Spend":
        counts, costs = [], []
        for part in parts:
            requests = {"successful_requests": 1} if isinstance(part, ModelCall) else {}
            counts.append((vars(part.usage) if part.usage else {}) | requests)
            costs.append(part.cost)
        return cls(UsageMetrics.total(counts), add_costs(costs))
