"""`Runner`: submits runs as `Remote` does, and while it is open works on them as a worker does."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Self, TypeVar

from pydantic import BaseModel

from crewrt.background.handles import OPEN, RunHandle
from crewrt.background.holding import HeldRun
from crewrt.background.served import Served, Startable, StoreSetting
from crewrt.background.submitting import Submitter
from crewrt.background.working import CONCURRENCY, GRACE_SECONDS, MakeDeps, Worker, check_settings
from crewrt.concurrency import run_sync
from crewrt.errors import DefinitionError
from crewrt.runner.dispatcher import Dispatcher
from crewrt.runner.handles import BackgroundRun
from crewrt.runner.queue import CANCEL, Queue
from crewrt.runner.retrying import retries_in

T = TypeVar("T")

MAX_QUEUED = 10_000


class Runner(Submitter[T]):
    """Works on the runs of a crew, flow or agent in the background, inside `async with` or `with`.

    Outside that it only submits, follows and answers, for another process that has one open.

    async with Runner(crew) as runner:
        run = await runner.asubmit({"topic": "tides"}, run_id="r")
    """

    def __init__(
        self,
        crew: Startable[T],
        *,
        concurrency: int = CONCURRENCY,
        max_queued: int = MAX_QUEUED,
        grace: float = GRACE_SECONDS,
        retries: int = 0,
        deps: MakeDeps | None = None,
        store: StoreSetting = None,
        response_format: type[BaseModel] | None = None,
    ) -> None:
        """Nothing starts until it is entered.

        Args:
            crew: A crew, a `@flow` function, an instance of a `Flow`, or an agent.
            concurrency: How many runs it works on at once. A paused run takes no place.
            max_queued: How many may wait for a place. Past that, submitting raises QueueFullError.
            grace: Seconds that calls in flight get when it is closed. Then its runs go back to the queue.
            retries: How many times a run is tried again after an outage of a model, a store or a connection.
            deps: A function that is given a run's `current_run()` at each start or resume, and makes its `deps`.
            store: Where the runs and their queue are kept, in place of the crew's store.
            response_format: For an agent, a model that its answers must fit.
        """
        check_settings("A Runner", concurrency, grace, deps)
        for name, number in (("max_queued", max_queued), ("retries", retries)):
            if not isinstance(number, int) or number < 0:
                raise DefinitionError(f"A Runner's {name} must be 0 or more, not {number!r}.")
        super().__init__(Served(crew, store, response_format))
        self.crew, self._grace, self._deps = crew, grace, deps
        self._queue = Queue(self.store, self._served.target.identity, concurrency, max_queued, retries)
        self._dispatcher: Dispatcher | None = None

    async def __aenter__(self) -> Self:
        if self._dispatcher:
            raise DefinitionError("This Runner is open already. Open it once, when the application starts.")
        self._dispatcher = Dispatcher(Worker(self._served, self._deps), self._queue)
        try:
            await self._dispatcher.start()
        except BaseException:
            self._dispatcher = None
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        dispatcher, self._dispatcher = self._dispatcher, None
        if dispatcher:
            await dispatcher.stop(self._grace)

    def __enter__(self) -> Self:
        return run_sync(self.__aenter__)

    def __exit__(self, *_: object) -> None:
        run_sync(self.__aexit__)

    @property
    def is_open(self) -> bool:
        """Whether it has been entered, and so works on runs."""
        return self._dispatcher is not None

    def run(self, run_id: str) -> RunHandle[T]:
        """The run with this id, which any process may have submitted."""
        return BackgroundRun(run_id, self._served, self._queue)

    def _admitting(self, run_ids: Sequence[str]) -> AbstractAsyncContextManager[None]:
        return self._queue.admitting(run_ids)

    async def _start(self, run_id: str, *, is_new: bool) -> None:
        if is_new:  # an erased run may have had this id
            self._queue.live(run_id).clear()
        else:
            signals = await self.store.signals.of(run_id)
            if await self._queue.status(run_id) not in OPEN:
                stale = [signal for signal in signals if signal.name == CANCEL]
                await self.store.signals.drop([*stale, *retries_in(signals)])
                await HeldRun.requeue(self.store, run_id)
        await self._queue.wake([run_id])
