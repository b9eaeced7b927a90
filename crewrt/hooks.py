"""Hooks: functions that can edit or stop what a run is about to do."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, TypeVar

from crewrt.errors import DefinitionError, HookAborted

__all__ = ["Hook", "HookAborted", "HookContext", "InterceptionPoint", "clear_all_hooks", "hooks_of", "off", "on"]

F = TypeVar("F", bound=Callable[..., Any])


class InterceptionPoint(StrEnum):
    """The points in a run at which a hook can be called."""

    EXECUTION_START = "execution_start"
    """At the start, after the before-kickoff callbacks. The payload is `inputs`."""
    INPUT = "input"
    """Right after `EXECUTION_START`. The payload is `inputs`."""
    PRE_MODEL_CALL = "pre_model_call"
    """Before each request to a model. The payload is `messages`, and edits apply to that request only."""
    POST_MODEL_CALL = "post_model_call"
    """After each reply from a model. The payload is `response`."""
    PRE_TOOL_CALL = "pre_tool_call"
    """Before a tool call, and before any request for approval. The payload is `tool_input`."""
    POST_TOOL_CALL = "post_tool_call"
    """After a tool call. The payload is `tool_result`."""
    OUTPUT = "output"
    """When the result is ready. The payload is `output`, and this is the last chance to edit it."""
    EXECUTION_END = "execution_end"
    """Once, however the run ends. The hook can read `output`, `status` and `error`, but can edit nothing."""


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
    """The argument of a hook. Fields that do not apply at the hook's point are None."""

    point: InterceptionPoint
    """Where in the run the hook is being called."""
    run_id: str
    """The id of the run."""
    crew: Any = None
    """The crew that is running."""
    flow: Any = None
    """Set in place of `crew` at the start and the end of a flow."""
    task: Any = None
    """The task at hand."""
    agent: Any = None
    """The agent at work."""
    agent_role: str | None = None
    """That agent's role."""
    inputs: Any = None
    """The run's inputs, at `EXECUTION_START` and `INPUT`."""
    llm: Any = None
    """The model that is being called."""
    messages: Any = None
    """The messages that the model is about to be sent, at `PRE_MODEL_CALL`."""
    response: Any = None
    """The reply's text, at `POST_MODEL_CALL`."""
    tool: Any = None
    """The tool that is being called."""
    tool_name: str | None = None
    """That tool's name."""
    tool_input: Any = None
    """The arguments of the tool call."""
    tool_result: Any = None
    """The text of the tool's result or error, at `POST_TOOL_CALL`."""
    output: Any = None
    """The run's result, at `OUTPUT` and `EXECUTION_END`."""
    status: str | None = None
    """How the run ended, at `EXECUTION_END`: "completed", "failed", "cancelled" or "paused"."""
    error: BaseException | None = None
    """The error that ended the run, if any, at `EXECUTION_END`."""

    def __init__(self, **fields: Any) -> None:
        self.__dict__ = fields

    @property
    def payload(self) -> Any:
        """The field that a hook can edit at this point. `InterceptionPoint` says which one that is."""
        return getattr(self, PAYLOADS[self.point])

    @payload.setter
    def payload(self, value: Any) -> None:
        setattr(self, PAYLOADS[self.point], value)


@dataclass(frozen=True, slots=True)
class Hook:
    """A function to call at one point in a run. Pass hooks to a crew as `Crew(hooks=[...])`."""

    point: InterceptionPoint
    """Where in a run the function is called."""
    function: Callable[..., Any]
    """Takes a `HookContext`. It may edit the payload, return a new one, or raise `HookAborted` to stop the run."""
    agents: Iterable[str] | None = None
    """The roles of the agents that it applies to. None means every agent."""
    tools: Iterable[str] | None = None
    """The names of the tools that it applies to. None means every tool."""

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
        """The function's name, as error messages show it."""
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
    """Remove a function that `on` registered as a hook."""
    process_hooks[:] = [hook for hook in process_hooks if hook.function != function]


def clear_all_hooks() -> None:
    """Remove every hook that `on` registered. The hooks of individual crews stay."""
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
