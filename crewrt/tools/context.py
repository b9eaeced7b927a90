"""What a tool can learn about the call that it is serving."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING

from crewrt.errors import DefinitionError

if TYPE_CHECKING:
    from crewrt.memory.embedders import Embedder

current_key: ContextVar[str] = ContextVar("idempotency_key")
"""Set by the runtime around each call of a tool or a step."""

current_meter: "ContextVar[Callable[[Embedder | None], Awaitable[Embedder | None]] | None]"
current_meter = ContextVar("embedder_meter", default=None)
"""Set around each call of a tool. It makes an embedder's requests count in the run's usage and budget."""


def idempotency_key() -> str:
    """A key for this call of a tool or a step that stays the same when its run is resumed.

    Hand it to a service that drops duplicates, and declare the tool or step `idempotent=True`.
    """
    try:
        return current_key.get()
    except LookupError:
        raise DefinitionError(
            "idempotency_key() has a value only inside a step, or a tool that an agent called. "
            "If that starts a thread of its own, read the key first and pass it on."
        ) from None
