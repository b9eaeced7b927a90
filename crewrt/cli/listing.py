"""`crewrt runs`: a page of the recorded runs, or what they spent."""

import asyncio
import sys
from dataclasses import asdict
from typing import Annotated, Any

from cyclopts import Parameter

from crewrt.cli.options import AsJson, Pairs, StoreAt, parse_pairs
from crewrt.cli.records import table, when
from crewrt.cli.streams import say, write_json
from crewrt.cli.visited import find_stores
from crewrt.errors import InputError
from crewrt.figures import brief, counted, dollars
from crewrt.runs.ages import read_moment
from crewrt.runs.describing import state_of
from crewrt.runs.filters import Filters, RunQuery, State, as_cursor, as_query
from crewrt.runs.finding import Total, add_up, search
from crewrt.store import Store
from crewrt.store.catalog import position_of


def runs(
    *,
    crew: Annotated[
        str | None, Parameter(name=["--target", "--crew"], help="Only this crew's, agent's or flow's runs, by name.")
    ] = None,
    status: Annotated[State | None, Parameter(help="Only runs in this state. Running includes died.")] = None,
    scope: Annotated[str | None, Parameter(help="Only runs of this memory scope.")] = None,
    since: Annotated[str | None, Parameter(help="Started then or later: 2026-03-01, 2026-03-01T14:00 or 7d.")] = None,
    until: Annotated[str | None, Parameter(help="Started before then.")] = None,
    metadata: Annotated[Pairs, Parameter(help="Only runs with this metadata. Repeat it for each key.")] = None,
    min_cost: Annotated[float | None, Parameter(help="Only runs that cost at least so many US dollars.")] = None,
    max_cost: Annotated[float | None, Parameter(help="Only runs that cost at most so many.")] = None,
    costs: Annotated[bool, Parameter(help="Show each run's tokens and cost.")] = False,
    by: Annotated[str | None, Parameter(help="Add up their spending by day, model, target or metadata.KEY.")] = None,
    limit: Annotated[int, Parameter(name=["--limit", "-n"], help="How many, from the newest.")] = 20,
    after: Annotated[str | None, Parameter(help="Go on from an earlier page, which gave this mark.")] = None,
    store: StoreAt = None,
    as_json: AsJson = False,
) -> None:
    if not 0 < limit < 2**62:
        raise InputError(f"--limit must be 1 or more, not {limit}.")
    if by is not None and after is not None:
        raise InputError("--by adds up every run that matches, so it takes no --after.")
    filters = Filters(target=crew, status=status, memory_scope=scope, min_cost=min_cost, max_cost=max_cost)
    filters["since"], filters["until"] = read_moment("--since", since), read_moment("--until", until)
    filters["metadata"] = parse_pairs(metadata, "--metadata")
    query, stores = as_query(filters, after), find_stores(store)
    if query.since is not None and query.until is not None and query.until <= query.since:
        raise InputError(
            f"No run can start at or after {since} and before {until}. "
            "--until leaves out the time that it names, so for one day, give it the next day's date."
        )
    if by is None:
        return asyncio.run(_list(stores, query, limit, with_costs=costs or query.has_cost, as_json=as_json))
    totals = asyncio.run(add_up(stores, query, by))
    if as_json:
        return write_json([asdict(total) for total in totals], sys.stdout)
    if not totals:
        return say(f"No {'such ' if query != RunQuery() else ''}runs in {stores[0].location} have made a request.")
    _show_totals(totals, by)


async def _list(stores: list[Store], query: RunQuery, limit: int, *, with_costs: bool, as_json: bool) -> None:
    found, cursor = await search(stores, query, limit, with_bills=with_costs or as_json)
    listed: list[dict[str, Any]] = []
    for store, (record, metadata, bill) in found:
        run = {**record._asdict(), "status": await state_of(store, record), "metadata": metadata}
        if bill:
            run.update(cost=bill.cost, tokens=bill.tokens)
        listed.append({**run, "cursor": as_cursor(position_of(record))})
    if as_json:
        return write_json(listed, sys.stdout)
    if not listed:
        return say(f"There are no {'such ' if query != RunQuery() else ''}runs in {stores[0].location}.")
    rows = [("RUN", "STATUS", "STARTED", *(("TOKENS", "COST") if with_costs else ()), "CREW")]
    for run in listed:
        used = (f"{run['tokens']:,}", _dollars(run["cost"])) if with_costs else ()
        rows.append((run["id"], run["status"], when(run["created"]), *used, brief(run["crew"], 60)))
    say(table(rows), sys.stdout)
    if cursor:
        say(f"These are the {'next' if query.after else 'newest'} {limit}. --limit shows more.")
        say(f"For the next page, add: --after {cursor}")


def _show_totals(totals: list[Total], by: str) -> None:
    def row(name: str, parts: list[Total]) -> tuple[str, ...]:
        known = [part.cost for part in parts if part.cost is not None]
        requests, tokens = sum(part.requests for part in parts), sum(part.tokens for part in parts)
        return name, f"{requests:,}", f"{tokens:,}", _dollars(sum(known) if known else None)

    heads = (brief(by.removeprefix("metadata.").upper()), "REQUESTS", "TOKENS", "COST")
    rows = [row("(none)" if total.key is None else brief(total.key, 60), [total]) for total in totals]
    say(table([heads, *rows, row("Total", totals)]), sys.stdout)
    if unpriced := sum(total.unpriced for total in totals):
        say(f"Note: the costs leave out {counted(unpriced, 'request')} of unknown price.")


def _dollars(cost: float | None) -> str:
    return dollars(cost).removeprefix("cost ")
