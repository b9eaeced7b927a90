"""OpenTelemetry spans for runs, under the GenAI semantic conventions."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from crewrt import __version__, events
from crewrt.errors import RunPaused, UnknownToolError
from crewrt.journal.values import encode_whole
from crewrt.journal.wording import value_text
from crewrt.llm.providers import split_name
from crewrt.messages import Message, Reply, ToolCall
from crewrt.run.listening import listeners_for
from crewrt.run.run import Run, running

try:
    from opentelemetry import context, trace
except ImportError as missing:
    raise ImportError("crewrt.otel needs crewrt's `otel` extra: pip install opentelemetry-api.") from missing

__all__ = ["OpenTelemetryListener"]

Attributes = dict[str, Any]

# Only the names that the conventions spell otherwise.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "xai": "x_ai",
}
_FINISHES = {"tool_calls": "tool_call", "refusal": "content_filter"}
_USAGE = {
    "gen_ai.usage.input_tokens": "prompt_tokens",
    "gen_ai.usage.output_tokens": "completion_tokens",
    "gen_ai.usage.cache_read.input_tokens": "cached_prompt_tokens",
    "gen_ai.usage.cache_creation.input_tokens": "cache_creation_tokens",
    "gen_ai.usage.reasoning.output_tokens": "reasoning_tokens",
}


@dataclass(slots=True, eq=False)
class _Span:
    """A span in the tree of one kickoff. `outer` is the context that it was started in."""

    key: object
    span: trace.Span
    parent: "_Span | None"
    outer: context.Context
    inner: context.Context
    children: set["_Span"] = field(default_factory=set)
    tool_ids: dict[str, str] = field(default_factory=dict)
    ended: bool = False


class OpenTelemetryListener:
    """A listener that makes a span of each run, step, task, attempt, guardrail, model call and tool call.

        crew.kickoff(listeners=[OpenTelemetryListener()])   # this run
        event_bus.on(BaseEvent)(OpenTelemetryListener())    # every run

    Spans hold no prompts, outputs, tool arguments, tool results or error messages unless `capture_content` is set.
    """

    def __init__(self, tracer_provider: trace.TracerProvider | None = None, *, capture_content: bool = False) -> None:
        self._tracer = trace.get_tracer("crewrt", __version__, tracer_provider)
        self._capture = capture_content
        # An async listener runs in the task that does the work. So concurrent work has its own current step,
        # and a run's steps go when its tasks do.
        self._current: ContextVar[_Span | None] = ContextVar("step", default=None)
        self._early: dict[Run | None, tuple[trace.Span, context.Context]] = {}
        """The spans of runs that have yet to be announced, each with the context that it was started in."""

    async def __call__(self, source: object, event: events.BaseEvent) -> None:
        about: Attributes
        match event:
            case events.CrewKickoffStartedEvent():
                self._start_run(event, event.crew_name, {"crewrt.run.resumed": event.resumed})
            case events.CrewKickoffCompletedEvent():
                self._end(event, _run_key(event), self._said(Reply(event.output.raw)))
            case events.CrewKickoffFailedEvent():
                self._start_run(event, event.crew_name, {})  # it may have failed before it was announced
                self._end(event, _run_key(event))
            case events.FlowStartedEvent():
                self._start_run(event, event.flow_name, {"crewrt.run.resumed": event.resumed, "crewrt.flow": True})
            case events.FlowFinishedEvent():
                self._end(event, _run_key(event), self._value("crewrt.flow.result", event.result))
            case events.FlowFailedEvent():
                self._start_run(event, event.flow_name, {"crewrt.flow": True})
                self._end(event, _run_key(event))
            case events.MethodExecutionStartedEvent():
                about = {"crewrt.step.name": event.method_name, "gen_ai.workflow.name": event.flow_name}
                about |= self._value("crewrt.step.arguments", event.params)
                self._start(event, event.call_id, f"step {event.method_name}", about)
            case events.MethodExecutionFinishedEvent(restored=False):
                self._end_step(event)
            case events.MethodExecutionFailedEvent():
                self._end(event, event.call_id)
            case events.TaskStartedEvent():
                self._start(event, ("task", event.task_id), f"task {event.task_id}", {})
            case events.TaskCompletedEvent() | events.TaskFailedEvent():
                self._end(event, ("task", event.task_id))
            case events.LLMGuardrailStartedEvent():
                about = {"crewrt.attempt": event.retry_count}
                self._start(event, "guardrail", f"guardrail {event.guardrail_name}", about)
            case events.LLMGuardrailCompletedEvent():
                reason = event.error if self._capture else None
                about = {"crewrt.guardrail.passed": event.success, "crewrt.guardrail.reason": reason}
                self._end(event, "guardrail", about)
            case events.AgentExecutionStartedEvent():
                about = {"gen_ai.operation.name": "invoke_agent", "crewrt.attempt": event.attempt}
                self._start(event, ("agent", event.call_id), f"invoke_agent {_role(event)}", about)
            case events.AgentExecutionCompletedEvent():
                self._end(event, ("agent", event.call_id), self._said(Reply(event.output)))
            case events.AgentExecutionErrorEvent():
                self._end(event, ("agent", event.call_id))
            case events.LLMCallStartedEvent():
                self._start_chat(event)
            case events.LLMCallCompletedEvent():
                self._end_chat(event)
            case events.ToolUsageStartedEvent():
                self._start_tool(event)
            case events.ToolUsageFinishedEvent():
                result = event.output if self._capture else None
                about = {"crewrt.tool.cached": event.from_cache, "gen_ai.tool.call.result": result}
                self._end(event, event.call_id, about)
            case events.ToolUsageErrorEvent() if isinstance(event.exception, UnknownToolError):
                # The name is whatever the model wrote, and so is content.
                self._end(event, event.call_id, {"gen_ai.tool.name": "unknown"}, name="execute_tool unknown")
            case events.LLMCallFailedEvent() | events.ToolUsageErrorEvent():
                self._end(event, event.call_id)

    def _start_run(self, event: events.BaseEvent, name: str, about: Attributes) -> None:
        about |= {"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": name}
        if not self._find(_within_run(event, _run_key(event))):
            self._enter_unannounced(_parent(running.get()), event)
        self._start(event, _run_key(event), f"invoke_workflow {name}".strip(), about, root=True)

    def _enter_unannounced(self, run: Run | None, event: events.BaseEvent) -> None:
        """Before-kickoff callbacks run before their run's first event. What they start belongs in its span too."""
        if run is None or run.begun or self not in listeners_for(run, events.CrewKickoffStartedEvent):
            return
        if run not in self._early:
            self._enter_unannounced(_parent(run), event)
            outer = context.get_current()
            name = f"invoke_workflow {run.name}".strip()
            self._early[run] = self._tracer.start_span(name, outer, start_time=_nanoseconds(event)), outer
        self._current.set(None)
        context.attach(trace.set_span_in_context(*self._early[run]))

    def _start_chat(self, event: events.LLMCallStartedEvent) -> None:
        if not self._find(_within_run(event, event.call_id)):
            self._enter_unannounced(running.get(), event)
        provider, model = split_name(event.model)
        about = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model, **_provider(provider)}
        if self._capture:
            about["gen_ai.input.messages"] = _json([_message(message) for message in event.messages])
        self._start(event, event.call_id, f"chat {model}", about, trace.SpanKind.CLIENT)

    def _end_chat(self, event: events.LLMCallCompletedEvent) -> None:
        about = {"gen_ai.response.model": event.model, "gen_ai.response.finish_reasons": [event.finish_reason]}
        if event.usage:
            about |= {name: getattr(event.usage, count) for name, count in _USAGE.items()}
        said = self._said(Reply(event.response, event.tool_calls), event.finish_reason)
        self._end(event, event.call_id, about | _provider(event.provider) | said)
        if asker := self._current.get():
            asker.tool_ids |= {f"{event.call_id}/{index}": call.id for index, call in enumerate(event.tool_calls)}

    def _start_tool(self, event: events.ToolUsageStartedEvent) -> None:
        asker = self._current.get()
        about = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": event.tool_name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": asker.tool_ids.get(event.call_id) if asker else None,
            "gen_ai.tool.call.arguments": _json(event.tool_args) if self._capture else None,
        }
        self._start(event, event.call_id, f"execute_tool {event.tool_name}", about)

    def _end_step(self, event: events.MethodExecutionFinishedEvent) -> None:
        about: Attributes = {"crewrt.step.tries": event.tries}
        if self._capture:  # a label too, since a router may return whatever a model wrote
            about |= {"crewrt.step.label": event.label, "crewrt.step.changes": list(event.changes) or None}
        self._end(event, event.call_id, about | self._value("crewrt.step.result", event.result))

    def _value(self, name: str, value: object) -> Attributes:
        return {name: value_text(encode_whole(value))} if self._capture and value is not None else {}

    def _said(self, reply: Reply, finish: str = "stop") -> Attributes:
        if not self._capture:
            return {}
        message = {**_message(reply.message()), "finish_reason": _FINISHES.get(finish, finish)}
        return {"gen_ai.output.messages": _json([message])}

    def _find(self, key: object) -> _Span | None:
        step = self._current.get()
        while step and step.key != key:
            step = step.parent
        return step

    def _start(
        self,
        event: events.BaseEvent,
        key: object,
        name: str,
        about: Attributes,
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
        root: bool = False,
    ) -> None:
        key = _within_run(event, key)
        if self._find(key):  # this listener may be subscribed to both the process and the run
            return
        parent = None if root else self._current.get()
        outer = parent.inner if parent else context.get_current()
        about |= {"gen_ai.conversation.id": event.run_id, "crewrt.task.id": event.task_id}
        about["gen_ai.agent.name"] = _role(event)
        if root and running.get() in self._early:
            span, outer = self._early.pop(running.get())
            span.set_attributes(_given(about))
        else:
            span = self._tracer.start_span(name, outer, kind, _given(about), start_time=_nanoseconds(event))
        step = _Span(key, span, parent, outer, trace.set_span_in_context(span, outer))
        if parent:
            parent.children.add(step)
        self._current.set(step)
        context.attach(step.inner)  # so that spans made by tools, and runs nested in them, go under it

    def _end(self, event: events.BaseEvent, key: object, about: Attributes | None = None, name: str = "") -> None:
        step = self._find(_within_run(event, key))
        if step is None or step.ended:
            return
        step.span.set_attributes(_given(about or {}))
        if name:
            step.span.update_name(name)
        self._close(step, event)
        self._current.set(step.parent or step)
        context.attach(step.outer)

    def _close(self, step: _Span, event: events.BaseEvent) -> None:
        for child in list(step.children):  # cut off by the same event, before its own end was announced
            self._close(child, event)
        status = _status(event)
        step.span.set_attribute("crewrt.status", status)
        if status == "failed":
            step.span.set_attribute("error.type", type(event.exception).__name__)
            step.span.set_status(trace.StatusCode.ERROR, vars(event)["error"] if self._capture else None)
        step.span.end(_nanoseconds(event))
        step.ended = True
        if step.parent:
            step.parent.children.discard(step)


def _parent(run: Run | None) -> Run | None:
    if run is None or run.caller is None:
        return None
    return run.caller.run


def _within_run(event: events.BaseEvent, key: object) -> object:
    """A nested crew's tasks and calls may have the same names as those around it."""
    return event.run_id, event.child_id, key


def _run_key(event: events.BaseEvent) -> object:
    """The id alone will not do: a refused second kickoff of a run must not end the first one's span."""
    return event.run_id, id(asyncio.current_task())


def _status(event: events.BaseEvent) -> str:
    if event.exception is None:
        return "completed"
    if isinstance(event.exception, RunPaused):
        return "paused"
    return "failed" if isinstance(event.exception, Exception) else "cancelled"


def _role(event: events.BaseEvent) -> str | None:
    """The role as it is defined, since the one in the event has the run's inputs in it."""
    return " ".join(event.agent.role.split()) if event.agent else None


def _provider(name: str) -> Attributes:
    return {"gen_ai.provider.name": _PROVIDERS.get(name, name) or None}


def _nanoseconds(event: events.BaseEvent) -> int:
    return round(event.timestamp.timestamp() * 1e6) * 1000


def _given(about: Attributes) -> Attributes:
    return {name: value for name, value in about.items() if value is not None}


def _json(value: Any) -> str:
    return to_json(value, fallback=str).decode()


def _message(message: Message) -> Attributes:
    """A message in the conventions' shape. Of an attached file, only the kind is kept."""
    content = message.get("content") or []
    if message["role"] == "tool":
        response = {"type": "tool_call_response", "id": message.get("tool_call_id"), "response": message["content"]}
        return {"role": "tool", "parts": [response]}
    given = [{"type": "text", "text": content}] if isinstance(content, str) else content
    parts = [{"type": "text", "content": part["text"]} if "text" in part else {"type": part["type"]} for part in given]
    for asked in message.get("tool_calls") or ():
        call = ToolCall(asked["id"], asked["function"]["name"], asked["function"]["arguments"])
        parts.append({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments})
    return {"role": message["role"], "parts": parts}
