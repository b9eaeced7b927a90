"""Errors as Temporal has them."""

from datetime import timedelta

from temporalio.exceptions import ApplicationError

from crewrt.background.failures import fields_of, may_pass, message_of
from crewrt.errors import CrewError, ModelError


class TemporalError(CrewError):
    """Temporal cannot be reached, or refused a request."""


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
