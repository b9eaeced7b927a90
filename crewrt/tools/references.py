"""Making every local `$ref` of a JSON schema point into `$defs`, the one place that all providers look in."""

import re
from typing import Any
from urllib.parse import unquote

_NAMED = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_DATA = {"default", "const", "enum", "examples"}


def gather_references(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy of `schema` in which whatever is referred to is a definition. A reference to nothing is dropped."""
    root = {key: value for key, value in schema.items() if key not in ("$defs", "definitions")}
    definitions: dict[str, Any] = dict.fromkeys(schema.get("$defs") or ())
    names = {f"#/$defs/{name}": name for name in definitions}

    def define(pointer: str) -> str | None:
        if pointer not in names:
            target = root if pointer in ("#", "#/") else _follow(pointer, schema)
            if not isinstance(target, dict | bool):
                return None
            name = re.sub(r"\W", "_", pointer.rpartition("/")[2].lstrip("#")) or "root"
            while name in definitions:
                name += "_"
            names[pointer], definitions[name] = name, None  # taken first, since the target may refer to itself
            definitions[name] = copy(target)
        return names[pointer]

    def copy(node: Any) -> Any:
        if isinstance(node, list):
            return [copy(item) for item in node]
        if not isinstance(node, dict):
            return node
        made: dict[str, Any] = {}
        for key, value in node.items():
            if key == "$ref" and isinstance(value, str) and re.match(r"#(/|$)", value):
                if (name := define(value)) is not None:
                    made[key] = f"#/$defs/{name}"
            elif key in _NAMED and isinstance(value, dict):
                made[key] = {label: copy(child) for label, child in value.items()}
            else:
                made[key] = value if key in _DATA else copy(value)
        return made

    for name in list(definitions):
        definitions[name] = copy(schema["$defs"][name])
    gathered: dict[str, Any] = copy(root)
    return {"$defs": definitions, **gathered} if definitions else gathered


def _follow(pointer: str, node: Any) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        try:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return None
    return node
