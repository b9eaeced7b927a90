"""What knowledge each task has. Like a task's input files, it is part of what the task was asked."""

import os
from collections.abc import Collection, Sequence

from crewrt.concurrency import in_thread
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.placeholders import fill
from crewrt.errors import InputError
from crewrt.journal.places import digest
from crewrt.memory import BaseKnowledgeSource
from crewrt.memory.base_source import as_source
from crewrt.runtime.state import CrewState


async def note_knowledge(crew: CrewState) -> None:
    """Set `task.knowledge`, from the crew's sources and those of each agent who may work on the task."""
    found: dict[tuple[int, ...], str | None] = {}
    for task in crew.tasks:
        sources = list(crew.definition.knowledge_sources)
        for agent in (task.agent, *task.coworkers):
            sources += agent.definition.knowledge_sources
        if not sources:
            continue
        key = tuple(map(id, sources))
        if key not in found:
            written = [fill(each.output_file, crew.texts) for each in crew.listed if each.output_file]
            found[key] = await in_thread(_digest_of, sources, written)
        task.knowledge = found[key]


def all_sources(crew: CrewDefinition) -> list[object]:
    return [*crew.knowledge_sources, *(source for agent in crew.members for source in agent.knowledge_sources)]


def crew_knowledge(crew: CrewDefinition) -> str | None:
    """One digest for all of a crew's and its agents' knowledge. This blocks."""
    if sources := all_sources(crew):
        return _digest_of(sources, [task.output_file for task in crew.tasks if task.output_file])
    return ""


def _digest_of(sources: Sequence[object], written: Collection[str]) -> str | None:
    """It goes by content alone, and leaves out the files that the run itself writes."""
    own = set(map(os.path.abspath, written))
    hashes = set()
    for source in map(as_source, sources):
        if not isinstance(source, BaseKnowledgeSource):
            return None
        try:
            documents = source.documents()
        except InputError:  # this machine may not have the files; a run with work left says so when it opens them
            return None
        hashes |= {each.content_hash for each in documents if not (each.file and os.path.abspath(each.file[0]) in own)}
    return digest(sorted(hashes))
