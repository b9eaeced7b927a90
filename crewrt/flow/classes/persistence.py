"""State that outlasts a run, under its id. It is kept in a run store, so that scopes and `forget` apply to it."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from crewrt.concurrency import run_sync
from crewrt.errors import RunBusyError, RunNotFoundError
from crewrt.flow.classes.instance import core_of
from crewrt.flow.classes.snapshot import Snapshots
from crewrt.flow.classes.state import StateDict, new_state, parts_of
from crewrt.flow.classes.wiring import PERSISTENCE, Wiring
from crewrt.isolation import current_isolation
from crewrt.journal import places
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Json, SavedState
from crewrt.journal.places import digest
from crewrt.journal.reader import read
from crewrt.journal.writer import Journal, Writer
from crewrt.store import RunRecord, Store, open_store
from crewrt.store.base import FLOW_STATE
from crewrt.text import as_text

FILED_UNDER = FLOW_STATE
"""In place of a crew's name."""

_BUSY_SECONDS = 30


class FlowPersistence:
    """Subclass this to keep state elsewhere. Both methods may be sync or async."""

    def save_state(self, flow_uuid: str, method_name: str, state_data: Any) -> Any:
        """Keep the state, a dict or a model, as it is after a method.

        Args:
            flow_uuid: The state's id.
            method_name: The method that has just finished.
            state_data: The state.
        """
        raise NotImplementedError

    def load_state(self, flow_uuid: str) -> Any:
        """The latest state with that id as a dict, or None.

        Args:
            flow_uuid: The state's id.
        """
        raise NotImplementedError


class SQLiteFlowPersistence(FlowPersistence):
    """Keeps state at `db_path`, which may name any run store. Without one, a flow uses that of its runs."""

    def __init__(self, db_path: str | Path | Store | None = None) -> None:
        self.db_path = db_path

    def save_state(self, flow_uuid: str, method_name: str, state_data: Any, memory_scope: str | None = None) -> None:
        values = StateDict(parts_of(new_state(None, state_data)) | {"id": flow_uuid})
        data = Snapshots(values, {}, frozenset(), Classes()).take()
        run_sync(partial(save, open_store(self.db_path), "state", flow_uuid, memory_scope, data))

    def load_state(self, flow_uuid: str, memory_scope: str | None = None) -> dict[str, Any] | None:
        data = run_sync(partial(load, open_store(self.db_path), "state", flow_uuid, memory_scope))
        return data and Snapshots(StateDict(), {}, frozenset(), Classes()).decoded(data)


def persistences_of(flow: Any, method: Wiring | None = None) -> list[Any]:
    """Where the state is saved after that method, or else after any. None among them is the run store."""
    if current_isolation():
        return []
    wirings = [method] if method else core_of(flow).blueprint.methods.values()
    named = [*getattr(flow, PERSISTENCE, ()), *(each for wiring in wirings for each in wiring.persistence)]
    if flow.persistence is not None and not named:
        named = [None]
    named = [flow.persistence if each is None else each for each in named]
    return list({id(each): each for each in named}.values())


def pending_store(flow: Any, default: Store) -> Store:
    """Where it is noted that the flow waits for feedback."""
    return store_of(next(iter(persistences_of(flow)), None), default)


def store_of(persistence: object, default: Store) -> Store:
    if isinstance(persistence, SQLiteFlowPersistence) and persistence.db_path:
        return open_store(persistence.db_path)
    return default


async def load(store: Store, what: str, flow_id: object, scope: str | None) -> Json | None:
    with suppress(RunNotFoundError):
        return read((await store.read(_record_id(what, flow_id, scope)))[1])[places.SAVED_STATE].data
    return None


async def save(store: Store, what: str, flow_id: object, scope: str | None, data: Json | None) -> None:
    """Its record counts as paused, which `prune` passes over unless it is told otherwise."""
    if current_isolation():
        return
    now, deadline = time.time(), time.monotonic() + _BUSY_SECONDS
    record = RunRecord(_record_id(what, flow_id, scope), FILED_UNDER, scope, "running", now, now)
    while True:
        journal, entry = Journal(Writer(store, record)), SavedState(data=data)
        try:
            if await journal.open({places.SAVED_STATE: entry}):
                journal.put(places.SAVED_STATE, entry)
            break
        except RunBusyError:  # another run is saving under this id
            if time.monotonic() > deadline:
                raise
        await anyio.sleep(0.005)
    with anyio.CancelScope(shield=True):
        await journal.writer.close("paused")


def _record_id(what: str, flow_id: object, scope: str | None) -> str:
    return f"{what}-{digest(as_text(flow_id), scope, size=12)}"
