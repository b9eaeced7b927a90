"""Memories that a release saved reach the prompts that they should, until their scope is forgotten."""

from pathlib import Path

import pytest

from crewrt import Memory
from crewrt.testing import prompt_of
from tests.released import views
from tests.released.play import Play
from tests.released.scenarios import SCENARIOS
from tests.released.scenarios.memories import SCOPE, SCOPED, UNSCOPED


@pytest.mark.parametrize("who", ["named_crew", "unnamed_crew", "lone_agent"])
def test_a_task_that_starts_after_the_upgrade_recalls_its_own_scope_only(stored, who):
    for name, recalled, hidden in [(f"{who}_in_a_scope", SCOPED, UNSCOPED), (f"{who}_in_no_scope", UNSCOPED, SCOPED)]:
        play = Play(name, {})
        SCENARIOS[name].act(play)
        _, last = play.requests[-1]
        assert recalled in prompt_of(last) and hidden not in prompt_of(last)


def recalled(scope):
    return {match.record.content for match in Memory().recall("kettle", scope=scope)}


def test_forgetting_an_old_scope_erases_its_runs_and_memories_and_no_others(stored):
    run_ids, reports = stored.expected["runs"]["ids"], stored.expected["reports"]
    others = [run_id for run_id in run_ids if reports[run_id]["scope"] != SCOPE]
    assert len(others) < len(run_ids) and recalled(SCOPE) == {SCOPED}

    Play("anyone", {}).crew().forget(SCOPE)

    assert views.run_ids() == others
    assert (recalled(SCOPE), recalled(None)) == (set(), {UNSCOPED})
    if stored.kind == "sqlite":
        left = b"".join(file.read_bytes() for file in Path().glob("runs.*") if file.is_file())
        assert UNSCOPED.encode() in left
        assert SCOPED.encode() not in left and b"Descale the kettle" not in left
