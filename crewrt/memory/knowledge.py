"""Getting a set of knowledge sources ready, and the part of a prompt that they give."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from crewrt.concurrency import in_thread
from crewrt.memory import ranking, retrieval
from crewrt.memory.base_source import BaseKnowledgeSource
from crewrt.memory.embedders import Embedder
from crewrt.memory.index import Index
from crewrt.memory.loading import Document
from crewrt.memory.progress import Progress
from crewrt.memory.records import Entry, Hit, Owner, Selection, Shelf, digest
from crewrt.memory.settings import PASSAGES

MAX_CHARS = 8000
HEADING = "Reference material:"


@dataclass(slots=True)
class KnowledgeView:
    """One run's view of some sources. Only they are searched, whatever else their crew has indexed."""

    sources: Sequence[BaseKnowledgeSource]
    index: Index
    crew: str
    scope: str | None
    passages: int = PASSAGES
    whole: str = ""
    """The section for every prompt, if it all fits."""
    ids: list[str] = field(default_factory=list)

    @property
    def selection(self) -> Selection:
        return Selection("knowledge", [Owner(self.crew)], ids=self.ids)

    async def prepare(self, embedder: Embedder | None, *, index_all: bool = False) -> None:
        """Check every source, and index those that are new or changed. What fits in a prompt need not be indexed."""
        documents = await in_thread(lambda: {found.id: found for each in self.sources for found in each.documents()})
        self.ids = list(documents)
        sizes = {id: len(document.text) for id, document in documents.items() if document.text}
        is_short = len(sizes) == len(documents) and _fits(sizes)
        stored = {} if is_short and not index_all else await self.index.sizes(self.selection)
        sizes |= stored
        texts = {}
        for id in self.ids:  # reading stops as soon as it is plain that they do not fit
            if _fits(sizes):
                texts[id] = documents[id].text or await in_thread(documents[id].read)
                sizes[id] = len(texts[id])
        if _fits(sizes) and not index_all:
            cited = [_cite(documents[id].name, text) for id, text in texts.items()]
            self.whole = HEADING + "\n" + "\n\n".join(cited)
        elif missing := [document for id, document in documents.items() if id not in stored]:
            await retrieval.run_shared((self.index, self.crew, *self.ids), lambda: self._add(missing, texts))
            if embedder:
                await retrieval.embed_missing(self.index, embedder, self.selection)

    async def section(self, embedder: Embedder | None, query: str) -> str:
        """All of it, or the passages that best match `query`."""
        # It may have been reset, or replaced by a later run's version of a file.
        if not self.whole and len(await self.index.sizes(self.selection)) < len(self.ids):
            await self.prepare(embedder)
        if self.whole:
            return self.whole
        best = await self.search(embedder, query, self.passages)
        room = MAX_CHARS * max(self.passages, PASSAGES) // PASSAGES
        return retrieval.section(HEADING, [_cite(hit.about, hit.text) for hit in best], room)

    async def search(self, embedder: Embedder | None, query: str, limit: int) -> list[Hit]:
        """The best of the indexed passages."""
        hits = await retrieval.search(self.index, embedder, self.selection, query, limit)
        return ranking.rank(hits, ranking.Weights())[:limit]

    async def _add(self, documents: list[Document], texts: dict[str, str]) -> None:
        shelf = Shelf("knowledge", Owner(self.crew))
        with Progress("Indexing knowledge", len(documents)) as progress:
            for document in documents:
                entry = await in_thread(self._entry, document, texts.get(document.id), progress)
                await self.index.add(shelf, entry, replace=True)

    def _entry(self, document: Document, text: str | None, progress: Progress) -> Entry:
        text = text or document.read()
        # A source may be one user's own, so forgetting the scope that brought it in takes it out.
        details = json.dumps({"metadata": {"scope": self.scope}})
        origin = document.file and digest(document.file[0], document.file[2].source, document.name, document.chunking)
        size, overlap = document.chunking
        entry = Entry(document.id, text, document.name, origin, details, chunk_size=size, chunk_overlap=overlap)
        entry.passages = []
        for passage in entry.cut():
            entry.passages.append(passage)
            progress.advance((len(passage.text) - passage.repeated) / len(text))
        return entry


def _fits(sizes: dict[str, int]) -> bool:
    return sum(sizes.values()) <= MAX_CHARS


def _cite(name: str, text: str) -> str:
    return f"[Source: {name}]\n{text.strip()}"
