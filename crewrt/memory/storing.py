"""Putting entries on their shelves, and registering embedders."""

import json
import math
import os
from collections.abc import Callable, Iterable, Sequence

from pydantic_core import from_json

from crewrt.memory.erasing import Delete
from crewrt.memory.records import Entry, Shelf, storable
from crewrt.memory.shelves import SHELF_BITS, as_key
from crewrt.store.database import Connection

SAME_MODEL = 0.1  # the distance by which one model's unit vectors for one text may differ

IndexTerms = Callable[[Connection, Iterable[tuple[int, str]]], None]


def add_entry(
    db: Connection, shelf: Shelf, entry: Entry, replace: bool, index_terms: IndexTerms, delete: Delete
) -> list[tuple[int, str]]:
    # The update locks the shelf's row, in a database that has several writers.
    key = (shelf.kind, *map(as_key, shelf.owner), as_key(shelf.scope))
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
        delete(db, number, db.execute(older, (number, as_key(entry.origin))).fetchall())
    db.execute("UPDATE shelves SET used = ? WHERE id = ?", (used + len(passages), number))
    fields = (storable(entry.about), as_key(entry.origin), entry.details, entry.importance, entry.created)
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
    index_terms(db, [(id, passage.terms) for id, passage in numbered])
    return [(id, passage.text) for id, passage in numbered]


def find_space(db: Connection, name: str, probe: Sequence[float]) -> int:
    for number, text in db.execute("SELECT id, probe FROM spaces WHERE name = ? ORDER BY id", (name,)).fetchall():
        if len(known := from_json(text)) == len(probe) and math.dist(known, probe) < SAME_MODEL:
            return int(number)
    row = (name, json.dumps(list(probe)))
    db.execute("INSERT INTO spaces (name, probe) VALUES (?, ?)", row)
    return int(db.execute("SELECT min(id) FROM spaces WHERE name = ? AND probe = ?", row).fetchall()[0][0])
