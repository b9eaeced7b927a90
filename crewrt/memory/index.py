"""The index of memories and knowledge, in the SQL that every database agrees on.

A passage's id is its shelf's number followed by its place on the shelf. So a shelf, an entry and a
run of entries are each one range of ids, and a search costs what its own shelf holds, whatever else
is in the database. A back end adds the schema and the methods marked abstract.
"""

import json
import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic_core import from_json

from crewrt.memory import ranking, words
from crewrt.memory.records import Entry, Hit, Kind, MemoryRecord, Owner, Selection, Shelf, Span, storable
from crewrt.memory.shortlist import Shortlister
from crewrt.store.base import batch_of
from crewrt.store.database import STEP_SECONDS, Connection, Database

SHELF_BITS = 32
CANDIDATES = 15
CANDIDATES_EACH = 3  # for each result wanted, if that is more
SAME_MODEL = 0.1  # the distance by which one model's unit vectors for one text may differ
_ERASED_AT_ONCE = 50  # passages
_SHELVES_AT_ONCE = 2000

Vector = Sequence[float]
EntryFilter = Callable[[str, dict[str, Any], float], bool]
"""Whether to take an entry, given its id, details and time."""


class Index(ABC):
    """Every method may be called from any event loop, and calls take effect in the order made."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._opened = False
        self._shortlister = Shortlister()
        self._embedded: dict[tuple[int, int, str], int] = {}

    @abstractmethod
    def _index_terms(self, db: Connection, passages: Iterable[tuple[int, str]]) -> None:
        """Make these new passages findable by their terms, which are separated by spaces."""

    @abstractmethod
    def _unindex_terms(self, db: Connection, first: int, last: int) -> None:
        """These passages are about to be deleted."""

    @abstractmethod
    def _postings(self, db: Connection, span: Span, groups: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        """For each group, the `most` highest ids of passages that hold all of its terms, highest first."""

    @abstractmethod
    def _pack(self, vector: Vector) -> object:
        """The value for the `vector` column."""

    @abstractmethod
    def _nearest(self, db: Connection, span: Span, space: int, vector: Vector, most: int) -> dict[int, float]:
        """The `most` passages nearest to a unit vector, with their cosines."""

    @abstractmethod
    async def scrub(self) -> None:
        """Remove every trace of erased entries from storage."""

    async def check(self) -> None:
        """Raise a StoreError if the database cannot be opened. It is tried until it has worked once."""
        if not self._opened:
            self._opened = await self.database.submit(lambda db: True, writes=False)

    async def exists(self) -> bool:
        """Whether anything may be stored, so that erasing from nothing creates nothing."""
        return await self.database.exists()

    def add(self, shelf: Shelf, entry: Entry, *, replace: bool = False) -> Awaitable[list[tuple[int, str]]]:
        """Queue `entry` at once, and give its new passages: none if its id was there, which makes it recent again.

        With `replace`, the shelf's other entries of the same origin are erased.
        """
        return self.database.submit(self._add, shelf, entry, replace)

    def _add(self, db: Connection, shelf: Shelf, entry: Entry, replace: bool) -> list[tuple[int, str]]:
        # The update locks the shelf's row, in a database that has several writers.
        key = (shelf.kind, *map(_key, shelf.owner), _key(shelf.scope))
        db.execute(
            "INSERT INTO shelves (kind, crew, name, scope, stamp, used) VALUES (?, ?, ?, ?, ?, 0) "
            "ON CONFLICT (kind, scope, crew, name) DO UPDATE SET used = shelves.used",
            (*key, os.urandom(8).hex()),
        )
        find = "SELECT id, used FROM shelves WHERE kind = ? AND crew = ? AND name = ? AND scope = ?"
        [(number, used)] = db.execute(find, key).fetchall()
        refresh = "UPDATE entries SET created = ? WHERE shelf = ? AND id = ?"
        if db.execute(refresh, (entry.created, number, entry.id)).rowcount:
            return []
        passages = entry.passages or list(entry.cut())
        first = (number << SHELF_BITS) + used
        if replace and entry.origin:
            older = "SELECT head, tail FROM entries WHERE shelf = ? AND origin = ?"
            self._delete(db, number, db.execute(older, (number, _key(entry.origin))).fetchall())
        db.execute("UPDATE shelves SET used = ? WHERE id = ?", (used + len(passages), number))
        fields = (storable(entry.about), _key(entry.origin), entry.details, entry.importance, entry.created)
        db.execute(
            "INSERT INTO entries (head, tail, shelf, id, size, about, origin, details, importance, created) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (first, first + len(passages) - 1, number, entry.id, len(entry.content), *fields),
        )
        numbered = list(enumerate(passages, first))
        db.executemany(
            "INSERT INTO passages (id, entry, repeated, text, terms) VALUES (?, ?, ?, ?, ?)",
            [(id, first, *passage) for id, passage in numbered],
        )
        self._index_terms(db, [(id, passage.terms) for id, passage in numbered])
        return [(id, passage.text) for id, passage in numbered]

    async def erase(
        self, kind: Kind, *, crew: str | None = None, owner: Owner | None = None, scope: str | None = None,
        test: EntryFilter | None = None,
    ) -> int:  # fmt: skip
        """Delete the entries that match every filter given, and return how many. Follow it with `scrub`."""
        filters = {"crew": crew, "scope": scope, **(owner._asdict() if owner else {})}
        given = {column: _key(value) for column, value in filters.items() if value is not None}
        if not await self.exists():
            return 0
        spans = await self._spans({"kind": kind, **given})
        count = 0
        while spans:
            erased, left = await self.database.step(self._erase_some, spans[-_ERASED_AT_ONCE:], test)
            spans[-_ERASED_AT_ONCE:] = left
            if erased:
                count += erased
                await self._tidy()
        return count

    async def _tidy(self) -> None:  # noqa: B027
        """Called after each step that has erased something."""

    async def _spans(self, filters: dict[str, str]) -> list[Span]:
        """What each of the matching shelves holds now."""
        if "scope" in filters:
            return await self.database.submit(_whole_shelves, filters, "TRUE", writes=False)
        highest = "SELECT coalesce(max(id), 0) FROM shelves"
        [(last,)] = await self.database.submit(lambda db: db.execute(highest).fetchall(), writes=False)
        unindexed = {f"{column} || ''": value for column, value in filters.items()}
        spans = []
        for first in range(0, last + 1, _SHELVES_AT_ONCE):
            among = f"id >= {first} AND id < {first + _SHELVES_AT_ONCE}"
            spans += await self.database.submit(_whole_shelves, unindexed, among, writes=False)
        return spans

    def _erase_some(self, db: Connection, spans: Sequence[Span], test: EntryFilter | None) -> tuple[int, list[Span]]:
        """One short transaction's worth. Gives the count, and what is left to look through."""
        listing = "SELECT head, tail, id, details, created FROM entries WHERE head BETWEEN ? AND ? ORDER BY head"
        left, count, deadline = list(spans), 0, time.monotonic() + STEP_SECONDS
        while left:
            span = left.pop()
            shelf, end = span.first >> SHELF_BITS, min(span.first + _ERASED_AT_ONCE - 1, span.last)
            rows = db.execute(listing, (span.first, end)).fetchall()
            taken = [row[:2] for row in rows if test is None or test(row[2], from_json(row[3]), row[4])]
            self._delete(db, shelf, taken)
            count += len(taken)
            following = "SELECT min(head) FROM entries WHERE head > ? AND head <= ?"
            [(head,)] = db.execute(following, (end, span.last)).fetchall()
            if head is not None:
                left.append(span._replace(first=head))
            else:  # a scope's name may be personal too
                empty = "DELETE FROM shelves WHERE id = ? AND NOT EXISTS (SELECT 1 FROM entries WHERE shelf = ?)"
                db.execute(empty, (shelf, shelf))
            if time.monotonic() > deadline:
                break
        return count, left

    def _delete(self, db: Connection, shelf: int, entries: Sequence[Sequence[int]]) -> None:
        for first, last in _merged(entries):
            self._unindex_terms(db, first, last)
            for table, column in ("vectors", "passage"), ("passages", "id"), ("entries", "head"):
                db.execute(f"DELETE FROM {table} WHERE {column} BETWEEN ? AND ?", (first, last))
        if entries:
            db.execute("UPDATE shelves SET stamp = ? WHERE id = ?", (os.urandom(8).hex(), shelf))

    def sizes(self, selection: Selection) -> Awaitable[dict[str, int]]:
        """The length of each entry in `selection.ids` that is there."""

        def read(db: Connection) -> dict[str, int]:
            ids = selection.ids or ()
            return dict(
                row for number, _, _ in _shelves(db, selection) for row in _entries(db, number, ids, "id, size")
            )

        return self.database.submit(read, writes=False)

    def holds_any(self, selection: Selection) -> Awaitable[bool]:
        """False if a search is sure to find nothing."""
        return self.database.submit(lambda db: bool(_select(db, selection)[0]), writes=False)

    def search(
        self, selection: Selection, query: str, limit: int, near: tuple[int, Vector] | None = None
    ) -> Awaitable[list[Hit]]:
        """Candidates for the best `limit` passages, by their words, and by a vector in the space `near` names."""
        most = max(CANDIDATES, CANDIDATES_EACH * limit)
        return self.database.submit(self._search, selection, query, most, near, writes=False)

    def _search(
        self, db: Connection, selection: Selection, query: str, most: int, near: tuple[int, Vector] | None
    ) -> list[Hit]:
        spans, hidden = _select(db, selection)
        if not spans:
            return []
        terms = words.query_terms(query)
        ids, weights = self._shortlister.choose(partial(self._postings, db), spans, hidden, terms, most)
        cosines: dict[int, float] = {}
        for span in spans if near else ():
            assert near
            cosines.update(self._nearest(db, span, *near, most + len(hidden)))
        ids.update(sorted(cosines.keys() - hidden, key=cosines.__getitem__, reverse=True)[:most])
        if not ids:
            return []
        rows = db.execute(
            "SELECT terms, passages.id, text, entry, about, importance, created FROM passages JOIN entries "
            f"ON head = entry WHERE passages.id IN ({','.join('?' * len(ids))}) ORDER BY passages.id",
            [*ids],
        ).fetchall()
        scores = ranking.bm25([row[0] for row in rows], weights) if rows else []
        return [
            Hit(id, text, entry, about, importance, created, score, cosines.get(id))
            for (_, id, text, entry, about, importance, created), score in zip(rows, scores, strict=True)
        ]

    def records(self, entries: Sequence[int]) -> Awaitable[dict[int, MemoryRecord]]:
        """These entries in full, by the id of their first passage."""
        return self.database.submit(
            lambda db: dict(pair for head in entries for pair in _record(db, head)), writes=False
        )

    def space(self, name: str, probe: Vector) -> Awaitable[int]:
        """The number under which to keep the vectors of the embedder that has this name and gave this probe."""

        def find(db: Connection) -> int:
            for number, text in db.execute(
                "SELECT id, probe FROM spaces WHERE name = ? ORDER BY id", (name,)
            ).fetchall():
                if len(known := from_json(text)) == len(probe) and math.dist(known, probe) < SAME_MODEL:
                    return int(number)
            row = (name, json.dumps(list(probe)))
            db.execute("INSERT INTO spaces (name, probe) VALUES (?, ?)", row)
            return int(db.execute("SELECT min(id) FROM spaces WHERE name = ? AND probe = ?", row).fetchall()[0][0])

        return self.database.submit(find)

    def add_vectors(self, space: int, vectors: Sequence[tuple[int, Vector]]) -> Awaitable[object]:
        """Keep each passage's vector, unless the passage was erased meanwhile."""
        insert = (
            "INSERT INTO vectors (space, passage, vector) SELECT ?, id, ? FROM passages WHERE id = ? "
            "ON CONFLICT (passage, space) DO NOTHING"
        )
        return self.database.submit(
            lambda db: db.executemany(insert, [(space, self._pack(vector), id) for id, vector in vectors]) and None
        )

    def unembedded(self, selection: Selection, space: int) -> Awaitable[list[tuple[int, str, str]]]:
        """The id, heading and text of each passage that has no vector in `space`."""
        return self.database.submit(self._unembedded, selection, space, writes=False)

    def _unembedded(self, db: Connection, selection: Selection, space: int) -> list[tuple[int, str, str]]:
        if len(self._embedded) > 10_000:
            self._embedded.clear()
        missing = []
        for span in _select(db, selection)[0]:
            key = (space, span.first, span.stamp)
            rows = db.execute(
                "SELECT passages.id, about, text FROM passages JOIN entries ON head = entry "
                "WHERE passages.id BETWEEN ? AND ? "
                "AND NOT EXISTS (SELECT 1 FROM vectors WHERE passage = passages.id AND space = ?) ORDER BY passages.id",
                (self._embedded.get(key, span.first), span.last, space),
            ).fetchall()
            self._embedded[key] = rows[0][0] if rows else span.last + 1
            missing += rows
        return missing


def _key(name: str | None) -> str:
    """ASCII that tells apart every two names, and no name from any."""
    return json.dumps(name)


def _merged(ranges: Iterable[Sequence[int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for first, last in sorted(map(tuple, ranges)):
        if merged and merged[-1][1] + 1 == first:
            merged[-1][1] = last
        else:
            merged.append([first, last])
    return merged


def _whole_shelves(db: Connection, filters: dict[str, str], among: str) -> list[Span]:
    where = " AND ".join(f"{column} = ?" for column in filters)
    rows = db.execute(f"SELECT id, used, stamp FROM shelves WHERE {where} AND {among}", [*filters.values()]).fetchall()
    return [Span(number << SHELF_BITS, (number << SHELF_BITS) + used - 1, stamp) for number, used, stamp in rows]


def _shelves(db: Connection, selection: Selection) -> list[tuple[int, int, str]]:
    select = "SELECT id, used, stamp FROM shelves WHERE kind = ? AND scope = ?"
    values = (selection.kind, _key(selection.scope))
    if selection.owners is None:
        return list(db.execute(select, values).fetchall())
    select += " AND crew = ? AND name = ?"
    return [row for owner in selection.owners for row in db.execute(select, (*values, *map(_key, owner))).fetchall()]


def _entries(db: Connection, shelf: int, ids: Sequence[str], columns: str) -> list[Any]:
    marks = ",".join("?" * len(ids))
    select = f"SELECT {columns} FROM entries WHERE shelf = ? AND id IN ({marks})"
    return list(db.execute(select, (shelf, *ids)).fetchall()) if ids else []


def _select(db: Connection, selection: Selection) -> tuple[list[Span], set[int]]:
    """The spans to search, and the passages in them to pass over. No spans if that is all of them."""
    spans, passed = [], []
    for number, used, stamp in _shelves(db, selection):
        start = number << SHELF_BITS
        ranges = [[start, start + used - 1]]
        if selection.ids is not None:
            ranges = _merged(_entries(db, number, selection.ids, "head, tail"))
        spans += [Span(first, last, stamp) for first, last in ranges]
        if selection.not_from is not None:
            own = "SELECT head, tail FROM entries WHERE shelf = ? AND origin = ?"
            passed += db.execute(own, (number, _key(selection.not_from))).fetchall()
        if selection.not_from_batch is not None:
            passed += _from_batch(db, number, selection.not_from_batch)
        if wanted := set(selection.categories or ()):
            rows = db.execute("SELECT head, tail, details FROM entries WHERE shelf = ?", (number,)).fetchall()
            passed += [row[:2] for row in rows if wanted.isdisjoint(from_json(row[2]).get("categories", ()))]
    hidden = {id for first, last in passed for id in range(first, last + 1)}
    return (spans if sum(span.last - span.first + 1 for span in spans) > len(hidden) else []), hidden


def _from_batch(db: Connection, shelf: int, batch_id: str) -> list[tuple[int, int]]:
    """The entries whose origin is named as a row of the batch is."""
    prefix = _key(f"{batch_id}-").removesuffix('"')
    # A row's id goes on with 16 digits, and then ends or has its number. The few others need a closer look.
    select = (
        "SELECT head, tail, CASE WHEN length(origin) = ? THEN NULL ELSE origin END FROM entries "
        "WHERE shelf = ? AND substr(origin, 1, ?) = ?"
    )
    rows = db.execute(select, (len(prefix) + 17, shelf, len(prefix), prefix)).fetchall()
    return [(head, tail) for head, tail, origin in rows if origin is None or batch_of(from_json(origin)) == batch_id]


def _record(db: Connection, head: int) -> Iterable[tuple[int, MemoryRecord]]:
    for tail, id, scope, about, text, importance, created in db.execute(
        "SELECT tail, entries.id, scope, about, details, importance, created FROM entries JOIN shelves "
        "ON shelves.id = shelf WHERE head = ?",
        (head,),
    ).fetchall():
        pieces = db.execute("SELECT repeated, text FROM passages WHERE id BETWEEN ? AND ? ORDER BY id", (head, tail))
        content = "".join(piece[repeated:] for repeated, piece in pieces.fetchall())
        details = from_json(text)
        categories, metadata = details.get("categories", []), details.get("metadata", {})
        when = datetime.fromtimestamp(created, UTC)
        yield head, MemoryRecord(id, content, json.loads(scope), about, categories, metadata, importance, when)
