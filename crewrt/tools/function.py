"""Tools made from functions."""

import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any, Self, TypedDict, Unpack, overload

from pydantic import BaseModel, Field

from crewrt.errors import DefinitionError
from crewrt.tools.arguments import ArgumentsError
from crewrt.tools.base import BaseTool
from crewrt.tools.signature import bound_names, innermost, model_of
from crewrt.validation import Timeout, nearest


class ToolOptions(TypedDict, total=False):
    """The fields of `BaseTool`, as `@tool(...)` takes them."""

    name: str
    description: str
    args_schema: type[BaseModel]
    result_as_answer: bool
    max_usage_count: int | None
    cache_function: Callable[..., Any] | None
    idempotent: bool
    requires_approval: bool | Callable[[dict[str, Any]], Any]
    answer_timeout: Timeout


class FunctionTool(BaseTool):
    """A tool that calls `func`, and can still be called like it."""

    # a partial's repr shows the keys bound to it
    func: Callable[..., Any] = Field(repr=False, description="The function, sync or async, that does the tool's work.")

    @classmethod
    def of(cls, function: Callable[..., Any], **options: Any) -> Self:
        """`function` as a tool, named and described by itself unless `options` say otherwise.

        Args:
            function: What the tool calls, sync or async.
            **options: Any of `BaseTool`'s fields.
        """
        inner = innermost(function)
        source = function if hasattr(function, "__name__") else inner
        name = options.pop("name", None) or getattr(source, "__name__", type(inner).__name__)
        description = options.pop("description", None) or inspect.cleandoc(source.__doc__ or name)
        return cls(name=name, description=description, func=function, **options)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tool = self._in_force()
        return (self.func if tool is self else tool._target())(*args, **kwargs)

    _run = __call__

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """Bind a decorated method to its object."""
        if instance is None or not self.unbound:
            return self
        return self.model_copy(update={"func": MethodType(self.func, instance)})

    @property
    def unbound(self) -> bool:
        """Whether `func` is a method that still lacks its object."""
        plain = inspect.isfunction(self.func) and inspect.isfunction(inner := inspect.unwrap(self.func))
        return plain and inner.__code__.co_varnames[:1] == ("self",)

    def parse(self, arguments: Any) -> dict[str, Any]:
        """As `BaseTool.parse`, but refuses an argument that a partial has fixed.

        Args:
            arguments: The arguments of a tool call, decoded from JSON.
        """
        keywords = super().parse(arguments)
        if fixed := bound_names(self.func).intersection(keywords):  # they can slip in through **kwargs
            raise ArgumentsError(f"Invalid arguments: {', '.join(sorted(fixed))} cannot be set.")
        return keywords

    def _target(self, blocking: bool = False) -> Callable[..., Any]:
        code = getattr(innermost(self.func), "__code__", None)
        return self._by_position if code is None or code.co_posonlyargcount else self.func

    def _by_position(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call a function that may have positional-only parameters."""
        parameters = list(inspect.signature(self.func).parameters.values())[len(args) :]
        leading = [kwargs.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        return self.func(*args, *leading, **kwargs)

    def _infer_schema(self) -> type[BaseModel]:
        return model_of(self.func, self.name)


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[ToolOptions]) -> FunctionTool: ...
@overload
def tool(
    title: str | None = None, /, **options: Unpack[ToolOptions]
) -> Callable[[Callable[..., Any]], FunctionTool]: ...
def tool(first: Any = None, /, **options: Any) -> Any:
    """Make a tool of a function, sync or async. Its docstring tells the model what it is for.

    Write `@tool`, `@tool("Name")` or `@tool(requires_approval=True)`.

    Args:
        first: The function, or the tool's name. The name is otherwise the function's.
        **options: Any of `BaseTool`'s fields: `name`, `description`, `args_schema`, `result_as_answer`,
            `max_usage_count`, `cache_function`, `idempotent`, `requires_approval` and `answer_timeout`.
    """
    for key in options.keys() - ToolOptions.__optional_keys__ - BaseTool._ignored:
        meant = nearest(key, ToolOptions.__optional_keys__, 0.6)
        hint = f"Did you mean {meant!r}?" if meant else f"It takes {', '.join(ToolOptions.__annotations__)}."
        raise DefinitionError(f"@tool has no option {key!r}. {hint}")
    if isinstance(first, str):
        options["name"] = first

    def decorate(function: Callable[..., Any]) -> FunctionTool:
        if not callable(function):
            raise DefinitionError(f"@tool goes on a function, not on {type(function).__name__}.")
        return FunctionTool.of(function, **options)

    return decorate if first is None or isinstance(first, str) else decorate(first)
