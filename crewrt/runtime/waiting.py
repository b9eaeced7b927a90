"""Joining work that may stop to wait for people or for more budget."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar, cast

from crewrt.concurrency import join
from crewrt.errors import BudgetExceededError, RunPaused

T = TypeVar("T")


async def join_patiently(jobs: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
    """`join`, except that a pause or a spent budget lets the others go on: cancelling them would waste paid work."""
    if len(jobs) == 1:
        return [await jobs[0]()]

    async def attend(job: Callable[[], Awaitable[T]]) -> T | RunPaused | BudgetExceededError:
        try:
            return await job()
        except (RunPaused, BudgetExceededError) as stop:
            return stop

    results = await join([partial(attend, job) for job in jobs])
    for result in results:
        if isinstance(result, BudgetExceededError):
            raise result
    if questions := [question for result in results if isinstance(result, RunPaused) for question in result.questions]:
        raise RunPaused(questions)
    return cast("list[T]", results)
