"""Signals in a table of their own. It holds only what is waiting, so it is cheap to poll in a store of any size."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from crewrt.store.database import Connection
from crewrt.store.signals import Due, Signal, Signals

if TYPE_CHECKING:
    from crewrt.store.sql import SqlStore

_SEND = "INSERT INTO signals (run, name, data, due, crew) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
_DUE = (
    "SELECT run, name, (SELECT owner FROM runs WHERE id = run) FROM signals WHERE crew = ? AND due <= ? ORDER BY number"
)


class SqlSignals(Signals):
    def __init__(self, store: SqlStore) -> None:
        self._sql, self._database = store, store.database

    async def send(self, crew: str, signals: Sequence[Signal]) -> None:
        await self._write(_SEND, [(*signal, crew) for signal in signals])

    async def of(self, run_id: str) -> list[Signal]:
        rows = await self._read("SELECT run, name, data, due FROM signals WHERE run = ? ORDER BY number", run_id)
        return [Signal(*row) for row in rows]

    async def drop(self, signals: Sequence[Signal]) -> None:
        await self._write("DELETE FROM signals WHERE run = ? AND name = ?", [signal[:2] for signal in signals])

    async def count(self, crew: str) -> int:
        [(count,)] = await self._read("SELECT count(*) FROM signals WHERE crew = ? AND due <= ?", crew, time.time())
        return int(count)

    async def due(self, crew: str) -> list[Due]:
        rows, here = await self._read(_DUE, crew, time.time()), self._sql.held
        owners = {owner for run_id, _, owner in rows if owner and run_id not in here}
        alive = await self._sql.others_alive(owners)
        return [Due(run_id, name, run_id in here or owner in alive) for run_id, name, owner in rows]

    async def _read(self, sql: str, *values: object) -> list[Any]:
        return await self._database.submit(lambda c: list(c.execute(sql, values).fetchall()), writes=False)

    async def _write(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        def write(connection: Connection) -> None:
            connection.executemany(sql, rows)

        if rows:
            await self._database.submit(write)
