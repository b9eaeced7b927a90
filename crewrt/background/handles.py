"""A submitted run, as seen from any process that has its store."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from functools import partial
from heapq import merge
from math import inf
from typing import Any, Generic, TypeVar

from crewrt.background import answers as answering
from crewrt.background.cursor import Cursor
from crewrt.background.failures import recorded_error
from crewrt.background.following import Follower, News, event_at, recorded
from crewrt.background.live import Live
from crewrt.background.served import Served
from crewrt.background.watching import has_moved, watch
from crewrt.concurrency import in_thread, run_sync
from crewrt.errors import CrewError, InputError, RemoteError, RunCancelledError, RunPaused
from crewrt.events import BaseEvent
from crewrt.flow.output import FlowOutput
from crewrt.journal.entries import Json
from crewrt.journal.places import digest
from crewrt.journal.reader import Tree, read
from crewrt.outputs import CrewOutput, Question
from crewrt.report import read_run
from crewrt.run.answers import Given
from crewrt.store import RunRecord, Status, Store
from crewrt.store.base import AFTER_ALL

T = TypeVar("T")

OPEN: tuple[Status, ...] = ("queued", "running", "paused")

_TEXT_SECONDS = 0.02  # live text is gathered for this long, since each look at it also reads the store


class NotSubmittedError(InputError):
    """The run is in the store, but in no queue."""


class RunHandle(ABC, Generic[T]):
    """A submitted run. Nothing that waits here affects it: only `cancel` stops it."""

    def __init__(self, run_id: str, store: Store, served: Served | None, live: Live | None = None) -> None:
        self.run_id, self._store, self._served, self._live = run_id, store, served, live or Live()
        self._target = served.target if served else None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.run_id!r})"

    @abstractmethod
    async def aoutput(self) -> CrewOutput:
        """Wait as `aresult` does, and give the result with its usage and cost. For a flow, that is a `FlowOutput`."""

    @abstractmethod
    async def acancel(self) -> None:
        """Ask the run to stop. Its finished work is kept. One that has ended is left so."""

    @abstractmethod
    async def _send(self, answers: Json) -> None:
        """Get answers to whoever has the run, or has it next."""

    async def aresult(self) -> T:
        """Wait through any pauses for what a kickoff would give. Raises the run's error, or RunCancelledError."""
        output = await self.aoutput()
        result: Any = output.value if isinstance(output, FlowOutput) else output
        given: T = self._served.result_of(output) if self._served else result
        return given

    async def astatus(self) -> Status:
        """Where the run stands now. One whose process died stays "running" until another takes it up."""
        return (await self._store.read_after(self.run_id, AFTER_ALL))[0].status

    async def aquestions(self) -> list[Question]:
        """The questions that can still be answered."""
        # In this order, since an answer is recorded before its signal is dropped.
        sent = await self._store.signals.of(self.run_id)
        return answering.still_open((await read_run(self._store, self.run_id)).questions, sent)

    async def aanswer(self, answers: Mapping[str, Given]) -> None:
        """Send answers by question id: each True, False, text or an `Answer`. The first answer stands."""
        _, tree = await self._read()
        if new := answering.to_send(self.run_id, tree, answers):
            await self._send(new)
            await self._check_stands(new)

    async def events(self, after: BaseEvent | str | None = None) -> AsyncGenerator[BaseEvent, None]:
        """What the run has recorded, and then the rest as it comes. The terminal event is last.

        A pause gives a CrewKickoffFailedEvent or FlowFailedEvent with the status "paused", and the events go on.

        Args:
            after: The last event that a reader had, or its `cursor`. The default is to start from the beginning.
        """
        cursor = Cursor()
        if after is not None:
            cursor = Cursor.parse(after.cursor if isinstance(after, BaseEvent) else after)
        async with aclosing(self._follow(Follower(self._target, cursor))) as events:
            async for event in events:
                yield event

    async def _follow(self, follower: Follower) -> AsyncGenerator[BaseEvent, None]:
        live, seen = self._live, 0.0
        ending = asyncio.ensure_future(self.aoutput())
        ending.add_done_callback(lambda _: live.changed.ring())
        try:
            while True:
                rings, over, now = live.changed.rings, ending.done(), time.time()
                record, changed = await self._store.read_after(self.run_id, follower.sequence)
                news = await in_thread(follower.news, record, changed) if changed or over else []
                for event in _with_text(follower, news, live, inf if over else now):
                    yield event
                if over:
                    break
                if record.status == "paused" and record.updated != seen:
                    seen = record.updated
                    if pause := await self._pause(record, follower):
                        yield pause
                await watch(self._store, self.run_id, partial(has_moved, record), live.changed, rings)
                if not ending.done():
                    await asyncio.sleep(_TEXT_SECONDS)
            yield await in_thread(self._terminal, record, follower, ending)
        finally:
            ending.cancel()
            await asyncio.gather(ending, return_exceptions=True)

    async def recorded_events(self, after: str | None = None) -> AsyncGenerator[BaseEvent, None]:
        """The events that it has recorded so far, with no wait for more and no terminal event."""
        for event in await self._so_far(Follower(self._target, Cursor.parse(after) if after else Cursor())):
            yield event

    async def _so_far(self, follower: Follower) -> Iterator[BaseEvent]:
        news = await in_thread(follower.news, *await self._store.read(self.run_id))
        return _with_text(follower, news, self._live, inf)

    def result(self) -> T:
        """The blocking form of `aresult`."""
        return run_sync(self.aresult)

    def output(self) -> CrewOutput:
        """The blocking form of `aoutput`."""
        return run_sync(self.aoutput)

    def status(self) -> Status:
        """The blocking form of `astatus`."""
        return run_sync(self.astatus)

    def questions(self) -> list[Question]:
        """The blocking form of `aquestions`."""
        return run_sync(self.aquestions)

    def answer(self, answers: Mapping[str, Given]) -> None:
        """The blocking form of `aanswer`."""
        run_sync(partial(self.aanswer, answers))

    def cancel(self) -> None:
        """The blocking form of `acancel`."""
        run_sync(self.acancel)

    async def _read(self) -> tuple[RunRecord, Tree]:
        record, stored = await self._store.read(self.run_id)
        return record, await in_thread(read, stored)

    async def _check_stands(self, answers: Json) -> None:
        """Raise if another answer has come first: one that is on its way, or that the run has just taken."""
        answering.check_first(answers, await self._store.signals.of(self.run_id))
        answering.check_taken(answers, (await self._read())[1])

    async def _stored_output(self) -> CrewOutput:
        """`aoutput`, going by the store alone."""
        stopped = self._live.stopped
        while True:
            rings = stopped.rings
            if await self.astatus() not in OPEN:
                record, tree = await self._read()
                if record.status == "completed":
                    return await self._recorded_output(record, tree, self._live.memory_errors)
                if record.status not in OPEN:  # else it has just been submitted again
                    error = self._recorded_error(record, tree) or RemoteError("No reason is recorded.", "Error")
                    error.run_id = self.run_id
                    raise error
            await watch(self._store, self.run_id, lambda seen: seen.status not in OPEN, stopped, rings)

    async def _recorded_output(self, record: RunRecord, tree: Tree, memory_errors: list[str]) -> CrewOutput:
        output = await in_thread(lambda: recorded(self.run_id, tree, record.crew, self._target).result())
        output.memory_errors = memory_errors
        return output

    def _recorded_error(self, record: RunRecord, tree: Tree) -> CrewError | None:
        last = tree.last_kickoff()
        if record.status in ("failed", "cancelled") and last and last.error_type:
            return recorded_error(self.run_id, last)
        return None

    async def _pause(self, record: RunRecord, follower: Follower) -> BaseEvent | None:
        questions = await self.aquestions()
        asked = digest(sorted(question.id for question in questions), size=4)
        if not questions or asked == follower.cursor.pause:
            return None
        follower.cursor.pause = asked
        return self._failed(record, follower, RunPaused(questions), "paused")

    def _terminal(self, record: RunRecord, follower: Follower, ending: asyncio.Future[CrewOutput]) -> BaseEvent:
        try:
            output = ending.result()
        except CrewError as error:
            if error.run_id is None:  # this process's own trouble, and not the run's
                raise
            status = "cancelled" if isinstance(error, RunCancelledError) else "failed"
            return self._failed(record, follower, error, status)
        told = recorded(self.run_id, follower.tree, record.crew, self._target).completion(output)
        return _at_cursor(event_at(self.run_id, record.updated, *told), follower.cursor)

    def _failed(self, record: RunRecord, follower: Follower, error: CrewError, status: str) -> BaseEvent:
        error.run_id = self.run_id
        told = recorded(self.run_id, follower.tree, record.crew, self._target).failure(error, status)
        return _at_cursor(event_at(self.run_id, time.time(), *told), follower.cursor)


def _with_text(follower: Follower, news: list[News], live: Live, read_at: float) -> Iterator[BaseEvent]:
    """Text that is newer than what was read waits, since the event of its task's start may be yet to come."""
    until = max([read_at, *(event.timestamp.timestamp() for event, _ in news[-1:])])
    text = live.between(follower.cursor.text, until)
    both: Iterator[tuple[BaseEvent, Any]] = iter(merge(news, text, key=lambda each: each[0].timestamp))
    for event, source in both:
        if isinstance(source, int):
            follower.cursor.text = source
        else:
            follower.tell(event, source)
        yield _at_cursor(event, follower.cursor)


def _at_cursor(event: BaseEvent, cursor: Cursor) -> BaseEvent:
    event.cursor = str(cursor)
    return event
