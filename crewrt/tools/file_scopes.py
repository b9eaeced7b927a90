"""Which `memory_scope` an output file belongs to. A mark beside the file says so, to any process."""

import hashlib
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from io import BufferedReader
from pathlib import Path

MARKS = ".crewrt-scopes"

current_scope: ContextVar[str | None] = ContextVar("memory_scope", default=None)
"""Set by the runtime for the whole of a run."""


_placing = threading.Lock()


def write_whole(path: Path, data: bytes, *, replace: bool = True, look: Callable[[], None] | None = None) -> None:
    """Put the file in place in one step, as the current scope's. This blocks.

    `look` is called just before, and sees the very file that will be replaced.
    """
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with _one_at_a_time(path.parent):
            if look:
                look()
            _mark(path, data)
            if replace:
                draft.replace(path)
            else:
                _create(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Keep out this process's other writers, and other processes' too where a folder can be locked."""
    with _placing, ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child may have a copy of it
        yield


def _create(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # unlike a rename, it fails if another process has taken the name
    except FileExistsError:
        raise
    except OSError:  # the file system has no hard links
        draft.rename(path)


def _mark(path: Path, data: bytes) -> None:
    """Note that the current scope is about to write `data` to `path`. With no scope, anyone may read it."""
    scope, file = current_scope.get(), path.parent / MARKS / path.name
    if scope is not None or file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(_seal(scope, hashlib.sha256(data).digest()))


def may_read(path: Path, opened: BufferedReader) -> bool:
    """A mark holds for one content, so that when two scopes write a path at once, neither gets the other's."""
    if not _is_marked(path):
        return True
    opened.seek(0)
    content = hashlib.file_digest(opened, "sha256").digest()
    return allows(read_mark(path), content)


def read_mark(path: Path) -> bytes | None:
    try:
        with open(_mark_of(path), "rb") as mark:
            return mark.read()
    except FileNotFoundError:
        return None


def allows(mark: bytes | None, content: bytes) -> bool:
    """Whether the current scope may have the content with this SHA-256, from a file with this mark."""
    return mark in (None, _seal(current_scope.get(), content), _seal(None, content))


def is_in_scope(path: Path) -> bool:
    """As `may_read`, for a file that is not open."""
    if not _is_marked(path):
        return True
    try:
        with path.open("rb") as file:
            return may_read(path, file)
    except OSError:
        return False


def _is_marked(path: Path) -> bool:
    try:
        os.stat(_mark_of(path))
    except FileNotFoundError:  # any other failure must not pass for the lack of a mark
        return False
    return True


def _mark_of(path: Path) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, MARKS, name)


def _seal(scope: str | None, content: bytes) -> bytes:
    return hashlib.sha256(content + (scope or "").encode()).hexdigest().encode()
