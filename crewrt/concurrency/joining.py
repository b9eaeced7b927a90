"""Starting concurrent work so that none of it outlives its owner."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from contextvars import Context
from typing import Any, Generic, TypeVar

import anyio

from crewrt.concurrency.calling import Exit

T = TypeVar("T")


async def join(
    branches: Sequence[Callable[[], Awaitable[T]]], before_cancelling: Callable[[], None] | None = None
) -> list[T]:
    """Run `branches` in one task group and return their results in order.

    The first failure cancels the rest and is raised as itself, with any others attached as notes.
    """
    if len(branches) == 1:
        return [await branches[0]()]
    results: list[Any] = [None] * len(branches)
    errors: list[BaseException] = []

    async def attend(index: int) -> None:
        try:
            results[index] = await branches[index]()
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError) and anyio.current_effective_deadline() < 0:
                raise
            # A CancelledError that nobody here asked for came from user code, and must not pass for a result.
            errors.append(error)
            if before_cancelling:
                before_cancelling()
            group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        for index in range(len(branches)):
            group.start_soon(attend, index)
    if errors:
        for other in errors[1:]:
            errors[0].add_note(f"At the same time: {type(other).__name__}: {other}")
        raise errors[0]
    return results


class Owned(Generic[T]):
    """Work in a task of its own, which is only ever cancelled through an anyio scope.

    asyncio's own cancellation (`wait_for`, `Task.cancel`) cuts through anyio's shields. Keeping it
    away from the work is what lets a run finish its cleanup however it is stopped.
    """

    def __init__(self, work: Callable[[], Coroutine[Any, Any, T]], context: Context | None = None) -> None:
        self._scope = anyio.CancelScope()
        self.outcome: tuple[Any, BaseException | None] = (None, asyncio.CancelledError())
        self._waiters: list[asyncio.Future[None]] = []
        self.done = False
        self._task = asyncio.get_running_loop().create_task(self._run(work), context=context)
        self._task.add_done_callback(self._finish)  # in case the loop cancels it before it starts

    async def _run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> None:
        try:
            with self._scope:
                self.outcome = (await work(), None)
        except BaseException as error:
            self.outcome = (None, error.error if isinstance(error, Exit) else error)
        self._finish()

    def _finish(self, _: object = None) -> None:
        self.done = True
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    def when_done(self, callback: Callable[[], object]) -> None:
        self._task.add_done_callback(lambda _: callback())

    async def wait(self) -> None:
        """Wait for the end. A cancellation of the caller leaves the work going."""
        if not self.done:
            self._waiters.append(self._task.get_loop().create_future())
            await self._waiters[-1]

    def cancel(self) -> None:
        self._scope.cancel()

    async def stop(self) -> None:
        """Cancel the work and wait for its cleanup. A cancellation of the caller is held until then."""
        self.cancel()
        held = None
        with anyio.CancelScope(shield=True):
            while not self.done:
                try:
                    await self.wait()
                except asyncio.CancelledError as cancelled:
                    held = cancelled
        if held:
            raise held

    async def result(self) -> T:
        """Wait for the work, and stop it if the caller is cancelled."""
        try:
            await self.wait()
        except asyncio.CancelledError:
            with suppress(asyncio.CancelledError):
                await self.stop()
            raise
        value, error = self.outcome
        if error is not None:
            raise error
        return value  # type: ignore[no-any-return]


async def owned(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Await `work` as `Owned` does."""
    return await Owned(work).result()
