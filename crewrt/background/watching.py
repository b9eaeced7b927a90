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
        self.waiting: dict[asyncio.Event, tuple[str, Condition]] = {}
        self.task = asyncio.create_task(self._poll(store), context=Context())

    async def _poll(self, store: Store) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            waiting = self.waiting.copy()
            try:
                seen = await store.glance(list({run_id for run_id, _ in waiting.values()}))
            except Exception:  # each will meet the error when it reads its run
                seen = {}
            for woken, (run_id, is_met) in waiting.items():
                if run_id not in seen or is_met(seen[run_id]):
                    woken.set()


_watchers: dict[tuple[asyncio.AbstractEventLoop, int], _Watcher] = {}


async def watch(store: Store, run_id: str, until: Condition, bell: Bell | None = None, rings: int = 0) -> None:
    """Return when the run may meet the condition, or `bell` has rung more than `rings` times. Then read the run."""
    key = asyncio.get_running_loop(), id(store)
    if key not in _watchers:
        _watchers[key] = _Watcher(store)
    watcher = _watchers[key]
    with (bell or Bell()).listening(rings) as woken:
        watcher.waiting[woken] = run_id, until
        try:
            await woken.wait()
        finally:
            del watcher.waiting[woken]
            if not watcher.waiting:
                watcher.task.cancel()
                del _watchers[key]


def has_moved(record: RunRecord, seen: Glance) -> bool:
    return (seen.status, seen.updated) != (record.status, record.updated)
