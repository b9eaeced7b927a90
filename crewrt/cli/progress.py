"""A run's progress as lines, which is all that a pipe gets, and the live view's scrollback."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from crewrt import events
from crewrt.cli.step_lines import Line, StepEvent, StepLines
from crewrt.cli.streams import say
from crewrt.concurrency import in_thread
from crewrt.errors import RunPaused, ToolError
from crewrt.figures import brief, counted, duration

_INDENT = "  "


class _Child(NamedTuple):
    name: str
    total: int


class Progress:
    """Follows one run. `run_id` is set once there is a run that could be resumed."""

    def __init__(self, quiet: bool = False) -> None:
        self.run_id: str | None = None
        self.total = 0
        self.began: dict[tuple[str | None, str | None], float] = {}
        self._children: dict[str | None, _Child] = {}
        self._namesakes: Counter[str] = Counter()
        self.is_flow, self.steps = False, StepLines()
        self.bus = events.EventBus()
        self.bus.on(events.CrewKickoffStartedEvent)(self._begin)
        self.bus.on(events.FlowStartedEvent)(self._begin_flow)
        for kind in () if quiet else self._HEARD:
            self.bus.on(kind)(self.note)

    _HEARD: tuple[type[events.BaseEvent], ...] = (
        events.CrewKickoffStartedEvent,
        events.CrewKickoffCompletedEvent,
        events.CrewKickoffFailedEvent,
        events.TaskStartedEvent,
        events.TaskCompletedEvent,
        events.TaskSkippedEvent,
        events.TaskFailedEvent,
        events.ToolUsageStartedEvent,
        events.ToolUsageErrorEvent,
        events.LLMGuardrailCompletedEvent,
        events.FlowStartedEvent,
        events.FlowFinishedEvent,
        events.FlowFailedEvent,
        events.MethodExecutionStartedEvent,
        events.MethodExecutionFinishedEvent,
        events.MethodExecutionFailedEvent,
    )

    async def _begin(self, _: object, event: events.CrewKickoffStartedEvent) -> None:
        if not event.depth:
            self.run_id, self.total = event.run_id, len(event.task_ids)

    async def _begin_flow(self, _: object, event: events.FlowStartedEvent) -> None:
        if not event.depth:
            self.run_id, self.is_flow = event.run_id, True

    def hear(self, crew: Any, event: events.BaseEvent) -> None:
        for text, _ in self.lines(crew, event):
            say(text)

    async def note(self, crew: Any, event: events.BaseEvent) -> None:
        """`hear`, on the run's event loop. Most of a long flow's events give no line, and so need no thread."""
        if lines := [text for text, _ in self.lines(crew, event)]:
            await in_thread(say, "\n".join(lines))

    def label(self, event: events.BaseEvent) -> str:
        """The event's task and its position. A nested crew's lines name it, since several may be at work at once."""
        position, task = (event.task_index or 0) + 1, brief(event.task_id, 60)
        if child := self._children.get(event.child_id):
            return f"{_INDENT * event.depth}{child.name} [{position}/{child.total}] {task}"
        return f"[{position}/{self.total}] {task}"

    def _meet(self, event: events.CrewKickoffStartedEvent) -> None:
        name = brief(event.crew_name, 40)
        self._namesakes[name] += 1
        if self._namesakes[name] > 1:
            name += f" #{self._namesakes[name]}"
        self._children[event.child_id] = _Child(name, len(event.task_ids))

    def lines(self, crew: Any, event: events.BaseEvent) -> Iterator[Line]:
        if isinstance(event, StepEvent):
            yield from self.steps.lines(event)
            return
        yield from self.steps.restored()
        task, key = self.label(event), (event.child_id, event.task_id)
        match event:
            case events.FlowStartedEvent(depth=0):
                yield f"{'Resuming run' if event.resumed else 'Run'} {event.run_id} of {brief(event.flow_name)}", "bold"
            case events.FlowFinishedEvent(depth=0) | events.FlowFailedEvent(depth=0):
                yield from self.steps.unlisted()
            case events.CrewKickoffCompletedEvent(depth=0) | events.CrewKickoffFailedEvent(depth=0):
                yield from self.steps.unlisted()
            case events.CrewKickoffStartedEvent() if event.depth:
                self._meet(event)
            case events.CrewKickoffStartedEvent():
                yield f"{'Resuming run' if event.resumed else 'Run'} {event.run_id} of {brief(event.crew_name)}", "bold"
                if isinstance(description := crew.metadata.get("description"), str):
                    yield description.strip(), "yellow"
            case events.TaskStartedEvent():
                self.began[key] = time.monotonic()
                yield f"{task}: started by {brief(event.agent_role, 60)}", ""
            case events.TaskCompletedEvent(restored=True):
                yield f"{task}: done earlier", "dim"
            case events.TaskCompletedEvent():
                took = duration(time.monotonic() - self.began.pop(key))
                cut = ", cut off at max_tokens" if event.output.truncated else ""
                yield f"{task}: done in {took}, {counted(event.output.token_usage.total_tokens, 'token')}{cut}", "green"
            case events.TaskSkippedEvent():
                yield f"{task}: skipped", "dim"
            case events.TaskFailedEvent(exception=RunPaused()):
                yield f"{task}: waiting for an answer", "yellow"
            case events.TaskFailedEvent():
                yield (
                    (f"{task}: failed", "red")
                    if isinstance(event.exception, Exception)
                    else (f"{task}: stopped", "dim")
                )
            case events.ToolUsageStartedEvent():
                yield f"{task}: calls {brief(event.tool_name, 60)} {brief(event.tool_args, 80)}", "cyan"
            case events.ToolUsageErrorEvent() if isinstance(event.exception, ToolError):
                yield f"{task}: {brief(event.tool_name, 60)} failed: {brief(event.error)}", "yellow"
            case events.LLMGuardrailCompletedEvent(success=False):
                yield f"{task}: draft rejected by {brief(event.guardrail_name, 60)}: {brief(event.error)}", "yellow"
