"""Working on submitted runs: the ordinary kickoff, from wherever each one's journal stands."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import anyio

from crewrt.background.answers import next_deadline
from crewrt.background.brake import Brake
from crewrt.background.failures import MAX_MESSAGE
from crewrt.background.holding import HeldRun
from crewrt.background.served import Served
from crewrt.concurrency import call
from crewrt.definitions.options import Budget
from crewrt.errors import DefinitionError, RunPaused, StoreError
from crewrt.journal import places
from crewrt.kickoffs import run_options
from crewrt.outputs import CrewOutput
from crewrt.run.answers import Given
from crewrt.run.current import CurrentRun
from crewrt.run.options import RunOptions
from crewrt.run.run import CLEANUP_SECONDS, Run, Sink

CONCURRENCY = 100
GRACE_SECONDS = 5.0

MakeDeps = Callable[[CurrentRun], Any]
"""Gives a run's `deps`. It may be async; and a generator, which yields them once and then cleans up."""


@dataclass
class Progress:
    """`state` is "completed", "paused", "cancelled", or "queued" if the run was handed back."""

    state: str
    memory_errors: list[str] = field(default_factory=list)
    deadline: float | None = None
    """When a paused run is to go on, though nobody has answered."""


def check_settings(who: str, concurrency: int, grace: float, deps: MakeDeps | None) -> None:
    if not isinstance(concurrency, int) or concurrency < 1 or not 0 <= grace <= 86400:
        raise DefinitionError(f"{who}'s concurrency must be 1 or more, and its grace from 0 to 86,400 seconds.")
    if not (deps is None or callable(deps)):
        raise DefinitionError(f"{who} makes each run's deps with a function of the run: deps=lambda run: ...")


class Worker:
    """It belongs to one event loop."""

    def __init__(self, served: Served, deps: MakeDeps | None) -> None:
        self.served, self._deps = served, deps
        self.is_stopping = False
        self._brakes: dict[str, Brake] = {}
        self._cancelled: set[Brake] = set()

    def hand_back(self, grace: float) -> None:
        """Have every run go back to its queue, once its calls in flight are over or have had `grace` seconds."""
        self.is_stopping = True
        for brake in self._brakes.values():
            brake.apply(grace)

    def cancel(self, run_id: str) -> None:
        if brake := self._brakes.get(run_id):
            self._cancelled.add(brake)
            brake.scope.cancel()

    async def advance(self, held: HeldRun, answers: Mapping[str, Given], sink: Sink | None = None) -> Progress:
        """Take a run as far as it goes, and let go of it. If it fails, that is recorded and raised."""
        self._brakes[held.record.id] = brake = Brake()
        try:
            with brake.scope:
                if not (self.is_stopping or held.left_as):
                    output = await self._kickoff(held, answers, brake, sink)
                    return Progress("completed", [error[:MAX_MESSAGE] for error in output.memory_errors[:20]])
            await (held.cancel() if brake in self._cancelled else held.release("queued"))
        except RunPaused:
            await held.release("paused")
            return Progress("paused", deadline=next_deadline(held.tree))
        except asyncio.CancelledError as cancelled:
            task = asyncio.current_task()
            if task and task.cancelling():  # whoever has cancelled the run itself will record that
                with suppress(StoreError):
                    await held.release("queued")
                raise
            error = RuntimeError(f"The {self.served.target.kind}'s own code raised CancelledError.")
            await held.fail(error)
            raise error from cancelled
        except BaseException as error:
            with suppress(StoreError):
                await held.fail(error)
            raise
        finally:
            self._cancelled.discard(brake)
            if self._brakes.get(held.record.id) is brake:
                del self._brakes[held.record.id]
        return Progress(held.left_as or "queued")

    async def _kickoff(
        self, held: HeldRun, answers: Mapping[str, Given], brake: Brake, sink: Sink | None
    ) -> CrewOutput:
        record, start = held.record, held.tree[places.RUN]
        target, arguments = self.served.for_run(held.tree)
        given: RunOptions = {"run_id": record.id, "store": held.store, "answers": answers, "listeners": [brake.bus]}
        given["metadata"] = start.metadata
        given["budget"] = Budget(**start.budget) if start.budget else None
        run = Run(target, run_options(target, given), must_exist=True)
        run.writer, run.gate = held, brake.gate
        run.scope, run.conversation_id = record.scope, start.conversation  # for the function that makes its deps
        # With a handler that never answers, a question pauses the run even if this process has a terminal.
        run.human_handler = run.human_handler or _no_answer
        async with _made(self._deps, CurrentRun(run)) as deps:
            run.options["deps"] = deps
            output: CrewOutput = await target._begin(run, arguments).start(sink)
            return output


@asynccontextmanager
async def _made(make: MakeDeps | None, run: CurrentRun) -> AsyncIterator[Any]:
    """A generator goes on to its end however the kickoff did, so it needs no `try`."""
    if make is None:
        yield None
    elif inspect.isasyncgenfunction(make):
        opened = asynccontextmanager(make)(run)
        deps = await opened.__aenter__()
        try:
            yield deps
        finally:
            with anyio.move_on_after(CLEANUP_SECONDS, shield=True):
                await opened.__aexit__(None, None, None)
    elif inspect.isgeneratorfunction(make):
        entered = contextmanager(make)(run)
        deps = await call(entered.__enter__)
        try:
            yield deps
        finally:
            with anyio.move_on_after(CLEANUP_SECONDS, shield=True):
                await call(entered.__exit__, None, None, None)
    else:
        yield await call(make, run)


async def _no_answer(_: object) -> None:
    return None
