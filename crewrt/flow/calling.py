"""How a step, a flow or `ask` is called: awaited in async code, and as a plain call anywhere else."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

import anyio

from crewrt.concurrency import Exit, limit_threads, run_sync
from crewrt.concurrency.loops import can_reach, on_loop
from crewrt.errors import DefinitionError
from crewrt.journal.classes import Classes
from crewrt.journal.entries import StepRun
from crewrt.journal.places import Place
from crewrt.run.course import Course
from crewrt.run.ordering import Span, spans_by_parent
from crewrt.run.run import Origin, Phase, Run, UserCall

T = TypeVar("T")
Work = Callable[[], Coroutine[Any, Any, T]]


def flow_call(run: Run, place: Place[StepRun], classes: Classes, parent: UserCall | None = None) -> UserCall:
    """For a flow's body, a method or a step. A step in a tool counts for that tool's task."""
    call = UserCall(run, place, parent.origin if parent else Origin())
    call.streams = parent.streams if parent else True
    call.course = Course(run.journal, classes, run.state_of(_spans).get(place, ()) if run.resumed else ())
    return call


async def call_to_end(call: UserCall, work: Callable[[], Awaitable[T]], *, is_step: bool = False) -> T:
    """The result of a flow's body, a method or a step, unless it forgot an `await` or swallowed its cancellation."""
    course = call.course
    assert course is not None
    value = await work()
    if course.errors.has_met_cancellation:
        await anyio.lowlevel.checkpoint_if_cancelled()
    if course.unawaited or not is_step:  # a turn of the loop would add a third to the cost of every step
        await _let_tasks_start()
    for name, coroutine in course.unawaited.values():
        if inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED:  # else it was cancelled before it began
            coroutine.close()
            raise DefinitionError(
                f"{name} was called in async code and never awaited, so it did not run. Write `await`."
            )
    return value


async def _let_tasks_start() -> None:
    """So that the steps of tasks which the code has only just made are known, and waited for."""
    with anyio.CancelScope(shield=True):  # the code has returned, so its result must not be lost
        await asyncio.sleep(0)


def awaited_or_done(name: str, call: UserCall | None, work: Work[T]) -> Any:
    """A coroutine, if this thread has an event loop; else what the work gives. In a `call`, it is done on its loop."""
    if asyncio._get_running_loop() is not None:
        if call is None:
            return work()
        token = object()
        coroutine = _awaited(name, call, token, work)
        if call.course:
            call.course.unawaited[token] = name, coroutine
        return coroutine
    if call is None:
        return run_sync(work)
    _check_open(name, call)
    try:
        return asyncio.run_coroutine_threadsafe(_from_thread(work), call.run.loop).result()
    except CancelledError:
        raise asyncio.CancelledError from None


async def _awaited(name: str, call: UserCall, token: object, work: Work[T]) -> T:
    if call.course:
        del call.course.unawaited[token]
    _check_open(name, call)
    if call.run.loop is asyncio.get_running_loop():
        return await _keeping_exits(work)
    if not await can_reach(call.run.loop):
        raise DefinitionError(f"{name} cannot be recorded, because its flow's event loop is blocked. Use `await`.")
    return await on_loop(call.run.loop, partial(_from_thread, work))


def _check_open(name: str, call: UserCall) -> None:
    if call.phase is Phase.STOPPED:
        raise asyncio.CancelledError
    if call.phase is Phase.OVER:
        raise DefinitionError(f"{name} was called after the code that started it had returned. Await it there.")


async def _from_thread(work: Work[T]) -> T:
    limit_threads()  # or threads that wait for their steps could leave none for them
    return await _keeping_exits(work)


async def _keeping_exits(work: Work[T]) -> T:
    try:
        return await work()
    except (SystemExit, KeyboardInterrupt) as error:  # in a task of the user's, it would stop the event loop
        raise Exit(error) from None


def _spans(run: Run) -> dict[str, list[Span]]:
    return spans_by_parent(run.journal.tree)
