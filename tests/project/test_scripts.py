import sys
from datetime import date

import pytest

from crewrt import Agent, Crew, Task
from crewrt.errors import DefinitionError
from crewrt.project import load
from crewrt.testing import ScriptedLLM

PRELUDE = """
import asyncio, sys
from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM
agent = Agent(role="R", llm=ScriptedLLM("ink"))
def tasks(style):
    return [Task(description=style + " on {topic}", agent=agent)]
"""
KICKOFF = "Crew(tasks=tasks('Verse')).kickoff({'topic': 'INK'.lower()})"
MAKER = "def make(style):\n    return Crew(tasks=tasks(style))\n"
CLASS = "class Desk:\n    def __init__(self, style):\n        self.style = style\n"


@pytest.mark.parametrize(
    ("team", "main"),
    [
        (f"print({KICKOFF})", None),
        (f"if __name__ == '__main__':\n    {KICKOFF}\n    open('after', 'w')", None),
        (f"def run():\n    {KICKOFF}", None),
        (f"def go():\n    {KICKOFF}", "import team\ntry:\n    team.go()\nexcept:\n    raise SystemExit(1)"),
        (f"def go():\n    {KICKOFF}", "import argparse, team\nargparse.ArgumentParser().parse_args()\nteam.go()"),
        (f"{MAKER}async def main():\n    await make('Verse').akickoff(dict(topic='ink'))\nasyncio.run(main())", None),
        (MAKER, "import team\nteam.make('Verse').kickoff(inputs={'topic': team.agent.kickoff('Name one').raw})"),
        (
            f"{CLASS}    def run(self):\n        return Crew(tasks=tasks(self.style)).kickoff(dict(topic='ink'))",
            "from team import Desk\nif __name__ == '__main__':\n    Desk('Verse').run()",
        ),
    ],
)
def test_a_crew_that_is_built_on_the_way_to_its_kickoff_is_loaded_and_not_run(write, team, main):
    root = write({"team.py": PRELUDE + team} | ({"main.py": main} if main else {}))
    arguments = list(sys.argv)
    for loaded in (first := load("."), load(first.target)):
        assert loaded.inputs == {"topic": "ink"}
        assert not any("Verse" in prompt for prompt in loaded.crew.tasks[0].agent.llm.prompts)
    assert loaded.crew.kickoff(loaded.inputs).tasks_output[0].description == "Verse on ink"
    assert sys.argv == arguments and not (root / "after").exists()


def test_other_threads_runs_go_on_while_a_script_is_loaded(write, monkeypatch):
    other = Crew(tasks=[Task(description="Say it", agent=Agent(role="R", llm=ScriptedLLM("said")))])
    monkeypatch.setattr(sys, "other", other, raising=False)
    elsewhere = "import concurrent.futures as f\nwith f.ThreadPoolExecutor() as pool:\n"
    elsewhere += "    topic = pool.submit(lambda: sys.other.kickoff()).result().raw\n"
    write({"team.py": f"{PRELUDE}{elsewhere}Crew(tasks=tasks('Verse')).kickoff(dict(topic=topic))"})
    assert load(".").inputs == {"topic": "said"}


def test_a_scripts_files_come_with_its_inputs(write):
    write({"team.py": PRELUDE + KICKOFF[:-1] + ", input_files={'notes': 'a.txt'})", "a.txt": "High water"})
    loaded = load(".")
    loaded.crew.kickoff(loaded.inputs)
    assert "High water" in loaded.crew.tasks[0].agent.llm.prompts[0]


@pytest.mark.parametrize(
    ("team", "said"),
    [
        (f"{KICKOFF}\n{KICKOFF}", "has no crew.*FILE.py:__main__"),
        (f"import flask\ndef run():\n    {KICKOFF}\nflask.Flask('a').run()", "has no crew"),
        (f"if len(sys.argv) > 1:\n    {KICKOFF}", "team.py: it ended without kicking off"),
        (f"open('gone')\n{KICKOFF}", r"team.py:7: FileNotFoundError"),
        (MAKER, "missing a required argument: 'style'"),
    ],
)
def test_a_script_that_gives_no_one_crew_says_why(write, team, said):
    write({"team.py": PRELUDE + team})
    with pytest.raises(DefinitionError, match=said):
        load(".")


def test_a_plain_classs_method_is_found(write):
    write({"team.py": f"{PRELUDE}class Desk:\n    def build(self):\n        return Crew(tasks=tasks('Verse'))"})
    assert load(".").target.endswith("team.py:Desk.build")


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("SUBJECT", "ink"),
        ("f'{SUBJECT} in {size}'", "ink in 3"),
        ("textwrap.dedent(' a\\n b ').strip()", "a\nb"),
        ("sys.argv[1] if len(sys.argv) > 1 else 'ink'", "ink"),
        ("input('Topic?').strip() or 'ink'", "ink"),
        ("datetime.datetime.now().year", lambda: date.today().year),
        ("datetime.now().strftime('%d %B')", lambda: date.today().strftime("%d %B")),
        ("str(date.today())", lambda: str(date.today())),
        *(
            (unknown, None)
            for unknown in ("grown", "filled", "read()", "datetime.now().strftime('%H')", "f'{size:03}'")
        ),
    ],
)
def test_default_inputs_are_those_that_can_be_told_without_running_main(write, written, value):
    main = f"""
        SUBJECT = "ink"
        raise SystemExit
        def run(size=3):
            grown, filled = "a", None
            grown += "b"
            asked = {{"topic": {written}, "unused": str(date.today())}}
            desk.kickoff(asked)
    """
    write({"pyproject.toml": "", "main.py": main, "app/team.py": f"{PRELUDE}desk = Crew(tasks=tasks('Verse'))"})
    assert load(".").inputs == ({} if value is None else {"topic": value() if callable(value) else value})


def test_another_crews_inputs_are_not_taken(write):
    main = "other.kickoff({'topic': 'ink'})"
    write({"pyproject.toml": "", "main.py": main, "app/team.py": f"{PRELUDE}desk = Crew(tasks=tasks('Verse'))"})
    assert load(".").inputs == {}


@pytest.mark.parametrize(
    "outer",
    [
        "crew = Crew(tasks=[Task(description='Go', agent=agent, callback=lambda _: inner.kickoff())])",
        "def build():\n    def after(_):\n        inner.kickoff()\n"
        "    return Crew(tasks=[Task(description='Go', agent=agent, callback=after)])\ncrew = build()",
    ],
)
def test_a_crew_that_starts_another_in_a_callback_is_not_taken_for_a_run_at_import(outer, tmp_path):
    (tmp_path / "nesting.py").write_text(f"{PRELUDE}inner = Crew(tasks=tasks('Verse'))\n{outer}")
    assert load("nesting.py:crew").crew.kickoff().token_usage.successful_requests == 2
