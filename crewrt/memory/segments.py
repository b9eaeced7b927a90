"""Merging the FTS5 table's segments a little at a time. A deleted term is only marked, until all of them are merged.

FTS5's own 'optimize' does that in one transaction. In SQLite 3.40 it also adds two levels to the index every time,
and at 2,000 levels the table can no longer be read. So the segments are put on one level here, and FTS5 merges that.
The record that lists them is described at https://sqlite.org/fts5.html#structure_record_format.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from crewrt.store.database import STEP_SECONDS, Connection

_STRUCTURE = 10  # the record's id
_COOKIE_BYTES = 4
_TOP_LEVEL = 16  # above any that new segments could climb to during the merge
# Merge any two segments when asked to, and do not make a save carry on with that.
_SETTINGS = {"usermerge": 2, "automerge": 0}


class _Level(NamedTuple):
    merging: int
    segments: list[list[int]]
    """The id, first page and last page of each, oldest first."""


def merge_some(db: Connection) -> bool:
    """One step. False once there is nothing left to merge."""
    settings = dict(db.execute("SELECT k, v FROM words_config").fetchall())
    for name, value in _SETTINGS.items():
        if settings.get(name) != value:
            db.execute("INSERT INTO words (words, rank) VALUES (?, ?)", (name, value))
    deadline = time.monotonic() + STEP_SECONDS
    while any(level.merging or len(level.segments) > 1 for level in _read(db)[2]):
        if time.monotonic() > deadline:
            return True
        db.execute("INSERT INTO words (words, rank) VALUES ('merge', 2)")
    return False


def add_segment(db: Connection) -> None:
    """One that finds nothing, since FTS5 does not merge a lone segment. No passage has the id 0."""
    db.execute("INSERT INTO words (rowid, terms) VALUES (0, '0')")
    db.execute("INSERT INTO words (words, rowid, terms) VALUES ('delete', 0, '0')")


def begin_full_merge(db: Connection) -> bool:
    """False if another must end first, or if there are not two segments.

    `db` must be a new connection: FTS5 would not notice that its own had changed the record.
    """
    cookie, written, levels = _read(db)
    segments = [segment for level in reversed(levels) for segment in level.segments]
    if len(segments) < 2 or any(level.merging for level in levels):
        return False
    numbers = [_TOP_LEVEL + 1, len(segments), written, *[0, 0] * _TOP_LEVEL, 0, len(segments)]
    numbers += [number for segment in segments for number in segment]
    db.execute("UPDATE words_data SET block = ? WHERE id = ?", (cookie + b"".join(map(_pack, numbers)), _STRUCTURE))
    db.execute("INSERT INTO words (words, rank) VALUES ('merge', 1)")
    return True


def _read(db: Connection) -> tuple[bytes, int, list[_Level]]:
    [(record,)] = db.execute("SELECT block FROM words_data WHERE id = ?", (_STRUCTURE,)).fetchall()
    numbers = _unpack(record[_COOKIE_BYTES:])
    count, _, written = next(numbers), next(numbers), next(numbers)
    levels = []
    for _ in range(count):
        merging, segments = next(numbers), next(numbers)
        levels.append(_Level(merging, [[next(numbers) for _ in range(3)] for _ in range(segments)]))
    return record[:_COOKIE_BYTES], written, levels


def _unpack(data: bytes) -> Iterator[int]:
    """Seven bits to a byte, highest first. The top bit says that more follow."""
    number = 0
    for byte in data:
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            yield number
            number = 0


def _pack(number: int) -> bytes:
    data = [number & 0x7F]
    while number := number >> 7:
        data.append(number & 0x7F | 0x80)
    return bytes(reversed(data))
