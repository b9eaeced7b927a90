"""Erasing from a task's record what was taken out of its answer."""

from crewrt.journal.entries import ModelReply, ToolRun
from crewrt.journal.places import ConversationPlace, Place
from crewrt.journal.reader import Tree
from crewrt.run.redacting import erase, overwrite, removed
from crewrt.run.run import Run
from crewrt.runtime.state import TaskState


def erase_draft(run: Run, task: TaskState, attempt: ConversationPlace, before: str, after: str) -> None:
    """Put `after` in the place of an attempt's answer, if it lacks anything that the answer had."""
    if fragments := removed(before, after):
        task.note_removed(fragments)
        parts = _answer_places(run.journal.tree, attempt)
        overwrite(run, [(place, after if place == parts[-1] else "") for place in parts])


def erase_elsewhere(run: Run, task: TaskState, kept: str) -> None:
    """Erase what was removed from the task's tool calls, judges and children too. None of them may be unfinished."""
    if task.removed:
        erase(run, task.place, task.removed, kept)
        task.removed = ()


def _answer_places(tree: Tree, attempt: ConversationPlace) -> list[Place[ModelReply | ToolRun]]:
    """The reply that ended the attempt, with any that it continued; or else the tool call that did."""
    parts: list[Place[ModelReply | ToolRun]] = []
    for number, reply in enumerate(tree.replies(attempt)):
        turn = attempt.turn(number)
        if reply.calls:
            calls = [turn.tool(index) for index in range(len(reply.calls))]
            parts = [call for call in calls if tree[call].is_answer]
            del parts[1:]
        elif reply.text:
            parts.append(turn)
    return parts
