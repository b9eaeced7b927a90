"""Which memories a crew and each of its agents read and write."""

from dataclasses import dataclass
from functools import cache

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.crew import CrewDefinition
from crewrt.errors import DefinitionError
from crewrt.memory import Memory, retrieval
from crewrt.memory.embedders import Embedder, make_embedder
from crewrt.memory.index import Index
from crewrt.memory.records import Owner


@dataclass(slots=True)
class MemoryUse:
    """A memory as one crew or agent uses it."""

    memory: Memory
    embedder: Embedder | None
    index: Index
    owner: Owner
    reads: dict[Index, list[Owner]]


def uses_of(crew: CrewDefinition, agent: AgentDefinition | None, identity: str, store: str) -> list[MemoryUse]:
    """An agent's memories: the crew's unless it opts out, then any of its own."""
    own = agent.memory if agent else None
    for setting in crew.memory, own:
        if not isinstance(setting, bool | Memory | None):
            raise DefinitionError(f"memory must be True, False or a crewrt Memory, not a {type(setting).__name__}.")
    fallback = crew.embedder or (agent.embedder if agent else None)
    uses = []
    if own is not False and (shared := crew.memory or own is True):
        uses.append(_use(shared, Owner(identity), fallback, store))
    if agent and isinstance(own, Memory) and own is not crew.memory:
        uses.append(_use(own, Owner(identity, agent.role.strip()), agent.embedder or fallback, store))
    return uses


def _use(setting: Memory | bool, owner: Owner, embedder: object, store: str) -> MemoryUse:
    if not isinstance(setting, Memory):
        index = retrieval.open_index(retrieval.beside(store))
        return MemoryUse(_plain(), make_embedder(embedder), index, owner, {index: [owner]})
    index, by_hand = setting.index_for(store), Owner(name=setting.name or "")
    owner = by_hand if setting.name else owner
    # What `remember` saved is where the memory was before any crew took it up.
    reads = {setting.index_for(None): [by_hand], index: list(dict.fromkeys([owner, by_hand]))}
    return MemoryUse(setting, make_embedder(setting.embedder or embedder), index, owner, reads)


@cache
def _plain() -> Memory:
    return Memory()
