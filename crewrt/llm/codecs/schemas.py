"""An output model's JSON schema, in the subset that each provider can enforce.

The results are cached and shared, so never edit them. Whatever a subset leaves out is still checked by pydantic.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_SHAPE = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "$ref", "$defs"}
_NOTES = {"title", "description", "format"}
_BOUNDS = {"minimum", "maximum", "minItems", "maxItems"}
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}


class _Inexpressible(Exception):
    pass


@lru_cache(maxsize=256)
def plain(model: type[BaseModel]) -> Schema:
    """The whole schema. A recursive model's is a bare reference, which is replaced by what it points to."""
    schema = model.model_json_schema()
    if "$ref" in schema:
        name = schema.pop("$ref").rpartition("/")[2]
        schema.update(schema["$defs"][name])
    return schema


def _rewrite(schema: Any, keep: set[str], rule: Callable[[Schema], None]) -> Schema:
    """A copy with only the keywords in `keep`, after `rule` has edited or refused each node."""
    node = dict(schema) if isinstance(schema, dict) else {}
    if "oneOf" in node:
        node["anyOf"] = node.pop("oneOf")
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if node.get("format") not in _FORMATS:
        node.pop("format", None)
    rule(node)
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    node = {key: value for key, value in node.items() if key in keep}
    for key, value in node.items():
        if key in ("properties", "$defs"):
            node[key] = {name: _rewrite(child, keep, rule) for name, child in value.items()}
        elif key in ("anyOf", "prefixItems"):
            node[key] = [_rewrite(child, keep, rule) for child in value]
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            node[key] = _rewrite(value, keep, rule)
    return node


def _close(node: Schema) -> None:
    """Forbid extra keys. A dict, a tuple or a value of any type cannot be described in a closed schema."""
    if not node.keys() & {"type", "anyOf", "enum", "$ref"} or "prefixItems" in node:
        raise _Inexpressible
    if node.get("type") == "object":
        if "properties" not in node or node.get("additionalProperties"):
            raise _Inexpressible
        node["additionalProperties"] = False


def _close_and_require(node: Schema) -> None:
    """Strict mode requires every key, which changes nothing only where null stands for leaving one out."""
    _close(node)
    if "properties" in node:
        for name, child in node["properties"].items():
            if name not in node.get("required", ()) and child.get("default", ...) is not None:
                raise _Inexpressible
        node["required"] = list(node["properties"])


@lru_cache(maxsize=256)
def for_openai(model: type[BaseModel]) -> Schema | None:
    """The name, schema and strictness of OpenAI's `json_schema` format, whose root must be an object."""
    schema, strict = plain(model), True
    if schema.get("type") != "object" or not schema.keys() & {"properties", "anyOf"}:
        return None
    try:
        schema = _rewrite(schema, _SHAPE | _NOTES | _BOUNDS, _close_and_require)
    except _Inexpressible:
        strict = False
    return {"name": re.sub(r"[^A-Za-z0-9_-]", "_", model.__name__)[:64], "schema": schema, "strict": strict}


@lru_cache(maxsize=256)
def for_anthropic(model: type[BaseModel]) -> Schema | None:
    """Anthropic has only a closed form, without bounds or recursion."""
    schema = plain(model)
    uses = {name: set(re.findall(r"#/\$defs/([^']+)'", str(part))) for name, part in schema.get("$defs", {}).items()}
    while leaves := [name for name, used in uses.items() if not used & uses.keys()]:
        for name in leaves:
            del uses[name]
    try:
        return None if uses else _rewrite(schema, _SHAPE | _NOTES, _close)
    except _Inexpressible:
        return None


@lru_cache(maxsize=256)
def for_gemini(model: type[BaseModel]) -> Schema:
    return _rewrite(plain(model), _SHAPE | _NOTES | _BOUNDS | {"prefixItems"}, lambda node: None)


@lru_cache(maxsize=256)
def for_local(model: type[BaseModel]) -> Schema:
    return for_grammar(plain(model))


def for_grammar(schema: Schema) -> Schema:
    """An engine refuses keywords that it lacks. Extra keys are forbidden: small models never stop adding them."""

    def close(node: Schema) -> None:
        if "properties" in node:
            node.setdefault("additionalProperties", False)

    return _rewrite(schema, _SHAPE | _NOTES | _BOUNDS | {"prefixItems", "minLength", "maxLength"}, close)
