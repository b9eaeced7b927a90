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
    """What the tool is called. The default is the function's name."""
    description: str
    """What the model is told about the tool's purpose. The default is the function's docstring."""
    args_schema: type[BaseModel]
    """A pydantic model of the arguments. The default is made from the function's signature."""
    result_as_answer: bool
    """Whether the tool's result ends the task, as its answer."""
    max_usage_count: int | None
    """The most calls in one run."""
    cache_function: Callable[..., Any] | None
    """With caching on, a function of a call's arguments and result that says whether to reuse it."""
    idempotent: bool
    """Whether a call that a crash cut off may be made again."""
    requires_approval: bool | Callable[[dict[str, Any]], Any]
    """Whether a person is asked before each call, or a function of the call's arguments that decides."""
    answer_timeout: Timeout
    """Seconds to wait for that approval before the call is refused."""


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

    Write `@tool`, `@tool("Name")` or `@tool(requires_approval=True)`. The name is by default the function's.

        @tool(idempotent=True)
        def stock(item: str) -> int:
            "Count how many of an item are in stock."
            return warehouse.count(item)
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
