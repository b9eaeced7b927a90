"""How an error crosses from whoever works on a run to whoever waits for it."""

from pydantic_core import from_json, to_json

from crewrt import errors
from crewrt.errors import CrewError, ModelError, RemoteError, RunCancelledError, StoreError, TaskTimeoutError, describe
from crewrt.journal.entries import Json, Kickoff
from crewrt.text import as_text

MAX_MESSAGE = 4000

_FIELDS = ("status", "retryable", "retry_after", "task", "reasons", "reason")
_NOT_REVIVED = ("BatchError", "RunPaused", "RemoteError")


def may_pass(error: BaseException | None) -> bool:
    """Whether the same run, untouched, may get further later: an outage, rather than a fault in the crew."""
    if error is None or isinstance(error, TaskTimeoutError):
        return False
    if isinstance(error, ModelError):
        return error.retryable
    return isinstance(error, StoreError | ConnectionError | TimeoutError) or may_pass(error.__cause__)


def message_of(error: BaseException) -> str:
    return as_text(describe(error))[:MAX_MESSAGE]


def fields_of(error: BaseException) -> Json | None:
    """What is small and plain in one of crewrt's own errors. None for any other error."""
    if getattr(errors, type(error).__name__, None) is not type(error):
        return None
    encoded = {name: to_json(value, fallback=str) for name, value in vars(error).items() if name in _FIELDS}
    return {name: from_json(value) for name, value in encoded.items() if len(value) <= MAX_MESSAGE}


def revive(run_id: str, kind: str, message: str, fields: Json | None) -> CrewError:
    """The error as its own class if that is one of crewrt's, which `fields` says by not being None."""
    error: CrewError
    if kind == "CancelledError":
        error = RunCancelledError(f"Run {run_id!r} was cancelled. Submit it again to continue it.")
    elif fields is None or kind not in errors.__all__ or kind in _NOT_REVIVED:
        error = RemoteError(message, kind)
    else:
        own: type[CrewError] = getattr(errors, kind)
        error = own.__new__(own)
        error.args = (message,)
        if isinstance(error, errors.GuardrailError):
            vars(error).update(task="", reasons=[], output=None)
        vars(error).update(fields)
    error.run_id = run_id
    return error


def recorded_error(run_id: str, kickoff: Kickoff) -> CrewError:
    return revive(run_id, kickoff.error_type or "Error", kickoff.error, kickoff.error_fields or {})
