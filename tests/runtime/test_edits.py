"""A stored output is current only while its task is unchanged, or the user has said to keep it."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pytest

from crewrt import LLMGuardrail, Runner, RunPaused
from crewrt.errors import CrewChangedError, ModelError
from crewrt.runtime.task import fingerprints
from tests.kit import raws

PLAIN = """
import re
LIMIT = 99
BANNED = ["x"]
PATTERN = re.compile("z+")
API_KEY = "one"
calls, seen = 0, []

def too_long(text):
    return len(text) > LIMIT

def check(output):
    global calls
    calls += 1
    seen.append(output)
    if too_long(output.raw) or any(word in output.raw for word in BANNED) or PATTERN.match(API_KEY):
        return False, "Be brief."
    return True, output.raw
"""


def guardrail(source):
    exec(source, names := {})
    return names["check"]


def run_with(stage, check):
    return stage.crew(stage.task("A", guardrail=check), name="desk").kickoff(run_id="r")


@pytest.mark.parametrize(
    ("old", "new"),
    [("99", "50"), ('["x"]', '["x", "y"]'), ("z+", "y+"), ("> LIMIT", ">= LIMIT"), (" or PAT", " and PAT")],
)
def test_a_change_in_a_guardrails_code_constants_or_helpers_is_noticed(stage, old, new):
    run_with(stage, guardrail(PLAIN))
    with pytest.raises(CrewChangedError, match=r"'A' has had a guardrail changed.*keep_outputs"):
        run_with(stage, guardrail(PLAIN.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    global", '    """Keep it short."""\n    # and plain\n\n    global'),
        ("return True, output.raw", "return (\n        True,\n        output.raw,\n    )"),
        ("calls, seen = 0, []", "calls, seen = 7, [1]"),
        ('"one"', '"two"'),
    ],
)
def test_comments_layout_state_and_keys_are_no_change(stage, old, new):
    run_with(stage, guardrail(PLAIN))
    assert run_with(stage, guardrail(PLAIN.replace(old, new))).raw == "out-A" and stage.count("A") == 1


def test_another_version_of_python_is_no_change(stage, monkeypatch):
    run_with(stage, guardrail(PLAIN))
    monkeypatch.setattr(fingerprints, "_PYTHON", "cpython-399")
    assert run_with(stage, guardrail(PLAIN.replace("calls += 1", "calls -= -1"))).raw == "out-A"


def at_most(limit):
    return lambda output: (len(output.raw) <= limit, output.raw)


class AtMost:
    def __init__(self, limit):
        self.limit, self.calls = limit, 0

    def __call__(self, output):
        self.calls += 1
        return len(output.raw) <= self.limit, output.raw


def limited(output, limit):
    return len(output.raw) <= limit, output.raw


@pytest.mark.parametrize(
    "make", [at_most, AtMost, lambda n: partial(limited, limit=n), lambda n: LLMGuardrail(f"<J> At most {n}")]
)
def test_a_change_in_a_guardrails_settings_is_noticed(stage, make):
    stage.script["J"] = '{"valid": true}'
    assert run_with(stage, make(99)) == run_with(stage, make(99))
    with pytest.raises(CrewChangedError):
        run_with(stage, make(50))


def test_a_draft_that_waits_for_a_person_passes_the_guardrail_that_replaced_the_old_one(stage):
    def ask(check):
        with pytest.raises(RunPaused) as paused:
            stage.crew(stage.task("A", guardrail=check, human_input=True), name="desk").kickoff(run_id="r")
        return paused.value.questions[0].output

    stage.script["A"] = ["a long draft", "short"]
    assert (ask(at_most(99)), ask(at_most(5))) == ("a long draft", "short")


def test_a_finished_tasks_input_file_is_compared_by_content_and_may_be_gone(stage):
    Path("terms.txt").write_text("Old terms")
    crew = stage.crew(stage.task("A", input_files={"terms": "terms.txt"}))
    crew.kickoff(run_id="r")
    Path("terms.txt").write_text("New terms")
    with pytest.raises(CrewChangedError, match="input files"):
        crew.kickoff(run_id="r")
    Path("terms.txt").unlink()
    assert crew.kickoff(run_id="r").raw == "out-A" and stage.count("A") == 1


def test_an_unfinished_task_takes_its_input_file_as_it_now_is(stage):
    stage.script["A"] = [ModelError("down"), "done"]
    Path("terms.txt").write_text("Old terms")
    crew = stage.crew(stage.task("A", input_files={"terms": "terms.txt"}))
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r")
    Path("terms.txt").write_text("New terms")
    crew.kickoff(run_id="r")
    assert "New terms" in stage.prompt("A")


def test_a_file_that_the_run_itself_rewrote_is_no_change(stage):
    Path("terms.txt").write_text("Old terms")
    crew = stage.crew(stage.task("A", input_files={"terms": "terms.txt"}, output_file="terms.txt"))
    assert crew.kickoff(run_id="r") == crew.kickoff(run_id="r")


def test_a_run_goes_on_with_its_outputs_when_told_to_and_remembers_that_for_that_edit_alone(stage):
    stage.script["B"] = [ModelError("down"), ModelError("down"), "fine"]
    crew = stage.crew(first := stage.task("A", "Wrte it."), "B")
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r")
    first.description = first.description.replace("Wrte", "Write")
    with pytest.raises(CrewChangedError, match="keep_outputs=True"):
        crew.kickoff(run_id="r")
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r", keep_outputs=True)
    assert raws(crew.kickoff(run_id="r")) == ["out-A", "fine"] and stage.count("A") == 1
    first.description += " In French."
    with pytest.raises(CrewChangedError):
        crew.kickoff(run_id="r")


@pytest.mark.parametrize("store", ["memory", "runs.db"])
@pytest.mark.parametrize("edit", ["description", "guardrail", "removed"])
def test_a_completed_run_remembers_that_its_outputs_were_kept(stage, store, edit):
    crew = stage.crew(first := stage.task("A"), "B", store=store, name="kept")
    crew.kickoff(run_id="r")
    if edit == "removed":
        crew.tasks = crew.tasks[1:]
        crew.tasks[0].context = []
    else:
        setattr(first, edit, {"description": first.description + " Briefly.", "guardrail": at_most(99)}[edit])
    with pytest.raises(CrewChangedError):
        crew.kickoff(run_id="r")
    kept = crew.kickoff(run_id="r", keep_outputs=True)
    with Runner(crew) as runner:  # which clears the run's signals
        runner.submit(run_id="r")
        runner.submit(run_id="later").result()
    assert crew.kickoff(run_id="r") == crew.kickoff(from_checkpoint="r") == kept
    crew.tasks[0].description += " In French."
    with pytest.raises(CrewChangedError):
        crew.kickoff(run_id="r")


def test_the_choice_to_keep_outputs_goes_with_its_run(stage):
    crew = stage.crew(task := stage.task("A", "Wrte it."), name="kept")
    original = task.description
    for keep_outputs in (True, False):
        task.description = original
        crew.kickoff(run_id="r")
        task.description = "Write it."
        with nullcontext() if keep_outputs else pytest.raises(CrewChangedError):
            crew.kickoff(run_id="r", keep_outputs=keep_outputs)
        crew.reset_memories("kickoff_outputs")


@pytest.mark.parametrize("is_submitted", [False, True])
def test_a_batchs_finished_rows_remember_that_they_were_kept(stage, is_submitted):
    crew, rows = stage.crew(task := stage.task("A", "Wrte {n}."), name="kept"), [{"n": 1}, {"n": 2}]
    crew.kickoff_for_each(rows, batch_id="b")
    task.description = task.description.replace("Wrte", "Write")
    start = Runner(crew).submit_for_each if is_submitted else crew.kickoff_for_each
    start(rows, batch_id="b", keep_outputs=True)
    start(rows, batch_id="b")
    assert len(crew.kickoff_for_each(rows, batch_id="b")) == stage.count("A") == 2


COUNTING = """
SEEN, COUNTS = [], {"all": 0}

class Check:
    def __init__(self):
        self.calls = 0

    def __call__(self, output):
        self.count()
        SEEN.append(output.raw)
        COUNTS["all"] += 1
        return self.calls > 0 and self.fits(output.raw), output.raw

    def count(self):
        self.calls += 1

    def fits(self, text):
        return len(text) < 99

check = Check()
"""


def test_what_a_guardrail_counts_is_no_change_but_an_edit_of_its_other_methods_is(stage):
    check = guardrail(COUNTING)
    assert run_with(stage, check) == run_with(stage, check)
    with pytest.raises(CrewChangedError):
        run_with(stage, guardrail(COUNTING.replace("99", "5")))


def test_outputs_that_were_kept_stay_kept_under_another_version_of_python(stage, monkeypatch):
    stage.script["B"] = [ModelError("down"), ModelError("down"), "fine"]
    crew = stage.crew(stage.task("A", guardrail=at_most(99)), "B")
    for keep_outputs in (False, True):
        with pytest.raises(ModelError):
            crew.kickoff(run_id="r", keep_outputs=keep_outputs)
        crew.tasks[0].expected_output = "Plain text"
    monkeypatch.setattr(fingerprints, "_PYTHON", "cpython-399")
    assert crew.kickoff(run_id="r").raw == "fine"
