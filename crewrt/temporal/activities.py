"""What a worker does with a run: takes hold of it, and works on it with heartbeats."""

import asyncio
from contextlib import suppress
from typing import Any

import anyio
from temporalio import activity

from crewrt.background.answers import answers_in, received, spent
from crewrt.background.holding import HeldRun
from crewrt.background.working import Progress, Worker
from crewrt.errors import RunBusyError, RunNotFoundError
from crewrt.temporal.failures import to_failure
from crewrt.temporal.workflow import ADVANCE, HEARTBEAT_TIMEOUT, SETTLE

BEAT_SECONDS = HEARTBEAT_TIMEOUT.total_seconds() / 5
_POLL_SECONDS = 0.25


class Activities:
    def __init__(self, worker: Worker) -> None:
        self.worker, self.store = worker, worker.served.store

    @activity.defn(name=ADVANCE)
    async def advance(self, run_id: str, answers: dict[str, Any]) -> Progress:
        heart = asyncio.create_task(_beat())
        try:
            # An answer in the store outlasts a workflow that was cancelled before it could pass that on.
            sent = await self.store.signals.of(run_id)
            # A dead worker's lease is waited out here, so that it costs no retry and sends no failure event.
            while (held := await self._take(run_id)) is None:
                if self.worker.is_stopping:
                    return Progress("queued")
                await anyio.sleep(_POLL_SECONDS)
            progress = await self.worker.advance(held, received(held.tree, answers_in(sent) | answers))
            if held.tree.questions():
                await self.store.signals.drop(spent(held.tree, await self.store.signals.of(run_id)))
            return progress
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            raise to_failure(error) from None
        finally:
            heart.cancel()

    @activity.defn(name=SETTLE)
    async def settle(self, run_id: str, status: str, kind: str, message: str) -> None:
        """Record an end that no kickoff did: of a run that was waiting, or lost its worker."""
        with suppress(RunNotFoundError):
            while (held := await self._take(run_id)) is None:
                await anyio.sleep(_POLL_SECONDS)
            await held.end("cancelled" if status == "cancelled" else "failed", kind, message)

    async def _take(self, run_id: str) -> HeldRun | None:
        try:
            return await HeldRun.take(self.store, run_id)
        except RunBusyError:
            return None
        except RunNotFoundError:
            raise RunNotFoundError(
                f"Run {run_id!r} is not in the worker's store, {self.store.location}. "
                "Whoever submits a run must use the same store as the workers."
            ) from None


async def _beat() -> None:
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        activity.heartbeat()
