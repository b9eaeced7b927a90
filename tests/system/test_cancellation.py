"""Cancel one run at each of its await points in turn, in each way that a user can."""

import asyncio
import os
import signal
import threading
import types
from contextlib import suppress
from itertools import count

import anyio
import pytest

from crewrt import LLM
from crewrt.concurrency import run_sync
from crewrt.store.sqlite_file import SqliteFile
from tests.kit import Stage, raws, recorder
from tests.system.faulty import serve

TERMINAL = ("crew_kickoff_completed", "crew_kickoff_failed")


class Tripwire:
    """A task factory that calls `trip` at the `point`th time that any task it made is suspended."""

    def __init__(self, point, trip):
        self.left, self.trip, self.tasks = point, trip, []

    def __call__(self, loop, coroutine, **options):
        async def watched():
            return await self._drive(coroutine)

        self.tasks.append(asyncio.Task(watched(), loop=loop, **options))
        self.tasks[-1].add_done_callback(lambda _: coroutine.close())
        return self.tasks[-1]

    @types.coroutine
    def _drive(self, coroutine):
        step, value = coroutine.send, None
        while True:
            try:
                waiting_on = step(value)
            except StopIteration as stop:
                return stop.value
            self.left -= 1
            if self.left == 0:
                self.trip()
            try:
                step, value = coroutine.send, (yield waiting_on)
            except BaseException as error:
                step, value = coroutine.throw, error


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(SqliteFile, "attempt", lambda *_: None)  # so that each write is a point at which to cancel

    async def note() -> str:
        """Take a note."""
        return "noted"

    with serve() as server:
        stage = Stage()
        stage.llm = LLM("openai/m", base_url=server.url, api_key="k")
        a = stage.task("A", "#{n}#", tools=[note], async_execution=True)
        b = stage.task("B", "#{n}#", async_execution=True, guardrail=lambda output: (True, output.raw))
        yield stage.crew(a, b, stage.task("C", "#{n}#"), memory=True), server


def check(events, ends, wire):
    kinds = [event.type for event in events]
    assert all(task.done() for task in wire.tasks), "a task outlived its run"
    if kinds or ends:  # else it was cancelled before it began
        assert [kind for kind in kinds if kind in TERMINAL] == kinds[-1:] and len(ends) == 1
        assert (
            kinds.count("memory_save_started") == kinds.count("memory_save_completed") >= kinds.count("task_completed")
        )


async def by_asyncio(crew, options, arm):
    task = asyncio.ensure_future(asyncio.wait_for(crew.akickoff(**options), 60))
    arm(task.cancel)
    with suppress(asyncio.CancelledError):
        await task


async def by_scope(crew, options, arm):
    with anyio.CancelScope() as scope:
        arm(scope.cancel)
        await crew.akickoff(**options)


async def by_closing(crew, options, arm):
    stream, closers = crew.astream(**options), []
    arm(lambda: closers.append(asyncio.Task(stream.aclose())))
    async for _ in stream:
        pass
    await asyncio.gather(*closers)


@pytest.mark.parametrize("cancel", [by_asyncio, by_scope, by_closing])
async def test_a_cancelled_run_ends_once_leaves_nothing_behind_and_can_be_resumed(world, cancel):
    (crew, _), loop, ends = world, asyncio.get_running_loop(), []

    @crew.on("execution_end")
    async def end(context):
        ends.append(context.status)

    await crew.akickoff({"n": 0})
    for point in count(1):
        (events, listen), wire = recorder(), Tripwire(point, None)
        options = {"inputs": {"n": point}, "run_id": str(point)}
        ends.clear()

        def arm(trip, wire=wire):
            wire.trip = trip
            loop.set_task_factory(wire)

        await cancel(crew, {**options, "listeners": [listen]}, arm)
        loop.set_task_factory(None)
        check(events, ends, wire)
        heard = len(events)
        assert raws(await crew.akickoff(**options)) == [f"{name}:{point}" for name in "ABC"] and len(events) == heard
        if wire.left > 0:
            break
    assert point > 20


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_at_any_point_ends_the_run_once(world):
    (crew, _), ends = world, []
    crew.on("execution_end")(lambda context: ends.append(context.status))
    crew.kickoff({"n": 0})

    async def install(factory):
        asyncio.get_running_loop().set_task_factory(factory)

    for point in count(1):
        (events, listen), ends[:] = recorder(), []
        wire = Tripwire(point, lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
        run_sync(lambda wire=wire: install(wire))
        with suppress(KeyboardInterrupt):
            crew.kickoff({"n": point}, listeners=[listen])
            if wire.left <= 0:
                threading.Event().wait(30)  # the signal is on its way
        check(events, ends, wire)
        tripped, wire.left = wire.left <= 0, -1
        run_sync(lambda: install(None))
        if not tripped:
            break
    assert point > 20


@pytest.mark.parametrize("stream", [False, True])
async def test_cancelling_closes_the_request_and_sends_no_other(world, stream):
    crew, server = world

    async def run():
        if stream:
            return [chunk async for chunk in crew.astream({"n": "STALL"})]
        await crew.akickoff({"n": "STALL"})

    async def until(waiting):
        while server.waiting != waiting:
            await asyncio.sleep(0.005)

    task = asyncio.create_task(run())
    await asyncio.wait_for(until(2), 30)
    task.cancel()
    await asyncio.wait([task])
    await asyncio.wait_for(until(0), 30)
    assert server.served.total() == 2
