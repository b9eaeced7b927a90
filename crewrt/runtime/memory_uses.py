"""Which memories a crew and each of its agents read and write."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.crew import CrewDefinition
from crewrt.errors import DefinitionError
from crewrt.memory import Memory, retrieval
from crewrt.memory.embedders import Embedder, make_embedder
from crewrt.memory.index import Index
from crewrt.memory.records import Owner
from crewrt.store.location import earlier_stores, has_namesake


@dataclass(slots=True)
class MemoryUse:
    """A memory as one crew or agent uses it."""

    memory: Memory
    embedder: Embedder | None
    index: Index
    owner: Owner
    reads: dict[Index, list[Owner]]


def uses_of(crew: CrewDefinition, agent: AgentDefinition | None, identity: str, store: str) -> list[MemoryUse]:
    """An agent's memories: the crew's unless it opts out, then any of its own. `identity` is the run's."""
    own = agent.memory if agent else None
    for setting in crew.memory, own:
        if not isinstance(setting, bool | Memory | None):
            raise DefinitionError(f"memory must be True, False or a crewrt Memory, not a {type(setting).__name__}.")
    fallback = crew.embedder or (agent.embedder if agent else None)
    # 0.1.0 saved under the identity, which crews with no name may share.
    names = list(dict.fromkeys([crew.memory_owner, identity]))
    earlier = earlier_stores(store)
    if crew.memory_owner != crew.identity:
        earlier = tuple(other for other in earlier if not has_namesake(other, crew.site.file))
    uses = []
    if own is not False and (shared := crew.memory or own is True):
        uses.append(_use(shared, [Owner(name) for name in names], fallback, store, earlier))
    if agent and isinstance(own, Memory) and own is not crew.memory:
        owners = [Owner(name, agent.role.strip()) for name in names]
        uses.append(_use(own, owners, agent.embedder or fallback, store, earlier))
    return uses


def _use(
    setting: Memory | bool, owners: list[Owner], embedder: object, store: str, earlier: Sequence[str]
) -> MemoryUse:
    """It saves as the first of `owners`, beside `store`. It also reads the others, and beside the `earlier` stores."""
    old = [retrieval.open_index(retrieval.beside(other)) for other in earlier]
    if not isinstance(setting, Memory):
        index = retrieval.open_index(retrieval.beside(store))
        return MemoryUse(_plain(), make_embedder(embedder), index, owners[0], dict.fromkeys([index, *old], owners))
    index, by_hand = setting.index_for(store), Owner(name=setting.name or "")
    owners = [by_hand] if setting.name else [*owners, by_hand]
    # What `remember` saved is where the memory was before any crew took it up.
    reads = {setting.index_for(None): [by_hand], index: owners}
    if not setting.storage:
        reads.update(dict.fromkeys(old, owners))
    return MemoryUse(setting, make_embedder(setting.embedder or embedder), index, owners[0], reads)


@cache
def _plain() -> Memory:
    return Memory()
