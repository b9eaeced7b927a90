"""Waiting for runs to move. However many are watched, the store is asked one question at each look."""

import asyncio
from collections.abc import Callable
from contextvars import Context

from crewrt.background.live import Bell
from crewrt.store import RunRecord, Store
from crewrt.store.base import Glance

POLL_SECONDS = 0.25

Condition = Callable[[Glance], bool]


class _Watcher:
    """It lasts while anyone on its event loop waits for a run of its store."""

    def __init__(self, store: Store) -> None:
        self.waiting: dict[str, dict[asyncio.Event, Condition]] = {}
        self.judged: dict[str, Glance] = {}
        """Each run as it was when all who wait for it last had their conditions tried."""
        self.task = asyncio.create_task(self._poll(store), context=Context())

    async def _poll(self, store: Store) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self._look(store)

    async def _look(self, store: Store) -> None:
        run_ids = list(self.waiting)
        try:
            seen = await store.glance(run_ids)
        except Exception:  # each will meet the error when it reads its run
            seen = {}
        for run_id in run_ids:
            glance = seen.get(run_id)
            if glance and glance == self.judged.get(run_id):
                continue
            for woken, is_met in self.waiting.get(run_id, {}).items():
                if glance is None or is_met(glance):
                    woken.set()
            if glance and run_id in self.waiting:
                self.judged[run_id] = glance


_watchers: dict[tuple[asyncio.AbstractEventLoop, int], _Watcher] = {}


async def watch(store: Store, run_id: str, until: Condition, bell: Bell | None = None, rings: int = 0) -> None:
    """Return when the run may meet the condition, or `bell` has rung more than `rings` times. Then read the run."""
    key = asyncio.get_running_loop(), id(store)
    if key not in _watchers:
        _watchers[key] = _Watcher(store)
    watcher = _watchers[key]
    with (bell or Bell()).listening(rings) as woken:
        watcher.waiting.setdefault(run_id, {})[woken] = until
        watcher.judged.pop(run_id, None)
        try:
            await woken.wait()
        finally:
            del watcher.waiting[run_id][woken]
            if not watcher.waiting[run_id]:
                del watcher.waiting[run_id]
                watcher.judged.pop(run_id, None)
            if not watcher.waiting:
                watcher.task.cancel()
                del _watchers[key]


def has_moved(record: RunRecord, seen: Glance) -> bool:
    return (seen.status, seen.updated) != (record.status, record.updated)
