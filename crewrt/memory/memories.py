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

    name: str | None = Field(
        default=None,
        min_length=1,
        description="A name under which crews share what they save; without one, each crew keeps its own.",
    )
    storage: str | Path | None = Field(
        default=None,
        repr=False,
        description='A file, a postgresql:// URL or "memory"; beside the run store if not set.',
    )
    embedder: SkipValidation[EmbedderSetting | None] = Field(
        default=None,
        repr=False,
        description="What turns texts into vectors for search by meaning; the crew's or agent's if not set.",
    )
    limit: int = Field(default=5, ge=1, description="The most recalled passages in a task's prompt.")
    max_chars: int = Field(default=4000, ge=1, description="The most recalled characters in a task's prompt.")
    read_only: bool = Field(default=False, description="Whether crews only recall from it, and save nothing to it.")
    relevance_weight: float = Field(
        default=0.7,
        ge=0,
        allow_inf_nan=False,
        description="How much the match with the query counts in ordering memories.",
    )
    recency_weight: float = Field(
        default=0.15, ge=0, allow_inf_nan=False, description="How much being recent counts in ordering memories."
    )
    importance_weight: float = Field(
        default=0.15, ge=0, allow_inf_nan=False, description="How much importance counts in ordering memories."
    )
    recency_half_life_days: float = Field(
        default=30, gt=0, description="The age in days at which a memory's recency counts half."
    )
    default_importance: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="The importance, from 0 to 1, of task outputs and of memories that are saved without one.",
    )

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
        """Save a memory, and return its record.

        Args:
            content: The text to save.
            scope: Whose memory it is, such as "user-42". Only a recall in the same scope finds it.
            categories: Labels that `recall` and `forget` can filter by.
            metadata: JSON values to keep with it, which `forget` can filter by.
            importance: From 0 to 1. The default is `default_importance`.
        """
        from crewrt.memory import operations

        return await operations.remember(self, content, scope, categories, metadata, importance)

    async def arecall(
        self, query: str, scope: str | None = None, categories: Sequence[str] | None = None, limit: int = 10
    ) -> "list[MemoryMatch]":
        """The memories that best match `query`, best first.

        Args:
            query: Any text.
            scope: The one scope to search. None searches the memories that have no scope.
            categories: Search only the memories that have any of these labels.
            limit: The most memories to return.
        """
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
        """Erase the memories that match every filter given, and return how many. At least one filter is needed.

        Args:
            scope: The scope to erase from. None looks in every scope.
            categories: Erase only the memories that have any of these labels.
            older_than: Erase only those saved before this time.
            metadata_filter: Erase only those whose metadata has all of these keys and values.
            record_ids: Erase only those with these ids.
        """
        from crewrt.memory import operations

        return await operations.forget(self, scope, categories, older_than, metadata_filter, record_ids)

    async def areset(self, scope: str | None = None) -> int:
        """Erase every memory, and return how many.

        Args:
            scope: The one scope to erase. None erases all of them.
        """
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
        """The blocking form of `aremember`."""
        return run_sync(partial(self.aremember, content, scope, categories, metadata, importance))

    def recall(
        self, query: str, scope: str | None = None, categories: Sequence[str] | None = None, limit: int = 10
    ) -> "list[MemoryMatch]":
        """The blocking form of `arecall`."""
        return run_sync(partial(self.arecall, query, scope, categories, limit))

    def forget(
        self,
        scope: str | None = None,
        categories: Sequence[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: Mapping[str, Any] | None = None,
        record_ids: Sequence[str] | None = None,
    ) -> int:
        """The blocking form of `aforget`."""
        return run_sync(partial(self.aforget, scope, categories, older_than, metadata_filter, record_ids))

    def reset(self, scope: str | None = None) -> int:
        """The blocking form of `areset`."""
        return run_sync(partial(self.areset, scope))

    @property
    def weights(self) -> "Weights":
        """How this memory orders its matches."""
        from crewrt.memory.ranking import Weights

        return Weights(self.relevance_weight, self.recency_weight, self.importance_weight, self.recency_half_life_days)

    def index_for(self, store: str | None) -> "Index":
        """The index that a crew with this run store uses. Direct calls reach it too from then on.

        Args:
            store: The location of the crew's run store, or None for the default one.
        """
        from crewrt.memory import operations

        return operations.index_for(self, store)
