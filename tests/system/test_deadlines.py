"""Time limits that are far off share one timer, and must still fall due."""

import asyncio
import gc
import math
import weakref

import pytest

from crewrt.concurrency import deadline
from crewrt.concurrency.deadline import Deadline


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
