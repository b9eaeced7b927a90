"""The default store: one SQLite file, which the processes of one machine can share."""

import atexit
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from crewrt.store.base import Claim, Entry, RunRecord
from crewrt.store.database import Connection
from crewrt.store.sql import CREATE_RUN, INDEXES, SqlStore
from crewrt.store.sqlite_file import SqliteFile

APPLICATION_ID = 0x63727731
MIGRATIONS = [
    [
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, crew TEXT NOT NULL, scope TEXT, status TEXT NOT NULL,
            created REAL NOT NULL, updated REAL NOT NULL, owner TEXT, fence INTEGER NOT NULL)""",
        """CREATE TABLE entries (
            run INTEGER NOT NULL, place TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (run, place))""",
    ],
    ["ALTER TABLE entries ADD COLUMN sequence INTEGER NOT NULL DEFAULT 0"],
    [
        """CREATE TABLE signals (
            number INTEGER PRIMARY KEY, run TEXT NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, due REAL NOT NULL,
            crew TEXT NOT NULL, UNIQUE (run, name))""",
        "CREATE INDEX due_signals ON signals (crew, due)",
    ],
    [
        "ALTER TABLE runs ADD COLUMN indexed INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE runs ADD COLUMN cost REAL",
        "ALTER TABLE runs ADD COLUMN tokens INTEGER",
        """CREATE TABLE metadata (
            run INTEGER NOT NULL, pair TEXT NOT NULL, crew TEXT NOT NULL, created REAL NOT NULL, name TEXT NOT NULL,
            label TEXT NOT NULL, PRIMARY KEY (run, pair)) WITHOUT ROWID""",
        """CREATE TABLE spending (
            run INTEGER NOT NULL, period INTEGER NOT NULL, model TEXT NOT NULL, cost REAL NOT NULL,
            tokens INTEGER NOT NULL, requests INTEGER NOT NULL, unpriced INTEGER NOT NULL,
            PRIMARY KEY (run, period, model)) WITHOUT ROWID""",
        *INDEXES,
    ],
]


class SqliteStore(SqlStore):
    """An owner is a small file that its process keeps locked, so the system frees it the moment the process dies.

    The lock is SQLite's own, which works on every platform and between containers. Owners' files are
    made and tested only inside a write transaction on the store, so never by two processes at once.
    """

    database: SqliteFile

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), SqliteFile(path, APPLICATION_ID, MIGRATIONS))
        self._lock: sqlite3.Connection | None = None
        self._name = ""
        self._folder = self._mine = Path()
        self._retiring = False
        atexit.register(self._leave)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _insert_run(self, connection: Connection, row: Sequence[object]) -> int | None:
        cursor = connection.execute(CREATE_RUN, row)  # SQLite has RETURNING only from 3.35
        return cursor.lastrowid if cursor.rowcount else None

    def runs_by(self, index: str | None) -> str:
        return f"runs INDEXED BY {index}" if index else "runs NOT INDEXED"

    def owner(self, connection: Connection) -> str:
        if self._lock is None:
            # Processes that reach the store by different links must look in the same folder.
            self._folder = Path(f"{os.path.realpath(self.location)}-owners")
            self._folder.mkdir(mode=0o700, exist_ok=True)
            for other in self._folder.iterdir():
                if not self.alive(connection, other.name):
                    other.unlink(missing_ok=True)
            self._name = os.urandom(8).hex()
            self._mine = self._folder / self._name
            self._mine.touch(0o600)
            self._lock = self._take(self._name)
        return self._name

    def alive(self, connection: Connection, owner: str) -> bool:
        try:
            with closing(self._take(owner)):
                return False
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY

    def abandon(self, claim: Claim) -> None:
        # The disk may stay full, so stop being this owner as soon as nothing else is held.
        self._retiring = True
        self.database.post(self._check_owner, writes=False)

    async def sync(self) -> None:
        await self.database.log.now()

    async def scrub(self) -> None:
        await self.database.empty_log()

    def _create(self, connection: Connection, claim: Claim, run: RunRecord, first: Sequence[Entry] | None) -> bool:
        self.database.check_version(connection)
        self._check_owner(connection)
        return super()._create(connection, claim, run, first)

    def _check_owner(self, _: Connection) -> None:
        if self._retiring and not self.held:
            self._leave()
        elif self._lock and not os.path.exists(self._mine):  # the store's folder was deleted
            self._forget()

    def _take(self, owner: str) -> sqlite3.Connection:
        uri = f"{(self._folder / owner).as_uri()}?mode=rw"
        lock = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except BaseException:
            lock.close()
            raise
        return lock

    def _leave(self) -> None:
        if self._lock is not None:
            self._forget()
            with suppress(OSError):
                self._mine.unlink()

    def _forget(self) -> None:
        """Stop being this owner. In a forked child that leaves the parent's lock as it is."""
        if self._lock is not None:
            self._lock.close()
        self._lock, self._retiring = None, False
        self.held.clear()
