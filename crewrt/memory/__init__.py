"""Memory between runs, and knowledge from the user's files."""

from crewrt.memory.memories import Memory
from crewrt.memory.records import MemoryMatch, MemoryRecord
from crewrt.memory.sources import (
    BaseKnowledgeSource,
    CSVKnowledgeSource,
    JSONKnowledgeSource,
    PDFKnowledgeSource,
    StringKnowledgeSource,
    TextFileKnowledgeSource,
)

__all__ = [
    "BaseKnowledgeSource",
    "CSVKnowledgeSource",
    "JSONKnowledgeSource",
    "Memory",
    "MemoryMatch",
    "MemoryRecord",
    "PDFKnowledgeSource",
    "StringKnowledgeSource",
    "TextFileKnowledgeSource",
]
