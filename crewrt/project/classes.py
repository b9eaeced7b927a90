"""@CrewBase: a class whose methods make a crew from two YAML files."""

import os
import sys
from collections.abc import Callable
from functools import partial, partialmethod, wraps
from pathlib import Path
from typing import Any, TypeVar

import crewrt
from crewrt.errors import DefinitionError
from crewrt.project.decorators import members
from crewrt.project.entries import Entries
from crewrt.project.env import load_env
from crewrt.project.reading import read_file
from crewrt.project.resolving import Makers, Resolver
from crewrt.project.servers import get_mcp_tools

T = TypeVar("T", bound=type)

_FILES = {"agents_config": ("config/agents.yaml", "Agent"), "tasks_config": ("config/tasks.yaml", "ConditionalTask")}


def CrewBase(cls: T) -> T:
    """Makes a class a project: once `__init__` is done, `agents_config` and `tasks_config` hold their files' entries.

    Their paths are relative to the class's file, and default to `config/agents.yaml` and `config/tasks.yaml`.
    """
    if not isinstance(cls, type):
        raise DefinitionError("CrewBase is a decorator. Write @CrewBase above the class.")
    file = getattr(sys.modules.get(cls.__module__), "__file__", None) or sys._getframe(1).f_globals.get("__file__")
    folder = Path(file).absolute().parent if file else Path.cwd()
    load_env(folder)
    own_init = cls.__init__  # type: ignore[misc]

    @wraps(own_init)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        own_init(self, *args, **kwargs)
        _configure(self, folder)

    cls.__init__, cls.base_directory, cls.is_crew_class = init, folder, True  # type: ignore[attr-defined,misc]
    for name, value in (
        ("get_mcp_tools", get_mcp_tools),
        ("load_configurations", partialmethod(_configure, folder)),
        ("load_yaml", staticmethod(_load_yaml)),
    ):
        if not hasattr(cls, name):
            setattr(cls, name, value)
    return cls


def _load_yaml(path: str | Path) -> Any:
    return read_file(Path(path)) or {}


def _configure(project: Any, folder: Path) -> None:
    resolver = Resolver(folder, partial(_named, project))
    for attribute, (default, kind) in _FILES.items():
        entries = partial(Entries, resolver, getattr(crewrt, kind).model_fields.keys())
        declared = getattr(type(project), attribute, default)
        given: object = vars(project).get(attribute, declared)
        # As in CrewAI, the class's file beats whatever `__init__` assigned.
        if isinstance(declared, str | os.PathLike) and (folder / declared).is_file():
            given = declared
        if isinstance(given, str | os.PathLike):
            path = folder / given
            setattr(project, attribute, entries(path, _load_yaml(path) if path.exists() else None))
        elif given is declared and isinstance(given, dict):
            setattr(project, attribute, entries(f"{type(project).__name__}.{attribute}", given))
        elif given is None:
            setattr(project, attribute, {})


def _named(project: Any, kind: str) -> Makers:
    found: dict[str, Callable[[], Any]] = {name: getattr(project, name) for name in members(type(project), kind)}
    return {name: partial(getattr, project, name) for name in found} if kind == "output model" else found
