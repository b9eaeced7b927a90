"""A tool as the model sees it: a name that every provider accepts, and a lean JSON schema."""

import re
import unicodedata
from functools import lru_cache
from typing import Any
from zlib import crc32

from pydantic import BaseModel, PydanticUserError

from crewrt.errors import DefinitionError
from crewrt.messages import ToolSpec
from crewrt.text import as_text
from crewrt.tools.references import gather_references

_NAME_LIMIT = 64
# Keywords whose values are schemas. Under any other, "title" is the user's data and must stay.
_NAMED = {"properties", "patternProperties", "$defs", "definitions"}
_NESTED = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"}


@lru_cache(maxsize=4096)
def make_spec(name: str, description: str, schema: type[BaseModel]) -> ToolSpec:
    """Keyed by all that it depends on, so an edited tool is never stale and equal tools share one."""
    try:
        return ToolSpec(wire_name(name), as_text(description).strip(), parameters(schema))
    except PydanticUserError as error:
        raise DefinitionError(
            f"Tool {name!r} has an argument that a model cannot write as JSON ({error.message.splitlines()[0]}). "
            "Use plain types or pydantic models, and bind anything else with functools.partial or as a field."
        ) from None


def wire_name(name: str) -> str:
    """`name` in ASCII snake case. If letters are lost on the way, a checksum keeps different names apart."""
    text = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", re.sub("['\"’]", "", text))
    snake = "_".join(re.findall("[A-Za-z0-9]+", split)).lower()
    if snake[:1].isdigit():
        snake = f"_{snake}"
    if not snake or len(snake) > _NAME_LIMIT or any(char.isalnum() and not char.isascii() for char in text):
        return f"{snake[: _NAME_LIMIT - 9].rstrip('_') or 'tool'}_{crc32(ascii(name).encode()):08x}"
    return snake


@lru_cache(maxsize=1024)
def parameters(schema: type[BaseModel]) -> dict[str, Any]:
    """The JSON schema of a tool's arguments, always an object with properties."""
    lean: dict[str, Any] = _lean(gather_references(schema.model_json_schema()))
    # The root is a reference when a model contains itself.
    root: dict[str, Any] = {"type": "object", "properties": {}} | lean | _target(lean, lean)
    # Providers refuse a choice of shapes at the top, so its arguments are offered together. The tool checks them.
    forms: dict[str, list[Any]] = {}
    for shape in (*root.pop("allOf", ()), *root.pop("anyOf", ()), *root.pop("oneOf", ())):
        for name, form in _target(shape, lean).get("properties", {}).items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    if forms:
        merged = {name: {"anyOf": each} if each[1:] else each[0] for name, each in forms.items()}
        root["properties"] = merged | root["properties"]
    return {key: value for key, value in root.items() if key not in ("$ref", "description")}


def _target(node: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """What `node` refers to among `root`'s definitions, or else `node` itself."""
    section, _, name = node.get("$ref", "").removeprefix("#/").partition("/")
    target: dict[str, Any] = root.get(section, {}).get(name, node)
    return target


def _lean(node: Any) -> Any:
    """`node` without what costs tokens and tells the model nothing, and in the form that providers insist on."""
    if isinstance(node, list):
        return [_lean(item) for item in node]
    if not isinstance(node, dict):
        return node
    lean = {}
    for key, value in node.items():
        if key in _NAMED and isinstance(value, dict):
            lean[key] = {name: _lean(child) for name, child in value.items()}
        elif key not in ("title", "$schema"):
            lean[key] = _lean(value) if key in _NESTED else value
    if isinstance(lean.get("items"), list):  # a tuple, as older drafts wrote it
        lean["prefixItems"] = lean.pop("items")
    if "array" in lean.get("type", ()):
        lean.setdefault("items", {})
    if lean.get("default", ...) is None:
        # Leaving the argument out already means null.
        del lean["default"]
        if lean.get("anyOf", [])[1:] == [{"type": "null"}]:
            return lean.pop("anyOf")[0] | lean
    return lean
