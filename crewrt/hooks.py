"""Hooks: functions that can edit or stop what a run is about to do."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, TypeVar

from crewrt.errors import DefinitionError, HookAborted

__all__ = ["Hook", "HookAborted", "HookContext", "InterceptionPoint", "clear_all_hooks", "hooks_of", "off", "on"]

F = TypeVar("F", bound=Callable[..., Any])


class InterceptionPoint(StrEnum):
    EXECUTION_START = "execution_start"
    INPUT = "input"
    PRE_MODEL_CALL = "pre_model_call"
    POST_MODEL_CALL = "post_model_call"
    PRE_TOOL_CALL = "pre_tool_call"
    POST_TOOL_CALL = "post_tool_call"
    OUTPUT = "output"
    EXECUTION_END = "execution_end"


PAYLOADS = dict(
    zip(
        InterceptionPoint,
        ("inputs", "inputs", "messages", "response", "tool_input", "tool_result", "output", "output"),
        strict=True,
    )
)

_TOOL_POINTS = (InterceptionPoint.PRE_TOOL_CALL, InterceptionPoint.POST_TOOL_CALL)
_FILTER_POINTS = {
    "agents": (InterceptionPoint.PRE_MODEL_CALL, InterceptionPoint.POST_MODEL_CALL, *_TOOL_POINTS),
    "tools": _TOOL_POINTS,
}


class HookContext:
    """What a hook is given. `payload` is another name for the field that can be edited at this point."""

    point: InterceptionPoint
    run_id: str
    crew: Any = None
    flow: Any = None
    """Set in place of `crew` at the start and the end of a flow."""
    task: Any = None
    agent: Any = None
    agent_role: str | None = None
    inputs: Any = None
    llm: Any = None
    messages: Any = None
    response: Any = None
    tool: Any = None
    tool_name: str | None = None
    tool_input: Any = None
    tool_result: Any = None
    output: Any = None
    status: str | None = None
    error: BaseException | None = None

    def __init__(self, **fields: Any) -> None:
        self.__dict__ = fields

    @property
    def payload(self) -> Any:
        return getattr(self, PAYLOADS[self.point])

    @payload.setter
    def payload(self, value: Any) -> None:
        setattr(self, PAYLOADS[self.point], value)


@dataclass(frozen=True, slots=True)
class Hook:
    """`function` at `point`, for every agent and tool or only those named."""

    point: InterceptionPoint
    function: Callable[..., Any]
    agents: Iterable[str] | None = None
    tools: Iterable[str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "point", InterceptionPoint(self.point))
        for kind, points in _FILTER_POINTS.items():
            if (given := getattr(self, kind)) is None:
                continue
            if self.point not in points:
                raise DefinitionError(
                    f"The {self.point.name} hook {self.name} cannot be narrowed by {kind}=, which applies only at "
                    f"{', '.join(point.name for point in points)}. Leave it out, or use one of those points."
                )
            names = (given,) if isinstance(given, str) else tuple(given)
            if not all(isinstance(name, str) for name in names):
                raise DefinitionError(f"The hook {self.name} needs names in {kind}=. Pass them as text.")
            object.__setattr__(self, kind, names)

    @property
    def name(self) -> str:
        """What errors call it."""
        return getattr(self.function, "__name__", type(self.function).__name__)


process_hooks: list[Hook] = []


def on(
    point: InterceptionPoint, *, agents: Iterable[str] | None = None, tools: Iterable[str] | None = None
) -> Callable[[F], F]:
    """A decorator that hooks every run in the process; `crew.on` hooks one crew.

    On a method of a `@CrewBase` class it hooks that class's crew.
    """

    def register(function: F) -> F:
        hook = Hook(point, function, agents, tools)
        code = getattr(function, "__code__", None)
        if code and code.co_varnames[:1] == ("self",) and not hasattr(function, "__self__"):
            vars(function).setdefault("hooks", []).append(hook)
        else:
            process_hooks.append(hook)
        return function

    return register


def off(function: Callable[..., Any]) -> None:
    """Undo `on`."""
    process_hooks[:] = [hook for hook in process_hooks if hook.function != function]


def clear_all_hooks() -> None:
    """Remove every hook that was set on the process."""
    process_hooks.clear()


def hooks_of(instance: object) -> list[Hook]:
    """The methods of `instance` that `on` marked, bound to it, for `Crew(hooks=...)`."""
    members = {name: member for kind in reversed(type(instance).__mro__) for name, member in vars(kind).items()}
    return [
        replace(hook, function=getattr(instance, name))
        for name, member in members.items()
        if hasattr(member, "__code__")
        for hook in getattr(member, "hooks", ())
    ]
