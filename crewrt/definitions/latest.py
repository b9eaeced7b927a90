"""Which run `task.output` and `crew.usage_metrics` show, without a run ever writing to a definition."""

import asyncio
import threading
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from crewrt.errors import AmbiguousRunError
from crewrt.llm import RateLimit
from crewrt.validation import Definition

REMEMBERED_RUNS = 32


class Tracker:
    """What the runs of one definition have in common. A copy of the definition starts afresh."""

    __slots__ = ("active", "latest", "limit", "overlapped", "placed", "rpm")

    def __init__(self) -> None:
        self.active = 0
        self.overlapped = False
        self.latest: Any = None
        self.placed: tuple[str | None, str] = (None, "")
        self.rpm: int | None = None
        self.limit: tuple[RateLimit, ...] = ()

    def limits(self, rpm: int | None) -> tuple[RateLimit, ...]:
        """The one limit that all the runs share, if there is one."""
        if rpm != self.rpm:
            with _lock:
                if rpm != self.rpm:
                    self.limit, self.rpm = (RateLimit(rpm),) if rpm else (), rpm
        return self.limit

    def value(self, what: str) -> Any:
        """What the caller's own run gave, else the only run that it can mean."""
        view = next((view for view in reversed(_views.get()) if self in view.values), None)
        if view and not view.is_stale(self.overlapped):
            return view.values[self]
        if self.overlapped:
            raise AmbiguousRunError(
                f"{what} cannot tell which run you mean: several ran at once, and none from here. "
                "Read it from the result that kickoff returned (result.tasks_output, result.token_usage)."
            )
        return self.latest


class Tracked(Definition):
    """A definition that is itself and no other, whatever its fields hold."""

    __slots__ = ("_tracker",)
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def tracker(self) -> Tracker:
        try:
            return _slot.__get__(self)  # type: ignore[no-any-return]
        except AttributeError:
            with _lock:
                if not hasattr(self, "_tracker"):
                    _slot.__set__(self, Tracker())
            return self.tracker


class View:
    """One run's values, made the latest in the context that creates it."""

    __slots__ = ("caller", "finished", "followed", "followed_on_new_loop", "values")

    def __init__(self, crew: Tracker, tasks: Iterable[Tracker]) -> None:
        self.values: dict[Tracker, Any] = dict.fromkeys((crew, *tasks))
        self.finished = False
        self.caller = threading.get_ident(), id(asyncio._get_running_loop())
        self.followed = self.followed_on_new_loop = False
        kept = []
        for view in _views.get()[-REMEMBERED_RUNS:]:
            if crew in view.values:
                view.followed = True
                view.followed_on_new_loop |= view.caller[0] == self.caller[0] and view.caller != self.caller
            else:
                kept.append(view)
        _views.set((*kept, self))

    def is_stale(self, overlapped: bool) -> bool:
        """Whether the caller has made a later run from a copy of its context, where that run's view stayed.

        Under `asyncio.run` it has. A task that it started counts too, if runs have only followed one another.
        """
        return self.finished and (self.followed_on_new_loop or (self.followed and not overlapped))

    def begin(self) -> None:
        with _lock:
            for tracker in self.values:
                tracker.overlapped |= tracker.active > 0
                tracker.active += 1

    def end(self) -> None:
        with _lock:
            self.finished = True
            for tracker, value in self.values.items():
                tracker.active -= 1
                tracker.latest = None if tracker.overlapped else value


_slot = vars(Tracked)["_tracker"]
_views: ContextVar[tuple[View, ...]] = ContextVar("views", default=())
_lock = threading.Lock()
