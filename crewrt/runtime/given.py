"""What a run was started with: recording it, and comparing a later kickoff of the same run with that."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from crewrt.errors import CrewChangedError, InputError
from crewrt.runtime.inputs import Plain, as_files
from crewrt.runtime.journal import Data, Entries, Journal
from crewrt.store import RunRecord

if TYPE_CHECKING:
    from crewrt.crew import Crew

MAX_NAME = 200


def check_names(run_id: object, scope: object) -> None:
    for what, name in (("run_id", run_id), ("memory_scope", "none" if scope is None else scope)):
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME):
            raise InputError(f"{what} must be text of 1 to {MAX_NAME} printable characters, not {name!r:.80}.")


async def record_given(
    journal: Journal, crew: Crew, inputs: Mapping[str, Any] | None, files: Mapping[str, Any] | None, *, named: bool
) -> list[Data]:
    """Note the "/run" entry and the files' contents. Return the references to the files among the inputs."""
    plain, attached = Plain(inputs), Plain(as_files(files), "input_files")
    references = await plain.store_files(journal)
    await attached.store_files(journal)
    entry: Data = {"kind": "run", "inputs": plain.data, "files": attached.data or None}
    if named and (objects := plain.objects()):
        entry["objects"] = objects
    if crew.metadata:
        entry["metadata"] = Plain(crew.metadata, "metadata").data
    journal.put("/run", entry)
    return references


def compare(journal: Journal, crew: Crew, asked: RunRecord, noted: Entries, *, omissions: bool) -> Entries:
    """Check a kickoff's record and `noted` entries against the run that `journal` found. Raises if they differ.

    A run that stopped before any work, perhaps over its very inputs, may be given others: then the entries
    to put are returned. With `omissions`, inputs or files that were left out count as the same.
    """
    found, recorded, given = journal.record, journal.entries["/run"], noted["/run"]
    if asked.scope not in (None, found.scope):
        raise InputError(f"Run {found.id!r} belongs to another memory_scope than {asked.scope!r}. Leave it out.")
    if crew.name and asked.crew != found.crew:
        raise CrewChangedError(f"Run {found.id!r} belongs to the crew {found.crew!r}, not {asked.crew!r}.")
    changed = [
        part
        for part in ("inputs", "files")
        if _canonical(given[part]) != _canonical(recorded[part]) and not (omissions and given[part] is None)
    ]
    if "objects" in given and given["objects"] != recorded.get("objects", given["objects"]):
        changed += ["inputs", "objects"]
    if not changed:
        return {}
    if "/prepared" in journal.entries or found.status not in ("failed", "cancelled"):
        raise InputError(
            f"Run {found.id!r} was started with other {changed[0]}. Use a new run_id, "
            f"or continue that run as it was with from_checkpoint={found.id!r}."
        )
    return {**noted, "/run": {**recorded, **{part: given[part] for part in changed}}}


def _canonical(inputs: Data | None) -> str:
    """Text that tells apart values which Python calls equal and a prompt does not, such as 1 and True."""
    return json.dumps(inputs or {}, sort_keys=True)
