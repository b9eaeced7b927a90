"""Starting a new run from the middle of an old one."""

from crewrt.definitions.task import Task
from crewrt.errors import InputError, RunNotFoundError
from crewrt.runtime import history
from crewrt.runtime.inputs import revive
from crewrt.runtime.journal import Entries, decode
from crewrt.runtime.run import Job, Run
from crewrt.store import RunRecord
from crewrt.validation import nearest


async def reuse_earlier_outputs(run: Run, target: str | Task, source_id: str | None) -> None:
    """Copy the old run's inputs, and its outputs before `target`, into the new run's record."""
    journal, first = run.journal, _find(run, target)
    record, old = await _source(run, source_id)
    source_id = record.id
    if run.scope not in (None, record.scope):
        raise InputError(f"Run {source_id!r} belongs to another memory_scope than {run.scope!r}. Leave it out.")
    run.scope = record.scope
    journal.record = journal.record._replace(scope=record.scope)
    for place, entry in old.items():
        if entry["kind"] == "file":
            journal.put(place, entry)
    journal.put("/replay", {"kind": "replay", "of": source_id, "from": first.id})
    inputs, run.input_files = revive(old["/run"]["inputs"], journal), revive(old["/run"]["files"], journal)
    if "/prepared" in old:
        # The stored inputs are only data, so their old text stands. With new ones, callbacks work theirs out again.
        texts = history.input_texts(old["/run"], old["/prepared"]) or {}
        kept = [name for name, value in (inputs or {}).items() if not isinstance(value, str) and name in texts]
        run.standing = texts if run.inputs is None else {name: texts[name] for name in kept if name not in run.inputs}
    run.inputs = inputs if run.inputs is None else {**(inputs or {}), **run.inputs}
    for job in run.jobs:
        if given := old.get(f"{job.place}/given"):
            journal.put(
                f"{job.place}/given", given if job.index < first.index else {**given, "files": [], "sources": []}
            )
        if job.index < first.index:
            if f"{job.place}/output" not in old:
                raise InputError(f"Task {job.id!r} has no output in run {source_id!r} to reuse. Replay from that task.")
            brief = history.brief(old, job.place)
            texts = {name: brief[name] for name in history.TEMPLATES}
            journal.put(f"{job.place}/start", {**old[f"{job.place}/start"], "filled": texts, "first_attempt": 0})
            journal.put(f"{job.place}/output", {**old[f"{job.place}/output"], "reused": True})


async def _source(run: Run, run_id: str | None) -> tuple[RunRecord, Entries]:
    """The run that is named, else the crew's latest that got as far as its tasks."""
    store = run.journal.store
    for candidate in [record.id for record in await store.runs(crew=run.identity)] if run_id is None else [run_id]:
        record, stored = await store.read(candidate)
        if run_id or any(place == "/prepared" for place, _ in stored):
            return record, decode(stored)
    raise RunNotFoundError(f"The crew {run.identity!r} has no recorded run to replay. Pass run_id=... to name one.")


def _find(run: Run, target: str | Task) -> Job:
    for job in run.jobs:
        if target is job.task or target == job.id:
            return job
    ids, name = [job.id for job in run.jobs], target.label if isinstance(target, Task) else repr(target)
    meant = nearest(str(target), ids)
    hint = f"Did you mean {meant!r}?" if meant else f"Its tasks are: {', '.join(ids[:20])}."
    raise InputError(f"This crew has no task {name}. {hint}")
