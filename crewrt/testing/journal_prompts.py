"""The prompts that a journal leaves open: that of a request that got no reply, and those of crewrt 0.1.0."""

from collections.abc import Iterator
from itertools import product

from crewrt.documents.files import PDF
from crewrt.journal import places
from crewrt.journal.entries import ModelReply
from crewrt.journal.places import TaskPlace, ToolPlace, TurnPlace
from crewrt.journal.reader import Tree
from crewrt.llm import BaseLLM
from crewrt.messages import Message
from crewrt.runtime.agent import history
from crewrt.runtime.agent.attachments import choose_inlined
from crewrt.testing.tape import ANYTHING

_READS: tuple[list[str], ...] = ([], ["image/*"], ["image/*", PDF])
_CONTEXT = "\n\nContext:\n"


def possible_prompts(tree: Tree, place: TurnPlace) -> list[list[Message]]:
    """What an agent's conversation may have been at a turn. For any other place, nothing."""
    task = place.task
    if task is None or not _is_work(tree, task, place):
        return []
    found, recorded = [], tree.get(place)
    last_calls = (False, True) if place.number else (False,)
    for last_call, inlined in product([recorded.last_call] if recorded else last_calls, _inlined(tree, task)):
        stand_in = ModelReply(text="", provider="", model="", start=0, end=0, last_call=last_call, inlined=inlined)
        tree.entries[place] = stand_in
        found.append(history.sent_prompt(tree, place))
    del tree.entries[place]
    if recorded:
        tree.entries[place] = recorded
    return found


def maybe_summarised(messages: list[Message]) -> Iterator[Message]:
    """With a gap for each part that a summary may have stood for."""
    for message in messages:
        content = message["content"]
        if message["role"] == "tool":
            content = ANYTHING
        elif message["role"] == "user" and isinstance(content, str) and _CONTEXT in content:
            content = content.partition(_CONTEXT)[0] + _CONTEXT + ANYTHING
        yield message | {"content": content}


def _is_work(tree: Tree, task: TaskPlace, place: TurnPlace) -> bool:
    if place.attempt_number is None or task.start not in tree or not places.is_turn(place):
        return False
    return place.conversation == task.attempt(place.attempt_number) or ToolPlace(place.conversation).delegation in tree


def _inlined(tree: Tree, task: TaskPlace) -> list[list[int] | None]:
    """Which of the task's files went in the prompt depends on what the model reads."""
    given = tree.get(task.inputs)
    files = [*tree[places.PREPARED].files, *(given.files if given else ())]
    if not files:
        return [None]
    readers = (BaseLLM("any", media_types=kinds) for kinds in _READS)
    return [list(choice) for choice in dict.fromkeys(tuple(choose_inlined(tree, files, llm)) for llm in readers)]
