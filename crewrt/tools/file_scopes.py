"""Which `memory_scope` an output file belongs to. A mark beside the file says so, to any process."""

import hashlib
from contextvars import ContextVar
from io import BufferedReader
from pathlib import Path

MARKS = ".crewrt-scopes"

current_scope: ContextVar[str | None] = ContextVar("memory_scope", default=None)
"""Set by the runtime for the whole of a run."""


def mark(path: Path, data: bytes) -> None:
    """Note that the current scope is about to write `data` to `path`. With no scope, anyone may read it."""
    scope, file = current_scope.get(), path.parent / MARKS / path.name
    if scope is not None or file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(_seal(scope, hashlib.sha256(data).digest()))


def may_read(path: Path, opened: BufferedReader) -> bool:
    """A mark holds for one content, so that when two scopes write a path at once, neither gets the other's."""
    try:
        seal = (path.parent / MARKS / path.name).read_bytes()
    except FileNotFoundError:
        return True
    opened.seek(0)
    content = hashlib.file_digest(opened, "sha256").digest()
    return seal in (_seal(current_scope.get(), content), _seal(None, content))


def _seal(scope: str | None, content: bytes) -> bytes:
    return hashlib.sha256(content + (scope or "").encode()).hexdigest().encode()
