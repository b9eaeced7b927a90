"""Async and conditional tasks, streamed. The model is scripted, so no key is needed."""

import asyncio

from crewrt import Agent, ConditionalTask, Crew, Task
from crewrt.testing import ScriptedLLM

script = {"Argue for": "It is clean and predictable.", "Argue against": "It is costly.", "Estimate": "About 2 billion."}
analyst = Agent(role="Analyst", llm=ScriptedLLM(script))
crew = Crew(
    tasks=[
        Task(name="for", description="Argue for {topic}.", agent=analyst, async_execution=True),
        Task(name="against", description="Argue against {topic}.", agent=analyst, async_execution=True),
        ConditionalTask(name="cost", description="Estimate it.", agent=analyst, condition=lambda o: "costly" in o.raw),
    ]
)


async def main() -> None:
    async with crew.astream({"topic": "tidal power"}) as stream:
        async for chunk in stream:
            print(f"{chunk.task_name:>8} | {chunk.content}")
    print(stream.result.token_usage)


asyncio.run(main())
