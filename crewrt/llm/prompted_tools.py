"""Tools for a model that cannot be sent any: they are described in its prompt, and its text is read as calls.

The wording is measured by benchmarks/small_models.py.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from crewrt import sloppy_json
from crewrt.llm.history import arguments_of, parts_of, text_of
from crewrt.llm.mending import mend
from crewrt.llm.reasoning import without_reasoning
from crewrt.llm.request import Request
from crewrt.llm.step_schema import step_model
from crewrt.llm.turn import CONTINUE
from crewrt.llm.wrapped_answer import AnswerStream, unwrap, wrap
from crewrt.messages import CUT_OFF, PROMPTED, REPEATED, Message, Reply, ToolCall, ToolSpec

INSTRUCTIONS = (
    'Tools:\n{tools}\n\nTo call a tool, reply {{"tool": "<name>", "arguments": {{...}}}}. '
    "You will then get its result. Never guess what a tool can tell you or do. "
    'When you have the result, or no tool fits, reply {{"answer": {answer}}}.'
)
RESULT = "Result of {call}: {text}"
NEXT = "Continue, or give the answer."

_LONGEST_RESTATED = 120  # characters of arguments
_CALL = r'^ {0,3}+(?:```(?:json)?\s*+)?(?=\{\s*+"tool"\s*+:\s*+"([^"\n]*+)"\s*+,\s*+"arguments")'
_CUT_CALL = r'\s*+(?:```(?:json)?\s*+)?\{\s*+"tool"\s*+:\s*+"([^"\n]*+)'


def with_tools_in_prompt(request: Request) -> Request:
    """`request` with no tools, calls or results other than as text."""
    messages = _as_text(request)
    if _continues(request):  # a schema would make it start again
        return replace(request, messages=messages, tools=(), tools_off=False)
    instructions = INSTRUCTIONS.format(
        tools="\n".join(map(_describe, request.tools)), answer="<the JSON>" if request.schema else '"<text>"'
    )
    first = messages[0]
    if first["role"] in ("system", "developer"):
        messages[0] = _joined(first, {"content": instructions})
    else:  # the user may have chosen to do without a system message
        messages[0] = _joined({"role": first["role"], "content": instructions}, first)
    schema = step_model(_callable(request), request.schema)
    on_delta = AnswerStream(request.on_delta) if request.on_delta else None
    return replace(request, messages=messages, tools=(), tools_off=False, schema=schema, on_delta=on_delta)


def read_reply(reply: Reply, request: Request, max_tokens: int | None) -> None:
    """Leave `reply` as a model with tools of its own would have given it."""
    if reply.finish_reason == "refusal":
        return
    written = without_reasoning(reply.text, request.messages)
    if _continues(request):
        reply.text = written
        return
    reply.text = marked = _with_call_marked(written)
    mend(reply, request, max_tokens)
    if reply.text == marked:
        reply.text = written
    cut_off = reply.finish_reason == "length"
    if cut_off and not reply.tool_calls and (begun := re.match(_CUT_CALL, reply.text)):
        reply.text, reply.tool_calls = "", [ToolCall("", begun[1] or "unnamed", CUT_OFF)]
    if reply.tool_calls:
        reply.tool_calls = [
            next(same) for _, same in groupby(reply.tool_calls, lambda call: (call.name, call.arguments))
        ]
        reply.state = {**(reply.state or {}), PROMPTED: True}
    else:
        reply.text = unwrap(reply.text, request.schema, cut_off)


def _with_call_marked(text: str) -> str:
    """A call in the form that was asked for counts even after prose, or with a wrong name, as one in markup does."""
    found = re.search(_CALL, text, re.MULTILINE)
    if found is None:
        return text
    before, call = text[: found.start()], text[found.end() :]
    if not before.strip():
        call = call[: sloppy_json.end_of(call, 0)]  # what follows was written without knowing the result
    return f"{before}<tool_call>{call}"


def _callable(request: Request) -> Sequence[ToolSpec]:
    """A tool that was just called in vain is left out for a turn, or a small model would call it for ever."""
    if request.tools_off:
        return ()
    last = request.messages[-1]
    if last["role"] == "tool" and text_of(last).startswith(REPEATED):
        return [tool for tool in request.tools if tool.name != last.get("name")]
    return request.tools


def _continues(request: Request) -> bool:
    return request.messages[-1].get("content") == CONTINUE


def _describe(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    arguments = []
    for name, schema in (tool.parameters.get("properties") or {}).items():
        arguments.append(f"{name}{'' if name in required else '?'}: {_describe_type(schema)}")
    line = f"- {tool.name}({', '.join(arguments)}): {tool.description}"
    if definitions := tool.parameters.get("$defs") or tool.parameters.get("definitions"):
        line += f"\n  $defs: {json.dumps(definitions, ensure_ascii=False)}"
    return line


def _describe_type(schema: Any) -> str:
    """A bare type's name, or else its whole schema."""
    match schema:
        case {"type": str(name), **rest} if rest.keys() <= {"title"}:
            return name
    return json.dumps(schema, ensure_ascii=False)


def _as_text(request: Request) -> list[Message]:
    """The conversation as the model would have had it in this mode, whichever model took its turns."""
    messages: list[Message] = []
    made: dict[str, str] = {}
    following = [*request.messages[1:], {}]
    for message, after in zip(request.messages, following, strict=True):
        role = message["role"]
        if calls := message.get("tool_calls"):
            made = {call["id"]: _restated(call) for call in calls}
            lines = [text_of(message), *map(_written, calls)]
            message = {"role": role, "content": "\n".join(filter(None, lines))}
        elif role == "assistant":
            text = text_of(message)
            is_whole = after.get("content") != CONTINUE and not _continues(request)
            message = {"role": role, "content": wrap(text, bool(request.schema)) if is_whole else text}
        elif role == "tool":
            message = _result(message, made.get(message.get("tool_call_id", ""), "the call"), after)
        if messages and message["role"] == messages[-1]["role"] == "user":
            messages[-1] = _joined(messages[-1], message)
        else:
            messages.append(message)
    return messages


def _written(call: dict[str, Any]) -> str:
    return json.dumps({"tool": call["function"]["name"], "arguments": arguments_of(call) or {}}, ensure_ascii=False)


def _restated(call: dict[str, Any]) -> str:
    """Beside its result, this helps a small model to tell which step of the task is done."""
    arguments = json.dumps(arguments_of(call) or {}, ensure_ascii=False)
    return f"{call['function']['name']}({arguments if len(arguments) <= _LONGEST_RESTATED else '...'})"


def _result(message: Message, call: str, after: Message) -> Message:
    text = RESULT.format(call=call, text=text_of(message))
    if after.get("role") in (None, "assistant"):
        text += f"\n\n{NEXT}"
    return {"role": "user", "content": text}


def _joined(first: Message, second: Message) -> Message:
    parts: Sequence[dict[str, Any]] = [*parts_of(first), *parts_of(second)]
    if all("text" in part for part in parts):
        return {"role": first["role"], "content": text_of({"content": parts})}
    return {"role": first["role"], "content": parts}
