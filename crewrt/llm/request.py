"""One request to a model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel

from crewrt.messages import Delta, Message, ToolSpec

if TYPE_CHECKING:
    from crewrt.llm.limits import RateLimit


@dataclass(slots=True)
class Request:
    """What a model is asked. It is shared between retries and fallbacks, so never edit it."""

    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    tools_off: bool = False
    """The conversation used `tools`, but this reply must not."""
    schema: type[BaseModel] | None = None
    """The answer's shape, to enforce wherever that cannot suppress tool calls."""
    max_tokens: int | None = None
    """The agent's limit on the reply, which beats the model's."""
    max_retries: int | None = None
    """The agent's limit on retries, which beats the model's."""
    limits: Sequence[RateLimit] = ()
    """The crew's and agent's `max_rpm`, which every attempt waits for."""
    on_delta: Callable[[list[Delta]], Awaitable[None]] | None = None
    """If set, stream, and await this with whatever has arrived."""
    check: Callable[[], None] | None = None
    """Called when an attempt has waited for its limits and is about to go. It raises to stop it."""
