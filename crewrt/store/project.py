"""A project's default store, together with those that earlier releases left in its other folders."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from crewrt.concurrency import in_thread
from crewrt.store.base import Claim, Entry, RunRecord, Status, Store
from crewrt.store.location import earlier_stores, store_in
from crewrt.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from crewrt.store.catalog import Catalog


class ProjectStore(SqliteStore):
    """New runs go here. A run that is in an earlier store is read, continued and erased where it is."""

    def __init__(self, path: Path, open_store: Callable[[str], Store]) -> None:
        super().__init__(path)
        self._open_store = open_store
        self._written: set[Store] = set()

    async def claim(self, run: RunRecord, first: Sequence[Entry] | None) -> Claim:
        other = await self._holder(run.id)
        if other is None:
            return await super().claim(run, first)
        claim = await other.claim(run, first)
        claim.home = other
        self._written.add(other)
        return claim

    async def create(self, run: RunRecord, first: Sequence[Entry]) -> Claim:
        return await super().claim(run, first)

    async def write(self, claim: Claim, entries: Sequence[Entry], status: Status = "running") -> None:
        if claim.home and claim.home is not self:
            await claim.home.write(claim, entries, status)
        else:
            await super().write(claim, entries, status)

    async def sync(self) -> None:
        await super().sync()
        for other in list(self._written):
            await other.sync()

    async def scrub(self) -> None:
        await super().scrub()
        for other in list(self._written):
            await other.scrub()

    async def read_after(self, run_id: str, sequence: int) -> tuple[RunRecord, list[Entry]]:
        if other := await self._holder(run_id):
            return await other.read_after(run_id, sequence)
        return await super().read_after(run_id, sequence)

    async def in_progress(self, run_id: str) -> bool:
        if other := await self._holder(run_id):
            return await other.in_progress(run_id)
        return await super().in_progress(run_id)

    async def runs(self, *, crew: str | None = None, status: Status | None = None, limit: int = 50) -> list[RunRecord]:
        found = await super().runs(crew=crew, status=status, limit=limit)
        for location in earlier_stores(self.location):
            found += await self._open_store(location).runs(crew=crew, status=status, limit=limit)
            found.sort(key=lambda record: record.created, reverse=True)
        return found[:limit]

    def catalogs(self) -> "list[Catalog]":
        found = super().catalogs()
        for location in earlier_stores(self.location):
            found += self._open_store(location).catalogs()
        return found

    async def batch_runs(self, batch_id: str) -> list[tuple[RunRecord, list[Entry]]]:
        found = await super().batch_runs(batch_id)
        for location in earlier_stores(self.location):
            found += await self._open_store(location).batch_runs(batch_id)
        return found

    async def delete(
        self,
        *,
        run_id: str | None = None,
        crew: str | None = None,
        scope: str | None = None,
        status: Status | None = None,
        before: float | None = None,
    ) -> int:
        count = await super().delete(run_id=run_id, crew=crew, scope=scope, status=status, before=before)
        for location in await in_thread(partial(earlier_stores, self.location, thorough=scope is not None)):
            if await in_thread(os.path.exists, location):
                other = self._open_store(location)
                count += await other.delete(run_id=run_id, crew=crew, scope=scope, status=status, before=before)
        return count

    async def delete_each(self, run_ids: Sequence[str]) -> int:
        count = await super().delete_each(run_ids)
        for location in await in_thread(partial(earlier_stores, self.location)):
            if await in_thread(os.path.exists, location):
                count += await self._open_store(location).delete_each(run_ids)
        return count

    async def _holder(self, run_id: str) -> SqliteStore | None:
        """The earlier store that has this run. Of several with one id, the working folder's is meant, then this."""
        locations = earlier_stores(self.location)
        if not locations:
            return None
        here = store_in(os.getcwd())
        for location in sorted((self.location, *locations), key=lambda location: location != here):
            store = self._open_store(location)
            assert isinstance(store, SqliteStore)
            if await store.has(run_id):
                return None if store is self else store
        return None
