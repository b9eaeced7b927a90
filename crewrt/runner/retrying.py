"""Trying a run again after an outage. Each retry is a signal, so every process knows the count and the wait."""

import time

from crewrt.background.failures import may_pass
from crewrt.errors import ModelError
from crewrt.runner.queue import Queue
from crewrt.store.signals import Signal

FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0

_RETRY = "retry "


def seconds_to_wait(signals: list[Signal]) -> float:
    return max((signal.due for signal in retries_in(signals)), default=0) - time.time()


async def plan_retry(queue: Queue, run_id: str, signals: list[Signal], error: BaseException) -> bool:
    """Whether the run gets another try. A run's signals are dropped when it pauses or ends, which resets the count."""
    made = len(retries_in(signals))
    if made >= queue.retries or not may_pass(error):
        return False
    wait = min(FIRST_WAIT * 2 ** min(made, 30), LONGEST_WAIT)
    if isinstance(error, ModelError) and error.retry_after:
        wait = max(wait, error.retry_after)
    await queue.store.signals.send(queue.crew, [Signal(run_id, f"{_RETRY}{made}", due=time.time() + wait)])
    return True


def retries_in(signals: list[Signal]) -> list[Signal]:
    return [signal for signal in signals if signal.name.startswith(_RETRY)]
