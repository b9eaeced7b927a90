"""A model whose tools are in its prompt often answers a result by writing the same call again."""

from contextlib import suppress

from crewrt.journal.places import ToolPlace
from crewrt.llm.history import text_of
from crewrt.messages import PROMPTED, Message, ToolCall
from crewrt.tools import BaseTool

REPEATED = "This call was already made, so it was not made again."


def echo_of(messages: list[Message], tool: BaseTool, call: ToolCall, place: ToolPlace) -> str | None:
    """What to tell the model, if `call` only repeats one that came just before it. `messages` ends with its turn."""
    *earlier, turn = messages
    if PROMPTED not in (turn.get("state") or ()):
        return None
    if any(_is_same(tool, call, other) for other in _calls(turn)[: place.number]):
        return REPEATED
    results: dict[str, str] = {}
    for message in reversed(earlier):
        if message["role"] == "tool":
            results[message["tool_call_id"]] = text_of(message)
        elif calls := _calls(message):
            for other in calls:
                if _is_same(tool, call, other):
                    return f"{REPEATED}\n{results[other.id].removeprefix(REPEATED).lstrip()}"
            break
    return None


def _calls(message: Message) -> list[ToolCall]:
    calls = message.get("tool_calls") or ()
    return [ToolCall(it["id"], it["function"]["name"], it["function"]["arguments"]) for it in calls]


def _is_same(tool: BaseTool, call: ToolCall, other: ToolCall) -> bool:
    if call.name != other.name:
        return False
    if call.arguments == other.arguments:
        return True
    with suppress(Exception):  # arguments that the tool rejects were never run
        return tool.parse(call.arguments) == tool.parse(other.arguments)  # "2" and 2, or a default spelt out
    return False
