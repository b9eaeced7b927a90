"""The files that an evaluation's runs read, such as a prompt or a project's YAML. A change to one is a new version."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any

from crewrt.evaluation.code import is_library_file
from crewrt.isolation import current_isolation

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_LARGEST_HASHED = 32 * 2**20
_CHANGES = {"os.rename": 2, "os.remove": 1}
"""Audit events, with how many of their first arguments are paths."""


def content_of(path: str | PurePath) -> str | None:
    """A digest of a file, or None if there is no such file. This blocks."""
    with suppress(OSError, ValueError):
        file = Path(path)
        if file.is_file():
            facts = file.stat()
            if facts.st_size > _LARGEST_HASHED:
                return f"{facts.st_size}:{facts.st_mtime_ns}"
            return sha256(file.read_bytes()).hexdigest()[:24]
    return None


class ReadFiles:
    """A file that the runs also write, such as a log or a cache, is their product and does not count."""

    def __init__(self, contents: dict[str, str | None], written: Collection[str]) -> None:
        self.contents, self.written = contents, set(written)
        self.has_news = False
        self._read: set[str] = set()
        _listen()

    def note(self, path: str, *, is_written: bool) -> None:
        known = self.written if is_written else self._read
        if path not in known:
            known.add(path)
            self.has_news = True

    def catch_up(self) -> None:
        """Digest those that have been read for the first time. This blocks."""
        self.has_news = False
        read = self._read.union(self.contents).difference(self.written)
        self.contents = {path: self.contents[path] if path in self.contents else content_of(path) for path in read}

    def refresh(self) -> list[str]:
        """Digest them all again, and give those that have changed. This blocks."""
        before, self.contents = self.contents, {path: content_of(path) for path in self.contents}
        return [path for path in before if before[path] != self.contents[path]]


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so a process gets one, which does nothing outside an evaluation."""
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" and event not in _CHANGES:
        return
    files: ReadFiles | None = getattr(current_isolation(), "files", None)
    if files is None or sys._getframe(1).f_globals.get("__name__") == "tokenize":  # source text, as for a traceback
        return
    is_written = event != "open" or bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    for given in arguments[: _CHANGES.get(event, 1)]:
        if isinstance(given, str | bytes | os.PathLike) and _is_users(path := os.path.abspath(os.fsdecode(given))):
            if not path.endswith(".pyc"):
                files.note(path, is_written=is_written)
            elif not is_written:
                source = Path(path).parent.with_name(Path(path).name.partition(".")[0] + ".py")
                files.note(str(source), is_written=False)


def _is_users(path: str) -> bool:
    """Hidden files are settings and caches, unless the working folder is among them."""
    if is_library_file(path) or path.startswith(_SYSTEM):
        return False
    return f"{os.sep}." not in path.removeprefix(os.getcwd())
