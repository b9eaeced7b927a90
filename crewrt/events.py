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
    """The base class of every event. Subscribe to it to hear them all.

    The task and agent fields are None on an event about the whole run. The events of a crew that was started inside
    the run have the outer run's `run_id`, a `depth` above 0 and a `child_id`.
    """

    # Plain classes: two dozen dataclasses would add a tenth to the time that importing crewrt takes.
    type: ClassVar[str]
    """The class's name in snake case, without `Event`, such as `task_completed`."""
    run_id: str
    """The id of the run."""
    timestamp: datetime
    """When it happened."""
    depth: int = 0
    """How deeply nested its crew or flow is: 0 for the one that you kicked off."""
    child_id: str | None = None
    """The id of the nested crew or flow. If a tool call started it, this begins with that `call_id`."""
    exception: BaseException | None = None
    """The exception, if the event reports a failure."""
    task_id: str | None = None
    """The task's id in its crew."""
    task_index: int | None = None
    """The task's position in its crew, from 0."""
    task_name: str | None = None
    """The task's name, or its description if it has none."""
    task: Any = None
    """The task itself."""
    agent_role: str | None = None
    """The role of the agent at work."""
    agent: Any = None
    """The agent itself."""
    cursor: str | None = None
    """On the events of a submitted run: pass it to `events(after=...)` to continue from this event."""

    def __init_subclass__(cls) -> None:
        words = cls.__name__.removesuffix("Event").replace("LLM", "Llm")
        cls.type = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in words).lstrip("_")

    def __init__(self, **fields: Any) -> None:
        self.__dict__ = fields

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name not in ("task", "agent"))
        return f"{self.__class__.__name__}({', '.join(shown)})"


class CrewKickoffStartedEvent(BaseEvent):
    """A crew started a new run, or resumed one."""

    crew_name: str
    """The crew's name."""
    inputs: dict[str, Any] | None
    """The run's inputs."""
    task_ids: list[str]
    """The ids of the crew's tasks, in order."""
    resumed: bool
    """Whether this kickoff continues an earlier run."""


class CrewKickoffCompletedEvent(BaseEvent):
    """A crew's run finished with a result."""

    crew_name: str
    """The crew's name."""
    output: CrewOutput
    """The run's result."""
    total_tokens: int
    """How many tokens the run used."""


class FailureEvent(BaseEvent):
    """The base class of the events that report work that started and did not finish."""

    error: str
    """The error's message."""
    exception: BaseException
    """The error itself. It is a `CancelledError` if the work was cancelled."""


class CrewKickoffFailedEvent(FailureEvent):
    """A crew's run stopped without a result: it failed, was cancelled, or paused for a person."""

    crew_name: str
    """The crew's name."""
    status: Literal["failed", "cancelled", "paused"]
    """Why the run stopped."""


class TaskStartedEvent(BaseEvent):
    """A task started."""

    description: str
    """The task's description, with its inputs filled in."""


class TaskCompletedEvent(BaseEvent):
    """A task's output was accepted."""

    output: TaskOutput
    """The accepted output."""
    restored: bool
    """Whether the task had finished before the run was resumed. If so, no `TaskStartedEvent` came first."""


class TaskSkippedEvent(BaseEvent):
    """A `ConditionalTask` was skipped, because its condition was false."""

    output: TaskOutput
    """An empty output, with `skipped` set."""


class TaskFailedEvent(FailureEvent):
    """A task stopped without an accepted output."""


class AgentExecutionStartedEvent(BaseEvent):
    """An agent began an attempt at a task, or work that was delegated to it."""

    call_id: str
    """The id of this piece of work. The `call_id` of each call within it starts with this id and a slash."""
    attempt: int
    """Which attempt at the task this is, from 0."""


class AgentExecutionCompletedEvent(BaseEvent):
    """An agent gave its answer. Guardrails have not checked it yet."""

    call_id: str
    """The `call_id` of the matching `AgentExecutionStartedEvent`."""
    output: str
    """The answer's text."""


class AgentExecutionErrorEvent(FailureEvent):
    """An agent stopped without an answer."""

    call_id: str
    """The `call_id` of the matching `AgentExecutionStartedEvent`."""


class LLMCallStartedEvent(BaseEvent):
    """A model is about to be called. This is not sent when a resumed run reuses a recorded reply."""

    call_id: str
    """The id of the model call, which is the same on all of its events."""
    model: str
    """The name of the model that was asked."""
    messages: list[Message]
    """The messages that the model is sent."""


class LLMCallCompletedEvent(BaseEvent):
    """A model replied."""

    call_id: str
    """The id of the model call, which is the same on all of its events."""
    provider: str
    """The provider that answered."""
    model: str
    """The model that answered, which may be a fallback."""
    response: str
    """The reply's text."""
    tool_calls: list[ToolCall]
    """The tool calls that the model asked for."""
    usage: UsageMetrics | None
    """The call's token counts, or None if the provider reported none."""
    finish_reason: str
    """Why the reply ended: "stop", "tool_calls", "length", "refusal" or "pause"."""


class LLMCallFailedEvent(FailureEvent):
    """A model call failed."""

    call_id: str
    """The id of the model call, which is the same on all of its events."""
    model: str
    """The name of the model that was asked."""


class LLMStreamChunkEvent(BaseEvent):
    """A piece of a reply arrived. No guardrail or hook has seen it yet."""

    call_id: str
    """The id of the model call, which is the same on all of its events."""
    chunk: str
    """The text that this piece adds."""
    tool_call: ToolCallChunk | None
    """The piece of a tool call that it adds, if any."""
    reset: bool
    """Whether to discard the earlier pieces with this `call_id`."""


class ToolUsageStartedEvent(BaseEvent):
    """A tool call started."""

    call_id: str
    """The id of the tool call, which is the same on all of its events."""
    tool_name: str
    """The tool's name, as the model called it."""
    tool_args: Any
    """The model's arguments: parsed JSON, or the raw text if it is not JSON."""


class ToolUsageFinishedEvent(BaseEvent):
    """A tool call returned."""

    call_id: str
    """The id of the tool call, which is the same on all of its events."""
    tool_name: str
    """The tool's name, as the model called it."""
    tool_args: Any
    """The model's arguments: parsed JSON, or the raw text if it is not JSON."""
    output: str
    """The result, as text."""
    from_cache: bool
    """Whether an earlier call's result was reused."""


class ToolUsageErrorEvent(FailureEvent):
    """A tool call failed."""

    call_id: str
    """The id of the tool call, which is the same on all of its events."""
    tool_name: str
    """The tool's name, as the model called it."""
    tool_args: Any
    """The model's arguments: parsed JSON, or the raw text if it is not JSON."""


class LLMGuardrailStartedEvent(BaseEvent):
    """A guardrail began to check an answer. This is sent for plain functions as well as for judging models."""

    guardrail_name: str
    """The name of the guardrail's function or class."""
    retry_count: int
    """How many attempts at the task came before this one."""


class LLMGuardrailCompletedEvent(BaseEvent):
    """A guardrail passed an answer, rejected it, or raised an error."""

    guardrail_name: str
    """The name of the guardrail's function or class."""
    retry_count: int
    """How many attempts at the task came before this one."""
    success: bool
    """Whether the answer passed."""
    error: str | None
    """Why it did not pass."""


class ContextSummarizedEvent(BaseEvent):
    """A prompt was too long, and was shortened."""

    before: int
    """Its earlier length, in characters."""
    after: int
    """Its new length, in characters."""


class MemorySaveStartedEvent(BaseEvent):
    """A memory is about to be saved."""

    value: str
    """The memory's text."""


class MemorySaveCompletedEvent(BaseEvent):
    """A memory was saved."""

    value: str
    """The memory's text."""
    save_time_ms: float
    """How long saving took, in milliseconds."""


class MemorySaveFailedEvent(BaseEvent):
    """A memory could not be saved."""

    value: str
    """The memory's text."""
    error: str
    """Why not."""


class FlowCreatedEvent(BaseEvent):
    """A flow is about to start a new run. This comes just before `FlowStartedEvent`, and not on resume."""

    flow_name: str
    """The flow's name."""


class FlowStartedEvent(BaseEvent):
    """A flow started a new run, or resumed one."""

    flow_name: str
    """The flow's name."""
    inputs: dict[str, Any] | None
    """The run's inputs."""
    resumed: bool
    """Whether this kickoff continues an earlier run."""


class FlowFinishedEvent(BaseEvent):
    """A flow's run finished with a result."""

    flow_name: str
    """The flow's name."""
    result: Any
    """What the flow returned."""
    state: Any
    """The flow's state, or None if the flow is a function."""
    total_tokens: int
    """How many tokens the run used."""


class FlowFailedEvent(FailureEvent):
    """A flow's run stopped without a result: it failed, was cancelled, or paused for a person."""

    flow_name: str
    """The flow's name."""
    status: Literal["failed", "cancelled", "paused"]
    """Why the run stopped."""


class MethodExecutionStartedEvent(BaseEvent):
    """A flow's method or step was called."""

    flow_name: str
    """The flow's name."""
    method_name: str
    """The name of the method or step."""
    call_id: str
    """The id of this call. The `call_id` or `child_id` of everything that it starts begins with this id."""
    params: dict[str, Any]
    """The call's arguments."""
    state: Any = None
    """The flow's state, or None if the flow is a function."""


class MethodExecutionFinishedEvent(BaseEvent):
    """A flow's method or step returned."""

    flow_name: str
    """The flow's name."""
    method_name: str
    """The name of the method or step."""
    call_id: str
    """The `call_id` of the matching `MethodExecutionStartedEvent`."""
    result: Any
    """What it returned."""
    restored: bool
    """Whether it had finished before the run was resumed. If so, no `MethodExecutionStartedEvent` came first."""
    state: Any = None
    """The flow's state, or None if the flow is a function."""
    tries: int = 1
    """How many tries it took."""
    label: str | None = None
    """The label that it chose, if it is a router."""
    changes: Sequence[str] = ()
    """What a method did to the state, in words such as `count += 1`."""


class MethodExecutionFailedEvent(FailureEvent):
    """A flow's method or step stopped without a result."""

    flow_name: str
    """The flow's name."""
    method_name: str
    """The name of the method or step."""
    call_id: str
    """The `call_id` of the matching `MethodExecutionStartedEvent`."""


class EventBus:
    """Passes each event to the listeners that subscribed to its type.

    `event_bus` hears every run in the process. To hear one crew or one kickoff, pass your own bus in `listeners=`.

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
        """Unsubscribe a listener that `on` subscribed to `kind`."""
        self.handlers = tuple(pair for pair in self.handlers if pair != (kind, listener))

    @contextmanager
    def scoped_handlers(self) -> Iterator[None]:
        """Set the current listeners aside for a `with` block. Those subscribed inside it are dropped when it ends."""
        outer, self.handlers = self.handlers, ()
        try:
            yield
        finally:
            self.handlers = outer


event_bus = EventBus()
"""The bus that hears every run in the process."""


class BaseEventListener:
    """A group of listeners, which subscribes itself to `bus` when it is built."""

    def __init__(self, bus: EventBus = event_bus) -> None:
        self.setup_listeners(bus)

    def setup_listeners(self, bus: EventBus, /) -> None:
        """Override this to call `bus.on`."""
        raise NotImplementedError(f"{type(self).__name__} must define setup_listeners(self, bus).")


__all__ = ["BaseEventListener", "EventBus", "event_bus"]
__all__ += [name for name in dir() if name.endswith("Event")]
