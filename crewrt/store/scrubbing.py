"""Clearing a SQLite file of the traces of deleted rows, while other threads and processes go on writing to it.

VACUUM would hold the write lock until it had copied the whole file. Instead, the free space in the file's pages is
zeroed where it lies. That changes no data, so it may be killed at any point. It rests on three of SQLite's rules:

- Only a checkpoint writes to the main file, and never past what an open reader sees. So a reader that began with the
  whole log checkpointed freezes the file, while writers append to the log.
- Such a reader also keeps the log from starting over. So the log names every page written since, any of which may
  have been read before it was wiped. Those are wiped again, the last few under the write lock.
- A commit makes every other connection drop the pages that it has cached.
"""

import os
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

from crewrt.errors import StoreError
from crewrt.store.database import Connection, Database, Operation, Outcome
from crewrt.store.pages import Log, Pages

T = TypeVar("T")

_LOCK_SECONDS = 0.01  # to empty the log, SQLite holds the write lock while it waits for readers
_RETRY_SECONDS = 0.02
_FEW_PAGES = 500
_MOST_ROUNDS = 8
_CATCH_UPS = 3


class Scrubber(Database):
    """A thread and connections of its own for the slow work on a file. Callers who ask together share it."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path

    def connect(self, writes: bool) -> Connection:
        return _connect(self._path)

    def transact(self, batch: list[Operation]) -> list[Outcome]:
        """Each operation is given a new connection, outside any transaction."""
        results = dict.fromkeys((operation.work, operation.args) for operation in batch)
        if self._path.exists():
            for work, args in results:
                with closing(self.connect(True)) as connection:
                    results[work, args] = work(connection, *args)
        return [Outcome(future, results[work, args], None) for work, args, _, future in batch]

    def explain(self, error: Exception) -> Exception:
        if not isinstance(error, sqlite3.Error | OSError):
            return error
        return StoreError(
            f"Entries were deleted or replaced, but {self._path} could not be cleared of their traces: {error}. "
            "Mend that and make the same call again."
        )


def in_transaction(connection: Connection, work: Callable[[Connection], T], patience: float) -> T:
    connection.execute(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
    connection.execute("BEGIN IMMEDIATE")
    result = work(connection)
    connection.execute("COMMIT")
    return result


def checkpoint(connection: Connection, path: Path) -> None:
    """Move the log into the file, and that onto the disk, so that no run's write is left to do it."""
    _checkpoint(connection)
    with closing(Pages(path)) as pages:
        pages.sync()


def empty_log(connection: Connection, patience: float) -> None:
    def truncate() -> bool:
        _checkpoint(connection)  # most of the work, without the write lock
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    if not _keep_trying(truncate, patience):
        raise _held_up()


def wipe(connection: Connection, path: Path, patience: float) -> None:
    """Leave nothing in the file or its log but the rows that it has now."""
    with closing(Pages(path)) as pages:
        deadline = time.monotonic() + patience
        while not _Sweep(connection, path, pages).run(patience):
            if not pages.is_plain():
                connection.execute(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
                connection.execute("VACUUM")
                break
            if time.monotonic() > deadline:
                raise _held_up()
        pages.sync()
    empty_log(connection, patience)


class _Sweep:
    def __init__(self, writer: Connection, path: Path, pages: Pages) -> None:
        self._writer, self._path, self._pages = writer, path, pages
        self._log = Log(f"{os.path.realpath(path)}-wal")
        self._written: set[int] = set()
        """The pages that have been written since they were wiped."""
        self._is_watching = False

    def run(self, patience: float) -> bool:
        """False if it has to start again, or the file cannot be wiped."""
        if not self._pages.is_plain():
            return False
        with ExitStack() as stack:
            self._reader, self._spare = (stack.enter_context(closing(_connect(self._path))) for _ in range(2))
            if not _keep_trying(self._freeze, patience):
                raise _held_up()
            self._writer.execute("ROLLBACK")
            if not self._pages.is_plain():  # the log had a change to its layout
                return False
            self._is_watching = True
            self._written.clear()
            self._pages.wipe_all()
            for rounds_left in reversed(range(_MOST_ROUNDS)):
                # Two sweeps can each hold back the other's checkpoint. The less patient one gives way.
                if not _keep_trying(self._freeze, min(patience, random.uniform(1, 5))):
                    return False
                if not self._pages.is_plain():
                    self._writer.execute("ROLLBACK")
                    return False
                if len(self._written) <= _FEW_PAGES or not rounds_left:
                    break
                self._writer.execute("ROLLBACK")
                self._pages.wipe(self._written)
                self._written.clear()
            self._pages.wipe(self._written)
            [(version,)] = self._writer.execute("PRAGMA user_version").fetchall()
            self._writer.execute(f"PRAGMA user_version = {version}")  # a write, so that every cache is dropped
            self._writer.execute("COMMIT")
            return True

    def _freeze(self) -> bool:
        """If true, the write lock is held, and the main file has everything and stays as it is until the next call."""
        is_frozen = False
        try:
            for _ in range(_CATCH_UPS):  # each has only what was written during the one before
                self._catch_up()
                self._pages.sync()
            self._writer.execute("BEGIN IMMEDIATE")
            try:
                is_frozen = self._catch_up()
            finally:
                if not is_frozen:
                    self._writer.execute("ROLLBACK")
        finally:
            if not (is_frozen or self._is_watching):
                self._reader.rollback()
        return is_frozen

    def _catch_up(self) -> bool:
        """Note the pages written up to now, and let them into the main file. True if that is the whole log."""
        self._spare.execute("BEGIN")
        try:
            self._spare.execute("PRAGMA user_version").fetchall()
            self._written |= self._log.pages()
            self._reader, self._spare = self._spare, self._reader
        finally:
            self._spare.rollback()
        written, moved = _checkpoint(self._spare)
        if moved >= 0:
            self._log.skip(moved)
        return written == moved >= 0


def _connect(path: Path) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode=rw"
    connection = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)
    try:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute(f"PRAGMA busy_timeout = {_LOCK_SECONDS * 1000:.0f}")
    except BaseException:
        connection.close()
        raise
    return connection


def _checkpoint(connection: Connection) -> tuple[int, int]:
    """How many frames the log has, and how many are in the main file: -1 beside another checkpoint. No writer waits."""
    [(is_busy, written, moved)] = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    return (-1, -1) if is_busy else (written, moved)


def _keep_trying(step: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        try:
            if step():
                return True
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        if time.monotonic() > deadline:
            return False
        time.sleep(_RETRY_SECONDS * random.uniform(0.5, 1.5))


def _held_up() -> OSError:
    return TimeoutError("another process keeps reading it, or keeps it locked")
