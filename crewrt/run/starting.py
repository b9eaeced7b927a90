"""Giving a run a task of its own, on the event loop of the run that it is a child of."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

import anyio

from crewrt import log
from crewrt.collector import crowd
from crewrt.concurrency import limit_threads
from crewrt.concurrency.joining import Owned
from crewrt.concurrency.loops import can_reach, on_loop
from crewrt.llm.direct import direct_sender
from crewrt.outputs import StreamChunk
from crewrt.run.attending import attend
from crewrt.run.clock import clocks
from crewrt.run.run import Phase, Run, Sink, UserCall, calling, running

T = TypeVar("T")
Work = Callable[[], Coroutine[Any, Any, T]]


async def start(run: Run, work: Work[T]) -> T:
    """Do a run's `work`. The task is cancelled only through an anyio scope, so its ending cannot be cut short."""
    call = calling.get()
    if call is None or call.phase is Phase.OVER:
        crowd.enter(run)
        try:
            return await Owned(partial(_enter, run, work)).result()
        finally:
            crowd.leave(run)
    if call.phase is Phase.STOPPED:
        raise asyncio.CancelledError
    if not await can_reach(call.run.loop):
        run.caller, run.isolated = call, True
        return await Owned(partial(_enter, run, work)).result()
    if run.sink and call.run.loop is not asyncio.get_running_loop():
        run.sink = partial(_send_back, asyncio.get_running_loop(), run.sink)
    return await on_loop(call.run.loop, partial(_start_child, run, work, call))


async def _start_child(run: Run, work: Work[T], call: UserCall) -> T:
    if call.phase is not Phase.OPEN:  # it ended while this was on its way here
        return await start(run, work)
    run.caller = call
    if call.course:
        await anyio.lowlevel.checkpoint_if_cancelled()
        call.course.errors.go_on()
    return await attend(call, Owned(partial(_enter, run, work)), lambda: run.link, run)


def _enter(run: Run, work: Work[T]) -> Coroutine[Any, Any, T]:
    """Set the task's own context, and hand back the work to await in it."""
    run.loop, run.outer = asyncio.get_running_loop(), running.get()
    running.set(run)
    if run.outer:
        calling.set(None)
        direct_sender.set(None)
        if run.caller is None or run.isolated:
            clocks.set(())
    limit_threads()
    log.bind(run_id=run.caller.run.id if run.caller else run.id)
    return work()


async def _send_back(loop: asyncio.AbstractEventLoop, sink: Sink, chunks: list[StreamChunk]) -> None:
    async def send() -> None:
        await sink(chunks)

    await on_loop(loop, send)


def _leave_parent_behind() -> None:
    """A forked process has no event loop of its parent's to work on."""
    calling.set(None)
    direct_sender.set(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent_behind)
