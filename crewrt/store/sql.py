"""The run store, in the SQL on which databases agree."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from crewrt.errors import RunBusyError, RunNotFoundError
from crewrt.store.base import (
    AFTER_ALL,
    FLOW_STATE,
    NOT_RUNS,
    Claim,
    Entry,
    Glance,
    RunRecord,
    Status,
    Store,
    batch_of,
    busy,
)
from crewrt.store.database import Connection, Database
from crewrt.store.metadata import ADD_METADATA, metadata_rows

if TYPE_CHECKING:
    from crewrt.store.catalog import Catalog
    from crewrt.store.signals import Signals

_RECORD = "id, crew, scope, status, created, updated"
CREATE_RUN = (
    f"INSERT INTO runs ({_RECORD}, owner, fence, indexed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
)
_PUT = (
    "INSERT INTO entries (run, place, data, sequence) VALUES (?, ?, ?, ?) "
    "ON CONFLICT (run, place) DO UPDATE SET data = excluded.data, sequence = excluded.sequence"
)
UNLISTED, LISTED, PRICED = 0, 1, 2
"""How far a run is `indexed`: not at all, as an earlier release left it; by its metadata; and by its cost too."""

INDEXES = [
    "CREATE INDEX runs_by_time ON runs (created, cost)",
    "CREATE INDEX runs_by_crew ON runs (crew, created)",
    "CREATE INDEX runs_by_scope ON runs (scope, created) WHERE scope IS NOT NULL",
    "CREATE INDEX runs_by_status ON runs (status, created) WHERE status <> 'completed'",
    "CREATE INDEX runs_by_cost ON runs (cost) WHERE cost IS NOT NULL",
    "CREATE INDEX runs_to_index ON runs (indexed, number) WHERE indexed < 2",
    "CREATE INDEX metadata_by_pair ON metadata (pair, created)",
    "CREATE INDEX metadata_by_crew ON metadata (pair, crew, created)",
]
"""A part of one migration, so it must never change."""

_BEFORE_ALL = -1
_LISTED_AT_ONCE = 2000  # the runs that are at work wait for each read
_SMALL_BYTES = 64 * 1024
_SMALL_ENTRIES = 50
_IDS_AT_ONCE = 500
_FEW_RUNS = 10  # with more than these at work, it is cheaper to commit their writes together


class SqlStore(Store):
    """A held run's row names its `owner`, a process, and every claim raises its `fence`.

    A write with an old fence is refused. Subclasses say what an owner is, and whether one is alive.

    A database can go back in time, as when a replica that lagged takes over. So fences come from the clock, and
    are never given twice; and a write is also refused if the one before it is gone, which would leave a hole.
    """

    busy_advice = ""

    def __init__(self, location: str, database: Database) -> None:
        self.location = location
        self.database = database
        self.held: dict[str, Claim] = {}

    @cached_property
    def signals(self) -> "Signals":
        from crewrt.store.sql_signals import SqlSignals

        return SqlSignals(self)

    def catalogs(self) -> "list[Catalog]":
        from crewrt.store.sql_catalog import SqlCatalog

        return [SqlCatalog(self)]

    def runs_by(self, index: str | None) -> str:
        """The table of runs, to be read by that index, or else by number. A database may choose for itself."""
        return "runs"

    @abstractmethod
    def owner(self, connection: Connection) -> str:
        """This process's name in the `owner` column."""

    @abstractmethod
    def alive(self, connection: Connection, owner: str) -> bool:
        """Whether another process still holds its runs."""

    @abstractmethod
    def abandon(self, claim: Claim) -> None:
        """The run could not be marked as let go. See that other processes can take it all the same."""

    async def claim(self, run: RunRecord, first: Sequence[Entry] | None) -> Claim:
        claim = Claim(run, [])
        try:
            if not (self._is_light(first) and self.database.attempt(self._create, claim, run, first)):
                await self.database.submit(self._claim, claim, run, first)
        except asyncio.CancelledError:
            self.database.post(self._give_back, claim)
            raise
        except Exception:
            if self.held.get(run.id) is claim:
                self._let_go(claim)
                self.abandon(claim)
            raise
        return claim

    async def write(self, claim: Claim, entries: Sequence[Entry], status: Status = "running") -> None:
        try:
            written = self.database.attempt(self._write, claim, entries, status) if self._is_light(entries) else None
            claim.written = written or await self.database.submit(self._write, claim, entries, status)
        except Exception:
            if status != "running":
                self._let_go(claim)
                self.abandon(claim)
            raise
        finally:
            if status != "running":
                self._let_go(claim)

    async def read(self, run_id: str) -> tuple[RunRecord, list[Entry]]:
        return await self.read_after(run_id, _BEFORE_ALL)

    async def read_after(self, run_id: str, sequence: int) -> tuple[RunRecord, list[Entry]]:
        def read(connection: Connection) -> tuple[RunRecord, list[Entry]]:
            number, _, _, record = self._row(connection, run_id)
            return record, self._entries(connection, number, sequence)

        return await self.database.submit(read, writes=False)

    async def glance(self, run_ids: Sequence[str]) -> dict[str, Glance]:
        def read(connection: Connection) -> list[Any]:
            rows = []
            for start in range(0, len(run_ids), _IDS_AT_ONCE):
                ids = run_ids[start : start + _IDS_AT_ONCE]
                sql = f"SELECT id, status, updated, owner FROM runs WHERE id IN ({', '.join('?' * len(ids))})"
                rows += connection.execute(sql, ids).fetchall()
            return rows

        rows = await self.database.submit(read, writes=False)
        alive = await self.others_alive({owner for run_id, _, _, owner in rows if owner and run_id not in self.held})
        return {row[0]: Glance(row[1], row[2], row[0] in self.held or row[3] in alive) for row in rows}

    async def others_alive(self, owners: set[str]) -> set[str]:
        """Those of them that still hold their runs, but for this process."""

        def living(connection: Connection) -> set[str]:
            return {owner for owner in owners - {self.owner(connection)} if self.alive(connection, owner)}

        # As a write, because asking after an owner takes a lock.
        return await self.database.submit(living) if owners else set()

    async def has(self, run_id: str) -> bool:
        sql = "SELECT 1 FROM runs WHERE id = ?"
        return bool(await self.database.submit(lambda c: c.execute(sql, (run_id,)).fetchall(), writes=False))

    async def in_progress(self, run_id: str) -> bool:
        # As a write, because asking after an owner takes a lock.
        return await self.database.submit(lambda c: self.is_held(c, run_id, self._row(c, run_id)[1]))

    async def runs(self, *, crew: str | None = None, status: Status | None = None, limit: int = 50) -> list[RunRecord]:
        where, values = _where({"crew = ?": crew, "status = ?": status})
        if crew is None:
            where, values = f"{where} AND crew NOT IN (?, ?)", [*values, *NOT_RUNS]
        table, at_once = self.runs_by(None), _LISTED_AT_ONCE
        if status not in (None, "completed"):  # this index is in another order, so each page would sort it again
            table, where, at_once = self.runs_by("runs_by_status"), f"{where} AND status <> 'completed'", limit
        sql = f"SELECT number, {_RECORD} FROM {table} WHERE {where} AND number < ? ORDER BY number DESC LIMIT ?"

        def read(connection: Connection, below: int, most: int) -> list[Any]:
            return list(connection.execute(sql, [*values, below, most]).fetchall())

        found: list[RunRecord] = []
        below = AFTER_ALL
        while True:
            rows = await self.database.submit(read, below, min(at_once, limit - len(found)), writes=False)
            found += [RunRecord(*row[1:]) for row in rows]
            if len(rows) < at_once or len(found) >= limit:
                return found
            below = rows[-1][0]

    async def batch_runs(self, batch_id: str) -> list[tuple[RunRecord, list[Entry]]]:
        def read(connection: Connection) -> list[tuple[RunRecord, list[Entry]]]:
            # Not a range of ids, whose order depends on the database's collation.
            sql = f"SELECT number, {_RECORD} FROM runs WHERE substr(id, 1, ?) = ? ORDER BY number"
            rows = connection.execute(sql, (len(batch_id), batch_id)).fetchall()
            found = [(row[0], RunRecord(*row[1:])) for row in rows]
            return [(run, self._entries(connection, number)) for number, run in found if batch_of(run.id) == batch_id]

        return await self.database.submit(read, writes=False)

    async def delete(
        self,
        *,
        run_id: str | None = None,
        crew: str | None = None,
        scope: str | None = None,
        status: Status | None = None,
        before: float | None = None,
    ) -> int:
        from crewrt.store.sql_deleting import delete_runs
        from crewrt.store.sql_query import Clause

        filters = {"id = ?": run_id, "crew = ?": crew, "scope = ?": scope, "status = ?": status, "updated < ?": before}
        if not (run_id or crew or scope):
            filters["crew <> ?"] = FLOW_STATE
        return await delete_runs(self, [Clause(*_where(filters))], is_named=bool(run_id or scope))

    async def delete_each(self, run_ids: Sequence[str]) -> int:
        from crewrt.store.sql_deleting import by_ids, delete_runs

        return await delete_runs(self, by_ids(run_ids), is_named=True)

    def _is_light(self, entries: Sequence[Entry] | None) -> bool:
        if entries is None or len(entries) > _SMALL_ENTRIES or len(self.held) > _FEW_RUNS:
            return False
        return sum([len(data) for _, data in entries]) <= _SMALL_BYTES

    def _create(self, connection: Connection, claim: Claim, run: RunRecord, first: Sequence[Entry] | None) -> bool:
        """Make the claim that of a new run, unless there is one with its id or `first` is None."""
        me = None if run.status == "queued" else self.owner(connection)
        self._let_go(claim)  # this operation may have run before, and been rolled back
        claim.record, claim.entries, claim.fence = run, [], time.time_ns()
        if first is None:
            return False
        number = self._insert_run(connection, (*run, me, claim.fence, PRICED if run.crew in NOT_RUNS else LISTED))
        if number is None:
            return False
        claim.number = number
        if me:
            self.held[run.id] = claim
        self._put(connection, claim, first)
        if metadata := metadata_rows(number, run, first):
            connection.executemany(ADD_METADATA, metadata)
        return True

    def _insert_run(self, connection: Connection, row: Sequence[object]) -> int | None:
        """The new run's number, or None if its id is taken."""
        made = connection.execute(f"{CREATE_RUN} RETURNING number", row).fetchall()
        return made[0][0] if made else None

    def _claim(self, connection: Connection, claim: Claim, run: RunRecord, first: Sequence[Entry] | None) -> None:
        if self._create(connection, claim, run, first):
            return
        me = None if run.status == "queued" else self.owner(connection)
        claim.number, owner, fence, claim.record = self._row(connection, run.id)
        if me and claim.record.status != "completed":
            if self.is_held(connection, run.id, owner):
                raise busy(run.id, self.busy_advice)
            claim.fence = max(claim.fence, fence + 1)
            sql = "UPDATE runs SET status = 'running', owner = ?, fence = ?, updated = ? WHERE number = ? AND fence = ?"
            sql += " AND status <> 'completed'"
            if not connection.execute(sql, (me, claim.fence, time.time(), claim.number, fence)).rowcount:
                raise busy(run.id)
            if claim.record.crew not in NOT_RUNS:  # it may spend more
                sql = f"UPDATE runs SET indexed = {LISTED}, cost = NULL WHERE number = ? AND indexed = {PRICED}"
                connection.executemany(sql, [(claim.number,)])
            self.held[run.id] = claim
        claim.entries = self._entries(connection, claim.number)

    def _give_back(self, connection: Connection, claim: Claim) -> None:
        """Undo a claim whose caller was cancelled before hearing of it. The fence refuses one that held nothing."""
        self._let_go(claim)
        self._write(connection, claim, (), "cancelled" if claim.record.status == "running" else claim.record.status)

    def _write(self, connection: Connection, claim: Claim, entries: Sequence[Entry], status: Status) -> float:
        now = max(time.time(), claim.written)
        values: tuple[object, ...] = (now, claim.number, claim.fence, claim.written)
        sql = "updated = ? WHERE number = ? AND fence = ? AND updated >= ?"
        if status != "running":  # the claim has set that, and setting it again would rewrite an index
            sql, values = f"status = ?, owner = NULL, {sql}", (status, *values)
        if not connection.execute(f"UPDATE runs SET {sql}", values).rowcount:
            raise RunBusyError(
                f"Run {claim.record.id!r} was taken over or erased by another process, or the database has lost its "
                "latest writes. This process has stopped working on it."
            )
        self._put(connection, claim, entries)
        return now

    def _put(self, connection: Connection, claim: Claim, entries: Sequence[Entry]) -> None:
        # sqlite3 binds a bytearray at once, but first searches for an adapter for bytes.
        rows = [(claim.number, place, bytearray(data), claim.sequence) for place, data in entries]
        connection.executemany(_PUT, rows)

    def _row(self, connection: Connection, run_id: str) -> tuple[int, str | None, int, RunRecord]:
        row = connection.execute(f"SELECT number, owner, fence, {_RECORD} FROM runs WHERE id = ?", (run_id,)).fetchone()
        if row is None:
            raise RunNotFoundError(f"There is no run {run_id!r} in {self.database.name}. `crewrt runs` lists them.")
        return row[0], row[1], row[2], RunRecord(*row[3:])

    def _entries(self, connection: Connection, number: int, after: int = _BEFORE_ALL) -> list[Entry]:
        sql = "SELECT place, data FROM entries WHERE run = ? AND sequence > ?"
        return list(connection.execute(sql, (number, after)).fetchall())

    def is_held(self, connection: Connection, run_id: str, owner: str | None) -> bool:
        if owner is None:
            return False
        return run_id in self.held if owner == self.owner(connection) else self.alive(connection, owner)

    def _let_go(self, claim: Claim) -> None:
        if self.held.get(claim.record.id) is claim:
            self.held.pop(claim.record.id, None)


def _where(filters: dict[str, Any]) -> tuple[str, list[Any]]:
    given = {clause: value for clause, value in filters.items() if value is not None}
    return " AND ".join(given) or "TRUE", list(given.values())
