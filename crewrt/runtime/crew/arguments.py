"""What a kickoff was given: as entries to record, and beside what an earlier kickoff of the same run was."""

import json
from collections.abc import Callable, Coroutine, Mapping
from copy import copy
from typing import Any, NamedTuple

from crewrt.definitions.crew import LeadIn
from crewrt.definitions.latest import View
from crewrt.definitions.runnable import Runnable
from crewrt.definitions.task import Task
from crewrt.errors import CrewChangedError, InputError
from crewrt.hooks import InterceptionPoint
from crewrt.journal import places
from crewrt.journal.entries import Entry, FileReference, Json, RunStart
from crewrt.journal.places import Place, digest
from crewrt.journal.reader import Tree
from crewrt.journal.writer import Journal
from crewrt.run.hooks import hooked, intercept
from crewrt.run.redacting import removed
from crewrt.run.run import Run, Sink
from crewrt.runtime.agent.history import input_texts
from crewrt.runtime.crew.inputs import PlainInputs, as_files
from crewrt.runtime.crew.ownership import is_own
from crewrt.store import RunRecord

Inputs = Mapping[str, Any] | None


class Arguments:
    """Those of a kickoff's arguments that only the stages before the first task need."""

    replay_from: str | Task | None = None
    replay_of: str | None = None
    kept_texts: Mapping[str, str] | None = None
    """How the run that is replayed wrote its inputs, where that stands."""
    references: list[FileReference] | None = None
    """The files among `inputs`, if those are recorded as they are."""
    batch_row: tuple[str, dict[str, str]] | None = None
    """The name of this row, and the row that will write each of the batch's output files."""
    lead_in: LeadIn | None = None
    is_paired = False
    """Its batch has found it to be the recorded row, though inputs that do not matter may differ."""
    check_only = False
    """Stop once a completed run has been checked against the crew."""

    def __init__(self, inputs: Inputs = None, input_files: Inputs = None) -> None:
        self.inputs, self.input_files = inputs, input_files


class Begun(NamedTuple):
    """A run that has become its caller's latest, and has yet to start."""

    view: View
    start: Callable[[Sink | None], Coroutine[Any, Any, Any]]


class Given(NamedTuple):
    start: RunStart
    entries: dict[Place[Entry], Entry]
    """That, and the files' contents."""
    inputs: PlainInputs


async def read_given(inputs: Inputs, files: Inputs, metadata: Inputs, *, named: bool) -> Given:
    plain, attached = PlainInputs(inputs), PlainInputs(as_files(files), "input_files")
    entries: dict[Place[Entry], Entry] = {}
    if plain.files or attached.files:
        entries.update((await plain.read_files()).items())
        entries.update((await attached.read_files()).items())
    entries[places.RUN] = start = RunStart(inputs=plain.data, files=attached.data or None)
    if named:
        start.objects = plain.objects() or None
    if metadata:
        start.metadata = PlainInputs(metadata, "metadata").data
    return Given(start, entries, plain)


def check_owner(record: RunRecord, tree: Tree, crew: Runnable, *, is_named: bool) -> None:
    """Raise unless this crew may go on with a stored run. `is_named` says that the caller pointed at that very run."""
    if is_own(crew, record, tree, is_named=is_named):
        return
    if not is_named and is_own(crew, record, tree, is_named=True):
        raise CrewChangedError(
            f"Run {record.id!r} seems to belong to another {crew.kind} that has no name. Use another run_id; or if "
            f"this is that one, moved or rewritten, continue the run with from_checkpoint={record.id!r}."
        )
    raise CrewChangedError(
        f"Run {record.id!r} belongs to {record.crew!r}, which is not this {crew.kind} ({crew.identity!r}). "
        "Use another run_id."
    )


def compare(journal: Journal, given: Given, *, omissions: bool) -> dict[Place[Entry], Entry]:
    """Check a kickoff's inputs against those of the run that `journal` found. Raises if they differ.

    A run that stopped before any work, perhaps over its very inputs, may be given others: then the entries
    to put are returned. With `omissions`, inputs or files that were left out count as the same.
    """
    found, recorded, new = journal.writer.record, journal.tree[places.RUN], given.start

    def differ(now: Inputs, then: Inputs) -> bool:
        return not (omissions and now is None) and _canonical(now) != _canonical(then)

    other_objects = bool(new.objects and recorded.objects) and given.inputs.has_other_objects(recorded.objects or [])
    other_inputs = other_objects or differ(new.inputs, recorded.inputs)
    if other_inputs and recorded.original:
        other_inputs = other_objects or recorded.original != digest(_canonical(new.inputs))
    elif other_inputs and given.inputs.hides_fields and not recorded.objects:  # 0.1.0 recorded hidden fields too
        other_inputs = differ(PlainInputs(given.inputs.given, whole=True).data, recorded.inputs)
    other_files = differ(new.files, recorded.files)
    if not (other_inputs or other_files):
        return {}
    if has_begun(journal.tree) or found.status not in ("failed", "cancelled"):
        raise InputError(
            f"Run {found.id!r} was started with other {'inputs' if other_inputs else 'files'}. Use a new run_id, "
            f"or continue that run as it was with from_checkpoint={found.id!r}."
        )
    better = copy(recorded)
    if other_inputs:
        better.inputs, better.objects = new.inputs, new.objects
    if other_files:
        better.files = new.files
    return {**given.entries, places.RUN: better}


def has_begun(tree: Tree) -> bool:
    """Whether a crew's or a flow's run has passed its checks, and so is bound to its inputs."""
    return places.PREPARED in tree or places.FLOW_START in tree


def input_hook_points(run: Run) -> list[InterceptionPoint]:
    return [point for point in (InterceptionPoint.EXECUTION_START, InterceptionPoint.INPUT) if hooked(run, point)]


async def pass_input_hooks(run: Run, inputs: dict[str, Any]) -> tuple[dict[str, Any], Json]:
    """The inputs as the hooks leave them; and as data, each one that they took something out of."""
    if not (points := input_hook_points(run)):
        return inputs, {}
    before = PlainInputs(inputs).data or {}
    for point in points:
        inputs = await intercept(run, point, inputs)
    after = PlainInputs(inputs).data or {}
    edited = [name for name, value in before.items() if removed(str(value), str(after.get(name, "")))]
    return inputs, {name: after.get(name) for name in edited}


def erase_from_inputs(run: Run, redacted: Json) -> None:
    """For a run that is over. Until then, a resume needs the inputs as they were given, for its callbacks."""
    start = run.journal.tree[places.RUN]
    if prepared := run.journal.tree.get(places.PREPARED):
        prepared.texts = {**(input_texts(start, prepared) or {})}  # they may no longer be the recorded inputs
        run.journal.put(places.PREPARED, prepared)
    start.original = start.original or digest(_canonical(start.inputs))
    start.inputs = {name: redacted.get(name, value) for name, value in (start.inputs or {}).items()}
    run.journal.put(places.RUN, start)
    run.journal.writer.needs_scrub = True


def _canonical(inputs: Inputs) -> str:
    """Text that tells apart values which Python calls equal and a prompt does not, such as 1 and True."""
    return json.dumps(inputs or {}, sort_keys=True)
