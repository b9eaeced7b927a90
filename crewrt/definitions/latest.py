"""Which run `task.output` and `crew.usage_metrics` show, without a run ever writing to a definition."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

from crewrt.errors import AmbiguousRunError
from crewrt.llm import RateLimit
from crewrt.validation import Definition

T = TypeVar("T")
V = TypeVar("V")

REMEMBERED_RUNS = 32
REMEMBERED_SCOPES = 256

_UNKNOWN = ""  # no scope has this name


class Latest:
    """A definition's runs in one `memory_scope`."""

    __slots__ = ("active", "overlapped", "value")

    def __init__(self) -> None:
        self.active = 0
        self.overlapped = False
        self.value: Any = None


class Tracker:
    """What the runs of one definition have in common. A copy of the definition starts afresh."""

    __slots__ = ("active", "crew", "known", "last", "limit", "overlapped", "owner", "placed", "rpm", "scopes", "token")

    def __init__(self) -> None:
        self.token = object()
        """Stands for the definition, without keeping it or its outputs alive."""
        self.active = 0
        self.overlapped = False
        self.scopes: dict[str | None, Latest] = {}
        self.last: tuple[threading.Thread | None, str | None] = (None, None)
        """The thread whose event loop made the latest run, and that run's scope."""
        self.placed: tuple[str | None, str] = (None, "")
        self.crew: object = None
        """The token of the crew that placed this task."""
        self.owner: str | None = None
        self.rpm: int | None = None
        self.limit: tuple[RateLimit, ...] = ()
        self.known: dict[object, tuple[object, Any]] = {}

    def derived(self, build: Callable[[V], T], value: V) -> T:
        """`build(value)`, which the runs share until the definition is edited. Nobody may change it."""
        known = self.known.get(build)
        if known is None or known[0] != value:
            known = self.known[build] = value, build(value)
        result: T = known[1]
        return result

    def limits(self, rpm: int | None, *name: str) -> tuple[RateLimit, ...]:
        """The one limit that all the runs share, if there is one. Other processes know it by `name`."""
        if rpm != self.rpm:
            with _lock:
                if rpm != self.rpm:
                    self.limit, self.rpm = (RateLimit(rpm, repr(name)),) if rpm else (), rpm
        return self.limit

    def value(self, what: str) -> Any:
        """What the caller's own run gave, else the only run in the caller's scope that it can mean."""
        inside = _inside.get()
        view = next((view for view in reversed(_views.get()) if self in view.values and view.shows_to(inside)), None)
        if view and not view.is_stale(self.overlapped):
            return view.values[self]
        latest = self.scopes.get(inside.scope if inside else self._callers_scope(view)) or Latest()
        if latest.overlapped or (self.overlapped and not inside):
            raise AmbiguousRunError(
                f"{what} cannot tell which run you mean: several ran at once, and none from here. "
                "Read it from the result that kickoff returned (result.tasks_output, result.token_usage)."
            )
        return latest.value

    def _callers_scope(self, view: "View | None") -> str | None:
        thread, scope = self.last
        if thread is threading.current_thread() and asyncio._get_running_loop() is None:  # it used asyncio.run
            return scope
        return view.scope if view else None

    def enter(self, scope: str | None) -> None:
        latest = self.scopes[scope] = self.scopes.pop(scope, Latest())  # it moves to the end, as the newest
        latest.overlapped |= latest.active > 0
        latest.active += 1
        if len(self.scopes) > REMEMBERED_SCOPES + self.active:
            del self.scopes[next(name for name, old in self.scopes.items() if name and not old.active)]

    def forget(self, scope: str) -> None:
        if latest := self.scopes.get(scope):
            latest.value = None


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

    def share_runs_with(self, other: "Tracked") -> None:
        """Make this one's runs count as `other`'s."""
        _slot.__set__(self, other.tracker)


class View:
    """One run's values, made the latest in the context that creates it."""

    __slots__ = ("caller", "finished", "followed", "followed_on_new_loop", "outer", "scope", "thread", "values")

    def __init__(self, crew: Tracker, tasks: Iterable[Tracker]) -> None:
        self.values: dict[Tracker, Any] = dict.fromkeys((crew, *tasks))
        self.finished = False
        self.scope: str | None = _UNKNOWN
        self.outer = _inside.get()
        loop = asyncio._get_running_loop()
        self.thread = threading.current_thread() if loop and not self.outer else None
        self.caller = threading.get_ident(), id(loop)
        self.followed = self.followed_on_new_loop = False
        kept = []
        for view in _views.get()[-REMEMBERED_RUNS:]:
            if crew in view.values:
                view.followed = True
                view.followed_on_new_loop |= view.caller[0] == self.caller[0] and view.caller != self.caller
            else:
                kept.append(view)
        _views.set((*kept, self))

    def shows_to(self, reader: "View | None") -> bool:
        """Code inside a run sees that run, the runs that it started, and others of its scope."""
        return reader is None or reader is self or reader is self.outer or self.scope == reader.scope != _UNKNOWN

    def is_stale(self, overlapped: bool) -> bool:
        """Whether the caller has made a later run from a copy of its context, where that run's view stayed.

        Under `asyncio.run` it has. A task that it started counts too, if runs have only followed one another.
        """
        return self.finished and (self.followed_on_new_loop or (self.followed and not overlapped))

    def begin(self) -> None:
        """Called in the run's own task."""
        _inside.set(self)
        with _lock:
            for tracker in self.values:
                tracker.overlapped |= tracker.active > 0
                tracker.active += 1

    def enter(self, scope: str | None) -> None:
        """Called once the run's scope is known, which for a resumed run takes its record."""
        with _lock:
            self.scope = scope
            for tracker in self.values:
                tracker.enter(scope)

    def end(self) -> None:
        with _lock:
            self.finished = True
            for tracker, value in self.values.items():
                tracker.active -= 1
                if latest := tracker.scopes.get(self.scope):
                    latest.active -= 1
                    latest.value = None if latest.overlapped else value
                    tracker.last = self.thread, self.scope


_slot = vars(Tracked)["_tracker"]
_views: ContextVar[tuple[View, ...]] = ContextVar("views", default=())
_inside: ContextVar[View | None] = ContextVar("inside", default=None)
_lock = threading.Lock()
