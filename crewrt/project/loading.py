"""One way in for every kind of project."""

import inspect
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import crewrt
from crewrt.errors import DefinitionError
from crewrt.project.catching import catch_kickoff
from crewrt.project.declared import read_crew
from crewrt.project.decorators import members, settle
from crewrt.project.defaults import default_inputs
from crewrt.project.env import load_env
from crewrt.project.finding import SCRIPT, find_among, find_crew
from crewrt.project.importing import import_file, locate_module, member
from crewrt.project.mistakes import MIGRATE, at, running_project_code, unknown

_NAMED = re.compile(r"(.+):([^\W\d][\w.]*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Loaded:
    """A crew, the inputs that its files give as defaults, and a `target` that loads it from any working folder."""

    crew: "crewrt.Crew"
    inputs: dict[str, Any]
    target: str


def load(target: str | os.PathLike[str]) -> Loaded:
    """Load a YAML or JSONC file, a project's folder, a Python file, `module:name` or `file.py:name`.

    The name is that of a Crew, a @CrewBase class, one of its @crew methods, or a function that gives a crew;
    or `__main__`, for the crew that the file kicks off when it is run as a script.
    The project's .env is loaded first. Any mistake is a DefinitionError that says where it is.
    """
    file, name = _locate(os.fspath(target))
    load_env(file.parent)
    with running_project_code(file):
        if not name:
            return Loaded(*read_crew(file), str(file))
        if name == SCRIPT:
            return Loaded(*catch_kickoff(file), f"{file}:{name}")
        module = import_file(file)
        with at(file):
            found = _attribute(module, name)
        crew = _as_crew(found, name)
    return Loaded(crew, default_inputs(file, name, crew.fetch_inputs()), f"{file}:{name}")


def load_crew(source: str | os.PathLike[str]) -> tuple["crewrt.Crew", dict[str, Any]]:
    """`load`, as CrewAI spells it: the crew and its default inputs."""
    loaded = load(source)
    return loaded.crew, loaded.inputs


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


def _as_crew(found: Any, name: str) -> "crewrt.Crew":
    if callable(found):
        found = _call(found, name)
    if not isinstance(found, crewrt.Crew | type) and (methods := members(type(found), "crew") or _plain(found)):
        if len(methods) > 1 and "crew" not in methods:
            raise DefinitionError(f"it has more than one crew. Name one: {', '.join(f'{name}.{m}' for m in methods)}.")
        method = "crew" if "crew" in methods else methods[0]
        found = _call(getattr(found, method), f"{name}.{method}")
    if not isinstance(found, crewrt.Crew):
        hint = MIGRATE if type(found).__module__.startswith("crewai") else "Name a Crew, or what makes one."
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
