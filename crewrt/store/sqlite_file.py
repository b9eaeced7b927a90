"""A private SQLite file with a versioned schema."""

import asyncio
import atexit
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from crewrt.errors import StoreError
from crewrt.store import scrubbing
from crewrt.store.database import Connection, Database, Operation, Outcome
from crewrt.store.location import make_folder
from crewrt.store.syncing import Syncer

T = TypeVar("T")

BUSY_SECONDS = 30

_CHECKPOINT_PAGES = 4000  # a checkpoint waits for the disk, twice
_CHECKPOINT_COMMITS, _MOST_COMMITS = 1000, 1300
_CHECKPOINT_SYNCS = 64
_SLOW_SECONDS = 0.02
_WARY_SECONDS = 5
_SHORTEST_REST_SECONDS, _LONGEST_REST_SECONDS = 0.002, 0.1


class SqliteFile(Database):
    """`migrations[n]` holds the statements that take the schema from version n to n + 1.

    `application_id` marks the file's kind, so that someone else's database is never written to.

    A commit appends to SQLite's log in the system's cache, which takes less time than waking a thread. So `attempt`
    makes it in place. Whatever may wait, for a lock, a checkpoint or the disk, is left to the threads.
    """

    _connection: sqlite3.Connection | None

    def __init__(self, path: Path, application_id: int, migrations: Sequence[Sequence[str]]) -> None:
        self.path = path
        super().__init__(str(path))
        self.scrubber = scrubbing.Scrubber(path)
        self._application_id = application_id
        self._migrations = migrations
        self._file: int | None = None
        self._may_wait = False
        self._commits_in_place = self._syncs_before = 0
        self._wary_until = 0.0
        atexit.register(lambda: self.log.finish())

    def _reset(self) -> None:
        super()._reset()
        self.log = Syncer(f"{self.path}-wal")

    def connect(self, writes: bool) -> sqlite3.Connection:
        if writes:
            self._create()
        # Until something is written there is no file, and readers see an empty schema.
        self._file = self._identify()
        target = ":memory:" if self._file is None else self.path
        connection = sqlite3.connect(target, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            if self._version(connection) < len(self._migrations):
                self._migrate(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")
            self._allow_waiting(connection, True)
        except BaseException:
            connection.close()
            raise
        self.log.path = f"{os.path.realpath(self.path)}-wal"
        return connection

    def attempt(self, work: Callable[..., T], *args: Any) -> T | None:
        began = time.monotonic()
        if began < self._wary_until or not self._working.acquire(blocking=False):
            return None
        try:
            connection = self._connection
            if self._unfinished or self._is_checkpoint_due():
                return None
            if connection is None or self._identify() != self._file:
                return None
            return self._commit_in_place(connection, work, args)
        finally:
            self._working.release()
            if time.monotonic() - began > _SLOW_SECONDS:  # the system is holding writes back, as for a slow disk
                self._wary_until = time.monotonic() + _WARY_SECONDS

    def _commit_in_place(self, connection: sqlite3.Connection, work: Callable[..., T], args: Sequence[Any]) -> T | None:
        try:
            if self._may_wait:
                self._allow_waiting(connection, False)
            connection.execute("BEGIN IMMEDIATE")
            result = work(connection, *args)
            connection.execute("COMMIT")
        except BaseException as error:
            if connection.in_transaction:
                self.roll_back(connection)
            if not isinstance(error, Exception):
                raise
            return None  # the thread waits for the lock, or meets the same error and reports it
        self._commits_in_place += 1
        if self._commits_in_place == _CHECKPOINT_COMMITS:
            self._syncs_before = self.log.syncs
            self.log.begin()
        self.log.soon()
        return result

    def _is_checkpoint_due(self) -> bool:
        """A run waits for a checkpoint, which is quick once the log is on the disk. So that is done beside it first.

        Where runs wait for the disk anyway, one comes early: the log then starts over, and the disk takes less than
        half as long over a file that is overwritten as over one that grows.
        """
        syncs = self.log.syncs - self._syncs_before
        if self._commits_in_place < _CHECKPOINT_COMMITS:
            return syncs >= _CHECKPOINT_SYNCS
        return syncs > 0 or self._commits_in_place >= _MOST_COMMITS

    def _allow_waiting(self, connection: sqlite3.Connection, allowed: bool) -> None:
        connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000 if allowed else 0}")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES if allowed else 0}")
        self._may_wait = allowed

    def transact(self, batch: list[Operation]) -> list[Outcome]:
        if self._connection and self._identify() != self._file:  # it was deleted or replaced, and writes would be lost
            self.disconnect()
        try:
            self._catch_up(any(operation.writes for operation in batch))
            outcomes = super().transact(batch)
            if any(operation.writes for operation in batch):
                self.log.soon()
            return outcomes
        finally:
            if self._file is None:
                self.disconnect()

    def _catch_up(self, writes: bool) -> None:
        """Do what commits in place have left undone. The write after a checkpoint waits for the disk too."""
        if self._connection is None:
            self._commits_in_place, self._syncs_before = 0, self.log.syncs
            return
        if not self._may_wait:
            self._allow_waiting(self._connection, True)
        if writes and self._is_checkpoint_due():
            self._commits_in_place, self._syncs_before = 0, self.log.syncs
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    async def exists(self) -> bool:
        return await self.submit(lambda _: self.path.exists(), writes=False)

    async def step(self, work: Callable[..., T], *args: Any) -> T:
        """SQLite has no queue for its lock. A writer that waits looks again after about as long as it has waited."""
        began = 0.0

        def timed(connection: Connection) -> T:
            nonlocal began
            began = time.monotonic()
            return work(connection, *args)

        result = await self.submit(timed)
        held = time.monotonic() - began
        rest = asyncio.sleep(min(held, _LONGEST_REST_SECONDS) + _SHORTEST_REST_SECONDS)
        if held < _SHORTEST_REST_SECONDS:
            await rest
        else:
            await asyncio.gather(rest, self.scrubber.submit(scrubbing.checkpoint, self.path))
        return result

    async def on_new_connection(self, work: Callable[[Connection], T]) -> T:
        """`submit`, for work that must not meet anything that a connection has cached."""

        return await self.scrubber.submit(scrubbing.in_transaction, work, BUSY_SECONDS)

    async def wipe(self) -> None:
        await self._scrub(scrubbing.wipe, self.path, BUSY_SECONDS)

    async def empty_log(self) -> None:
        """Drop the old pages that the log holds."""
        await self._scrub(scrubbing.empty_log, BUSY_SECONDS)

    async def _scrub(self, work: Callable[..., None], *args: object) -> None:
        await self.submit(self.check_version, writes=False)  # after the writes that are queued, and on no other file
        await self.scrubber.submit(work, *args)

    def _identify(self) -> int | None:
        try:
            return os.stat(self.name).st_ino
        except (FileNotFoundError, NotADirectoryError):
            return None

    def begin(self, connection: Connection, writes: bool) -> None:
        connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")

    def explain(self, error: Exception) -> Exception:
        if not isinstance(error, sqlite3.Error | OSError):
            return error
        return StoreError(
            f"The store {self.path} cannot be used: {error}. What it holds is unchanged. "
            "Mend that and try again, or name another with Crew(store=...) or CREWRT_STORE."
        )

    def _create(self) -> None:
        if not self.path.exists():
            make_folder(self.path.parent)
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))

    def _version(self, connection: sqlite3.Connection) -> int:
        kind, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and kind != self._application_id:
            raise StoreError(f"{self.path} is a database of another kind, and was left untouched. Name another path.")
        return self._readable(version)

    def check_version(self, connection: Connection) -> None:
        """Raise if a newer crewrt has migrated the file since it was opened."""
        self._readable(connection.execute("PRAGMA user_version").fetchone()[0])

    def _readable(self, version: int) -> int:
        if version > len(self._migrations):
            raise StoreError(
                f"The store {self.path} has schema version {version}, newer than this crewrt reads "
                f"({len(self._migrations)}), and was left untouched. Upgrade crewrt."
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # SQLite skips its own busy wait when two processes make this change at once.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        connection.execute("BEGIN IMMEDIATE")
        for statements in self._migrations[self._version(connection) :]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {self._application_id}")
        connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
        connection.execute("COMMIT")
