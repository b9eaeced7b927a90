"""A psycopg connection that speaks the stores' SQL, in few round trips and through any pooler."""

from collections.abc import Iterable, Sequence
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader

# Without these, a server that has vanished is waited for as long as the system's TCP allows: hours.
DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "tcp_user_timeout": 20_000,
    "fallback_application_name": "crewrt",
}
_MOST_WAITING = 500


class _TextDumper(Dumper):
    """Postgres text cannot hold NUL, so it is escaped with the next character."""

    def dump(self, text: str) -> bytes:
        return text.encode().replace(b"\1", b"\1b").replace(b"\0", b"\1a")


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return bytes(data).replace(b"\1a", b"\0").replace(b"\1b", b"\1").decode()


class PostgresConnection:
    """Parameters are bound by psycopg, on this side, and statements without results travel with the next one.

    So nothing is prepared on the server, which a pooler would lose. And each request is one message, so a
    client that freezes is always idle to the server, which can then end its transaction.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        self._connection = psycopg.connect(autocommit=True, **{**DEFAULTS, **settings, "client_encoding": "utf8"})
        self._connection.adapters.register_dumper(str, _TextDumper)
        self._connection.adapters.register_loader("text", _TextLoader)
        self._binder = psycopg.ClientCursor(self._connection)
        self._waiting: list[str] = []

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> psycopg.ClientCursor[Any]:
        if sql == "ROLLBACK":
            self._waiting.clear()
        self._waiting.append(self._bind(sql, parameters))
        return self._send()

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]], /) -> None:
        for row in parameters:
            self._waiting.append(self._bind(sql, row))
            if len(self._waiting) >= _MOST_WAITING:
                self._send()

    def close(self) -> None:
        self._connection.close()

    def _bind(self, sql: str, parameters: Sequence[Any]) -> str:
        return self._binder.mogrify(sql.replace("%", "%%").replace("?", "%s"), parameters) if parameters else sql

    def _send(self) -> psycopg.ClientCursor[Any]:
        statements, self._waiting = self._waiting, []
        cursor = psycopg.ClientCursor(self._connection).execute(";".join(statements))
        while cursor.nextset():
            pass
        return cursor
