"""The forms in which model families write tool calls. Each reader takes a position, and never looks back."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from crewrt import sloppy_json
from crewrt.llm.arguments import ARGUMENT_KEYS, NAME_KEYS, find_tool
from crewrt.messages import ToolSpec

OPENERS = (
    r"<(?:\w+[:_])?(?:tool_calls?|function_calls?|TOOLCALL|tool_use)>|<tools>"  # Hermes, Qwen, GLM, Nemotron, MiniMax
    r"|<\|(?:tool_calls?(?:_section)?(?:_begin|_start)?|python_tag|python_start|START_ACTION)\|>"  # Kimi, Llama, Cohere
    r"|<[|｜](?:tool[▁_]calls?[▁_]begin[|｜]|DSML[|｜](?:function|tool)_calls)>"  # DeepSeek
    r"|<\|tool_call>|<start_function_call>|```tool_(?:code|call)"  # Gemma
    r"|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|functools(?=\[)|<\|action_start\|>\s?<\|plugin\|>"  # Mistral, Phi, InternLM
    r"|(?:<\|start\|>assistant\s?)?(?:<\|channel\|>(?:commentary|analysis)\s?)?(?=to=functions\.)"  # gpt-oss
)
"""What announces a call."""
TAGGED = r"""<(?:[|｜]DSML[|｜])?(?:function=|(?:function|invoke) name=)["']?([\w.:-]++)["']?>"""
"""The start of a call whose name is in a tag: Llama, Qwen-Coder, MiniMax and DeepSeek."""
ACTION = r"\**Action\**:\**[ \t]*+([^\n]{1,100}+)\s++\**Action Input\**:\**\s*+(?:```(?:json)?\s*+)?"
"""The start of a ReAct call."""

_CLOSERS = (
    r"</(?:\w+[:_]|[|｜]DSML[|｜])?(?:tool_calls?|function_calls?|TOOLCALL|tool_use|tools|function|invoke|s)>"
    r"|<[|｜][\w▁]+[|｜]>|<tool_call\|>|<end_function_call>|<end_of_turn>|\[END_TOOL_REQUEST\]|```(?!tool_)(?:json|xml)?"
)
_BETWEEN = rf"(?:[\s,;]++|<\|start\|>assistant|<\|channel\|>(?:commentary|analysis)|{_CLOSERS}|{OPENERS})*+"
# A name, and then whatever the family puts before the JSON of the arguments.
_NAMED = (
    r"(?:function<[|｜]tool[▁_]sep[|｜]>|call:|to=)?([\w.:-]++)"
    r"(?:\s++|\[CALL_ID\]\w++|\[ARGS\]|<[|｜][\w▁]++[|｜]>|commentary|analysis|json|code|```)*+(?=\{)"
)
_PARAMETER = r"""\s*+<(?:[|｜]DSML[|｜])?parameter(?:=| name=)["']?([^\s"'<>]++)["']?[^<>]*+>"""
_PARAMETER_END = r"</(?:[|｜]DSML[|｜])?parameter>|(?=\n<parameter=|\n</function>)"
_GLM_NAME = r"([\w.-]++)\s*+(?=<arg_key>|</tool_call>)"
_GLM_PARAMETER = r"\s*+<arg_key>([^<]*+)</arg_key>\s*+<arg_value>"
_JSON_NAME = r"""[\[{\s]++["'](?:name|tool)["']\s*+:\s*+["']([\w.-]++)["'](?:,\s*+["'](?:argum|param)|[,\s]*+\Z)"""
_PYTHON = r"(?:\[\s*+)?[\w.]++\("
_BESIDE = {"type", "id", "tool_call_id", "call_id", "index", "thought"}

UNREADABLE = "(not readable)"
"""Stands for arguments that have no one meaning. It is not JSON, so no tool can run with it."""


class Written(NamedTuple):
    """A call as the model wrote it."""

    name: str
    raw: str
    """The arguments, as JSON that may be sloppy."""


Read = tuple[list[Written], int]
"""Calls, and the position after them."""


def read_calls(text: str, start: int, tools: Sequence[ToolSpec]) -> Read:
    """The calls that follow one another from `start`, with all the markup around them."""
    calls: list[Written] = []
    position = _skip_markup(text, start)
    while position < len(text):
        found = (
            _tagged(text, position)
            or _action(text, position, tools)
            or _python(text, position, tools)
            or _json(text, position)
            or _glm(text, position)
            or _named(text, position)
        )
        if found is None:
            break
        calls += found[0]
        position = _skip_markup(text, found[1])
    return calls, position


def _match(pattern: str, text: str, position: int) -> re.Match[str] | None:
    return re.compile(pattern).match(text, position)


def _skip_markup(text: str, position: int) -> int:
    between = _match(_BETWEEN, text, position)
    return between.end() if between else position


def _with_json(name: str, text: str, start: int) -> Read:
    end = sloppy_json.end_of(text, start)
    return [Written(name, UNREADABLE if _breaks_off(text, end) else text[start:end])], end


def _breaks_off(text: str, end: int) -> bool:
    """Whether the reply ends inside a call's JSON. Not every model says that a limit or a stop sequence ended it."""
    return end == len(text) and not text.rstrip().endswith(("}", "]"))


def _named(text: str, position: int) -> Read | None:
    head = _match(_NAMED, text, position)
    return _with_json(head[1], text, head.end()) if head else None


def _tagged(text: str, position: int) -> Read | None:
    head = _match(TAGGED + r"\s*+", text, position)
    if head is None:
        return None
    if text.startswith("{", head.end()):
        return _with_json(head[1], text, head.end())
    return _with_parameters(head, _PARAMETER, _PARAMETER_END)


def _glm(text: str, position: int) -> Read | None:
    head = _match(_GLM_NAME, text, position)
    return _with_parameters(head, _GLM_PARAMETER, "</arg_value>") if head else None


def _with_parameters(head: re.Match[str], opener: str, closer: str) -> Read:
    """Each value is left as text, since only the tool's schema can tell 2 from "2"."""
    text, position, arguments = head.string, head.end(), {}
    while parameter := _match(opener, text, position):
        end = re.compile(closer).search(text, parameter.end())
        if end is None:
            return [Written(head[1], UNREADABLE)], len(text)
        arguments[parameter[1].strip()] = text[parameter.end() : end.start()].removeprefix("\n").removesuffix("\n")
        position = end.end()
    if _match(r"\s*+\Z", text, position):  # with no closing tag, more may have been meant
        return [Written(head[1], UNREADABLE)], len(text)
    return [Written(head[1], json.dumps(arguments, ensure_ascii=False))], position


def _action(text: str, position: int, tools: Sequence[ToolSpec]) -> Read | None:
    head = _match(ACTION, text, position)
    tool = find_tool(head[1].strip(), tools) if head else None
    if head is None or tool is None:
        return None
    if text.startswith("{", head.end()):
        return _with_json(tool.name, text, head.end())
    rest = re.compile(r"\nObservation|\nAction|\Z").search(text, head.end() - 1)
    end = max(rest.start() if rest else 0, head.end())
    given, names = text[head.end() : end].strip(), list(tool.parameters.get("properties") or ())
    if not names or given in ("", "None"):
        return [Written(tool.name, "{}")], end
    if len(names) == 1 and "\n" not in given:
        return [Written(tool.name, json.dumps({names[0]: given.removeprefix('"').removesuffix('"')}))], end
    return [Written(tool.name, UNREADABLE)], end


def _json(text: str, position: int) -> Read | None:
    if not _match(r"\{|\[\s*+\{", text, position):
        return None
    end = sloppy_json.end_of(text, position)
    try:
        value = sloppy_json.loads(text[position:end], is_whole=not _breaks_off(text, end))
    except ValueError:
        head = _match(_JSON_NAME, text, position)
        return ([Written(head[1], UNREADABLE)], end) if head else None
    if isinstance(value, dict) and value.keys() in ({"tool_calls"}, {"tool_call"}, {"function_call"}):
        [value] = value.values()
    calls = [_from_object(item) for item in (value if isinstance(value, list) else [value])]
    if not calls or None in calls:
        return None
    return [call for call in calls if call], end


def _from_object(value: Any) -> Written | None:
    """An object is a call only if it holds a name, perhaps arguments, and nothing else."""
    if isinstance(value, dict) and isinstance(value.get("function"), dict) and value.keys() <= {"function", *_BESIDE}:
        value = value["function"]
    if not isinstance(value, dict):
        return None
    name = next((key for key in NAME_KEYS if isinstance(value.get(key), str)), None)
    holder = next((key for key in ARGUMENT_KEYS if key in value), None)
    if name is None or not value.keys() <= {name, holder, *_BESIDE}:
        return None
    if holder is None:
        return Written(value[name], "")
    if holder == "parameters" and _is_schema(value[holder]):
        return None  # it describes a tool
    return Written(value[name], json.dumps(value[holder] or {}, ensure_ascii=False))


def _is_schema(value: Any) -> bool:
    match value:
        case {"type": "object", "properties": dict(properties)}:
            return all(isinstance(described, dict) for described in properties.values())
    return False


def _python(text: str, position: int, tools: Sequence[ToolSpec]) -> Read | None:
    """The text is parsed and never evaluated, so an argument must be a literal."""
    head = _match(_PYTHON, text, position)
    if head is None:
        return None
    end = sloppy_json.end_of(text, position if text[position] == "[" else head.end() - 1)
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as \d
            tree = ast.parse(text[position:end], mode="eval").body
        nodes = tree.elts if isinstance(tree, ast.List) else [tree]
        return [_from_node(node, tools) for node in nodes], end
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _from_node(node: ast.expr, tools: Sequence[ToolSpec]) -> Written:
    match node:
        case ast.Call(func=ast.Name(id="print"), args=[ast.Call() as inner]):
            node = inner
    if not isinstance(node, ast.Call):
        raise ValueError("It is not a call.")
    name = ast.unparse(node.func)
    tool = find_tool(name, tools)
    names = list(tool.parameters.get("properties") or ()) if tool else []
    try:
        given = [_literal(argument) for argument in node.args]
        if len(given) == 1 and isinstance(given[0], dict) and given[0].keys() <= set(names):
            arguments = given[0]
        else:
            arguments = dict(zip(names[: len(given)], given, strict=True))
        named = {keyword.arg: _literal(keyword.value) for keyword in node.keywords}
        return Written(name, json.dumps(dict(**arguments, **named), ensure_ascii=False))
    except (ValueError, TypeError):
        return Written(name, UNREADABLE)


def _literal(node: ast.expr) -> Any:
    """Models mix JSON's true, false and null into Python."""
    match node:
        case ast.Name(id="true" | "false" | "null" as word):
            return json.loads(word)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_literal(item) for item in items]
        case ast.Dict(keys=keys, values=values) if all(keys):
            return {_literal(key): _literal(value) for key, value in zip(keys, values, strict=True) if key}
    return ast.literal_eval(node)
