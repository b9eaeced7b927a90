"""Building conversations again from a journal, which holds their parts and not their prompts."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from crewrt.definitions.placeholders import fill
from crewrt.journal import places
from crewrt.journal.entries import ModelReply, Prepared, RunStart, State, TaskStart, ToolRun, Verdict
from crewrt.journal.places import ConversationPlace, TaskPlace, ToolPlace, TurnPlace
from crewrt.journal.reader import Tree
from crewrt.llm.turn import follow_up
from crewrt.messages import Message, ToolCall
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.prompts import Brief
from crewrt.text import is_blank


def input_texts(given: RunStart, prepared: Prepared) -> dict[str, str] | None:
    """The run's inputs as they were written into prompts."""
    if prepared.texts is None:
        return None
    inputs = given.inputs or {}
    return {name: str(inputs[name]) if text is None else text for name, text in prepared.texts.items()}


def task_brief(tree: Tree, start: TaskStart) -> Brief:
    if start.filled:
        filled: dict[str, Any] = start.filled
        return Brief(**filled, notes=start.notes, system=start.system, templates=start.templates)
    texts, outline = input_texts(tree[places.RUN], tree[places.PREPARED]), start.outline
    templates = (outline["role"], outline["goal"], outline["backstory"], outline["description"])
    role, goal, backstory, description = (fill(template.strip(), texts) for template in templates)
    expected_output = fill(outline["expected_output"].strip(), texts)
    brief = Brief(role, goal, backstory, description, expected_output, start.notes, start.system, start.templates)
    return with_earlier(tree, brief)


def with_earlier(tree: Tree, brief: Brief) -> Brief:
    """A task's brief, with the turns of the run's conversation and any messages that led up to its question."""
    shown, given = tree.get(places.HISTORY), tree[places.RUN].messages
    if shown:
        return brief._replace(earlier=[*shown.messages, *(given or ())], earlier_as_context=shown.as_context)
    return brief._replace(earlier=given) if given else brief


def delegation_brief(tree: Tree, place: ToolPlace) -> tuple[Brief, list[str]]:
    """What a coworker was told, and its context."""
    start, call = tree[place.delegation], tool_call_at(tree, place)
    asked = call.arguments if tree[place].arguments is None else tree[place].arguments
    if not isinstance(asked, dict):
        asked = {}
    request = str(asked.get("task") or asked.get("question") or "")
    brief = Brief(start.role, start.goal, start.backstory, request, "", start.notes, start.system, start.templates)
    return brief, [str(asked["context"])] if asked.get("context") else []


def tool_call_at(tree: Tree, place: ToolPlace) -> ToolCall:
    return tree[place.turn].reply().tool_calls[place.number]


def start_of(tree: Tree, task: TaskPlace, attempt: int) -> TaskStart:
    """The start that an attempt saw, as far as that is recorded."""
    current = tree[task.start]
    if attempt >= current.first_attempt:
        return current
    earlier = (tree.get(task.superseded_start(first)) for first in range(attempt, -1, -1))
    return next((start for start in earlier if start), current)


def context_of(tree: Tree, task: TaskPlace, start: TaskStart) -> list[str]:
    named, given = start.outline["context"], tree.get(task.inputs)
    outside = iter(given.outside if given else ())
    texts = []
    for source in named if isinstance(named, list) else tree.tasks()[: named["before"]]:
        if source is None:
            texts.append(next(outside, ""))
        elif output := tree.get(TaskPlace(source).output):
            texts.append(output.text)
    return [text for text in texts if not is_blank(text)]


def tool_message(call: ToolCall, entry: ToolRun | None) -> Message:
    message: Message = {"role": "tool", "tool_call_id": call.id, "name": call.name}
    if entry is None or entry.state is not State.DONE:
        text = prompts.UNKNOWN_OUTCOME if entry and entry.ran else prompts.NOT_RUN
        return {**message, "content": text, "is_error": True}
    message["content"] = note_of_changes(entry) + entry.text
    if entry.files:
        message["files"] = entry.files
    if entry.outcome != "ok":
        message["is_error"] = True
    return message


def note_of_changes(entry: ToolRun) -> str:
    """Without it, the model would report the call as it had proposed it."""
    if not (entry.changes and entry.ran):
        return ""
    return prompts.CHANGED.format(to_json(entry.changes).decode())


def turns(tree: Tree, place: ConversationPlace, until: int | None = None) -> Iterator[Message]:
    """What followed the opening in a conversation; with `until`, as far as the request for that turn."""
    for number, entry in enumerate(tree.replies(place)):
        if entry.state is State.UNHOOKED and number != until:
            return
        if entry.last_call:
            yield prompts.user(prompts.LAST_CALL)
        if number == until:
            return
        reply = entry.reply()
        more = follow_up(reply)
        if more is not None:
            yield from more
            continue
        yield reply.message()
        for index, call in enumerate(reply.tool_calls):
            yield tool_message(call, tree.get(place.turn(number).tool(index)))


def retry_message(verdict: Verdict) -> Message:
    """What the agent is told of a rejection, in the words of the release that recorded it."""
    return prompts.user(prompts.FORMERLY_REJECTED.get(verdict.wording, prompts.REJECTED).format(verdict.reason))


def attempt_messages(tree: Tree, place: ConversationPlace) -> list[Message]:
    """What an attempt added to its task's conversation, down to the reason for its rejection."""
    messages, verdict = list(turns(tree, place)), tree.get(place.verdict)
    if verdict and verdict.reason:
        messages.append(retry_message(verdict))
    return messages


def carried(tree: Tree, task: TaskPlace, first_attempt: int) -> list[Message]:
    """The tool calls and results of attempts made before the task was edited. They happened, so they stay."""
    earlier = (message for attempt in range(first_attempt) for message in turns(tree, task.attempt(attempt)))
    return [message for message in earlier if message["role"] == "tool" or "tool_calls" in message]


def task_conversation(tree: Tree, task: TaskPlace) -> list[Message]:
    """The task's whole conversation, less attached files and any summarising."""
    start = tree[task.start]
    opening = prompts.opening(task_brief(tree, start), context_of(tree, task, start))
    messages = [*opening, *_before_attempt(tree, task, start, tree.attempts(task))]
    for message in messages:
        message.pop("files", None)
    return messages


def sent_prompt(tree: Tree, place: TurnPlace) -> list[Message]:
    """The messages that the reply at `place` answered."""
    entry = tree[place]
    rebuilt = conversation_before(tree, place) if entry.purpose == "work" else []
    if entry.prompt is None:
        return rebuilt
    return [rebuilt[part] if isinstance(part, int) else tree[places.message(part)].message for part in entry.prompt]


def _before_attempt(tree: Tree, task: TaskPlace, start: TaskStart, attempt: int) -> list[Message]:
    messages = carried(tree, task, start.first_attempt)
    for earlier in range(start.first_attempt, attempt):
        messages += attempt_messages(tree, task.attempt(earlier))
    return messages


def conversation_before(tree: Tree, place: TurnPlace) -> list[Message]:
    task, attempt, conversation = place.task, place.attempt_number, place.conversation
    assert task is not None and attempt is not None
    if conversation == task.attempt(attempt):
        start = start_of(tree, task, attempt)
        brief, context = task_brief(tree, start), context_of(tree, task, start)
        earlier = _before_attempt(tree, task, start, attempt)
    else:
        brief, context = delegation_brief(tree, ToolPlace(conversation))
        earlier = []
    opening = _opening_with_files(tree, task, tree[place], brief, context)
    return [*opening, *earlier, *turns(tree, conversation, until=place.number)]


def _opening_with_files(
    tree: Tree, task: TaskPlace, reply: ModelReply, brief: Brief, context: list[str]
) -> list[Message]:
    if reply.inlined is None:
        return prompts.opening(brief, context)
    from crewrt.runtime.agent.attachments import attach

    given = tree.get(task.inputs)
    parts, notes, _ = attach(tree, [*tree[places.PREPARED].files, *(given.files if given else ())], reply.inlined)
    return prompts.opening(brief._replace(notes=[*brief.notes, *notes]), context, parts)
