"""One way in for every kind of project."""

import inspect
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import crewrt
from crewrt.errors import DefinitionError
from crewrt.project.catching import catch_kickoff
from crewrt.project.declared import read_crew
from crewrt.project.decorators import members, settle
from crewrt.project.defaults import default_inputs
from crewrt.project.env import load_env
from crewrt.project.finding import SCRIPT, find_among, find_crew
from crewrt.project.flows import KICKOFF
from crewrt.project.importing import import_file, locate_module, member
from crewrt.project.mistakes import MIGRATE, at, running_project_code, unknown

if TYPE_CHECKING:  # it imports the flows, which a crew has no need of
    from crewrt.targets import Target

LAUNCH = "cli"
"""The key in a run's metadata under which the target, the model and the working folder are recorded."""

_NAMED = re.compile(r"(.+):([^\W\d][\w.]*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Loaded:
    """What `load` found: a crew or a flow, and its default inputs."""

    crew: "Target"
    """The crew or the flow. A flow's kickoff returns a `CrewOutput` too, with the flow's result as `value`."""
    inputs: dict[str, Any]
    """The default inputs that its files give."""
    target: str
    """What to pass to `load` to load it again from any folder."""


def load(target: str | os.PathLike[str]) -> Loaded:
    """Load a YAML or JSONC file, a project's folder, a Python file, `module:name` or `file.py:name`.

    The name is that of a Crew, a @CrewBase class, one of its @crew methods, a @flow function, a Flow class or
    instance, or a function that gives any of them. `__main__` is for whatever the file kicks off when it is run as a
    script, and `kickoff` for whatever its function of that name does.
    The project's .env is loaded first. Any mistake is a DefinitionError that says where it is.
    """
    file, name = _locate(os.fspath(target))
    load_env(file.parent)
    with running_project_code(file):
        if not name:
            return Loaded(*read_crew(file), str(file))
        if name == SCRIPT:
            return _caught(file, name, None)
        module = import_file(file)
        with at(file):
            found = _attribute(module, name)
        if name == KICKOFF and inspect.isfunction(found):
            return _caught(file, name, name)
        crew = _as_target(found, name)
    inputs = default_inputs(file, name, crew.fetch_inputs())
    if not isinstance(crew, crewrt.Crew) and (taken := crew.input_names()) is not None:
        inputs = {key: value for key, value in inputs.items() if key in taken}
    return Loaded(crew, inputs, f"{file}:{name}")


def _caught(file: Path, name: str, function: str | None) -> Loaded:
    found, inputs = catch_kickoff(file, function)
    return Loaded(_as_target(found, name), inputs, f"{file}:{name}")


def load_crew(source: str | os.PathLike[str]) -> tuple["crewrt.Crew", dict[str, Any]]:
    """`load`, as CrewAI spells it: the crew and its default inputs."""
    loaded = load(source)
    if not isinstance(loaded.crew, crewrt.Crew):
        raise DefinitionError(f"{loaded.target} is a flow. Use load(), or name one of its crews.")
    return loaded.crew, loaded.inputs


def load_agent(target: str) -> "crewrt.Agent | None":
    """The agent that `module:name` or `file.py:name` names. None if the target is anything else."""
    if not _NAMED.fullmatch(target) or os.path.exists(os.path.expanduser(target)):
        return None
    file, name = _locate(target)
    if name == SCRIPT:
        return None
    load_env(file.parent)
    with running_project_code(file):
        module = import_file(file)
        with at(file):
            found = _attribute(module, name)
    return found if isinstance(found, crewrt.Agent) else None


def _locate(target: str) -> tuple[Path, str]:
    name = ""
    if not os.path.exists(os.path.expanduser(target)) and (named := _NAMED.fullmatch(target)):
        target, name = named.groups()
        if not target.endswith(".py") and all(part.isidentifier() for part in target.split(".")):
            return locate_module(target, [Path.cwd(), Path.cwd() / "src"]), name
    path = Path(os.path.abspath(os.path.expanduser(target)))
    if not os.path.exists(path):
        beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        beside = [other for other in beside if not other.startswith((".", "_"))]
        raise DefinitionError(f"In {path.parent}, {unknown('file or folder', path.name, beside)}")
    if name and path.suffix != ".py":
        raise DefinitionError(f"{path} is not a Python file, so leave out ':{name}'.")
    if path.is_dir():
        return find_crew(path)
    if path.suffix == ".py":
        return (path, name) if name else find_among([path], path)
    return path, ""


def _attribute(module: Any, name: str) -> Any:
    """What `name` stands for. `Class.method` is that method of a new instance."""
    owner, _, method = name.rpartition(".")
    found = member(module, name)
    if owner and isinstance(kind := member(module, owner), type) and inspect.isfunction(found):
        return lambda: getattr(kind(), method)()
    return found


def _as_flow(found: object) -> "Target | None":
    if "crewrt.flow" not in sys.modules:
        return None
    from crewrt.targets import as_target

    return as_target(found)


def _as_target(found: Any, name: str) -> "Target":
    if callable(found) and _as_flow(found) is None:
        found = _call(found, name)
    if (flow := _as_flow(found)) is not None:
        return flow
    if not isinstance(found, crewrt.Crew | type) and (methods := members(type(found), "crew") or _plain(found)):
        if len(methods) > 1 and "crew" not in methods:
            raise DefinitionError(f"it has more than one crew. Name one: {', '.join(f'{name}.{m}' for m in methods)}.")
        method = "crew" if "crew" in methods else methods[0]
        found = _call(getattr(found, method), f"{name}.{method}")
    if not isinstance(found, crewrt.Crew):
        hint = MIGRATE if type(found).__module__.startswith("crewai") else "Name a Crew, a flow, or what makes one."
        raise DefinitionError(
            f"{name} gives {type(found).__module__}.{type(found).__name__}, not a crewrt Crew. {hint}"
        )
    return found


def _plain(found: object) -> list[str]:
    return ["crew"] if callable(getattr(found, "crew", None)) else []


def _call(maker: Any, name: str) -> Any:
    try:
        with suppress(ValueError):  # some built-ins have no signature
            inspect.signature(maker).bind()
    except TypeError as error:
        raise DefinitionError(f"{name}() is {error}. Name a function of your own that calls it with them.") from None
    return settle(maker)
