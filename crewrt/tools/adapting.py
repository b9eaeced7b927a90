"""Turning whatever is listed in `tools=` into a BaseTool. Other libraries' tools are known by their shape."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from crewrt.concurrency import call
from crewrt.errors import DefinitionError, ToolError
from crewrt.tools.arguments import model_from_json_schema
from crewrt.tools.base import BaseTool, method_name
from crewrt.tools.function import FunctionTool
from crewrt.tools.spec import parameters

_OPTIONS = ("result_as_answer", "max_usage_count", "cache_function", "idempotent", "requires_approval")


class ForeignTool(FunctionTool):
    """A tool of another library."""

    async def invoke(self, kwargs: dict[str, Any]) -> Any:
        result = await super().invoke(kwargs)
        if type(result).__name__ == "ToolFailure":  # CrewAI's tools return their failures
            raise ToolError(getattr(result, "message", result))
        return result


def as_tool(obj: Any) -> BaseTool:
    """`obj` as a tool. Raises DefinitionError if a model could not call it.

    Args:
        obj: A `BaseTool`, a function, or a tool of CrewAI or LangChain.
    """
    if isinstance(obj, BaseTool):
        made = obj
        made._target()  # a class with no method to run fails here
    elif isinstance(obj, type):
        raise DefinitionError(f"{obj.__name__} is a class, and a tool is an instance. Write {obj.__name__}().")
    elif isinstance(getattr(obj, "name", None), str) and hasattr(obj, "description"):
        made = _foreign(obj)
    elif callable(obj):
        made = FunctionTool.of(obj)
    else:
        raise DefinitionError(
            f"A tool is a function, a BaseTool, or a tool of CrewAI or LangChain, but this is a {type(obj).__name__}."
        )
    if isinstance(made, FunctionTool) and made.unbound:
        raise DefinitionError(f"Tool {made.name!r} is a method. Take it from an instance, not from the class.")
    _ = made.spec  # a schema that cannot be written fails now, and not in the middle of a run
    return made


def _foreign(obj: Any) -> BaseTool:
    kind: type = type(obj)
    options = {key: value for key in _OPTIONS if (value := getattr(obj, key, None)) is not None}
    if getattr(obj, "return_direct", False):
        options["result_as_answer"] = True
    method = method_name(kind, "_arun", "_run")
    function: Any
    schema: Any
    if hasattr(kind, "tool_call_schema"):
        function, schema = _langchain(obj, method)
    else:
        # CrewAI's public `run` counts uses on the object, which concurrent runs share.
        function = getattr(obj, "func", None) or getattr(obj, "coroutine", None) or getattr(obj, method or "run", obj)
        schema = getattr(obj, "args_schema", None)
    if not callable(function):
        raise DefinitionError(f"Tool {obj.name!r} has nothing to call: it needs a func, _run, _arun or run.")
    if isinstance(schema, dict):
        schema = model_from_json_schema(schema)
    # Older CrewAI puts the name and the schema in front of the description.
    description = (obj.description or "").rpartition("\nTool Description: ")[2]
    return ForeignTool.of(function, name=obj.name, description=description, args_schema=schema, **options)


def _langchain(obj: Any, method: str | None) -> tuple[Callable[..., Any], Any]:
    """LangChain checks the arguments itself and adds ones of its own, so its tools go through `run` or `arun`."""
    is_async = getattr(obj, "coroutine", method == "_arun")

    async def function(**arguments: Any) -> Any:
        return await call(obj.arun if is_async else obj.run, arguments)

    if obj.args_schema is None and hasattr(obj, "func"):  # Tool(name, func, description) takes one string
        return function, {"properties": obj.args, "required": list(obj.args)}
    schema = obj.tool_call_schema
    return function, parameters(schema) if isinstance(schema, type) and issubclass(schema, BaseModel) else schema
