"""`knowledge=`, which agents and crews take beside `knowledge_sources`."""

from typing import TYPE_CHECKING, Any

from crewrt.memory import Knowledge
from crewrt.validation import as_list


class Knowing:
    """A `Knowledge` is kept among the `knowledge_sources`, so that a run has one list to go by."""

    if TYPE_CHECKING:
        knowledge_sources: list[Any]
        embedder: Any

    @property
    def knowledge(self) -> Knowledge | None:
        """All of its knowledge, as one collection to `query`."""
        sources = self.knowledge_sources
        if len(sources) == 1 and isinstance(sources[0], Knowledge):
            return sources[0]
        return Knowledge(sources=sources, embedder=self.embedder) if sources else None

    @knowledge.setter
    def knowledge(self, value: Knowledge | None) -> None:
        plain = [source for source in self.knowledge_sources if not isinstance(source, Knowledge)]
        self.knowledge_sources = [*plain, *as_list(value)]


def with_knowledge(known: dict[str, Any], knowledge: object) -> dict[str, Any]:
    """A definition's arguments, with `knowledge` among the sources."""
    if not knowledge:
        return known
    return known | {"knowledge_sources": [*as_list(known.get("knowledge_sources")), *as_list(knowledge)]}
