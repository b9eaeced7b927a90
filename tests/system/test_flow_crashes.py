"""Kill a flow's process at seeded points, and resume. CREWRT_CRASH_POINTS=200 runs the full test."""

import asyncio
import os
import random
import signal

import pytest

from crewrt.errors import RunNotFoundError
from crewrt.journal.entries import ModelReply, State, StepRun, ToolRun
from crewrt.journal.reader import read
from crewrt.store import open_store
from tests.kit import run_python
from tests.system.crashing import lines
from tests.system.crashing_flows import FRONTS, TOPICS, drive

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")


def made():
    """How many model calls, tool calls and idempotent steps have begun."""
    return [len(lines(name)) for name in ("requests", "invocations", "merged")]


def recorded():
    """How many of each the store holds as finished."""
    try:
        tree = read(asyncio.run(open_store(None).read("r"))[1])
    except RunNotFoundError:
        return [0, 0, 0]
    done = [entry for each in tree.walk() for entry in each.entries.values() if entry.state is State.DONE]
    kinds = [type(entry) for entry in done if not isinstance(entry, StepRun) or entry.name == "merge"]
    return [kinds.count(kind) for kind in (ModelReply, ToolRun, StepRun)]


def outcome(front):
    return drive(front), lines("sent"), sorted(line.partition(":")[2] for line in lines("effects"))


@pytest.mark.parametrize("point", range(int(os.environ.get("CREWRT_CRASH_POINTS", 6))))
def test_a_killed_flow_resumes_to_the_same_result_and_repeats_nothing_finished(point, tmp_path, monkeypatch):
    front, share = list(FRONTS)[point % len(FRONTS)], random.Random(point).random()
    unbroken, needed = outcome(front), made()
    assert len(unbroken[0]) == 2 and unbroken[0] == unbroken[1]

    (folder := tmp_path / "killed").mkdir()
    code = "from tests.system.crashing_flows import main; main(*sys.argv[1:])"
    child = run_python(code, front, str(share), str(folder))
    assert child.returncode == -signal.SIGKILL, child.stderr
    monkeypatch.chdir(folder)
    lost = [begun - kept for begun, kept in zip(made(), recorded(), strict=True)]

    assert outcome(front) == unbroken
    assert [total - once for total, once in zip(made(), needed, strict=True)] == lost
    in_flight = (len(TOPICS), 2 * len(TOPICS), 1)
    assert all(count <= most for count, most in zip(lost, in_flight, strict=True)), "finished work was not recorded"
