"""Time limits for work that is done very often, and nearly always ends long before them.

A timer for each took 3% of a run. The loop also keeps a cancelled timer for a while, and with it the whole run that
set it. So distant limits share one timer, and a limit gets its own only once it is near.
"""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from contextvars import Context
from typing import Any
from weakref import WeakValueDictionary

import anyio

CHECK_SECONDS = 5.0

_far: WeakValueDictionary[int, set["_Limit"]] = WeakValueDictionary()
"""The limits that wait for each loop's next check. Only that check's timer keeps the set.

The key is the loop's id, so that a loop that is dropped without being closed can still be collected.
"""


class _Limit(ABC):
    __slots__ = ("_loop", "_seconds", "_waiting", "_when")

    def __init__(self, seconds: float) -> None:
        self._loop, self._seconds = asyncio.get_running_loop(), seconds
        self._waiting: set[_Limit] | None = None

    def left(self) -> float:
        """In seconds."""
        return self._when - self._loop.time()

    def reset(self, seconds: float) -> None:
        """Allow this long from now, which may be for ever."""
        self._stop_waiting()
        self._set_timer(self._schedule(seconds))

    @abstractmethod
    def _set_timer(self, when: float | None) -> None:
        """Replace its own timer. None is for no timer."""

    def _schedule(self, seconds: float) -> float | None:
        """Gives the time for a timer of its own, if it is too near to wait for the next check."""
        self._when = self._loop.time() + seconds
        if seconds <= 2 * CHECK_SECONDS:
            return self._when
        self._waiting = _far.get(id(self._loop))
        if self._waiting is None:
            self._waiting = _far[id(self._loop)] = set()
            self._loop.call_later(CHECK_SECONDS, _check, self._loop, self._waiting, context=Context())
        self._waiting.add(self)
        return None

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.discard(self)


class Deadline(_Limit):
    """Use it as `asyncio.timeout(seconds)`: `async with` raises TimeoutError once the time is up."""

    __slots__ = ("_timeout",)

    def __aenter__(self) -> Awaitable[object]:
        self._timeout = asyncio.Timeout(self._schedule(self._seconds))
        return self._timeout.__aenter__()

    def __aexit__(self, *raised: Any) -> Awaitable[bool | None]:
        self._stop_waiting()
        return self._timeout.__aexit__(*raised)

    def expired(self) -> bool:
        return self._timeout.expired()

    def _set_timer(self, when: float | None) -> None:
        self._timeout.reschedule(when)


class MoveOnAfter(_Limit):
    """Use it as `anyio.move_on_after(seconds)`. Unlike a `Deadline`, it respects shields and stops a hung cleanup."""

    __slots__ = ("_scope",)

    def __init__(self, seconds: float, *, shield: bool = False) -> None:
        super().__init__(seconds)
        self._scope = anyio.CancelScope(shield=shield)

    def __enter__(self) -> None:
        self._scope.__enter__()
        self.reset(self._seconds)

    def __exit__(self, *raised: Any) -> bool:
        self._stop_waiting()
        return self._scope.__exit__(*raised)

    def _set_timer(self, when: float | None) -> None:
        self._scope.deadline = math.inf if when is None else when


def _check(loop: asyncio.AbstractEventLoop, waiting: set[_Limit]) -> None:
    del _far[id(loop)]
    for limit in list(waiting):
        limit.reset(limit.left())
