"""Calling user code, which may be sync or async."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextvars import ContextVar
from functools import partial
from inspect import isawaitable, iscoroutinefunction, isroutine
from typing import Any, TypeVar

from crewrt.concurrency.threads import in_thread

T = TypeVar("T")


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
