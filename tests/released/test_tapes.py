"""A run that a release stored becomes a tape, with which its scenario ends as it did then."""

import os

import pytest

from crewrt.errors import GuardrailError, JudgeError, ModelError, RefusalError, RunPaused
from crewrt.testing import recorded
from tests.released import copies
from tests.released.play import OUTAGE, Play
from tests.released.scenarios import SCENARIOS

OUTAGES = (
    "outage cached_and_limited_tools last_call cut_off_replies managed crew_planned agent_planned files knowledge "
    "summarised_to_a_budget summarised_after_an_overflow typed_and_skipped with_an_embedder answered_and_refused"
)
OTHERS = {
    "retries_used_up": GuardrailError,
    "model_refused": RefusalError,
    "judged": JudgeError,
    "paused_on_tool": RunPaused,
}


@pytest.fixture
def play(release, crewrt, monkeypatch):
    def start(name):
        assert crewrt("show", name, "--store", copies.copy_sqlite(release), "--tape", "tape.json").code == 0
        monkeypatch.setenv("CREWRT_STORE", os.path.abspath("new.db"))
        side = Play(name, {}, recording=True)
        with recorded("tape.json"):
            try:
                return SCENARIOS[name].act(side)
            finally:
                assert not side.requests

    return start


def test_a_completed_run(play):
    assert play("completed").raw == "out-Z"


@pytest.mark.parametrize("name", OUTAGES.split())
def test_a_run_that_met_an_outage(play, name):
    with pytest.raises(ModelError, match=OUTAGE):
        play(name)


@pytest.mark.parametrize("name", OTHERS)
def test_a_run_that_stopped_otherwise(play, name):
    with pytest.raises(OTHERS[name]):
        play(name)
