"""Starting a new run from the middle of an old one."""

from copy import copy

from crewrt.definitions.task import Task, TaskId
from crewrt.errors import InputError, RunNotFoundError
from crewrt.journal import places
from crewrt.journal.entries import Entry, FileContent, Replay
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree, read
from crewrt.run.opening import enter_scope
from crewrt.runtime.agent import history
from crewrt.runtime.agent.earlier_calls import carry_over, carry_refusals
from crewrt.runtime.crew.arguments import Arguments, check_owner
from crewrt.runtime.crew.inputs import revive
from crewrt.runtime.crew.ownership import is_from_same_module, is_own, is_surely_own
from crewrt.runtime.state import CrewState, TaskState
from crewrt.store import RunRecord
from crewrt.validation import nearest

_TEMPLATES = ("role", "goal", "backstory", "description", "expected_output")


async def reuse_earlier_outputs(crew: CrewState, arguments: Arguments, target: str | Task) -> dict[Place[Entry], Entry]:
    """The new run's first entries: the old run's outputs before `target`. Its inputs go into `arguments`."""
    run, first = crew.run, _find(crew, target)
    record, old = await _source(crew, arguments.replay_of)
    enter_scope(run, record, is_named=True)
    _take_inputs(arguments, old)
    run.options["metadata"] = {**(old[places.RUN].metadata or {}), **(run.options.get("metadata") or {})}
    entries: dict[Place[Entry], Entry] = dict(old.find(FileContent))
    entries[places.REPLAY] = Replay(of=record.id, from_task=first.id)
    entries.update(carry_refusals(old).items())
    if shown := old.get(places.HISTORY):  # it adds no turn, but its tasks need what they were asked about
        entries[places.HISTORY], run.history = shown, shown.messages
    if not run.options.get("repeat_calls"):
        entries.update(carry_over(old, {task.id for task in crew.tasks[: first.index]}).items())
    for task in crew.tasks:
        place = task.place
        if given := old.get(place.inputs):
            if task.index >= first.index:  # it reads its files again
                given.files, given.sources = [], []
            entries[place.inputs] = given
        if task.index < first.index:
            if place.output not in old:
                raise InputError(
                    f"Task {task.id!r} has no output in run {record.id!r} to reuse. Replay from that task."
                )
            start, brief = copy(old[place.start]), history.task_brief(old, old[place.start])
            start.filled, start.first_attempt = {name: getattr(brief, name) for name in _TEMPLATES}, 0
            old[place.output].reused = True
            entries[place.start], entries[place.output] = start, old[place.output]
    return entries


def _take_inputs(arguments: Arguments, old: Tree) -> None:
    given, new = old[places.RUN], arguments.inputs
    inputs = revive(given.inputs, old)
    arguments.input_files = revive(given.files, old)
    arguments.inputs = inputs if new is None else {**(inputs or {}), **new}
    if prepared := old.get(places.PREPARED):
        # The stored inputs are only data, so their old text stands. With new ones, callbacks work theirs out again.
        texts = history.input_texts(given, prepared) or {}
        if new is not None:
            objects = {name for name, value in (inputs or {}).items() if not isinstance(value, str)}
            texts = {name: text for name, text in texts.items() if name in objects and name not in new}
        arguments.kept_texts = texts


async def _source(crew: CrewState, run_id: str | None) -> tuple[RunRecord, Tree]:
    """The run that is named, else the crew's latest in this scope that got as far as its tasks."""
    run, definition = crew.run, crew.definition
    if run_id is not None:
        record, stored = await run.store.read(run_id)
        check_owner(record, tree := read(stored), definition, is_named=True)
        return record, tree
    filed_as = None if definition.signature else run.name  # an edit of a role changes an unnamed crew's identity
    seen, limit = 0, 50
    while len(listed := await run.store.runs(crew=filed_as, limit=limit)) > seen:
        likely = None
        for candidate in listed[seen:]:
            if candidate.scope != run.scope or not is_from_same_module(definition, candidate):
                continue
            record, stored = await run.store.read(candidate.id)
            if places.PREPARED not in (tree := read(stored)):
                continue
            if is_surely_own(definition, record, tree):
                return record, tree
            if likely is None and is_own(definition, record, tree, is_named=False):
                likely = record, tree
        if likely:
            return likely
        seen, limit = len(listed), limit * 10
    where = "with no memory_scope" if run.scope is None else f"in the memory_scope {run.scope!r}"
    raise RunNotFoundError(f"The crew {run.name!r} has no recorded run {where} to replay. Pass run_id=... to name one.")


def _find(crew: CrewState, target: str | Task) -> TaskState:
    if isinstance(target, TaskId):
        for task in crew.tasks:
            if target.token is task.definition.tracker.token:
                return task
    for task in crew.tasks:
        if target is task.definition or target == task.id:
            return task
    ids = [task.id for task in crew.tasks]
    name = target.label if isinstance(target, Task) else repr(target)
    meant = nearest(str(target), ids)
    hint = f"Did you mean {meant!r}?" if meant else f"Its tasks are: {', '.join(ids[:20])}."
    raise InputError(f"This crew has no task {name}. {hint}")
