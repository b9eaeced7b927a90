"""Getting a file's writes from the system's cache onto the disk."""

import asyncio
import os
import queue
import threading
import time
from enum import Enum, auto

from crewrt.errors import StoreError
from crewrt.store.database import IDLE_SECONDS, Outcome, report

DELAY_SECONDS = 0.5

Waiter = asyncio.Future[None]


class _Ask(Enum):
    NOW = auto()
    SOON = auto()


class Syncer:
    """Waits for the disk on a thread of its own, once for all who ask at the same time. Writes go on meanwhile."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._requests: queue.SimpleQueue[Waiter | _Ask] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._serving = self._is_due = False
        self.syncs = 0
        """How many times it has waited for the disk."""

    def now(self) -> Waiter:
        """Done once everything that was written before this call is on the disk."""
        waiter = asyncio.get_running_loop().create_future()
        self._ask(waiter)
        return waiter

    def begin(self) -> None:
        """As `now`, with nobody waiting."""
        self._ask(_Ask.NOW)

    def soon(self) -> None:
        """Have what was just written reach the disk within a second."""
        if not self._is_due:
            self._is_due = True
            self._ask(_Ask.SOON)

    def finish(self) -> None:
        """Wait for the disk in this thread, if that is due. For a process that is ending."""
        if self._is_due:
            self._sync()

    def _ask(self, request: Waiter | _Ask) -> None:
        with self._starting:
            is_first, self._serving = not self._serving, True
            if is_first and self._requests.empty():  # for gevent, as in `Database`
                self._requests = queue.SimpleQueue()
            self._requests.put(request)
        if is_first:
            try:
                threading.Thread(target=self._serve, name="crewrt-disk", daemon=True).start()
            except RuntimeError:
                self._serving = False
                raise

    def _serve(self) -> None:
        deadline = None
        while True:
            requests = self._take(IDLE_SECONDS if deadline is None else deadline - time.monotonic())
            if not requests and deadline is None and self._retire():
                return
            if _Ask.SOON in requests:
                deadline = time.monotonic() + DELAY_SECONDS
            is_time = deadline is not None and time.monotonic() >= deadline
            if is_time:
                deadline, self._is_due = None, False
            if is_time or any(request is not _Ask.SOON for request in requests):
                error = self._sync()
                self.syncs += 1
                report([Outcome(request, None, error) for request in requests if not isinstance(request, _Ask)])

    def _take(self, seconds: float) -> list[Waiter | _Ask]:
        try:
            requests = [self._requests.get(timeout=max(seconds, 0))]
        except queue.Empty:
            return []
        while not self._requests.empty():
            requests.append(self._requests.get())
        return requests

    def _retire(self) -> bool:
        with self._starting:
            self._serving = not self._requests.empty()
            return not self._serving

    def _sync(self) -> StoreError | None:
        try:
            descriptor = os.open(self.path, os.O_RDWR)
            try:
                getattr(os, "fdatasync", os.fsync)(descriptor)
            finally:
                os.close(descriptor)
        except FileNotFoundError:  # SQLite removes its log only once all of it is safe in the main file
            pass
        except OSError as error:
            return StoreError(f"{self.path} could not be written to the disk: {error}. Mend that and resume the run.")
        return None
