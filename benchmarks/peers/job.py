"""The crew that every framework runs.

Each with_*.py file has `build(job)`, which defines the crew once and returns a `Run`.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

MODEL = "gpt-4o-mini"
API_KEY = "unused"

Show = Callable[[str], None]  # receives streamed text
Run = Callable[[str, Show], Awaitable[list[str]]]  # from a topic to the three outputs


class Job(NamedTuple):
    url: str
    tools: bool
    stream: bool
    at_once: int  # how many runs overlap; 0 if none do
    effects: bool  # whether the tool is unsafe to repeat, so that crewrt waits for the disk before each call
    variant: str  # the name in the table, for a file that serves more than one column


class Step(NamedTuple):
    role: str
    goal: str
    backstory: str
    description: str
    expected_output: str

    @property
    def instructions(self) -> str:
        return f"{self.role}\n{self.goal}\n{self.backstory}"

    def prompt(self, topic: str, earlier: list[str]) -> str:
        return "\n".join([self.description.format(topic=topic), self.expected_output, *earlier])


STEPS = (
    Step(
        "Researcher",
        "Find the facts that matter",
        "You check every claim against two sources.",
        "Research recent developments in {topic}.",
        "Ten findings, each with its source",
    ),
    Step(
        "Analyst",
        "Tell trends from noise",
        "You have followed this market for a decade.",
        "Work out what the findings on {topic} mean.",
        "Three trends, with the evidence for each",
    ),
    Step(
        "Writer",
        "Make hard subjects plain",
        "You write for busy readers.",
        "Write a briefing on {topic}.",
        "One page, conclusion first",
    ),
)


def lookup(key: str) -> str:
    """Look up a fact by its key."""
    return f"The fact is [#{key}]."


def chain(ask: Callable[[Step, str, Show], Awaitable[str]]) -> Run:
    """The crew for a framework whose unit is the agent: ask each in turn, passing on the earlier outputs."""

    async def run(topic: str, show: Show) -> list[str]:
        outputs: list[str] = []
        for step in STEPS:
            outputs.append(await ask(step, step.prompt(topic, outputs), show))
        return outputs

    return run
