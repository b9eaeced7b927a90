"""The contract that every store meets."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from crewrt.errors import RunBusyError

if TYPE_CHECKING:
    from crewrt.store.catalog import Catalog
    from crewrt.store.postgres_limits import PostgresLimits
    from crewrt.store.signals import Signals

Status = Literal["queued", "running", "completed", "failed", "cancelled", "paused"]
"""Where a run stands, as the store records it."""

AFTER_ALL = 2**62
"""A sequence number with which `read_after` need give no entries."""

Entry = tuple[str, bytes]
"""A place in the run, and the JSON recorded there."""

CONVERSATIONS = "(conversation)"
"""What conversations' own records are filed under, in place of a crew's name."""

_ROW_ID = re.compile(r"(.+)-[0-9a-f]{16}(?:-\d{1,9})?")

FLOW_STATE = "(flow state)"
"""What a flow's saved states are filed under, in place of a crew's name. They are no runs."""

NOT_RUNS = (CONVERSATIONS, FLOW_STATE)


class RunRecord(NamedTuple):
    """A run as it is listed. A run whose process died stays "running" until it is resumed."""

    id: str
    """The run's id."""
    crew: str
    """The name that the runs of its crew, flow or agent are filed under."""
    scope: str | None = None
    """Its `memory_scope`, if it has one."""
    status: Status = "running"
    """Where it stands."""
    created: float = 0
    """When it was first recorded, in Unix seconds."""
    updated: float = 0
    """When it was last written to, in Unix seconds."""


class Glance(NamedTuple):
    """Enough of a run to tell whether it has moved. `updated` changes with every write."""

    status: Status
    updated: float
    is_held: bool


@dataclass(slots=True, eq=False)
class Claim:
    """The right to advance one run, with the run as it was found. The fields after `sequence` are the store's own."""

    record: RunRecord
    """The run that is held."""
    entries: list[Entry]
    """Its entries at the time of the claim. A new run has none."""
    sequence: int = 0
    """The highest sequence number among the entries of the next write. The writer sets it."""
    number: int = 0
    """The store's own key for the run, such as its row number."""
    fence: int = 0
    """A number that tells this claim from later ones, so that a holder who was replaced cannot write."""
    written: float = 0
    """When this claim last wrote the run's time of update."""
    confirmed: tuple[float, float] = (0, 0)
    """When the claim was last known to hold, by `time.monotonic()` and by `time.time()`."""
    home: "Store | None" = None
    """The store that gave the claim, for a store that passes calls on to others."""


class Store(ABC):
    """Runs and their entries. Every method may be called from any event loop.

    Calls take effect in the order in which they are made. Failures are raised as StoreError.
    """

    location: str
    """Where the store is. This is safe to show: it holds no password."""

    shared_limits: "PostgresLimits | None" = None
    """Where the processes that use this store count their requests and tokens, if they do so together."""

    @cached_property
    def signals(self) -> "Signals":
        """A `Runner`'s queue. This one is kept in the process, so a store that several share needs its own."""
        from crewrt.store.signals import Signals

        return Signals(self)

    def catalogs(self) -> "list[Catalog]":
        """For finding runs: one for each place that has any. This one needs only `runs` and `read`."""
        from crewrt.store.catalog import Catalog

        return [Catalog(self)]

    @abstractmethod
    async def claim(self, run: RunRecord, first: Sequence[Entry] | None) -> Claim:
        """Take hold of the run with `run.id`, creating it with the entries `first` if it is new.

        Raises RunBusyError if someone alive holds it, and RunNotFoundError if it is new and `first` is None.
        The claim on a new run has no entries. A completed run is only read: nobody holds it or writes to it.
        If `run.status` is "queued", nothing is held either: the run is created, or only read.
        """

    async def create(self, run: RunRecord, first: Sequence[Entry]) -> Claim:
        """`claim`, for a run whose id has just been made up, so that there is no need to look for it."""
        return await self.claim(run, first)

    @abstractmethod
    async def write(self, claim: Claim, entries: Sequence[Entry], status: Status = "running") -> None:
        """Record `entries`, all or none, replacing those at the same places. Any status but "running" lets go.

        Raises RunBusyError if the claim no longer holds. Otherwise it still does when a "running" write returns.
        """

    async def sync(self) -> None:  # noqa: B027
        """Wait until every write so far would outlast a power cut. For a store whose writes do not wait for that."""

    async def scrub(self) -> None:  # noqa: B027
        """Clear the store's files of what has been replaced or deleted so far. For a store that keeps a log of it."""

    @abstractmethod
    async def read(self, run_id: str) -> tuple[RunRecord, list[Entry]]:
        """A run and its entries, without taking hold of it. Raises RunNotFoundError."""

    async def read_after(self, run_id: str, sequence: int) -> tuple[RunRecord, list[Entry]]:
        """A run and its newer entries. It may leave out those written with a `claim.sequence` of at most `sequence`."""
        return await self.read(run_id)

    async def glance(self, run_ids: Sequence[str]) -> dict[str, Glance]:
        """Many runs at little cost, for those who follow them. Any may be left out, and is then read instead."""
        return {}

    async def in_progress(self, run_id: str) -> bool:
        """Whether someone alive holds the run. Raises RunNotFoundError."""
        return (await self.read(run_id))[0].status == "running"

    @abstractmethod
    async def runs(self, *, crew: str | None = None, status: Status | None = None, limit: int = 50) -> list[RunRecord]:
        """Runs, newest first. Conversations and flows' saved states are left out, unless `crew` asks for them."""

    def expect_batch(self, batch_id: str) -> None:  # noqa: B027
        """Rows of this batch are about to run. For a store that drops old runs, and must not split a batch."""

    async def batch_runs(self, batch_id: str) -> list[tuple[RunRecord, list[Entry]]]:
        """Each run of a batch with its entries, oldest first."""
        records = await self.runs(limit=sys.maxsize)
        return [await self.read(record.id) for record in reversed(records) if batch_of(record.id) == batch_id]

    @abstractmethod
    async def delete(
        self,
        *,
        run_id: str | None = None,
        crew: str | None = None,
        scope: str | None = None,
        status: Status | None = None,
        before: float | None = None,
    ) -> int:
        """Erase the runs that match every filter given (`before` is on their last update), and count them.

        A run in progress is left alone; if it was asked for by id or scope, nothing is erased and
        RunBusyError is raised. Flows' saved states go only by `run_id`, `crew` or `scope`.

        Each run goes whole, but not all at one moment. The same call again finishes one that was cut short.
        """

    async def delete_each(self, run_ids: Sequence[str]) -> int:
        """Erase the runs with these ids as `delete` does, and count them. With no ids, it still clears its files."""
        return sum([await self.delete(run_id=run_id) for run_id in run_ids])


def batch_of(run_id: str) -> str | None:
    """The batch that a row's id names. After that come a digest of the row, and its number among equal ones."""
    found = _ROW_ID.fullmatch(run_id)
    return found[1] if found else None


def busy(run_id: str, advice: str = "") -> RunBusyError:
    return RunBusyError(
        f"Run {run_id!r} is in progress, in this or another process. Wait for it, or stop it first.{advice}"
    )
