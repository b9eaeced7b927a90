"""The files and folders that an evaluation's runs read, such as a prompt. A change to one is a new version."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any

from crewrt.evaluation.code import is_library_file
from crewrt.isolation import current_isolation
from crewrt.journal.places import digest
from crewrt.store.location import FOLDER

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_LARGEST_HASHED = 32 * 2**20
_PROJECT = "<project>"
_LISTINGS = ("os.listdir", "os.scandir")
_CHANGES = ("os.rename", "os.remove")
_EVENTS = dict.fromkeys(("open", *_LISTINGS, *_CHANGES), 1) | {"os.rename": 2}
"""Audit events, with how many of their first arguments are paths."""
_SEARCHERS = re.compile(r".*importlib|pkgutil|crewrt\.(project|store)")
"""The modules that list a folder only to find something in it, so that a new file of cases beside it is no change."""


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


def _state_of(path: str) -> str | None:
    """A digest of a folder's names, or of a file."""
    try:
        return digest(sorted(ascii(name) for name in os.listdir(path) if not name.startswith((".", "__pycache__"))))
    except (OSError, ValueError):
        return content_of(path)


class ReadFiles:
    """A file that the runs also write, such as a log or a cache, is their product and does not count.

    Files are named from the `project` or the working folder, so that a copy of a project looks at its own.
    """

    def __init__(
        self, project: str, contents: Mapping[str, str | None], written: Iterable[str], ignored: Iterable[str]
    ) -> None:
        self._project, self._here, self._ignored = project, os.getcwd(), set(ignored)
        self.contents, self.written = dict(contents), set(written)
        self.has_news = False
        self._read = set(contents)
        _listen()

    def note(self, given: str, *, is_written: bool) -> None:
        name = os.path.normpath(given)
        path = os.path.abspath(name)
        if path in self._ignored or not self._is_users(path):
            return
        if os.path.isabs(name) or os.getcwd() != self._here:
            name = os.path.join(_PROJECT, os.path.relpath(path, self._project))
        known = self.written if is_written else self._read
        if name not in known:
            known.add(name)
            self.has_news = True

    def catch_up(self) -> None:
        """Digest those that have been read for the first time. This blocks."""
        self.has_news = False
        products = {self._path(name) for name in self.written.copy()}
        products |= {os.path.dirname(path) for path in products}
        self.contents = {
            name: self.contents[name] if name in self.contents else _state_of(path)
            for name in self._read.copy()
            if (path := self._path(name)) not in products
        }

    def have_changed(self) -> bool:
        """This blocks."""
        return any(_state_of(self._path(name)) != state for name, state in self.contents.items())

    def _path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._here, name.replace(_PROJECT, self._project, 1)))

    def _is_users(self, path: str) -> bool:
        """Outside the project, hidden files are other programs' settings and caches."""
        if is_library_file(path + os.sep) or FOLDER in path.split(os.sep):
            return False
        if path.startswith((self._project + os.sep, self._here + os.sep)):
            return f"{os.sep}.cache{os.sep}" not in path.removeprefix(self._project)
        return not path.startswith(_SYSTEM) and f"{os.sep}." not in path


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so a process gets one, which does nothing outside an evaluation."""
    sys.addaudithook(_hear)


def _caller() -> str:
    """The module that raised the event that is being heard, or that had it done by the standard library's helpers."""
    frame = sys._getframe(2)
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("os", "glob", "pathlib"):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    files: ReadFiles | None = getattr(current_isolation(), "files", None)
    if files is None:
        return
    caller = _caller()
    if caller == "tokenize" or (event in _LISTINGS and _SEARCHERS.match(caller)):  # tokenize reads for a traceback
        return
    is_written = event in _CHANGES or (event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
    for given in arguments[: _EVENTS[event]]:
        if isinstance(given, int):  # a descriptor
            continue
        path = Path(os.fsdecode(given or "."))
        if path.parent.name != "__pycache__":
            files.note(str(path), is_written=is_written)
        elif not is_written:
            files.note(str(path.parent.with_name(path.name.partition(".")[0] + ".py")), is_written=False)
