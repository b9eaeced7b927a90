"""What is past a limit is refused by name, in a process with little memory and little time."""

import sys

import pytest

from tests.kit import run_python
from tests.system.faulty import serve

CAPPED = """
import resource
from pathlib import Path
from crewrt import LLM, CrewError, File
from crewrt.project import load
from crewrt.testing import tool_call, tool_calls
from pydantic import BaseModel
from tests.kit import Stage

class Box(BaseModel):
    value: list

def doubled(value, times):
    for _ in range(times):
        value = [value, value]
    return value

def endless(stream):
    stage = Stage()
    stage.llm = LLM("openai/m", base_url=sys.argv[2], api_key="k")
    crew = stage.crew(stage.task("A", "#ENDLESS#"))
    list(crew.astream()) if stream else crew.kickoff()

def crew_file(text):
    Path("crew.yaml").write_text(text)
    load("crew.yaml")

def huge_file():
    with open("huge", "wb") as file:
        file.truncate(50 * 2**30)
    Stage().crew("A").kickoff(input_files={"f": File("huge")})

def deep_answer():
    stage = Stage(A='{"value": ' + "[" * 100_000 + "]" * 100_000 + "}")
    stage.crew(stage.task("A", output_pydantic=Box)).kickoff()

def tool_result(arguments):
    def dump(value: list) -> str:
        "Everything."
        return "x" * 200_000_000
    stage = Stage(A=[tool_calls(("dump", arguments)), "done"])
    stage.crew(stage.task("A", tools=[dump])).kickoff()
    print(stage.results("A")[0][-200:])

ALIASES = "a0: &a0 [x, x]\\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\\n" for n in range(1, 80))

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
try:
    eval(sys.argv[1])
except CrewError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("endless(False)", "limit of 32 MiB"),
        ("endless(True)", "limit of 32 MiB"),
        ("Stage().crew('A').kickoff({'v': doubled(1, 80)})", "the inputs pass"),
        ("huge_file()", "over the limit"),
        ("deep_answer()", "recursion limit"),
        ("tool_result('{\"value\": []}')", "199,900,000 more characters"),
        ("tool_result('{\"value\": ' + '[' * 100_000 + ']' * 100_000 + '}')", "JSON"),
        ("crew_file(ALIASES)", "200,000"),
        ("crew_file('a: ' + '[' * 100_000)", "50 levels"),
        ("crew_file('#' * 6_000_000)", "5,000,000 bytes"),
    ],
)
def test_it_is_refused_or_cut_with_the_reason(call, said):
    with serve() as server:
        done = run_python(CAPPED, call, server.url)
    assert said in done.stdout and len(done.stdout) < 2000, done.stderr
