"""How a call that users make themselves, such as `llm.call`, reaches the run that it is made in."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from crewrt.llm.request import Request
from crewrt.messages import Reply

Sender = Callable[[Any, Request], Awaitable[Reply]]
"""Takes the model and the request."""

direct_sender: ContextVar[Sender | None] = ContextVar("direct_sender", default=None)
"""The runtime sets this around each tool, guardrail and callback."""
