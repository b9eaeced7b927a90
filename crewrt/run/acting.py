"""User code that acts on the world, such as a tool. However it is interrupted, its outcome is kept if it can be."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from inspect import isawaitable
from typing import Any, TypeVar

import anyio

from crewrt.concurrency.calling import ThreadWatch, thread_watch
from crewrt.errors import Halt
from crewrt.journal.entries import Entry, State
from crewrt.run.late import GRACE_SECONDS, Straggler
from crewrt.run.run import Phase, Run, UserCall
from crewrt.run.user_code import within

T = TypeVar("T")
ToEntry = Callable[[Any, Exception | None], Entry | None]
"""Makes a step's entry from what its code returned, or else raised. None leaves the step as interrupted.

It may be called in any thread.
"""


async def act(call: UserCall, work: Callable[[], Awaitable[T]], to_entry: ToEntry, *, safe_to_repeat: bool) -> T:
    """`within`, for a step that has begun. If it is cancelled in a thread, `to_entry` says what to record later."""
    watch = ThreadWatch()

    async def watched() -> T:
        token = thread_watch.set(watch)
        try:
            return await work()
        finally:
            thread_watch.reset(token)

    try:
        return await (within(call, watched) if safe_to_repeat else _within_sparable(call, watched))
    except asyncio.CancelledError:
        if watch.outcome:
            _keep_outcome(call, watch.outcome, to_entry)
        raise


def spare_acting(run: Run) -> None:
    """A failure is about to cancel the work beside it. Give steps that are unsafe to repeat a moment to finish."""
    for call, scope in run.state_of(_acting).items():
        if not call.working:  # else the steps of its children are spared, and it is not
            call.phase, scope.shield = Phase.STOPPED, True
            run.loop.call_later(GRACE_SECONDS, setattr, scope, "shield", False)


def _acting(_: Run) -> dict[UserCall, anyio.CancelScope]:
    """The unsafe steps at work in a run and its children."""
    return {}


async def _within_sparable(call: UserCall, work: Callable[[], Awaitable[T]]) -> T:
    lists = [run.state_of(_acting) for run in call.run.lineage() if run.loop is call.run.loop]
    with anyio.CancelScope() as scope:
        for listed in lists:
            listed[call] = scope
        try:
            return await within(call, work)
        finally:
            for listed in lists:
                del listed[call]
    raise AssertionError("nothing cancels this scope")


def _keep_outcome(call: UserCall, outcome: Future[Any], to_entry: ToEntry) -> None:
    journal = call.run.journal

    def entry_of(outcome: Future[Any]) -> Entry | None:
        error = outcome.exception()
        if error is None:
            return None if isawaitable(outcome.result()) else to_entry(outcome.result(), None)
        # After a child of its own was cancelled or paused, nothing is known of how far it got.
        return to_entry(None, error) if isinstance(error, Exception) and not isinstance(error, Halt) else None

    if outcome.cancel():  # it was still waiting for a thread
        entry = journal.tree[call.place]
        entry.state = State.WAITING
        journal.put(call.place, entry)
    elif not outcome.done():
        Straggler(call.run, call.place, outcome, entry_of)
    elif finished := entry_of(outcome):
        journal.put(call.place, finished)
