"""The points at which an evaluation keeps its runs, and all that they start, away from the real world."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol


class Isolation(Protocol):
    """While there is one, nothing is saved to memory or as a flow's state. `evaluation/trial.py` has the rest."""

    model: Any
    """The model in place of all others, or None."""
    writes_files: bool
    """Whether tasks write their `output_file`."""

    def options(self, given: Any) -> Any:
        """A kickoff's options, with a store and ids that no other run shares."""

    def tools(self, offered: Sequence[Any]) -> list[Any]:
        """The tools to call in place of these. Raises UnsafeToolsError."""

    def step(self, step: Any, arguments: Sequence[Any]) -> Callable[..., Any]:
        """The function to call for a flow's step. Raises UnsafeToolsError."""

    def callback(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Likewise for a callback."""

    def method(self, flow: Any, name: str) -> Callable[..., Any]:
        """Likewise for a Flow's method."""


_current: ContextVar[Isolation | None] = ContextVar("isolation")
_for_strays: list[Isolation | None] = [None]


def current_isolation() -> Isolation | None:
    return _current.get(_for_strays[-1])


def screened(callback: Callable[..., Any]) -> Callable[..., Any]:
    """The callback itself, unless an evaluation has a stand-in for it."""
    isolation = current_isolation()
    return isolation.callback(callback) if isolation else callback


@contextmanager
def isolated(isolation: Isolation | None) -> Iterator[None]:
    token = _current.set(isolation)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def strays_isolated(isolation: Isolation) -> Iterator[None]:
    """Cover the threads that inherit no context, too. This is only for a process that does nothing else."""
    _for_strays.append(isolation)
    try:
        yield
    finally:
        _for_strays.pop()
