"""What a sync function can count on in its worker thread."""

import asyncio

import anyio


async def running_loop():
    return asyncio.get_running_loop()


async def test_a_sync_function_can_call_back_into_the_loop_through_anyio(stage):
    loops = []

    def callback(output):
        anyio.from_thread.check_cancelled()
        loops.append(anyio.from_thread.run(running_loop))
        loops.append(anyio.from_thread.run_sync(asyncio.get_running_loop))

    await stage.crew("A", task_callback=callback).akickoff()
    assert loops == [asyncio.get_running_loop()] * 2


async def test_a_sync_function_can_start_a_loop_of_its_own(stage):
    loops = []

    def callback(output):
        loops.extend([anyio.run(running_loop), asyncio.run(running_loop())])

    await stage.crew("A", task_callback=callback).akickoff()
    assert len({*loops, asyncio.get_running_loop()}) == 3
