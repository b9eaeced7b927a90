"""Taking runs from the queue as places come free, and working on each in a task of its own."""

import asyncio
import sys
import time
from collections import deque
from contextlib import suppress
from functools import partial
from math import inf

import anyio

from crewrt import log
from crewrt.background.answers import answers_in, next_deadline, received
from crewrt.background.handles import OPEN
from crewrt.background.holding import HeldRun
from crewrt.background.live import Live
from crewrt.background.working import Worker
from crewrt.errors import RunBusyError, RunNotFoundError, StoreError, describe
from crewrt.journal.entries import ModelReply, State, StepRun, ToolRun
from crewrt.journal.reader import Tree, read
from crewrt.llm.stand_in import bare_context
from crewrt.runner.queue import CANCEL, Queue
from crewrt.runner.retrying import plan_retry, seconds_to_wait
from crewrt.runtime.crew.kept import is_note
from crewrt.store.signals import Signal

POLL_SECONDS = 0.25
RETRY_SECONDS = 5
MAX_CRASHES = 10


class Dispatcher:
    """It belongs to one event loop. Its tasks have none of the context of the request that submitted a run."""

    def __init__(self, worker: Worker, queue: Queue) -> None:
        self._worker, self._queue, self._store = worker, queue, queue.store
        self._ready: deque[str] = deque()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._left_until: dict[str, float] = {}
        """Runs to leave alone for now: those that could not be read or wait for a retry, and for good, a namesake's."""

    async def start(self) -> None:
        await self._adopt()
        self._polling = asyncio.create_task(self._poll(), context=bare_context())

    async def stop(self, grace: float) -> None:
        """If the caller is cancelled meanwhile, the runs get no more grace, and are still handed back."""
        self._worker.hand_back(grace)
        self._polling.cancel()
        tasks = [self._polling, *self._tasks.values()]
        try:
            await asyncio.wait(tasks)
        except asyncio.CancelledError:
            self._worker.hand_back(0)
            with anyio.CancelScope(shield=True):
                await asyncio.wait(tasks)
            raise

    async def _adopt(self) -> None:
        """Queue what has no signal: runs that were kicked off directly, or whose submitter died half-way."""
        crew = self._queue.crew
        known = {due.run_id for due in await self._store.signals.due(crew)}
        found = await self._store.runs(crew=crew, status="queued", limit=sys.maxsize)
        found += await self._store.runs(crew=crew, status="running", limit=sys.maxsize)
        adopted = []
        for record in sorted(found, key=lambda record: record.created):
            with suppress(RunNotFoundError):
                if record.id not in known and await self._is_own(record.id):
                    adopted.append(record.id)
        await self._queue.wake(adopted)

    async def _poll(self) -> None:
        bell = self._queue.bell
        while True:
            rings, began = bell.rings, time.monotonic()
            try:
                await self._look()
            except Exception as error:
                log.logger().error("A Runner could not read its queue", error=describe(error))
                await asyncio.sleep(RETRY_SECONDS)
            # While runs are submitted without a break, a long queue is read for only a fifth of the time.
            await asyncio.sleep(min(4 * (time.monotonic() - began), POLL_SECONDS))
            await bell.wait(rings, POLL_SECONDS)

    async def _look(self) -> None:
        ready: dict[str, None] = {}
        for run_id, name, is_held in await self._store.signals.due(self._queue.crew):
            if run_id in self._tasks:
                if name == CANCEL:
                    self._worker.cancel(run_id)
            elif is_held or self._left_until.get(run_id, 0) > time.monotonic():
                continue
            elif name == CANCEL:  # which needs no free place
                self._begin(run_id, may_work=False)
            else:
                ready[run_id] = None
        self._ready = deque(ready)
        self._fill()

    def _fill(self) -> None:
        while self._ready and len(self._tasks) < self._queue.concurrency and not self._worker.is_stopping:
            if (run_id := self._ready.popleft()) not in self._tasks:
                self._begin(run_id, may_work=True)

    def _begin(self, run_id: str, *, may_work: bool) -> None:
        self._left_until.pop(run_id, None)
        self._tasks[run_id] = asyncio.create_task(self._attend(run_id, may_work), context=bare_context())

    async def _attend(self, run_id: str, may_work: bool) -> None:
        live = self._queue.live(run_id)
        try:
            await self._deal_with(run_id, live, may_work)
        except RunBusyError:
            pass  # another process has it
        except Exception as error:
            log.logger().error("A Runner could not work on a run", run_id=run_id, error=describe(error))
            self._left_until[run_id] = time.monotonic() + RETRY_SECONDS
        finally:
            del self._tasks[run_id]
            live.stopped.ring()
            live.changed.ring()
        self._fill()

    async def _deal_with(self, run_id: str, live: Live, may_work: bool) -> None:
        """Signals are dropped last, and only those that were seen first. So neither a crash nor a race loses one."""
        signals = await self._store.signals.of(run_id)
        if signals and await self._queue.status(run_id) in OPEN:
            if not await self._is_own(run_id):
                self._left_until[run_id] = inf
                return
            held = await HeldRun.take(self._store, run_id)
            try:
                signals = await self._store.signals.of(run_id)
                await self._settle(held, signals, live, may_work)
            finally:
                await held.put_back()  # unless something has been done with it
            if held.left_as in ("queued", None):
                return
            if held.left_as == "paused" and (deadline := next_deadline(held.tree)) is not None:
                await self._queue.wake([run_id], due=deadline)
        await self._store.signals.drop([signal for signal in signals if not is_note(signal)])

    async def _settle(self, held: HeldRun, signals: list[Signal], live: Live, may_work: bool) -> None:
        found = held.record.status
        answers = received(held.tree, answers_in(signals))
        if found in OPEN and any(signal.name == CANCEL for signal in signals):
            await held.cancel()
        elif found not in OPEN or (found == "paused" and not answers):
            return
        elif not may_work:
            await held.release("queued")
        elif (wait := seconds_to_wait(signals)) > 0:
            self._left_until[held.record.id] = time.monotonic() + min(wait, RETRY_SECONDS)  # it may be cancelled
        elif found == "running" and _keeps_crashing(held.tree):
            lost = f"Its process died {MAX_CRASHES} times in a row, and it got no further. Submit it again."
            await held.end("failed", "WorkerLost", lost)
        else:
            held.will_retry = partial(plan_retry, self._queue, held.record.id, signals)
            try:
                live.memory_errors = (await self._worker.advance(held, answers, live.add)).memory_errors
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                if held.left_as is None:  # the store's trouble, so it is tried again
                    raise StoreError(describe(error)) from error
                if held.left_as == "queued":
                    log.logger().warning("A run will be tried again", run_id=held.record.id, error=describe(error))
                else:
                    log.logger().error("A run failed", run_id=held.record.id, error=describe(error), exc_info=error)

    async def _is_own(self, run_id: str) -> bool:
        record, stored = await self._store.read(run_id)
        return self._worker.served.owns(record, read(stored))


def _keeps_crashing(tree: Tree) -> bool:
    """A run that kills its process must not do so for ever."""
    latest = tree.kickoffs()[-MAX_CRASHES:]
    if len(latest) < MAX_CRASHES or any(kickoff.status not in ("running", "crashed") for kickoff in latest):
        return False
    calls = (entry for part in tree.walk() for kind in (ModelReply, ToolRun, StepRun) for _, entry in part.find(kind))
    return not any(call.state is State.DONE and call.sequence > latest[0].sequence for call in calls)
