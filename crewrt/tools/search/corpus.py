"""One tool's index: keeping it in step with the sources, and searching some of them."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Self

from crewrt.concurrency import in_thread, join
from crewrt.errors import DefinitionError, InputError, ModelError, ToolError, describe
from crewrt.log import logger
from crewrt.memory import ranking, retrieval
from crewrt.memory.embedders import make_embedder
from crewrt.memory.records import Entry, Hit, Owner, Selection, Shelf
from crewrt.memory.sqlite import PrivateIndex
from crewrt.tools.context import current_meter
from crewrt.tools.search.documents import Document, cite
from crewrt.tools.search.sources import Contents, Source

KEPT_SOURCES = 16
MAX_DOCUMENTS = 30_000  # SQLite takes only so many values in one statement
_SHOWN_GAPS = 3
_SHELF = Shelf("knowledge", Owner())


class Corpus:
    """A search sees only the sources that it is given, so what one run's model named is never found by another's."""

    def __init__(self) -> None:
        self._index = PrivateIndex()
        self._named: OrderedDict[Hashable, Source] = OrderedDict()
        self._lock = threading.Lock()  # runs on several event loops may share a tool
        self._has_warned = False

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @asynccontextmanager
    async def named(self, key: Hashable, fresh: Source) -> AsyncIterator[Source]:
        """A source that a model named. The latest few stay in the index for further questions."""
        with self._lock:
            source = self._named[key] = self._named.get(key) or fresh
            self._named.move_to_end(key)
            source.searches += 1
            idle = [name for name, each in self._named.items() if not each.searches]
            dropped = {id for name in idle[:-KEPT_SOURCES] for id in self._named.pop(name).indexed}
        try:
            await self._erase(dropped)
            yield source
        finally:
            with self._lock:
                source.searches -= 1

    async def search(self, sources: Sequence[Source], query: str, limit: int, embedder: object) -> str:
        """The best passages with their sources, and what could not be searched."""
        documents: list[Document] = []
        gaps: list[str] = []
        found: list[Contents] = await join([partial(self._update, source) for source in sources])
        for contents in found:
            documents += contents.documents
            gaps += contents.gaps
        if not documents:
            raise ToolError(" ".join(gaps[:_SHOWN_GAPS]) or "There are no documents to search.")
        if len(documents) > MAX_DOCUMENTS:
            raise ToolError(f"The tool has over {MAX_DOCUMENTS:,} documents. Its owner must split them among several.")
        selection = Selection("knowledge", [_SHELF.owner], ids=[document.id for document in documents])
        hits = await self._hits(selection, query, limit, embedder)
        parts = [cite(hit) for hit in ranking.rank(hits, ranking.Weights())[:limit]]
        parts = parts or ["Nothing matches. Try other words, such as those that the document itself would use."]
        parts += [f"[Not searched: {gap}]" for gap in gaps[:_SHOWN_GAPS]]
        if len(gaps) > _SHOWN_GAPS:
            parts.append(f"[Not searched: {len(gaps) - _SHOWN_GAPS:,} more.]")
        return "\n\n".join(parts)

    async def _update(self, source: Source) -> Contents:
        try:
            contents = await source.contents()
        except (InputError, ToolError) as error:
            return Contents([], [str(error)])
        adding = []
        with self._lock:  # the index works in order, so whoever finds a document queued can search at once
            stale = source.indexed - {document.id for document in source.documents()}
            source.indexed -= stale
            for document in contents.documents:
                if document.passages:
                    entry = Entry(document.id, "", document.name, passages=document.passages)
                    adding.append(self._index.add(_SHELF, entry))
                    source.indexed.add(document.id)
                    document.passages = []
        await asyncio.gather(*adding)
        await self._erase(stale)
        return contents

    async def _erase(self, ids: set[str]) -> None:
        if ids:
            await self._index.erase("knowledge", test=lambda id, details, created: id in ids)

    async def _hits(self, selection: Selection, query: str, limit: int, setting: object) -> list[Hit]:
        if setting is not None:
            try:
                embedder = await in_thread(make_embedder, setting)
                if meter := current_meter.get():
                    embedder = await meter(embedder)
                return await retrieval.search(self._index, embedder, selection, query, limit)
            except (DefinitionError, ModelError) as error:
                if not self._has_warned:
                    self._has_warned = True
                    await in_thread(_warn, describe(error))
        return await retrieval.search(self._index, None, selection, query, limit)


def _warn(cause: str) -> None:
    logger().warning("A search tool's embedder failed, so it searches by words alone", cause=cause)
