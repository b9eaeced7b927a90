"""A bounded store that keeps nothing on disk."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from crewrt.errors import RunNotFoundError, StoreError
from crewrt.store.base import CONVERSATIONS, Claim, Entry, RunRecord, Status, Store, batch_of, busy

MAX_RUNS = 1000
MAX_BYTES = 64 * 2**20
MAX_BATCH_IDS = 100_000


@dataclass(slots=True)
class _Kept:
    record: RunRecord
    entries: dict[str, bytes]
    sequences: dict[str, int] = field(default_factory=dict)


class MemoryStore(Store):
    """Keeps runs in progress, and the latest completed and the latest unfinished ones up to the bounds each.

    A batch is kept or dropped whole, since one with some rows missing would do those again.
    """

    location = "memory"

    def __init__(self) -> None:
        self._runs: dict[str, _Kept] = {}
        # Sizes by run id, oldest first. Completed runs never push out those that wait to be resumed.
        self._completed: dict[str, int] = {}
        self._unfinished: dict[str, int] = {}
        self._bytes = {True: 0, False: 0}
        self._batches: dict[str, dict[str, int]] = {}
        self._batch_bytes = 0
        self._is_lost: dict[str, bool] = {}
        """For each batch that has run here, whether it has been dropped."""
        self._lock = threading.Lock()

    async def claim(self, run: RunRecord, first: Sequence[Entry] | None) -> Claim:
        with self._lock:
            if run.id not in self._runs and first is not None:
                self._runs[run.id] = _Kept(run, dict(first))
                if run.status == "queued":
                    self._unfinished[run.id] = 0
                return Claim(run, [])
            kept = self._find(run.id)
            found = kept.record
            if found.status != "completed" and run.status != "queued":
                if found.status == "running":
                    raise busy(run.id)
                self._unlist(run.id)
                kept.record = found._replace(status="running", updated=run.updated)
            return Claim(found, list(kept.entries.items()))

    async def write(self, claim: Claim, entries: Sequence[Entry], status: Status = "running") -> None:
        with self._lock:
            kept = self._runs[claim.record.id]
            for place, data in entries:
                kept.entries[place], kept.sequences[place] = data, claim.sequence
            if status == "running":
                return
            kept.record = kept.record._replace(status=status, updated=time.time())
            if (batch_id := batch_of(kept.record.id)) and batch_id in self._is_lost:
                self._list_row(batch_id, kept)
                return
            done = status == "completed"
            shelf = self._completed if done else self._unfinished
            shelf[kept.record.id] = size = sum(map(len, kept.entries.values()))
            self._bytes[done] += size
            while len(shelf) > 1 and (len(shelf) > MAX_RUNS or self._bytes[done] > MAX_BYTES):
                self._drop(next(iter(shelf)))

    async def read(self, run_id: str) -> tuple[RunRecord, list[Entry]]:
        with self._lock:
            kept = self._find(run_id)
            return kept.record, list(kept.entries.items())

    async def read_after(self, run_id: str, sequence: int) -> tuple[RunRecord, list[Entry]]:
        with self._lock:
            kept = self._find(run_id)
            return kept.record, [entry for entry in kept.entries.items() if kept.sequences.get(entry[0], 0) > sequence]

    async def runs(self, *, crew: str | None = None, status: Status | None = None, limit: int = 50) -> list[RunRecord]:
        with self._lock:
            found = self._matching(crew=crew, status=status)
            return [record for record in found if crew or record.crew != CONVERSATIONS][:limit]

    def expect_batch(self, batch_id: str) -> None:
        with self._lock:
            self._is_lost[batch_id] = self._is_lost.pop(batch_id, False)
            while len(self._is_lost) > MAX_BATCH_IDS:
                del self._is_lost[next(iter(self._is_lost))]

    async def batch_runs(self, batch_id: str) -> list[tuple[RunRecord, list[Entry]]]:
        with self._lock:
            if self._is_lost.get(batch_id):
                raise StoreError(
                    f"The memory store has dropped the batch {batch_id!r} to make room, so it cannot tell which rows "
                    "are done. Use a new batch_id to do them all, and a store on disk to keep batches."
                )
            rows = [kept for run_id, kept in self._runs.items() if run_id.startswith(batch_id)]
            return [(kept.record, list(kept.entries.items())) for kept in rows if batch_of(kept.record.id) == batch_id]

    async def delete(
        self,
        *,
        run_id: str | None = None,
        crew: str | None = None,
        scope: str | None = None,
        status: Status | None = None,
        before: float | None = None,
    ) -> int:
        with self._lock:
            found = self._matching(id=run_id, crew=crew, scope=scope, status=status)
            found = [record for record in found if before is None or record.updated < before]
            live = [record for record in found if record.status == "running"]
            if live and (run_id or scope):
                raise busy(live[0].id)
            for record in found:
                if record.status != "running":
                    self._drop(record.id)
            return len(found) - len(live)

    def _matching(self, **filters: str | None) -> list[RunRecord]:
        records = (kept.record for kept in reversed(self._runs.values()))
        return [r for r in records if all(value in (None, getattr(r, name)) for name, value in filters.items())]

    def _find(self, run_id: str) -> _Kept:
        if run_id not in self._runs:
            raise RunNotFoundError(
                f"There is no run {run_id!r} in the memory store, which keeps only this process's latest runs."
            )
        return self._runs[run_id]

    def _list_row(self, batch_id: str, kept: _Kept) -> None:
        """Make its batch the latest, which stays whatever its size."""
        self._batches[batch_id] = rows = self._batches.pop(batch_id, {})
        rows[kept.record.id] = size = sum(map(len, kept.entries.values()))
        self._batch_bytes += size
        while len(self._batches) > 1 and self._batch_bytes > MAX_BYTES:
            oldest = next(iter(self._batches))
            for run_id in list(self._batches[oldest]):
                self._drop(run_id)
            self._is_lost[oldest] = True

    def _unlist(self, run_id: str) -> None:
        if (batch_id := batch_of(run_id)) and batch_id in self._batches:
            self._batch_bytes -= self._batches[batch_id].pop(run_id, 0)
            if not self._batches[batch_id]:
                del self._batches[batch_id]
        self._bytes[True] -= self._completed.pop(run_id, 0)
        self._bytes[False] -= self._unfinished.pop(run_id, 0)

    def _drop(self, run_id: str) -> None:
        self._unlist(run_id)
        del self._runs[run_id]
        self.signals.erase(run_id)
