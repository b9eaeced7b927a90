"""What listeners hear, and how they subscribe.

A listener is a function of `(source, event)`, sync or async; the source is the crew or flow. A run's events
are delivered one at a time, in order, before its kickoff returns.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, ClassVar, Literal, TypeVar

from crewrt.messages import Message, ToolCall, ToolCallChunk, UsageMetrics
from crewrt.outputs import CrewOutput, TaskOutput

Listener = Callable[[Any, Any], Any]
L = TypeVar("L", bound=Listener)


class BaseEvent:
    """Subscribing to this hears everything. The task and agent fields are None on a run's own events.

    A crew that was started inside the run has the run's `run_id`. Its events have a `depth` above 0, and a
    `child_id` that starts with the `call_id` of the tool call, if it was one, that started it.
    """

    # Plain classes: two dozen dataclasses would add a tenth to the time that importing crewrt takes.
    type: ClassVar[str]
    run_id: str
    timestamp: datetime
    depth: int = 0
    child_id: str | None = None
    exception: BaseException | None = None
    task_id: str | None = None
    task_index: int | None = None
    task_name: str | None = None
    task: Any = None
    agent_role: str | None = None
    agent: Any = None
    cursor: str | None = None
    """On the events of a submitted run: what `events(after=...)` takes to go on from this one."""

    def __init_subclass__(cls) -> None:
        words = cls.__name__.removesuffix("Event").replace("LLM", "Llm")
        cls.type = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in words).lstrip("_")

    def __init__(self, **fields: Any) -> None:
        self.__dict__ = fields

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name not in ("task", "agent"))
        return f"{self.__class__.__name__}({', '.join(shown)})"


class CrewKickoffStartedEvent(BaseEvent):
    crew_name: str
    inputs: dict[str, Any] | None
    task_ids: list[str]
    resumed: bool


class CrewKickoffCompletedEvent(BaseEvent):
    crew_name: str
    output: CrewOutput
    total_tokens: int


class FailureEvent(BaseEvent):
    """Something that had started did not finish. `exception` is a CancelledError if it was cancelled."""

    error: str
    exception: BaseException


class CrewKickoffFailedEvent(FailureEvent):
    crew_name: str
    status: Literal["failed", "cancelled", "paused"]


class TaskStartedEvent(BaseEvent):
    description: str


class TaskCompletedEvent(BaseEvent):
    """`restored` says that the output was accepted before this kickoff, so no TaskStartedEvent came first."""

    output: TaskOutput
    restored: bool


class TaskSkippedEvent(BaseEvent):
    output: TaskOutput


class TaskFailedEvent(FailureEvent):
    pass


class AgentExecutionStartedEvent(BaseEvent):
    """An attempt at a task, or a delegation. The `call_id` of everything in it starts with this one and a slash."""

    call_id: str
    attempt: int


class AgentExecutionCompletedEvent(BaseEvent):
    call_id: str
    output: str


class AgentExecutionErrorEvent(FailureEvent):
    call_id: str


class LLMCallStartedEvent(BaseEvent):
    call_id: str
    model: str
    messages: list[Message]


class LLMCallCompletedEvent(BaseEvent):
    """`provider` and `model` name who really answered, which may be a fallback."""

    call_id: str
    provider: str
    model: str
    response: str
    tool_calls: list[ToolCall]
    usage: UsageMetrics | None
    finish_reason: str


class LLMCallFailedEvent(FailureEvent):
    call_id: str
    model: str


class LLMStreamChunkEvent(BaseEvent):
    """A piece of a reply, before any guardrail or hook. `reset` says to drop this call's earlier pieces."""

    call_id: str
    chunk: str
    tool_call: ToolCallChunk | None
    reset: bool


class ToolUsageStartedEvent(BaseEvent):
    call_id: str
    tool_name: str
    tool_args: Any


class ToolUsageFinishedEvent(BaseEvent):
    call_id: str
    tool_name: str
    tool_args: Any
    output: str
    from_cache: bool


class ToolUsageErrorEvent(FailureEvent):
    call_id: str
    tool_name: str
    tool_args: Any


class LLMGuardrailStartedEvent(BaseEvent):
    """Sent for every guardrail, whether a function or a judge."""

    guardrail_name: str
    retry_count: int


class LLMGuardrailCompletedEvent(BaseEvent):
    guardrail_name: str
    retry_count: int
    success: bool
    error: str | None


class ContextSummarizedEvent(BaseEvent):
    """A prompt was shortened from `before` to `after` characters."""

    before: int
    after: int


class MemorySaveStartedEvent(BaseEvent):
    value: str


class MemorySaveCompletedEvent(BaseEvent):
    value: str
    save_time_ms: float


class MemorySaveFailedEvent(BaseEvent):
    value: str
    error: str


class FlowCreatedEvent(BaseEvent):
    """Sent just before a new run's FlowStartedEvent."""

    flow_name: str


class FlowStartedEvent(BaseEvent):
    flow_name: str
    inputs: dict[str, Any] | None
    resumed: bool


class FlowFinishedEvent(BaseEvent):
    """`state` is None for a flow that is a function."""

    flow_name: str
    result: Any
    state: Any
    total_tokens: int


class FlowFailedEvent(FailureEvent):
    flow_name: str
    status: Literal["failed", "cancelled", "paused"]


class MethodExecutionStartedEvent(BaseEvent):
    """A flow's method or step is called. The `call_id` or `child_id` of all that it starts begins with this one."""

    flow_name: str
    method_name: str
    call_id: str
    params: dict[str, Any]
    state: Any = None


class MethodExecutionFinishedEvent(BaseEvent):
    """`restored` says that it had finished before this kickoff, so no MethodExecutionStartedEvent came first."""

    flow_name: str
    method_name: str
    call_id: str
    result: Any
    restored: bool
    state: Any = None
    tries: int = 1
    label: str | None = None
    """What a router chose."""
    changes: Sequence[str] = ()
    """What a method did to the state, in words such as `count += 1`."""


class MethodExecutionFailedEvent(FailureEvent):
    flow_name: str
    method_name: str
    call_id: str


class EventBus:
    """Listeners by event type. `event_bus` hears the whole process; pass your own in `listeners=`.

    @event_bus.on(TaskCompletedEvent)
    def show(source, event): ...
    """

    def __init__(self) -> None:
        self.handlers: tuple[tuple[type[BaseEvent], Listener], ...] = ()

    def on(self, kind: type[BaseEvent]) -> Callable[[L], L]:
        """A decorator that subscribes a listener to `kind` and its subclasses."""

        def subscribe(listener: L) -> L:
            self.handlers += ((kind, listener),)
            return listener

        return subscribe

    def off(self, kind: type[BaseEvent], listener: Listener) -> None:
        """Undo `on`."""
        self.handlers = tuple(pair for pair in self.handlers if pair != (kind, listener))

    @contextmanager
    def scoped_handlers(self) -> Iterator[None]:
        """Inside the block, only listeners subscribed inside it are heard."""
        outer, self.handlers = self.handlers, ()
        try:
            yield
        finally:
            self.handlers = outer


event_bus = EventBus()


class BaseEventListener:
    """A group of listeners, which subscribes itself to `bus` when it is built."""

    def __init__(self, bus: EventBus = event_bus) -> None:
        self.setup_listeners(bus)

    def setup_listeners(self, bus: EventBus, /) -> None:
        """Override this to call `bus.on`."""
        raise NotImplementedError(f"{type(self).__name__} must define setup_listeners(self, bus).")


__all__ = ["BaseEventListener", "EventBus", "event_bus"]
__all__ += [name for name in dir() if name.endswith("Event")]
