"""Runs that a release stored go on where they stopped, as they would have under that release."""

import json
import shutil
from copy import deepcopy

import pytest

from crewrt import CrewError
from tests.released import batch_command, views
from tests.released.play import OUTAGE, Play
from tests.released.scenarios import SCENARIOS

WITH_CALLS_LEFT = [name for name, scenario in SCENARIOS.items() if scenario.asks]


def check(stored, play, result):
    """Against what the scenario says, and then in full against what the release did."""
    scenario, expected = SCENARIOS[play.name], stored.expected
    assert [key for key, _ in play.requests] == scenario.asks
    assert play.done == scenario.does
    results = views.of_results(result)
    assert results[-1]["raw"] == scenario.raw
    requests = views.of_requests(play)
    if play.name == "knowledge":  # an agent can now search what is too long for its prompt
        for request in requests:
            request["tools"] = [name for name in request["tools"] if name != "search_knowledge"]
    assert requests == expected["requests"][play.name]
    assert comparable(play.name, results) == comparable(play.name, expected["results"][play.name])
    if scenario.status:
        report, released = views.of_run(play.name), deepcopy(expected["finished"][play.name])
        if play.name.startswith("summarised"):  # a report now has a shortened prompt as it was sent
            sent = {request["key"]: request["messages"] for request in requests}
            for task in released["tasks"]:
                if "[Summary]" in str(sent.get(task["id"])):
                    task["prompt"] = sent[task["id"]]
        assert comparable(play.name, report) == comparable(play.name, released)


def comparable(name, view):
    """A view, less what has been changed on purpose since the release."""
    if name == "result_half_edited":  # what a hook removes from the result is erased from the task's record too
        return json.loads(json.dumps(view).replace("out-A", "[removed]"))
    if name == "with_an_embedder":  # embeddings count in a run's usage, but in no task's
        return [{**part, "usage": None} for part in (view if isinstance(view, list) else [view])]
    return view


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_run_does_what_is_left_and_nothing_else(stored, name):
    play = Play(name, stored.expected["notes"][name])
    check(stored, play, SCENARIOS[name].act(play))


@pytest.mark.parametrize("name", WITH_CALLS_LEFT)
def test_a_run_that_stops_again_before_each_model_call_ends_the_same(stored, name):
    scenario, play = SCENARIOS[name], Play(name, stored.expected["notes"][name])
    play.calls_left = 0
    for _ in scenario.asks:
        with pytest.raises(CrewError, match=OUTAGE):
            scenario.act(play)
        play.calls_left = 1
    check(stored, play, scenario.act(play))


def test_usage_counts_the_calls_on_both_sides_of_the_upgrade(stored):
    before = stored.expected["reports"]["outage"]["usage"]
    usage = SCENARIOS["outage"].act(Play("outage", {})).token_usage
    assert (before["successful_requests"], usage.successful_requests) == (2, 5)
    assert usage.total_tokens > before["total_tokens"] > 0


def test_the_batch_command_adds_only_the_missing_row(stored, crewrt):
    kept, expected = stored.release / f"results.{stored.kind}.jsonl", stored.expected["command"]
    shutil.copy(kept, batch_command.OUT)
    batch_command.set_up()
    assert crewrt(*batch_command.ARGUMENTS).code == 0

    assert batch_command.OUT.read_bytes().startswith(kept.read_bytes())
    _, _, added = batch_command.lines_of(batch_command.OUT)
    assert added["raw"] == "AN ESSAY ON WAVES IN 200 WORDS"
    for field in ("line", "batch_id", "run_id", "inputs"):
        assert added[field] == expected["results"][-1][field]
    asked = batch_command.lines_of("asked.jsonl")
    assert len(asked) == 1 and asked == expected["asked"]
    assert views.run_ids() == stored.expected["runs"]["ids"]
