"""A handle on a run whose chunks are being read."""

import asyncio
import weakref
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Generic, Self

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from typing_extensions import TypeVar

from crewrt.concurrency import run_sync
from crewrt.concurrency.joining import Owned
from crewrt.concurrency.portal import blocked_loop, can_wait_for
from crewrt.errors import InputError, StreamUnfinishedError
from crewrt.outputs import StreamChunk, StreamChunkType
from crewrt.run.ending import name_run
from crewrt.run.run import Sink

T = TypeVar("T", default=Any)

BUFFERED_READS = 16


class CrewStreamingOutput(Generic[T]):
    """The stream of a run or a batch. Read its chunks with `async for` or `for`, then its `result` or `results`.

    The run starts with the first read, or on entering `async with`. A slow reader slows it; closing
    the stream or leaving the loop cancels it. Its error is raised after the chunks that came before.
    """

    def __init__(self, run_id: str, work: Callable[[Sink], Coroutine[Any, Any, Any]], is_batch: bool = False) -> None:
        self.run_id, self._is_batch = run_id, is_batch
        self._texts: dict[tuple[str, str], list[str]] = {}
        self._work = work
        self._context = copy_context()
        self._unread: deque[StreamChunk] = deque()
        self._started: tuple[Owned[Any], MemoryObjectReceiveStream[list[StreamChunk]]] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    @property
    def is_completed(self) -> bool:
        """Whether the run has ended, however it did."""
        return self._closed if self._started is None else self._started[0].done

    @property
    def is_cancelled(self) -> bool:
        """Whether the run was cancelled, as happens when the stream is closed early."""
        if self._started and self._started[0].done:
            return isinstance(self._started[0].outcome[1], asyncio.CancelledError)
        return self._closed

    @property
    def results(self) -> list[T]:
        """Each row's result. Raises the run's error if it failed."""
        if self.is_cancelled:
            raise StreamUnfinishedError("The stream was closed before its run finished, so there is no result.")
        if not (self._started and self.is_completed):
            raise StreamUnfinishedError("There is no result until the stream has been read to its end.")
        value, error = self._started[0].outcome
        if error:
            raise error
        return value if self._is_batch else [value]

    @property
    def result(self) -> T:
        """The run's result; for a batch, the last row's."""
        return self.results[-1]

    def get_full_text(self) -> str:
        """The text received so far, one model call after another, without any that was reset."""
        return "".join(map("".join, self._texts.values()))

    async def __aiter__(self) -> AsyncGenerator[StreamChunk, None]:
        # The run lives in its own task. A `yield` inside its task group would let a `break` cancel the reader.
        try:
            while self._unread or await self._fill():
                yield self._unread.popleft()
        finally:
            await self.aclose()

    def __iter__(self) -> Generator[StreamChunk, None, None]:
        try:
            while self._unread or self._wait_for_more():
                yield self._unread.popleft()
        finally:
            self.close()

    async def __anext__(self) -> StreamChunk:
        if self._unread or await self._fill():
            return self._unread.popleft()
        raise StopAsyncIteration

    def __next__(self) -> StreamChunk:
        if self._unread or self._wait_for_more():
            return self._unread.popleft()
        raise StopIteration

    async def __aenter__(self) -> Self:
        self._start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def aclose(self) -> None:
        """Cancel the run, if it is still going, and wait for it to end."""
        if self._loop not in (None, asyncio.get_running_loop()):
            return await anyio.to_thread.run_sync(self.close)
        self._closed = True
        if self._started:
            with self._started[1]:
                await self._started[0].stop()

    def close(self) -> None:
        """The blocking form of `aclose`. A run on the caller's own event loop is cancelled but not waited for."""
        self._closed = True
        if self._started is None or self._loop is None:
            return
        if not self._started[0].done and can_wait_for(self._loop):
            run_sync(self.aclose)
        else:
            _abandon(self._loop, *self._started)

    def _wait_for_more(self) -> bool:
        try:
            return run_sync(self._fill)
        except KeyboardInterrupt as interrupt:
            name_run(interrupt, self.run_id)
            self.close()
            raise

    def _start(self) -> None:
        if self._started is None and not self._closed:
            self._context.run(blocked_loop.set, blocked_loop.get())
            sender, receiver = anyio.create_memory_object_stream[list[StreamChunk]](BUFFERED_READS)
            self._started = Owned(_producer(self._work, sender), self._context), receiver
            self._loop = asyncio.get_running_loop()
            weakref.finalize(self, _abandon, self._loop, *self._started)

    async def _fill(self) -> bool:
        """Wait for chunks and take all that there are. False at the end."""
        self._start()
        if self._started is None or self._closed:
            return False
        if self._loop is not asyncio.get_running_loop():
            raise InputError("This stream is being read elsewhere. Read it with either `for` or `async for`.")
        run, receiver = self._started
        try:
            self._take(await receiver.receive())
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            if not self._closed:
                await run.result()
            return False
        with suppress(anyio.WouldBlock, anyio.EndOfStream):
            while True:
                self._take(receiver.receive_nowait())
        return True

    def _take(self, chunks: list[StreamChunk]) -> None:
        """Queue chunks, which all come from one model call, and keep only their text once they are read."""
        self._unread += chunks
        call = chunks[0].run_id, chunks[0].call_id
        if chunks[-1].chunk_type is StreamChunkType.RESET:  # a reset is always sent by itself
            self._texts.pop(call, None)
        else:
            self._texts.setdefault(call, []).append("".join([chunk.content for chunk in chunks]))


def _abandon(loop: asyncio.AbstractEventLoop, run: Owned[Any], receiver: MemoryObjectReceiveStream[Any]) -> None:
    """Cancel the run from any thread, without waiting."""
    if run.done or loop.is_closed():
        return receiver.close()
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(run.cancel)
        loop.call_soon_threadsafe(receiver.close)


def _producer(
    work: Callable[[Sink], Coroutine[Any, Any, Any]], sender: MemoryObjectSendStream[list[StreamChunk]]
) -> Callable[[], Coroutine[Any, Any, Any]]:
    """The run's side. It holds no reference to the stream, which can so be collected, and closed, when dropped."""

    async def sink(chunks: list[StreamChunk]) -> None:
        try:
            await sender.send(chunks)
        except anyio.BrokenResourceError:  # the reader has gone, and the cancellation is on its way
            await anyio.sleep_forever()

    async def produce() -> Any:
        with sender:
            return await work(sink)

    return produce
