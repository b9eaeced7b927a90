"""Waiting, on behalf of user code, for something that it started: a run, a model call, a step or a question."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import anyio

from crewrt.concurrency.joining import Owned
from crewrt.errors import RunPaused
from crewrt.journal.entries import Entry
from crewrt.journal.places import Place
from crewrt.run.late import GRACE_SECONDS
from crewrt.run.run import Phase, Run, UserCall

if TYPE_CHECKING:  # slow to import, and only flows have one
    from crewrt.run.course import Course

T = TypeVar("T")

CATCH_UP_SECONDS = 1
_SETTLE_SECONDS = 0.02


def go_on(call: UserCall) -> None:
    """User code is starting something. Raises if it has been stopped, even if it caught that."""
    if call.phase is Phase.STOPPED:
        raise asyncio.CancelledError
    for stop in call.stops.values():
        raise stop
    if call.course:
        call.course.errors.go_on()


async def repeat_error(call: UserCall, place: Place[Entry]) -> None:
    """Raise what the work at `place` did, in its turn, if a flow's code went on from that."""
    if call.course is None:
        return
    try:
        await call.course.errors.repeat(place)
    except Exception:
        await call.course.wait_for_turn(place)
        raise
    if call.phase is not Phase.OPEN:  # it ended while this waited to be cancelled
        raise asyncio.CancelledError


async def attend(
    call: UserCall,
    task: Owned[T],
    place: Callable[[], Place[Entry] | None],
    child: Run | None = None,
    *,
    is_unsafe: bool = False,
) -> T:
    """The result of `task`, which works at `place`, or for a `child` run at the place that it finds."""
    course, began = call.course, time.time()
    call.working[task] = child
    if course is None:
        try:
            return await task.result()
        finally:
            del call.working[task]
    try:
        value = await _result_in_course(call, course, task, is_unsafe=is_unsafe)
    except RunPaused as pause:
        await _hold(call, course, pause)
        raise
    except (Exception, asyncio.CancelledError) as error:
        if (failed := place()) and error not in call.stops.values():
            if isinstance(error, Exception):
                await course.wait_for_turn(failed)
            course.note_error(failed, error, began)
        raise
    if done := place():
        await course.wait_for_turn(done)
        course.note_result(done, began)
    return value


async def _result_in_course(call: UserCall, course: Course, task: Owned[T], *, is_unsafe: bool) -> T:
    if course.on_wait:
        course.on_wait(True)
    if course.order:
        course.order.at_work += 1
    try:
        if is_unsafe:
            await _wait_past_failure(course, task)
        return await task.result()
    finally:
        del call.working[task]
        if course.order:
            course.order.at_work -= 1
        if course.on_wait:
            course.on_wait(False)


async def catch_up(call: UserCall, unclaimed: Callable[[], int]) -> None:
    """Wait while the code's other branches may be on their way to records that seem to be left over."""
    deadline, left = anyio.current_time() + CATCH_UP_SECONDS, unclaimed()
    call.catching_up += 1
    try:
        while left and anyio.current_time() < deadline:
            await anyio.sleep(_SETTLE_SECONDS / 4)
            left, before = unclaimed(), left
            if left < before or len(call.working) > call.catching_up:
                deadline = anyio.current_time() + CATCH_UP_SECONDS
    finally:
        call.catching_up -= 1


async def _wait_past_failure(course: Course, task: Owned[T]) -> None:
    """A task group cancels the steps beside one that fails. One that is unsafe to repeat gets a moment to finish."""
    try:
        await task.wait()
    except asyncio.CancelledError:
        try:
            with anyio.move_on_after(GRACE_SECONDS if course.errors.is_failing else 0, shield=True):
                await task.wait()
        finally:
            await task.stop()
        raise


async def _hold(call: UserCall, course: Course, pause: RunPaused) -> None:
    """Let the other branches get as far as they can, so that all their questions are asked at once."""
    key = " ".join(question.id for question in pause.questions)
    course.held[key] = pause
    try:
        while not call.stops and call.phase is Phase.OPEN:
            if task := next(iter(call.working), None):
                await task.wait()
            await anyio.sleep(_SETTLE_SECONDS)
            if not (call.working or (course.order and course.order.is_busy)):
                call.stops.update(course.held.items())
    finally:
        course.held.pop(key, None)
