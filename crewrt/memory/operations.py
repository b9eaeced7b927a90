"""The work behind `Memory`'s methods, whose docstrings describe the arguments."""

import os
import weakref
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json, to_json

from crewrt.errors import InputError
from crewrt.isolation import current_isolation
from crewrt.memory import ranking, retrieval
from crewrt.memory.embedders import Embedder, make_embedder
from crewrt.memory.erasing import EntryFilter
from crewrt.memory.index import Index
from crewrt.memory.memories import Memory
from crewrt.memory.records import Entry, Hit, MemoryMatch, MemoryRecord, Owner, Selection, Shelf
from crewrt.memory.searching import CANDIDATES_EACH
from crewrt.store import locate

_used_beside: dict[int, dict[str, None]] = {}
"""For each live Memory with no storage of its own, the places where crews have used it."""


async def remember(
    memory: Memory,
    content: str,
    scope: str | None,
    categories: Sequence[str] | None,
    metadata: Mapping[str, Any] | None,
    importance: float | None,
) -> MemoryRecord:
    if not isinstance(content, str) or not content.strip():
        raise InputError("remember needs some text as its content.")
    if importance is None:
        importance = memory.default_importance
    if not isinstance(importance, int | float) or not 0 <= importance <= 1:
        raise InputError(f"importance must be a number from 0 to 1, not {importance!r}.")
    details = _as_json({"categories": _listed(categories) or [], "metadata": metadata or {}})
    entry = Entry(os.urandom(16).hex(), content, details=details, importance=importance)
    if current_isolation():
        labels = _listed(categories) or []
        return MemoryRecord(entry.id, content, scope, "", labels, dict(metadata or {}), importance, datetime.now(UTC))
    index = _indexes(memory)[-1]
    embedder = make_embedder(memory.embedder)
    passages = await index.add(Shelf("memory", Owner(name=memory.name or ""), _checked(scope)), entry)
    head = passages[0][0]
    stored = index.records([head])
    if embedder:
        try:
            await retrieval.embed_new(index, embedder, "", passages)
        except Exception as error:
            error.add_note("The memory itself was saved. It gets its vector at the next recall.")
            raise
    return (await stored)[head]


async def recall(
    memory: Memory, query: str, scope: str | None, categories: Sequence[str] | None, limit: int
) -> list[MemoryMatch]:
    if not isinstance(query, str) or not isinstance(limit, int) or limit < 1:
        raise InputError("recall needs text as its query, and a limit of at least 1.")
    owners = None
    if memory.name:
        owners = [Owner(name=memory.name)]
    selection = Selection("memory", owners, _checked(scope), categories=_listed(categories))
    embedder = make_embedder(memory.embedder)
    found = {index: await _candidates(index, embedder, selection, query, limit) for index in _indexes(memory)}
    best = _best_passages(found, memory.weights, limit)
    records = {index: await index.records([head for at, head in best if at is index]) for index in found}
    return [
        MemoryMatch(records[index][head], hit.score, hit.text)
        for (index, head), hit in best.items()
        if head in records[index]
    ]


async def forget(
    memory: Memory,
    scope: str | None,
    categories: Sequence[str] | None,
    older_than: datetime | None,
    metadata_filter: Mapping[str, Any] | None,
    record_ids: Sequence[str] | None,
) -> int:
    kinds = _listed(categories)
    ids = _listed(record_ids)
    if scope is None and kinds is None and ids is None and older_than is None and not metadata_filter:
        raise InputError("forget needs a scope or another filter. To erase everything, call reset().")
    if not isinstance(older_than, datetime | None):
        raise InputError(f"older_than must be a datetime, not {type(older_than).__name__}.")
    wanted = from_json(_as_json(metadata_filter or {}))
    chosen = set(ids or ())

    def matches(id: str, details: dict[str, Any], created: float) -> bool:
        return (
            (ids is None or id in chosen)
            and (kinds is None or any(kind in kinds for kind in details.get("categories", ())))
            and (older_than is None or created < older_than.timestamp())
            and wanted.items() <= details.get("metadata", {}).items()
        )

    return await erase(memory, scope, matches)


async def erase(memory: Memory, scope: str | None, test: EntryFilter | None) -> int:
    """Erase the memories in `scope` that pass `test`, and return how many. None leaves that filter out."""
    if current_isolation():
        return 0
    owner = None
    if memory.name:
        owner = Owner(name=memory.name)
    count = 0
    indexes = _indexes(memory)
    for index in indexes:
        count += await index.erase("memory", owner=owner, scope=_checked(scope), test=test)
    for index in indexes:
        await index.scrub()
    return count


def index_for(memory: Memory, store: str | None) -> Index:
    if memory.storage:
        return retrieval.open_index(locate(memory.storage))
    location = retrieval.beside(store or locate())
    if store:
        if id(memory) not in _used_beside:
            weakref.finalize(memory, _used_beside.pop, id(memory), None)
        _used_beside.setdefault(id(memory), {})[location] = None
    return retrieval.open_index(location)


def _indexes(memory: Memory) -> list[Index]:
    """Everywhere that this memory is. New memories go to the last."""
    indexes = [memory.index_for(None)]
    if not memory.storage:
        locations = list(_used_beside.get(id(memory), ()))
        indexes = [*retrieval.earlier_indexes(locate()), *indexes, *map(retrieval.open_index, locations)]
    return list(dict.fromkeys(indexes))


async def _candidates(
    index: Index, embedder: Embedder | None, selection: Selection, query: str, limit: int
) -> list[Hit]:
    """Passages of at least `limit` memories, if so many match."""
    for wanted in limit, 10 * limit, 100 * limit:  # one long memory's passages may fill every place
        hits = await retrieval.search(index, embedder, selection, query, wanted)
        if len(hits) < CANDIDATES_EACH * wanted or len({hit.entry for hit in hits}) >= limit:
            break
    return hits


def _best_passages(found: dict[Index, list[Hit]], weights: ranking.Weights, limit: int) -> dict[tuple[Index, int], Hit]:
    """The best passage of each of the best memories, in order, by the memory's index and entry."""
    source = {id(hit): index for index, hits in found.items() for hit in hits}
    best: dict[tuple[Index, int], Hit] = {}
    for hit in ranking.rank([hit for hits in found.values() for hit in hits], weights):
        best.setdefault((source[id(hit)], hit.entry), hit)
        if len(best) == limit:
            break
    return best


def _checked(scope: str | None) -> str | None:
    if scope is not None and not (isinstance(scope, str) and scope):
        raise InputError(f"A scope must be some text, such as 'user-42', not {scope!r}.")
    return scope


def _listed(names: Sequence[str] | None) -> list[str] | None:
    if names is None:
        return None
    if isinstance(names, str):
        return [names]
    return [str(name) for name in names]


def _as_json(value: Mapping[str, Any]) -> str:
    try:
        if not isinstance(value, Mapping) or not isinstance(value.get("metadata", {}), Mapping):
            raise ValueError("it is not a dict")
        return to_json(value).decode()
    except ValueError as error:
        raise InputError(f"A memory's metadata must be a dict of JSON values: {error}.") from None
