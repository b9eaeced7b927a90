"""The two places where crewrt holds back Python's cycle collector, which would search a growing heap for nothing."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

MANY_RUNS, FEW_RUNS = 50, 10
RAISED_THRESHOLD = 50_001  # objects; an odd number, so that a user's own setting is not taken for it

_DEFAULT_THRESHOLDS = (700, 2000)  # before Python 3.13, and since


def import_large(name: str) -> ModuleType:
    """Import a module that brings hundreds of others with it, with the collector paused."""
    if name in sys.modules:
        return import_module(name)
    with paused():
        return import_module(name)


@contextmanager
def paused() -> Iterator[None]:
    """For a block that imports modules, and so makes many objects that last."""
    if not gc.isenabled():  # the user has turned it off, or another thread that may be about to turn it on
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # else the application has frozen objects of its own
            gc.freeze()
            gc.unfreeze()  # together, these count what was imported as old, without going over it
        gc.enable()


class Crowd:
    """Counts the runs in progress, and has the collector start less often while there are many.

    A waiting run keeps hundreds of objects alive and leaves no cycles. With 500 runs, going over those objects again
    and again took a third of the time. A threshold that the user has set is left as it is.
    """

    def __init__(self) -> None:
        self._runs: set[int] = set()
        self._usual_threshold: int | None = None
        self._changing = threading.RLock()  # a collection may finalise an abandoned run, which then leaves

    def enter(self, run: object) -> None:
        self._runs.add(id(run))
        if self._usual_threshold is None and len(self._runs) >= MANY_RUNS:
            with self._changing:
                if (threshold := gc.get_threshold()[0]) in _DEFAULT_THRESHOLDS:
                    self._usual_threshold = threshold
                    gc.set_threshold(RAISED_THRESHOLD)

    def leave(self, run: object) -> None:
        self._runs.discard(id(run))
        if self._usual_threshold and len(self._runs) <= FEW_RUNS:
            with self._changing:
                if self._usual_threshold and gc.get_threshold()[0] == RAISED_THRESHOLD:
                    gc.set_threshold(self._usual_threshold)
                self._usual_threshold = None


crowd = Crowd()
