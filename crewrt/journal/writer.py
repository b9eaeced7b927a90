"""Numbering entries, and getting them into a store."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic_core import to_json

from crewrt.journal.entries import Accepted, Entry, ModelReply, Prepared, State, TaskStart, ToolRun
from crewrt.journal.places import ChildPlace, Place
from crewrt.journal.reader import Tree, read
from crewrt.store import Claim, RunRecord, Status, Store

E = TypeVar("E", bound=Entry)

_SHARED_FROM = 80  # characters; a shorter text is not worth a reference
_EDITABLE = frozenset({Prepared, TaskStart, Accepted})


class Writer:
    """The one way into a stored run, which its children share. It belongs to one event loop.

    `note` only queues an entry. The run flushes before each model call, tool call and piece of user code. So
    whatever comes between two of those costs one write, and nothing that matters happens ahead of its record.
    """

    def __init__(self, store: Store, record: RunRecord) -> None:
        self.store = store
        self.record = record
        self.claim: Claim | None = None
        self.sequence = 0
        self.broken = self.closed = False
        self.needs_scrub = False
        """Text was overwritten, of which the store's files must keep no trace."""
        self._pending: dict[str, bytes] = {}
        self._first_use: dict[str, str] = {}
        self._stored = 0
        """The sequence number up to which its writes have succeeded."""
        self._is_writing = False
        self._write_ended: asyncio.Event | None = None

    def note(self, path: str, entry: Entry, share: bool = True) -> None:
        """Queue `entry`, with the next sequence number. A long text that is recorded already is referred to."""
        self.sequence = entry.sequence = self.sequence + 1
        data = {"kind": entry.kind, **entry.__dict__}
        if "state" in data:
            data["state"] = str(entry.state)  # an enum is slow to write
        text = data.get("text")
        if share and text and len(text) >= _SHARED_FROM:
            first = self._first_use.get(text)
            if first and first != path:
                data["text_at"] = first
                del data["text"]
            elif isinstance(entry, (ModelReply, ToolRun)) and entry.state is State.DONE:  # its text is final
                self._first_use[text] = path
        self._pending[path] = to_json(data)

    def stop_sharing(self, texts: Iterable[str | None]) -> set[str]:
        """Refer to these texts no more, since their entries have changed. Returns those that may be referred to."""
        shared = {text for text in texts if text and len(text) >= _SHARED_FROM}
        for text in shared:
            self._first_use.pop(text, None)
        return shared

    async def open(self, *, create: bool) -> Tree | None:
        """Take hold of a run that may exist. If it does, drop what was noted, and return what is stored."""
        first = list(self._pending.items()) if create else None
        self.claim = claim = await self.store.claim(self.record, first)
        self._pending = {}
        if not claim.entries:
            return None
        stored, claim.entries = claim.entries, []
        self.record, self._first_use = claim.record, {}
        tree = read(stored)
        self.sequence = tree.last_sequence()
        return tree

    async def flush(self, status: Status = "running") -> None:
        """Return once everything noted so far is in the store. Any status but "running" lets go of the run."""
        if status == "running" and (self.closed or not (self._pending or self._is_writing)):
            return
        wanted = self.sequence
        while self._is_writing:  # all who wait go on together, so that their next entries share a write too
            self._write_ended = self._write_ended or asyncio.Event()
            await self._write_ended.wait()
            if status == "running" and self._stored >= wanted:
                return
        self._is_writing = True
        try:
            await self._write(status)
        finally:
            if self._write_ended:
                self._write_ended.set()
            self._is_writing, self._write_ended = False, None

    async def _write(self, status: Status) -> None:
        batch, self._pending = self._pending, {}
        sequence = self.sequence
        try:
            if self.claim is None:  # a run with a new id is created by its first write
                self.claim = await self.store.create(self.record, list(batch.items()))
                batch = {}
            if batch or status != "running":
                self.claim.sequence = sequence
                await self.store.write(self.claim, list(batch.items()), status)
        except BaseException as error:
            self._pending = batch | self._pending
            self.broken |= isinstance(error, Exception)
            raise
        self._stored = sequence

    async def close(self, status: Status) -> None:
        """Write what is left, and let go of the run. One that failed before its first write is never created."""
        self.closed = True
        if self.record.status != "completed" and (self.claim or status == "completed"):
            await self.flush(status)
            if self.needs_scrub:
                await self.store.scrub()


class Journal:
    """One run's part of a stored run: its tree, to read, and the way to add to it."""

    __slots__ = ("_children", "prefix", "tree", "writer")

    def __init__(self, writer: Writer, tree: Tree | None = None, prefix: str = "") -> None:
        self.writer = writer
        self.tree = Tree() if tree is None else tree
        self.prefix = prefix
        self._children: dict[ChildPlace, Journal] | None = None

    def put(self, place: Place[E], entry: E) -> E:
        """Note `entry`, in place of any that was there. An entry that is changed must be put again."""
        if type(entry) in _EDITABLE and (old := self.tree.get(place)):
            entry.first = old.first or old.sequence
        self.tree.entries[place] = entry
        self.writer.note(self.prefix + place, entry)
        return entry

    def rewrite(self, place: Place[Entry], entry: Entry) -> None:
        """`put` an entry that is there already, with its text in full: others may refer to it."""
        entry.first = entry.first or entry.sequence
        self.writer.note(self.prefix + place, entry, share=False)

    def put_all(self, entries: Mapping[Place[Entry], Entry]) -> None:
        for place, entry in entries.items():
            self.put(place, entry)

    async def open(self, first: Mapping[Place[Entry], Entry] | None) -> bool:
        """Take hold of a whole run, and say whether it existed. If not, it is created with the entries `first`."""
        self.put_all(first or {})
        found = await self.writer.open(create=first is not None)
        self.tree = found or self.tree
        return found is not None

    def child(self, place: ChildPlace) -> "Journal":
        if self._children is None:
            self._children = {}
        if place not in self._children:
            self._children[place] = Journal(self.writer, self.tree.child(place), self.prefix + place.within(""))
        return self._children[place]

    def walk(self) -> list["Journal"]:
        """This journal and every one beneath it."""
        beneath = (journal for place in self.tree.children for journal in self.child(ChildPlace(place)).walk())
        return [self, *beneath]

    def move_child(self, place: ChildPlace, writer: Writer) -> None:
        """Copy all that a child has recorded into a run of its own, where the rest of its entries will go too."""
        moved = self.child(place)
        old_prefix = moved.prefix
        for journal in moved.walk():
            journal.writer, journal.prefix = writer, journal.prefix.removeprefix(old_prefix)
            journal.put_all({Place(known): entry for known, entry in journal.tree.entries.items()})
        del self.tree.children[place]
        self._children = {known: child for known, child in (self._children or {}).items() if known != place}
