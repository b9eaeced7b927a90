"""crewrt holds back the cycle collector only for a while, and never against the user's own settings."""

import asyncio
import gc

import pytest

from crewrt import Agent, Crew, Task, collector
from crewrt.testing import ScriptedLLM
from tests.kit import run_python


@pytest.fixture(autouse=True)
def thresholds():
    before = gc.get_threshold()
    yield before
    gc.set_threshold(*before)


async def threshold_amid(runs, meanwhile=lambda: None, error=None):
    everyone, seen = asyncio.Barrier(runs), []

    async def answer(_):
        await everyone.wait()
        seen.append(gc.get_threshold())
        meanwhile()
        return error or "Done."

    crew = Crew(tasks=[Task(description="Wait.", agent=Agent(role="A", llm=ScriptedLLM(answer)))], store="memory")
    await asyncio.gather(*(crew.akickoff() for _ in range(runs)), return_exceptions=True)
    return seen[0]


@pytest.mark.parametrize("error", [None, ValueError("broken")])
async def test_it_starts_less_often_only_while_many_runs_are_in_progress(thresholds, error):
    assert await threshold_amid(5) == thresholds
    assert (await threshold_amid(60, error=error))[0] > thresholds[0]
    assert gc.get_threshold() == thresholds


async def test_a_threshold_that_the_user_set_before_or_meanwhile_stands(thresholds):
    await threshold_amid(60, lambda: gc.set_threshold(123))
    assert gc.get_threshold()[0] == 123
    assert (await threshold_amid(60))[0] == 123


def test_importing_leaves_frozen_objects_frozen():
    done = run_python("import gc; gc.freeze(); from crewrt import Crew; print(gc.get_freeze_count() > 1000)")
    assert done.stdout == "True\n"


@pytest.mark.parametrize("state", ["enable", "disable"])
def test_importing_leaves_it_as_it_was(state):
    done = run_python(f"import gc; gc.{state}(); from crewrt import Crew; print(gc.isenabled())")
    assert done.stdout == f"{state == 'enable'}\n"


def test_a_pause_that_begins_just_as_another_ends_leaves_it_on(monkeypatch):
    other, is_enabled = collector.paused(), gc.isenabled
    other.__enter__()

    def look_and_be_overtaken():
        seen = is_enabled()
        other.__exit__(None, None, None)  # as another thread may
        return seen

    try:
        with monkeypatch.context() as patch:
            patch.setattr(gc, "isenabled", look_and_be_overtaken)
            with collector.paused():
                pass
        assert gc.isenabled()
    finally:
        gc.enable()
