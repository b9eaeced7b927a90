"""The index of memories and knowledge, in the SQL that every database agrees on.

The work is in `storing`, `erasing` and `searching`. A back end adds the schema and the methods marked abstract.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Sequence

from crewrt.memory import erasing, storing
from crewrt.memory.erasing import ERASED_AT_ONCE, EntryFilter
from crewrt.memory.records import Entry, Hit, Kind, MemoryRecord, Owner, Selection, Shelf, Span
from crewrt.memory.searching import CANDIDATES, CANDIDATES_EACH, Searcher, Vector, read_record
from crewrt.memory.shelves import as_key, entries_by_id, select, shelves_in
from crewrt.store.database import Connection, Database


class Index(ABC):
    """Every method may be called from any event loop, and calls take effect in the order made."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._opened = False
        self._searcher = Searcher(self._postings, self._nearest)

    @abstractmethod
    def _index_terms(self, db: Connection, passages: Iterable[tuple[int, str]]) -> None:
        """Make these new passages findable by their terms, which are separated by spaces."""

    @abstractmethod
    def _unindex_terms(self, db: Connection, first: int, last: int) -> None:
        """These passages are about to be deleted."""

    @abstractmethod
    def _postings(self, db: Connection, span: Span, groups: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        """For each group, the `most` highest ids of passages that hold all of its terms, highest first."""

    @abstractmethod
    def _pack(self, vector: Vector) -> object:
        """The value for the `vector` column."""

    @abstractmethod
    def _nearest(self, db: Connection, span: Span, space: int, vector: Vector, most: int) -> dict[int, float]:
        """The `most` passages nearest to a unit vector, with their cosines."""

    @abstractmethod
    async def scrub(self) -> None:
        """Remove every trace of erased entries from storage."""

    async def check(self) -> None:
        """Raise a StoreError if the database cannot be opened. It is tried until it has worked once."""
        if not self._opened:
            self._opened = await self.database.submit(lambda db: True, writes=False)

    async def exists(self) -> bool:
        """Whether anything may be stored, so that erasing from nothing creates nothing."""
        return await self.database.exists()

    def add(self, shelf: Shelf, entry: Entry, *, replace: bool = False) -> Awaitable[list[tuple[int, str]]]:
        """Queue `entry` at once, and give its new passages: none if its id was there, which makes it recent again.

        With `replace`, the shelf's other entries of the same origin are erased.
        """
        return self.database.submit(self._add, shelf, entry, replace)

    def _add(self, db: Connection, shelf: Shelf, entry: Entry, replace: bool) -> list[tuple[int, str]]:
        return storing.add_entry(db, shelf, entry, replace, self._index_terms, self._delete)

    async def erase(
        self, kind: Kind, *, crew: str | None = None, owner: Owner | None = None, scope: str | None = None,
        test: EntryFilter | None = None,
    ) -> int:  # fmt: skip
        """Delete the entries that match every filter given, and return how many. Follow it with `scrub`."""
        filters = {"crew": crew, "scope": scope, **(owner._asdict() if owner else {})}
        given = {column: as_key(value) for column, value in filters.items() if value is not None}
        if not await self.exists():
            return 0
        spans = await erasing.matching_spans(self.database, {"kind": kind, **given})
        count = 0
        while spans:
            erased, left = await self.database.step(erasing.erase_some, spans[-ERASED_AT_ONCE:], test, self._delete)
            spans[-ERASED_AT_ONCE:] = left
            if erased:
                count += erased
                await self._tidy()
        return count

    async def _tidy(self) -> None:  # noqa: B027
        """Called after each step that has erased something."""

    def _delete(self, db: Connection, shelf: int, entries: Sequence[Sequence[int]]) -> None:
        erasing.delete_entries(db, shelf, entries, self._unindex_terms)

    def sizes(self, selection: Selection) -> Awaitable[dict[str, int]]:
        """The length of each entry in `selection.ids` that is there."""

        def read(db: Connection) -> dict[str, int]:
            ids = selection.ids or ()
            return dict(
                row for number, _, _ in shelves_in(db, selection) for row in entries_by_id(db, number, ids, "id, size")
            )

        return self.database.submit(read, writes=False)

    def holds_any(self, selection: Selection) -> Awaitable[bool]:
        """False if a search is sure to find nothing."""
        return self.database.submit(lambda db: bool(select(db, selection)[0]), writes=False)

    def search(
        self, selection: Selection, query: str, limit: int, near: tuple[int, Vector] | None = None
    ) -> Awaitable[list[Hit]]:
        """Candidates for the best `limit` passages, by their words, and by a vector in the space `near` names."""
        most = max(CANDIDATES, CANDIDATES_EACH * limit)
        return self.database.submit(self._searcher.search, selection, query, most, near, writes=False)

    def records(self, entries: Sequence[int]) -> Awaitable[dict[int, MemoryRecord]]:
        """These entries in full, by the id of their first passage."""
        return self.database.submit(
            lambda db: dict(pair for head in entries for pair in read_record(db, head)), writes=False
        )

    def space(self, name: str, probe: Vector) -> Awaitable[int]:
        """The number under which to keep the vectors of the embedder that has this name and gave this probe."""
        return self.database.submit(storing.find_space, name, probe)

    def add_vectors(self, space: int, vectors: Sequence[tuple[int, Vector]]) -> Awaitable[object]:
        """Keep each passage's vector, unless the passage was erased meanwhile."""
        insert = (
            "INSERT INTO vectors (space, passage, vector) SELECT ?, id, ? FROM passages WHERE id = ? "
            "ON CONFLICT (passage, space) DO NOTHING"
        )
        return self.database.submit(
            lambda db: db.executemany(insert, [(space, self._pack(vector), id) for id, vector in vectors]) and None
        )

    def unembedded(self, selection: Selection, space: int) -> Awaitable[list[tuple[int, str, str]]]:
        """The id, heading and text of each passage that has no vector in `space`."""
        return self.database.submit(self._searcher.unembedded, selection, space, writes=False)
