"""The one rule by which nothing is done twice: look a place up, or else do the work and record it there."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from crewrt.journal.entries import Entry, State
from crewrt.journal.places import Place
from crewrt.run.late import late_result
from crewrt.run.run import Run

E = TypeVar("E", bound=Entry)


async def step(
    run: Run,
    place: Place[E],
    work: Callable[[], Awaitable[E]],
    *,
    is_current: Callable[[E], bool] | None = None,
    if_interrupted: Callable[[E], E] | None = None,
) -> tuple[E, bool]:
    """The entry at `place`, and whether it was recorded already. If not, `work` makes it.

    Args:
        is_current: Says whether a recorded entry still answers what is being asked. If not, the work is done again.
        if_interrupted: Makes the work unsafe to repeat. If it called `begin` and never ended, this is given its
            entry, and returns the one to record in its place.
    """
    entry = run.journal.tree.get(place)
    if entry is None or entry.state is State.WAITING:
        pass
    elif entry.state is State.STARTED:
        if late := await late_result(run, place):
            if run.journal.put(place, late).state is not State.WAITING:  # else it failed, and may be tried again
                return late, False
        elif if_interrupted:
            return run.journal.put(place, if_interrupted(entry)), False
    elif is_current is None or is_current(entry):
        return entry, True
    return run.journal.put(place, await work()), False


async def begin(run: Run, place: Place[E], entry: E, *, safe_to_repeat: bool, has_company: bool = False) -> None:
    """Record that a step's work is about to act on the world, and wait for the store; if it is unsafe, for the disk.

    If it `has_company`, the steps that start beside it share its write.
    """
    before, entry.state = entry.state, State.STARTED
    run.journal.put(place, entry)
    try:
        if has_company:
            await asyncio.sleep(0)
        if safe_to_repeat:
            await run.flush()
        else:
            note_effect(run)
            await run.flush_to_disk()
    except BaseException:
        entry.state = before  # it is known not to have started
        run.journal.put(place, entry)
        raise


def note_effect(run: Run) -> None:
    """Have each parent know that its child has done something that must not be done twice."""
    for child in run.lineage():
        if child.caller and child.link:
            journal = child.caller.run.journal
            link = journal.tree[child.link]
            if not link.has_effect:
                link.has_effect = True
                journal.put(child.link, link)
