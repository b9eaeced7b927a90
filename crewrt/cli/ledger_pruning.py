"""A batch's ledger holds its rows' results, so they are pruned from there too. The store notes where ledgers are."""

import os
from collections.abc import AsyncIterator, Set
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from pydantic_core import from_json, to_json

from crewrt.cli.ledger import Ledger
from crewrt.cli.streams import say
from crewrt.concurrency import in_thread
from crewrt.journal.places import digest
from crewrt.store import Store
from crewrt.store.base import batch_of
from crewrt.store.signals import Signal

_LEDGERS = "(ledgers)"
"""What the notes are filed under among the store's signals, in place of both a crew and a run."""


async def note_ledger(store: Store, out: Path) -> None:
    path = os.fsencode(os.path.abspath(out))
    await store.signals.send(_LEDGERS, [Signal(_LEDGERS, digest(path.hex()), path)])


async def pruned_versions(store: Store, batch_id: str) -> list[list[object]]:
    """The versions of the crew that made a pruned batch's results. They are digests, which a table does not hold."""
    return [from_json(signal.data) for signal in await store.signals.of(_key_of(batch_id))]


@asynccontextmanager
async def pruning_ledgers(store: Store, run_ids: Set[str]) -> AsyncIterator[None]:
    """Around the deleting of these runs. Their results go first, while a second attempt could still find them."""
    batches = {batch_of(run_id) for run_id in run_ids} - {None}
    touched: dict[Signal, Ledger] = {}
    for note in await store.signals.of(_LEDGERS) if batches else ():
        ledger = Ledger(Path(os.fsdecode(note.data)))
        try:
            await in_thread(ledger.catch_up)
            if ledger.batch_id in batches:
                await _keep_versions(store, ledger)
                await in_thread(partial(ledger.erase, run_ids))
                touched[note] = ledger
        except OSError as error:
            say(f"Note: {ledger.path} may hold results of these runs, and could not be cleared: {error.strerror}.")
    yield
    for note, ledger in touched.items():
        if not await store.batch_runs(ledger.batch_id):  # an unfinished row needs it for the batch's id
            await in_thread(partial(ledger.path.unlink, missing_ok=True))
            await store.signals.drop([note])


async def _keep_versions(store: Store, ledger: Ledger) -> None:
    versions = {to_json(result["version"]) for result in ledger.results.values() if result.get("version")}
    key = _key_of(ledger.batch_id)
    await store.signals.send(_LEDGERS, [Signal(key, digest(version.hex()), version) for version in versions])


def _key_of(batch_id: str) -> str:
    return f"{_LEDGERS} {digest(batch_id)}"
