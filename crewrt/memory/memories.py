"""`Memory`: what it is configured with, and the calls that users make on it directly."""

import os
import weakref
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator
from pydantic_core import from_json, to_json

from crewrt.concurrency import run_sync
from crewrt.errors import DefinitionError, InputError
from crewrt.memory import ranking, retrieval
from crewrt.memory.embedders import make_embedder
from crewrt.memory.index import CANDIDATES_EACH, Index, Test
from crewrt.memory.records import Entry, Hit, MemoryMatch, MemoryRecord, Owner, Selection, Shelf
from crewrt.store import locate
from crewrt.validation import Definition

_used_beside: dict[int, dict[str, None]] = {}
"""For each live Memory with no storage of its own, the places where crews have used it."""


class Memory(Definition):
    """What agents and users have saved, and how it is recalled.

    Give it to a crew or an agent as `memory=`, or call it directly:

        memory = Memory()
        memory.remember("Ada prefers short answers.", scope="user-42")
        memory.recall("How long should answers be?", scope="user-42")
    """

    name: str | None = Field(default=None, min_length=1)
    """Crews share what they save in memories of the same name. Without one, each crew keeps its own."""
    storage: str | Path | None = Field(default=None, repr=False)
    """A file, or "memory". The default is beside the run store."""
    embedder: Any = Field(default=None, repr=False)
    limit: int = Field(default=5, ge=1)
    """How many memories a task's prompt gets."""
    max_chars: int = Field(default=4000, ge=1)
    """How much room they get."""
    read_only: bool = False
    """Crews recall from it, and save nothing to it."""
    relevance_weight: float = Field(default=0.7, ge=0, allow_inf_nan=False)
    recency_weight: float = Field(default=0.15, ge=0, allow_inf_nan=False)
    importance_weight: float = Field(default=0.15, ge=0, allow_inf_nan=False)
    recency_half_life_days: float = Field(default=30, gt=0)
    default_importance: float = Field(default=0.5, ge=0, le=1)

    _spellings: ClassVar = {"semantic_weight": "relevance_weight", "store": "storage"}
    _unsupported: ClassVar = {"root_scope": "Use Memory(name=...), or kickoff(memory_scope=...)."}
    # These tune model calls that are not made here.
    _ignored: ClassVar = frozenset(
        {"llm", "consolidation_threshold", "consolidation_limit", "confidence_threshold_high"}
        | {"confidence_threshold_low", "complex_query_threshold", "exploration_budget", "query_analysis_threshold"}
    )

    @field_validator("embedder")
    @classmethod
    def _check_embedder(cls, value: Any) -> Any:
        make_embedder(value)
        return value

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if not self.relevance_weight + self.recency_weight + self.importance_weight:
            raise DefinitionError("Memory: relevance_weight, recency_weight and importance_weight cannot all be 0.")
        return self

    async def aremember(
        self,
        content: str,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        importance: float | None = None,
    ) -> MemoryRecord:
        """Save `content`. `importance` is from 0 to 1, and `metadata` must be JSON."""
        if not isinstance(content, str) or not content.strip():
            raise InputError("remember needs some text as its content.")
        importance = self.default_importance if importance is None else importance
        if not isinstance(importance, int | float) or not 0 <= importance <= 1:
            raise InputError(f"importance must be a number from 0 to 1, not {importance!r}.")
        details = _as_json({"categories": _listed(categories) or [], "metadata": metadata or {}})
        entry = Entry(os.urandom(16).hex(), content, details=details, importance=importance)
        index, embedder = self._indexes()[-1], make_embedder(self.embedder)
        passages = await index.add(Shelf("memory", Owner(name=self.name or ""), _checked(scope)), entry)
        head = passages[0][0]
        stored = index.records([head])
        if embedder:
            try:
                await retrieval.embed_new(index, embedder, "", passages)
            except Exception as error:
                error.add_note("The memory itself was saved. It gets its vector at the next recall.")
                raise
        return (await stored)[head]

    async def arecall(
        self, query: str, scope: str | None = None, categories: Sequence[str] | None = None, limit: int = 10
    ) -> list[MemoryMatch]:
        """The memories in exactly `scope` that best match `query`, best first, from any of `categories` if given."""
        if not isinstance(query, str) or not isinstance(limit, int) or limit < 1:
            raise InputError("recall needs text as its query, and a limit of at least 1.")
        owners = [Owner(name=self.name)] if self.name else None
        selection = Selection("memory", owners, _checked(scope), categories=_listed(categories))
        embedder = make_embedder(self.embedder)
        found: dict[Index, list[Hit]] = {}
        for index in self._indexes():
            for wanted in limit, 10 * limit, 100 * limit:  # one long memory's passages may fill every place
                hits = found[index] = await retrieval.search(index, embedder, selection, query, wanted)
                if len(hits) < CANDIDATES_EACH * wanted or len({hit.entry for hit in hits}) >= limit:
                    break
        source = {id(hit): index for index, hits in found.items() for hit in hits}
        best: dict[tuple[Index, int], Hit] = {}
        for hit in ranking.rank([hit for hits in found.values() for hit in hits], self.weights):
            if len(best) < limit and (source[id(hit)], hit.entry) not in best:
                best[source[id(hit)], hit.entry] = hit
        records = {index: await index.records([head for at, head in best if at is index]) for index in found}
        return [
            MemoryMatch(records[index][head], hit.score, hit.text)
            for (index, head), hit in best.items()
            if head in records[index]
        ]

    async def aforget(
        self,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: Mapping[str, Any] | None = None,
        record_ids: Sequence[str] | None = None,
    ) -> int:
        """Erase the memories that match every filter given, and count them. With no `scope`, in every scope."""
        kinds, ids = _listed(categories), _listed(record_ids)
        if scope is None and kinds is None and ids is None and older_than is None and not metadata_filter:
            raise InputError("forget needs a scope or another filter. To erase everything, call reset().")
        if not isinstance(older_than, datetime | None):
            raise InputError(f"older_than must be a datetime, not {type(older_than).__name__}.")
        wanted, chosen = from_json(_as_json(metadata_filter or {})), set(ids or ())

        def test(id: str, details: dict[str, Any], created: float) -> bool:
            return (
                (ids is None or id in chosen)
                and (kinds is None or any(kind in kinds for kind in details.get("categories", ())))
                and (older_than is None or created < older_than.timestamp())
                and wanted.items() <= details.get("metadata", {}).items()
            )

        return await self._erase(scope, test)

    async def areset(self, scope: str | None = None) -> int:
        """Erase every memory, or every one in `scope`, and count them."""
        return await self._erase(scope, None)

    def remember(
        self,
        content: str,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        importance: float | None = None,
    ) -> MemoryRecord:
        """`aremember`, blocking."""
        return run_sync(partial(self.aremember, content, scope, categories, metadata, importance))

    def recall(
        self, query: str, scope: str | None = None, categories: Sequence[str] | None = None, limit: int = 10
    ) -> list[MemoryMatch]:
        """`arecall`, blocking."""
        return run_sync(partial(self.arecall, query, scope, categories, limit))

    def forget(
        self,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: Mapping[str, Any] | None = None,
        record_ids: Sequence[str] | None = None,
    ) -> int:
        """`aforget`, blocking."""
        return run_sync(partial(self.aforget, scope, categories, older_than, metadata_filter, record_ids))

    def reset(self, scope: str | None = None) -> int:
        """`areset`, blocking."""
        return run_sync(partial(self.areset, scope))

    @property
    def weights(self) -> ranking.Weights:
        return ranking.Weights(
            self.relevance_weight, self.recency_weight, self.importance_weight, self.recency_half_life_days
        )

    def index_for(self, store: str | None) -> Index:
        """The index that a crew with this run store uses. Direct calls reach it too from then on."""
        if self.storage:
            return retrieval.open_index(locate(self.storage))
        location = retrieval.beside(store or locate())
        if store:
            if id(self) not in _used_beside:
                weakref.finalize(self, _used_beside.pop, id(self), None)
            _used_beside.setdefault(id(self), {})[location] = None
        return retrieval.open_index(location)

    def _indexes(self) -> list[Index]:
        """Everywhere that this memory is. New memories go to the last."""
        others = () if self.storage else [*_used_beside.get(id(self), ())]
        return list(dict.fromkeys([self.index_for(None), *map(retrieval.open_index, others)]))

    async def _erase(self, scope: str | None, test: Test | None) -> int:
        count = 0
        owner = Owner(name=self.name) if self.name else None
        for index in self._indexes():
            count += await index.erase("memory", owner=owner, scope=_checked(scope), test=test)
            await index.scrub()
        return count


def _checked(scope: str | None) -> str | None:
    if scope is not None and not (isinstance(scope, str) and scope):
        raise InputError(f"A scope must be some text, such as 'user-42', not {scope!r}.")
    return scope


def _listed(names: Sequence[str] | None) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else [*map(str, names)]


def _as_json(value: Mapping[str, Any]) -> str:
    try:
        if not isinstance(value, Mapping) or not isinstance(value.get("metadata", {}), Mapping):
            raise ValueError("it is not a dict")
        return to_json(value).decode()
    except ValueError as error:
        raise InputError(f"A memory's metadata must be a dict of JSON values: {error}.") from None
