"""One run's record, keyed by place. docs/architecture.md lists the places and what each holds."""

import asyncio
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from pydantic_core import from_json, to_json

from crewrt.errors import StoreError
from crewrt.store import Claim, Entry, RunRecord, Status, Store

Data = dict[str, Any]
Entries = dict[str, Data]

_SHARED_FROM = 80


def digest(*parts: object, size: int = 8) -> str:
    """A short, stable name for JSON data."""
    return blake2b(to_json(parts), digest_size=size).hexdigest()


def decode(stored: Iterable[Entry]) -> Entries:
    """Stored entries as data, with each shared text put back in its places."""
    try:
        entries: Entries = {place: from_json(data) for place, data in stored}
        for entry in entries.values():
            if "text_at" in entry:
                entry["text"] = entries[entry.pop("text_at")]["text"]
    except (ValueError, LookupError, TypeError) as error:
        raise StoreError(f"This run's record is damaged ({error}). Restore the store from a copy.") from error
    return entries


class Journal:
    """`put` only notes an entry. The run flushes before each model call, tool call and piece of user code.

    So whatever comes between two of those costs one write, and nothing that matters happens ahead of its record.
    """

    __slots__ = ("_first_use", "_lock", "_pending", "broken", "claim", "entries", "packed", "record", "store")

    def __init__(self, store: Store, record: RunRecord) -> None:
        self.store = store
        self.record = record
        self.claim: Claim | None = None
        self.entries: Entries = {}
        self.packed: dict[str, bytes] = {}
        self.broken = False
        self._pending: dict[str, bytes] = {}
        self._first_use: dict[str, str] = {}
        self._lock = asyncio.Lock()

    def get(self, place: str) -> Data | None:
        return self.entries.get(place)

    def put(self, place: str, entry: Data) -> Data:
        """Note `entry`, in place of any that was there. A long `text` that is recorded already is referred to."""
        self.entries[place] = stored = entry
        text = entry.get("text")
        if text and len(text) >= _SHARED_FROM:
            first = self._first_use.get(text)
            if first and first != place:
                stored = {**entry, "text_at": first}
                del stored["text"]
            elif entry["kind"] in ("reply", "tool") and "unhooked" not in entry:  # never rewritten
                self._first_use[text] = place
        self._pending[place] = to_json(stored)
        return entry

    def pack(self, place: str, entry: Data) -> Data:
        """`put`, for an entry that the run will not read again. It stays in memory as JSON, at a third of the size."""
        self.entries.pop(place, None)
        self.packed[place] = self._pending[place] = to_json(entry)
        return entry

    async def open(self, *, create: bool) -> bool:
        """Take hold of a run that may exist, and say whether it did. If so, its record replaces what was noted."""
        self.claim = claim = await self.store.claim(self.record, list(self._pending.items()) if create else None)
        self._pending = {}
        if claim.entries:
            self.record, self.entries, claim.entries = claim.record, decode(claim.entries), []
            return True
        return False

    async def flush(self, status: Status = "running") -> None:
        """Return once everything noted so far is in the store."""
        if status == "running" and not self._pending and not self._lock.locked():
            return
        async with self._lock:
            batch, self._pending = self._pending, {}
            try:
                if self.claim is None:  # a run with a new id is created by its first write
                    self.claim = await self.store.claim(self.record, list(batch.items()))
                    batch = {}
                if batch or status != "running":
                    await self.store.write(self.claim, list(batch.items()), status)
            except BaseException as error:
                self._pending = batch | self._pending
                self.broken |= isinstance(error, Exception)
                raise

    @property
    def completed(self) -> bool:
        """Whether the run had finished before this kickoff, so that it is only read."""
        return self.record.status == "completed"

    async def close(self, status: Status) -> None:
        """Write what is left and let go of the run."""
        if not self.completed and (self.claim or status == "completed"):
            await self.flush(status)
