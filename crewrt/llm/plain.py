"""Between crewrt's types and the plain strings and dicts of `call`, as CrewAI code passes and returns them."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from crewrt.concurrency import call
from crewrt.errors import InputError
from crewrt.llm.request import Request
from crewrt.messages import Message, Reply, ToolCall, ToolSpec

_ROLES = ("system", "developer", "user", "assistant", "tool")


def to_messages(messages: str | Sequence[Message]) -> list[Message]:
    """A new list of messages, from a prompt or a conversation."""
    if isinstance(messages, str):
        return [{"role": "user", "content": messages}]
    conversation = list(messages) if isinstance(messages, list | tuple) else []
    if not conversation or not all(
        isinstance(it, dict) and it.get("role") in _ROLES and isinstance(it.get("content"), str | list | None)
        for it in conversation
    ):
        raise InputError('messages must be a string, or a list of dicts such as {"role": "user", "content": "Hello"}.')
    return conversation


def to_specs(tools: Sequence[Any] | None) -> list[ToolSpec]:
    """Tool objects, specs and chat-completions tool dicts, as specs."""
    specs = []
    for tool in tools or ():
        spec = tool.get("function", tool) if isinstance(tool, dict) else getattr(tool, "spec", tool)
        if isinstance(spec, dict) and "name" in spec:
            parameters = spec.get("parameters") or {"type": "object", "properties": {}}
            spec = ToolSpec(spec["name"], spec.get("description") or "", parameters)
        if not isinstance(spec, ToolSpec):
            raise InputError(f"A {type(tool).__name__} cannot be offered as a tool. Wrap a function in @tool.")
        specs.append(spec)
    return specs


def tool_dicts(tools: Sequence[ToolSpec]) -> list[dict[str, Any]]:
    """Specs in the chat-completions shape."""
    return [{"type": "function", "function": tool._asdict()} for tool in tools]


async def ask_through_call(method: Callable[..., Any], request: Request) -> Reply:
    """Ask a model that defines only `call` or `acall`, which gives text, a pydantic object or a list of tool calls."""
    messages = [{key: it[key] for key in it if key not in ("state", "is_error")} for it in request.messages]
    parameters = signature(method).parameters
    options: dict[str, Any] = {}
    if "tools" in parameters or any(it.kind is Parameter.VAR_KEYWORD for it in parameters.values()):
        options["tools"] = None if request.tools_off else tool_dicts(request.tools) or None
    answer = await call(method, messages, **options)
    if isinstance(answer, list) and answer and all(_field(it, "function") for it in answer):
        return Reply(tool_calls=[_tool_call(it) for it in answer], finish_reason="tool_calls")
    if isinstance(answer, BaseModel | dict | list):
        return Reply(to_json(answer).decode())
    return answer if isinstance(answer, Reply) else Reply("" if answer is None else str(answer))


def _field(source: Any, name: str) -> Any:
    return source.get(name) if isinstance(source, dict) else getattr(source, name, None)


def _tool_call(source: Any) -> ToolCall:
    function = _field(source, "function")
    arguments = _field(function, "arguments") or {}
    raw = arguments if isinstance(arguments, str) else to_json(arguments).decode()
    return ToolCall(_field(source, "id") or "", _field(function, "name"), raw)
