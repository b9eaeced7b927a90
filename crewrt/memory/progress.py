"""A progress bar for indexing that turns out to be long."""

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress

DELAY_SECONDS = 1.0


class Progress:
    """Shown on standard error, if that is a terminal. `advance` may block, so call it from a thread."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total, self._done = label, total, 0.0
        self._due = time.monotonic() + DELAY_SECONDS if sys.stderr and sys.stderr.isatty() else float("inf")
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._due = float("inf")  # a cancelled thread may go on advancing
        if self._bar:
            self._bar.stop()

    def advance(self, amount: float) -> None:
        self._done += amount
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._bar.add_task(self._label, total=self._total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self._done, refresh=True)
