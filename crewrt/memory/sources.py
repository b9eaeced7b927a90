"""The kinds of knowledge that users give to a crew or an agent. Defining one imports no reader."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, field_validator

from crewrt.documents.formats import Format
from crewrt.errors import DefinitionError
from crewrt.memory.base_source import BaseKnowledgeSource
from crewrt.validation import as_list

if TYPE_CHECKING:
    from crewrt.memory.loading import Document


class StringKnowledgeSource(BaseKnowledgeSource):
    """Text that is given as a string."""

    content: str = Field(pattern=r"\S", description="The text.")
    name: str = Field(default="provided text", description="What the text's passages cite as their source.")

    def documents(self) -> "list[Document]":
        from crewrt.memory.loading import string_document

        return [string_document(self.content, self.name, (self.chunk_size, self.chunk_overlap))]


class FileKnowledgeSource(BaseKnowledgeSource):
    """Files in any format that crewrt reads. A plain path in `knowledge_sources` becomes one of these."""

    file_paths: list[Path] = Field(
        min_length=1,
        description="The files, with a relative path looked for under `knowledge/`, then in the working folder.",
    )

    encoding: str | None = Field(
        default=None, description="The encoding of text files that are not UTF-8 and have no byte order mark."
    )

    _spellings: ClassVar = {"file_path": "file_paths"}
    _format: ClassVar[Format | None] = None
    """How its text files are read, if not by their suffixes."""

    @field_validator("file_paths", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [as_path(path) if isinstance(path, str) else path for path in as_list(value)]

    def documents(self) -> "list[Document]":
        from crewrt.memory.loading import Reading, file_document

        reading = Reading(type(self).__name__, self._format, self.encoding, (self.chunk_size, self.chunk_overlap))
        return [file_document(path.expanduser(), reading) for path in self.file_paths]


class TextFileKnowledgeSource(FileKnowledgeSource):
    """Plain text or Markdown files."""

    _format = "markdown"


class PDFKnowledgeSource(FileKnowledgeSource):
    """PDF files that have a text layer, with what was typed into their forms. Needs the `pdf` extra."""

    _format = "pdf"


class CSVKnowledgeSource(FileKnowledgeSource):
    """Tables. Each row becomes a line that names its columns, so that it makes sense in any passage."""

    _format = "csv"


class JSONKnowledgeSource(FileKnowledgeSource):
    """JSON or JSON Lines files. Each object becomes a line that says where in the file it is."""

    _format = "json"


class ExcelKnowledgeSource(FileKnowledgeSource):
    """Workbooks. Every sheet is read as a table, with its dates and its formulas' saved values."""


class CrewDoclingSource(FileKnowledgeSource):
    """Word, PowerPoint, HTML and any other files that crewrt reads. Needs the `office` extra, and not Docling."""


def as_path(value: str) -> Path:
    if value.startswith(("http://", "https://")):
        raise DefinitionError(
            f"A knowledge source does not fetch a web address. Save {value} and give its path, "
            "or give the agent a WebsiteSearchTool for it."
        )
    return Path(value)
