"""Small crews for the memory and knowledge tests."""

from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM


def make(script="Noted.", *descriptions, agent=None, task=None, **settings):
    """A crew of one agent, with a task for each description, and its model."""
    llm = ScriptedLLM(script)
    worker = Agent(**{"role": "Clerk", "llm": llm, **(agent or {})})
    tasks = [Task(description=text, agent=worker, **(task or {})) for text in descriptions]
    return Crew(**{"name": "desk", "tasks": tasks, **settings}), llm


async def prompt_for(description, *, scope=None, **settings):
    """What the model is sent for one task."""
    crew, llm = make("Noted.", description, **settings)
    await crew.akickoff(memory_scope=scope)
    return llm.prompts[0]
