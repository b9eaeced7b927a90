"""Matching a tool call's spoilt name and sloppy arguments to the tool that was offered."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crewrt import sloppy_json
from crewrt.messages import ToolSpec

Schema = dict[str, Any]

NAME_KEYS = ("name", "tool", "tool_name", "function", "action", "recipient_name")
"""Where a call that is written as a JSON object has the tool's name."""
ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "tool_input", "action_input", "kwargs")
"""Where it has the arguments."""

_DEBRIS = (
    r"^(?:\[TOOL_CALLS\]|<tool_call>|<function=|to=|call:|\s|(?:functions?|tools?|default_api)[./:])+"
    r"|(?:\[ARGS\]|\[CALL_ID\]|<|\n).*|(?::\d+|\(\)|\.call|[. ]json| commentary)$"
)
_LONGEST_NAME = 200
_DEEPEST = 20
_JSON_TYPES = {dict: "object", list: "array", bool: "boolean", int: "integer", float: "number", type(None): "null"}


def find_tool(name: str, tools: Sequence[ToolSpec]) -> ToolSpec | None:
    """The tool of that name, less a chat template's debris, case and punctuation. A similar name is no match."""
    for tool in tools:
        if tool.name == name:
            return tool
    wanted = _letters(re.sub(_DEBRIS, "", name[:_LONGEST_NAME], flags=re.DOTALL))
    matches = [tool for tool in tools if _letters(tool.name) == wanted]
    return matches[0] if len(matches) == 1 else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def read_arguments(raw: str, tool: ToolSpec) -> dict[str, Any] | None:
    """The arguments that `raw` can only mean, or None. It must not have been cut off."""
    value: Any = raw
    for _ in range(_DEEPEST):
        if isinstance(value, str):
            try:
                value = sloppy_json.loads(_without_markup(value) or "{}", is_whole=True)
            except ValueError:
                return None
        elif isinstance(value, list) and len(value) == 1:
            value = value[0]
        elif not isinstance(value, dict):
            return None
        elif wrapper := _wrapper(value, tool):
            value = value[wrapper]
        else:
            return {name: _typed(item, _child(tool.parameters, name), tool.parameters) for name, item in value.items()}
    return None


def _without_markup(text: str) -> str:
    text = text.strip()
    if text.endswith(">") and (end := re.search(r"(?:</tool_call>|<[|｜][\w▁]+[|｜]>)$", text[-40:])):
        text = text.removesuffix(end[0]).rstrip()
    if text.startswith("```"):
        text = text.strip("`").removeprefix("json")
    return text


def _wrapper(arguments: dict[str, Any], tool: ToolSpec) -> str | None:
    """The key under which the real arguments are, if it is not an argument itself."""
    known = tool.parameters.get("properties") or {}
    keys = [key for key in arguments if not (key in NAME_KEYS and arguments[key] == tool.name)]
    if len(keys) != 1 or keys[0] in known or keys[0] not in (*ARGUMENT_KEYS, "properties", tool.name):
        return None
    inner = arguments[keys[0]]
    takes_any = tool.parameters.get("additionalProperties", not known) is not False
    if takes_any and inner != {} and not (isinstance(inner, dict) and inner.keys() <= known.keys()):
        return None
    return keys[0]


def _typed(value: Any, schema: Any, root: Schema, depth: int = 0) -> Any:
    """`value`, with each string decoded that holds JSON where the schema takes no string."""
    if not isinstance(value, str | list | dict) or not isinstance(schema, dict) or depth > _DEEPEST:
        return value
    if schema.get("type") == "string":
        return value
    forms = _forms(schema, root)
    if isinstance(value, str):
        value = _decoded(value, forms)
    fitting = [form for form in forms if _takes(form, _JSON_TYPES.get(type(value), "string"))]
    if len(fitting) != 1:
        return value
    if isinstance(value, list) and "prefixItems" not in fitting[0]:
        return [_typed(item, fitting[0].get("items"), root, depth + 1) for item in value]
    if isinstance(value, dict):
        return {name: _typed(item, _child(fitting[0], name), root, depth + 1) for name, item in value.items()}
    return value


def _decoded(text: str, forms: list[Schema]) -> Any:
    if any(_takes(form, "string") for form in forms):
        return text
    with suppress(ValueError):
        [value] = sloppy_json.loads(f"[{text}]")  # in brackets, Python's True and None are read too
        if value is None or any(_takes(form, _JSON_TYPES.get(type(value), "string")) for form in forms):
            return value
    return text


def _child(schema: Schema, name: str) -> Any:
    return (schema.get("properties") or {}).get(name) or schema.get("additionalProperties")


def _forms(schema: Any, root: Schema, depth: int = 0) -> list[Schema]:
    """The alternatives that a schema allows, with references followed."""
    if not isinstance(schema, dict) or depth > 4:
        return [{}]
    if "$ref" in schema:
        section, _, name = schema["$ref"].removeprefix("#/").partition("/")
        return _forms(root.get(section, {}).get(name), root, depth + 1)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [form for choice in choices for form in _forms(choice, root, depth + 1)]
    return [schema]


def _takes(form: Schema, kind: str) -> bool:
    kinds = form.get("type", kind)
    return kind in kinds or (kind == "integer" and "number" in kinds)
