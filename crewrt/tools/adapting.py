"""Turning whatever is listed in `tools=` into a BaseTool. Other libraries' tools are known by their shape."""

from inspect import iscoroutinefunction
from typing import Any

from pydantic import BaseModel

from crewrt.concurrency import call
from crewrt.errors import DefinitionError
from crewrt.tools.arguments import model_from_json_schema
from crewrt.tools.base import BaseTool, method_name
from crewrt.tools.function import FunctionTool

_OPTIONS = ("result_as_answer", "max_usage_count", "cache_function", "idempotent", "requires_approval")


def as_tool(obj: Any) -> BaseTool:
    """`obj` as a tool: it may be one already, a function, or a tool of CrewAI or LangChain."""
    if isinstance(obj, BaseTool):
        made = obj
        made._target()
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
    _ = made.spec  # a schema that cannot be written fails now, and not in the middle of a run
    return made


def _foreign(obj: Any) -> BaseTool:
    options = {key: value for key in _OPTIONS if (value := getattr(obj, key, None)) is not None}
    if getattr(obj, "return_direct", False):
        options["result_as_answer"] = True
    if hasattr(type(obj), "tool_call_schema"):
        function, schema = _langchain(obj)
    else:
        # CrewAI's public `run` counts uses on the object, which concurrent runs share.
        method = method_name(type(obj), "_arun", "_run") or "run"
        function = getattr(obj, "func", None) or getattr(obj, "coroutine", None) or getattr(obj, method, obj)
        schema = getattr(obj, "args_schema", None)
    if not callable(function):
        raise DefinitionError(f"Tool {obj.name!r} has nothing to call: it needs a func, _run, _arun or run.")
    if hasattr(schema, "schema") and not issubclass(schema, BaseModel):  # a pydantic 1 model
        schema = schema.schema()
    if isinstance(schema, dict):
        schema = model_from_json_schema(schema)
    return FunctionTool.of(function, name=obj.name, description=obj.description, args_schema=schema, **options)


def _langchain(obj: Any) -> tuple[Any, dict[str, Any]]:
    """LangChain checks the arguments itself, and adds ones of its own, so its tools are run through `run`."""
    is_async = obj.coroutine if hasattr(obj, "coroutine") else "langchain_core" not in type(obj)._arun.__module__
    is_async = is_async and (hasattr(obj, "coroutine") or method_name(type(obj), "_arun", "_run") == "_arun")

    async def function(**kwargs: Any) -> Any:
        return await call(obj.arun if is_async and iscoroutinefunction(obj.arun) else obj.run, kwargs)

    if obj.args_schema is None and hasattr(obj, "func"):  # Tool(name, func, description) takes one string
        return function, {"properties": obj.args, "required": list(obj.args)}
    schema = obj.tool_call_schema
    if isinstance(schema, dict):
        return function, schema
    return function, schema.model_json_schema() if issubclass(schema, BaseModel) else schema.schema()
