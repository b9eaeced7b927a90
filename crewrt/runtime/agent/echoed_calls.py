"""A model whose tools are in its prompt often answers a result by writing the same call again."""

from contextlib import suppress

from crewrt.messages import PROMPTED, Message, ToolCall
from crewrt.runtime.agent import prompts
from crewrt.tools import BaseTool


def echoed_result(messages: list[Message], number: int, tool: BaseTool) -> Message | None:
    """The earlier result, if that call of the turn that ends `messages` only repeats the call or turn before it."""
    if PROMPTED not in (messages[-1].get("state") or ()):
        return None
    turns = [index for index, message in enumerate(messages) if message.get("tool_calls")]
    if len(turns) < 2:
        return None
    before, now = _calls(messages[turns[-2]]), _calls(messages[-1])
    results = messages[turns[-2] + 1 :]
    if before == now:
        result = results[number]
    elif number == 0 and _is_same(tool, before[-1], now[0]):
        result = results[len(before) - 1]
    else:
        return None
    return None if result["content"] == prompts.NOT_RUN else result


def _calls(message: Message) -> list[ToolCall]:
    return [ToolCall("", call["function"]["name"], call["function"]["arguments"]) for call in message["tool_calls"]]


def _is_same(tool: BaseTool, earlier: ToolCall, call: ToolCall) -> bool:
    if call.name != earlier.name:
        return False
    if call.arguments == earlier.arguments:
        return True
    with suppress(Exception):  # arguments that the tool rejects were never run
        return tool.parse(call.arguments) == tool.parse(earlier.arguments)  # as when a default is spelt out
    return False
