"""What `self.agents_config` and `self.tasks_config` are inside a @CrewBase class."""

from collections.abc import Set
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from crewrt.project.mistakes import MissingEntryError, PlacedError, unknown
from crewrt.project.resolving import Resolver


@dataclass(slots=True)
class Reading:
    """What the running @agent, @task or @crew method has taken from the files."""

    places: list[str] = field(default_factory=list)
    """The entries, so that a bad argument can be traced to its file."""
    mistakes: dict[str, PlacedError] = field(default_factory=dict)
    """By key. One does not count if the method gives that argument itself."""


reading: ContextVar[Reading] = ContextVar("reading")

# What CrewAI turns into objects. Projects read other keys for themselves, and expect them as they were written.
_NAMES = frozenset({"agent", "context", "llm", "output_json", "output_pydantic", "step_callback", "tools"})


class Entries(dict[str, Any]):
    """A YAML file's entries by name. The names in an entry become objects when it is first asked for."""

    def __init__(self, resolver: Resolver, fields: Set[str], source: object, entries: object) -> None:
        super().__init__(entries if isinstance(entries, dict) else {})
        self._resolver, self._fields, self._source = resolver, fields, source
        self._written = entries
        self._unresolved = set(self)
        self._resolving: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        where, entry = f"{self._source}: {name}", super().__getitem__(name)
        if name in self._resolving:  # asked for by a method that the entry itself names
            if entry.get("context"):
                raise PlacedError(f"{where}.context: the task is in its own context, directly or through another task.")
        elif name in self._unresolved and isinstance(entry, dict):
            self._resolving.add(name)
            try:
                self[name] = entry = Entry(self._resolver, self._fields, where, entry)
            finally:
                self._resolving.remove(name)
        reading.get(Reading()).places.append(where)
        return entry

    def __setitem__(self, name: str, entry: Any) -> None:
        self._unresolved.discard(name)
        super().__setitem__(name, entry)

    def __missing__(self, name: str) -> Any:
        problem = unknown("entry", name, self)
        if not isinstance(self._written, dict):
            why = "there is no such file" if self._written is None else "it is not a mapping of names to entries"
            problem = f"{why}, so no entry {name!r}."
        raise MissingEntryError(f"{self._source}: {problem}")

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def copy(self) -> dict[str, Any]:
        return {name: self[name] for name in self}

    def items(self) -> Any:
        return self.copy().items()

    def values(self) -> Any:
        return self.copy().values()


class Entry(dict[str, Any]):
    """One agent's or task's arguments. `items()`, by which `config=` is read, gives objects for all of them."""

    def __init__(self, resolver: Resolver, fields: Set[str], where: str, written: dict[str, Any]) -> None:
        super().__init__(written)
        self._resolver, self._where = resolver, f"{where}."
        now = {key for key in fields & _NAMES if not isinstance(written.get(key), dict)}
        self._later = fields - now
        self.update(self._resolved(now))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)

    def _resolved(self, keys: Set[str]) -> dict[str, Any]:
        return self._resolver.arguments({key: self[key] for key in self if key in keys}, self._where)

    def items(self) -> Any:
        arguments = self.copy()
        for key in self._later & self.keys():
            try:
                arguments |= self._resolved({key})
            except PlacedError as mistake:
                if not (now := reading.get(None)):
                    raise
                now.mistakes[key] = mistake
                del arguments[key]
        return arguments.items()
