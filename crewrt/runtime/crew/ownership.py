"""Telling whether a stored run is this crew's, which may have been edited or moved since."""

import re

from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.runnable import Runnable
from crewrt.definitions.task import Task
from crewrt.journal import places
from crewrt.journal.entries import TaskStart
from crewrt.journal.reader import Tree
from crewrt.store import RunRecord
from crewrt.text import as_text

_ROLES = re.compile(r"-[0-9a-f]{8}$")
_PROJECT = re.compile(r"\.(py:|ya?ml$|jsonc?$)")
_WORDS_COMPARED = 300


def is_surely_own(crew: CrewDefinition, record: RunRecord, tree: Tree) -> bool:
    signature = crew.signature
    if signature is None:
        return record.crew == crew.identity
    recorded = tree[places.RUN].crew
    if recorded is None:
        return False
    return recorded["owner"] == signature["owner"] or recorded["wording"] == signature["wording"]


def is_own(crew: Runnable, record: RunRecord, tree: Tree, *, is_named: bool) -> bool:
    """`is_named` says that the caller pointed at this very run, where an equal `run_id` may be chance."""
    if not isinstance(crew, CrewDefinition):
        is_from_here = is_named or tree[places.RUN].crew in (None, crew.signature) or crew.signature is None
        return record.crew == crew.identity and is_from_here and places.PREPARED not in tree
    if places.FLOW_START in tree:
        return False
    if is_surely_own(crew, record, tree):
        return True
    if crew.name or not (_ROLES.search(record.crew) or _PROJECT.search(record.crew)):
        return False
    recorded, signature = tree[places.RUN].crew, crew.signature
    same_site = is_from_same_module(crew, record)  # which is all that 0.1.0 recorded
    if recorded and signature:
        same_site = recorded["site"] == signature["site"]
    if same_site and is_named and record.crew == crew.identity:
        return True
    return (same_site or is_named) and _has_like_tasks(crew, tree)


def is_from_same_module(crew: CrewDefinition, record: RunRecord) -> bool:
    return _ROLES.sub("", record.crew) == _ROLES.sub("", crew.identity)


def _has_like_tasks(crew: CrewDefinition, tree: Tree) -> bool:
    started = {place.task_id: tree[place.start] for place in tree.tasks() if place.start in tree}
    if not started:
        return True
    return any(_is_like(task, task_id, start) for task_id, start in started.items() for task in crew.tasks)


def _is_like(task: Task, task_id: str, start: TaskStart) -> bool:
    """Whether `task` is the recorded one, with its description or its agent edited."""
    old, new = start.outline["description"], as_text(task.description)
    if old == new:
        return True
    if task.agent and as_text(task.agent.role) not in (start.outline["role"], start.outline["assignee"]):
        return False
    if task.name == task_id:
        return True
    from difflib import SequenceMatcher

    return SequenceMatcher(None, old.split()[:_WORDS_COMPARED], new.split()[:_WORDS_COMPARED], False).ratio() > 0.5
