"""A conversation's record in the run store, and the hold on it by which turns wait for one another.

It is kept as a run is, so scopes and `forget` apply to it, and the hold of a process that dies lapses. It has only a
summary and the latest turns, so a turn takes no longer as the conversation grows.
"""

import asyncio
import time
from weakref import WeakValueDictionary

import anyio

from crewrt.errors import RunBusyError
from crewrt.journal import places
from crewrt.journal.entries import Transcript
from crewrt.journal.places import digest
from crewrt.journal.writer import Journal, Writer
from crewrt.messages import Message
from crewrt.store import RunRecord, Store
from crewrt.store.base import CONVERSATIONS

PATIENCE_SECONDS = 600
_FIRST_POLL, _LONGEST_POLL = 0.005, 0.2

_queues: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, Store, str], asyncio.Lock] = WeakValueDictionary()
"""Turns on one event loop go in the order in which they came, and only the first of them polls the store."""


class Hold:
    """The right to add to one conversation, from `take` until `release`."""

    transcript: Transcript
    _journal: Journal

    def __init__(self, store: Store, conversation_id: str, scope: str | None) -> None:
        self.store, self.conversation_id, self.scope = store, conversation_id, scope
        self.record_id = f"conversation-{digest(conversation_id, scope, size=12)}"
        self._queue = _queues.setdefault((asyncio.get_running_loop(), store, self.record_id), asyncio.Lock())

    async def take(self) -> None:
        with anyio.move_on_after(PATIENCE_SECONDS):
            await self._queue.acquire()
            try:
                return await self._open_when_free()
            except BaseException:
                self._queue.release()
                raise
        raise RunBusyError(
            f"Conversation {self.conversation_id!r} has been busy with other turns for {PATIENCE_SECONDS} s. "
            "Try again when they have ended."
        )

    async def save(self) -> None:
        self._journal.put(places.TRANSCRIPT, self.transcript)
        await self._journal.writer.flush()

    async def add(self, run_id: str, turn: list[Message]) -> None:
        self.transcript.turns.append(turn)
        self.transcript.unsettled.append(run_id)
        try:
            await self.save()
        except BaseException:  # the run is about to fail, and `release` would write its turn all the same
            self.transcript.turns.pop()
            self.transcript.unsettled.pop()
            self._journal.put(places.TRANSCRIPT, self.transcript)
            raise

    async def release(self, settled: str | None = None) -> None:
        """`settled` is the id of a run that has completed, and so cannot add its turn again."""
        try:
            if settled in self.transcript.unsettled:
                self.transcript.unsettled = [run_id for run_id in self.transcript.unsettled if run_id != settled]
                self._journal.put(places.TRANSCRIPT, self.transcript)
            await self._journal.writer.close("paused")  # which `prune` passes over unless it is told otherwise
        finally:
            self._queue.release()

    async def _open_when_free(self) -> None:
        wait = _FIRST_POLL
        while True:
            now = time.time()
            record = RunRecord(self.record_id, CONVERSATIONS, self.scope, "running", now, now)
            self._journal = Journal(Writer(self.store, record))
            try:
                await self._journal.open({places.TRANSCRIPT: Transcript(turns=[], unsettled=[])})
            except RunBusyError:
                await anyio.sleep(wait)
                wait = min(wait * 2, _LONGEST_POLL)
            else:
                self.transcript = self._journal.tree[places.TRANSCRIPT]
                return
