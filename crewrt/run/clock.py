"""Time limits that stand still while a person is being asked."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import anyio


class Clock:
    def __init__(self, scope: anyio.CancelScope) -> None:
        self._scope = scope
        self._left = 0.0
        self._stops = 0

    @contextmanager
    def stopped(self) -> Iterator[None]:
        if not self._stops:
            self._left = self._scope.deadline - anyio.current_time()
            self._scope.deadline = math.inf
        self._stops += 1
        try:
            yield
        finally:
            self._stops -= 1
            if not self._stops:
                self._scope.deadline = anyio.current_time() + self._left


clocks: ContextVar[tuple[Clock, ...]] = ContextVar("clocks", default=())
"""The limits that the current work is under, in this run and those above it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[anyio.CancelScope]:
    """`anyio.move_on_after`, less any time spent in `clocks_stopped`."""
    with anyio.move_on_after(seconds) as scope:
        token = clocks.set((*clocks.get(), Clock(scope)))
        try:
            yield scope
        finally:
            clocks.reset(token)


@contextmanager
def clocks_stopped() -> Iterator[None]:
    with ExitStack() as stack:
        for clock in clocks.get():
            stack.enter_context(clock.stopped())
        yield
