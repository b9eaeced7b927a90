"""A versioned schema in a Postgres database, behind a connection that may be lost at any moment."""

import os
import time
from collections.abc import Sequence

from crewrt.errors import StoreError
from crewrt.store.database import Connection, Database, Operation, Outcome
from crewrt.store.postgres_url import PostgresUrl

# isort: split
import psycopg  # after postgres_url, which says what to install

from crewrt.store.postgres_connection import PostgresConnection

LEASE_SECONDS = 10.0
RETRY_SECONDS = 30.0

_MIGRATION_LOCK = 0x63727731
# A broken connection; a deadlock; a server that is stopping, starting, full or no longer the primary; our own timeout.
_PASSING = ("08", "40", "57P", "53300", "25006", "25P03")
_WRITING, _READING = "READ COMMITTED", "REPEATABLE READ"
_OWN_TABLES = [
    "CREATE TABLE version (number integer NOT NULL)",
    "INSERT INTO version VALUES (0)",
    "CREATE TABLE owners (name text PRIMARY KEY, expires timestamptz NOT NULL, serial bigint NOT NULL)",
]
_SIGN = (
    "INSERT INTO owners VALUES (?, clock_timestamp() + make_interval(secs => ?), ?) "
    "ON CONFLICT (name) DO UPDATE SET expires = excluded.expires, serial = excluded.serial"
)
_SWEEP = (
    "DELETE FROM owners WHERE name IN "
    "(SELECT name FROM owners WHERE expires < now() - interval '7 days' FOR UPDATE SKIP LOCKED)"
)


class PostgresSchema(Database):
    """`migrations[n]` holds the statements that take the schema from version n to n + 1.

    Every transaction that writes first signs this process's row in `owners`. That renews its lease, and leaves a
    serial number which tells, if the connection is lost during COMMIT, whether the transaction took effect.
    Nothing is set on the session, which behind a pooler is someone else's by the next transaction.
    """

    def __init__(
        self, url: str, schema: str, migrations: Sequence[Sequence[str]], lease: float = LEASE_SECONDS
    ) -> None:
        self.url = url if isinstance(url, PostgresUrl) else PostgresUrl(url)
        super().__init__(self.url)
        self.lease = lease
        self.began = (0.0, 0.0)
        """When the latest transaction began, by the monotonic clock and by the wall clock."""
        self._schema, self._migrations = schema, migrations
        self._reached = self._writing = False
        self._serial = 0
        # A frozen client's locks go when its lease does, whether the server is waiting to hear from it or to send.
        self._opening = (
            f"BEGIN ISOLATION LEVEL {_WRITING}; SET LOCAL search_path = {schema}; SET LOCAL extra_float_digits = 3;"
            f"SET LOCAL idle_in_transaction_session_timeout = {lease * 1000:.0f};"
            f"SET LOCAL tcp_user_timeout = {lease * 1000:.0f}"
        )

    def _reset(self) -> None:
        super()._reset()
        self.owner = os.urandom(8).hex()
        self._in_doubt: list[Outcome] | None = None

    def connect(self, writes: bool) -> Connection:
        connection = PostgresConnection(self.url.settings)
        self._reached = True
        try:
            connection.execute(self._opening)
            if self._version(connection) < len(self._migrations):
                self._migrate(connection)
            if writes:
                connection.execute(_SWEEP)
            connection.execute("COMMIT")
        except BaseException:
            connection.close()
            raise
        return connection

    def begin(self, connection: Connection, writes: bool) -> None:
        self.began, self._writing = (time.monotonic(), time.time()), writes
        # A reader sees one moment. A writer must see what those that it waited for have done.
        connection.executemany(self._opening if writes else self._opening.replace(_WRITING, _READING), [()])
        if writes:
            self._serial += 1
            connection.executemany(_SIGN, [(self.owner, self.lease, self._serial)])

    def finish(self, connection: Connection, outcomes: list[Outcome]) -> None:
        self._in_doubt = outcomes if self._writing else None
        connection.execute("COMMIT")

    def transact(self, batch: list[Operation]) -> list[Outcome]:
        """Try until the server is back. One that has never been reached is more likely misnamed, and fails at once."""
        self._in_doubt = None
        pause, waited = 0.0, 0.0
        while True:
            started = time.monotonic()
            try:
                if self._in_doubt is not None and self._committed():
                    return self._in_doubt
                self._in_doubt = None
                return super().transact(batch)
            except psycopg.Error as error:
                if not _passing(error):
                    raise
                self.disconnect()
                if not self._reached or waited >= RETRY_SECONDS:
                    raise
            time.sleep(pause)
            waited += min(time.monotonic() - started, self.lease)  # a process that was frozen has not been trying
            pause = min(2 * pause + 0.05, 1)

    def is_one_operations_fault(self, error: Exception) -> bool:
        return self._connection is not None

    def explain(self, error: Exception) -> Exception:
        if not isinstance(error, psycopg.Error):
            return error
        cause = " ".join((error.diag.message_primary or str(error)).split())  # the rest would quote the statement
        return StoreError(
            f"The store {self.url} cannot be used: {cause.rstrip('.')}. "
            "Mend that and try again, or name another with Crew(store=...) or CREWRT_STORE."
        )

    def _committed(self) -> bool:
        """Whether the latest transaction took effect. Locking the row waits for it, if the server is still at it."""
        connection = self._connection = self._connection or self.connect(True)
        connection.executemany(self._opening, [()])
        lock = "INSERT INTO owners VALUES (?, now(), 0) ON CONFLICT (name) DO UPDATE SET serial = owners.serial"
        try:
            [(serial,)] = connection.execute(f"{lock} RETURNING serial", (self.owner,)).fetchall()
        finally:
            self.disconnect()
        return bool(serial == self._serial)

    def _version(self, connection: Connection) -> int:
        find = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'version'"
        if not connection.execute(find, (self._schema,)).rowcount:
            return 0
        [(version,)] = connection.execute("SELECT number FROM version").fetchall()
        if version > len(self._migrations):
            raise StoreError(
                f"The store {self.url} has schema version {version}, newer than this crewrt reads "
                f"({len(self._migrations)}), and was left untouched. Upgrade crewrt."
            )
        return int(version)

    def _migrate(self, connection: Connection) -> None:
        connection.execute(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        # Even with IF NOT EXISTS this needs a right that a role may lack, if its schema was made for it.
        if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = ?", (self._schema,)).rowcount:
            connection.execute(f"CREATE SCHEMA {self._schema}")
        version = self._version(connection)
        for statements in self._migrations[version:] if version else (_OWN_TABLES, *self._migrations):
            connection.execute(";".join(statements))
        connection.execute("UPDATE version SET number = ?", (len(self._migrations),))


def _passing(error: psycopg.Error) -> bool:
    return error.sqlstate.startswith(_PASSING) if error.sqlstate else isinstance(error, psycopg.OperationalError)
