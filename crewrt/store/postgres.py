"""The store that many machines share."""

import os
import threading
import time
from collections.abc import Sequence

from crewrt.store.base import Claim, Entry, RunRecord, Status
from crewrt.store.database import Connection
from crewrt.store.postgres_schema import LEASE_SECONDS, PostgresSchema
from crewrt.store.sql import SqlStore

MIGRATIONS = [
    [
        """CREATE TABLE runs (
            number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text NOT NULL UNIQUE, crew text NOT NULL,
            scope text, status text NOT NULL, created float8 NOT NULL, updated float8 NOT NULL, owner text,
            fence bigint NOT NULL)""",
        # Nothing that a write changes is indexed, so Postgres updates a run's row in place.
        "CREATE INDEX ON runs (crew, number)",
        "CREATE INDEX ON runs (scope) WHERE scope IS NOT NULL",
        "CREATE TABLE entries (run bigint, place text, data bytea NOT NULL, PRIMARY KEY (run, place))",
    ],
    ["ALTER TABLE entries ADD COLUMN sequence bigint NOT NULL DEFAULT 0"],
    [
        """CREATE TABLE signals (
            number bigint GENERATED ALWAYS AS IDENTITY, run text, name text, data bytea NOT NULL, due float8 NOT NULL,
            crew text NOT NULL, PRIMARY KEY (run, name))""",
        "CREATE INDEX ON signals (crew, due)",
    ],
]

# An owner in the middle of a transaction has its row locked, and counts as alive. A lapsed one's row is locked
# here, so that if it wakes now its writes come after this claim, and meet the new fence.
_ALIVE = """SELECT EXISTS (SELECT FROM owners WHERE name = ?) AND NOT EXISTS (
    SELECT FROM owners WHERE name = ? AND expires < clock_timestamp() FOR SHARE SKIP LOCKED)"""


class PostgresStore(SqlStore):
    """An owner is alive while its lease lasts, by the server's clock. A thread renews it while any run is held."""

    database: PostgresSchema
    _keeping: bool

    def __init__(self, url: str, lease: float = LEASE_SECONDS) -> None:
        database = PostgresSchema(url, "crewrt", MIGRATIONS, lease)
        super().__init__(database.url, database)
        self.busy_advice = f" If that process has died, the run is free within {lease:g} s."
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def owner(self, connection: Connection) -> str:
        self._keep_lease()
        return self.database.owner

    def alive(self, connection: Connection, owner: str) -> bool:
        return bool(connection.execute(_ALIVE, (owner, owner)).fetchone()[0])

    def abandon(self, claim: Claim) -> None:
        self._abandoned.add(claim)
        self._keep_lease()

    async def claim(self, run: RunRecord, first: Sequence[Entry] | None) -> Claim:
        claim = await super().claim(run, first)
        if self.held.get(run.id) is claim:
            try:
                await self._confirm(claim)
            except BaseException:
                self._let_go(claim)
                self.abandon(claim)
                raise
        return claim

    async def write(self, claim: Claim, entries: Sequence[Entry], status: Status = "running") -> None:
        await super().write(claim, entries, status)
        if status == "running":
            await self._confirm(claim)

    async def _confirm(self, claim: Claim) -> None:
        """The caller acts on a write at once, so an acknowledgement that lay unread through a pause is worthless.

        The monotonic clock may stand still while a machine sleeps, and the wall clock may be set back.
        """
        while max(time.monotonic() - claim.confirmed[0], time.time() - claim.confirmed[1]) > self.database.lease / 2:
            await super().write(claim, ())

    def _put(self, connection: Connection, claim: Claim, entries: Sequence[Entry]) -> None:
        claim.confirmed = self.database.began
        super()._put(connection, claim, entries)

    def _claim(self, connection: Connection, claim: Claim, run: RunRecord, first: Sequence[Entry] | None) -> None:
        claim.confirmed = self.database.began
        super()._claim(connection, claim, run, first)

    def _keep_lease(self) -> None:
        with self._starting:
            self._wanted = True
            is_first, self._keeping = not self._keeping, True
        if is_first:  # outside the lock, since under gevent this lets others run
            try:
                threading.Thread(target=self._keep, name="crewrt-lease", daemon=True).start()
            except RuntimeError:
                self._keeping = False
                raise

    def _keep(self) -> None:
        while True:
            time.sleep(self.database.lease / 4)
            with self._starting:
                self._keeping, self._wanted = bool(self._wanted or self.held or self._abandoned), False
                if not self._keeping:
                    return
            if self.held or self._abandoned:
                self.database.post(self._tidy)

    def _tidy(self, connection: Connection) -> None:
        """Like any write, this renews the lease. An abandoned run is forgotten only once it is seen to be free."""
        for claim in list(self._abandoned):
            free = "UPDATE runs SET owner = NULL WHERE number = ? AND fence = ? AND owner IS NOT NULL"
            if not connection.execute(free, (claim.number, claim.fence)).rowcount:
                self._abandoned.discard(claim)

    def _forget(self) -> None:
        """Begin with nothing held. In a forked child, that leaves the parent's runs to the parent."""
        self.held.clear()
        self._abandoned: set[Claim] = set()
        self._starting = threading.Lock()
        self._keeping = self._wanted = False
