"""Finding the run's record, or starting it. After this a resumed run is like a new one."""

import json
from collections.abc import Callable
from functools import partial

from crewrt.definitions.latest import View
from crewrt.definitions.task import GivenContext
from crewrt.journal import places
from crewrt.journal.entries import Entry
from crewrt.journal.places import Place, digest
from crewrt.run.opening import First, open_journal, settle_in, take_up
from crewrt.run.questions import record_answers
from crewrt.run.run import Run
from crewrt.runtime.crew.arguments import Arguments, Given, check_owner, compare, read_given
from crewrt.runtime.crew.inputs import as_files, revive
from crewrt.runtime.crew.task_knowledge import all_sources
from crewrt.runtime.state import CrewState, TaskState
from crewrt.text import as_text
from crewrt.tools.file_scopes import current_scope


async def restore(crew: CrewState, arguments: Arguments) -> None:
    run, definition = crew.run, crew.definition
    settle_in(run, definition.identity)
    crew.tasks = [TaskState(slot, index) for index, slot in enumerate(definition.lay_out(crew.listed))]
    reused: dict[Place[Entry], Entry] = {}
    if arguments.replay_from is not None:
        from crewrt.runtime.crew.replay import reuse_earlier_outputs

        reused = await reuse_earlier_outputs(crew, arguments, arguments.replay_from)
    await open_run(run, crew.view, arguments, reused, partial(_child_key, crew, arguments))
    if run.resumed:
        by_id = {task.id: task for task in crew.tasks}
        for task_id, charge in run.journal.tree.charges():
            if task_id in by_id:
                by_id[task_id].origin.charges.append(charge)


async def open_run(
    run: Run, view: View, arguments: Arguments, first: First, child_key: Callable[[Given], tuple[str, str]]
) -> None:
    """The part that a flow shares. A new run starts with the entries `first`. Inputs left out are the recorded ones."""
    is_named = run.options.get("run_id") is not None
    given = await read_given(arguments.inputs, arguments.input_files, run.options.get("metadata"), named=is_named)
    if run.batch:
        given.start.batch = run.batch
    if signature := run.source.signature:
        given.start.crew = signature
    await open_journal(run, {**first, **given.entries}, *(child_key(given) if run.caller else ()))
    await take_up(run)
    view.enter(run.scope)
    current_scope.set(run.scope)
    if run.resumed:
        _go_on(run, arguments, given)
    else:
        arguments.references = given.inputs.references
    if answers := run.options.get("answers"):
        await record_answers(run, answers)


def _child_key(crew: CrewState, arguments: Arguments, given: Given) -> tuple[str, str]:
    """Digests of a child's arguments and of its prompts, which the user's code may have built from other values."""
    objects = given.inputs.objects() if crew.definition.sees_inputs else None
    values = json.dumps([given.start.inputs, given.start.files, objects, arguments.replay_of], sort_keys=True)
    texts = [text for agent in crew.definition.members for text in (agent.role, agent.goal, agent.backstory)]
    for task in crew.listed:
        texts += [task.description, task.expected_output]
        if isinstance(task.context, list):
            texts += [source.description for source in task.context if isinstance(source, GivenContext)]
        texts += [file.origin for file in (as_files(task.input_files) or {}).values()]
    texts += map(repr, all_sources(crew.definition))
    return digest(values), digest([as_text(text) for text in texts])


def _go_on(run: Run, arguments: Arguments, given: Given) -> None:
    journal = run.journal
    if not run.is_shared:
        record = journal.writer.record
        check_owner(record, journal.tree, run.source, is_named=run.must_exist)
        if not arguments.is_paired:
            journal.put_all(compare(journal, given, omissions=run.must_exist))
        run.name = record.crew
    run.batch = run.batch or journal.tree[places.RUN].batch
    if arguments.inputs is None:
        arguments.inputs = revive(journal.tree[places.RUN].inputs, journal.tree)
