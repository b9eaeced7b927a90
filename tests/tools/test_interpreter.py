"""CodeInterpreterTool and `allow_code_execution`."""

from pathlib import Path

import anyio
import pytest

from crewrt.errors import ToolError
from crewrt.testing import tool_call
from crewrt.tools import CodeInterpreterTool
from tests.kit import Stage, run_python


def run(code, **options):
    return CodeInterpreterTool(**options).run(code=code, libraries_used=[])


def test_an_agent_that_may_run_code_gets_what_it_prints_and_its_last_value():
    stage = Stage(A=[tool_call("code_interpreter", code="import math\nprint('Hi')\nmath.factorial(20)"), "done"])
    agent = stage.agent(allow_code_execution=True, code_execution_mode="unsafe")
    stage.crew(stage.task("A", agent=agent), "B").kickoff()
    assert stage.results("A") == ["Hi\n2432902008176640000"]
    assert not stage.asked["B"][0].tools


def test_an_agents_own_interpreter_is_its_only_one():
    stage = Stage()
    agent = stage.agent(allow_code_execution=True, tools=[CodeInterpreterTool(timeout=1)])
    stage.crew(stage.task("A", agent=agent)).kickoff()
    assert len(stage.asked["A"][0].tools) == 1


def test_every_module_that_the_model_is_told_of_is_there():
    modules = CodeInterpreterTool().description.rpartition(": ")[2].rstrip(".")
    assert run(f"import {modules}\nstatistics.mean([1, 2])") == "1.5"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("print('so far')\n1 / 0", r"(?s)so far.*line 2.*ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("import pandas", "No module named 'pandas'"),
        ("while True: pass", "TimeoutError"),
        ("import time\ntime.sleep(5)", "TimeoutError"),
        ("def f(): f()\nf()", "RecursionError"),
    ],
)
def test_a_failure_is_told_to_the_model(code, said):
    with pytest.raises(ToolError, match=said):
        run(code, timeout=0.3)


@pytest.mark.parametrize("code", ["'x' * 10**9", "a = []\nwhile True: a.append('x' * 10**5 + str(len(a)))"])
def test_memory_is_limited(code):
    with pytest.raises(ToolError, match="MemoryError"):
        run(code, max_memory=20 * 2**20)


def test_code_has_no_files_environment_or_network_even_in_unsafe_mode(tmp_path):
    Path("notes.txt").write_text("private")
    for code, said in [
        (f"open({str(tmp_path / 'notes.txt')!r}).read()", "PermissionError"),
        (f"import pathlib\npathlib.Path({str(tmp_path / 'new.txt')!r}).write_text('x')", "PermissionError"),
        ("import os\nos.environ['PATH']", "not supported"),
        ("import socket", "ModuleNotFoundError"),
        ("import subprocess", "ModuleNotFoundError"),
    ]:
        with pytest.raises(ToolError, match=said):
            run(code, unsafe_mode=True)
    assert not Path("new.txt").exists()


def test_calls_share_nothing_and_long_output_keeps_both_ends():
    tool = CodeInterpreterTool()
    assert "printed nothing" in tool.run(code="x = 1")
    with pytest.raises(ToolError, match="NameError"):
        tool.run(code="x")
    shown = tool.run(code="for n in range(50_000): print(n)")
    assert shown.startswith("0\n1") and shown.endswith("49999") and len(shown) < 21_000


@pytest.mark.parametrize("code", ["['x' * 10**5] * 3000", "{1: [[0] * 3000] * 3000}", "10**6000"])
def test_a_value_with_an_enormous_text_is_not_written_out(code):
    assert "too large to show" in run(code)


async def test_a_call_can_be_cancelled():
    with anyio.move_on_after(0.3) as scope:
        await CodeInterpreterTool(timeout=1000).arun(code="while True: pass")
    assert scope.cancelled_caught


def test_a_missing_sandbox_is_an_error_when_the_agent_is_defined():
    code = "sys.modules['pydantic_monty'] = None; from crewrt import Agent; Agent(role='R', allow_code_execution=True)"
    assert "`sandbox` extra" in run_python(code).stderr


def test_code_that_prints_nothing_gives_its_result_variable():
    assert CodeInterpreterTool().run(code="result = 6 * 7") == "42"
    assert CodeInterpreterTool().run(code="result = 6\nprint(7)") == "7"
