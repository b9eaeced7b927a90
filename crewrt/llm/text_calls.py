"""Finding the tool calls that a model wrote as text, and telling them from an answer that only shows one."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel

from crewrt.llm.arguments import ARGUMENT_KEYS, find_tool
from crewrt.llm.call_formats import ACTION, OPENERS, TAGGED, Written, read_calls
from crewrt.messages import CUT_OFF, ToolCall, ToolSpec

# Every marker has one of these, which are much faster to look for.
_HINTS = ("tool_", "tools>", "tools[", "TOOL", "function", "invoke name", "<|", "｜", "Action Input")
_BARE = r"\s*+(?:```(?:json|xml)\s*+(?=[\[{<])|(?:```\s*+)?(?=[\[{])|(?=[\w.]++\())"
_MARK_OR_CODE = rf"(?=[<\[`~ftA*])(?:(?P<mark>{OPENERS}|{TAGGED}|(?P<action>{ACTION}))|(?P<code>`++|~~~++))"
# The words before a call may say that it is only shown. Some say so only if the last sentence announces no act.
_EXAMPLE = (
    r"(?i)\b(?:examples?|e\.g|for instance|\w*beispiel(?:e|sweise)?|z\. ?b|exemples?|ejemplos?|exemplos?|esempio?"
    r"|\w*voorbeeld|exempel|eksempel|esimerk\w+|exemplu|p[rř][zí]y?k[lł]ad\w*|örne[kğ]\w*|példa|például|contoh\w*|ví dụ"
    r"|(?:на)?пример[аы]?|(?:на)?приклад|παράδειγμα)\b(?!\.\w)"
    r"|例如|示例|例子|[范範举舉]例|比如|例えば|たとえば|[の用]例|例[:：]|예시|예를 들|예제|مثال|דוגמ[הא]|उदाहरण|ตัวอย่าง"
)
_SHOWING = (
    r"(?i)\b(?:like (?:this|so)\b|show you|demonstrat|illustrat"
    r"|(?:not|never|\w+n't) (?:\w+ )?(?:call|run|send|make|execute|use)\b)"
)
_DESCRIBING = (
    r"(?i)\b(?:looks? like|such as|syntax|format|template|would|you (?:can|could|may|should|write)"
    r"|says?|said|reads|contain(?:s|ed)|quot\w+|here(?: is|'s) (?:how|what))\b"
)
_ACTING = r"(?i)\b(?:let me|let's|I(?:'ll| will| need to| should| would like|(?:'m| am) going to))\b"
# A model that is not stopped after its call goes on to make up the result, or to say that it is waiting for one.
_RUNS_ON = r"\**Observation|<tool_(?:response|result)|<\|tool_response|<start_function_response|\[TOOL_RESULTS\]"
_WAITS = r"(?:I'll|I will|Let me|Let's|Please) wait|Waiting"
_LOOKED_BACK = 200


class TextCalls(NamedTuple):
    text: str
    """What the model said before its calls."""
    calls: list[ToolCall]
    """They have no ids yet, and their arguments may be sloppy."""
    source: str
    """The part of the reply that they were read from."""


def find_calls(
    text: str, tools: Sequence[ToolSpec], *, cut_off: bool = False, schema: type[BaseModel] | None = None
) -> TextCalls | None:
    """The calls that a model's own reply makes, or None if it is an answer.

    Calls in a family's markup must end the reply, and must not be quoted or part of a sentence. One that names
    no offered tool is returned too, so that the model can be told. Plain JSON or Python must be the whole
    reply, and name offered tools only.

    Args:
        text: The reply, without reasoning.
        tools: The tools that were offered.
        cut_off: Whether a token limit ended the reply. The last call then has `CUT_OFF` for its arguments.
        schema: The answer's shape. JSON of that shape is the answer, even if it looks like a call.
    """
    if not tools:
        return None
    found = _whole_reply(text, tools, schema) or _after_marker(text, tools)
    if found and cut_off:
        found.calls[-1].raw = CUT_OFF
    return found


def _whole_reply(text: str, tools: Sequence[ToolSpec], schema: type[BaseModel] | None) -> TextCalls | None:
    opening = re.match(_BARE, text)
    if opening is None:
        return None
    lowered = text.lower()
    if not any(tool.name.lower() in lowered for tool in tools):
        return None  # most JSON answers end here, unparsed
    written, end = read_calls(text, opening.end(), tools)
    if not written or end < len(text):
        return None
    if not all(call.raw and find_tool(call.name, tools) for call in written):
        return None
    if schema and any(f'"{key}"' in text or f"'{key}'" in text for key in _call_like_fields(schema)):
        return None
    return TextCalls("", _as_calls(written, tools), text[opening.end() :].strip("` \n"))


@lru_cache(maxsize=256)
def _call_like_fields(schema: type[BaseModel]) -> list[str]:
    """The keys under which a call has its arguments, and which an answer of this shape may have too."""
    described = schema.model_json_schema()
    shapes = [described, *described.get("$defs", {}).values()]
    fields = {name for shape in shapes for name in shape.get("properties", ())}
    return [key for key in ARGUMENT_KEYS if key in fields or not fields]


def _after_marker(text: str, tools: Sequence[ToolSpec]) -> TextCalls | None:
    if not any(hint in text for hint in _HINTS) or (mark := _first_marker(text)) is None:
        return None
    before = text[: mark.start()].strip()
    if re.match(r"\**Thought\**:", before):
        before = ""
    elif _introduces_example(before):
        return None
    written, end = read_calls(text, mark.start(), tools)
    if not written or (end < len(text) and not re.match(f"{_RUNS_ON}|{_WAITS}", text[end:])):
        return None
    if mark["mark"] == "<tools>" and not all(find_tool(call.name, tools) for call in written):
        return None
    return TextCalls(before, _as_calls(written, tools), text[mark.start() : end].strip())


def _first_marker(text: str) -> re.Match[str] | None:
    """The first marker that is outside code, and at the start of a line or after a whole sentence."""
    fence, is_data = "", text.lstrip().startswith(("{", '["', "[{"))
    for found in re.finditer(_MARK_OR_CODE, text):
        line = text[max(found.start() - _LOOKED_BACK, 0) : found.start()].rpartition("\n")[2]
        if code := found["code"]:
            if fence and code.startswith(fence):
                fence = ""
            elif not fence and len(code) >= 3:
                fence = code
        elif not (fence or _is_quoting(line)):
            after_sentence = line.rstrip().endswith((".", "!", "?", ":", "。", "！", "：", "|>"))
            if not line.strip() or (after_sentence and not (found["action"] or is_data)):
                return found
    return None


def _is_quoting(line: str) -> bool:
    return line.startswith((">", "    ", "\t")) or line.count("`") % 2 == 1 or line.count('"') % 2 == 1


def _introduces_example(before: str) -> bool:
    paragraph = before[-_LOOKED_BACK:].rpartition("\n\n")[2]
    sentence = re.split(r"(?<!e\.g)[.!?]\s|\n", paragraph)[-1]
    if re.search(_EXAMPLE, sentence) or re.search(_SHOWING, sentence):
        return True
    if re.search(_ACTING, sentence):
        return False
    return bool(re.search(_DESCRIBING, sentence) or re.search(_EXAMPLE, paragraph))


def _as_calls(written: list[Written], tools: Sequence[ToolSpec]) -> list[ToolCall]:
    calls = []
    for name, raw in written:
        tool = find_tool(name, tools)
        calls.append(ToolCall("", tool.name if tool else name, raw or "{}"))
    return calls
