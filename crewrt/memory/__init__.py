"""Memory between runs, and knowledge from the user's files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crewrt.memory.base_source import BaseKnowledgeSource
from crewrt.memory.collection import Knowledge, KnowledgeConfig
from crewrt.memory.memories import Memory

if TYPE_CHECKING:
    from crewrt.memory.records import MemoryMatch, MemoryRecord
    from crewrt.memory.sources import (
        CrewDoclingSource,
        CSVKnowledgeSource,
        ExcelKnowledgeSource,
        FileKnowledgeSource,
        JSONKnowledgeSource,
        PDFKnowledgeSource,
        StringKnowledgeSource,
        TextFileKnowledgeSource,
    )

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

    def __getattr__(name: str) -> Any:
        """The kinds of source and the classes of results load on first use, since every program imports this."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "sources" if name.endswith("Source") else "records"
        return getattr(import_module(f"{__name__}.{home}"), name)

    def __dir__() -> list[str]:
        return __all__
