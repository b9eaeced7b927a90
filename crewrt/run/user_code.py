"""Calling a tool, guardrail or callback, and seeing to the children that it starts."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import anyio

from crewrt.concurrency import call
from crewrt.errors import CrewError, RunPaused
from crewrt.journal.entries import Entry
from crewrt.journal.places import ChildPlace, Place
from crewrt.llm.direct import direct_sender
from crewrt.run.children import Children
from crewrt.run.direct_call import send_as_child
from crewrt.run.late import GRACE_SECONDS
from crewrt.run.opening import new_writer
from crewrt.run.run import Origin, Phase, Run, UserCall, calling

T = TypeVar("T")


def call_at(run: Run, place: Place[Entry], origin: Origin, function: Callable[..., Any], *args: Any) -> Awaitable[Any]:
    """Call the user's `function`, sync or async. What it starts is recorded beneath `place`."""
    return within(UserCall(run, place, origin), partial(call, function, *args))


async def within(user_call: UserCall, work: Callable[[], Awaitable[T]]) -> T:
    """Await user code, once the store holds everything that led up to it."""
    await user_call.run.flush()
    outer_call = calling.set(user_call)
    outer_sender = direct_sender.set(partial(send_as_child, user_call))
    try:
        result = await work()
    except BaseException as error:
        await _close(user_call, error)
        raise
    else:
        await _close(user_call, None)
    finally:
        direct_sender.reset(outer_sender)
        calling.reset(outer_call)
    return result


async def _close(user_call: UserCall, error: BaseException | None) -> None:
    """End the step. If a child paused or ran out of budget, raise that, whatever the user's code made of it."""
    cancelled = not isinstance(error, Exception | None)
    if user_call.course and (error or user_call.working or _is_replaying(user_call)):
        try:
            await _end_course(user_call, error)
        except asyncio.CancelledError as cancellation:
            user_call.course = None
            await _close(user_call, cancellation)
            raise
    is_stopped = cancelled or user_call.stops or (error and user_call.course)
    user_call.phase = Phase.STOPPED if is_stopped else Phase.OVER
    if not (user_call.counts or user_call.working or user_call.stops):
        return
    working = dict(user_call.working)
    if error is None and not user_call.stops:
        for child in working.values():
            if child:
                _set_free(child)
        working = {}
    try:
        if user_call.stops and not cancelled:  # cancelling the others would waste paid work
            for task in working:
                await task.wait()
    finally:
        for task in working:
            task.cancel()
        for task in working:
            await task.stop()
        user_call.run.state_of(Children).end_step(user_call.place, failed=error is not None or bool(user_call.stops))
    if user_call.stops and not cancelled:
        raise _one_stop(list(user_call.stops.values()))


async def _end_course(user_call: UserCall, error: BaseException | None) -> None:
    """Wait for the steps that a flow's code left at work: to their end if it returned, and a moment if it failed."""
    if error and user_call.course:
        user_call.phase = Phase.STOPPED
        user_call.course.errors.end(error)
    if not isinstance(error, Exception | None):
        return
    with anyio.move_on_after(None if error is None else GRACE_SECONDS):
        while True:
            waited = [task for task, child in user_call.working.items() if error or child is None]
            for task in waited:
                await task.wait()
            if not (waited or (error is None and _is_replaying(user_call))):
                return
            await asyncio.sleep(0)  # for whoever awaits it to take its next step


def _is_replaying(user_call: UserCall) -> bool:
    return bool(user_call.course and user_call.course.order and user_call.course.order.is_busy)


def _one_stop(stops: list[CrewError]) -> CrewError:
    questions = []
    for stop in stops:
        if not isinstance(stop, RunPaused):
            return stop
        questions += stop.questions
    return RunPaused(list({question.id: question for question in questions}.values()))


def _set_free(child: Run) -> None:
    """A child that outlives its step becomes a run of its own, with all that it has recorded."""
    call, place = child.caller, child.link
    is_ending = child.kickoff is not None and child.journal.tree[child.kickoff].status != "running"
    if call is None or is_ending:
        return
    if place:
        journal = call.run.journal
        link = journal.tree[place]
        if child.is_shared and not child.finished:
            journal.move_child(ChildPlace(link.home or place), new_writer(child))
            link.separate = True
        link.outlived = True
        journal.put(place, link)
    child.caller = child.link = None
