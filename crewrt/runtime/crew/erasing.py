"""Erasing what a crew remembers."""

import sys
from pathlib import Path

from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.runnable import Runnable
from crewrt.errors import InputError, RunBusyError, StoreError
from crewrt.journal.reader import read
from crewrt.memory import retrieval
from crewrt.memory.index import Index
from crewrt.memory.records import Owner
from crewrt.runtime.crew.ownership import is_own
from crewrt.runtime.memory_uses import uses_of
from crewrt.store import Store, open_store

_MEMORY_KINDS = ("memory", "long", "short", "entity", "external")
_KNOWLEDGE_KINDS = ("knowledge", "agent_knowledge")


async def reset(crew: CrewDefinition, kind: str) -> None:
    """Erase what the crew can recall in any scope, its indexed knowledge, or both."""
    if kind == "kickoff_outputs":
        await _delete_runs(crew)
        return
    if kind not in ("all", *_MEMORY_KINDS, *_KNOWLEDGE_KINDS):
        raise InputError(f"reset_memories takes 'all', 'memory', 'knowledge' or 'kickoff_outputs', not {kind!r}.")
    writable, spared = _reach(crew, crew.run_store.location)
    for index, owners in writable.items():
        if kind not in _KNOWLEDGE_KINDS:
            kept = spared.get(index, set()) - owners
            if not any(owner.crew for owner in kept):  # with those of agents that it no longer has
                for name in {crew.identity, crew.memory_owner}:
                    await index.erase("memory", crew=name)
            for owner in owners:
                await index.erase("memory", owner=owner)
        if kind not in _MEMORY_KINDS:
            await index.erase("knowledge", crew=crew.identity)
        await index.scrub()


async def forget_scope(crew: Runnable, scope: str, store: str | Path | Store | None = None) -> None:
    """Erase the scope wherever this crew keeps memories. As with its runs, that is whichever crew saved them."""
    if not (isinstance(scope, str) and scope):
        raise InputError(f"forget needs the name of a memory_scope, not {scope!r}.")
    failure, opened = None, open_store(store or crew.store_setting())
    try:
        await opened.delete(scope=scope)
    except RunBusyError:
        raise
    except StoreError as error:  # no reason to leave the memories
        failure = error
    for tracked in (crew, *crew.task_list):
        tracked.tracker.forget(scope)
    writable, read_only = _reach(crew, opened.location)
    indexes = writable | read_only
    for index in indexes:
        await index.erase("memory", scope=scope)
        await index.erase("knowledge", test=lambda id, details, created: details["metadata"]["scope"] == scope)
    for index in indexes:
        await index.scrub()
    if failure:
        raise failure


async def _delete_runs(crew: CrewDefinition) -> None:
    store = crew.run_store
    if crew.signature is None:
        await store.delete(crew=crew.identity)
        return
    own = []
    for record in await store.runs(crew=crew.identity, limit=sys.maxsize):  # look-alikes' runs are among these
        tree = read((await store.read(record.id))[1])
        if is_own(crew, record, tree, is_named=False) and not await store.in_progress(record.id):
            own.append(record.id)
    await store.delete_each(own)


def _reach(crew: Runnable, store: str) -> tuple[dict[Index, set[Owner]], dict[Index, set[Owner]]]:
    """What the crew and its agents may change, with the index beside its store, and what they only read."""
    writable: dict[Index, set[Owner]] = {retrieval.open_index(retrieval.beside(store)): set()}
    writable.update({index: set() for index in retrieval.earlier_indexes(store)})
    read_only: dict[Index, set[Owner]] = {}
    if not isinstance(crew, CrewDefinition):
        return writable, read_only
    for agent in (None, *crew.members):
        for use in uses_of(crew, agent, crew.identity, store):
            for index, owners in use.reads.items():
                (read_only if use.memory.read_only else writable).setdefault(index, set()).update(owners)
    return writable, read_only
