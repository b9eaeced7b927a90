"""Pages of runs, and totals of their spending, from one store or several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Unpack

from crewrt.errors import InputError
from crewrt.runs.describing import state_of
from crewrt.runs.filters import Filters, RunQuery, State, as_cursor, as_query
from crewrt.store import Entry, Store, open_store
from crewrt.store.catalog import (
    PERIOD_SECONDS,
    Amount,
    Bill,
    Biller,
    Catalog,
    Found,
    Grouping,
    position_of,
    subtotals_of,
)
from crewrt.text import as_text

_MOST_RUNS = 2**62
_AT_ONCE = 200
_GROUPINGS = {"day": "period", "model": "model", "target": "crew"}


@dataclass(frozen=True, slots=True)
class FoundRun:
    """A run that `find_runs` found."""

    id: str
    """The run's id."""
    target: str
    """The name of its crew, agent or flow."""
    status: State
    """Its status. "died" means that it was running when its process ended."""
    memory_scope: str | None
    """Its `memory_scope`, if it has one."""
    created: float
    """When it started, in Unix seconds."""
    updated: float
    """When it was last written to, in Unix seconds."""
    metadata: dict[str, Any]
    """The metadata that it was given."""
    cost: float | None
    """What it cost in US dollars, or None if a price is unknown."""
    tokens: int
    """How many tokens it used."""


@dataclass(frozen=True, slots=True)
class Page:
    """One page of the runs that `find_runs` found. Iterate over it to get them."""

    runs: list[FoundRun]
    """The runs, newest first."""
    next: str | None
    """Pass this as `after` to get the next page. It is None on the last page."""

    def __iter__(self) -> Iterator[FoundRun]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)


@dataclass(frozen=True, slots=True)
class Total:
    """What one group of runs spent."""

    key: str | None
    """The group's day, model, target or metadata value, according to `by`."""
    cost: float | None
    """US dollars, leaving out the `unpriced` requests. It is None if no request has a price."""
    tokens: int
    """How many tokens the group used."""
    requests: int
    """How many model requests it made."""
    unpriced: int
    """How many of those have no known price."""


async def find_runs(
    store: Store | str | Path | None = None, *, limit: int = 50, after: str | None = None, **filters: Unpack[Filters]
) -> Page:
    """A page of the runs that match every filter.

    Args:
        store: A store, or its path or URL. None means the `target`'s own store, or else the default one.
        limit: The most runs on the page.
        after: The `next` of the page before.
        filters: `target`, `status`, `memory_scope`, `since`, `until`, `metadata`, `min_cost` and `max_cost`.
    """
    found, cursor = await search([_open(store, filters)], as_query(filters, after), limit, with_bills=True)
    runs = []
    for home, (record, metadata, bill) in found:
        assert bill is not None
        facts = (record.id, record.crew, await state_of(home, record), record.scope, record.created, record.updated)
        runs.append(FoundRun(*facts, metadata, bill.cost, bill.tokens))
    return Page(runs, cursor)


async def spending(
    store: Store | str | Path | None = None, *, by: str = "day", **filters: Unpack[Filters]
) -> list[Total]:
    """What the runs that match every filter have spent. Days come in order, and other groups from the dearest.

    Args:
        store: A store, or its path or URL. None means the `target`'s own store, or else the default one.
        by: "day", "model", "target", or "metadata." and a key, such as "metadata.customer".
        filters: As for `find_runs`.
    """
    return await add_up([_open(store, filters)], as_query(filters), by)


async def search(
    stores: Sequence[Store], query: RunQuery, limit: int, *, with_bills: bool
) -> tuple[list[tuple[Store, Found]], str | None]:
    """A page of runs, each with the store that has it; and the cursor of the next page, if there is one."""
    if not isinstance(limit, int) or not 0 < limit < _MOST_RUNS:
        raise InputError(f"limit must be a whole number, 1 or more, not {limit!r}.")
    biller = _bill_of if with_bills or query.has_cost else None
    catalogs, found = _catalogs(stores), []
    for catalog in catalogs:
        found += [(catalog.store, run) for run in await _find(catalog, query, limit + 1, biller)]
    if len(catalogs) > 1:
        found.sort(key=lambda each: position_of(each[1].record), reverse=True)
    if len(found) <= limit:
        return found, None
    return found[:limit], as_cursor(position_of(found[limit - 1][1].record))


async def add_up(stores: Sequence[Store], query: RunQuery, by: str) -> list[Total]:
    grouping = _grouping(by)
    sums: dict[str | None, Amount] = {}
    for catalog in _catalogs(stores):
        if query.only_died:
            subtotals = subtotals_of(await _find(catalog, query, _MOST_RUNS, _bill_of), grouping)
        else:
            subtotals = await catalog.subtotals(query, grouping, _bill_of)
        for group, amount in subtotals:
            key = date.fromtimestamp(group * PERIOD_SECONDS).isoformat() if isinstance(group, int) else group
            sums[key] = sums.get(key, Amount()).plus(amount)
    totals = []
    for key, (cost, tokens, requests, unpriced) in sums.items():
        totals.append(Total(key, cost if requests > unpriced else None, tokens, requests, unpriced))
    totals.sort(key=lambda total: total.key or "")
    if by != "day":
        totals.sort(key=lambda total: total.cost or 0, reverse=True)
    return totals


def _open(store: Store | str | Path | None, filters: Filters) -> Store:
    target = filters.get("target")
    if store is not None or isinstance(target, str | None):
        return open_store(store)
    from crewrt.runs.naming import store_of  # the runtime is slow to import, and a name needs none of it

    return store_of(target)


async def _find(catalog: Catalog, query: RunQuery, limit: int, biller: Biller | None) -> list[Found]:
    if not query.only_died:
        return await catalog.find(query, limit, biller)
    died: list[Found] = []
    while len(died) < limit and (running := await catalog.find(query, _AT_ONCE, biller)):
        died += [run for run in running if await state_of(catalog.store, run.record) == "died"]
        query = replace(query, after=position_of(running[-1].record))
    return died[:limit]


def _grouping(by: str) -> Grouping:
    kind, _, name = as_text(by).partition(".")
    if kind == "metadata" and name:
        return Grouping(kind, name)
    if kind in _GROUPINGS and not name:
        return Grouping(_GROUPINGS[kind])
    raise InputError(f"Spending is added up by day, model, target or metadata.KEY, not by {by!r}.")


def _catalogs(stores: Sequence[Store]) -> list[Catalog]:
    """Each once, though a project's store also has those of its subfolders."""
    return list({id(catalog.store): catalog for store in stores for catalog in store.catalogs()}.values())


def _bill_of(entries: Sequence[Entry]) -> Bill:
    from crewrt.runs.billing import bill_of  # slow to import, and needless for runs that have been priced

    return bill_of(entries)
