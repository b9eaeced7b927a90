"""Joining work that may stop to wait for people or for more budget."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar, cast

from crewrt.concurrency import join
from crewrt.errors import BudgetExceededError, RunPaused

T = TypeVar("T")


async def join_patiently(branches: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
    """`join`, except that a pause or a spent budget lets the others go on: cancelling them would waste paid work."""
    if len(branches) == 1:
        return [await branches[0]()]

    async def attend(branch: Callable[[], Awaitable[T]]) -> T | RunPaused | BudgetExceededError:
        try:
            return await branch()
        except (RunPaused, BudgetExceededError) as stop:
            return stop

    results = await join([partial(attend, branch) for branch in branches])
    for result in results:
        if isinstance(result, BudgetExceededError):
            raise result
    if questions := [question for result in results if isinstance(result, RunPaused) for question in result.questions]:
        raise RunPaused(questions)
    return cast("list[T]", results)
