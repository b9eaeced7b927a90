"""Flows on the command line."""

import csv
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from crewrt import LLM, Reply

FLOWS = "from crewrt.flow import *\nfrom pydantic import BaseModel\n"
WRITERS = 'writers = Crew(name="writers", tasks=[task("draft", "on {topic}")])\n'
ARTICLE = """
    @step
    def count(text: str, times: int) -> int:
        return len(text) * times

    @flow
    async def article(topic: str, times: int = 1, tags: list[str] = []):
        draft = await writers.akickoff({"topic": topic})
        return {"text": draft.raw, "size": await count(draft.raw, times), "tags": tags}
"""
LOOP = """
    class Notes(BaseModel):
        topic: str
        rounds: int = 2
        drafts: list[str] = []

    class Revising(Flow[Notes]):
        @start("again")
        def write(self):
            self.state.drafts.append(writers.kickoff({"topic": self.state.topic}).raw)

        @router(write)
        def check(self):
            return "again" if len(self.state.drafts) < self.state.rounds else "enough"

        @listen("enough")
        def join(self):
            return " / ".join(self.state.drafts)
"""


@pytest.fixture
def write(project):
    def write(*sources):
        project.write(FLOWS + WRITERS + "".join(map(textwrap.dedent, sources)))
        return project.file

    return write


def test_a_file_with_a_flow_and_its_crews_means_the_flow(crewrt, write):
    done = crewrt("run", write(ARTICLE), "-i", "topic=bees", "-i", "times=2", "-i", 'tags=["a"]', "--json")
    assert done.json["json_dict"] == {"text": "ON BEES", "size": 14, "tags": ["a"]}
    assert done.json["token_usage"]["successful_requests"] == 1
    assert "writers [1/1] draft: done" in done.err and "count: done in" in done.err


def test_a_crew_of_the_file_can_still_be_named(crewrt, write):
    assert crewrt("run", f"{write(ARTICLE)}:writers", "-i", "topic=bees").out == "ON BEES\n"


@pytest.mark.parametrize("name", ["", ":Revising", ":made"])
def test_a_class_runs_with_typed_inputs(crewrt, write, name):
    file = write(LOOP, "def made(): return Revising()")
    done = crewrt("run", file + name, "-i", "topic=ants", "-i", 'drafts=["old"]', "-i", "rounds=3")
    assert done.out == "old / ON ANTS / ON ANTS\n"
    assert "chose again" in done.err and 'drafts += ["ON ANTS"]' in done.err


def test_an_instance_stands_for_its_class(crewrt, write):
    assert crewrt("run", write(LOOP, "once = Revising(topic='elk', rounds=1)")).out == "ON ELK\n"


def test_inputs_take_the_types_of_a_dict_states_defaults(crewrt, write):
    file = write("""
        class Plain(Flow):
            initial_state = {"size": 0, "loud": True, "code": ""}
            @start()
            def go(self): return [self.state[name] for name in ("size", "loud", "code", "other")]
    """)
    typed = ["-i", "size=2.5", "-i", "loud=no", "-i", "code=007", "-i", "other=1"]
    assert crewrt("run", file, *typed, "--json").json["json_dict"] == [2.5, False, "007", "1"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ([], "needs 'topic'"),
        (["topic=x", "time=2"], "Did you mean 'times'?"),
        (["topic=x", "colour=red"], "no input 'colour'"),
        (["topic=x", "times=many"], "'times'"),
    ],
)
def test_a_mistake_in_the_inputs_is_refused_before_any_work(crewrt, project, write, typed, said):
    done = crewrt("run", write(ARTICLE), *(word for pair in typed for word in ("-i", pair)))
    assert (done.code, project.asked) == (2, []) and said in done.err


def test_of_several_flows_the_outer_one_is_meant(crewrt, write):
    outer = "@flow\nasync def outer(): return (await article('owls'))['text']\n"
    assert crewrt("run", write(ARTICLE, outer)).out == "ON OWLS\n"
    assert "more than one flow" in crewrt("run", write(ARTICLE, LOOP)).err


def test_a_flow_is_found_though_it_recurses_or_a_variable_has_its_name(crewrt, write):
    file = write("""
        @step
        def shorten(story: str) -> str: return story[1:]
        @step
        def deeper(text: str) -> str: return story(shorten(text))
        @flow
        def story(text: str = "abc"): return deeper(text) if len(text) > 1 else text
    """)
    assert crewrt("run", file).out == "c\n"
    assert [step["result"] for step in crewrt("show", "--step", "shorten", "--json").json] == ["bc", "c"]


def test_a_flow_that_a_crews_tool_uses_is_not_the_target(crewrt, project):
    project.write(
        FLOWS
        + textwrap.dedent('''
        @flow
        def inner(): return "inner"
        @tool
        def dig() -> str:
            """Dig."""
            return inner()
        crew = Crew(tasks=[task("outer", tools=[dig])])
    ''')
    )
    assert crewrt("run", project.file).out == "OUTER\n"


def test_a_script_that_calls_its_flow_does_not_run_it_as_it_is_loaded(crewrt, project, write):
    file = write(ARTICLE, "print(article('moths', times=3))\n")
    assert crewrt("run", file, "-i", "topic=bees").code == 0
    assert crewrt("run", f"{file}:__main__", "--json").json["json_dict"]["size"] == 24
    assert project.asked == ["on bees", "on moths"]


def test_a_crewai_flow_project_runs_from_its_kickoff_script(crewrt, project, write):
    source = Path(
        write(
            LOOP,
            """
        def kickoff():
            Revising(rounds=1).kickoff(inputs={"topic": "seals"})
            raise SystemExit("What follows the kickoff is not run.")
    """,
        )
    )
    package = project.folder / "poems" / "src" / "poem_flow"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    source.rename(package / "main.py")
    (project.folder / "poems" / "pyproject.toml").write_text('[tool.crewai]\ntype = "flow"\n')
    try:
        assert crewrt("run", project.folder / "poems").out == "ON SEALS\n"
        assert crewrt("run", project.folder / "poems", "-i", "topic=eels").out == "ON EELS\n"
    finally:
        for name in ("poem_flow", "poem_flow.main"):
            sys.modules.pop(name, None)


def test_a_crew_does_not_import_the_flows(project):
    code = "import sys; from crewrt.cli import execute; print(execute(sys.argv[1:]), 'crewrt.flow' in sys.modules)"
    Path(project.file).write_text(Path(project.file).read_text().replace("import *", "import Agent, Crew, Task"))
    command = [sys.executable, "-c", code, "run", project.file, "-i", "topic=x"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.endswith("0 False\n")


def test_a_failed_flow_resumes_and_cannot_be_replayed(crewrt, project, write):
    file = write(ARTICLE, "@flow\nasync def both(): return [(await article(t))['text'] for t in ('bees', 'ants')]\n")
    project.break_on("ants")
    assert crewrt("run", file, "--run-id", "r").code == 1
    project.mend()
    assert crewrt("resume", "r", "--json").json["json_dict"] == ["ON BEES", "ON ANTS"]
    assert project.asked == ["on bees", "on ants"]
    replayed = crewrt("replay", "r", "--from", "count")
    assert replayed.code == 2 and "only a crew can be replayed" in replayed.err


def test_model_replaces_those_of_a_flows_crews_and_its_own_calls(crewrt, write, monkeypatch):
    async def name_itself(self, request):
        return Reply(self.model)

    monkeypatch.setattr(LLM, "generate", name_itself)
    file = write("""
        @flow
        def both(): return [writers.kickoff({"topic": "x"}).raw, ScriptedLLM("own").call("Hello")]
    """)
    assert crewrt("run", file, "--model", "ollama/other", "--json").json["json_dict"] == ["ollama/other"] * 2


def test_repeat_calls_lets_a_step_run_with_other_arguments(crewrt, project, write):
    file = write("""
        @step
        def send(text: str) -> str: return text
        @flow
        def mail():
            sent = send((HERE / "letter").read_text())
            ask("Done?")
            return sent
    """)
    (project.folder / "letter").write_text("first")
    [question] = crewrt("run", file, "--run-id", "r", "--json").json["questions"]
    (project.folder / "letter").write_text("second")
    assert "--repeat-calls" in crewrt("resume", "r").err
    assert crewrt("resume", "r", "--repeat-calls", "--answer", f"{question['id']}=yes").out == "second\n"


def test_questions_of_each_kind_are_answered_on_resume(crewrt, write):
    file = write("""
        class Asking(Flow):
            @start()
            def name(self): return self.ask("Your name?")
            @listen(name)
            def approve(self, name): return f"{name}: {ask('Go on?', name).approved}"
            @listen(approve)
            @human_feedback("Any notes?", emit=["change", "keep"], default_outcome="keep")
            def review(self, text): return text
            @listen("keep")
            def end(self, feedback): return feedback.output
    """)
    done = crewrt("run", file, "--run-id", "r", "--json")
    assert '="your words"' in done.err and "None" not in done.err
    for kind, answer in [("text", "No"), ("approval", "yes"), ("text", "")]:
        [question] = done.json["questions"]
        assert (done.code, question["kind"]) == (3, kind)
        assert "paused" in [step["status"] for step in crewrt("show", "r", "--json").json["steps"]]
        done = crewrt("resume", "r", "--answer", f"{question['id']}={answer}", "--json")
    assert done.json["raw"] == "No: True"
    assert "Asked: Your name?\nAnswer: No" in crewrt("show", "r").out


def test_a_step_that_a_crash_cut_off_is_repeated_on_a_yes(crewrt, project, write):
    file = write("""
        import os
        @step
        def pay() -> str:
            if not (HERE / "mended").exists():
                os._exit(9)
            return "paid"
        @flow
        def paying(): return pay()
    """)
    assert (
        subprocess.run([sys.executable, "-m", "crewrt", "run", file, "--run-id", "r"], capture_output=True).returncode
        == 9
    )
    assert [step["status"] for step in crewrt("show", "r", "--json").json["steps"]] == ["stopped"]
    (project.folder / "mended").touch()
    [question] = crewrt("resume", "r", "--json").json["questions"]
    assert question["kind"] == "repeat"
    assert crewrt("resume", "r", "--answer", f"{question['id']}=yes").out == "paid\n"


@pytest.mark.parametrize(("source", "column"), [(ARTICLE, "times"), (LOOP, "rounds")])
def test_a_batch_keeps_other_columns_and_does_only_missing_rows(crewrt, project, write, source, column):
    rows, out = project.folder / "rows.csv", project.folder / "out.csv"
    rows.write_text(f"Topic,{column},customer\nbees,1,Ada\nants,,Bo\n")
    command = ("run", write(source), "--batch", rows, "--out", out)
    project.break_on("ants")
    assert crewrt(*command).code == 1
    project.mend()
    assert crewrt(*command).code == 0
    results = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert [row["customer"] for row in results] == ["Ada", "Bo"]
    assert "ON ANTS" in results[1]["raw"] and "ON BEES" not in results[1]["raw"]
    assert project.asked.count("on bees") == 1


@pytest.mark.parametrize("result", ["3", "[1, 2]", "None", "True"])
def test_a_batch_table_takes_any_result(crewrt, project, write, result):
    rows, out = project.folder / "rows.csv", project.folder / "out.csv"
    rows.write_text("n\n1\n")
    assert crewrt("run", write(f"@flow\ndef f(n: int): return {result}"), "--batch", rows, "--out", out).code == 0
    [row] = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert repr(json.loads(row["raw"] or "null")) == result


def test_saved_states_are_neither_listed_nor_pruned_as_runs(crewrt, write):
    file = write("""
        @persist
        class Visits(Flow):
            initial_state = {"count": 0}
            @start()
            def visit(self):
                self.state["count"] += 1
                return self.state["count"]
    """)
    visit = ("run", file, "-i", "id=ada")
    run_id = crewrt(*visit, "--json").json["run_id"]
    assert [run["id"] for run in crewrt("runs", "--json", "-n", "1").json] == [run_id]
    assert crewrt("runs", "--status", "paused", "--json").json == []
    assert crewrt("show", "--json").json["run_id"] == run_id
    assert "Deleted 0" in crewrt("prune", "--status", "paused").out
    assert "Deleted 1 run " in crewrt("prune", "--all").out
    assert crewrt(*visit).out == "2\n"
    assert "Deleted 1 saved state " in crewrt("prune", "--states").out
    assert crewrt(*visit).out == "1\n"


def test_show_has_the_steps_their_crews_and_the_state(crewrt, write):
    crewrt("run", write(LOOP), "-i", "topic=ants")
    text = crewrt("show").out
    rows = [line.split()[:2] for line in text.partition("STEP")[2].splitlines()[1:5]]
    assert rows == [["1.", "write"], ["writers", "completed"], ["draft", "completed"], ["2.", "check"]]
    assert "chose again" in text and "Result:\nON ANTS / ON ANTS" in text
    assert json.loads(crewrt("show", "--json").json["state"]["drafts"]) == ["ON ANTS"] * 2
    assert "--task /draft: completed" in crewrt("show", "--step", "1").out
    assert [step["label"] for step in crewrt("show", "--step", "check", "--json").json] == ["again", "enough"]
    assert "Did you mean 'check'?" in crewrt("show", "--step", "chek").err


def test_a_long_flow_is_summed_up_but_for_its_errors(crewrt, write):
    file = write("""
        @step(idempotent=True)
        async def add(n: int) -> int:
            if n == 250:
                raise ValueError("not that one")
            return n
        @flow
        async def long():
            for n in range(500):
                try:
                    await add(n)
                except ValueError:
                    pass
    """)
    for text, most in [(crewrt("run", file).err, 60), (crewrt("show").out, 100)]:
        assert len(text.splitlines()) < most and "not that one" in text and " more " in text


def test_quiet_silences_a_flows_verbose_crews(crewrt, write):
    assert crewrt("run", write(ARTICLE, "writers.verbose = True"), "-i", "topic=x", "-q").err == ""


def test_verbose_tells_of_labels_and_changes(crewrt, write):
    err = crewrt("run", write(LOOP, "loud = Revising(verbose=True)"), "-i", "topic=x").err
    assert "label=again" in err and 'drafts += ["ON X"]' in err


def test_a_new_flow_project_runs_and_passes_its_test(crewrt, tmp_path, monkeypatch):
    async def answer(self, request):
        return Reply("Bees dance.")

    folder = tmp_path / "starter"
    assert "flow.py" in crewrt("new", folder, "--flow").out
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True)
    assert "1 passed" in tested.stdout
    monkeypatch.setattr(LLM, "generate", answer)
    try:
        assert crewrt("run", folder, "--model", "ollama/any").out == "Bees dance.\n"
    finally:
        sys.modules.pop("flow", None)
    assert (folder / "article.md").read_text() == "Bees dance."
