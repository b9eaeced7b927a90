"""Kill a real process at seeded points, and resume. CREWRT_CRASH_POINTS=200 runs the full test."""

import asyncio
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

from crewrt.errors import RunBusyError, RunNotFoundError
from crewrt.report import read_run
from tests.kit import Stage, python, run_python
from tests.system.crashing import SHAPES, build, lines

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")


def recorded(crew):
    """How many model calls and finished tool calls the store holds."""
    try:
        calls = asyncio.run(read_run(crew.run_store, "r")).calls
    except RunNotFoundError:
        calls = []
    return len(calls), sum(use.name == "charge" and use.result is not None for call in calls for use in call.tools)


def outcome(result):
    effects = sorted(line.partition(":")[2] for line in lines("effects"))
    return (
        result,
        [output.messages[-1] for output in result.tasks_output],
        effects,
        [p.read_text() for p in Path().glob("*.json")],
    )


@pytest.mark.parametrize("point", range(int(os.environ.get("CREWRT_CRASH_POINTS", 15))))
def test_a_killed_run_resumes_to_the_same_result_and_repeats_nothing_recorded(point, tmp_path, monkeypatch):
    shape, share = list(SHAPES)[point % len(SHAPES)], random.Random(point).random()
    unbroken = outcome(build(shape).kickoff({"who": "Ann"}, run_id="r"))
    requests, invocations = len(lines("requests")), len(lines("invocations"))

    (folder := tmp_path / "killed").mkdir()
    child = run_python("from tests.system.crashing import main; main(*sys.argv[1:])", shape, str(share), str(folder))
    assert child.returncode == -signal.SIGKILL, child.stderr
    monkeypatch.chdir(folder)
    crew = build(shape)
    (replies, results), asked, invoked = recorded(crew), len(lines("requests")), len(lines("invocations"))

    assert outcome(crew.kickoff({"who": "Ann"}, run_id="r")) == unbroken
    assert len(lines("requests")) - asked == requests - replies
    assert len(lines("invocations")) - invoked == invocations - results
    assert asked - replies <= SHAPES[shape], "a reply was acted on before it was recorded"


def test_a_live_process_keeps_its_run_and_a_dead_one_frees_it_at_once():
    code = """
        import time
        from crewrt.testing import tool_call
        from tests.kit import Stage
        def send() -> str:
            "Send the email."
            print("sending", flush=True)
            time.sleep(600)
        stage = Stage(A=tool_call("send"))
        stage.crew(stage.task("A", tools=[send])).kickoff(run_id="r")
    """

    def send() -> str:
        """Send the email."""
        raise SystemExit("sent twice")

    stage = Stage()
    crew = stage.crew(stage.task("A", tools=[send]))
    with subprocess.Popen(python(code), stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "sending\n"
            with pytest.raises(RunBusyError):
                crew.kickoff(from_checkpoint="r")
        finally:
            child.kill()
    assert crew.kickoff(from_checkpoint="r").raw == "out-A" and "outcome is unknown" in stage.results("A")[0]
