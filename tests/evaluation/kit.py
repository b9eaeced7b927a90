"""Crews whose answers the cases themselves decide."""

from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM


def echo(request):
    return request.messages[1]["content"].partition("\n")[0]


def parrot(script=echo, *, llm=None, tools=(), task=None, **options):
    """By default, it answers with its input `say`."""
    agent = Agent(role="Parrot", llm=llm or ScriptedLLM(script), tools=tools)
    return Crew(tasks=[Task(description="{say}", agent=agent, **(task or {}))], **{"name": "parrot", **options})


def model_of(crew):
    return crew.tasks[0].agent.llm


def calling(reply):
    """A script that makes a tool call, and answers with its result."""
    return lambda request: request.messages[-1]["content"] if request.messages[-1]["role"] == "tool" else reply


def cases(*words):
    return [{"say": word, "expected": word} for word in words]


def reasons(evaluation):
    return [" ".join(run.reasons) for run in evaluation.runs]
