"""What hooks made of a run's texts.

The journal keeps some texts as they were before a hook edited them, since a resume needs them so. A page, which is
passed around, must not, and nor must the server's replies.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from crewrt.hooks import InterceptionPoint
from crewrt.journal import places
from crewrt.journal.entries import Delegation, ModelReply, ToolRun
from crewrt.journal.places import ToolPlace, TurnPlace
from crewrt.journal.reader import Tree
from crewrt.messages import Message
from crewrt.runtime.agent import history

WITHHELD = "[withheld: a hook may redact this]"
_SHORT = 200


def hooked_points(tree: Tree) -> set[str]:
    """The points at which any kickoff of the run had hooks."""
    return {point for kickoff in tree.kickoffs() for point in kickoff.hooks or ()}


def inputs_as_left(tree: Tree, points: set[str], is_completed: bool) -> dict[str, Any]:
    """The inputs as hooks left them. The record has them so only once the run has completed."""
    given = tree[places.RUN]
    inputs = given.inputs or {}
    if is_completed or points.isdisjoint((InterceptionPoint.EXECUTION_START, InterceptionPoint.INPUT)):
        return inputs
    prepared = tree.get(places.PREPARED)
    texts = (prepared and history.input_texts(given, prepared)) or {}
    return {name: texts.get(name, WITHHELD) for name in inputs}


def awaits_guardrails(tree: Tree, place: TurnPlace) -> bool:
    """Whether a reply is a task's answer that its guardrails have yet to see. They may be there to redact it."""
    task, number = place.task, place.attempt_number
    if task is None or number is None or place.conversation != task.attempt(number):
        return False
    start, is_checked = tree.get(task.start), task.attempt(number).verdict in tree or task.output in tree
    return bool(start and start.guardrails) and not is_checked and not tree[place].calls


def as_plain(message: Message) -> Message:
    """A message as its role and a text, in which an attached file is only named by its kind."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(map(_part_text, content))
    return {"role": str(message.get("role")), "content": str(content)}


def _part_text(part: Any) -> str:
    if isinstance(part, dict):
        return str(part.get("text", f"[{part.get('type')}]"))
    return str(part)


def edits_at(tree: Tree, within: Collection[str]) -> set[tuple[str, str]]:
    """The prompts, tools' arguments and coworkers' answers at these places that hooks edited, before and after."""
    edits = {*_prompt_edits(tree, within), *_tool_edits(tree, within)}
    return {edit for edit in edits if not _is_cut(*edit)}


def _prompt_edits(tree: Tree, within: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each message that a hook sent in another form, before and after."""
    if InterceptionPoint.PRE_MODEL_CALL not in hooked_points(tree):
        return
    turns: defaultdict[str, list[TurnPlace]] = defaultdict(list)
    for at in map(TurnPlace, within):
        reply = tree.get(at)
        if isinstance(reply, ModelReply) and reply.purpose == "work" and reply.prompt:
            turns[at.conversation].append(at)
    for conversation in turns.values():
        last = max(conversation, key=lambda turn: turn.number)
        written = history.conversation_before(tree, last)
        yield from _replaced(tree, written, tree[last].prompt or [])
        seen = {part for part in tree[last].prompt or () if isinstance(part, str)}
        for turn in conversation:  # a hook may edit only the newest message, and leave it alone the next time
            parts = tree[turn].prompt or []
            if not seen.issuperset(part for part in parts if isinstance(part, str)):
                yield from _replaced(tree, written[: len(parts)], parts)
                seen.update(part for part in parts if isinstance(part, str))


def _replaced(tree: Tree, written: list[Message], parts: list[int | str]) -> Iterator[tuple[str, str]]:
    """Each of `written` that is not among a prompt's `parts`, with what is there in its stead."""
    kept = set(parts)
    sent: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for part in parts:
        if isinstance(part, str):
            message = tree[places.message(part)].message
            sent[_slot(message)].append(as_plain(message)["content"])
    for index, message in enumerate(written):
        if index not in kept and _slot(message) in sent:
            yield as_plain(message)["content"], "\n".join(sent[_slot(message)])


def _slot(message: Message) -> tuple[str, str]:
    return str(message.get("role")), str(message.get("tool_call_id"))


def _tool_edits(tree: Tree, within: Collection[str]) -> Iterator[tuple[str, str]]:
    for place in map(ToolPlace, within):
        entry = tree.get(place)
        if not isinstance(entry, ToolRun):
            continue
        if entry.arguments is not None and not entry.changes:
            yield str(history.tool_call_at(tree, place).arguments), str(entry.arguments)
        if entry.redacted and isinstance(tree.get(place.delegation), Delegation):
            for reply in tree.replies(place.conversation)[-1:]:
                yield reply.text, entry.text


def _is_cut(before: str, after: str) -> bool:
    """Whether a text was shortened to save room, which does not make the rest of it a secret."""
    return len(before) - len(after) > max(_SHORT, len(before) / 2)
