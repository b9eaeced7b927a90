"""`kickoff`, from wherever blocking code may be."""

import contextvars
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from crewrt.errors import DefinitionError
from crewrt.testing import tool_call
from tests.kit import python, run_python

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def test_many_threads_share_one_loop_thread_and_keep_their_context(stage):
    tenant, loops = contextvars.ContextVar("tenant"), set()

    async def stamp(output):
        loops.add(threading.current_thread())
        return True, str(tenant.get())

    crew = stage.crew(stage.task("A", guardrail=stamp))

    def run(n):
        tenant.set(n)
        return crew.kickoff().raw

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(40))) == [str(n) for n in range(40)]
    assert len(loops) == 1


def test_it_works_inside_a_running_loop_as_in_a_notebook():
    done = run_python("""
        import asyncio
        from tests.kit import Stage
        async def cell():
            print(Stage().crew("A").kickoff())
        asyncio.run(cell())
    """)
    assert (done.stdout, done.stderr) == ("out-A\n", "")


def test_sixty_sync_tools_can_each_kick_off_a_crew_at_once(stage):
    everyone = threading.Barrier(60, timeout=60)
    inner = stage.crew(stage.task("B", guardrail=lambda output: (True, output.raw)))

    def nested() -> str:
        """Run the other crew."""
        everyone.wait()
        return inner.kickoff().raw

    stage.script["A"] = lambda request: (
        tool_call("nested") if len(request.messages) == 2 else request.messages[-1]["content"]
    )
    results = stage.crew(stage.task("A", tools=[nested])).kickoff_for_each([{}] * 60, max_concurrency=60)
    assert [result.raw for result in results] == ["out-B"] * 60


def test_blocking_on_the_loop_thread_is_an_error_and_not_a_hang(stage):
    async def nested(output):
        stage.crew("B").kickoff()

    with pytest.raises(DefinitionError, match="akickoff"):
        stage.crew(stage.task("A", callback=nested)).kickoff()


async def leave(output):
    sys.exit(3)


@pytest.mark.parametrize("callback", [leave, lambda output: sys.exit(3)])
def test_sys_exit_in_user_code_reaches_the_caller_and_spares_other_runs(stage, callback):
    with pytest.raises(SystemExit) as caught:
        stage.crew(
            stage.task("A", callback=callback, async_execution=True), stage.task("B", async_execution=True)
        ).kickoff()
    assert (caught.value.code, stage.crew("C").kickoff().raw) == (3, "out-C")


@posix
def test_a_forked_child_runs_crews_and_shares_the_store():
    done = run_python("""
        import multiprocessing, warnings
        from tests.kit import Stage
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        stage = Stage()
        crew = stage.crew(stage.task("A", guardrail=lambda output: (True, output.raw)))
        def run(name):
            return crew.kickoff(run_id=name)
        run("parent")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map(run, "abcd"), *map(run, "abcd"), stage.count("A"))
    """)
    assert (done.stdout, done.stderr) == ("out-A " * 8 + "1\n", "")


@posix
@pytest.mark.parametrize("start", ["crew.kickoff(run_id='r')", "list(crew.astream(run_id='r'))"])
def test_ctrl_c_cancels_the_run_and_names_it(start):
    code = f"""
        import time
        from crewrt.testing import tool_call
        from tests.kit import Stage, recorder
        def stuck() -> str:
            "Never return."
            print("ready", flush=True)
            time.sleep(600)
        stage, (events, listen) = Stage(A=tool_call("stuck")), recorder()
        crew = stage.crew(stage.task("A", tools=[stuck]), listeners=[listen])
        try:
            {start}
        except KeyboardInterrupt as interrupt:
            print(interrupt.run_id, events[-1].status)
    """
    with subprocess.Popen(python(code), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        assert child.stdout.readline() == "ready\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[0] == "r cancelled\n"
