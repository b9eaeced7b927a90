"""`Memory`: what it is configured with, and the calls that users make on it directly.

Every program imports this class, so the work behind its methods is in `operations`, imported on first use.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, SkipValidation, field_validator, model_validator

from crewrt.concurrency import run_sync
from crewrt.errors import DefinitionError
from crewrt.memory.settings import EmbedderSetting
from crewrt.validation import Definition

if TYPE_CHECKING:
    from crewrt.memory.index import Index
    from crewrt.memory.ranking import Weights
    from crewrt.memory.records import MemoryMatch, MemoryRecord


class Memory(Definition):
    """What agents and users have saved, and how it is recalled.

    Give it to a crew or an agent as `memory=`, or call it directly:

        memory = Memory()
        memory.remember("Ada prefers short answers.", scope="user-42")
        memory.recall("How long should answers be?", scope="user-42")
    """

    name: str | None = Field(default=None, min_length=1)
    """Crews share what they save in memories of the same name. Without one, each crew keeps its own."""
    storage: str | Path | None = Field(default=None, repr=False)
    """A file, or "memory". The default is beside the run store."""
    embedder: SkipValidation[EmbedderSetting | None] = Field(default=None, repr=False)
    limit: int = Field(default=5, ge=1)
    """How many memories a task's prompt gets."""
    max_chars: int = Field(default=4000, ge=1)
    """How much room they get."""
    read_only: bool = False
    """Crews recall from it, and save nothing to it."""
    relevance_weight: float = Field(default=0.7, ge=0, allow_inf_nan=False)
    recency_weight: float = Field(default=0.15, ge=0, allow_inf_nan=False)
    importance_weight: float = Field(default=0.15, ge=0, allow_inf_nan=False)
    recency_half_life_days: float = Field(default=30, gt=0)
    default_importance: float = Field(default=0.5, ge=0, le=1)

    _spellings: ClassVar = {"semantic_weight": "relevance_weight", "store": "storage"}
    _unsupported: ClassVar = {"root_scope": "Use Memory(name=...), or kickoff(memory_scope=...)."}
    # These tune model calls that are not made here.
    _ignored: ClassVar = frozenset(
        {"llm", "consolidation_threshold", "consolidation_limit", "confidence_threshold_high"}
        | {"confidence_threshold_low", "complex_query_threshold", "exploration_budget", "query_analysis_threshold"}
    )

    @field_validator("embedder")
    @classmethod
    def _check_embedder(cls, value: EmbedderSetting | None) -> EmbedderSetting | None:
        if value is not None:
            from crewrt.memory.embedders import make_embedder

            make_embedder(value)
        return value

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if not self.relevance_weight + self.recency_weight + self.importance_weight:
            raise DefinitionError("Memory: relevance_weight, recency_weight and importance_weight cannot all be 0.")
        return self

    async def aremember(
        self,
        content: str,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        importance: float | None = None,
    ) -> "MemoryRecord":
        """Save `content`. `importance` is from 0 to 1, and `metadata` must be JSON."""
        from crewrt.memory import operations

        return await operations.remember(self, content, scope, categories, metadata, importance)

    async def arecall(
        self, query: str, scope: str | None = None, categories: Sequence[str] | None = None, limit: int = 10
    ) -> "list[MemoryMatch]":
        """The memories in exactly `scope` that best match `query`, best first, from any of `categories` if given."""
        from crewrt.memory import operations

        return await operations.recall(self, query, scope, categories, limit)

    async def aforget(
        self,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: Mapping[str, Any] | None = None,
        record_ids: Sequence[str] | None = None,
    ) -> int:
        """Erase the memories that match every filter given, and count them. With no `scope`, in every scope."""
        from crewrt.memory import operations

        return await operations.forget(self, scope, categories, older_than, metadata_filter, record_ids)

    async def areset(self, scope: str | None = None) -> int:
        """Erase every memory, or every one in `scope`, and count them."""
        from crewrt.memory import operations

        return await operations.erase(self, scope, None)

    def remember(
        self,
        content: str,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        importance: float | None = None,
    ) -> "MemoryRecord":
        """`aremember`, blocking."""
        return run_sync(partial(self.aremember, content, scope, categories, metadata, importance))

    def recall(
        self, query: str, scope: str | None = None, categories: Sequence[str] | None = None, limit: int = 10
    ) -> "list[MemoryMatch]":
        """`arecall`, blocking."""
        return run_sync(partial(self.arecall, query, scope, categories, limit))

    def forget(
        self,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: Mapping[str, Any] | None = None,
        record_ids: Sequence[str] | None = None,
    ) -> int:
        """`aforget`, blocking."""
        return run_sync(partial(self.aforget, scope, categories, older_than, metadata_filter, record_ids))

    def reset(self, scope: str | None = None) -> int:
        """`areset`, blocking."""
        return run_sync(partial(self.areset, scope))

    @property
    def weights(self) -> "Weights":
        """How this memory orders its matches."""
        from crewrt.memory.ranking import Weights

        return Weights(self.relevance_weight, self.recency_weight, self.importance_weight, self.recency_half_life_days)

    def index_for(self, store: str | None) -> "Index":
        """The index that a crew with this run store uses. Direct calls reach it too from then on."""
        from crewrt.memory import operations

        return operations.index_for(self, store)
