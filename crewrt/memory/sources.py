"""The knowledge that users give to a crew or an agent, and how each kind becomes text."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, field_validator

from crewrt.documents.files import utf8_text
from crewrt.documents.pdf import pdf_text
from crewrt.errors import InputError
from crewrt.memory.records import CHUNK_OVERLAP, CHUNK_SIZE, digest, storable
from crewrt.validation import Definition

FOLDER = "knowledge"
MAX_FILE_BYTES = 200 << 20
KEPT_CHARS = 50_000  # a text this short stays in the process, since it may go whole into every prompt


@dataclass(slots=True, eq=False)
class Document:
    """One string or file. `id` changes with anything that its passages depend on."""

    id: str
    name: str
    chunking: tuple[int, int]
    text: str | None = None
    file: "tuple[Path, str, type[FileKnowledgeSource]] | None" = field(default=None, repr=False)
    """Its path, the digest of its bytes and its kind."""

    def read(self) -> str:
        """The text. This blocks."""
        if self.text is not None:
            return self.text
        assert self.file
        path, expected, kind = self.file
        try:
            data = path.read_bytes()
            if hashlib.sha256(data).hexdigest() != expected:
                raise InputError(f"The knowledge file {path} changed while it was being read. Try again.")
            text = storable(kind.extract(data, str(path))).strip()
        except InputError:
            raise
        except json.JSONDecodeError as error:
            raise _unreadable(path, f"it is not valid JSON ({error})") from None
        except (OSError, ValueError, RecursionError) as error:
            raise _unreadable(path, error) from None
        if not text:
            raise InputError(f"The knowledge file {path} has no text. Fill it, or remove it from knowledge_sources.")
        if len(text) <= KEPT_CHARS:
            self.text = text
        return text


class BaseKnowledgeSource(Definition):
    """Text that agents can draw on. It is searched in passages of about `chunk_size` characters."""

    chunk_size: int = Field(default=CHUNK_SIZE, ge=50)
    chunk_overlap: int = Field(default=CHUNK_OVERLAP, ge=0)

    _ignored: ClassVar = frozenset({"metadata", "collection_name"})

    def documents(self) -> list[Document]:
        """What it holds now. This blocks."""
        raise NotImplementedError


class StringKnowledgeSource(BaseKnowledgeSource):
    """Some text. Its passages cite `name`."""

    content: str = Field(pattern=r"\S")
    name: str = "provided text"

    def documents(self) -> list[Document]:
        return [_string(self.content, self.name, (self.chunk_size, self.chunk_overlap))]


class FileKnowledgeSource(BaseKnowledgeSource):
    """Files. A relative path is looked for under `knowledge/`, then in the working folder."""

    file_paths: list[Path] = Field(min_length=1)

    _spellings: ClassVar = {"file_path": "file_paths"}

    @field_validator("file_paths", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | os.PathLike) else value

    @staticmethod
    def extract(data: bytes, name: str) -> str:
        """The text in a file's bytes."""
        text = utf8_text(data, name).replace("\r", "\n")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text. Save it as UTF-8")
        return text

    def documents(self) -> list[Document]:
        return [self._document(path.expanduser()) for path in self.file_paths]

    def _document(self, given: Path) -> Document:
        places = list(dict.fromkeys([Path(FOLDER, given).absolute(), given.absolute()]))
        for path in places:
            try:
                if path.exists():
                    if not path.is_file():
                        raise ValueError("it is not a file. Name each file in file_paths")
                    if (stat := path.stat()).st_size > MAX_FILE_BYTES:
                        raise ValueError(f"it is over {MAX_FILE_BYTES >> 20} MB. Split it")
                    # Folders above the file may be private, and would be sent to the model.
                    name = given.name if given.is_absolute() else given.as_posix()
                    version = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
                    return _file(path, name, type(self), (self.chunk_size, self.chunk_overlap), version)
            except (OSError, ValueError) as error:
                raise _unreadable(path, error) from None
        raise InputError(f"The knowledge file {given} does not exist. Looked for {' and '.join(map(str, places))}.")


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


@lru_cache(maxsize=64)
def _string(content: str, name: str, chunking: tuple[int, int]) -> Document:
    return Document(digest(content, name, chunking), name, chunking, storable(content).strip())


@lru_cache(maxsize=2048)
def _file(
    path: Path, name: str, kind: type[FileKnowledgeSource], chunking: tuple[int, int], version: object
) -> Document:
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return Document(digest(content, name, kind.__name__, chunking), name, chunking, None, (path, content, kind))


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(f"The knowledge file {path} cannot be read: {getattr(cause, 'strerror', None) or cause}.")
