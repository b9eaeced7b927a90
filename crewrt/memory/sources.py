"""The knowledge that users give to a crew or an agent, and how each kind becomes text.

Every program imports these classes, so each imports what it reads with only when it is used.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, field_validator

from crewrt.documents.files import utf8_text
from crewrt.documents.pdf import pdf_text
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
        """What it holds now. This blocks."""
        raise NotImplementedError


class StringKnowledgeSource(BaseKnowledgeSource):
    """Text that is given as a string."""

    content: str = Field(pattern=r"\S", description="The text.")
    name: str = Field(default="provided text", description="What the text's passages cite as their source.")

    def documents(self) -> "list[Document]":
        from crewrt.memory.loading import string_document

        return [string_document(self.content, self.name, (self.chunk_size, self.chunk_overlap))]


class FileKnowledgeSource(BaseKnowledgeSource):
    """What every source that reads files takes."""

    file_paths: list[Path] = Field(
        min_length=1,
        description="The files, with a relative path looked for under `knowledge/`, then in the working folder.",
    )

    _spellings: ClassVar = {"file_path": "file_paths"}

    @field_validator("file_paths", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            return [value]
        return value

    @staticmethod
    def extract(data: bytes, name: str) -> str:
        """The text in a file's bytes.

        Args:
            data: The file's content.
            name: What to call the file in an error.
        """
        text = utf8_text(data, name).replace("\r", "\n")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text. Save it as UTF-8")
        return text

    def documents(self) -> "list[Document]":
        from crewrt.memory.loading import file_document

        chunking = (self.chunk_size, self.chunk_overlap)
        return [file_document(path.expanduser(), type(self), chunking) for path in self.file_paths]


class TextFileKnowledgeSource(FileKnowledgeSource):
    """Plain text or Markdown files."""


class PDFKnowledgeSource(FileKnowledgeSource):
    """PDF files that have a text layer. Needs the `pdf` extra."""

    @staticmethod
    def extract(data: bytes, name: str) -> str:
        return pdf_text(data, name)


class CSVKnowledgeSource(FileKnowledgeSource):
    """Tables. Each row becomes a line that names its columns, so that it makes sense in any passage."""

    @staticmethod
    def extract(data: bytes, name: str) -> str:
        from crewrt.documents.table_text import table_text

        return table_text(FileKnowledgeSource.extract(data, name), name)


class JSONKnowledgeSource(FileKnowledgeSource):
    """JSON or JSON Lines files. Each object becomes a line that says where in the file it is."""

    @staticmethod
    def extract(data: bytes, name: str) -> str:
        from crewrt.documents.json_text import json_text

        return json_text(FileKnowledgeSource.extract(data, name))
