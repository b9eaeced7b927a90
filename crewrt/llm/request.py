"""One request to a model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from crewrt.errors import ModelError
from crewrt.llm.limits import RateLimit, SharedCounts
from crewrt.messages import CHARS_PER_TOKEN, Delta, Message, ToolSpec, text_size


class Delay(NamedTuple):
    """Time that a request lost: to an attempt that ended in `error`, or else to a rate limit."""

    model: str
    start: float
    end: float
    error: ModelError | None = None
    retry_in: float | None = None


@dataclass(slots=True)
class Request:
    """What a model is asked. It is shared between retries and fallbacks, so never edit it."""

    messages: Sequence[Message]
    """The conversation so far, as dicts in the chat-completions shape."""
    tools: Sequence[ToolSpec] = ()
    """The tools that the model may call."""
    tools_off: bool = False
    """Whether this reply must not call a tool, although the conversation has used `tools`."""
    schema: type[BaseModel] | None = None
    """The answer's shape, to enforce wherever that cannot suppress tool calls."""
    max_tokens: int | None = None
    """The agent's limit on the reply, which overrides the model's."""
    max_retries: int | None = None
    """The agent's limit on retries, which overrides the model's."""
    limits: Sequence[RateLimit] = ()
    """The crew's and agent's `max_rpm`, which every attempt waits for."""
    on_delta: Callable[[list[Delta]], Awaitable[None]] | None = None
    """If set, stream, and await this with whatever has arrived."""
    on_delay: Callable[[Delay], Awaitable[None]] | None = None
    """Awaited after each attempt that fails, and after each wait for a rate limit."""
    check: Callable[[], None] | None = None
    """Called when an attempt has waited for its limits and is about to go. It raises to stop it."""
    shared_counts: SharedCounts | None = None
    """Where other processes count against the same rate limits."""


def guess_tokens(request: Request) -> int:
    """About how many tokens its prompt has."""
    return (text_size(request.messages) + len(str(request.tools))) // CHARS_PER_TOKEN
