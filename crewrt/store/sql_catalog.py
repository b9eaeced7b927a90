"""Finding runs through a database's indexes.

Pricing a request takes longer than recording it, so a run is priced by the first query that needs its cost, and
again if it is resumed. `runs.indexed` says how far that has got. A run in progress is priced for each query.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from crewrt.concurrency import in_thread
from crewrt.store.base import Entry, RunRecord
from crewrt.store.catalog import (
    Amount,
    Bill,
    Biller,
    Catalog,
    Found,
    Grouping,
    Query,
    Subtotal,
    position_of,
    subtotals_of,
)
from crewrt.store.database import Connection
from crewrt.store.metadata import ADD_METADATA, START, metadata_in, metadata_rows
from crewrt.store.sql import LISTED, PRICED, UNLISTED, SqlStore
from crewrt.store.sql_query import Clause, all_of, among, best_source, conditions, costs

_AT_ONCE = 200  # runs to a transaction, for which those that are at work must wait
_COLUMNS = "runs.number, fence, indexed, runs.cost, runs.tokens, id, runs.crew, scope, status, runs.created, updated"
_IS_PRICED = Clause(f"indexed = {PRICED}")
_SUMS = "sum(spending.cost), sum(spending.tokens), sum(requests), sum(unpriced)"


class _Row(NamedTuple):
    number: int
    fence: int
    record: RunRecord
    bill: Bill | None
    entries: list[Entry]
    """All of them if it is to be priced, else at most the one with its metadata."""

    @property
    def version(self) -> tuple[int, int, float]:
        return self.number, self.fence, self.record.updated


class SqlCatalog(Catalog):
    store: SqlStore

    async def find(self, query: Query, limit: int, biller: Biller | None) -> list[Found]:
        await self._catch_up(query, biller if query.has_cost else None)

        def read(connection: Connection) -> list[_Row]:
            source = best_source(connection, query, self.store.runs_by)
            where = all_of(source.condition, conditions(query, source.created))
            if query.has_cost:
                where = all_of(where, _IS_PRICED, costs(query))
            order = f"ORDER BY {source.created} DESC, id DESC LIMIT {limit}"
            rows = _rows(connection, source.tables, where, order, to_price=biller is not None)
            return rows + self._unpriced(connection, conditions(query)) if query.has_cost else rows

        found = await self._found(await self.store.database.submit(read, writes=False), query, biller)
        if query.has_cost:
            found.sort(key=lambda run: position_of(run.record), reverse=True)
        return found[:limit]

    async def subtotals(self, query: Query, by: Grouping, biller: Biller) -> list[Subtotal]:
        await self._catch_up(query, biller)
        group = Clause("runs.crew" if by.kind == "crew" else by.kind)
        if by.kind == "metadata":
            group = Clause("(SELECT label FROM metadata WHERE run = runs.number AND name = ?)", [by.name])

        def read(connection: Connection) -> tuple[list[Any], list[_Row]]:
            source = best_source(connection, query, self.store.runs_by)
            where = all_of(source.condition, conditions(query, source.created), _IS_PRICED, costs(query))
            sql = (
                f"SELECT {group.sql}, {_SUMS} FROM {source.tables} CROSS JOIN spending "
                f"WHERE spending.run = runs.number AND {where.sql} GROUP BY 1"
            )
            sums = connection.execute(sql, [*group.values, *where.values]).fetchall()
            return sums, self._unpriced(connection, conditions(query))

        sums, rest = await self.store.database.submit(read, writes=False)
        stored: list[Subtotal] = [(key, Amount(cost, *map(int, counts))) for key, cost, *counts in sums]
        return stored + subtotals_of(await self._found(rest, query, biller), by)

    async def _catch_up(self, query: Query, biller: Biller | None) -> None:
        """Index what the query depends on: the metadata of an earlier release's runs, and with a `biller`, costs."""
        database = self.store.database
        if biller or query.metadata:
            while rows := await database.submit(self._unlisted, writes=False):
                await database.submit(_list, rows)
        last = 0
        while biller:
            where = all_of(conditions(query), Clause("status <> 'running' AND number > ?", [last]))
            rows = await database.submit(self._unpriced, where, f"ORDER BY number LIMIT {_AT_ONCE}", writes=False)
            await self._price(rows, biller)
            if len(rows) < _AT_ONCE:
                return
            last = rows[-1].number

    async def _found(self, rows: list[_Row], query: Query, biller: Biller | None) -> list[Found]:
        if biller:
            rows = await self._price(rows, biller)
        rows = [row for row in rows if row.bill is None or query.takes_cost(row.bill.cost)]
        return [Found(row.record, metadata_in(row.entries), row.bill) for row in rows]

    async def _price(self, rows: list[_Row], biller: Biller) -> list[_Row]:
        """The rows, each with its bill. Those of runs that have stopped are kept."""
        unpriced = [row for row in rows if row.bill is None]
        if not unpriced:
            return rows
        priced = await in_thread(partial(_with_bills, unpriced, biller))
        if stopped := [row for row in priced if row.record.status != "running"]:
            await self.store.database.submit(_keep_bills, stopped)
        by_number = {row.number: row for row in priced}
        return [by_number.get(row.number, row) for row in rows]

    def _unlisted(self, connection: Connection) -> list[_Row]:
        where = Clause(f"indexed < {PRICED} AND indexed = {UNLISTED}")
        return _rows(connection, self.store.runs_by("runs_to_index"), where, f"LIMIT {_AT_ONCE}", to_price=False)

    def _unpriced(self, connection: Connection, where: Clause, order: str = "") -> list[_Row]:
        where = all_of(Clause(f"indexed < {PRICED} AND indexed = {LISTED}"), where)
        return _rows(connection, self.store.runs_by("runs_to_index"), where, order, to_price=True)


def _rows(connection: Connection, tables: str, where: Clause, order: str, *, to_price: bool) -> list[_Row]:
    rows: dict[int, _Row] = {}
    sql = f"SELECT {_COLUMNS} FROM {tables} WHERE {where.sql} {order}"
    for number, fence, indexed, cost, tokens, *record in connection.execute(sql, where.values).fetchall():
        rows[number] = _Row(number, fence, RunRecord(*record), Bill(cost, tokens) if indexed == PRICED else None, [])
    whole = {number for number, row in rows.items() if to_price and row.bill is None}
    for numbers, only in ((whole, "TRUE"), (rows.keys() - whole, f"place = '{START}'")):
        if numbers:
            sql = f"SELECT run, place, data FROM entries WHERE {among('run', list(numbers)).sql} AND {only}"
            for number, place, data in connection.execute(sql).fetchall():
                rows[number].entries.append((place, data))
    return list(rows.values())


def _with_bills(rows: Sequence[_Row], biller: Biller) -> list[_Row]:
    return [row._replace(bill=biller(row.entries)) for row in rows]


def _lock(connection: Connection, rows: Sequence[_Row], *, below: int) -> dict[int, tuple[int, int, float]]:
    """The present versions of the rows that are still there, and that nobody else has indexed meanwhile."""
    where = f"{among('number', [row.number for row in rows]).sql} AND indexed + 0 < {below}"  # by key, not by level
    connection.execute(f"UPDATE runs SET tokens = tokens WHERE {where}")
    found = connection.execute(f"SELECT number, fence, updated FROM runs WHERE {where}").fetchall()
    return {version[0]: tuple(version) for version in found}


def _list(connection: Connection, rows: Sequence[_Row]) -> None:
    versions = _lock(connection, rows, below=LISTED)
    rows = [row for row in rows if row.number in versions]
    _add_metadata(connection, rows)
    connection.execute(f"UPDATE runs SET indexed = {LISTED} WHERE {among('number', list(versions)).sql}")


def _keep_bills(connection: Connection, rows: Sequence[_Row]) -> None:
    """Nothing is kept of a run that has been resumed or erased since it was read."""
    versions = _lock(connection, rows, below=PRICED)
    rows = [row for row in rows if versions.get(row.number) == row.version]
    _add_metadata(connection, rows)
    connection.execute(f"DELETE FROM spending WHERE {among('run', [row.number for row in rows]).sql}")
    for row in rows:
        assert row.bill is not None
        sql = f"UPDATE runs SET indexed = {PRICED}, cost = ?, tokens = ? WHERE number = ?"
        connection.executemany(sql, [(row.bill.cost, row.bill.tokens, row.number)])
        items = [(row.number, *key, *amount) for key, amount in row.bill.items.items()]
        connection.executemany("INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?, ?)", items)


def _add_metadata(connection: Connection, rows: Sequence[_Row]) -> None:
    for row in rows:
        connection.executemany(ADD_METADATA, metadata_rows(row.number, row.record, row.entries))
