"""Finding, identifying and reading the documents that knowledge sources hold."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from crewrt.errors import InputError
from crewrt.memory.records import digest, storable
from crewrt.memory.sources import FileKnowledgeSource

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
    file: tuple[Path, str, type[FileKnowledgeSource]] | None = field(default=None, repr=False)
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


@lru_cache(maxsize=64)
def string_document(content: str, name: str, chunking: tuple[int, int]) -> Document:
    return Document(digest(content, name, chunking), name, chunking, storable(content).strip())


def file_document(given: Path, kind: type[FileKnowledgeSource], chunking: tuple[int, int]) -> Document:
    """The file as it is now, from under `knowledge/` or else the working folder. This blocks."""
    # Folders above the file may be private, and would be sent to the model.
    name = given.name
    if not given.is_absolute():
        name = given.as_posix()
    places = list(dict.fromkeys([Path(FOLDER, given).absolute(), given.absolute()]))
    for path in places:
        try:
            if path.exists():
                return _hashed_file(path, name, kind, chunking, _version(path))
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
    raise InputError(f"The knowledge file {given} does not exist. Looked for {' and '.join(map(str, places))}.")


def _version(path: Path) -> tuple[int, ...]:
    """What changes when the file does. Raises ValueError if it cannot be knowledge."""
    if not path.is_file():
        raise ValueError("it is not a file. Name each file in file_paths")
    stat = path.stat()
    if stat.st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is over {MAX_FILE_BYTES >> 20} MB. Split it")
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


@lru_cache(maxsize=2048)
def _hashed_file(
    path: Path, name: str, kind: type[FileKnowledgeSource], chunking: tuple[int, int], version: object
) -> Document:
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return Document(digest(content, name, kind.__name__, chunking), name, chunking, None, (path, content, kind))


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(f"The knowledge file {path} cannot be read: {getattr(cause, 'strerror', None) or cause}.")
