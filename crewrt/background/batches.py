"""Waiting for the runs of a submitted batch."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from crewrt.background.handles import RunHandle
from crewrt.concurrency import call, join, run_sync
from crewrt.errors import CrewError, DefinitionError, InputError, RunNotFoundError
from crewrt.journal.entries import Charge
from crewrt.outputs import Question
from crewrt.runtime.crew.batch import batch_error

T = TypeVar("T")

AT_ONCE = 32
PAUSE_POLL_SECONDS = 2  # for each of the runs that a batch is waiting on

OnResult = Callable[[int, Any], Any]
OnPause = Callable[[int, list[Question]], Any]


@dataclass(slots=True)
class BatchHandle(Generic[T]):
    """Submitted runs, in the order of their inputs."""

    batch_id: str
    """The batch's name. Submit it again under this to queue only what is missing."""
    runs: list[RunHandle[T]]
    """A handle for each row."""

    async def aresults(self, on_result: OnResult | None = None, on_pause: OnPause | None = None) -> list[T]:
        """Wait for every run, through pauses. Raises BatchError, which has every row's outcome.

        `on_result` gets (index, outcome), and `on_pause` gets (index, questions).
        """
        results: list[Any] = [None] * len(self.runs)
        told: dict[int, list[Question]] = {}
        waiting = deque(range(len(self.runs)))

        async def collect() -> None:
            while waiting:
                index = waiting.popleft()
                try:
                    results[index], questions = await _result_or_questions(self.runs[index])
                except CrewError as error:
                    if error.run_id is None and not isinstance(error, InputError | DefinitionError):
                        raise  # the store or the queue cannot be reached, which is no outcome of this row's
                    results[index], questions = error, []
                if questions:
                    waiting.append(index)  # a person may take days, and must not hold up the rows behind
                    if on_pause and questions != told.get(index):
                        told[index] = questions
                        await call(on_pause, index, questions)
                elif on_result:
                    await call(on_result, index, results[index])

        await join([collect] * AT_ONCE)
        if any(isinstance(result, Exception) for result in results):
            charges = [charge for run in self.runs for charge in await _charges(run)]
            raise await batch_error(self.batch_id, results, charges, "Submit")
        return results

    def results(self, on_result: OnResult | None = None, on_pause: OnPause | None = None) -> list[T]:
        """The blocking form of `aresults`."""
        return run_sync(partial(self.aresults, on_result, on_pause))


async def _result_or_questions(run: RunHandle[T]) -> tuple[T | None, list[Question]]:
    ending = asyncio.ensure_future(run.aresult())
    try:
        while not (await asyncio.wait([ending], timeout=PAUSE_POLL_SECONDS))[0]:
            if await run.astatus() == "paused" and (questions := await run.aquestions()):
                return None, questions
        return ending.result(), []
    finally:
        ending.cancel()
        await asyncio.gather(ending, return_exceptions=True)


async def _charges(run: RunHandle[Any]) -> list[Charge]:
    try:
        _, tree = await run._read()
    except RunNotFoundError:
        return []
    return [charge for _, charge in tree.charges()]
