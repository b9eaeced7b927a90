"""Joining work that may stop to wait for people or for more budget."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar, cast

from crewrt.concurrency import join
from crewrt.errors import BudgetExceededError, RunPaused
from crewrt.run.acting import spare_acting
from crewrt.run.run import Run

T = TypeVar("T")


async def join_patiently(run: Run, branches: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
    """`join`, except that a pause or a spent budget lets the others go on: cancelling them would waste paid work."""
    if len(branches) == 1:
        return [await branches[0]()]

    async def attend(branch: Callable[[], Awaitable[T]]) -> T | RunPaused | BudgetExceededError:
        try:
            return await branch()
        except (RunPaused, BudgetExceededError) as stop:
            return stop

    results = await join([partial(attend, branch) for branch in branches], partial(spare_acting, run))
    for result in results:
        if isinstance(result, BudgetExceededError):
            raise result
    if questions := [question for result in results if isinstance(result, RunPaused) for question in result.questions]:
        raise RunPaused(questions)
    return cast("list[T]", results)
