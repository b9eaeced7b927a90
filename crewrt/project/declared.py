"""A crew with no Python: one YAML file, or a crew.jsonc with a file for each agent."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

import crewrt
from crewrt.errors import DefinitionError
from crewrt.project.finding import identity
from crewrt.project.mistakes import at, unknown
from crewrt.project.reading import read_file
from crewrt.project.resolving import Makers, Resolver
from crewrt.validation import nearest

_SECTIONS = ("agents", "tasks", "inputs")
# Where keys and addresses go. Prompts are left out, so that a variable's value never reaches a model by accident.
_TAKE_VARIABLES = ("llm", "manager_llm", "planning_llm", "embedder", "mcps", "store", "tools")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def read_crew(path: Path) -> tuple["crewrt.Crew", dict[str, Any]]:
    """The crew that a file defines, and its default inputs."""
    content = read_file(path, repeats_allowed=path.suffix.lower().startswith(".json"))
    with at(path):
        if not isinstance(content, dict):
            raise DefinitionError("a crew file is a mapping with `agents:` and `tasks:`.")
        for key in content.keys() - {*_SECTIONS, *crewrt.Crew.model_fields}:
            if (meant := nearest(key, _SECTIONS, 0.75)) and meant not in content:
                raise DefinitionError(f"a crew file has no key {key!r}. Did you mean {meant!r}?")
        if not content.get("tasks"):
            raise DefinitionError(
                "there are no `tasks:`. If this is one of a project's files, give the project's folder."
            )
        if not isinstance(inputs := content.pop("inputs", None) or {}, dict):
            raise DefinitionError("inputs: expected a mapping of names to default values.")
        crew = _CrewFile(path, content).crew()
    if not crew.name:
        crew.identify(identity(path))
    return crew, inputs


class _CrewFile:
    def __init__(self, path: Path, content: dict[str, Any]) -> None:
        self.path = path
        # A key that starts with x- or a dot only holds anchors, as in Compose and GitLab files.
        self.content = {key: value for key, value in content.items() if not key.startswith(("x-", ".", "$"))}
        self.resolver = Resolver(path.parent, self._named)
        self.agent_files = {file.stem: file for file in sorted(path.parent.glob("agents/*.json*"))}
        self.agent_entries = self._section("agents")
        self.task_entries = self._section("tasks")
        if isinstance(manager := self.content.get("manager_agent"), dict) and "python" not in manager:
            self.agent_entries["manager_agent"], self.content["manager_agent"] = manager, "manager_agent"
        self.agents: dict[str, Any] = {}
        self.tasks: dict[str, Any] = {}
        self.makers: dict[str, Makers] = {
            "agent": {name: partial(self._agent, name) for name in (*self.agent_files, *self.agent_entries)},
            "task": {name: partial(self._earlier_task, name) for name in self.task_entries},
        }

    def crew(self) -> "crewrt.Crew":
        arguments = self.resolver.arguments(_with_variables(self.content), f"{self.path}: ")
        agents = [one for one in map(self._agent, self.agent_entries) if one is not arguments.get("manager_agent")]
        for name, entry in self.task_entries.items():
            self.tasks[name] = self._task(name, entry)
        return crewrt.Crew(agents=agents, tasks=list(self.tasks.values()), **_keywords(arguments))

    def _named(self, kind: str) -> Makers:
        return self.makers.get(kind, {})

    def _section(self, section: str) -> dict[str, Any]:
        """Entries by name, from a mapping or a list."""
        given = self.content.pop(section, None) or {}
        if isinstance(given, dict):
            return given
        if not isinstance(given, list):
            raise DefinitionError(f"{section}: expected a mapping by name, or a list.")
        entries: dict[str, Any] = {}
        for number, entry in enumerate(given, 1):
            name = f"#{number}"
            if isinstance(entry, str) and section == "agents":
                name, entry = entry, None
            elif isinstance(entry, dict) and len(entry) == 1 and isinstance(next(iter(entry.values())), dict):
                [(name, entry)] = entry.items()
            elif isinstance(entry, dict):
                name = str(entry.get("name") or entry.get("role") or name).strip()
            if name in entries:
                raise DefinitionError(f"{section}: two are called {name!r}. Give each its own name.")
            entries[name] = entry
        return entries

    def _agent(self, name: str) -> Any:
        if name not in self.agents:
            where, entry = f"{self.path}: agents.{name}", self.agent_entries.get(name)
            prefix = f"{where}."
            if entry is None:
                if name not in self.agent_files:
                    raise DefinitionError(f"agents: {unknown('file in agents/ for', name, self.agent_files)}")
                where, entry = str(self.agent_files[name]), read_file(self.agent_files[name])
                prefix = f"{where}: "
            with at(where):
                if isinstance(entry, dict):
                    if not isinstance(settings := entry.get("settings") or {}, dict):
                        raise DefinitionError("settings must be a mapping of arguments.")
                    entry = {key: value for key, value in (entry | settings).items() if key not in ("settings", "name")}
                self.agents[name] = None  # an agent that names itself must not recur
                arguments = self.resolver.arguments(_with_variables(entry), prefix)
                self.agents[name] = _kind(arguments.pop("type", None), crewrt.Agent)(**_keywords(arguments))
        return self.agents[name]

    def _task(self, name: str, entry: object) -> Any:
        with at(where := f"{self.path}: tasks.{name}"):
            arguments = self.resolver.arguments(_with_variables(entry), f"{where}.")
            if not name.startswith("#"):
                arguments.setdefault("name", name)
            usual = crewrt.ConditionalTask if arguments.get("condition") else crewrt.Task
            return _kind(arguments.pop("type", None), usual)(**_keywords(arguments))

    def _earlier_task(self, name: str) -> Any:
        if name not in self.tasks:
            raise DefinitionError(f"the task {name!r} has not run by then. Move it above this one.")
        return self.tasks[name]


def _with_variables(value: Any, under: str = "") -> Any:
    """An entry with the environment's values for each ${NAME} in its settings."""

    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise DefinitionError(f"{under} uses the variable {found[1]}, which is not set. Set it, or put it in .env.")
        return os.environ[found[1]]

    if isinstance(value, dict):
        return {
            key: _with_variables(item, under or key) if under or key in _TAKE_VARIABLES else item
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_with_variables(item, under) for item in value]
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def _keywords(arguments: dict[Any, Any]) -> dict[str, Any]:
    """Not `config=`, which lets stray keys pass: no code reads a crew file, so a near miss in one is a slip."""
    return {str(key): value for key, value in arguments.items() if value is not None}


def _kind(given: object, usual: type) -> Any:
    """The class that an entry's `type` names."""
    base = crewrt.Agent if usual is crewrt.Agent else crewrt.Task
    if isinstance(given, type) and issubclass(given, base):
        return given
    name = str(given or base.__name__).rpartition(".")[2].lower()
    if base is crewrt.Task and name.startswith("conditional"):
        return crewrt.ConditionalTask
    if name != base.__name__.lower():
        raise DefinitionError(f"type must be {base.__name__}, or a subclass of it as {{python: module.Class}}.")
    return usual
