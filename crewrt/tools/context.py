"""What a tool can learn about the call that it is serving."""

from contextvars import ContextVar

from crewrt.errors import DefinitionError

current_key: ContextVar[str] = ContextVar("idempotency_key")
"""Set by the runtime around each call of a tool or a step."""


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
