import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.server import serve
from crewrt.cli.shell import Shell
from crewrt.cli.target import inside_project
from tests.cli.conftest import PRELUDE


def last_command(done):
    words = shlex.split(done.err.splitlines()[-1])
    return words[words.index("resume") :]


def test_the_result_goes_to_stdout_and_progress_to_stderr(crewrt, project):
    done = crewrt("run", project.file, "--input", "topic=tides")
    assert (done.code, done.out) == (0, "ESSAY ON TIDES\n")
    assert "[1/2] facts: done" in done.err


def test_quiet_says_nothing_even_for_a_verbose_crew(crewrt, project):
    project.write('crew = Crew(verbose=True, tasks=[task("a")])')
    assert crewrt("run", project.file, "-q") == (0, "A\n", "")


def test_json_has_every_output_and_the_parsed_value(crewrt, project):
    project.write("""
        from pydantic import BaseModel
        class Score(BaseModel):
            points: int
        crew = Crew(stream=True, tasks=[task("a"), task("b", script='{"points": 3}', output_pydantic=Score)])
    """)
    result = crewrt("run", project.file, "--json", "--run-id", "r").json
    assert (result["status"], result["run_id"], result["pydantic"]) == ("completed", "r", {"points": 3})
    assert [output["task_id"] for output in result["tasks_output"]] == ["a", "b"]
    assert result["token_usage"]["successful_requests"] == 2


def test_nothing_that_the_project_prints_reaches_stdout(project):
    project.write("""
        import atexit, os, subprocess, sys
        print("importing")
        atexit.register(print, "leaving")
        @tool
        def noisy() -> str:
            "Makes noise."
            print("printing")
            print("going around", file=sys.__stdout__)
            os.write(1, b"writing\\n")
            subprocess.run([sys.executable, "-c", "print('child')"])
            return "ok"
        crew = Crew(tasks=[task("a", script=[tool_call("noisy"), "quiet"], tools=[noisy])])
    """)
    done = subprocess.run([sys.executable, "-m", "crewrt", "run", project.file, "--json"], capture_output=True)
    assert json.loads(done.stdout)["raw"] == "quiet"
    assert all(word in done.stderr for word in b"importing leaving printing around writing child".split())


@pytest.mark.parametrize("value", ["007", "a=b", "[1, 2]", '{"a": 1}', "", "-x", "a,b", "null"])
def test_an_input_stays_as_typed(crewrt, project, value):
    crewrt("run", project.file, "-i", f"Topic={value}")
    assert project.asked[0] == f"facts on {value}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--input topic=VALUE"),
        (["-i", "topc=x"], "Did you mean 'topic'?"),
        (["-i", "topic"], "NAME=VALUE"),
        (["-i", "topic=a", "-i", "topic=b"], "two values"),
        (["-i", "topic=a", "--model", ""], "--model is empty"),
        (["-i", "topic=a", "--out", "x"], "go together"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_a_mistake_is_named_before_any_model_call(crewrt, project, arguments, message):
    done = crewrt("run", project.file, *arguments)
    assert (done.code, done.out, project.asked) == (2, "", [])
    assert message in done.err
    assert "resume" not in done.err


def test_a_file_reaches_the_prompt(crewrt, project):
    project.write('crew = Crew(tasks=[task("a", "read {notes}", lambda request: str(request.messages))])')
    Path("notes.txt").write_text("the tide is high")
    done = crewrt("run", project.file, "--file", "notes=notes.txt")
    assert done.code == 0
    assert "read notes" in done.out
    assert crewrt("show", "--json").json["files"] == ["notes"]


def test_the_model_replaces_every_one_and_is_remembered(crewrt, project, monkeypatch):
    project.write("""
        judge = LLMGuardrail("It is polite", llm=ScriptedLLM(ModelError("the old judge")))
        crew = Crew(tasks=[task("a"), task("b", guardrail=judge, guardrail_max_retries=0)])
    """)
    with serve() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url())
        done = crewrt("run", project.file, "--model", "openai/other", "--run-id", "r")
        assert "the old judge" not in done.err
        assert [request["model"] for request in server.stats().latest][:3] == ["other"] * 3
        crewrt("replay", "r", "--from", "a")
        assert server.stats().latest[0]["model"] == "other"
    assert project.asked == []


def test_the_printed_command_resumes_where_it_is_pasted(crewrt, project, tmp_path, monkeypatch):
    project.write('crew = Crew(tasks=[task("facts"), task("essay", output_file="essay.txt")])')
    project.break_on("essay")
    (work := tmp_path / "Ann's $work").mkdir()
    monkeypatch.chdir(work)
    failed = crewrt("run", "../team.py", "--run-id=-odd one")
    assert (failed.code, failed.out) == (1, "")
    assert "Error: the model is down" in failed.err
    project.mend()
    pasted = subprocess.run(failed.err.splitlines()[-1], shell=True, capture_output=True, text=True)
    assert (pasted.returncode, pasted.stdout) == (0, "ESSAY\n")
    assert last_command(failed) == ["resume", "--run=-odd one"]
    assert project.asked == ["facts", "essay"]
    assert (work / "essay.txt").read_text() == "ESSAY"


def test_a_crews_own_store_is_in_the_printed_command(crewrt, project):
    project.write('crew = Crew(store="own.db", tasks=[task("a")])')
    project.break_on("a")
    failed = crewrt("run", project.file)
    project.mend()
    assert crewrt(*last_command(failed)).out == "A\n"


def test_a_run_in_memory_is_not_said_to_be_resumable(crewrt, project):
    project.break_on("facts")
    done = crewrt("run", project.file, "-i", "topic=x", "--store", "memory", "--json")
    assert (done.code, done.json["status"], done.json["resume"]) == (1, "failed", None)
    assert "cannot be resumed" in done.err


def test_a_store_is_printed_only_if_the_next_command_might_not_find_it(crewrt, project, monkeypatch):
    project.break_on("facts")
    run = ("run", project.file, "-i", "topic=x", "--run-id", "r")
    Path(".env").write_text("CREWRT_STORE=dotenv.db")
    assert last_command(crewrt(*run)) == ["resume", "r"]
    assert "the model is down" in crewrt("resume", "r").err
    monkeypatch.setenv("CREWRT_STORE", "once.db")
    assert last_command(crewrt(*run)) == ["resume", "r", "--store", "./once.db"]


@pytest.mark.parametrize("rest", [":s3cret@db/runs", "@db/runs?password=s3cret", "@db/runs?sslpassword=s3cret"])
def test_a_printed_command_has_no_password_of_the_store_and_its_inputs_as_typed(monkeypatch, rest):
    pytest.importorskip("psycopg")
    url, given = f"postgresql://ann{rest}", "db=postgresql://bo:other@db/shop"
    for option in (["--store", url], [f"--store={url}"]):
        monkeypatch.setattr(sys, "argv", ["crewrt", "run", "-i", given, *option])
        printed = Shell(url).again()
        assert given in printed
        assert printed.endswith("postgresql://ann@db/runs")


def test_a_python_projects_folder_keeps_the_password_in_the_environments_store(monkeypatch, tmp_path):
    pytest.importorskip("psycopg")
    (tmp_path / "crew.py").write_text(PRELUDE + 'crew = Crew(tasks=[task("a")])')
    monkeypatch.setenv("CREWRT_STORE", "postgresql://ann:s3cret@db/runs")
    monkeypatch.setattr(sys, "path", list(sys.path))
    with inside_project(str(tmp_path), None, None) as loaded:
        sys.modules.pop("crew", None)
        assert loaded.crew.run_store.location.settings["password"] == "s3cret"


@pytest.mark.parametrize("ending", ["1 / 0", "__import__('sys').exit(0)"])
def test_a_fault_in_the_users_code_shows_its_line_and_fails(crewrt, project, ending):
    project.write(f'crew = Crew(tasks=[task("a", callback=lambda _: {ending})])')
    done = crewrt("run", project.file)
    assert done.code == 1
    assert "team.py" in done.err
    assert last_command(done)[0] == "resume"


def test_a_paused_run_waits_for_an_answer(crewrt, project):
    project.write('crew = Crew(tasks=[task("a", human_input=True), task("b")])')
    paused = crewrt("run", project.file, "--json")
    [question] = paused.json["questions"]
    assert (paused.code, paused.json["status"], question["output"]) == (3, "paused", "A")
    assert crewrt(*last_command(paused)).code == 3
    assert crewrt(*last_command(paused), "--answer", f"{question['id']}=yes").json["raw"] == "B"
    assert project.asked == ["a", "b"]


def test_replay_reuses_earlier_outputs_and_takes_new_inputs(crewrt, project):
    crewrt("run", project.file, "-i", "topic=tides", "--run-id", "r")
    assert crewrt("replay", "r", "--from", "essay", "-i", "topic=rain").out == "ESSAY ON RAIN\n"
    assert project.asked == ["facts on tides", "essay on tides", "essay on rain"]
    assert "Did you mean 'essay'?" in crewrt("replay", "r", "--from", "esay").err


def test_a_moved_crew_is_named_with_target(crewrt, project):
    project.break_on("essay")
    crewrt("run", project.file, "-i", "topic=x", "--run-id", "r")
    project.mend()
    Path(project.file).rename("moved.py")
    assert "--target" in crewrt("resume", "r").err
    assert crewrt("resume", "r", "--target", "moved.py").out == "ESSAY ON X\n"


def test_an_unknown_run_is_a_usage_error(crewrt):
    done = crewrt("resume", "nope")
    assert done.code == 2
    assert "no run 'nope'" in done.err


def test_help_imports_no_runtime():
    probe = "import sys, crewrt.cli as c; c.execute(['--help']); print({'pydantic', 'httpx', 'anyio'} & {*sys.modules})"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    assert "replay" in done.stdout
    assert done.stdout.endswith("set()\n")


@pytest.mark.parametrize("name", ["new", "run", "migrate", "runs", "show", "resume", "replay", "prune"])
def test_each_command_has_help(crewrt, name):
    done = crewrt(name, "--help")
    assert done.code == 0
    assert f"crewrt {name}" in done.out
