"""Errors as Temporal has them."""

from datetime import timedelta

from temporalio.exceptions import ApplicationError

from crewrt.background.failures import fields_of, message_of
from crewrt.errors import CrewError, ModelError, StoreError, TaskTimeoutError


class TemporalError(CrewError):
    """Temporal cannot be reached, or refused a request."""


def may_pass(error: BaseException | None) -> bool:
    """Whether the same run, untouched, may get further later: an outage, rather than a fault in the crew."""
    if error is None or isinstance(error, TaskTimeoutError):
        return False
    if isinstance(error, ModelError):
        return error.retryable
    return isinstance(error, StoreError | ConnectionError | TimeoutError) or may_pass(error.__cause__)


def to_failure(error: BaseException) -> ApplicationError:
    """The error as Temporal keeps it: small, and without the outputs and causes that hang from it."""
    fields = fields_of(error)
    wait = error.retry_after if isinstance(error, ModelError) else None
    return ApplicationError(
        message_of(error),
        *(() if fields is None else [fields]),
        type=type(error).__name__,
        non_retryable=not may_pass(error),
        next_retry_delay=timedelta(seconds=wait) if wait else None,
    )
