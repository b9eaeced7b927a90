"""Rate limits that every process on a database counts against."""

from collections.abc import Callable, Sequence
from functools import partial

from crewrt.store.database import Connection, Database

_LOCK = 0x63727732
_NOW = "floor(extract(epoch FROM clock_timestamp()))::bigint"
_WINDOW = 60
_ADD = (
    "INSERT INTO rate_counts VALUES (?, ?, ?) "
    "ON CONFLICT (name, second) DO UPDATE SET amount = rate_counts.amount + excluded.amount"
)


class PostgresLimits:
    """Counts by the second, on the server's clock. Each stands for a full minute after its second has ended.

    `database` must be its own. Sharing the runs' transactions would hold the lock through their writes.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def take(self, needs: Sequence[tuple[str, int, int]]) -> int | Callable[[str, int], None]:
        """Count each (name, limit, amount), or none of them. See `crewrt.llm.limits.SharedCounts`."""
        return await self._database.submit(self._take, needs)

    def _take(self, connection: Connection, needs: Sequence[tuple[str, int, int]]) -> int | Callable[[str, int], None]:
        now = _lock(connection)
        connection.executemany("DELETE FROM rate_counts WHERE second < ?", [(now - _WINDOW,)])
        sql = "SELECT name, sum(amount) FROM rate_counts WHERE name = ANY(?) GROUP BY name"
        used = dict(connection.execute(sql, ([name for name, _, _ in needs],)).fetchall())
        for index, (name, limit, amount) in enumerate(needs):
            if used.get(name) and used[name] + amount > limit:  # one larger than the limit gets a minute to itself
                return index
        connection.executemany(_ADD, [(name, now, amount) for name, _, amount in needs])
        return partial(self._database.post, _correct, now)


def _correct(connection: Connection, second: int, name: str, change: int) -> None:
    now = _lock(connection)
    if second >= now - _WINDOW:
        sql = "UPDATE rate_counts SET amount = amount + ? WHERE name = ? AND second = ?"
        connection.executemany(sql, [(change, name, second)])
    elif change > 0:  # the request outlasted its minute
        connection.executemany(_ADD, [(name, now, change)])


def _lock(connection: Connection) -> int:
    """Wait for the other processes, and give the time. One lock for all limits cannot deadlock."""
    connection.executemany(f"SELECT pg_advisory_xact_lock({_LOCK})", [()])
    return int(connection.execute(f"SELECT {_NOW}").fetchone()[0])
