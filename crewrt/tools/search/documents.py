"""A file, a page or a text, cut into passages that each say where they are from."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path, PurePath

from crewrt.documents import limits
from crewrt.documents.formats import Format
from crewrt.documents.pieces import Piece
from crewrt.documents.reader import read_document
from crewrt.errors import InputError, ToolError
from crewrt.memory import words
from crewrt.memory.records import Hit, Passage, storable
from crewrt.memory.settings import CHUNK_OVERLAP, CHUNK_SIZE
from crewrt.tools.builtin.credentials import credentials_error, holds_credentials
from crewrt.tools.builtin.run_files import OPENING, is_database, kind_of_record
from crewrt.tools.file_scopes import allows, read_mark

_FIRST_ROW = 20_000  # characters


@dataclass(slots=True, eq=False)
class Document:
    name: str
    passages: list[Passage]
    """Emptied once they are in the index."""
    size: int = 0
    file: tuple[Path, bytes] | None = None
    """Its path, and the digest of what was read there."""
    mark: bytes | None = None
    """The scope's mark that the file last had."""
    id: str = field(default_factory=lambda: os.urandom(12).hex())

    def is_in_scope(self) -> bool:
        """Asked at each search, since one tool serves the runs of every `memory_scope`. This blocks."""
        if self.file is None:
            return True
        path, content = self.file
        mark = read_mark(path)
        if mark is not None or (self.mark is not None and path.exists()):  # else it went with the file's folder
            self.mark = mark
        return allows(self.mark, content)


def cut(name: str, pieces: Iterable[Piece]) -> Document:
    """A passage is stored with its location as its first line, so none spans two pages or rows."""
    passages = []
    title = words.terms(PurePath(name).stem)
    for piece in pieces:
        place = " ".join(storable(str(piece.location)).split())
        context = title + words.terms(piece.location.sheet or piece.location.heading or "")
        for text in _parts(piece.text):
            passages.append(Passage(0, f"{place}\n{text}", " ".join(context + words.terms(text))))
    return Document(name, passages, sum(len(passage.text) for passage in passages))


def cite(hit: Hit) -> str:
    place, _, text = hit.text.partition("\n")
    return f"[Source: {', '.join(filter(None, (hit.about, place)))}]\n{text}"


def read_file(path: Path, name: str, kind: Format | None, encoding: str | None, *, guarded: bool) -> Document:
    """A `guarded` file is one that the tool's owner did not name. It is refused where FileReadTool would refuse it."""
    if is_database(path):
        raise ToolError(f"{name!r} is part of a database, and cannot be read.")
    limits.check_size(path.stat().st_size, name)
    data = path.read_bytes()
    if guarded and (record := kind_of_record(path, data[:OPENING].decode(errors="replace"))):
        raise ToolError(f"{name!r} holds {record}, which this tool may not read.")
    pieces = read_document(data, name, encoding=encoding, kind=kind)
    if not pieces:
        raise InputError(f"The file {name!r} has no text.")
    if guarded:
        # Reading takes the quotes out of JSON, and only reading gets at the text of a packed file.
        text = "\n".join(piece.text for piece in pieces)
        if any(holds_credentials(StringIO(each)) for each in (data.replace(b"\0", b"").decode("latin-1"), text)):
            raise credentials_error(name)
        if record := kind_of_record(path, pieces[0].text[:_FIRST_ROW]):
            raise ToolError(f"{name!r} holds {record}, which this tool may not read.")
    document = cut(name, pieces)
    document.file, document.mark = (path, hashlib.sha256(data).digest()), read_mark(path)
    return document


def _parts(text: str) -> Iterator[str]:
    for _, part in words.passages(storable(text), CHUNK_SIZE, CHUNK_OVERLAP):
        if part := part.strip():
            yield part
