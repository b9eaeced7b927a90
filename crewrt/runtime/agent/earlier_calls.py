"""Calls that are unsafe to repeat, and that were made before: by the run that is replayed, or before a crash."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from crewrt.journal import places
from crewrt.journal.entries import Child, EarlierCall, State, ToolRun
from crewrt.journal.places import Place, ToolPlace, digest
from crewrt.journal.reader import Tree
from crewrt.run.children import Children
from crewrt.run.run import Run
from crewrt.runtime.agent import history, prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.tools import BaseTool


def key_of(tool_name: str, arguments: Any) -> str:
    return digest(tool_name, json.dumps(arguments or {}, sort_keys=True, default=str))


def call_key(tool: BaseTool, arguments: Any) -> str:
    """The same whether or not the model spells out an argument's default."""
    declared = tool.spec.parameters.get("properties", {})
    given = dict(arguments or {})
    for name, value in list(given.items()):
        if isinstance(schema := declared.get(name), dict) and value == schema.get("default"):
            del given[name]
    return key_of(tool.name, given)


def carry_over(old: Tree, reused_tasks: Collection[str]) -> dict[Place[EarlierCall], EarlierCall]:
    """The entries that tell a replay of the calls that `old` made, and of those that it was told of itself."""
    calls = [*old.series(places.earlier_call), *_calls_in(old, None)]
    for call in calls:
        call.is_offered = call.task not in reused_tasks
    return {places.earlier_call(number): call for number, call in enumerate(calls)}


def take_earlier(run: Run, tool: BaseTool, arguments: Any) -> EarlierCall | None:
    """The first such call, not yet taken, that this run or one above it was told of as a replay."""
    for each in run.lineage():
        if places.earlier_call(0) in each.journal.tree:
            by_key = each.state_of(_offered)
            offered = by_key.get(call_key(tool, arguments)) or by_key.get(key_of(tool.name, arguments))  # as in 0.1.0
            if offered:
                place = offered.pop(0)
                call = each.journal.tree[place]
                call.is_offered = False
                return each.journal.put(place, call)
    return None


def may_have_been_made(conversation: Conversation, tool: BaseTool, arguments: Any) -> bool:
    """Whether the latest such call in this task was interrupted, so that nobody knows if it took effect."""
    run = conversation.run
    if not (run.resumed and (interrupted := run.state_of(_interrupted))):
        return False
    task = conversation.origin.task_id
    place = interrupted.get((task, call_key(tool, arguments))) or interrupted.get((task, key_of(tool.name, arguments)))
    return place is not None and _is_unknown(run.journal.tree[place])  # its result may have come late


def note_made(conversation: Conversation, tool: BaseTool, arguments: Any) -> None:
    if conversation.run.resumed:
        for key in (call_key(tool, arguments), key_of(tool.name, arguments)):
            conversation.run.state_of(_interrupted).pop((conversation.origin.task_id, key), None)


def _interrupted(run: Run) -> dict[tuple[str | None, str], ToolPlace]:
    """By task and key. One that started a crew is left out: making it again finishes that crew, and repeats nothing."""
    tree, latest = run.journal.tree, {}
    for place, entry in _in_order(tree):
        if entry.ran and place.task:
            latest[place.task.task_id, _key_at(tree, place)] = place
            if entry.proposed_key:
                latest[place.task.task_id, entry.proposed_key] = place
    with_children = run.state_of(Children).by_step
    return {call: place for call, place in latest.items() if _is_unknown(tree[place]) and place not in with_children}


def _is_unknown(entry: ToolRun) -> bool:
    return entry.state is State.STARTED or entry.outcome == "unknown"


def _in_order(tree: Tree) -> list[tuple[ToolPlace, ToolRun]]:
    return [(ToolPlace(place), entry) for place, entry in sorted(tree.find(ToolRun), key=lambda item: item[1].start)]


def _offered(run: Run) -> dict[str, list[Place[EarlierCall]]]:
    offered: dict[str, list[Place[EarlierCall]]] = {}
    for number, call in enumerate(run.journal.tree.series(places.earlier_call)):
        if call.is_offered:
            offered.setdefault(call.key, []).append(places.earlier_call(number))
    return offered


def _calls_in(tree: Tree, task_id: str | None) -> Iterator[EarlierCall]:
    """A child's calls count as those of the task that started it."""
    for place, entry in _in_order(tree):
        if entry.ran and entry.outcome != "failed" and entry.state is not State.WAITING and place.task:
            key, text = entry.proposed_key or _key_at(tree, place), history.note_of_changes(entry) + entry.text
            call = EarlierCall(key=key, task=task_id or place.task.task_id, text=text)
            call.state = entry.state
            if entry.files:
                call.files = entry.files
            if _is_unknown(entry):
                call.state, call.outcome, call.text = State.DONE, "unknown", prompts.UNKNOWN_OUTCOME
            yield call
    for link_place, link in tree.find(Child):
        if link_place in tree.children:
            yield from _calls_in(tree.children[link_place], task_id or link.task or "")


def _key_at(tree: Tree, place: ToolPlace) -> str:
    entry = tree[place]
    if entry.key:
        return entry.key
    arguments = history.tool_call_at(tree, place).arguments if entry.arguments is None else entry.arguments
    return key_of(entry.tool, arguments)
