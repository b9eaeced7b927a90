"""Logging through structlog, which is slow to import and so is loaded only when there is something to say."""

import sys
from typing import Any


def logger() -> Any:
    """The user's structlog logger if they configured one; else one that writes to the standard `crewrt` logger."""
    import logging

    import structlog

    if structlog.is_configured():
        return structlog.get_logger("crewrt")
    render = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    return structlog.wrap_logger(logging.getLogger("crewrt"), [structlog.contextvars.merge_contextvars, render])


def bind(**values: str) -> None:
    """Add `values` to every structlog line written in this context, by crewrt or by the user's tools."""
    if contextvars := sys.modules.get("structlog.contextvars"):
        contextvars.bind_contextvars(**values)
