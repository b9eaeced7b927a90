"""Crews inside crews, as the commands show them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.test_terminal import HELD, terminal
from tests.kit import python
from tests.report import nested


@pytest.fixture
def paused(crewrt, project):
    """What `run` wrote as the run "r" of tests/report/nested.py went as far as its question."""
    shutil.copy(nested.__file__, project.file)
    return crewrt("run", f"{project.file}:crew", "--run-id", "r", "--json")


def rows(text):
    """The table's first two columns, with their indents."""
    table = text.partition("\nTASK ")[2].partition("\n\n")[0].splitlines()
    cut = len("TASK ") + table[0].index("STATUS")
    return [(line[:cut].rstrip(), line[cut:].split()[0]) for line in table[1:]]


def headings(text):
    return [line for line in text.splitlines() if line and not line.startswith(" ")]


def test_progress_lines_name_the_crew_that_they_are_about(paused):
    lines = [line.partition(" in ")[0] for line in paused.err.splitlines()]
    assert lines[3:11] == [
        "  researchers [1/2] draft: started by Digger",
        "  researchers [1/2] draft: calls check {'claim': 'dates'}",
        "    checkers [1/1] draft: started by Checker",
        "    checkers [1/1] draft: done",
        "  researchers [1/2] draft: done",
        "  researchers [2/2] polish: started by Clerk",
        "  researchers [2/2] polish: waiting for an answer",
        "[1/2] draft: waiting for an answer",
    ]


def test_show_nests_the_tasks_and_says_which_of_them_asks(crewrt, paused):
    text = crewrt("show", "r").out
    assert rows(text) == [
        ("draft", "paused"),
        ("  researchers (in a tool)", "paused"),
        ("    draft", "completed"),
        ("      checkers (in a tool)", "completed"),
        ("        draft", "completed"),
        ("    polish", "paused"),
        ("polish", "pending"),
    ]
    assert f"Question {paused.json['questions'][0]['id']}, in draft/polish: " in text
    assert "2 failed model calls" in text and "for rate limits" in text


def test_a_task_is_told_in_order_with_what_was_started_in_it(crewrt, paused):
    outer = crewrt("show", "r", "--task", "draft").out
    assert headings(outer)[3:] == [
        "Direct call in research, reply from keywords",
        "Nested crew researchers in research",
        'Attempt 1, research {"topic":"tides"}: paused',
    ]
    assert "  --task draft/draft: completed\n  --task draft/polish: paused\n" in outer
    title, _, _, *steps = headings(crewrt("show", "r", "--task", "draft/draft/draft").out)
    assert title == "Task draft/draft/draft (in checkers): completed"
    assert [step.partition(",")[0] for step in steps] == [
        "Wait for a rate limit of checker",
        "Failed call of checker",
        "Attempt 1",
        "Output",
    ]
    assert "Failed call of checker, given up" in crewrt("show", "r", "--task", "draft/draft").out
    assert "?\n  Open." in crewrt("show", "r", "--task", "draft/polish").out


def test_json_ties_children_and_direct_calls_to_their_tool_call(crewrt, paused):
    task = crewrt("show", "r", "--task", "draft", "--json").json
    (use,), (call,), (child,) = task["history"][0]["calls"][0]["tools"], task["aids"], task["children"]
    assert use["id"] == call["step"] == child["step"]
    assert (child["crew"], child["inputs"]) == ("researchers", {"query": call["text"]})
    run = crewrt("show", "r", "--json").json
    assert run["tasks"][0]["children"] == [child] and run["questions"] == child["questions"] != []
    assert crewrt("show", "r", "--task", "draft/polish", "--json").json["waits"][0]["is_open"]


def test_a_crash_and_a_resume_are_shown(crewrt, paused):
    Path("crash").touch()
    answer = f"{paused.json['questions'][0]['id']}=yes"
    command = python("from crewrt.cli import execute; execute(sys.argv[1:])", "resume", "r", "--answer", answer)
    assert subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).returncode == 9
    assert [kickoff["status"] for kickoff in crewrt("show", "--json").json["kickoffs"]] == ["paused", "crashed"]
    assert crewrt("resume", "r").out == "The article.\n"
    lines = [line for line in crewrt("show").out.splitlines() if line.startswith("Kickoff")]
    assert [line.split()[3] for line in lines] == ["paused", "crashed", "completed"]


def test_nothing_in_a_dead_run_is_shown_as_running(crewrt, project):
    project.write("""
        import os
        inner = Crew(name="inner", tasks=[task("b", script=lambda _: os._exit(9))])
        def consult(_):
            inner.kickoff()
        crew = Crew(tasks=[task("a", callback=consult)])
    """)
    command = python("from crewrt.cli import execute; execute(sys.argv[1:])", "run", f"{project.file}:crew")
    assert subprocess.run(command, capture_output=True).returncode == 9
    assert "running" not in json.dumps(crewrt("show", "--json").json)
    assert rows(crewrt("show").out)[-1] == ("    b", "stopped")


def test_crews_of_one_name_are_told_apart(crewrt, project):
    project.write("""
        leaf = Crew(name="leaf", tasks=[task("c", "c of {n}")])
        def deeper(output):
            leaf.kickoff({"n": output.raw})
        inner = Crew(name="inner", tasks=[task("b", "b of {n}", callback=deeper)])
        def twice(_):
            for n in (1, 2):
                inner.kickoff({"n": n})
        crew = Crew(tasks=[task("a", callback=twice)])
    """)
    progress = crewrt("run", f"{project.file}:crew").err
    assert "  inner [1/1] b: done" in progress and "  inner #2 [1/1] b: done" in progress
    assert crewrt("show", "--task", "a/b-2/c", "--json").json["output"] == "C OF B OF 2"


def test_a_question_from_before_the_kickoff_can_be_seen_and_answered(crewrt, project):
    project.write("""
        inner = Crew(name="inner", tasks=[task("b", human_input=True)])
        def consult(_):
            return {"b": inner.kickoff().raw}
        crew = Crew(tasks=[task("a", "{b}")], before_kickoff_callbacks=[consult])
    """)
    done = crewrt("run", f"{project.file}:crew", "--run-id", "r", "--json").json
    assert done["run_id"] == "r" and " resume r" in done["resume"]
    assert rows(crewrt("show").out) == [("inner (in a callback)", "paused"), ("  b", "paused")]
    assert crewrt("resume", "r", "--answer", f"{done['questions'][0]['id']}=yes").out == "B\n"


def test_a_nested_task_has_its_own_panel_on_a_terminal(project):
    project.write(f"""{HELD}
    inner = Crew(name="inner", tasks=[held("a", "from within")])
    @tool
    async def consult() -> str:
        "Ask the other crew."
        await ScriptedLLM("a hint").acall("Help.")
        return (await inner.akickoff()).raw
    crew = Crew(tasks=[task("a", script=[tool_call("consult"), "Over."], tools=[consult])])
    """)
    with terminal("run", f"{project.file}:crew") as screen:
        screen.expect(r"a · Writer ─+╮╭─ inner: a · Writer ─+╮\s+│ +││ from within[^╯]+calling consult")
        Path("go").touch()
        assert screen.finish() == 0
    assert "  inner [1/1] a: done in " in screen.text and "2/1 tasks" not in screen.text
