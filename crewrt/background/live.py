"""What readers in the process that works on a run get ahead of its record: its text, and word of its end."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

from crewrt.background.following import event_at
from crewrt.events import BaseEvent, LLMStreamChunkEvent
from crewrt.journal.places import INTO_CHILD
from crewrt.outputs import StreamChunk, StreamChunkType

MAX_PIECES = 4096


class Bell:
    """Wakes those who wait, on any event loop. `rings` lets one of them see that it rang while they were busy."""

    def __init__(self) -> None:
        self.rings = 0
        self._waiting: set[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = set()

    def ring(self) -> None:
        self.rings += 1
        for loop, woken in self._waiting.copy():
            with suppress(RuntimeError):  # that loop has been closed
                loop.call_soon_threadsafe(woken.set)

    async def wait(self, rings: int, seconds: float) -> None:
        """Return once it has rung more than `rings` times, or after `seconds`."""
        with self.listening(rings) as woken:
            timer = asyncio.get_running_loop().call_later(seconds, woken.set)
            try:
                await woken.wait()
            finally:
                timer.cancel()

    @contextmanager
    def listening(self, rings: int) -> Iterator[asyncio.Event]:
        """An event that is set once it has rung more than `rings` times."""
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        self._waiting.add((loop, woken))
        try:
            if self.rings != rings:
                woken.set()
            yield woken
        finally:
            self._waiting.discard((loop, woken))


class Live:
    """One run's latest text. The run never waits for a reader: one that falls far behind misses some."""

    def __init__(self) -> None:
        self.changed, self.stopped = Bell(), Bell()
        self.memory_errors: list[str] = []
        self._pieces: deque[tuple[int, StreamChunk]] = deque(maxlen=MAX_PIECES)
        self._lock = threading.Lock()
        self._time = 0

    async def add(self, chunks: list[StreamChunk]) -> None:
        with self._lock:
            for chunk in chunks:
                self._time = max(time.time_ns() // 1000, self._time + 1)
                self._pieces.append((self._time, chunk))
        self.changed.ring()

    def clear(self) -> None:
        with self._lock:
            self._pieces.clear()

    def between(self, after: int, until: float) -> list[tuple[BaseEvent, int]]:
        """The pieces since the one at `after` microseconds and up to the time `until`, each with its own."""
        with self._lock:
            newer = list(takewhile(lambda piece: piece[0] > after, reversed(self._pieces)))
        return [(_as_event(when, chunk), when) for when, chunk in reversed(newer) if when / 1e6 <= until]


def _as_event(when: int, chunk: StreamChunk) -> BaseEvent:
    fields = {"call_id": chunk.call_id, "chunk": chunk.content, "tool_call": chunk.tool_call}
    event = event_at(chunk.run_id, when / 1e6, LLMStreamChunkEvent, fields)
    assert isinstance(event, LLMStreamChunkEvent)
    event.reset, event.agent_role = chunk.chunk_type is StreamChunkType.RESET, chunk.agent_role or None
    if chunk.task_index >= 0:
        event.task_id, event.task_index, event.task_name = chunk.task_id, chunk.task_index, chunk.task_name
    if chunk.child_id:
        event.child_id, event.depth = chunk.child_id, chunk.call_id.count(INTO_CHILD)
    return event
