"""A run's events as server-sent events. Readers of one run share a feed, so each event is read and encoded once."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from contextvars import Context
from dataclasses import asdict
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from crewrt import log
from crewrt.background.cursor import Cursor
from crewrt.background.following import event_at
from crewrt.background.handles import OPEN, RunHandle
from crewrt.background.watching import has_moved, watch
from crewrt.errors import CrewError, InputError, RunNotFoundError, RunPaused, StoreError, describe
from crewrt.events import (
    BaseEvent,
    CrewKickoffCompletedEvent,
    CrewKickoffFailedEvent,
    FlowFailedEvent,
    FlowFinishedEvent,
    LLMStreamChunkEvent,
)
from crewrt.report.masking import Masking
from crewrt.report.names import plainly_named
from crewrt.runs.describing import state_of
from crewrt.serve.masked import MaskingFollower, can_be_shown, masked_event
from crewrt.serve.refusals import STORE_IS_DOWN, Refusal
from crewrt.serve.services import Services
from crewrt.store import RunRecord, Store
from crewrt.store.base import AFTER_ALL

RETRY_SECONDS = 2.0
MAX_REPLAY = 4 * 2**20
"""A feed that has told more bytes than this takes no new readers, and forgets what its own have been sent."""

_ENDED = "~"
_MAX_WRITE = 64 * 1024
_ENDINGS = (CrewKickoffCompletedEvent, CrewKickoffFailedEvent, FlowFailedEvent, FlowFinishedEvent)
_NOT_DATA = ("cursor", "exception", "task", "agent")

Key = tuple[int, str, float, str | None]


class RunDiedEvent(BaseEvent):
    """The process that had the run is gone."""


class StreamErrorEvent(BaseEvent):
    """The run cannot be followed for now."""


class _Link:
    """An event, and the way to the next. A reader holds only its place, so what all have passed is freed."""

    __slots__ = ("data", "next")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.next: _Link | None = None


class _Feed:
    def __init__(self, services: Services, store: Store, run_id: str, after: str | None) -> None:
        self._services, self._store, self._run_id, self._cursor = services, store, run_id, after
        self._last, self._size = _Link(b""), 0
        self.first: _Link | None = self._last
        """None once it takes no new readers."""
        self.readers, self.is_over, self.news = 0, False, asyncio.Event()
        self._is_remote = self._is_troubled = False
        self._masking = Masking()
        self.task = asyncio.create_task(self._fill(), context=Context())

    async def _fill(self) -> None:
        try:
            while not self.is_over:
                try:
                    await self._follow()
                except RunNotFoundError:
                    self._add(self._own(StreamErrorEvent, error="The run has been erased."), None, is_final=True)
                except CrewError as error:
                    if not self._is_troubled:
                        log.logger().error("A run cannot be followed", run_id=self._run_id, error=describe(error))
                        told = STORE_IS_DOWN if isinstance(error, StoreError) else describe(error)
                        self._add(self._own(StreamErrorEvent, error=told), None)
                    self._is_troubled = True
                    await asyncio.sleep(RETRY_SECONDS)
        except Exception as error:
            log.logger().error("A run cannot be followed", run_id=self._run_id, error=describe(error), exc_info=error)
        finally:
            self._end()

    async def _follow(self) -> None:
        """Until the run ends or dies."""
        handle = await self._handle()
        telling = asyncio.create_task(self._tell(handle))
        try:
            while not telling.done():
                dying = asyncio.create_task(self._until_died())
                try:
                    await asyncio.wait([telling, dying], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    await _stop(dying)
                if not telling.done():
                    await self._tell_death(dying.result(), telling)
            if not self.is_over:
                telling.result()
        finally:
            await _stop(telling)

    async def _handle(self) -> RunHandle[Any]:
        found = await self._services.read(self._store, self._run_id)
        self._is_remote = bool(found.service and found.service.is_remote)
        return found.handle()

    async def _tell(self, handle: RunHandle[Any]) -> None:
        async with aclosing(handle._follow(self._follower(handle))) as events:
            async for event in events:
                if isinstance(event, _ENDINGS) and not event.depth and not isinstance(event.exception, RunPaused):
                    return self._add(event, _last_id(event.cursor, await self._record()), is_final=True)
                self._cursor, self._is_troubled = event.cursor, False
                self._add(event, event.cursor)

    def _follower(self, handle: RunHandle[Any]) -> MaskingFollower:
        follower = MaskingFollower(handle._target, self._cursor)
        self._masking = follower.masking
        return follower

    async def _until_died(self) -> RunRecord:
        while True:
            await watch(self._store, self._run_id, lambda seen: seen.status == "running" and not seen.is_held)
            record = await self._record()
            if await state_of(self._store, record) == "died":
                return record

    async def _tell_death(self, record: RunRecord, telling: asyncio.Task[None]) -> None:
        """It is the end, unless Temporal or a Runner's queue has the run."""
        if self._is_remote or await self._store.signals.of(self._run_id):
            self._add(self._own(RunDiedEvent), None)
            while await self._record() == record and not telling.done():
                await watch(self._store, self._run_id, lambda seen: has_moved(record, seen))
            return
        await _stop(telling)
        handle = await self._handle()
        for event in await handle._so_far(self._follower(handle)):
            self._cursor = event.cursor
            self._add(event, event.cursor)
        self._add(self._own(RunDiedEvent), _last_id(self._cursor, record), is_final=True)

    async def _record(self) -> RunRecord:
        return (await self._store.read_after(self._run_id, AFTER_ALL))[0]

    def _own(self, kind: type[BaseEvent], **fields: Any) -> BaseEvent:
        return event_at(self._run_id, time.time(), kind, fields)

    def _add(self, event: BaseEvent, event_id: str | None, *, is_final: bool = False) -> None:
        if isinstance(event, LLMStreamChunkEvent) and not can_be_shown(self._masking, event):
            return
        link = _Link(_encode(event, event_id, is_final, self._masking))
        self._last.next, self._last = link, link
        self._size += len(link.data)
        if self._size > MAX_REPLAY:
            self.first = None
        if is_final:
            self._end()
        self._wake()

    def _end(self) -> None:
        self.first, self.is_over = None, True
        self._wake()

    def _wake(self) -> None:
        self.news.set()
        self.news.clear()


class Feeds:
    """It belongs to one event loop."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._open: dict[Key, _Feed] = {}

    async def read(self, store: Store, record: RunRecord, after: str | None) -> AsyncIterator[bytes]:
        key = id(store), record.id, record.created, after  # an erased run's id may be given to another's run
        feed = self._open.get(key)
        if feed is None or feed.first is None:
            feed = self._open[key] = _Feed(self._services, store, record.id, after)
        link = feed.first
        assert link is not None
        feed.readers += 1
        try:
            while link.next or not feed.is_over:
                if link.next is None:
                    await feed.news.wait()
                written = bytearray()
                while link.next and len(written) < _MAX_WRITE:
                    link = link.next
                    written += link.data
                if written:
                    yield bytes(written)
        finally:
            feed.readers -= 1
            if not feed.readers:
                feed.task.cancel()
                if self._open.get(key) is feed:
                    del self._open[key]


def cursor_in(event_id: str | None, field: str) -> str | None:
    if not event_id:
        return None
    cursor = event_id.partition(_ENDED)[0]
    try:
        Cursor.parse(cursor)
    except InputError:
        raise Refusal(422, field, f"{field} must be the id of one of the run's events. Leave it out for all.") from None
    return cursor


async def has_had_all(event_id: str | None, store: Store, record: RunRecord) -> bool:
    """Whether that was the final event, and the run has not been resumed since."""
    if not event_id or event_id != _last_id(event_id.partition(_ENDED)[0], record):
        return False
    if await state_of(store, record) == "died":
        return not await store.signals.of(record.id)  # its record stays as it is until a Runner has a place for it
    return record.status not in OPEN


async def _stop(task: asyncio.Task[Any]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


def _last_id(cursor: str | None, record: RunRecord) -> str:
    return f"{cursor or Cursor()}{_ENDED}{int(record.updated * 1e6)}"


def _encode(event: BaseEvent, event_id: str | None, is_final: bool, masking: Masking) -> bytes:
    """JSON keeps the data on one line, so that no text can end the event or forge another."""
    data = {"type": event.type, **{name: value for name, value in vars(event).items() if name not in _NOT_DATA}}
    if isinstance(event.exception, RunPaused):
        data |= {"questions": [plainly_named(asdict(each)) for each in event.exception.questions], "error": None}
    if is_final:
        data["final"] = True
    head = f"id: {event_id}\n".encode() if event_id else b""
    encoded = _event_json(plainly_named(data))
    if masking:
        encoded = _as_json(masked_event(masking, json.loads(encoded)))
    return head + b"data: " + encoded + b"\n\n"


def _event_json(data: dict[str, Any]) -> bytes:
    with suppress(PydanticSerializationError):
        return _as_json(data)
    for name, value in data.items():  # a flow's own values may be anything
        try:
            _as_json(value)
        except PydanticSerializationError:
            data[name] = ascii(value)
    return _as_json(data)


def _as_json(value: object) -> bytes:
    # In ASCII, since some clients also break lines at Unicode's separators.
    return to_json(value, fallback=str, inf_nan_mode="null", bytes_mode="base64", ensure_ascii=True)
