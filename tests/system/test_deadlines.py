"""Time limits that are far off share one timer, and must still fall due."""

import asyncio
import gc
import math
import sqlite3
import weakref
from contextlib import closing

import anyio
import pytest

from crewrt.concurrency import deadline
from crewrt.concurrency.deadline import Deadline
from crewrt.errors import StoreError
from crewrt.flow import flow
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.run import ending
from crewrt.store.in_memory import MemoryStore
from tests.kit import Stage


@pytest.fixture
def quick_checks(monkeypatch):
    monkeypatch.setattr(deadline, "CHECK_SECONDS", 0.01)


@pytest.mark.parametrize("seconds", [0, 0.015, 0.08])
async def test_a_deadline_falls_due_and_never_early(quick_checks, seconds):
    loop = asyncio.get_running_loop()
    start, limit = loop.time(), Deadline(seconds)
    with pytest.raises(TimeoutError):
        async with limit:
            await asyncio.Event().wait()
    assert limit.expired() and loop.time() - start >= seconds - 0.001


async def test_deadlines_that_share_a_timer_fall_due_apart(quick_checks):
    async def wait(seconds, event):
        async with Deadline(seconds):
            await event.wait()
        return "in time"

    over = asyncio.Event()
    patient = asyncio.create_task(wait(600, over))
    with pytest.raises(TimeoutError):
        await wait(0.05, over)
    over.set()
    assert await patient == "in time"


async def test_a_deadline_can_be_put_off_and_brought_back(quick_checks):
    limit, steps = Deadline(0.03), []
    with pytest.raises(TimeoutError):
        async with limit:
            limit.reset(math.inf)
            await asyncio.sleep(0.06)
            steps.append("outlasted the first limit")
            limit.reset(0.03)
            await asyncio.Event().wait()
    assert steps == ["outlasted the first limit"]


async def test_a_deadline_that_was_met_cancels_nothing_later(quick_checks):
    limit = Deadline(0.03)
    async with limit:
        pass
    await asyncio.sleep(0.06)
    assert not limit.expired()


def test_a_closed_loop_is_let_go():
    async def main():
        async with Deadline(600):
            return weakref.ref(asyncio.get_running_loop())

    loop = asyncio.run(main())
    gc.collect()
    assert loop() is None


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_loop_that_is_dropped_without_being_closed_is_let_go():
    async def main():
        async with Deadline(600):
            return weakref.ref(asyncio.get_running_loop())

    loop = asyncio.new_event_loop().run_until_complete(main())
    gc.collect()
    assert loop() is None


class Ending(MemoryStore):
    """Awaits `at_the_end()` in a run's last write."""

    def __init__(self, at_the_end):
        super().__init__()
        self.at_the_end = at_the_end

    async def write(self, claim, entries, status="running"):
        if status != "running":
            await self.at_the_end()
        await super().write(claim, entries, status)


@pytest.fixture
def quick_cleanup(quick_checks, monkeypatch):
    monkeypatch.setattr(ending, "CLEANUP_SECONDS", 0.05)


async def test_a_run_ends_though_its_last_write_and_the_rollback_both_hang(quick_cleanup):
    rollbacks = []

    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(5)
            rollbacks.append("waited for")

    with pytest.raises(StoreError, match="last write"):
        await Stage().crew("A", store=Ending(hang)).akickoff()
    assert not rollbacks


async def test_a_late_last_write_finishes_what_it_shields(quick_cleanup):
    steps = []

    async def commit():
        with anyio.CancelScope(shield=True):
            await asyncio.sleep(0.1)
            steps.append("committed")
        await asyncio.Event().wait()

    with pytest.raises(StoreError, match="last write"):
        await Stage().crew("A", store=Ending(commit)).akickoff()
    assert steps == ["committed"]


async def test_a_stores_own_timeout_is_raised_as_it_is():
    async def give_up():
        raise TimeoutError("No connection is free.")

    with pytest.raises(TimeoutError, match="No connection"):
        await Stage().crew("A", store=Ending(give_up)).akickoff()


@pytest.mark.parametrize("is_nested", [False, True])
async def test_a_run_ends_though_sqlite_is_locked_at_its_last_write(quick_cleanup, is_nested, tmp_path):
    path = tmp_path / "runs.db"
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as other:

        async def lock(context):
            await asyncio.to_thread(other.execute, "BEGIN IMMEDIATE")

        crew = Stage().crew("A", store=path, hooks=[Hook(InterceptionPoint.EXECUTION_END, lock)])

        @flow(store=path)
        async def outer() -> None:
            try:
                await crew.akickoff()
            finally:
                await asyncio.to_thread(other.rollback)

        with pytest.raises(StoreError, match="last write"):
            await (outer if is_nested else crew).akickoff()
