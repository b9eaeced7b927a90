"""Holding a submitted run from before its kickoff until after it."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

import anyio

from crewrt.background.failures import fields_of, message_of
from crewrt.errors import RunBusyError, StoreError
from crewrt.journal import places
from crewrt.journal.entries import Ending, Kickoff
from crewrt.journal.reader import Tree
from crewrt.journal.writer import Journal, Writer
from crewrt.run.opening import record_kickoff
from crewrt.run.run import CLEANUP_SECONDS
from crewrt.runtime.crew.arguments import has_begun
from crewrt.store import RunRecord, Status, Store


class HeldRun(Writer):
    """A writer whose holder, and not the kickoff, says how the run is left, unless it completes.

    So nobody else starts a run between a look at it and its kickoff, or sees as cancelled one that is handed back.
    `record` is the run as it was found.
    """

    journal: Journal
    left_as: Status | None = None
    will_retry: Callable[[BaseException], Awaitable[bool]] | None = None
    """Says of an error whether the run is to go back to its queue, so that nobody who waits sees it fail."""

    @classmethod
    async def take(cls, store: Store, run_id: str) -> Self:
        """Raises RunBusyError if someone alive has the run."""
        held = cls(store, RunRecord(run_id, "", updated=time.time()))
        try:
            held.journal = Journal(held, await Writer.open(held, create=False))
        except StoreError:
            if held.claim and held.claim.record.status != "completed":  # its record cannot be read
                await held.release("failed")
            raise
        if held.record.status == "completed":
            held.left_as = "completed"
        return held

    @classmethod
    async def requeue(cls, store: Store, run_id: str) -> None:
        """Mark a run that failed or was cancelled as waiting for work again."""
        with suppress(RunBusyError):  # someone else has just continued it
            held = await cls.take(store, run_id)
            await held.release("paused" if held.record.status == "paused" else "queued")

    @property
    def tree(self) -> Tree:
        return self.journal.tree

    async def open(self, *, create: bool) -> Tree:
        return self.tree

    async def close(self, status: Status) -> None:
        self._drop_copies(is_completed=status == "completed")
        if status == "completed":
            await self.release(status)
        else:
            await self.flush()
            self.closed = True

    async def release(self, status: Status) -> None:
        if self.left_as is None:
            with anyio.fail_after(CLEANUP_SECONDS, shield=True):
                await super().close(status)
            self.left_as = status

    async def put_back(self) -> None:
        """Let go of the run as it was found. One whose process had died is queued."""
        await self.release("queued" if self.record.status == "running" else self.record.status)

    async def end(self, status: Ending, kind: str, message: str, fields: dict[str, object] | None = None) -> None:
        """Let go of a run that failed or was cancelled, and see that its record says why."""
        if not self.left_as:
            self._record_ending(status, kind, message, fields)
            await self.release(status)

    def _record_ending(self, status: Ending, kind: str, message: str, fields: dict[str, object] | None) -> None:
        kickoffs = self.tree.kickoffs()
        if kickoffs and (kickoffs[-1].status, kickoffs[-1].error_type, kickoffs[-1].error) == (status, kind, message):
            place = places.kickoff(len(kickoffs) - 1)
        else:
            ending = Kickoff(end=time.time(), status=status, error_type=kind, error=message)
            place = record_kickoff(
                self.journal, ending, was_running=self.record.status == "running" and not self.closed
            )
        if fields:
            self.tree[place].error_fields = fields
            self.journal.put(place, self.tree[place])

    async def fail(self, error: BaseException) -> None:
        if not self.left_as:
            self._record_ending("failed", type(error).__name__, message_of(error), fields_of(error))
            await self.release("queued" if self.will_retry and await self.will_retry(error) else "failed")

    async def cancel(self) -> None:
        await self.end("cancelled", "CancelledError", "Cancelled")

    def _drop_copies(self, *, is_completed: bool) -> None:
        """What only the kickoff needed would escape a hook's redaction of the rest of the record."""
        start = self.tree[places.RUN]
        if (start.exact and has_begun(self.tree)) or (start.request is not None and is_completed):
            start.exact = start.request = None
            self.journal.put(places.RUN, start)
