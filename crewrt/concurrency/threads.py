"""The threads in which blocking code runs.

anyio's own pool takes four more turns of the event loop for each call, which was a tenth of a run with tools. Those of
`concurrent.futures` are joined at exit, so one hung tool would keep the process alive.
"""

import asyncio
import os
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, NamedTuple, TypeVar

import anyio
from anyio.lowlevel import EventLoopToken, current_token

T = TypeVar("T")

THREADS_PER_RUN = 40

_IDLE_SECONDS = 10

_anyio_locals = getattr(sys.modules.get("anyio._core._eventloop"), "threadlocals", threading.local())
"""Where `anyio.from_thread` looks for a worker's loop. anyio has no public way to set it, so it may move."""


class _Job(NamedTuple):
    context: Context
    function: Callable[..., Any]
    args: tuple[Any, ...]
    allowance: anyio.Semaphore
    future: asyncio.Future[Any]
    token: EventLoopToken


_idle: dict["queue.SimpleQueue[_Job]", None] = {}
"""The inbox of each thread that has no work. Whoever takes one out must put a job in it."""
_allowance: ContextVar[list[anyio.Semaphore]] = ContextVar("allowance")


def limit_threads() -> None:
    """Give this context its own allowance of threads, so that runs nested in tools cannot starve each other."""
    _allowance.set([])


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run blocking code in a worker thread. If cancelled, return at once and leave it to finish."""
    slot = _allowance.get([])
    if not slot:
        slot.append(anyio.Semaphore(THREADS_PER_RUN, fast_acquire=True))
    token = current_token()
    await slot[0].acquire()
    context = copy_context()
    context.run(limit_threads)  # a loop that the function starts cannot share this one's semaphore
    if sniffio := sys.modules.get("sniffio"):  # or `anyio.run` would refuse to start a loop in the thread
        context.run(sniffio.current_async_library_cvar.set, None)
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    try:
        _free_inbox().put(_Job(context, function, args, slot[0], future, token))
    except RuntimeError:  # the system allows no more threads
        slot[0].release()
        raise
    try:
        return await future
    finally:
        del future  # which holds any error, whose traceback holds this frame


def _free_inbox() -> "queue.SimpleQueue[_Job]":
    try:
        return _idle.popitem()[0]
    except KeyError:
        inbox: queue.SimpleQueue[_Job] = queue.SimpleQueue()
    threading.Thread(target=Context().run, args=(_serve, inbox), name="crewrt-worker", daemon=True).start()
    return inbox


def _serve(inbox: "queue.SimpleQueue[_Job]") -> None:
    while True:
        try:
            _work(inbox.get(timeout=_IDLE_SECONDS), inbox)
        except queue.Empty:
            with suppress(KeyError):  # a job is on its way
                del _idle[inbox]
                return


def _work(job: _Job, inbox: "queue.SimpleQueue[_Job]") -> None:
    value = None
    error: BaseException | None = None
    vars(_anyio_locals).update(current_token=job.token, current_cancel_scope=None)
    try:
        value = job.context.run(job.function, *job.args)
    except StopIteration as stop:  # which a future cannot carry
        error = RuntimeError(repr(stop))
    except BaseException as raised:
        error = raised
    vars(_anyio_locals).pop("current_token", None)
    _idle[inbox] = None  # first, so that the caller's next job finds this thread
    with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
        job.future.get_loop().call_soon_threadsafe(_settle, job, value, error)
    del job, error  # as above


def _settle(job: _Job, value: object, error: BaseException | None) -> None:
    job.allowance.release()
    if job.future.cancelled():
        return
    if error is None:
        job.future.set_result(value)
    else:
        job.future.set_exception(error)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
