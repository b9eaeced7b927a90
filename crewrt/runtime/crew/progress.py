"""The listeners behind `verbose` and `output_log_file`. Like the stream, they show accepted output only."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from crewrt import events
from crewrt.concurrency import in_thread
from crewrt.definitions.runnable import Runnable
from crewrt.errors import OutputFileError
from crewrt.journal.values import encode_whole
from crewrt.journal.wording import value_text
from crewrt.run.listening import hearers
from crewrt.run.run import Run
from crewrt.text import as_text, printable

DEFAULT_LOG = "logs.jsonl"

_MOST_SHOWN = 300  # characters
_MILESTONES = (
    events.CrewKickoffStartedEvent,
    events.CrewKickoffCompletedEvent,
    events.CrewKickoffFailedEvent,
    events.TaskStartedEvent,
    events.TaskCompletedEvent,
    events.TaskSkippedEvent,
    events.TaskFailedEvent,
    events.FlowStartedEvent,
    events.FlowFinishedEvent,
    events.FlowFailedEvent,
    events.MethodExecutionStartedEvent,
    events.MethodExecutionFinishedEvent,
    events.MethodExecutionFailedEvent,
)
_STEPS = (
    events.ToolUsageStartedEvent,
    events.ToolUsageErrorEvent,
    events.LLMGuardrailCompletedEvent,
    events.ContextSummarizedEvent,
)


class OwnProgress(events.EventBus):
    """Among a run's listeners, this says that its progress is seen to, so that its children print none."""


class _Printer(OwnProgress):
    """Prints for a run and its children, so a child needs none of its own."""

    def __init__(self, crew: Runnable) -> None:
        super().__init__()
        self.crew = crew
        for kind in (*_MILESTONES, *_STEPS):
            self.on(kind)(self._print)

    async def _print(self, source: Any, event: events.BaseEvent) -> None:
        if isinstance(event, events.MethodExecutionFinishedEvent) and event.restored:
            return
        if self.crew.verbose or source.verbose is True or (event.agent and event.agent.verbose):
            await in_thread(_say, event)


async def attach_progress(run: Run, log_file: bool | str | Path | None = None) -> None:
    if not any(isinstance(listener, OwnProgress) for each in hearers(run) for listener in each.listeners):
        run.listeners.append(_Printer(run.source))
    if log_file:
        path = Path(os.path.abspath(DEFAULT_LOG if log_file is True else log_file))
        await in_thread(_append, path, b"")
        bus = events.EventBus()
        for kind in _MILESTONES:
            bus.on(kind)(partial(_log, path))
        run.listeners.append(bus)


def _details(event: Any) -> dict[str, Any]:
    """What is worth saying about an event, besides its type."""
    details = {"run_id": event.run_id, "child_id": event.child_id, "task": event.task_id, "agent": event.agent_role}
    details["flow"] = getattr(event, "flow_name", None)
    for name in ("method_name", "tool_name", "guardrail_name", "success", "status", "total_tokens", "before", "after"):
        details[name] = getattr(event, name, None)
    if isinstance(event, events.MethodExecutionFinishedEvent):
        details |= _step_details(event)
    elif isinstance(event, events.FailureEvent):
        details["error"] = as_text(event.error).partition("\n")[0]
    elif isinstance(event, events.TaskCompletedEvent | events.CrewKickoffCompletedEvent):
        details["output"] = as_text(event.output.raw)
    return {name: value for name, value in details.items() if value is not None}


def _step_details(event: events.MethodExecutionFinishedEvent) -> dict[str, Any]:
    details: dict[str, Any] = {"label": event.label, "changes": "; ".join(event.changes)[:_MOST_SHOWN] or None}
    if event.tries > 1:
        details["tries"] = event.tries
    if event.result is not None and event.label is None:
        details["result"] = value_text(encode_whole(event.result))[:_MOST_SHOWN]
    return details


def _say(event: events.BaseEvent) -> None:
    import structlog

    details, title = _details(event), event.type.replace("_", " ").replace("llm guardrail", "guardrail").capitalize()
    if structlog.is_configured():
        structlog.get_logger("crewrt").info(title, **details)
        return
    output = details.pop("output", "")
    line = structlog.dev.ConsoleRenderer(colors=False, sort_keys=False)(
        None, "info", {"timestamp": f"{event.timestamp.astimezone():%H:%M:%S}", "event": title, **details}
    )
    shown = f"{line}\n\n{output}\n" if output and event.task_id else line
    sys.stderr.write(printable(shown) + "\n")


def _log(path: Path, _: Any, event: events.BaseEvent) -> None:
    _append(path, to_json({"time": event.timestamp, "event": event.type, **_details(event)}) + b"\n")


def _append(path: Path, line: bytes) -> None:
    """One write to a file opened for appending, so that concurrent runs' lines do not mix."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab", buffering=0) as file:
            file.write(line)
    except OSError as error:
        raise OutputFileError(f"The output_log_file {path} cannot be written: {error}.") from error
