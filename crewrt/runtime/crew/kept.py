"""Remembering that the user said to keep a task's output in spite of an edit."""

from typing import NamedTuple

from pydantic_core import from_json, to_json

from crewrt.journal.places import TaskPlace, digest
from crewrt.run.run import Run
from crewrt.store.signals import Signal

_PREFIX = "kept "
_NEVER_DUE = 1e12


class Kept(NamedTuple):
    """An edit, as a digest of the task and the fingerprints of its guardrails."""

    digest: str | None
    guardrails: list[str] | None


async def kept_for(run: Run, task: TaskPlace) -> list[Kept]:
    accepted = run.journal.tree[task.output]
    kept = [Kept(accepted.kept_for, accepted.kept_guardrails)]
    if _is_sealed(run):
        signals = await run.store.signals.of(run.journal.writer.record.id)
        notes = [from_json(signal.data) for signal in signals if is_note(signal)]
        kept += [Kept(*edit) for place, *edit in notes if place == task]
    return kept


async def keep(run: Run, task: TaskPlace, edit: Kept) -> None:
    """A completed run's record takes no writes, so the choice is a signal, which is erased with the run."""
    if _is_sealed(run):
        record, note = run.journal.writer.record, [task, *edit]
        await run.store.signals.send(
            record.crew, [Signal(record.id, _PREFIX + digest(note), to_json(note), _NEVER_DUE)]
        )
    else:
        accepted = run.journal.tree[task.output]
        accepted.kept_for, accepted.kept_guardrails = edit
        run.journal.put(task.output, accepted)


def is_note(signal: Signal) -> bool:
    """Whether it is one of these, and so no work for a Runner."""
    return signal.name.startswith(_PREFIX)


def _is_sealed(run: Run) -> bool:
    return run.journal.writer.record.status == "completed"
