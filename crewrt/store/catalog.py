"""Finding a store's runs, and adding up what they spent."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crewrt.concurrency import in_thread
from crewrt.errors import RunNotFoundError
from crewrt.store.base import NOT_RUNS, Entry, RunRecord, Status, Store
from crewrt.store.metadata import as_label, metadata_in

PERIOD_SECONDS = 900
"""Spending is kept by the quarter of an hour, of which a day in any time zone is made."""


class Position(NamedTuple):
    """Runs are listed by this, from the greatest."""

    created: float
    id: str


@dataclass(frozen=True, slots=True)
class Query:
    """Which runs. The values in `metadata` are labels."""

    crew: str | None = None
    status: Status | None = None
    scope: str | None = None
    since: float | None = None
    until: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    min_cost: float | None = None
    max_cost: float | None = None
    after: Position | None = None

    @property
    def has_cost(self) -> bool:
        return self.min_cost is not None or self.max_cost is not None

    def takes_record(self, record: RunRecord) -> bool:
        return (
            record.crew not in NOT_RUNS
            and self.scope in (None, record.scope)
            and (self.since is None or record.created >= self.since)
            and (self.until is None or record.created < self.until)
            and (self.after is None or position_of(record) < self.after)
        )

    def takes_metadata(self, metadata: Mapping[str, Any]) -> bool:
        return all(name in metadata and as_label(metadata[name]) == label for name, label in self.metadata.items())

    def takes_cost(self, cost: float | None) -> bool:
        if cost is None:
            return not self.has_cost
        return (self.min_cost is None or cost >= self.min_cost) and (self.max_cost is None or cost <= self.max_cost)


class Amount(NamedTuple):
    """`cost` is that of the requests that are not among the `unpriced`."""

    cost: float = 0
    tokens: int = 0
    requests: int = 0
    unpriced: int = 0

    def plus(self, other: "Amount") -> "Amount":
        return Amount(*[mine + theirs for mine, theirs in zip(self, other, strict=True)])  # type: ignore[arg-type]


class Bill(NamedTuple):
    """A run's figures, as its report gives them; and the requests that it made itself, by period and model."""

    cost: float | None
    tokens: int
    items: Mapping[tuple[int, str], Amount] = {}


Biller = Callable[[Sequence[Entry]], Bill]
"""Makes the bill from a run's entries, which a store cannot read. It blocks."""


class Grouping(NamedTuple):
    """By "period", "model" or "crew"; or by the "metadata" key `name`."""

    kind: str
    name: str = ""


Subtotal = tuple[str | int | None, Amount]


class Found(NamedTuple):
    record: RunRecord
    metadata: dict[str, Any]
    bill: Bill | None


class Catalog:
    """This one reads the runs each time, which suits any store. A store that grows large gives a subclass."""

    def __init__(self, store: Store) -> None:
        self.store = store

    async def find(self, query: Query, limit: int, biller: Biller | None) -> list[Found]:
        """The newest runs that match. With no `biller` they have no bills, and the query must not be about cost."""
        records = await self.store.runs(crew=query.crew, status=query.status, limit=sys.maxsize)
        found: list[Found] = []
        for record in sorted(filter(query.takes_record, records), key=position_of, reverse=True):
            with suppress(RunNotFoundError):  # it was erased meanwhile
                entries = (await self.store.read(record.id))[1]
                if query.takes_metadata(metadata := metadata_in(entries)):
                    bill = await in_thread(biller, entries) if biller else None
                    if bill is None or query.takes_cost(bill.cost):
                        found.append(Found(record, metadata, bill))
            if len(found) == limit:
                break
        return found

    async def subtotals(self, query: Query, by: Grouping, biller: Biller) -> list[Subtotal]:
        """What the runs that match have spent. A group may come more than once."""
        return subtotals_of(await self.find(query, sys.maxsize, biller), by)


def position_of(record: RunRecord) -> Position:
    return Position(record.created, record.id)


def subtotals_of(runs: Iterable[Found], by: Grouping) -> list[Subtotal]:
    subtotals: list[Subtotal] = []
    for record, metadata, bill in runs:
        assert bill is not None
        label = as_label(metadata[by.name]) if by.name in metadata else None
        for (period, model), amount in bill.items.items():
            groups: dict[str, str | int | None] = {"period": period, "model": model, "crew": record.crew}
            subtotals.append((groups.get(by.kind, label), amount))
    return subtotals
