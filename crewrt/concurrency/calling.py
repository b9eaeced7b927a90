"""Calling user code, which may be sync or async."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextvars import ContextVar
from functools import partial
from inspect import isawaitable, iscoroutinefunction, isroutine
from typing import Any, TypeVar

import anyio

from crewrt.concurrency.greenlets import in_greenlet, is_patched_late

T = TypeVar("T")

THREADS_PER_RUN = 40

_limiter: ContextVar[list[anyio.CapacityLimiter]] = ContextVar("limiter")


class Exit(BaseException):
    """Carries user code's SystemExit or KeyboardInterrupt out of a task, where asyncio would stop the loop."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


class ThreadWatch:
    """Keeps the outcome of a sync function, which its thread goes on with even if its caller is cancelled."""

    outcome: Future[Any] | None = None
    """Set once the function has been handed to a thread. If it can still be cancelled, the function never runs."""

    def wrap(self, work: Callable[[], T]) -> Callable[[], T]:
        outcome = self.outcome = Future()

        def watched() -> T:
            if not outcome.set_running_or_notify_cancel():
                raise CancelledError
            try:
                value = work()
            except BaseException as error:
                outcome.set_exception(error)
                raise
            outcome.set_result(value)
            return value

        return watched


thread_watch: ContextVar[ThreadWatch | None] = ContextVar("thread_watch", default=None)
"""For the next `call` alone."""


def limit_threads() -> None:
    """Give this context its own allowance of threads, so that runs nested in tools cannot starve each other."""
    _limiter.set([])


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run blocking code in a worker thread. If cancelled, return at once and leave it to finish."""
    slot = _limiter.get([])
    if not slot:
        slot.append(anyio.CapacityLimiter(THREADS_PER_RUN))
    if is_patched_late():
        async with slot[0]:
            return await in_greenlet(function, *args)
    return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=True, limiter=slot[0])


def _is_async(function: Callable[..., Any]) -> bool:
    return iscoroutinefunction(function) or (not isroutine(function) and iscoroutinefunction(type(function).__call__))


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await `function`, or run it in a thread with the caller's context variables."""
    if watch := thread_watch.get():
        thread_watch.set(None)
    try:
        if _is_async(function):
            return await function(*args, **kwargs)
        work = partial(function, *args, **kwargs)
        result = await in_thread(watch.wrap(work) if watch else work)
        return await result if isawaitable(result) else result
    except (SystemExit, KeyboardInterrupt) as error:
        raise Exit(error) from None
