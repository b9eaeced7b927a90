"""A time limit for work that is done very often, and nearly always ends long before it.

A timer for each took 4% of a run. The loop also keeps a cancelled timer for a while, and with it the whole run that
set it. So far deadlines share one timer, and a deadline gets its own only once it is near.
"""

import asyncio
from collections.abc import Awaitable
from contextvars import Context
from typing import Any
from weakref import WeakValueDictionary

CHECK_SECONDS = 5.0

_far: WeakValueDictionary[asyncio.AbstractEventLoop, set["Deadline"]] = WeakValueDictionary()
"""The deadlines that wait for each loop's next check. That timer holds the set, so it goes when the loop is closed."""


class Deadline:
    """Use it as `asyncio.timeout(seconds)`: `async with` raises TimeoutError once the time is up."""

    __slots__ = ("_loop", "_seconds", "_timeout", "_waiting", "_when")

    def __init__(self, seconds: float) -> None:
        self._loop, self._seconds = asyncio.get_running_loop(), seconds
        self._waiting: set[Deadline] | None = None

    def __aenter__(self) -> Awaitable[object]:
        self._timeout = asyncio.Timeout(self._schedule(self._seconds))
        return self._timeout.__aenter__()

    def __aexit__(self, *raised: Any) -> Awaitable[bool | None]:
        self._stop_waiting()
        return self._timeout.__aexit__(*raised)

    def expired(self) -> bool:
        return self._timeout.expired()

    def left(self) -> float:
        """In seconds."""
        return self._when - self._loop.time()

    def reset(self, seconds: float) -> None:
        """Allow this long from now, which may be for ever."""
        self._stop_waiting()
        self._timeout.reschedule(self._schedule(seconds))

    def _schedule(self, seconds: float) -> float | None:
        """Gives the time for a timer of its own, if it is too near to wait for the next check."""
        self._when = self._loop.time() + seconds
        if seconds <= 2 * CHECK_SECONDS:
            return self._when
        self._waiting = _far.get(self._loop)
        if self._waiting is None:
            self._waiting = _far[self._loop] = set()
            self._loop.call_later(CHECK_SECONDS, _check, self._loop, self._waiting, context=Context())
        self._waiting.add(self)
        return None

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.discard(self)


def _check(loop: asyncio.AbstractEventLoop, waiting: set[Deadline]) -> None:
    del _far[loop]
    for deadline in list(waiting):
        deadline.reset(deadline.left())
