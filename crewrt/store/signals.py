"""Signals: word for whoever has a run, or takes it next, which can be left without holding it."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from crewrt.errors import RunNotFoundError

if TYPE_CHECKING:
    from crewrt.store.base import Store


class Signal(NamedTuple):
    run_id: str
    name: str
    data: bytes = b""
    due: float = 0
    """The time before which it is not listed."""


class Due(NamedTuple):
    """A signal whose time has come."""

    run_id: str
    name: str
    is_held: bool
    """Someone alive holds the run."""


class Signals:
    """Kept in this process. A store that processes share gives a subclass that keeps them in the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_crew: dict[str, dict[tuple[str, str], Signal]] = {}
        self._by_run: dict[str, tuple[str, list[str]]] = {}
        self._lock = threading.Lock()

    async def send(self, crew: str, signals: Sequence[Signal]) -> None:
        """Keep them until they are dropped. Of two with one run and name, the first stands."""
        with self._lock:
            kept = self._by_crew.setdefault(crew, {})
            for signal in signals:
                owner, names = self._by_run.setdefault(signal.run_id, (crew, []))
                if owner == crew and signal.name not in names:
                    names.append(signal.name)
                    kept[signal.run_id, signal.name] = signal

    async def of(self, run_id: str) -> list[Signal]:
        """A run's signals, due or not."""
        with self._lock:
            crew, names = self._by_run.get(run_id, ("", []))
            return [self._by_crew[crew][run_id, name] for name in names]

    async def drop(self, signals: Sequence[Signal]) -> None:
        with self._lock:
            for signal in signals:
                crew, names = self._by_run.get(signal.run_id, ("", []))
                if signal.name in names:
                    names.remove(signal.name)
                    del self._by_crew[crew][signal.run_id, signal.name]
                if not names:
                    self._by_run.pop(signal.run_id, None)

    def erase(self, run_id: str) -> None:
        """For a store that keeps them here to call when it deletes a run, since an answer is a person's words."""
        with self._lock:
            crew, names = self._by_run.pop(run_id, ("", []))
            for name in names:
                del self._by_crew[crew][run_id, name]

    async def count(self, crew: str) -> int:
        """At least as many as `due` would list, and quickly."""
        return len(self._by_crew.get(crew, ()))

    async def due(self, crew: str) -> list[Due]:
        """Oldest first."""
        with self._lock:
            signals = [signal for signal in self._by_crew.get(crew, {}).values() if signal.due <= time.time()]
        found = []
        for signal in signals:
            is_held = False
            with suppress(RunNotFoundError):
                is_held = await self._store.in_progress(signal.run_id)
            found.append(Due(signal.run_id, signal.name, is_held))
        return found
