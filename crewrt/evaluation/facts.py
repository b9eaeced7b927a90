"""What a run's record says of it: what it cost, how long it worked, which tools it called, and why it stopped."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from crewrt.errors import RunNotFoundError
from crewrt.journal.entries import Child, State, StepRun, ToolRun, ToolSet
from crewrt.journal.reader import Tree, read
from crewrt.journal.spending import total_cost, total_usage
from crewrt.store import Store

_FROM_OUTSIDE = re.compile(
    r"(Model|Store|RunBusy|Judge|Definition|UnsafeTools|BudgetExceeded|Crew)Error"
    r"|(?!Task|Step)\w*(Connect|Timeout|RateLimit)\w*"
)


class Facts(NamedTuple):
    cost: float | None
    tokens: int
    seconds: float
    called: list[str]
    """The tools and steps."""
    tried: list[str]
    """Those, and the tools that a model asked for in vain."""
    offered: list[str]


async def trees_of(tree: Tree, store: Store) -> list[Tree]:
    """A run's own, and those of the runs that it started under ids of their own."""
    trees, seen = [tree], set()
    for each in trees:
        for link in (link for part in each.walk() for _, link in part.find(Child)):
            if link.separate and link.id not in seen:
                seen.add(link.id)
                with suppress(RunNotFoundError):
                    trees.append(read((await store.read(link.id))[1]))
    return trees


def facts_of(trees: Sequence[Tree]) -> Facts:
    """The first look at a price blocks."""
    charges = [charge for _, charge in trees[0].charges()]
    parts = [part for tree in trees for part in tree.walk()]
    calls = sorted((call for part in parts for _, call in part.find(ToolRun)), key=lambda call: call.start)
    steps = [step.name for part in parts for _, step in part.find(StepRun) if step.role in ("step", "method")]
    called = [call.tool for call in calls if call.ran or (call.state is State.DONE and call.outcome == "ok")]
    # A kickoff that crashed ends with its last write, so the time until it was resumed is not counted.
    spans = [kickoff.end - kickoff.start for kickoff in trees[0].kickoffs() if kickoff.start and kickoff.end]
    return Facts(
        cost=total_cost(charges),
        tokens=total_usage(charges).total_tokens,
        seconds=sum(max(span, 0) for span in spans),
        called=list(dict.fromkeys(called + steps)),
        tried=[call.tool for call in calls] + steps,
        offered=[tool["name"] for part in parts for _, offer in part.find(ToolSet) for tool in offer.tools],
    )


def failure_in(tree: Tree) -> str | None:
    """Why the run's latest kickoff gave no result, if it has said."""
    kickoff = tree.last_kickoff()
    if kickoff and kickoff.status == "paused":
        waiting = [asked.question().summary for asked in tree.questions().values() if asked.state is State.WAITING]
        return f"It paused for a person: {' '.join(waiting)}"
    return f"It failed with {kickoff.error_type}: {kickoff.error}" if kickoff and kickoff.status == "failed" else None


def has_failed_for_good(tree: Tree) -> bool:
    """Whether the failure is the crew's own. Trying such a run again until it passes would flatter the crew.

    An outage, a crash or a spent budget says nothing about the crew, so that run is continued. So is one that
    failed before any model had answered, as over a missing package.
    """
    kickoff = tree.last_kickoff()
    if kickoff is None or kickoff.status not in ("failed", "paused"):
        return False
    if kickoff.status == "paused":
        return any(asked.state is State.WAITING for asked in tree.questions().values())
    return any(tree.charges()) and not _FROM_OUTSIDE.fullmatch(kickoff.error_type or "")
