"""Working under gevent when it patches after crewrt was imported, as with `gunicorn --preload`."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")

_local_at_import = threading.local


def is_patched_late() -> bool:
    return threading.local is not _local_at_import


async def in_greenlet(function: Callable[..., T], *args: Any) -> T:
    """In place of anyio's worker threads, which as greenlets would all share the thread-local that it made earlier."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()  # a cancelled caller leaves it to finish

    def work() -> None:
        try:
            result.set_result(function(*args))
        except StopIteration as error:  # which a future cannot carry
            result.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), name="crewrt-worker", daemon=True).start()
    return await asyncio.wrap_future(result)
