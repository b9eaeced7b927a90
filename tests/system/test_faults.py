"""Many runs over real HTTP: under faults, and for a long time."""

import asyncio
import os

import pytest

from crewrt import LLM, CrewError
from tests.kit import Stage, raws, run_python
from tests.system.faulty import FAULTS, serve

posix = pytest.mark.skipif(os.name != "posix", reason="needs the open-file limit raised")


@pytest.fixture
def many_files():
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))


@posix
async def test_a_thousand_runs_with_a_third_of_requests_failing_finish_right_or_can_be_resumed(many_files):
    used = []

    async def note() -> str:
        """Take a note."""
        used.append(1)
        return "noted"

    async def run(n):
        if n % 2:
            return raws(await crew.akickoff({"n": n}, run_id=str(n)))
        async with crew.astream({"n": n}, run_id=str(n)) as stream:
            async for _ in stream:
                pass
        assert stream.get_full_text() == f"A:{n}B:{n}"
        return raws(stream.result)

    with serve(0.3) as server:
        stage = Stage()
        stage.llm = LLM("openai/m", base_url=server.url, api_key="k", timeout=4, max_retries=1)
        crew = stage.crew(stage.task("A", "#{n}#", tools=[note]), stage.task("B", "#{n}#"))
        outcomes = await asyncio.gather(*map(run, range(1000)), return_exceptions=True)
        failed = [n for n, outcome in enumerate(outcomes) if isinstance(outcome, BaseException)]
        assert all(isinstance(outcomes[n], CrewError) and outcomes[n].run_id == str(n) for n in failed)
        assert 0 < len(failed) < 1000 and set(server.served) == {None, *FAULTS}
        server.share, stage.llm.timeout = 0, 60
        for n, outcome in zip(failed, await asyncio.gather(*map(run, failed)), strict=True):
            outcomes[n] = outcome
    assert outcomes == [[f"A:{n}", f"B:{n}"] for n in range(1000)] and len(used) == 1000


@pytest.mark.skipif(not os.path.exists("/proc/self/fd"), reason="counts open files in /proc")
@pytest.mark.timeout(900)
@pytest.mark.parametrize("store", ["memory", "runs.db"])
def test_objects_threads_and_files_stay_flat(store):
    """CREWRT_SOAK_RUNS=20000 runs the full test."""
    code = """
        import asyncio, gc, os, threading
        from crewrt import LLM
        from tests.kit import Stage
        url, store, runs = sys.argv[1:]
        def note() -> str:
            "Take a note."
            return "noted"
        async def run(n):
            stage = Stage()
            stage.llm = LLM("openai/m", base_url=url, api_key="k")
            crew = stage.crew(stage.task("A", "#{n}#", tools=[note]), store=store)
            if n % 3 == 0:
                return await crew.akickoff({"n": n})
            async with crew.astream({"n": n}) as stream:
                async for _ in stream:
                    if n % 3 == 1:
                        break
        async def measure(count):
            for n in range(count):
                await run(n % 600)  # new texts would go on filling pydantic-core's cache of short strings
            for _ in range(200):  # asyncio keeps up to a hundred cancelled timers, with their runs, and then drops all
                asyncio.get_running_loop().call_later(600, print).cancel()
            await asyncio.sleep(0)
            gc.collect()
            print(sys.getallocatedblocks(), threading.active_count(), len(os.listdir("/proc/self/fd")))
        async def main():
            import crewrt.store.in_memory
            crewrt.store.in_memory.MAX_RUNS = 50
            await measure(600)
            await measure(int(runs))
        asyncio.run(main())
    """
    with serve() as server:
        done = run_python(code, server.url, store, os.environ.get("CREWRT_SOAK_RUNS", "3000"), timeout=900)
    assert done.stderr == ""
    (blocks, threads, files), after = (list(map(int, line.split())) for line in done.stdout.splitlines())
    assert after[0] < blocks + 3500 and after[1] <= threads + 2 and after[2] <= files + 2
