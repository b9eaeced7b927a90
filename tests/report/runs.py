"""Runs to report on."""

from crewrt import Agent, Crew, Task
from crewrt.report import read_run
from crewrt.testing import ScriptedLLM


def agent(script="Done.", role="Writer", model="scripted", **given):
    return Agent(role=role, goal="Be right", backstory="Careful.", llm=ScriptedLLM(script, model=model), **given)


def task(name, worker=None, **given):
    given.setdefault("description", f"Do {name}")
    return Task(name=name, expected_output="Text", agent=worker or agent(f"Output of {name}"), **given)


def crew(*tasks, **given):
    given.setdefault("agents", list({id(task.agent): task.agent for task in tasks}.values()))
    return Crew(name="test", tasks=list(tasks), **given)


async def report_of(made, inputs=None, raises=(), **options):
    """Start or resume the run "r", which must end with `raises` if that is given, and read it."""
    try:
        await made.akickoff(inputs, run_id="r", **options)
    except raises:
        pass
    else:
        assert not raises
    return await read_run(None, "r")
