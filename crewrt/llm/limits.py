"""Limits on how fast requests go out. They hold across runs, threads and event loops, and may across processes."""

import asyncio
import os
import threading
from asyncio import sleep
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import random
from time import monotonic
from typing import Any, Protocol, Self
from weakref import WeakSet

from crewrt.errors import DefinitionError

_MINUTE = 60.0
_LOOK_AGAIN = 1.0  # room can appear early, when an estimate of tokens turns out too high

_lock = threading.RLock()
_semaphores: WeakSet["Slots"] = WeakSet()


class Slots:
    """A first-come, first-served semaphore whose users may be on different event loops."""

    def __init__(self, count: int) -> None:
        self.count = self.free = count
        self.waiters: OrderedDict[asyncio.Future[None], None] = OrderedDict()
        _semaphores.add(self)

    async def acquire(self) -> None:
        with _lock:
            if self.free:
                self.free -= 1
                return
            waiter = asyncio.get_running_loop().create_future()
            self.waiters[waiter] = None
        try:
            await waiter
        except BaseException:
            with _lock:
                if waiter in self.waiters:
                    del self.waiters[waiter]
                elif not waiter.get_loop().is_closed():
                    self.release()  # it was handed a slot as it was being cancelled
            raise

    def release(self) -> None:
        with _lock:
            while self.waiters:
                waiter, _ = self.waiters.popitem(last=False)
                with suppress(RuntimeError):  # its loop has closed
                    waiter.get_loop().call_soon_threadsafe(_wake, waiter)
                    return
            self.free = min(self.free + 1, self.count)


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


@dataclass(slots=True)
class _Spent:
    at: float
    amount: int
    correct: Callable[[int], None] | None = None
    """Changes the amount by so much where it is shared."""


class SharedCounts(Protocol):
    """What several processes have used in the last minute. A store keeps it, which this package cannot import."""

    async def take(self, needs: Sequence[tuple[str, int, int]]) -> int | Callable[[str, int], None]:
        """Count each (name, limit, amount) if all have room, and give a function that changes a name's amount.

        Otherwise count none, and give the index of one that is full.
        """


class RateLimit:
    """A limit of `per_minute` requests or tokens in any 60 seconds. Copies of its owner share the one limit."""

    def __init__(self, per_minute: int, name: str = "") -> None:
        if per_minute < 1:
            raise DefinitionError(f"A limit per minute must be at least 1, not {per_minute}. Use None for no limit.")
        self.per_minute, self.name = per_minute, name
        self._spent: deque[_Spent] = deque()
        self._total = 0
        self._queue = Slots(1)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return RateLimit, (self.per_minute, self.name)

    def _shared_name(self, owner: str) -> str:
        from hashlib import sha256

        return sha256(ascii((owner, self.name, self.per_minute)).encode()).hexdigest()[:32]

    def _has_room(self, amount: int) -> bool:
        horizon = monotonic() - _MINUTE
        while self._spent and self._spent[0].at <= horizon:
            self._total -= self._spent.popleft().amount
        # A request that is larger than the whole limit gets a minute to itself.
        return self._total + amount <= self.per_minute or not self._total

    def _take(self, amount: int) -> _Spent:
        self._spent.append(spent := _Spent(monotonic(), amount))
        self._total += amount
        return spent

    async def _wait_for_room(self, amount: int) -> None:
        """Only the head of the queue holds a timer, however many wait."""
        await self._queue.acquire()
        try:
            while True:
                with _lock:
                    if self._has_room(amount):
                        return
                    wait = self._spent[0].at + _MINUTE - monotonic()
                await sleep(min(wait, _LOOK_AGAIN))
        finally:
            self._queue.release()


class Gate:
    """One model's limits, and the pause that its provider last asked for."""

    __slots__ = ("_requests", "_resume_at", "_slots", "_tokens", "settings")

    def __init__(self, model: str, rpm: int | None, tpm: int | None, in_flight: int | None) -> None:
        self.settings = (model, rpm, tpm, in_flight)
        self._requests = RateLimit(rpm, "requests") if rpm else None
        self._tokens = RateLimit(tpm, "tokens") if tpm else None
        self._slots = Slots(in_flight) if in_flight else None
        self._resume_at = 0.0

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Gate, self.settings

    def pause(self, seconds: float) -> None:
        """Hold back every request for this long."""
        self._resume_at = max(self._resume_at, monotonic() + seconds)

    async def enter(
        self,
        others: Sequence[RateLimit],
        tokens: int,
        shared: SharedCounts | None = None,
        account: Callable[[], str] = str,
    ) -> _Spent | None:
        """Wait until every limit has room at the same moment, and count the request against all of them.

        Nothing is held while waiting, so one limit never wastes or bunches up another's allowance.
        In the `shared` counts, this model's own limits go by its `account`.
        """
        if not (others or self._requests or self._tokens or self._slots) and self._resume_at <= monotonic():
            return None
        needs = dict.fromkeys(others, 1)
        if self._requests:
            needs[self._requests] = 1
        if self._tokens:
            needs[self._tokens] = tokens
        if shared and needs:
            owner = account()
            names = [limit._shared_name("" if limit in others else owner) for limit in needs]
            return await self._enter_shared(partial(self._try_shared, needs, names, shared), needs)
        queued = False
        while True:
            if self._slots:
                await self._slots.acquire()
            with _lock:
                pause = self._resume_at - monotonic()
                full = [it for it in needs if not (it._has_room(needs[it]) and (queued or it._queue.free))]
                if pause <= 0 and not full:
                    taken = [limit._take(amount) for limit, amount in needs.items()]
                    return taken[-1] if self._tokens else None
            self.leave(None, None)
            if full:
                await full[0]._wait_for_room(needs[full[0]])
                queued = True
            else:
                await sleep(pause * (1 + random() / 4))  # spread out, so that they do not all return at once

    async def _enter_shared(
        self, attempt: Callable[[], Awaitable[RateLimit | _Spent | None]], limits: Iterable[RateLimit]
    ) -> _Spent | None:
        """No process hears when another leaves room, so the head of a full limit's queue keeps asking."""
        outcome = next((limit for limit in limits if not limit._queue.free), None) or await attempt()
        while isinstance(outcome, RateLimit):
            full = outcome
            await full._queue.acquire()
            try:
                while (outcome := await attempt()) is full:
                    await sleep(_LOOK_AGAIN * (0.25 + random() / 2))  # unevenly, so that no process is always first
            finally:
                full._queue.release()
        return outcome

    async def _try_shared(
        self, needs: dict[RateLimit, int], names: list[str], shared: SharedCounts
    ) -> RateLimit | _Spent | None:
        """What `enter` returns, or else a limit that is full. Requests outside shared runs count here too."""
        await self._slot_after_pause()
        try:
            with _lock:
                full = next((limit for limit, amount in needs.items() if not limit._has_room(amount)), None)
            if full is None:
                asked = [(name, limit.per_minute, needs[limit]) for name, limit in zip(names, needs, strict=True)]
                answer = await shared.take(asked)
                if not isinstance(answer, int):
                    with _lock:
                        taken = [limit._take(amount) for limit, amount in needs.items()]
                    taken[-1].correct = partial(answer, names[-1])
                    return taken[-1] if self._tokens else None
                full = list(needs)[answer]
        except BaseException:
            self.leave(None, None)
            raise
        self.leave(None, None)
        return full

    async def _slot_after_pause(self) -> None:
        while True:
            if self._slots:
                await self._slots.acquire()
            if (pause := self._resume_at - monotonic()) <= 0:
                return
            self.leave(None, None)
            await sleep(pause * (1 + random() / 4))

    def leave(self, estimate: _Spent | None, tokens: int | None) -> None:
        """The request is over. `tokens`, if known, replaces the `estimate` that `enter` returned."""
        if self._slots:
            self._slots.release()
        if self._tokens and estimate and tokens:
            if estimate.correct:
                estimate.correct(tokens - estimate.amount)
            with _lock:
                if self._tokens._spent and estimate.at >= self._tokens._spent[0].at:
                    self._tokens._total += tokens - estimate.amount
                    estimate.amount = tokens
                else:
                    self._tokens._take(max(tokens - estimate.amount, 0))


def _forget() -> None:
    """Those who held or awaited a slot do not exist in a forked child."""
    global _lock
    _lock = threading.RLock()
    for slots in _semaphores:
        slots.free, slots.waiters = slots.count, OrderedDict()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
