import time
from pathlib import Path

import pytest

from crewrt.concurrency import run_sync
from crewrt.store import RunRecord, open_store


@pytest.fixture
def recorded(crewrt, project):
    """A completed run and a failed one, and a way to list what is left."""
    crewrt("run", project.file, "-i", "topic=tides", "--run-id", "good")
    project.break_on("essay")
    crewrt("run", project.file, "-i", "topic=rain", "--run-id", "bad")
    return lambda *filters: [run["id"] for run in crewrt("runs", "--json", *filters).json]


def test_runs_are_listed_newest_first(crewrt, recorded):
    lines = [line.split()[:2] for line in crewrt("runs").out.splitlines()]
    assert lines == [["RUN", "STATUS"], ["bad", "failed"], ["good", "completed"]]
    assert (recorded("--status", "completed"), recorded("-n", 1), recorded("--crew", "x")) == (["good"], ["bad"], [])


@pytest.mark.parametrize("arguments", [["runs"], ["show"], ["prune", "--all"]])
def test_looking_makes_no_store(crewrt, arguments):
    crewrt(*arguments)
    assert not Path(".crewrt").exists()


def test_the_store_is_found_through_dot_env(crewrt, project):
    Path(".env").write_text("CREWRT_STORE=elsewhere.db")
    crewrt("run", project.file, "-i", "topic=x", "--run-id", "r")
    assert Path("elsewhere.db").exists()
    assert crewrt("show", "--json").json["run_id"] == "r"


def test_show_gives_the_tasks_and_the_ending(crewrt, recorded):
    assert crewrt("show", "good").out.endswith("Result:\nESSAY ON TIDES\n")
    newest = crewrt("show").out
    assert "topic=rain" in newest
    assert "ModelError: the model is down" in newest
    data = crewrt("show", "bad", "--json").json
    assert [(task["status"], task["output"]) for task in data["tasks"]] == [
        ("completed", "FACTS ON RAIN"),
        ("failed", None),
    ]


def test_show_gives_one_tasks_attempts(crewrt, project):
    project.write("""
        @tool
        def look(word: str) -> str:
            "Looks."
            return "seen"
        long = lambda output: (True, output) if len(output.raw) > 2 else (False, "too short")
        script = [tool_call("look", word="x"), "no", "better"]
        crew = Crew(tasks=[task("a", script=script, tools=[look], guardrail=long)])
    """)
    crewrt("run", project.file)
    text = crewrt("show", "--task", "a").out
    assert all(part in text for part in ("You are Writer", 'look {"word":"x"}', "seen", "too short", "better"))
    assert crewrt("show", "--task", "a", "--json").json["history"][0]["verdict"]["reason"] == "too short"
    assert crewrt("show", "--task", "b").code == 2


def test_show_writes_a_page(crewrt, recorded):
    assert crewrt("show", "good", "--html", "pages/run.html")[:2] == (0, "")
    assert "ESSAY ON TIDES" in Path("pages/run.html").read_text("utf-8")


def test_escape_codes_are_spelt_out_and_json_is_exact(crewrt, project):
    text = "[red]\x1b[2J\x9b\u202e"
    project.write(f"crew = Crew(name={text!r}, tasks=[task({text!r}, script={text!r})])")
    ran = crewrt("run", project.file)
    assert ran.out == f"{text}\n"
    for shown in (ran.err, crewrt("runs").out, crewrt("show").out, crewrt("show", "--task", text).out):
        assert r"[red]\x1b[2J\x9b\u202e" in shown
        assert shown.isascii()
    assert crewrt("show", "--json").json["result"] == text


@pytest.mark.parametrize(
    ("arguments", "code", "left"),
    [
        ([], 2, ["bad", "good"]),
        (["--older-than", "30"], 2, ["bad", "good"]),
        (["--older-than", "1m"], 2, ["bad", "good"]),
        (["good", "--all"], 2, ["bad", "good"]),
        (["good", "typo"], 2, ["bad", "good"]),
        ([""], 2, ["bad", "good"]),
        (["--crew", ""], 0, ["bad", "good"]),
        (["--all", "--store", ""], 2, ["bad", "good"]),
        (["--all", "--dry-run"], 0, ["bad", "good"]),
        (["--all", "--older-than", "1h"], 0, ["bad", "good"]),
        (["--crew", "pair"], 0, ["bad"]),
        (["--status", "failed"], 0, ["good"]),
        (["bad"], 0, ["good"]),
        (["--all"], 0, []),
    ],
)
def test_prune_deletes_only_what_is_asked_for(crewrt, recorded, arguments, code, left):
    assert crewrt("prune", *arguments).code == code
    assert recorded() == left


def test_age_alone_spares_runs_that_could_be_resumed(crewrt, recorded, monkeypatch):
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert "Deleted 1 completed run" in crewrt("prune", "--older-than", "30 days").out
    assert recorded() == ["bad"]


def test_a_run_in_progress_is_never_pruned(crewrt):
    store = open_store()
    claim = run_sync(lambda: store.claim(RunRecord("live", "crew"), []))
    assert "1 in progress stayed" in crewrt("prune", "--all").out
    assert crewrt("prune", "live").code == 4
    run_sync(lambda: store.write(claim, [], "cancelled"))
