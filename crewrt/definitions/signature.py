"""What a crew with no name has in place of one."""

from collections.abc import Sequence

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.latest import Tracker
from crewrt.definitions.sites import Site
from crewrt.definitions.task import Task
from crewrt.journal.places import digest
from crewrt.text import as_text


def owner_of(site: Site, agents: Sequence[AgentDefinition], tasks: Sequence[Task]) -> str:
    """A digest of the site and of all that could tell apart two crews that are built there.

    Text that is written out at a site that builds only one crew cannot, so it may be edited.
    """
    texts = _texts(agents, tasks)
    if site.builds_one:
        texts = [text for text in texts if not site.wrote(text)]
    if site.takes_arguments or not site.builds_one:
        texts += _tools(agents, tasks)
    return _digest([site.name, *sorted({agent.role for agent in agents}), *filter(None, texts)])


def wording_of(crew: Tracker, agents: Sequence[AgentDefinition], tasks: Sequence[Task]) -> str:
    """A digest of what a crew asks for, wherever it is built."""
    return crew.derived(_digest, [agent.role for agent in agents] + _texts(agents, tasks) + _tools(agents, tasks))


def _texts(agents: Sequence[AgentDefinition], tasks: Sequence[Task]) -> list[str]:
    texts = [text for agent in agents for text in (agent.goal, agent.backstory)]
    return texts + [text for task in tasks for text in (task.description, task.expected_output)]


def _tools(agents: Sequence[AgentDefinition], tasks: Sequence[Task]) -> list[str]:
    holders: list[AgentDefinition | Task] = [*agents, *tasks]
    return [getattr(tool, "name", "") for holder in holders for tool in holder.tools]


def _digest(texts: list[str]) -> str:
    return digest([as_text(text) for text in texts])
