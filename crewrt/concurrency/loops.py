"""Doing work on another thread's event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import anyio

from crewrt.concurrency.joining import Owned
from crewrt.concurrency.portal import blocked_loop

T = TypeVar("T")

ANSWER_SECONDS = 10


async def can_reach(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether `loop` would take up work from here. It would not if its thread is waiting for this one."""
    if loop is asyncio.get_running_loop():
        return True
    if loop is blocked_loop.get() or loop.is_closed():
        return False
    with anyio.move_on_after(ANSWER_SECONDS):  # it may be waiting in some way that only time reveals
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop))
        return True
    return False


async def on_loop(loop: asyncio.AbstractEventLoop, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Do `work` on `loop`, with the caller's context variables. If cancelled, stop it and wait for its cleanup."""
    if loop is asyncio.get_running_loop():
        return await work()
    ended: Future[None] = Future()
    started: list[Owned[T]] = []

    # These are tasks, not callbacks: where sniffio is installed, anyio finds no event loop outside a task.
    async def start() -> None:
        started.append(Owned(work))
        started[0].when_done(lambda: ended.set_result(None))

    async def cancel() -> None:
        started[0].cancel()

    loop.call_soon_threadsafe(lambda: loop.create_task(start()))
    waiting = asyncio.wrap_future(ended)
    try:
        await asyncio.shield(waiting)
    except asyncio.CancelledError:
        with suppress(RuntimeError), anyio.CancelScope(shield=True):  # the loop may have closed
            loop.call_soon_threadsafe(lambda: loop.create_task(cancel()))
            await asyncio.shield(waiting)
        raise
    return await started[0].result()
