"""Deleting runs a few at a time, so that no transaction holds up the runs that are at work. Each run goes whole."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from crewrt.errors import RunBusyError
from crewrt.store.base import busy
from crewrt.store.database import STEP_SECONDS, Connection
from crewrt.store.sql import SqlStore
from crewrt.store.sql_query import Clause, all_of, among

_RUNS = 100
_BYTES = 1_000_000
_WINDOW = 5000  # rows that one step looks through
_SIZE = "(SELECT coalesce(sum(length(data) + 300), 0) FROM entries WHERE run = number)"  # a row is work, however short


class _Step(NamedTuple):
    deleted: int
    after: int | None
    """The number to go on from. None at the end."""
    last: int
    """The number of the newest run when the first step began. Later ones are left alone."""


async def delete_runs(store: SqlStore, choices: Sequence[Clause], *, is_named: bool) -> int:
    """If `is_named`, each choice has ids or a scope, and a run in progress raises RunBusyError. Else it is left."""
    database, count = store.database, 0
    if not await database.exists():
        return 0
    try:
        for where in choices:
            deletion = _Deletion(store, where, is_named=is_named)
            step = await database.step(deletion.begin)
            count += step.deleted
            while step.after is not None:
                step = await database.step(deletion.step, step.after, step.last)
                count += step.deleted
    except RunBusyError:
        if count:
            await database.wipe()
        raise
    await database.wipe()  # even if there were none, since an earlier call may have been cut short
    return count


def by_ids(run_ids: Sequence[str]) -> list[Clause]:
    groups = [run_ids[start : start + _RUNS] for start in range(0, len(run_ids), _RUNS)]
    return [Clause(f"id IN ({', '.join('?' * len(group))})", group) for group in groups]


class _Deletion:
    def __init__(self, store: SqlStore, where: Clause, *, is_named: bool) -> None:
        self._store, self._where, self._is_named = store, where, is_named

    def begin(self, connection: Connection) -> _Step:
        if self._is_named:
            where = all_of(Clause("status <> 'completed' AND status = 'running'"), self._where)
            sql = f"SELECT id, owner FROM {self._store.runs_by('runs_by_status')} WHERE {where.sql}"
            for run_id, owner in connection.execute(sql, where.values).fetchall():
                self._is_free(connection, run_id, owner)
        [(last,)] = connection.execute("SELECT coalesce(max(number), 0) FROM runs").fetchall()
        return self.step(connection, 0, last)

    def step(self, connection: Connection, after: int, last: int) -> _Step:
        if self._is_named:  # those before are gone, so the index gives the next
            table, end, rest = "runs", last, f"number + 0 <= {last}"
        else:
            [(first,)] = connection.execute("SELECT min(number) FROM runs WHERE number > ?", (after,)).fetchall()
            table, end = self._store.runs_by(None), min((first or last) + _WINDOW, last)
            rest = f"number > {after} AND number <= {end} ORDER BY number"
        sql = f"SELECT number, fence, id, owner, {_SIZE} FROM {table} WHERE {self._where.sql} AND {rest} LIMIT {_RUNS}"
        rows, is_all = _take(connection, sql, self._where.values)
        free = [(number, fence) for number, fence, run_id, owner in rows if self._is_free(connection, run_id, owner)]
        deleted = _delete(connection, free) if free else 0
        if not is_all or (self._is_named and deleted < len(free)):
            return _Step(deleted, rows[-1][0], last)
        return _Step(deleted, end if end < last else None, last)

    def _is_free(self, connection: Connection, run_id: str, owner: str | None) -> bool:
        is_held = self._store.is_held(connection, run_id, owner)
        if is_held and self._is_named:
            raise busy(run_id, self._store.busy_advice)
        return not is_held


def _take(
    connection: Connection, sql: str, values: Sequence[object]
) -> tuple[list[tuple[int, int, str, str | None]], bool]:
    """As many of the runs as make one step, and whether that is all of them."""
    rows: list[tuple[int, int, str, str | None]] = []
    total = 0
    cursor = connection.execute(sql, values)
    deadline = time.monotonic() + STEP_SECONDS
    try:
        for number, fence, run_id, owner, size in cursor:
            total += size
            if rows and (total > _BYTES or time.monotonic() > deadline):
                return rows, False
            rows.append((number, fence, run_id, owner))
    finally:
        cursor.close()
    return rows, len(rows) < _RUNS


def _delete(connection: Connection, runs: Sequence[tuple[int, int]]) -> int:
    """Where there are several writers, a run that has been claimed since it was read has another fence, and stays."""
    numbers = [number for number, _ in runs]
    pairs = ", ".join(f"({number}, {fence})" for number, fence in runs)
    unchanged = f"{among('number', numbers).sql} AND (number + 0, fence) IN (VALUES {pairs})"
    connection.execute(f"DELETE FROM signals WHERE run IN (SELECT id FROM runs WHERE {unchanged})")
    count: int = connection.execute(f"DELETE FROM runs WHERE {unchanged}").rowcount
    gone = f"{among('run', numbers).sql} AND run NOT IN (SELECT number FROM runs WHERE {among('number', numbers).sql})"
    for table in ("entries", "metadata", "spending"):
        connection.execute(f"DELETE FROM {table} WHERE {gone}")
    return count
