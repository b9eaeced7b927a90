"""Memories and runs outlast a change of process, and of Python. CREWRT_TEST_PYTHONS lists more interpreters."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit import ROOT

PYTHONS = [sys.executable, *filter(None, os.environ.get("CREWRT_TEST_PYTHONS", "").split(os.pathsep))]

# Each way of building a crew here is one that Python versions compile differently.
JOB = """
import asyncio, contextlib, enum, pathlib, sys
from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM

try:
    import not_installed
except ImportError:
    pass

llm = ScriptedLLM("The kestrel nests here.")
guide = Agent(role="Guide", llm=llm, memory=True)
task = Task(description="Find the kestrel.", agent=guide, guardrail=lambda output: (bool(output.raw), output.raw))
plain = Crew(tasks=[Task(description="Any kestrel?", agent=guide)])
listed = [Crew(tasks=[task]) for _ in range(1)]
chosen = Crew(tasks=[task]) if sys.argv else Crew(tasks=[])


async def after_waiting(delay):
    await asyncio.sleep(delay)
    with contextlib.suppress(KeyError):
        pass
    return Crew(tasks=[Task(description=["A kestrel?"][0], expected_output="Brief", agent=guide)])


class Size(enum.Enum):
    SMALL = 1


class Bird:
    def __init__(self):
        self.marks = {"grey", "brown", "spotted", "barred", "hooked"}


inputs = {"folder": pathlib.Path("a/b"), "size": Size.SMALL, "bird": Bird()}
for number, crew in enumerate([plain, *listed, chosen, asyncio.run(after_waiting(0))]):
    crew.kickoff(inputs, run_id=f"job-{number}")
    if sys.argv[1] == "again":
        assert len(llm.prompts) == number, "it was not resumed"
        crew.kickoff()
        assert "nests" in llm.prompts[-1], f"crew {number} lost its memory"
"""


@pytest.mark.parametrize("python", PYTHONS)
def test_unnamed_crews_keep_their_memories_and_runs(python):
    Path("job.py").write_text(JOB)
    for seed, command in enumerate([[sys.executable, "job.py", "first"], [python, "job.py", "again"]]):
        environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONHASHSEED": str(seed)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
