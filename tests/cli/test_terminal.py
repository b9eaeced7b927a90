"""The command on a real terminal, and under real signals."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")

# Streams a few words, then waits for a file, so that a test can look at a run in mid-reply.
HELD = """
    import anyio
    class Held(BaseLLM):
        async def generate(self, request):
            if request.on_delta:
                await request.on_delta([self.model])
            while not await anyio.Path("go").exists():
                await anyio.sleep(0.02)
            return Reply(self.model, usage=UsageMetrics(total_tokens=7))
    def held(name, says, **options):
        return Task(name=name, description=name, agent=Agent(role="Writer", llm=Held(says)), **options)
"""


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.data = descriptor, process, b""

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", self.data.decode(errors="replace"))

    def expect(self, pattern):
        while not re.search(pattern, self.text):
            self.data += os.read(self.descriptor, 65536)

    def type(self, line):
        os.write(self.descriptor, f"{line}\n".encode())

    def finish(self):
        with suppress(OSError):
            while more := os.read(self.descriptor, 65536):
                self.data += more
        return self.process.wait()


@contextmanager
def terminal(*arguments, columns=100, stdout=None):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": str(columns), "LINES": "24"}
    command = [sys.executable, "-m", "crewrt", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=stdout or theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)


def test_async_tasks_stream_side_by_side_as_plain_text(project):
    tasks = r'held("a", "[/b]left", async_execution=True), held("b", "right\x1b]0;x\x07", async_execution=True)'
    project.write(f"{HELD}\n    crew = Crew(tasks=[{tasks}])")
    with terminal("run", project.file) as screen:
        screen.expect(r"\[/b\]left +││ right\\x1b\]0;x\\x07")
        Path("go").touch()
        assert screen.finish() == 0
    assert b"\x1b]0" not in screen.data
    assert "14 tokens" in screen.text


@pytest.mark.parametrize("columns", [3, 100])
def test_many_tasks_fit_the_screen_and_stdout_gets_only_the_result(project, columns):
    project.write(f'{HELD}\n    crew = Crew(tasks=[held(f"t{{n}}", "hi", async_execution=True) for n in range(200)])')
    with open("result", "w") as result, terminal("run", project.file, columns=columns, stdout=result) as screen:
        screen.expect("192 more at work" if columns == 100 else "╰")
        Path("go").touch()
        assert screen.finish() == 0
    assert Path("result").read_text() == "hi\n"
    assert "Traceback" not in screen.text


def test_what_a_hook_removes_is_never_shown(project):
    project.write("""
        from crewrt.hooks import InterceptionPoint
        crew = Crew(tasks=[task("a", script="hunter2"), task("b", human_input=True)])
        crew.on(InterceptionPoint.POST_MODEL_CALL)(lambda context: context.response.replace("hunter2", "***"))
    """)
    with terminal("run", project.file) as screen:
        screen.expect("Type yes")
        screen.type("yes")
        assert screen.finish() == 0
    assert "***" in screen.text
    assert "hunter2" not in screen.text


def test_a_tool_can_print_and_ask(project):
    project.write("""
        @tool(result_as_answer=True)
        def ask() -> str:
            "Asks."
            print("[/about] to ask", flush=True)
            return "Hello, " + input("Name? ")
        crew = Crew(tasks=[task("a", script=tool_call("ask"), tools=[ask])])
    """)
    with terminal("run", project.file) as screen:
        screen.expect(r"(?s)calls ask.*\[/about\] to ask.*Name\? $")
        screen.type("Ann")
        assert screen.finish() == 0
    assert "Hello, Ann" in screen.text


def test_ctrl_c_at_a_question_prints_the_command_that_asks_again(project):
    project.write('crew = Crew(tasks=[task("a", script=["first", "second"], human_input=True)])')
    with terminal("run", project.file) as screen:
        screen.expect("Type yes")
        screen.type("shorter")
        screen.expect("(?s)second.*Type yes")
        screen.process.send_signal(signal.SIGINT)
        assert screen.finish() == 130
    with terminal(*screen.text.splitlines()[-1].split()[3:]) as screen:
        screen.expect("(?s)second.*Type yes")
        screen.type("yes")
        assert screen.finish() == 0


def test_ctrl_c_does_not_wait_for_a_blocked_tool(project):
    project.write("""
        import threading
        @tool
        def stuck() -> str:
            "Never returns."
            print("inside")
            threading.Event().wait()
        crew = Crew(tasks=[task("a", script=tool_call("stuck"), tools=[stuck])])
    """)
    with terminal("run", project.file) as screen:
        screen.expect("inside")
        screen.process.send_signal(signal.SIGINT)
        assert screen.finish() == 130


def test_a_batch_has_a_progress_bar_and_stops_cleanly(project):
    project.write(f'{HELD}\n    crew = Crew(tasks=[held("{{topic}}", "hi")])')
    Path("rows.csv").write_text("topic\na\nb\n")
    with terminal("run", project.file, "--batch", "rows.csv", "--out", "out.jsonl") as screen:
        screen.expect("0/2 rows")
        screen.process.send_signal(signal.SIGINT)
        assert screen.finish() == 130
    Path("go").touch()
    assert subprocess.run(screen.text.splitlines()[-1], shell=True, capture_output=True).returncode == 0
    assert Path("out.jsonl").read_text().count("\n") == 2


@pytest.mark.parametrize(("ending", "code", "state"), [("SIGTERM", 143, "cancelled"), ("SIGKILL", -9, "died")])
def test_a_run_is_busy_while_its_process_lives_and_resumes_after(crewrt, project, ending, code, state):
    project.write(f'{HELD}\n    crew = Crew(tasks=[task("a"), held("b", "late")])')
    with terminal("run", project.file, "--run-id", "r") as screen:
        screen.expect("│ late")
        assert (crewrt("resume", "r").code, crewrt("runs", "--json").json[0]["status"]) == (4, "running")
        screen.process.send_signal(getattr(signal, ending))
        assert screen.finish() == code
    assert state in crewrt("runs").out
    assert [run["id"] for run in crewrt("runs", "--status", state, "--json").json] == ["r"]
    run = crewrt("show", "--json").json
    assert (run["status"], run["tasks"][1]["status"]) == (state, "stopped")
    Path("go").touch()
    assert (crewrt("resume", "r").out, project.asked) == ("late\n", ["a"])


def test_a_flow_shows_its_step_and_its_own_model_call_and_then_asks(project):
    flow = """
    from crewrt.flow import Flow, listen, start
    class Naming(Flow):
        @start()
        async def suggest(self):
            return await Held("Maybe Rex").acall("A name?")
        @listen(suggest)
        def choose(self):
            return "Chosen: " + self.ask("Which name?")
    """
    project.write(HELD + flow)
    with terminal("run", project.file) as screen:
        screen.expect("0 steps done · in suggest")
        screen.expect("Maybe Rex")
        Path("go").touch()
        screen.expect(r"Which name\?\s+> ")
        screen.type("Fido")
        assert screen.finish() == 0
    assert "suggest: done in" in screen.text and "Chosen: Fido" in screen.text
