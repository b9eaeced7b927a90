"""Erasing entries a few at a time, so that no transaction holds up the runs that are at work."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from pydantic_core import from_json

from crewrt.memory.records import Span
from crewrt.memory.shelves import SHELF_BITS, merged
from crewrt.store.database import STEP_SECONDS, Connection, Database

ERASED_AT_ONCE = 50  # passages
_SHELVES_AT_ONCE = 2000

EntryFilter = Callable[[str, dict[str, Any], float], bool]
"""Whether to take an entry, given its id, details and time."""
Delete = Callable[[Connection, int, Sequence[Sequence[int]]], None]
"""Deletes a shelf's entries, each given as its first and last passage."""


async def matching_spans(database: Database, filters: dict[str, str]) -> list[Span]:
    """What each of the matching shelves holds now."""
    if "scope" in filters:
        return await database.submit(_whole_shelves, filters, "TRUE", writes=False)
    highest = "SELECT coalesce(max(id), 0) FROM shelves"
    [(last,)] = await database.submit(lambda db: db.execute(highest).fetchall(), writes=False)
    unindexed = {f"{column} || ''": value for column, value in filters.items()}
    spans = []
    for first in range(0, last + 1, _SHELVES_AT_ONCE):
        among = f"id >= {first} AND id < {first + _SHELVES_AT_ONCE}"
        spans += await database.submit(_whole_shelves, unindexed, among, writes=False)
    return spans


def _whole_shelves(db: Connection, filters: dict[str, str], among: str) -> list[Span]:
    where = " AND ".join(f"{column} = ?" for column in filters)
    rows = db.execute(f"SELECT id, used, stamp FROM shelves WHERE {where} AND {among}", [*filters.values()]).fetchall()
    return [Span(number << SHELF_BITS, (number << SHELF_BITS) + used - 1, stamp) for number, used, stamp in rows]


def erase_some(
    db: Connection, spans: Sequence[Span], test: EntryFilter | None, delete: Delete
) -> tuple[int, list[Span]]:
    """One short transaction's worth. Gives the count, and what is left to look through."""
    listing = "SELECT head, tail, id, details, created FROM entries WHERE head BETWEEN ? AND ? ORDER BY head"
    left, count, deadline = list(spans), 0, time.monotonic() + STEP_SECONDS
    while left:
        span = left.pop()
        shelf, end = span.first >> SHELF_BITS, min(span.first + ERASED_AT_ONCE - 1, span.last)
        rows = db.execute(listing, (span.first, end)).fetchall()
        taken = [row[:2] for row in rows if test is None or test(row[2], from_json(row[3]), row[4])]
        delete(db, shelf, taken)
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


def delete_entries(
    db: Connection, shelf: int, entries: Sequence[Sequence[int]], unindex_terms: Callable[[Connection, int, int], None]
) -> None:
    for first, last in merged(entries):
        unindex_terms(db, first, last)
        for table, column in ("vectors", "passage"), ("passages", "id"), ("entries", "head"):
            db.execute(f"DELETE FROM {table} WHERE {column} BETWEEN ? AND ?", (first, last))
    if entries:
        db.execute("UPDATE shelves SET stamp = ? WHERE id = ?", (os.urandom(8).hex(), shelf))
