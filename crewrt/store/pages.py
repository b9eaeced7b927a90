"""The bytes of a SQLite file that hold no data, and may hold copies of data that is gone.

`secure_delete` zeroes a row where it lies. But when SQLite balances a tree it moves rows within and between pages,
and leaves the old bytes in the pages' free space, which no SQL can reach. See https://sqlite.org/fileformat.html.
"""

import os
import sqlite3
import struct
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

_TREE_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By a page's first byte. Every other page in use starts with a page number."""
_MOST_PAGES = 2 << 24  # from here on, the first byte of a page number could be taken for one of those
_AT_ONCE = 32  # pages; each read lets other threads have the interpreter
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24

_users: dict[int, int] = {}
"""By open file, how many are using it."""
_opening = threading.Lock()


class Pages:
    """A database's main file. Whoever wipes it must see to it that no checkpoint writes there meanwhile."""

    def __init__(self, path: Path) -> None:
        self._file = _open(path)
        size = int.from_bytes(self._read(16, 2))
        self._size = 65536 if size == 1 else size
        self._zeros = bytes(self._size)

    def is_plain(self) -> bool:
        """Whether it is laid out as crewrt makes it. No other file may be wiped."""
        header = self._read(0, 100)
        if len(header) < 100:
            return False
        has_log, has_reserved_bytes, has_pointer_maps = header[18] == 2, header[20], any(header[52:56])
        return has_log and not (has_reserved_bytes or has_pointer_maps) and self._count() < _MOST_PAGES

    def close(self) -> None:
        _release(self._file)

    def sync(self) -> None:
        getattr(os, "fdatasync", os.fsync)(self._file)

    def wipe_all(self) -> None:
        for first in range(2, self._count() + 1, _AT_ONCE):  # the first page has only the schema
            self._wipe_trees(first, _AT_ONCE)
        self._wipe_free_list()

    def wipe(self, numbers: Iterable[int]) -> None:
        for number in sorted(numbers):
            if number > 1:
                self._wipe_trees(number, 1)

    def _wipe_trees(self, first: int, count: int) -> None:
        position = (first - 1) * self._size
        data = self._read(position, count * self._size)
        for offset in range(0, len(data) - self._size + 1, self._size):
            if data[offset] in _TREE_HEADER_BYTES:
                page = data[offset : offset + self._size]
                dirty = [
                    (start, end) for start, end in _free_space(page) if not self._zeros.startswith(page[start:end])
                ]
                if dirty and _has_row_in(page, dirty):
                    raise _damaged()
                for start, end in dirty:
                    self._zero(position + offset + start, page[start:end])

    def _wipe_free_list(self) -> None:
        """crewrt zeroes the pages that it frees, but another program may have written to the file."""
        trunk, left = struct.unpack(">II", self._read(32, 8))
        while trunk and left > 0:
            page = self._read((trunk - 1) * self._size, self._size)
            following, count = int.from_bytes(page[:4]), int.from_bytes(page[4:8])
            end = 8 + 4 * count
            if end > len(page) or count >= left:
                raise _damaged()
            self._zero((trunk - 1) * self._size + end, page[end:])
            for (leaf,) in struct.iter_unpack(">I", page[8:end]):
                if leaf < 2:
                    raise _damaged()
                self._zero((leaf - 1) * self._size, self._read((leaf - 1) * self._size, self._size))
            trunk, left = following, left - count - 1

    def _zero(self, position: int, present: bytes) -> None:
        if not self._zeros.startswith(present):
            if hasattr(os, "pwrite"):
                os.pwrite(self._file, bytes(len(present)), position)
            else:
                os.lseek(self._file, position, os.SEEK_SET)
                os.write(self._file, bytes(len(present)))

    def _read(self, position: int, size: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self._file, size, position)
        os.lseek(self._file, position, os.SEEK_SET)
        return os.read(self._file, size)

    def _count(self) -> int:
        return os.fstat(self._file).st_size // self._size


class Log:
    """A write-ahead log, which is a header and then frames of one page each."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._salt = b""
        """It changes when the log starts over."""
        self._skipped = 0

    def skip(self, frames: int) -> None:
        """Leave out so many from the start of the log as it was last read."""
        self._skipped = frames

    def pages(self) -> set[int]:
        """The numbers of the pages in it."""
        numbers: set[int] = set()
        with open(self._path, "rb", buffering=0) as log:  # SQLite keeps no locks on this file
            header = log.read(_LOG_HEADER_BYTES)
            page_size, salt = int.from_bytes(header[8:12]), header[16:24]
            if salt != self._salt:
                self._salt, self._skipped = salt, 0
            size = _FRAME_HEADER_BYTES + page_size
            log.seek(self._skipped * size, os.SEEK_CUR)
            while data := log.read(_AT_ONCE * size):
                for start in range(0, len(data), size):
                    # SQLite may leave the salt out of a large transaction's frames until it commits.
                    if data[start + 8 : start + 16] not in (salt, bytes(8)):
                        return numbers
                    numbers.add(int.from_bytes(data[start : start + 4]))
        return numbers


def _free_space(page: bytes) -> Iterator[tuple[int, int]]:
    """In a tree's page: the gap between the rows and the list of them, and the holes among the rows."""
    hole, rows, content = struct.unpack_from(">HHH", page, 1)
    end = content or 65536
    start = _TREE_HEADER_BYTES[page[0]] + 2 * rows
    if not start <= end <= len(page):
        return
    yield start, end
    while end <= hole <= len(page) - 4:
        following, size = struct.unpack_from(">HH", page, hole)
        end = hole + size
        if size < 4 or end > len(page):
            return
        yield hole + 4, end
        hole = following


def _has_row_in(page: bytes, spans: Sequence[tuple[int, int]]) -> bool:
    rows = struct.unpack_from(f">{int.from_bytes(page[3:5])}H", page, _TREE_HEADER_BYTES[page[0]])
    return any(start <= row < end for start, end in spans for row in rows)


def _damaged() -> sqlite3.DatabaseError:
    return sqlite3.DatabaseError("database disk image is malformed")


def _open(path: Path) -> int:
    """On POSIX, closing a file drops all of the process's locks on it, SQLite's too. So it stays open until deleted."""
    with _opening:
        wanted = os.stat(path)
        for file, users in list(_users.items()):
            found = os.fstat(file)
            if os.name == "posix" and os.path.samestat(found, wanted):
                _users[file] += 1
                return file
            if not (found.st_nlink or users):
                del _users[file]
                os.close(file)
        file = os.open(path, os.O_RDWR | getattr(os, "O_BINARY", 0))
        _users[file] = 1
        return file


def _release(file: int) -> None:
    with _opening:
        _users[file] -= 1
        if os.name != "posix":
            del _users[file]
            os.close(file)
