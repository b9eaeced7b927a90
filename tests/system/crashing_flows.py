"""One flow in both forms for the crash test: a loop around a fan-out of crews, an unsafe step and a pause."""

import asyncio

from crewrt import Agent, Crew, RunPaused, Task, ask
from crewrt.flow import Flow, and_, flow, human_feedback, listen, or_, router, start, step
from crewrt.testing import ScriptedLLM
from tests.system.crashing import answer, charge, die_during, lines, log

TOPICS = "abc"

writers = Crew(
    name="writers",
    tasks=[
        Task(
            description="Write on {topic}, after {before}.",
            agent=Agent(role="Clerk", llm=ScriptedLLM(answer), tools=[charge]),
        )
    ],
)


@step
def send(text: str) -> None:
    log("sent", text)


@step(idempotent=True)
def merge(parts: list[str]) -> str:
    log("merged", "+".join(parts))
    return "+".join(parts)


async def write(topic, before):
    return (await writers.akickoff({"topic": topic, "before": before})).raw


@flow
async def as_function(text: str) -> list[str]:
    drafts = []
    while True:
        text = await merge(await asyncio.gather(*(write(topic, text) for topic in TOPICS)))
        drafts.append(text)
        await send(text)
        if (await ask("Publish?", f"{len(drafts)} {text}")).approved:
            return drafts


class AsClass(Flow):
    @start()
    def begin(self):
        self.state.update(drafts=[], parts=[])

    @listen(or_(begin, "again"))
    async def first(self):
        parts = await asyncio.gather(*(write(topic, self.state["text"]) for topic in TOPICS[:-1]))
        self.state["parts"] += zip(TOPICS, parts, strict=False)

    @listen(or_(begin, "again"))
    def last(self):
        part = writers.kickoff({"topic": TOPICS[-1], "before": self.state["text"]}).raw
        self.state["parts"].append((TOPICS[-1], part))

    @human_feedback(message="Publish?")
    @listen(and_(first, last))
    def draft(self):
        self.state["text"] = merge([part for _, part in sorted(self.state["parts"])])
        self.state["parts"] = []
        self.state["drafts"].append(self.state["text"])
        send(self.state["text"])
        return f"{len(self.state['drafts'])} {self.state['text']}"

    @router(draft)
    def decide(self, review):
        return "publish" if review.feedback == "yes" else "again"

    @listen("publish")
    def publish(self):
        return self.state["drafts"]


FRONTS = {"function": lambda: as_function, "class": AsClass}


def reply(question):
    """A person looks whether an interrupted step took effect, and approves the second draft."""
    if question.kind == "repeat":
        return question.arguments["text"] not in lines("sent")
    return "yes" if question.output.startswith("2 ") else "again"


def drive(front):
    answers = {}
    while True:
        try:
            return FRONTS[front]().kickoff({"text": "nothing"}, run_id="r", answers=answers)
        except RunPaused as paused:
            answers = {question.id: reply(question) for question in paused.questions}


def main(front, share, folder):
    die_during(lambda: drive(front), share, folder)
