"""Finding passages by their words and vectors, and reading entries back."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from pydantic_core import from_json

from crewrt.memory import ranking, words
from crewrt.memory.records import Hit, MemoryRecord, Selection, Span
from crewrt.memory.shelves import select
from crewrt.memory.shortlist import Shortlister
from crewrt.store.database import Connection

CANDIDATES = 15
CANDIDATES_EACH = 3  # for each result wanted, if that is more

Vector = Sequence[float]
Postings = Callable[[Connection, Span, Sequence[Sequence[str]], int], list[list[int]]]
Nearest = Callable[[Connection, Span, int, Vector, int], dict[int, float]]


class Searcher:
    """One index's searches, with what they have learnt of it. `postings` and `nearest` are its back end's."""

    def __init__(self, postings: Postings, nearest: Nearest) -> None:
        self._postings, self._nearest = postings, nearest
        self._shortlister = Shortlister()
        self._embedded: dict[tuple[int, int, str], int] = {}

    def search(
        self, db: Connection, selection: Selection, query: str, most: int, near: tuple[int, Vector] | None
    ) -> list[Hit]:
        spans, hidden = select(db, selection)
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

    def unembedded(self, db: Connection, selection: Selection, space: int) -> list[tuple[int, str, str]]:
        if len(self._embedded) > 10_000:
            self._embedded.clear()
        missing = []
        for span in select(db, selection)[0]:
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


def read_record(db: Connection, head: int) -> Iterable[tuple[int, MemoryRecord]]:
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
