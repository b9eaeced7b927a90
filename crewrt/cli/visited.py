"""The stores of the other projects whose crews were run from here, so that their runs can be found from here too."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from crewrt.cli.options import find_store
from crewrt.errors import RunNotFoundError
from crewrt.store import RunRecord, Status, Store, open_store
from crewrt.store.base import FLOW_STATE
from crewrt.store.location import DEFAULT, make_folder

_LIST = "visited"


def note_visit(usual: str, other: str) -> None:
    """List the store `other` beside the `usual` one. Where that cannot be done, --store still finds it."""
    with suppress(OSError, UnicodeError):
        if other not in visited_from(usual):
            make_folder(Path(usual).parent)
            with Path(usual).with_name(_LIST).open("a", encoding="utf-8") as file:
                print(other, file=file)


def find_stores(setting: str | None) -> list[Store]:
    """`find_store`, and after it the visited ones, unless a store was named."""
    usual = find_store(setting)
    if setting or os.environ.get("CREWRT_STORE"):
        return [usual]
    return [usual, *(open_store(other) for other in visited_from(usual.location) if os.path.isfile(other))]


def find_store_of(run_id: str | None, setting: str | None) -> Store:
    """Of those stores, the one whose run of that id was active last. With no id, the one with the newest run."""
    stores = find_stores(setting)
    if len(stores) == 1:
        return stores[0]

    async def time_in(store: Store) -> float:
        if run_id is None:
            return max((record.created for record in await newest_runs(store, 1)), default=0)
        try:
            return (await store.read(run_id))[0].updated
        except RunNotFoundError:
            return 0

    return max(stores, key=lambda store: asyncio.run(time_in(store)))


async def newest_runs(
    store: Store, limit: int, crew: str | None = None, status: Status | None = None
) -> list[RunRecord]:
    """`store.runs`, less the states that flows have saved there."""
    asked = limit
    while True:
        records = await store.runs(crew=crew, status=status, limit=asked)
        runs = [record for record in records if record.crew != FLOW_STATE]
        if len(runs) >= limit or len(records) < asked:
            return runs[:limit]
        asked *= 8


def visited_from(usual: str) -> list[str]:
    if not usual.endswith(DEFAULT):
        return []
    try:
        return Path(usual).with_name(_LIST).read_text("utf-8").splitlines()
    except (OSError, UnicodeError):
        return []
