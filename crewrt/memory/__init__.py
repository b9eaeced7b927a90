"""Memory between runs, and knowledge from the user's files."""

from typing import TYPE_CHECKING

from crewrt.memory.collection import Knowledge, KnowledgeConfig
from crewrt.memory.memories import Memory
from crewrt.memory.sources import (
    BaseKnowledgeSource,
    CrewDoclingSource,
    CSVKnowledgeSource,
    ExcelKnowledgeSource,
    FileKnowledgeSource,
    JSONKnowledgeSource,
    PDFKnowledgeSource,
    StringKnowledgeSource,
    TextFileKnowledgeSource,
)

if TYPE_CHECKING:
    from crewrt.memory.records import MemoryMatch, MemoryRecord

__all__ = [
    "BaseKnowledgeSource",
    "CSVKnowledgeSource",
    "CrewDoclingSource",
    "ExcelKnowledgeSource",
    "FileKnowledgeSource",
    "JSONKnowledgeSource",
    "Knowledge",
    "KnowledgeConfig",
    "Memory",
    "MemoryMatch",
    "MemoryRecord",
    "PDFKnowledgeSource",
    "StringKnowledgeSource",
    "TextFileKnowledgeSource",
]

if not TYPE_CHECKING:  # hidden, so that type checkers still catch a misspelt import

    def __getattr__(name: str) -> type:
        """The classes of results load on first use, since every program imports this package."""
        if name not in ("MemoryMatch", "MemoryRecord"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from crewrt.memory import records

        return getattr(records, name)
