"""Finding the run's record, or starting it. After this a resumed run is like a new one."""

import json
from collections.abc import Callable
from functools import partial

from crewrt.definitions.crew import AS_RECORDED, LeadIn
from crewrt.definitions.latest import View
from crewrt.definitions.task import GivenContext
from crewrt.errors import InputError
from crewrt.journal import places
from crewrt.journal.entries import Entry, RunStart
from crewrt.journal.places import Place, digest
from crewrt.run.current import CurrentRun
from crewrt.run.opening import First, open_journal, settle_in, take_up
from crewrt.run.options import check_name
from crewrt.run.questions import record_answers
from crewrt.run.run import Run
from crewrt.runtime.crew.arguments import Arguments, Given, Inputs, check_owner, compare, read_given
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
        if arguments.lead_in:
            _match_question(run, crew.tasks[0], arguments.lead_in)
        by_id = {task.id: task for task in crew.tasks}
        for task_id, charge in run.journal.tree.charges():
            if task_id in by_id:
                by_id[task_id].origin.charges.append(charge)


def _match_question(run: Run, task: TaskState, lead_in: LeadIn) -> None:
    """Word a lone agent's task, which no other run shares, as it was recorded."""
    tree = run.journal.tree
    if lead_in is AS_RECORDED:
        if task.place.start not in tree:
            raise InputError(f"Run {run.id!r} stopped before its question was recorded. Give it its messages again.")
        task.definition.description = tree[task.place.start].outline["description"]
    elif tree[places.RUN].messages is None:  # 0.1.0 began it
        task.definition.description = lead_in.flattened


async def open_run(
    run: Run, view: View, arguments: Arguments, first: First, child_key: Callable[[Given], tuple[str, str]]
) -> None:
    """The part that a flow shares. A new run starts with the entries `first`. Inputs left out are the recorded ones."""
    is_named = run.options.get("run_id") is not None
    given = await read_given(arguments.inputs, arguments.input_files, _metadata(run), named=is_named)
    if run.batch:
        given.start.batch = run.batch
    if signature := run.source.signature:
        given.start.crew = signature
    if arguments.lead_in is AS_RECORDED and not run.must_exist:
        raise InputError("An agent needs messages, unless from_checkpoint names a run to continue.")
    if arguments.lead_in:
        given.start.messages = arguments.lead_in.messages
    if (conversation_id := run.options.get("conversation_id")) is not None:
        check_name("conversation_id", conversation_id)
        given.start.conversation = conversation_id
    await open_journal(run, {**first, **given.entries}, *(_told_apart(given, *child_key(given)) if run.caller else ()))
    await take_up(run)
    view.enter(run.scope)
    current_scope.set(run.scope)
    if run.resumed:
        _go_on(run, arguments, given)
    else:
        arguments.references = given.inputs.references
    if answers := run.options.get("answers"):
        await record_answers(run, answers)
    run.conversation_id = run.journal.tree[places.RUN].conversation or _flows_conversation(run)
    if run.conversation_id:
        from crewrt.runtime.crew import turns

        await turns.join(run)


def _metadata(run: Run) -> Inputs:
    """With that of the runs around it, so that it is billed with them. Not from another scope, which may be erased."""
    if run.outer and run.outer.scope in (None, run.scope):
        return CurrentRun(run).metadata
    return run.options.get("metadata")


def _flows_conversation(run: Run) -> str | None:
    """A flow has no agents of its own, so its history is for those that it starts, unless they are given their own."""
    parent = run.caller.run if run.caller else None
    if parent and parent.source.kind == "flow" and parent.scope == run.scope:
        given = run.journal.tree[places.RUN].messages or ()
        if all(message["role"] == "system" for message in given):
            return parent.conversation_id
    return None


def _told_apart(given: Given, arguments: str, definition: str) -> tuple[str, str]:
    if given.start.messages or given.start.conversation:
        arguments = digest(arguments, given.start.messages, given.start.conversation)
    return arguments, definition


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
        _check_conversation(run, given.start, journal.tree[places.RUN])
    run.batch = run.batch or journal.tree[places.RUN].batch
    if arguments.inputs is None:
        arguments.inputs = revive(journal.tree[places.RUN].inputs, journal.tree)


def _check_conversation(run: Run, given: RunStart, recorded: RunStart) -> None:
    if given.conversation not in (None, recorded.conversation):
        raise InputError(f"Run {run.id!r} is no turn of the conversation {given.conversation!r}. Use a new run_id.")
    if recorded.messages and given.messages not in (recorded.messages, AS_RECORDED.messages):
        raise InputError(f"Run {run.id!r} was started with other messages. Give it the same, or use a new run_id.")
