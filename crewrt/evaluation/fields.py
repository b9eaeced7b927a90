"""Checks on the fields of typed output: `expected.address.city`."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import from_json, to_jsonable_python

from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.runnable import Runnable
from crewrt.errors import InputError
from crewrt.evaluation.matching import as_number, reads_same
from crewrt.flow.annotations import Annotations
from crewrt.flow.classes.instance import annotations_of, core_of
from crewrt.flow.classes.runnable import ClassFlow
from crewrt.flow.functions import FunctionFlow
from crewrt.outputs import CrewOutput
from crewrt.rows.wanted import folded
from crewrt.validation import nearest

MISSING: Any = object()

_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)
_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")

Schema = dict[str, Any]


def typed_data(output: CrewOutput) -> Any:
    """The output's value as JSON data, or MISSING if it is only text."""
    if output.pydantic is not None:
        return to_jsonable_python(output.pydantic, by_alias=False, fallback=str)
    return MISSING if output.json_dict is None else output.json_dict


def data_in(text: str) -> Any:
    """The JSON that `text` is, or MISSING."""
    try:
        return from_json(_FENCE.sub("", text))
    except ValueError:
        return MISSING


def texts_in(data: Any) -> Iterator[str]:
    """The values in JSON data, without their keys. A list of plain values is also one text, with or without quotes."""
    if isinstance(data, list) and not any(isinstance(item, dict) for item in data):
        yield json.dumps(data, ensure_ascii=False)
        yield ", ".join(map(str, data))
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from texts_in(item)
    elif data is not None:
        yield str(data)


def field_at(data: Any, path: str) -> Any:
    for name in path.split("."):
        if isinstance(data, Mapping) and (key := _spelling(name, data)) is not None:
            data = data[key]
        elif isinstance(data, list) and name.isdecimal() and int(name) < len(data):
            data = data[int(name)]
        else:
            return MISSING
    return data


def _spelling(name: str, keys: Mapping[str, Any]) -> str | None:
    if name in keys:
        return name
    return next((key for key in keys if folded(str(key)) == folded(name)), None)


def is_equal(expected: Any, actual: Any) -> bool:
    """`expected` may be a cell's text, whatever the type of the field."""
    if isinstance(actual, list):
        return _has_same_items(_as_items(expected), actual)
    if isinstance(actual, dict):
        parts = data_in(expected) if isinstance(expected, str) else expected
        return isinstance(parts, Mapping) and all(is_equal(item, field_at(actual, key)) for key, item in parts.items())
    if actual is MISSING or isinstance(expected, list | Mapping):
        return False
    text = str(expected).strip()
    if actual is None:
        return text.lower() in ("null", "none")
    if isinstance(actual, bool):
        return _TRUTH.get(text.lower()) is actual
    if isinstance(actual, int | float):
        number = as_number(text)
        if number is None:
            return False
        return number == actual if isinstance(actual, int) else math.isclose(number, actual, rel_tol=1e-12)
    return reads_same(text, str(actual))


def _as_items(expected: Any) -> Sequence[Any]:
    if isinstance(expected, list):
        return expected
    if not isinstance(expected, str):
        return [expected]
    if isinstance(parsed := data_in(expected), list):
        return parsed
    separator = "[;\n]" if re.search("[;\n]", expected) else ","
    return [item.strip(" '\"") for item in re.split(separator, expected.strip("[] ")) if item.strip()]


def _has_same_items(expected: Sequence[Any], actual: list[Any]) -> bool:
    """In any order."""
    left = list(actual)
    for item in expected:
        index = next((index for index, other in enumerate(left) if is_equal(item, other)), None)
        if index is None:
            return False
        del left[index]
    return not left


def check_paths(target: Runnable, paths: Iterable[str]) -> None:
    """Refuse a field that the output cannot have. Where its type is not declared, only the runs can tell."""
    schemas = _schemas_of(target)
    for path in paths if schemas else ():
        faults = [_fault(schema, path) for schema in schemas]
        if all(faults):
            raise InputError(f"The column 'expected.{path}' names no field of the {target.kind}'s output. {faults[0]}")


def _schemas_of(target: Runnable) -> list[Schema]:
    """Of each type that the result may have. There are none if any is unknown."""
    kinds: list[Any] = []
    if isinstance(target, CrewDefinition) and not target.after_kickoff_callbacks:
        for task in reversed(target.tasks):
            kinds.append(task.output_pydantic or task.output_json)
            if not hasattr(task, "condition"):
                break
    elif isinstance(target, FunctionFlow):
        kinds = [Annotations(target.function, target.identity).hints.get("return")]
    elif isinstance(target, ClassFlow):
        methods = core_of(target.flow).blueprint.methods
        heard = {name for wiring in methods.values() if wiring.condition for name in wiring.condition.names()}
        last = [name for name, wiring in methods.items() if name not in heard and not wiring.is_router]
        kinds = [annotations_of(target.flow, name).hints.get("return") for name in last]
    if any(kind in (None, str, CrewOutput) for kind in kinds):
        return []
    with suppress(PydanticUserError):
        return [TypeAdapter(kind).json_schema(by_alias=False, mode="serialization") for kind in kinds] + [
            TypeAdapter(kind).json_schema(by_alias=True, mode="serialization") for kind in kinds
        ]
    return []


def _fault(root: Schema, path: str) -> str | None:
    shapes = list(_alternatives(root, root))
    for name in path.split("."):
        if any(_takes_any_field(shape) for shape in shapes):
            return None
        known = {key: part for shape in shapes for key, part in shape.get("properties", {}).items()}
        parts = [shape["properties"][key] for shape in shapes if (key := _spelling(name, shape.get("properties", {})))]
        if name.isdecimal():
            parts += [shape.get("items", {}) for shape in shapes if shape.get("type") == "array"]
        if not parts:
            if meant := nearest(name, known, 0.6):
                return f"Did you mean {meant!r} for {name!r}?"
            return f"In place of {name!r}, it has: {', '.join(known) or 'no fields'}."
        shapes = [shape for part in parts for shape in _alternatives(part, root)]
    return None


def _takes_any_field(shape: Schema) -> bool:
    if shape.get("type") == "object":
        return bool(shape.get("additionalProperties", "properties" not in shape))
    return not shape.keys() & {"type", "enum", "const"}


def _alternatives(schema: Schema, root: Schema) -> Iterator[Schema]:
    if "$ref" in schema:
        yield from _alternatives(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    elif choices := schema.get("anyOf") or schema.get("oneOf"):
        for choice in choices:
            yield from _alternatives(choice, root)
    else:
        yield schema
