"""The run store, in the SQL on which databases agree."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from crewrt.errors import RunBusyError, RunNotFoundError
from crewrt.store.base import CONVERSATIONS, Claim, Entry, RunRecord, Status, Store, batch_of, busy
from crewrt.store.database import Connection, Database

if TYPE_CHECKING:
    from crewrt.store.signals import Signals

_RECORD = "id, crew, scope, status, created, updated"
CREATE_RUN = f"INSERT INTO runs ({_RECORD}, owner, fence) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_PUT = (
    "INSERT INTO entries (run, place, data, sequence) VALUES (?, ?, ?, ?) "
    "ON CONFLICT (run, place) DO UPDATE SET data = excluded.data, sequence = excluded.sequence"
)
_BEFORE_ALL = -1
_SMALL_BYTES = 64 * 1024
_SMALL_ENTRIES = 50
_FEW_RUNS = 4  # with more than these at work, it is cheaper to commit their writes together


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

    async def has(self, run_id: str) -> bool:
        sql = "SELECT 1 FROM runs WHERE id = ?"
        return bool(await self.database.submit(lambda c: c.execute(sql, (run_id,)).fetchall(), writes=False))

    async def in_progress(self, run_id: str) -> bool:
        # As a write, because asking after an owner takes a lock.
        return await self.database.submit(lambda c: self._in_progress(c, run_id, self._row(c, run_id)[1]))

    async def runs(self, *, crew: str | None = None, status: Status | None = None, limit: int = 50) -> list[RunRecord]:
        where, values = _where({"crew = ?": crew, "crew <> ?": None if crew else CONVERSATIONS, "status = ?": status})
        sql = f"SELECT {_RECORD} FROM runs WHERE {where} ORDER BY number DESC LIMIT ?"
        rows = await self.database.submit(lambda c: c.execute(sql, [*values, limit]).fetchall(), writes=False)
        return [RunRecord(*row) for row in rows]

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
        filters = {"id = ?": run_id, "crew = ?": crew, "scope = ?": scope, "status = ?": status, "updated < ?": before}
        where, values = _where(filters)

        def delete(connection: Connection) -> int:
            doomed = []
            sql = f"SELECT number, fence, id, owner FROM runs WHERE {where}"
            for number, fence, found, owner in connection.execute(sql, values).fetchall():
                if not self._in_progress(connection, found, owner):
                    doomed.append((number, fence))
                elif run_id or scope:
                    raise busy(found, self.busy_advice)
            connection.executemany(
                "DELETE FROM signals WHERE run = (SELECT id FROM runs WHERE number = ? AND fence = ?)", doomed
            )
            connection.executemany("DELETE FROM runs WHERE number = ? AND fence = ?", doomed)
            connection.executemany(
                "DELETE FROM entries WHERE run = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE number = run)",
                [(number,) for number, _ in doomed],
            )
            if scope or doomed:  # someone being forgotten is worth rewriting a file of any size for
                self.database.erased(at_any_cost=bool(scope))
            return len(doomed)

        count = await self.database.submit(delete)
        await self.scrub()
        return count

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
        number = self._insert_run(connection, (*run, me, claim.fence))
        if number is None:
            return False
        claim.number = number
        if me:
            self.held[run.id] = claim
        self._put(connection, claim, first)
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
            if self._in_progress(connection, run.id, owner):
                raise busy(run.id, self.busy_advice)
            claim.fence = max(claim.fence, fence + 1)
            sql = "UPDATE runs SET status = 'running', owner = ?, fence = ?, updated = ? WHERE number = ? AND fence = ?"
            sql += " AND status <> 'completed'"
            if not connection.execute(sql, (me, claim.fence, time.time(), claim.number, fence)).rowcount:
                raise busy(run.id)
            self.held[run.id] = claim
        claim.entries = self._entries(connection, claim.number)

    def _give_back(self, connection: Connection, claim: Claim) -> None:
        """Undo a claim whose caller was cancelled before hearing of it. The fence refuses one that held nothing."""
        self._let_go(claim)
        self._write(connection, claim, (), "cancelled" if claim.record.status == "running" else claim.record.status)

    def _write(self, connection: Connection, claim: Claim, entries: Sequence[Entry], status: Status) -> float:
        owner, now = "owner" if status == "running" else "NULL", max(time.time(), claim.written)
        sql = (
            f"UPDATE runs SET status = ?, updated = ?, owner = {owner} WHERE number = ? AND fence = ? AND updated >= ?"
        )
        if not connection.execute(sql, (status, now, claim.number, claim.fence, claim.written)).rowcount:
            raise RunBusyError(
                f"Run {claim.record.id!r} was taken over or erased by another process, or the database has lost its "
                "latest writes. This process has stopped working on it."
            )
        self._put(connection, claim, entries)
        return now

    def _put(self, connection: Connection, claim: Claim, entries: Sequence[Entry]) -> None:
        connection.executemany(_PUT, [(claim.number, place, data, claim.sequence) for place, data in entries])

    def _row(self, connection: Connection, run_id: str) -> tuple[int, str | None, int, RunRecord]:
        row = connection.execute(f"SELECT number, owner, fence, {_RECORD} FROM runs WHERE id = ?", (run_id,)).fetchone()
        if row is None:
            raise RunNotFoundError(f"There is no run {run_id!r} in {self.database.name}. `crewrt runs` lists them.")
        return row[0], row[1], row[2], RunRecord(*row[3:])

    def _entries(self, connection: Connection, number: int, after: int = _BEFORE_ALL) -> list[Entry]:
        sql = "SELECT place, data FROM entries WHERE run = ? AND sequence > ?"
        return list(connection.execute(sql, (number, after)).fetchall())

    def _in_progress(self, connection: Connection, run_id: str, owner: str | None) -> bool:
        if owner is None:
            return False
        return run_id in self.held if owner == self.owner(connection) else self.alive(connection, owner)

    def _let_go(self, claim: Claim) -> None:
        if self.held.get(claim.record.id) is claim:
            self.held.pop(claim.record.id, None)


def _where(filters: dict[str, Any]) -> tuple[str, list[Any]]:
    given = {clause: value for clause, value in filters.items() if value is not None}
    return " AND ".join(given) or "TRUE", list(given.values())
