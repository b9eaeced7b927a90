"""`Knowledge`: sources as one collection, which can be searched outside a run too."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypedDict

from pydantic import Field, PositiveInt

from crewrt.concurrency import run_sync
from crewrt.errors import DefinitionError
from crewrt.memory.base_source import BaseKnowledgeSource, as_source
from crewrt.memory.settings import PASSAGES, EmbedderSetting
from crewrt.validation import Definition, as_list, converted_by

if TYPE_CHECKING:
    from crewrt.memory.embedders import Embedder
    from crewrt.memory.knowledge import KnowledgeView
    from crewrt.memory.loading import Document


class SearchResult(TypedDict):
    """A passage of knowledge that matches a query."""

    id: str
    """The passage's id in the index."""
    content: str
    """The passage's text."""
    metadata: dict[str, str]
    """Where the passage came from, under the key `source`."""
    score: float
    """How well it matches. Higher is better."""


class KnowledgeConfig(Definition):
    """How much of its knowledge an agent is given, when there is too much to give whole."""

    results_limit: PositiveInt = Field(default=PASSAGES, description="The most passages for one task.")

    # Scores here are relative to the best match, so a figure that was chosen for cosines would mean something else.
    _ignored: ClassVar = frozenset({"score_threshold"})


def _sources(value: Any) -> list[Any]:
    sources = [as_source(item) for item in as_list(value)]
    for source in sources:
        if not isinstance(source, BaseKnowledgeSource):
            raise DefinitionError(
                f"Knowledge was given a {type(source).__name__}. "
                "Give a file's path, or StringKnowledgeSource(content=...)."
            )
    return sources


class Knowledge(BaseKnowledgeSource):
    """Several sources as one. Give it to an agent or a crew as `knowledge=`, or search it yourself.

    policies = Knowledge("policies", ["refunds.pdf", "shipping.md"])
    passages = policies.query("damaged goods")
    """

    collection_name: str = Field(default="knowledge", description="The name under which `query` indexes its passages.")
    sources: Annotated[list[BaseKnowledgeSource | str | Path], converted_by(_sources)] = Field(
        default_factory=list, description="Its texts and files."
    )
    embedder: Annotated[EmbedderSetting | None, converted_by(lambda setting: setting)] = Field(
        default=None,
        repr=False,
        exclude=True,
        description="The embedding model for searching it, in place of the agent's.",
    )

    _spellings: ClassVar = {"embedder_config": "embedder"}
    _unsupported: ClassVar = {"storage": "Remove it: the index is kept beside the run store."}

    def __init__(self, collection_name: str | None = None, sources: object = (), **given: Any) -> None:
        given.update(collection_name=collection_name or "knowledge", sources=sources)
        super().__init__(**given)

    def documents(self) -> "list[Document]":
        return [document for source in _sources(self.sources) for document in source.documents()]

    async def aquery(
        self, query: str | Sequence[str], results_limit: int = 5, score_threshold: float | None = None
    ) -> list[SearchResult]:
        """The passages that match best, best first.

        Args:
            query: What to look for: a text, or several that are taken together.
            results_limit: The most passages.
            score_threshold: Ignored. Weak matches are always left out.
        """
        view, embedder = await self._indexed()
        hits = await view.search(embedder, " ".join(as_list(query)), results_limit)
        return [
            {"id": str(hit.id), "content": hit.text.strip(), "metadata": {"source": hit.about}, "score": hit.score}
            for hit in hits
        ]

    def query(
        self, query: str | Sequence[str], results_limit: int = 5, score_threshold: float | None = None
    ) -> list[SearchResult]:
        """The blocking form of `aquery`."""
        return run_sync(partial(self.aquery, query, results_limit))

    async def aadd_sources(self) -> None:
        """Index the sources now, and not at the first query."""
        await self._indexed()

    def add_sources(self) -> None:
        """The blocking form of `aadd_sources`."""
        run_sync(self.aadd_sources)

    async def areset(self) -> None:
        """Erase what `query` has indexed under this name."""
        view = self._view()
        await view.index.erase("knowledge", crew=view.crew)

    def reset(self) -> None:
        """The blocking form of `areset`."""
        run_sync(self.areset)

    def _view(self) -> "KnowledgeView":
        from crewrt.memory.knowledge import KnowledgeView
        from crewrt.memory.memories import Memory

        return KnowledgeView([self], Memory().index_for(None), f"collection:{self.collection_name}", None)

    async def _indexed(self) -> "tuple[KnowledgeView, Embedder | None]":
        from crewrt.memory.embedders import make_embedder

        view, embedder = self._view(), make_embedder(self.embedder)
        await view.prepare(embedder, index_all=True)
        return view, embedder
