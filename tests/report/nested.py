"""A crew with crews inside it, two deep, to which everything happens. It is also a target for `crewrt run`.

A file named "crash" in the current folder kills the process once, in the last task.
"""

import os
from contextlib import suppress
from pathlib import Path

from crewrt import Agent, Crew, Task
from crewrt.errors import ModelError
from crewrt.testing import ScriptedLLM, tool_call
from crewrt.tools import tool


def _task(name, role, script, tools=(), **options):
    agent = Agent(role=role, llm=ScriptedLLM(script, model=role.lower()), tools=list(tools))
    return Task(name=name, description=f"As the {role}, do the {name}.", agent=agent, **options)


def _after_tools(answer, call):
    return lambda request: answer if request.messages[-1]["role"] == "tool" else call


def _polish(_):
    if Path("crash").exists():
        Path("crash").unlink()
        os._exit(9)
    return "The article."


busy = ModelError("Too many requests", status=429, retryable=True, retry_after=0.3)
broken = ModelError("Server error", status=500, retryable=True, retry_after=0.1)
checker = ScriptedLLM([busy, broken, "The dates are right."], model="checker", max_retries=0)
verify = Task(name="draft", description="Check it.", agent=Agent(role="Checker", llm=checker, max_retry_limit=1))
checkers = Crew(name="checkers", tasks=[verify])


@tool
async def check(claim: str) -> str:
    """Check a claim."""
    with suppress(ModelError):  # the pause that this model then asks for holds up its next call
        await checker.acall("Are you there?")
    return (await checkers.akickoff()).raw


dig = _task("draft", "Digger", _after_tools("Two tides a day.", tool_call("check", claim="dates")), [check])
researchers = Crew(name="researchers", tasks=[dig, _task("polish", "Clerk", "Tidy notes.", human_input=True)])
keywords = ScriptedLLM("tides, moon", model="keywords")


@tool
async def research(topic: str) -> str:
    """Research a topic."""
    query = await keywords.acall(f"Give keywords for {topic}.")
    return (await researchers.akickoff({"query": query})).raw


draft = _task("draft", "Writer", _after_tools("A first draft.", tool_call("research", topic="tides")), [research])
crew = Crew(name="magazine", tasks=[draft, _task("polish", "Editor", _polish)])
