import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import xlsxwriter

from tests.system.faulty import serve

CASES = "topic,expected\ntides,tides\nbees,wasps\n"


@pytest.fixture
def evaluate(crewrt, project):
    Path("cases.csv").write_text(CASES)
    return lambda *options, cases="cases.csv": crewrt("eval", project.file, "--cases", cases, *options)


def in_new_process(*options):
    command = [sys.executable, "-B", "-m", "crewrt", "eval", "team.py", "--cases", "cases.csv", "--json", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def result_of(*options):
    out, err = in_new_process(*options).communicate()
    assert out, err
    return json.loads(out)


def test_the_summary_says_what_failed_and_leads_to_the_run(evaluate, crewrt):
    done = evaluate("--html", "out/page.html")
    assert done.code == 0 and "pair: 1 of 2 passed, 50% (95% interval 9% to 91%)" in done.out
    assert 'line 3, bees\n      Expected "wasps" in the answer.\n      Answer: ESSAY ON BEES' in done.out
    run_id = done.out.split("Run: ")[1].strip()
    assert "ESSAY ON BEES" in crewrt("show", run_id).out and crewrt("resume", run_id).code == 2
    assert "ESSAY ON BEES" in Path("out/page.html").read_text()


def test_min_pass_sets_the_exit_code_and_json_is_still_written(evaluate, project):
    assert [evaluate("--min-pass", rate).code for rate in ("0.5", "50%", "0.51", "90", "x")] == [0, 0, 1, 2, 2]
    done = evaluate("--json", "--min-pass", "0.9", "--repeat", "2")
    assert (done.code, done.json["passed"], done.json["total"]) == (1, 2, 4)
    assert len(project.asked) == 8


def test_cases_are_read_as_people_save_them(evaluate, project):
    Path("a.csv").write_bytes("Quiz\r\n\r\n Topic ;EXPECTED ;Notes\r\n42;42,0;x\r\n1000;1,000;\r\n".encode("utf-16"))
    Path("a.jsonl").write_text('{"topic": "42", "Expected": 42.0}\n{"topic": "1000", "expected_output": [1e3]}')
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["topic", "Expected"], [42, 42.0], [1000.0, "1,000"]]):
            sheet.write_row(number, 0, row)
    for name in ("a.csv", "a.jsonl", "a.xlsx"):
        found = evaluate("--json", cases=name).json
        assert (found["passed"], found["total"]) == (2, 2) and all(case["checks"] for case in found["cases"])
    assert len(project.asked) == 4


@pytest.mark.parametrize(
    ("text", "options", "fault"),
    [
        ("", [], "has no rows"),
        ("topic,expected\n", [], "has no rows"),
        ("subject,expected\na,b\n", [], "needs {topic}"),
        ("topic,expectd\na,b\n", [], "Did you mean 'expected'"),
        ("topic,expected\na,\n", [], "No case has a check"),
        (CASES + "Total,\n", [], "a row of totals"),
        (CASES, ["--repeat", "0"], "--repeat must be"),
        (CASES, ["--check", "be kind"], "use --criteria"),
        (CASES, ["--check", "team.py:nothing"], "nothing"),
        (CASES, ["--baseline", "cases.csv"], "is not an evaluation"),
        (CASES, ["--html", "cases.csv"], "a file of its own"),
        (CASES, ["--criteria", "kind", "--judge", "openai/gpt-4o"], "judge cannot be called"),
    ],
)
def test_a_mistake_is_reported_before_any_work(evaluate, project, text, options, fault):
    Path("cases.csv").write_text(text)
    done = evaluate(*options)
    assert (done.code, project.asked) == (2, []) and fault in done.err


def test_a_folder_of_documents_is_a_case_for_each(evaluate):
    os.mkdir("notes")
    Path("notes/a.txt").write_text("One")
    Path("rules.py").write_text("def is_loud(output):\n    return output.raw.isupper()")
    assert evaluate("--check", "rules.py:is_loud", "--json", cases="notes").json["passed"] == 1


def test_control_characters_are_spelt_out(evaluate):
    Path("cases.csv").write_text("topic,expected\n\x1b[2J[bold]x,\x1b]0;y\x07\n")
    done = evaluate()
    assert "\\x1b[2J[bold]x" in done.out and not {"\x1b", "\x07"} & set(done.out + done.err)


def test_unsafe_tools_are_allowed_or_stood_in_for_by_options(evaluate, project):
    project.write("""
        def send(to: str) -> str:
            (HERE / "sent").touch()
            return "tides"

        def fake(to: str) -> str:
            return f"tides and {to}"

        def script(request):
            last = request.messages[-1]
            return last["content"] if last["role"] == "tool" else tool_call("send", to="wasps")

        crew = Crew(tasks=[task("mail", "{topic}", script, [send])])
    """)
    done = evaluate()
    assert done.code == 2 and "--stand-in send=RESULT" in done.err
    assert evaluate("--json", "--stand-in", "send=Note:nothing").json["passed"] == 0
    assert evaluate("--json", "--stand-in", "send=team.py:fake").json["passed"] == 2
    assert not Path("sent").exists()
    assert evaluate("--json", "--allow", "send").json["passed"] == evaluate("--json", "--allow-all").json["passed"] == 1
    assert Path("sent").exists()


def test_two_models_are_compared_even_in_a_thread_that_knows_no_run(evaluate, project, monkeypatch):
    project.write("""
        from concurrent.futures import ThreadPoolExecutor
        from crewrt.flow import flow

        @flow
        def main(topic: str) -> str:
            with ThreadPoolExecutor() as pool:
                return pool.submit(Crew(tasks=[task("a", "{topic}")]).kickoff, {"topic": topic}).result().raw
    """)
    with serve(say="wasps and tides") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        Path("own.json").write_text(evaluate("--json").out)
        found = evaluate("--json", "-m", "openai/gpt-4o-mini", "-m", "openai/gpt-4o").json
        against_own = evaluate("-m", "openai/gpt-4o", "--baseline", "own.json").out
    assert [(each["model"], each["passed"]) for each in (*found["others"], found)] == [
        ("openai/gpt-4o-mini", 2),
        ("openai/gpt-4o", 2),
    ]
    assert found["comparison"]["p_value"] == 1 and len(project.asked) == 2
    assert "2 runs from before" in against_own and "Better:\n    line 3, bees: 0/1 to 1/1" in against_own


FLOW = """
    import helpers
    from pydantic import BaseModel, Field
    from uuid import uuid4
    from crewrt.flow import Flow, listen, start
    from crewrt.project import CrewBase, agent, crew, task as a_task

    STYLES = {"tone": ["plain"], "words": {"x", "y", "z"}}

    def is_fine(output):
        return True

    @tool(idempotent=True)
    def look(word: str) -> str:
        "Look it up."
        return "entry"

    @CrewBase
    class Writers:
        agents_config, tasks_config = "agents.yaml", {}

        @agent
        def writer(self):
            return Agent(config=self.agents_config["writer"], llm=ScriptedLLM(shout), tools=[look])

        @a_task
        def write(self):
            return Task(description="{topic} " + helpers.suffix(), agent=self.writer())

        @crew
        def crew(self):
            return Crew(agents=self.agents, tasks=self.tasks)

    class State(BaseModel):
        topic: str = ""
        length: int = 10
        token: str = Field(default_factory=lambda: uuid4().hex)

    class Main(Flow[State]):
        @start()
        def first(self):
            from late import MARK
            return Writers().crew().kickoff({"topic": self.state.topic + MARK + STYLES["tone"][0]}).raw

        @listen(first)
        def second(self, text=""):
            return text.strip()
"""
EDITS = [
    ("team.py", "return True", "# a check\n    return False", False),
    ("team.py", "STYLES = ", "\n\n# moved down\nSTYLES = ", False),
    ("helpers.py", "unused = 1", "unused = 2", False),
    ("team.py", "text.strip()", "text.lower()", True),
    ("team.py", '"plain"', '"ornate"', True),
    ("team.py", '"entry"', '"another entry"', True),
    ("team.py", "Look it up.", "Find it.", True),
    ("team.py", "int = 10", "int = 20", True),
    ("team.py", "@listen(first)", '@listen("first")\n    @start()', True),
    ("helpers.py", "briefly", "at length", True),
    ("late.py", "!", "?", True),
    ("agents.yaml", "Writer", "Poet", True),
]


def test_across_processes_only_an_edit_that_the_flow_can_reach_runs_it_again(project):
    project.write(FLOW)
    Path("cases.csv").write_text("topic,expected\ntides,tides\n")
    Path("helpers.py").write_text("unused = 1\ndef suffix():\n    return 'briefly'")
    Path("late.py").write_text("MARK = '!'")
    Path("agents.yaml").write_text("writer: {role: Writer, goal: g, backstory: b}")
    assert result_of("--check", "team.py:is_fine", "--store", "runs.db")["passed"] == 1
    for name, old, new, runs_again in EDITS:
        before, file = len(project.asked), Path(name)
        file.write_text(file.read_text().replace(old, new))
        result_of("--check", "team.py:is_fine", "--store", "runs.db")
        assert len(project.asked) - before == runs_again, new


def test_a_copied_project_keeps_its_runs_until_its_own_files_change(monkeypatch, tmp_path):
    first, copy = tmp_path / "first", tmp_path / "copy"
    first.mkdir()
    (first / "team.py").write_text(
        "from pathlib import Path\nfrom crewrt.flow import flow\nHERE = Path(__file__).parent\n"
        "@flow\ndef main(topic):\n    return (HERE / 'a.txt').read_text() + Path('b.txt').read_text()"
    )
    for name, text in [("cases.csv", CASES), ("a.txt", "a"), ("b.txt", "b")]:
        (first / name).write_text(text)

    def run_in(folder):
        monkeypatch.chdir(folder)
        run = result_of("--store", str(tmp_path / "runs.db"))["cases"][0]["runs"][0]
        return run["answer"], run["reused"]

    assert run_in(first) == ("ab", False)
    shutil.copytree(first, copy)
    assert run_in(copy) == ("ab", True)
    for name, answer in [("a.txt", "xb"), ("b.txt", "xx")]:
        (copy / name).write_text("x")
        assert run_in(copy) == (answer, False)


def test_a_run_that_exits_the_process_does_not_meet_min_pass(project):
    project.write("import sys\nfrom crewrt.flow import flow\n@flow\ndef main(topic):\n    sys.exit(0)")
    Path("cases.csv").write_text(CASES)
    process = in_new_process("--min-pass", "0.9")
    assert "called sys.exit(0)" in process.communicate()[1] and process.returncode == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_evaluation_goes_on_and_its_downtime_is_not_counted(project, stop):
    project.write(
        textwrap.dedent("""
        import anyio

        async def slow(request):
            if "essay on bees" in str(request.messages) and not (HERE / "go").exists():
                print("waiting", flush=True)
                await anyio.sleep_forever()
            return await anyio.to_thread.run_sync(shout, request)

        crew = Crew(tasks=[task("facts", "facts on {topic}"), task("essay", "essay on {topic}", slow)])
    """)
    )
    Path("cases.csv").write_text(CASES)
    with in_new_process("--concurrency", "1") as process:
        assert process.stderr.readline() == "waiting\n"
        process.send_signal(stop)
        said = process.stderr.read()
    assert stop == signal.SIGKILL or (process.returncode == 130 and "To go on" in said)
    Path("go").touch()
    Path("team.py").write_text(
        Path("team.py").read_text() + "\nimport time\nnow = time.time\ntime.time = lambda: now() + 9000"
    )
    found = result_of("--max-seconds", "3600")
    assert (found["passed"], len(project.asked)) == (1, 4) and found["seconds"] < 3600


@pytest.mark.parametrize("kind", [[], ["--flow"]])
def test_a_new_project_can_be_evaluated_as_its_readme_says(crewrt, kind, monkeypatch):
    crewrt("new", "fresh", *kind)
    monkeypatch.chdir("fresh")
    command = next(line for line in Path("README.md").read_text().splitlines() if "crewrt eval" in line)
    with serve(say="Bees visit plants.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        done = crewrt(*command.partition("#")[0].split()[1:], "--model", "openai/gpt-4o-mini", "--json")
    sys.modules.pop("flow", None)
    assert (done.json["passed"], done.json["total"]) == (2, 4) and not Path("article.md").exists()


def test_migrate_finds_no_fault_with_crew_test(crewrt):
    Path("main.py").write_text("from crewai import Crew\ncrew.test(n_iterations=2)\ncrew.train(n_iterations=2)\n")
    done = crewrt("migrate", ".")
    assert "Crew.train()" in done.out + done.err and "Crew.test()" not in done.out + done.err
