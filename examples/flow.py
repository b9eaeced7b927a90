"""A flow with a fan-out of crews, an outage and a pause. The model is scripted, so no key is needed."""

import asyncio

from crewrt import Agent, Crew, RunPaused, Task, ask
from crewrt.flow import flow, step
from crewrt.testing import ScriptedLLM

llm = ScriptedLLM("A short section.")
writers = Crew(tasks=[Task(description="Write about {topic}.", agent=Agent(role="Writer", llm=llm))])
outages = [ConnectionError("the mail server is down")]


@step
def reserve_page(title: str) -> str:
    print("Reserving a page, which happens once")
    return f"/news/{title.lower()}"


@step
def send(page: str, sections: list[str]) -> str:
    if outages:
        raise outages.pop()
    return f"Sent {page}, with {len(sections)} sections"


@flow(human_handler=lambda question: None)  # never ask at the terminal
async def newsletter(title: str, topics: list[str]) -> str:
    page = await reserve_page(title)
    outputs = await asyncio.gather(*(writers.akickoff({"topic": topic}) for topic in topics))
    sections = [output.raw for output in outputs]
    if not (await ask("Send this?", sections)).approved:
        return "Not sent"
    return await send(page, sections)


try:
    newsletter.kickoff({"title": "Spring", "topics": ["tides", "bees", "volcanoes"]})
except RunPaused as paused:
    run_id, (question,) = paused.run_id, paused.questions
    print("Paused:", question.summary)

try:
    newsletter.kickoff(from_checkpoint=run_id, answers={question.id: True})
except ConnectionError as error:
    print("Failed:", error)

print(newsletter.kickoff(from_checkpoint=run_id))
print("Model calls in all:", len(llm.requests))
