"""How an error crosses from a worker to whoever waits for the run."""

from datetime import timedelta

from pydantic_core import to_json
from temporalio.exceptions import ApplicationError

from crewrt import errors
from crewrt.errors import CrewError, ModelError, StoreError, TaskTimeoutError, describe
from crewrt.text import as_text

MAX_MESSAGE = 4000

_FIELDS = ("status", "retryable", "retry_after", "task", "reasons", "reason")


class TemporalError(CrewError):
    """Temporal cannot be reached, or refused a request."""


class RemoteError(CrewError):
    """A run failed on a worker, with an error that is not one of crewrt's. `type` is the name of its class."""

    def __init__(self, message: str, type: str) -> None:
        super().__init__(f"{type}: {message}")
        self.type = type


class RunCancelledError(CrewError):
    """The run was cancelled. Submitting its id again continues it."""


def may_pass(error: BaseException | None) -> bool:
    """Whether the same run, untouched, may get further later: an outage, rather than a fault in the crew."""
    if error is None or isinstance(error, TaskTimeoutError):
        return False
    if isinstance(error, ModelError):
        return error.retryable
    return isinstance(error, StoreError | ConnectionError | TimeoutError) or may_pass(error.__cause__)


def to_failure(error: BaseException) -> ApplicationError:
    """The error as Temporal keeps it: small, and without the outputs and causes that hang from it."""
    own = getattr(errors, type(error).__name__, None) is type(error)
    fields = {name: value for name, value in vars(error).items() if own and name in _FIELDS}
    fields = {name: value for name, value in fields.items() if len(to_json(value, fallback=str)) <= MAX_MESSAGE}
    wait = error.retry_after if isinstance(error, ModelError) else None
    return ApplicationError(
        as_text(describe(error))[:MAX_MESSAGE],
        *([fields] if own else ()),
        type=type(error).__name__,
        non_retryable=not may_pass(error),
        next_retry_delay=timedelta(seconds=wait) if wait else None,
    )


def revive(run_id: str, kind: str, message: str, fields: dict[str, object] | None) -> CrewError:
    """The error as its own class if that is one of crewrt's, which `fields` says by not being None."""
    error: CrewError
    if kind == "CancelledError":
        error = RunCancelledError(f"Run {run_id!r} was cancelled. Submit it again to continue it.")
    elif fields is None or kind not in errors.__all__ or kind in ("BatchError", "RunPaused"):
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
