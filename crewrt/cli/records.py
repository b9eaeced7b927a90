"""`crewrt prune`, and how the commands put a stored run into words."""

import asyncio
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from cyclopts import Parameter

from crewrt.cli.options import StoreAt, find_store
from crewrt.cli.streams import say
from crewrt.cli.visited import find_store_of
from crewrt.errors import InputError, RunNotFoundError
from crewrt.figures import counted
from crewrt.runs.ages import age_in_seconds
from crewrt.store import Status, Store
from crewrt.store.base import AFTER_ALL, CONVERSATIONS, FLOW_STATE

_EVERY = 2**62

OfCrew = Annotated[str | None, Parameter(help="Only this crew's or flow's runs.")]


def prune(
    *run: Annotated[str, Parameter(help="Runs to delete, by id.")],
    older_than: Annotated[str | None, Parameter(help="Only runs untouched for so long: 12h, 30d or 8w.")] = None,
    crew: OfCrew = None,
    status: Annotated[Status | None, Parameter(help="Runs in this state, in place of completed ones.")] = None,
    every: Annotated[
        bool, Parameter(name="--all", help="Runs in any state, even those that could be resumed.")
    ] = False,
    states: Annotated[
        bool, Parameter(help="The states that flows have saved with `persist`, in place of runs.")
    ] = False,
    dry_run: Annotated[bool, Parameter(help="List them, and delete nothing.")] = False,
    store: StoreAt = None,
) -> None:
    if states and (run or crew or status or every):
        raise InputError("--states goes with --older-than, and with no other way to choose.")
    filtered = every or states or any(value is not None for value in (older_than, crew, status))
    if bool(run) == filtered or (every and status):
        raise InputError(
            "Say which runs to delete: give their ids, or else choose by --older-than, --crew, and --status or --all."
        )
    opened = find_store_of(run[0], store) if run else find_store(store)
    filters: dict[str, Any] = {"crew": crew, "status": None if every else status or "completed"}
    if states:
        filters = {"crew": FLOW_STATE, "status": None}
    before = None if older_than is None else time.time() - _seconds(older_than)
    asyncio.run(_prune(opened, list(dict.fromkeys(run)), filters, before, dry_run))


async def _prune(store: Store, ids: list[str], filters: dict[str, Any], before: float | None, dry_run: bool) -> None:
    if ids:  # all are looked up first, so that a slip in one deletes none
        try:
            chosen = [(await store.read_after(run_id, AFTER_ALL))[0] for run_id in ids]
        except RunNotFoundError:
            if not dry_run:
                await store.delete_each([])  # it may have gone in a prune that was cut short
            raise
    else:
        found = await store.runs(**filters, limit=_EVERY)
        if not filters["crew"]:  # `delete` takes these too
            found += await store.runs(crew=CONVERSATIONS, status=filters["status"], limit=_EVERY)
        chosen = [record for record in found if before is None or record.updated < before]
    kind = "run" if ids or not filters["status"] else f"{filters['status']} run"
    if filters["crew"] == FLOW_STATE:
        kind = "saved state"
    elif not (ids or filters["crew"]) and await store.runs(crew=FLOW_STATE, status=filters["status"], limit=1):
        say("Note: the states that flows have saved are left. --states deletes them.")
    if dry_run:
        for record in chosen:
            say(record.id, sys.stdout)
        return say(f"{counted(len(chosen), kind)} would be deleted, less any in progress.")
    from crewrt.cli.ledger_pruning import pruning_ledgers  # slow to import, and `crewrt runs` needs this module

    async with pruning_ledgers(store, {record.id for record in chosen}):
        # Even with none chosen, so as to finish clearing the file after a prune that was cut short.
        deleted = await (store.delete_each(ids) if ids else store.delete(**filters, before=before))
    kept = f" {len(chosen) - deleted:,} in progress stayed." if len(chosen) > deleted else ""
    say(f"Deleted {counted(deleted, kind)} from {store.location}.{kept}", sys.stdout)


def _seconds(age: str) -> float:
    if (seconds := age_in_seconds(age)) is None:
        raise InputError(f"--older-than takes hours, days or weeks, such as 12h, 30d or 8w, not {age!r}.")
    return seconds


def when(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M:%S}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns that are never cut or wrapped, so that an id can be copied and the lines can be searched."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
