"""Crews as projects: a class with decorators and YAML files, one YAML file, or a crew.jsonc folder."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from crewrt.project import classes, env
from crewrt.project.decorators import (
    after_kickoff,
    agent,
    before_kickoff,
    callback,
    crew,
    llm,
    output_json,
    output_pydantic,
    task,
    tool,
)
from crewrt.project.loading import Loaded, load, load_crew

__all__ = [
    "CrewBase",
    "Loaded",
    "after_kickoff",
    "agent",
    "before_kickoff",
    "callback",
    "crew",
    "llm",
    "load",
    "load_crew",
    "output_json",
    "output_pydantic",
    "task",
    "tool",
]

if TYPE_CHECKING:
    from crewrt.project.classes import CrewBase
else:

    def __getattr__(name):
        # Projects read their keys between the imports and the class, so the decorator would load .env too late.
        # Importing this package must open no file, so it is loaded when a module asks for CrewBase.
        if name != "CrewBase":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        asker = sys._getframe(1).f_globals
        if not asker.get("__name__", "").startswith(("importlib", "_frozen_importlib")):
            env.load_env(Path(asker.get("__file__", "")))
        return classes.CrewBase
