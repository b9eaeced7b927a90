"""The index in SQLite: FTS5 for words, and vectors that are searched in this process."""

import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_core import from_json, to_json

from crewrt.errors import StoreError
from crewrt.memory import segments
from crewrt.memory.index import Index
from crewrt.memory.records import Entry, Shelf, Span
from crewrt.memory.searching import Vector
from crewrt.store.database import Connection, Database
from crewrt.store.sqlite_file import SqliteFile

if TYPE_CHECKING:
    from crewrt.memory.vectors import VectorCache

APPLICATION_ID = 0x43524D45  # "CRME"
MOST_IN_PROCESS = 10_000

MIGRATIONS = [
    [
        # Numbers are never used again, so that a late vector cannot attach itself to someone else's passage.
        """CREATE TABLE shelves (
            id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, scope TEXT NOT NULL, crew TEXT NOT NULL,
            name TEXT NOT NULL, stamp TEXT NOT NULL, used INTEGER NOT NULL, UNIQUE (kind, scope, crew, name))""",
        """CREATE TABLE entries (
            head INTEGER PRIMARY KEY, tail INTEGER NOT NULL, shelf INTEGER NOT NULL, id TEXT NOT NULL,
            size INTEGER NOT NULL, about TEXT NOT NULL, origin TEXT NOT NULL, details TEXT NOT NULL,
            importance REAL NOT NULL, created REAL NOT NULL, UNIQUE (shelf, id))""",
        "CREATE INDEX entries_by_origin ON entries (shelf, origin)",
        """CREATE TABLE passages (
            id INTEGER PRIMARY KEY, entry INTEGER NOT NULL, repeated INTEGER NOT NULL, text TEXT NOT NULL,
            terms TEXT NOT NULL)""",
        "CREATE VIRTUAL TABLE words USING fts5(terms, content='', tokenize='ascii', detail=none, columnsize=0)",
        # Every save makes a segment, and every term is looked up in each one. By default, 16 pile up at each level.
        "INSERT INTO words (words, rank) VALUES ('crisismerge', 4)",
        "CREATE TABLE spaces (id INTEGER PRIMARY KEY, name TEXT NOT NULL, probe TEXT NOT NULL)",
        """CREATE TABLE vectors (
            serial INTEGER PRIMARY KEY AUTOINCREMENT, passage INTEGER NOT NULL, space INTEGER NOT NULL,
            vector BLOB NOT NULL, UNIQUE (passage, space))""",
    ]
]


class _Unsaved(Database):
    """A database that lives as long as the process, and writes to no file."""

    def connect(self, writes: bool) -> Connection:
        connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA temp_store = MEMORY")
        for statements in MIGRATIONS:
            for statement in statements:
                connection.execute(statement)
        return connection

    def disconnect(self) -> None:
        pass

    def explain(self, error: Exception) -> Exception:
        return StoreError(f"The in-process memory failed: {error}.") if isinstance(error, sqlite3.Error) else error


class _Sqlite(Index):
    _vectors: "VectorCache | None" = None

    def _index_terms(self, db: Connection, passages: Iterable[tuple[int, str]]) -> None:
        db.executemany("INSERT INTO words (rowid, terms) VALUES (?, ?)", passages)

    def _unindex_terms(self, db: Connection, first: int, last: int) -> None:
        db.execute(
            "INSERT INTO words (words, rowid, terms) SELECT 'delete', id, terms FROM passages WHERE id BETWEEN ? AND ?",
            (first, last),
        )

    def _postings(self, db: Connection, span: Span, groups: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        # One row for everything, since each row that SQLite hands over lets go of the interpreter's lock.
        [(found,)] = db.execute(
            """SELECT '[' || group_concat((
                SELECT '[' || coalesce(group_concat(rowid), '') || ']' FROM (
                    SELECT rowid FROM words WHERE words MATCH value AND rowid BETWEEN ? AND ?
                    ORDER BY rowid DESC LIMIT ?))) || ']'
            FROM json_each(?)""",
            (span.first, span.last, most, to_json(['"' + '" "'.join(group) + '"' for group in groups]).decode()),
        ).fetchall()
        return from_json(found)  # type: ignore[no-any-return]

    def _pack(self, vector: Vector) -> bytes:
        return array("f", vector).tobytes()

    def _nearest(self, db: Connection, span: Span, space: int, vector: Vector, most: int) -> dict[int, float]:
        if self._vectors is None:
            from crewrt.memory.vectors import VectorCache

            self._vectors = VectorCache()
        return self._vectors.nearest(db, span, space, vector, most)


class FileIndex(_Sqlite):
    def __init__(self, path: Path) -> None:
        self._file = SqliteFile(path, APPLICATION_ID, MIGRATIONS)
        super().__init__(self._file)

    async def scrub(self) -> None:
        if not await self.exists():
            return
        while True:
            await self._tidy()
            await self._file.submit(segments.add_segment)
            if await self._file.on_new_connection(segments.begin_full_merge):
                break
        await self._tidy()
        await self._file.wipe()

    async def _tidy(self) -> None:
        """Otherwise segments would pile up, and a later write would have to merge them all at once."""
        while await self._file.step(segments.merge_some):
            pass


class PrivateIndex(_Sqlite):
    """One that lives in the process for as long as its owner does."""

    def __init__(self) -> None:
        super().__init__(_Unsaved("memory"))

    async def scrub(self) -> None:
        pass


class ProcessIndex(PrivateIndex):
    """For `store="memory"`. It is bounded: past MOST_IN_PROCESS entries, the oldest go."""

    def __init__(self) -> None:
        super().__init__()
        self._added = 0

    def _add(self, db: Connection, shelf: Shelf, entry: Entry, replace: bool) -> list[tuple[int, str]]:
        self._added += 1
        if self._added % (MOST_IN_PROCESS // 20) == 0:
            oldest = "SELECT shelf, head, tail FROM entries ORDER BY created DESC LIMIT -1 OFFSET ?"
            for number, *passages in db.execute(oldest, (MOST_IN_PROCESS,)).fetchall():
                self._delete(db, number, [passages])
            db.execute("DELETE FROM shelves WHERE id NOT IN (SELECT shelf FROM entries)")
        return super()._add(db, shelf, entry, replace)
