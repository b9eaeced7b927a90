"""Reading a messy reply as the model meant it. It is mended before it is recorded, so a resumed run sees the same."""

import json
import re

from crewrt.llm.arguments import find_tool, read_arguments
from crewrt.llm.history import text_of
from crewrt.llm.reasoning import without_reasoning
from crewrt.llm.request import Request
from crewrt.llm.text_calls import find_calls
from crewrt.llm.turn import CONTINUE
from crewrt.messages import CUT_OFF, Reply, ToolCall

_LAYOUT = r"\\+[nrt]?|\s+"


def mend(reply: Reply, request: Request, limit: int | None) -> None:
    """Take reasoning out of the text, turn calls written as text into calls, and put names and arguments right.

    `limit` is the most tokens that the reply could have.
    """
    if reply.finish_reason == "refusal":
        return
    reply.text = without_reasoning(reply.text, request.messages)
    # Some servers report "tool_calls" whenever there is one, even if the limit ended it.
    at_limit = bool(limit and reply.usage and reply.usage.completion_tokens >= limit)
    cut_off = reply.finish_reason == "length" or at_limit
    if request.tools and reply.text:
        _read_text(reply, request, cut_off)
    if cut_off and reply.tool_calls:
        last = reply.tool_calls[-1]
        if not (last.raw.strip() and isinstance(last.arguments, dict)):
            last.raw = CUT_OFF
    for call in reply.tool_calls:
        _mend_call(call, request)


def _read_text(reply: Reply, request: Request, cut_off: bool) -> None:
    if request.messages[-1].get("content") == CONTINUE:
        return  # it may start in the middle of an example
    found = find_calls(reply.text, request.tools, cut_off=cut_off, schema=request.schema)
    if found is None:
        if reply.text.startswith("Thought:") and (final := re.search(r"\nFinal Answer:\s*", reply.text)):
            reply.text = reply.text[final.end() :]
        return
    if _is_copied(found.source, request):
        return
    reply.text = found.text
    if not reply.tool_calls:  # or else the server read the calls, and left their text in as well
        reply.tool_calls = found.calls
        if reply.finish_reason != "length":
            reply.finish_reason = "tool_calls"


def _is_copied(source: str, request: Request) -> bool:
    """Whether the model is repeating what a page or a file said, however that was spaced or escaped."""
    written = re.sub(_LAYOUT, "", source.removeprefix("<tool_call>"))  # a call from the prompt is given that tag
    results = (text_of(message) for message in request.messages if message["role"] == "tool")
    return any(written in re.sub(_LAYOUT, "", result) for result in results)


def _mend_call(call: ToolCall, request: Request) -> None:
    tool = find_tool(call.name, request.tools)
    if tool is None:
        return
    call.name = tool.name
    arguments = read_arguments(call.raw, tool)
    if arguments is not None and arguments != call.arguments:
        call.raw = json.dumps(arguments, ensure_ascii=False)
