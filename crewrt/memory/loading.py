"""Finding, identifying and reading the documents that knowledge sources hold."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from crewrt.documents.formats import Format
from crewrt.documents.limits import check_size
from crewrt.documents.pieces import Piece, joined
from crewrt.documents.reader import read_document
from crewrt.errors import InputError
from crewrt.memory.records import digest, storable

FOLDER = "knowledge"
KEPT_CHARS = 50_000  # a text this short stays in the process, since it may go whole into every prompt


class Reading(NamedTuple):
    """How a source reads its files."""

    source: str
    """The name of its class."""
    kind: Format | None
    encoding: str | None
    chunking: tuple[int, int]


@dataclass(slots=True, eq=False)
class Document:
    """One string or file. `id` changes with anything that its passages depend on."""

    id: str
    name: str
    chunking: tuple[int, int]
    content_hash: str
    """Changes only with what it says."""
    text: str | None = None
    file: tuple[Path, str, Reading] | None = field(default=None, repr=False)
    """Its path, the digest of its bytes and how it is read."""

    def pieces(self) -> list[Piece]:
        """The text in pieces that each have their location. This blocks."""
        if self.file is None:
            return [Piece(self.text or "")]
        path, expected, reading = self.file
        try:
            data = path.read_bytes()
        except OSError as error:
            raise _unreadable(path, error) from None
        if hashlib.sha256(data).hexdigest() != expected:
            raise InputError(f"The knowledge file {path} changed while it was being read. Try again.")
        pieces = read_document(data, str(path), encoding=reading.encoding, kind=reading.kind)
        if not pieces:
            raise InputError(f"The knowledge file {path} has no text. Fill it, or remove it from knowledge_sources.")
        return pieces

    def read(self) -> str:
        """The text. This blocks."""
        if self.text is not None:
            return self.text
        text = storable(joined(self.pieces()))
        if len(text) <= KEPT_CHARS:
            self.text = text
        return text


@lru_cache(maxsize=64)
def string_document(content: str, name: str, chunking: tuple[int, int]) -> Document:
    return Document(digest(content, name, chunking), name, chunking, digest(content), storable(content).strip())


def file_document(given: Path, reading: Reading) -> Document:
    """The file as it is now, from under `knowledge/` or else the working folder. This blocks."""
    # Folders above the file may be private, and would be sent to the model.
    name = given.name
    if not given.is_absolute():
        name = given.as_posix()
    places = list(dict.fromkeys([Path(FOLDER, given).absolute(), given.absolute()]))
    for path in places:
        try:
            if path.exists():
                return _hashed_file(path, name, reading, _version(path))
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
    raise InputError(
        f"The knowledge file {given} does not exist. Looked for {' and '.join(map(str, places))}. "
        "To give text and not a path, use StringKnowledgeSource(content=...)."
    )


def _version(path: Path) -> tuple[int, ...]:
    """What changes when the file does. Raises ValueError if it cannot be knowledge."""
    if not path.is_file():
        raise ValueError("it is not a file. Name each file in file_paths")
    stat = path.stat()
    check_size(stat.st_size, str(path))
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


@lru_cache(maxsize=2048)
def _hashed_file(path: Path, name: str, reading: Reading, version: object) -> Document:
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    said = digest(content, reading.encoding)
    return Document(digest(content, name, reading), name, reading.chunking, said, None, (path, content, reading))


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(f"The knowledge file {path} cannot be read: {getattr(cause, 'strerror', None) or cause}.")
