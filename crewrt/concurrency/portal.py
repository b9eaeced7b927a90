"""The loop thread behind every blocking call."""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context, ContextVar
from typing import Any, TypeVar

from crewrt.errors import DefinitionError

T = TypeVar("T")

_SHUTDOWN_SECONDS = 5
_POLL_SECONDS = 0.2  # Windows does not interrupt a lock for Ctrl-C

blocked_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("blocked_loop", default=None)
"""Inside `run_sync`'s work: the loop, if any, that stands still until the work is done."""


class _Portal:
    def __init__(self) -> None:
        self.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop = self.runner.get_loop()
        self.stopping = asyncio.Event()
        self.tasks: set[asyncio.Task[None]] = set()
        self.thread = threading.Thread(target=Context().run, args=(self._serve,), name="crewrt-loop", daemon=True)
        self.lock_kind = threading.Lock
        """gevent replaces this. A loop from before then cannot run the greenlets that its new threads would be."""

    def _serve(self) -> None:
        try:
            self.runner.run(self.stopping.wait(), context=Context())
        finally:
            # Python may refuse the thread with which asyncio shuts down its executor this late in an exit.
            with suppress(RuntimeError):
                self.runner.close()


_portal: _Portal | None = None
_starting = threading.Lock()
_inherited: list[_Portal | None] = []


def _get_portal() -> _Portal:
    global _portal
    with _starting:
        if _portal is not None and _portal.lock_kind is threading.Lock:
            return _portal
        _inherited.append(_portal)
        portal = _portal = _Portal()
    try:
        portal.thread.start()  # outside the lock, since under gevent this lets other callers run
    except RuntimeError:
        _portal = None
        raise
    return portal


def can_wait_for(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether `run_sync` reaches `loop` from here: it is the loop thread's, alive, and the caller is another thread."""
    if _portal is None or loop is not _portal.loop:
        return False
    return _portal.thread.is_alive() and _portal.thread is not threading.current_thread()


def run_sync(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run `work` on the loop thread, with the caller's context variables, and wait for it.

    Ctrl-C cancels the work and waits for its cleanup; a second Ctrl-C stops waiting.
    """
    portal = _get_portal()
    if portal.thread is threading.current_thread():
        raise DefinitionError(
            "A blocking crewrt call was made from async code inside a run, where it would wait for itself. "
            "Await its async form (akickoff, acall, arun, arecall), or make the calling function a plain def."
        )
    finished = threading.Lock()
    finished.acquire()
    outcome: list[tuple[Any, BaseException | None]] = []
    started: list[asyncio.Task[None]] = []
    callers_loop = asyncio._get_running_loop()
    if callers_loop is portal.loop:  # under gevent, every greenlet sees the loop that one of them runs
        callers_loop = None

    async def attend() -> None:
        blocked_loop.set(callers_loop)
        try:
            outcome.append((await work(), None))
        except BaseException as error:
            outcome.append((None, error))

    def ended(task: asyncio.Task[None]) -> None:
        portal.tasks.discard(task)
        outcome.append((None, asyncio.CancelledError()))  # read only if it was cancelled before it began
        finished.release()

    def start() -> None:
        started.append(portal.loop.create_task(attend()))
        portal.tasks.add(started[0])
        started[0].add_done_callback(ended)

    def cancel() -> None:
        if started:
            started[0].cancel()
        else:
            outcome.append((None, None))
            finished.release()

    def wait() -> None:
        while not (finished.acquire(timeout=_POLL_SECONDS) or outcome):
            pass

    try:
        portal.loop.call_soon_threadsafe(start)
        wait()
    except BaseException:
        portal.loop.call_soon_threadsafe(cancel)
        wait()
        raise
    value, error = outcome[0]
    if error is not None:
        raise error
    return value  # type: ignore[no-any-return]


@atexit.register
def _shut_down() -> None:
    if _portal is not None:
        _portal.loop.call_soon_threadsafe(_portal.stopping.set)
        _portal.thread.join(_SHUTDOWN_SECONDS)


def _forget() -> None:
    """The loop thread does not exist in a forked child. Its loop is kept, since closing it would upset the parent's."""
    global _portal, _starting
    _inherited.append(_portal)
    _portal, _starting = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
