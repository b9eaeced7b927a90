import subprocess

import pytest

from tests.kit import python, run_python


@pytest.fixture(params=["sqlite", "postgres"])
def location(request):
    return "runs.db" if request.param == "sqlite" else request.getfixturevalue("database")


TALKER = """
    import os
    from crewrt import Agent
    from crewrt.testing import ScriptedLLM, prompt_of

    def count(request):
        if sys.argv[2] == "crash":
            os._exit(9)
        return f"saw {prompt_of(request).count('saw')}"

    clerk = Agent(role="Clerk", llm=ScriptedLLM(count))
    for run_id in sys.argv[3:]:
        print(clerk.kickoff("Hello", conversation_id="c", store=sys.argv[1], run_id=run_id).raw)
"""


def test_processes_take_turns(location):
    commands = [python(TALKER, location, "talk", *(f"{name}{number}" for number in range(15))) for name in "abc"]
    talkers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    lines = [line for talker in talkers for line in talker.communicate(timeout=90)[0].splitlines()]
    assert sorted(lines) == sorted(f"saw {number}" for number in range(45))


def test_a_process_that_dies_holds_nothing_up_and_its_turn_resumes(location):
    assert run_python(TALKER, location, "crash", "r").returncode == 9
    assert run_python(TALKER, location, "talk", "other", "r", "last").stdout.splitlines() == ["saw 0", "saw 0", "saw 2"]
