"""What every source of knowledge has. Every program imports this, so the kinds are apart, in `sources`."""

import os
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from crewrt.memory.settings import CHUNK_OVERLAP, CHUNK_SIZE
from crewrt.validation import Definition

if TYPE_CHECKING:
    from crewrt.memory.loading import Document


class BaseKnowledgeSource(Definition):
    """Text that agents can draw on. If it is too long for a prompt, it is searched in passages."""

    chunk_size: int = Field(default=CHUNK_SIZE, ge=50, description="About how many characters a passage has.")
    chunk_overlap: int = Field(
        default=CHUNK_OVERLAP, ge=0, description="About how many characters a passage repeats from the one before."
    )

    _ignored: ClassVar = frozenset({"metadata", "collection_name"})

    def documents(self) -> "list[Document]":
        """Read the source, and return its documents as they are now. This blocks."""
        raise NotImplementedError


def as_source(value: Any) -> Any:
    """A path as a knowledge source. Anything else is checked at the kickoff."""
    if isinstance(value, str | os.PathLike):
        from crewrt.memory.sources import FileKnowledgeSource, as_path

        return FileKnowledgeSource(file_paths=[as_path(os.fspath(value))])
    return value
