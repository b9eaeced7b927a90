"""The decorators that mark the members of a @CrewBase class."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import crewrt
from crewrt.concurrency import run_sync
from crewrt.errors import DefinitionError
from crewrt.hooks import hooks_of
from crewrt.project.entries import Reading, reading
from crewrt.project.finding import identity
from crewrt.project.mistakes import PlacedError
from crewrt.project.servers import attach_servers

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "_crewrt_member"


def members(kind: type, mark: str) -> list[str]:
    """The names of a class's members that have this mark, in the order of their definition."""
    everything = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    return [name for name, member in everything.items() if getattr(member, "__dict__", {}).get(_MARK) == mark]


def _marked(member: F, mark: str) -> F:
    setattr(member, _MARK, mark)
    return member


def _once(method: F, mark: str, build: Callable[..., Any] | None = None) -> F:
    """`method`, giving the same object each time that an instance calls it with the same arguments."""

    @wraps(method)
    def remembered(self: Any, *args: Any, **kwargs: Any) -> Any:
        made = vars(self).setdefault("_made", {}).setdefault(method, [])
        for arguments, result in made:
            if arguments == (args, kwargs):
                return result
        token = reading.set(read := Reading())
        try:
            result = (build or settle)(method, self, *args, **kwargs)
        except PlacedError:
            raise
        except DefinitionError as error:
            for mistake in read.mistakes.values():  # the likelier cause
                raise mistake from None
            where = f"{inspect.unwrap(method).__code__.co_filename}: {method.__name__}()"
            given = f", given {read.places[-1]}" if read.places else ""
            raise PlacedError(f"{where}{given}: {error}") from error
        finally:
            reading.reset(token)
        overridden = result.model_fields_set if isinstance(result, crewrt.Agent | crewrt.Task) else ()
        for key in sorted(read.mistakes.keys() - overridden):
            raise read.mistakes[key]
        made.append(((args, kwargs), result))
        return result

    return _marked(remembered, mark)  # type: ignore[return-value]


def settle(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call it, and wait for its result if it is async."""
    result = method(*args, **kwargs)
    return run_sync(lambda: result) if inspect.iscoroutine(result) else result


def _expect(kind: type, made: Any) -> Any:
    if not isinstance(made, kind):
        got = f"{type(made).__module__}.{type(made).__name__}" if made is not None else "None"
        raise DefinitionError(f"it must return a crewrt {kind.__name__}, but it returned {got}.")
    return made


def _task(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    made = settle(method, *args, **kwargs)
    if isinstance(made, crewrt.Task) and not made.name:
        made.name = method.__name__
    return made


def _crew(method: Callable[..., Any], project: Any, *args: Any, **kwargs: Any) -> Any:
    kind = type(project)
    tasks = [_made(project, name, crewrt.Task) for name in members(kind, "task")]
    by_role: dict[str, Any] = {}
    for one in (
        *(task.agent for task in tasks),
        *(_made(project, name, crewrt.Agent) for name in members(kind, "agent")),
    ):
        if one is not None:
            by_role.setdefault(one.role, one)
    project.agents, project.tasks = list(by_role.values()), tasks
    made = _expect(crewrt.Crew, settle(method, project, *args, **kwargs))
    for field, extra in (
        ("before_kickoff_callbacks", [getattr(project, name) for name in members(kind, "before")]),
        ("after_kickoff_callbacks", [getattr(project, name) for name in members(kind, "after")]),
        ("hooks", hooks_of(project)),
    ):
        # One @crew method may return another's crew, which has them already.
        if new := [item for item in extra if item not in getattr(made, field)]:
            setattr(made, field, [*getattr(made, field), *new])
    attach_servers(made)
    if not made.name:
        file = Path(inspect.unwrap(method).__code__.co_filename).absolute()
        made.identify(f"{identity(file)}:{kind.__qualname__}.{method.__name__}")
    return made


def _made(project: Any, name: str, kind: type) -> Any:
    try:
        return _expect(kind, getattr(project, name)())
    except PlacedError:
        raise
    except DefinitionError as error:
        raise DefinitionError(f"{name}(): {error}") from None


def agent(method: F) -> F:
    """Marks a method that makes an agent. YAML refers to it by the method's name."""
    return _once(method, "agent")


def task(method: F) -> F:
    """Marks a method that makes a task. Tasks run in the order of their methods, and are named after them."""
    return _once(method, "task", _task)


def crew(method: F) -> F:
    """Marks a method that makes the crew. Inside it, `self.agents` and `self.tasks` are ready."""
    return _once(method, "crew", _crew)


def llm(method: F) -> F:
    """Marks a method that makes a model, for `llm:` in YAML."""
    return _once(method, "llm")


def tool(method: F) -> F:
    """Marks a method that makes a tool, for `tools:` in YAML. A tool itself is made with `crewrt.tools.tool`."""
    return _once(method, "tool")


def callback(method: F) -> F:
    """Marks a method that returns a function, for `callback:`, `step_callback:` or `condition:` in YAML."""
    return _once(method, "callback")


def output_pydantic(model: F) -> F:
    """Marks a pydantic class, for `output_pydantic:` or `output_json:` in YAML."""
    return _marked(model, "output model")


output_json = output_pydantic
"""Marks a pydantic class for `output_json:` in YAML."""


def before_kickoff(method: F) -> F:
    """Marks a method that is given each run's inputs and returns the ones to use."""
    return _marked(method, "before")


def after_kickoff(method: F) -> F:
    """Marks a method that is given each run's output and returns the one to use."""
    return _marked(method, "after")
