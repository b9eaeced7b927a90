"""What the earlier tries of a batch did. Its rows' own runs are the record, so erasing those leaves nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from crewrt.concurrency import in_thread, join
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.runnable import Runnable
from crewrt.errors import CrewChangedError, InputError
from crewrt.journal import places
from crewrt.journal.entries import Charge, ToolRun
from crewrt.journal.reader import Tree, read
from crewrt.run.options import RunOptions
from crewrt.run.run import Run
from crewrt.run.starting import start
from crewrt.runtime.agent.history import input_texts
from crewrt.runtime.crew.arguments import Arguments, check_owner, has_begun
from crewrt.runtime.crew.prepare import prepare
from crewrt.runtime.crew.restore import restore
from crewrt.runtime.state import CrewState
from crewrt.store import Entry, RunRecord, Store

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_CHECKED_AT_ONCE = 16


class Values(NamedTuple):
    """A row's inputs, in the forms in which two rows can be compared."""

    data: Mapping[str, Any]
    texts: Mapping[str, str]
    """As a prompt has them."""
    objects: Sequence[Sequence[str]] = ()
    """The name and fingerprint of each value that `data` has only as text."""
    files: Sequence[Sequence[str]] = ()
    """The name and hash of each file."""


@dataclass(slots=True)
class EarlierRow:
    run_id: str
    values: Values
    created: float
    completed: bool
    begun: bool = True
    """False if it stopped before any work."""
    is_stored: bool = True
    """False if only a results file knows of it."""
    used_tools: bool = False
    charges: Sequence[Charge] = ()


def without_addresses(texts: Mapping[str, str]) -> dict[str, str]:
    """An object's address differs each time that it is loaded."""
    return {name: _ADDRESS.sub("", text) for name, text in texts.items()}


async def read_batch(store: Store, batch_id: str, crew: Runnable, scope: str | None) -> list[EarlierRow]:
    """The batch's stored rows in this scope, oldest first. Raises if they are another crew's."""

    def read_rows(runs: list[tuple[RunRecord, list[Entry]]]) -> list[EarlierRow]:
        rows = []
        for record, entries in runs:
            if record.scope != scope:
                continue
            tree = read(entries)
            try:
                check_owner(record, tree, crew, is_named=False)
            except (CrewChangedError, InputError) as error:
                raise InputError(f"The batch {batch_id!r} is another crew's. {error} Start another batch.") from None
            rows.append(_earlier_row(record, tree))
        return rows

    return await in_thread(read_rows, await store.batch_runs(batch_id))


def _earlier_row(record: RunRecord, tree: Tree) -> EarlierRow:
    given, prepared = tree[places.RUN], tree.get(places.PREPARED)
    files: list[list[str]] = []
    data = _without_contents(given.inputs or {}, files)
    texts = {name: str(value) for name, value in data.items()}
    if prepared:
        texts = input_texts(given, prepared) or {}
    return EarlierRow(
        record.id,
        Values(data, without_addresses(texts), given.objects or (), sorted(files)),
        record.created,
        completed=record.status == "completed",
        begun=has_begun(tree) or record.status in ("queued", "running"),
        used_tools=any(call.ran for part in tree.walk() for _, call in part.find(ToolRun)),
        charges=[_usage_only(charge) for _, charge in tree.charges()],
    )


def _usage_only(charge: Charge) -> Charge:
    """Without the reply, so that a long batch's texts are not all held at once."""
    return Charge(
        provider=charge.provider, model=charge.model, start=charge.start, usage=charge.usage, estimate=charge.estimate
    )


def _without_contents(data: Any, files: list[list[str]]) -> Any:
    """Recorded inputs as they were before their files were read. Those are added to `files`."""
    if isinstance(data, list):
        return [_without_contents(item, files) for item in data]
    if not isinstance(data, dict):
        return data
    if "$file" in data and "name" in data:
        files.append([data["name"], data["$file"]])
        return {"name": data["name"]}
    return {key: _without_contents(value, files) for key, value in data.items()}


async def find_change(crew: Runnable, options: RunOptions, run_ids: Iterable[str]) -> str | None:
    """Why one of these completed runs could not be resumed by the crew as it stands. Nothing hears of the check."""
    if not isinstance(crew, CrewDefinition):  # a flow's code may be edited around its finished work
        return None
    waiting = iter(run_ids)
    changes: list[str] = []

    async def check(state: CrewState) -> None:
        arguments = Arguments()
        arguments.check_only = True
        await restore(state, arguments)
        await prepare(state, arguments)

    async def take_runs() -> None:
        for run_id in waiting:
            run = Run(crew, {**options, "run_id": run_id}, must_exist=True)
            try:
                await start(run, partial(check, CrewState(crew, run)))
            except (CrewChangedError, InputError) as error:  # the latter, for a placeholder that was added
                changes.append(str(error).partition(". ")[0])  # its advice is for a single run
            if changes:
                return

    await join([take_runs] * _CHECKED_AT_ONCE)
    return next(iter(changes), None)


def changed_error(batch_id: str, change: str) -> CrewChangedError:
    return CrewChangedError(
        f"The crew has changed since rows of the batch {batch_id!r} were finished. {change}. Undo the edit; "
        "or pass keep_outputs=True to keep those results; or use a new batch_id to do every row again."
    )
