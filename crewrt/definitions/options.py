"""Small values that configure a crew."""

from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from crewrt.errors import DefinitionError
from crewrt.validation import Definition


class Process(StrEnum):
    """Who works the tasks: each its own agent, or a manager who delegates."""

    sequential = "sequential"
    """The tasks run in order, each worked by its own agent."""
    hierarchical = "hierarchical"
    """A manager takes each task and delegates the work to the crew's agents."""


class Budget(Definition):
    """The most that one run may spend. No request starts once a limit is reached."""

    tokens: PositiveInt | None = Field(default=None, description="Prompt and completion tokens together.")
    requests: PositiveInt | None = Field(default=None, description="Model calls that get a reply.")
    usd: PositiveFloat | None = Field(default=None, description="US dollars, for models whose price is known.")

    @classmethod
    def _stray(cls, key: str, value: Any, known: dict[str, Any]) -> None:
        raise DefinitionError(f"Budget has no limit {key!r}. Its limits are tokens, requests and usd.")


class CheckpointConfig(Definition):
    """CrewAI's way to name a run to resume, and a store."""

    restore_from: str | Path | None = Field(default=None, description="The id of the run to resume.")
    location: str | Path | None = Field(  # hidden, since a URL may hold a password
        default=None, repr=False, exclude=True, description="The store's folder, file or URL."
    )

    _ignored: ClassVar[frozenset[str]] = frozenset({"on_events", "provider", "max_checkpoints"})

    @property
    def store(self) -> str | Path | None:
        """The store that `location` names. A folder stands for the `runs.db` in it."""
        if self.location is None or "://" in str(self.location):
            return self.location
        return Path(self.location) if Path(self.location).suffix else Path(self.location, "runs.db")
