"""Erasing what a crew remembers."""

from crewrt.definitions.crew import CrewDefinition
from crewrt.errors import InputError
from crewrt.memory import retrieval
from crewrt.memory.index import Index
from crewrt.memory.records import Owner
from crewrt.runtime.memory_uses import uses_of

_MEMORY_KINDS = ("memory", "long", "short", "entity", "external")
_KNOWLEDGE_KINDS = ("knowledge", "agent_knowledge")


async def reset(crew: CrewDefinition, kind: str) -> None:
    """Erase what the crew can recall in any scope, its indexed knowledge, or both."""
    if kind == "kickoff_outputs":
        await crew.run_store.delete(crew=crew.identity)
        return
    if kind not in ("all", *_MEMORY_KINDS, *_KNOWLEDGE_KINDS):
        raise InputError(f"reset_memories takes 'all', 'memory', 'knowledge' or 'kickoff_outputs', not {kind!r}.")
    writable, spared = _reach(crew)
    for index, owners in writable.items():
        if kind not in _KNOWLEDGE_KINDS:
            kept = spared.get(index, set()) - owners
            if not any(owner.crew for owner in kept):  # with those of agents that it no longer has
                await index.erase("memory", crew=crew.identity)
            for owner in owners:
                await index.erase("memory", owner=owner)
        if kind not in _MEMORY_KINDS:
            await index.erase("knowledge", crew=crew.identity)
        await index.scrub()


async def forget_scope(crew: CrewDefinition, scope: str) -> None:
    """Erase the scope wherever this crew keeps memories. As with its runs, that is whichever crew saved them."""
    if not (isinstance(scope, str) and scope):
        raise InputError(f"forget needs the name of a memory_scope, not {scope!r}.")
    await crew.run_store.delete(scope=scope)
    writable, read_only = _reach(crew)
    for index in writable | read_only:
        await index.erase("memory", scope=scope)
        await index.erase("knowledge", test=lambda id, details, created: details["metadata"]["scope"] == scope)
        await index.scrub()


def _reach(crew: CrewDefinition) -> tuple[dict[Index, set[Owner]], dict[Index, set[Owner]]]:
    """What the crew and its agents may change, with the index beside its store, and what they only read."""
    store = crew.run_store.location
    writable: dict[Index, set[Owner]] = {retrieval.open_index(retrieval.beside(store)): set()}
    read_only: dict[Index, set[Owner]] = {}
    for agent in (None, *crew.members):
        for use in uses_of(crew, agent, crew.identity, store):
            for index, owners in use.reads.items():
                (read_only if use.memory.read_only else writable).setdefault(index, set()).update(owners)
    return writable, read_only
