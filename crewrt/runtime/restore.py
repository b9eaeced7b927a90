"""Finding the run in its store, or starting its record. After this a resumed run is like a new one."""

import json
import time
from collections.abc import Mapping

from crewrt.errors import CrewChangedError, InputError
from crewrt.runtime.inputs import Plain, as_files, revive
from crewrt.runtime.journal import Data, Journal
from crewrt.runtime.layout import lay_out
from crewrt.runtime.run import Run
from crewrt.store import RunRecord, open_store

MAX_NAME = 200


async def restore(run: Run) -> None:
    _check_name("run_id", run.id)
    if run.scope is not None:
        _check_name("memory_scope", run.scope)
    store, now = open_store(run.store), time.time()
    run.location, run.identity = store.location, run.crew.identity
    run.journal = journal = Journal(store, RunRecord(run.id, run.identity, run.scope, "running", now, now))
    run.jobs = lay_out(run.crew, run.tasks)
    if run.replaying:
        from crewrt.runtime.replay import reuse_earlier_outputs

        await reuse_earlier_outputs(run, *run.replaying)
    given = await _record_given(run)
    if run.named:
        noted = journal.entries
        run.resumed = await journal.open(create=not run.must_exist)
        if run.resumed:
            _resume(run, given, noted)
    if run.answers:
        from crewrt.runtime.people import record_answers

        record_answers(run, run.answers)


def _check_name(what: str, name: object) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(f"{what} must be text of 1 to {MAX_NAME} printable characters, not {name!r:.80}.")


async def _record_given(run: Run) -> Data:
    inputs, files = Plain(run.inputs), Plain(as_files(run.input_files), "input_files")
    run.files = await inputs.store_files(run.journal)
    await files.store_files(run.journal)
    entry: Data = {"kind": "run", "inputs": inputs.data, "files": files.data or None}
    if run.named and (objects := inputs.objects()):
        entry["objects"] = objects
    if run.crew.metadata:
        entry["metadata"] = Plain(run.crew.metadata, "metadata").data
    return run.journal.put("/run", entry)


def _canonical(inputs: Data | None) -> str:
    """Text that tells apart values which Python calls equal and a prompt does not, such as 1 and True."""
    return json.dumps(inputs or {}, sort_keys=True)


def _resume(run: Run, given: Data, noted: Mapping[str, Data]) -> None:
    journal, record = run.journal, run.journal.record
    if run.scope not in (None, record.scope):
        raise InputError(f"Run {run.id!r} belongs to another memory_scope than {run.scope!r}. Leave memory_scope out.")
    if run.crew.name and run.identity != record.crew:
        raise CrewChangedError(f"Run {run.id!r} belongs to the crew {record.crew!r}, not {run.identity!r}.")
    run.scope, run.identity = record.scope, record.crew
    recorded = journal.entries["/run"]
    changed = [
        part
        for part in ("inputs", "files")
        if _canonical(given[part]) != _canonical(recorded[part]) and not (run.must_exist and given[part] is None)
    ]
    if "objects" in given and given["objects"] != recorded.get("objects", given["objects"]):
        changed += ["inputs", "objects"]
    if changed and "/prepared" in journal.entries:
        raise InputError(
            f"Run {run.id!r} was started with other {changed[0]}. Use a new run_id, "
            f"or continue that run as it was with from_checkpoint={run.id!r}."
        )
    if changed:  # it failed before any work, perhaps over these very inputs
        for place, entry in noted.items():
            journal.put(place, {**recorded, **{part: given[part] for part in changed}} if place == "/run" else entry)
    if run.inputs is None:
        run.inputs = revive(recorded["inputs"], journal)
    by_id = {job.id: job for job in run.jobs}
    for entry in journal.entries.values():
        if entry["kind"] == "reply":
            run.replies.append(entry)
            if job := by_id.get(entry["task"]):
                job.replies.append(entry)
        elif entry["kind"] == "tool" and entry.get("ran"):
            run.tool_uses[entry["tool"]] = run.tool_uses.get(entry["tool"], 0) + 1
            if "cache_key" in entry:
                run.tool_cache[entry["cache_key"]] = entry["text"]
