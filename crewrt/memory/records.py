"""What is stored, and what a search gives back."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from crewrt.memory import words
from crewrt.memory.settings import CHUNK_OVERLAP, CHUNK_SIZE
from crewrt.text import as_text

Kind = Literal["memory", "knowledge"]


@dataclass(frozen=True, slots=True)
class MemoryRecord:
    """One saved memory."""

    id: str
    """Its id, by which `forget(record_ids=...)` can erase it."""
    content: str
    """Its text."""
    scope: str | None
    """Whose memory it is, or None if it has no scope."""
    about: str
    """The task that it answered, if a crew saved it."""
    categories: list[str]
    """Its labels, which `recall` and `forget` can filter by."""
    metadata: dict[str, Any]
    """The data that was saved with it."""
    importance: float
    """How important it is, from 0 to 1."""
    created_at: datetime
    """When it was saved."""


@dataclass(frozen=True, slots=True)
class MemoryMatch:
    """A memory that a search found."""

    record: MemoryRecord
    """The memory."""
    score: float
    """How well it matches, from 0 to 1."""
    passage: str
    """The part of its text that matches best."""

    @property
    def content(self) -> str:
        """The memory's whole text."""
        return self.record.content


class Owner(NamedTuple):
    """Whose entries: a crew's, one of its agents', a named memory's, or (with neither) nobody's."""

    crew: str = ""
    name: str = ""


class Shelf(NamedTuple):
    """Where an entry is put. Nothing on one shelf affects a search of another."""

    kind: Kind
    owner: Owner
    scope: str | None = None


class Selection(NamedTuple):
    """Which entries to search: those in exactly `scope`, narrowed by each other field that is given."""

    kind: Kind
    owners: Sequence[Owner] | None = None
    scope: str | None = None
    ids: Sequence[str] | None = None
    categories: Sequence[str] | None = None
    not_from: str | None = None
    """An origin to leave out."""
    not_from_batch: str | None = None
    """A batch whose rows' entries are left out."""


class Span(NamedTuple):
    """Passages of one shelf. `stamp` changes whenever something is erased from that shelf."""

    first: int
    last: int
    stamp: str


class Passage(NamedTuple):
    repeated: int
    text: str
    terms: str


@dataclass(slots=True)
class Entry:
    """A memory or a document. `origin` is the run or the file that it came from."""

    id: str
    content: str
    about: str = ""
    origin: str | None = None
    details: str = "{}"
    """JSON, with the keys "categories" and "metadata" if it has any."""
    importance: float = 0.5
    created: float = field(default_factory=time.time)
    chunk_size: int = CHUNK_SIZE
    chunk_overlap: int = CHUNK_OVERLAP
    passages: list[Passage] | None = None
    """The result of `cut`, if that was done ahead."""

    def cut(self) -> Iterator[Passage]:
        # Indexing what it is about lets "Paris" be found by the question that it answered.
        heading = words.terms(self.about)
        for repeated, text in words.passages(storable(self.content), self.chunk_size, self.chunk_overlap):
            yield Passage(repeated, text, " ".join(heading + words.terms(text)))


@dataclass(slots=True)
class Hit:
    """A passage that matches a query. `entry` is the id of its entry's first passage."""

    id: int
    text: str
    entry: int
    about: str
    importance: float
    created: float
    lexical: float
    similarity: float | None
    score: float = 0


def storable(text: str) -> str:
    """`text` without what a database's text type cannot hold."""
    return as_text(text).replace("\0", "\ufffd")


def digest(*parts: object) -> str:
    """A stable id for these values."""
    return sha256(repr(parts).encode()).hexdigest()[:32]
