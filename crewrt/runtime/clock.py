"""An agent's `max_execution_time`."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import anyio

from crewrt.errors import TaskTimeoutError
from crewrt.runtime.run import Job, Worker


class Clock:
    """A deadline that stands still while a person is being asked."""

    def __init__(self, scope: anyio.CancelScope) -> None:
        self._scope = scope
        self._left = 0.0
        self._stops = 0

    @contextmanager
    def stopped(self) -> Iterator[None]:
        if not self._stops:
            self._left, self._scope.deadline = self._scope.deadline - anyio.current_time(), math.inf
        self._stops += 1
        try:
            yield
        finally:
            self._stops -= 1
            if not self._stops:
                self._scope.deadline = anyio.current_time() + self._left


def time_limit(job: Job, worker: Worker) -> AbstractContextManager[None]:
    seconds = worker.agent.max_execution_time
    return nullcontext() if seconds is None else _limited(job, worker, seconds)


@contextmanager
def _limited(job: Job, worker: Worker, seconds: float) -> Iterator[None]:
    with anyio.move_on_after(seconds) as scope:
        job.clocks = [*job.clocks, Clock(scope)]
        yield
    if scope.cancelled_caught:
        raise TaskTimeoutError(
            f"Agent {worker.role!r} passed its max_execution_time of {seconds:g} s on task {job.task.label}. "
            "Raise it and resume the run."
        )
