"""Where passages lie in the index, and which of them a selection takes.

A passage's id is its shelf's number followed by its place on the shelf. So a shelf, an entry and a
run of entries are each one range of ids, and a search costs what its own shelf holds, whatever else
is in the database.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import from_json

from crewrt.memory.records import Selection, Span
from crewrt.store.base import batch_of
from crewrt.store.database import Connection

SHELF_BITS = 32


def as_key(name: str | None) -> str:
    """ASCII that tells apart every two names, and no name from any."""
    return json.dumps(name)


def merged(ranges: Iterable[Sequence[int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for first, last in sorted(map(tuple, ranges)):
        if merged and merged[-1][1] + 1 == first:
            merged[-1][1] = last
        else:
            merged.append([first, last])
    return merged


def shelves_in(db: Connection, selection: Selection) -> list[tuple[int, int, str]]:
    sql = "SELECT id, used, stamp FROM shelves WHERE kind = ? AND scope = ?"
    values = (selection.kind, as_key(selection.scope))
    if selection.owners is None:
        return list(db.execute(sql, values).fetchall())
    sql += " AND crew = ? AND name = ?"
    return [row for owner in selection.owners for row in db.execute(sql, (*values, *map(as_key, owner))).fetchall()]


def entries_by_id(db: Connection, shelf: int, ids: Sequence[str], columns: str) -> list[Any]:
    marks = ",".join("?" * len(ids))
    sql = f"SELECT {columns} FROM entries WHERE shelf = ? AND id IN ({marks})"
    return list(db.execute(sql, (shelf, *ids)).fetchall()) if ids else []


def select(db: Connection, selection: Selection) -> tuple[list[Span], set[int]]:
    """The spans to search, and the passages in them to pass over. No spans if that is all of them."""
    spans, passed = [], []
    for number, used, stamp in shelves_in(db, selection):
        start = number << SHELF_BITS
        ranges = [[start, start + used - 1]]
        if selection.ids is not None:
            ranges = merged(entries_by_id(db, number, selection.ids, "head, tail"))
        spans += [Span(first, last, stamp) for first, last in ranges]
        if selection.not_from is not None:
            own = "SELECT head, tail FROM entries WHERE shelf = ? AND origin = ?"
            passed += db.execute(own, (number, as_key(selection.not_from))).fetchall()
        if selection.not_from_batch is not None:
            passed += _from_batch(db, number, selection.not_from_batch)
        if wanted := set(selection.categories or ()):
            rows = db.execute("SELECT head, tail, details FROM entries WHERE shelf = ?", (number,)).fetchall()
            passed += [row[:2] for row in rows if wanted.isdisjoint(from_json(row[2]).get("categories", ()))]
    hidden = {id for first, last in passed for id in range(first, last + 1)}
    return (spans if sum(span.last - span.first + 1 for span in spans) > len(hidden) else []), hidden


def _from_batch(db: Connection, shelf: int, batch_id: str) -> list[tuple[int, int]]:
    """The entries whose origin is named as a row of the batch is."""
    prefix = as_key(f"{batch_id}-").removesuffix('"')
    # A row's id goes on with 16 digits, and then ends or has its number. The few others need a closer look.
    sql = (
        "SELECT head, tail, CASE WHEN length(origin) = ? THEN NULL ELSE origin END FROM entries "
        "WHERE shelf = ? AND substr(origin, 1, ?) = ?"
    )
    rows = db.execute(sql, (len(prefix) + 17, shelf, len(prefix), prefix)).fetchall()
    return [(head, tail) for head, tail, origin in rows if origin is None or batch_of(from_json(origin)) == batch_id]
