"""Typed output that a model put inside something else. A model of optional fields would take it, and hold nothing."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, PydanticUserError, RootModel
from pydantic_core import from_json

_ENVELOPES = ("properties", "arguments", "parameters")  # of a schema and of a call, whose other keys may be fields'
_NO_ANSWERS = ("error", "exception", "failure", "example")


@lru_cache(maxsize=256)
def field_names(model: type[BaseModel]) -> frozenset[str]:
    names = [name for key, field in model.model_fields.items() for name in (key, field.alias, field.validation_alias)]
    return frozenset(name for name in names if isinstance(name, str))


def may_have_missed(read: BaseModel) -> bool:
    """Whether it is worth comparing `read` with its JSON."""
    return len(read.model_fields_set) < len(vars(read)) or _holds_optional_model(type(read))


@lru_cache(maxsize=256)
def _holds_optional_model(model: type[BaseModel]) -> bool:
    try:
        shapes = model.model_json_schema().get("$defs", {}).values()
    except PydanticUserError:
        return True
    return any("properties" in shape and not shape.get("required") for shape in shapes)


def unwrapped(data: Any, model: type[BaseModel], read: BaseModel | None = None) -> Any:
    """What `data` wraps, or None. `read` is what `model` made of `data` as it is, if it took it."""
    if read is not None and (isinstance(read, RootModel) or not isinstance(data, dict)):
        return None
    if isinstance(data, str):
        with suppress(ValueError):
            return from_json(data)
    if isinstance(data, list) and len(data) == 1 and not issubclass(model, RootModel):
        return data[0]
    if not isinstance(data, dict):
        return None
    if issubclass(model, RootModel):
        inner = list(data.values())
        return inner[0] if len(inner) == 1 and isinstance(inner[0], list) else None
    names = field_names(model)
    own = len(names & data.keys())
    holders = [key for key in data if key not in names and _holds(data[key], names)]
    if len(holders) != 1 or _is_no_answer(holders[0], model):
        return None
    inner = data[holders[0]]
    if holders[0] in _ENVELOPES and isinstance(inner, dict) and len(names & inner.keys()) > own:
        return inner
    took_some = read is not None and not names.isdisjoint(read.model_fields_set)  # by a validator or an alias's path
    return None if own or took_some else inner


def _is_no_answer(key: str, model: type[BaseModel]) -> bool:
    """An error's or an example's fields may have the names of the answer's."""
    return any(word in key.lower() and word not in model.__name__.lower() for word in _NO_ANSWERS)


def _holds(value: Any, names: frozenset[str], depth: int = 3) -> bool:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, dict) or depth == 0:
        return False
    return not names.isdisjoint(value) or any(_holds(inner, names, depth - 1) for inner in value.values())


def missed_fields(data: Any, read: Any) -> str | None:
    """What to tell the agent if an object in `data` says something, and nothing of it is in `read`."""
    if isinstance(read, RootModel):
        return missed_fields(data, read.root)
    if isinstance(data, list) and isinstance(read, list):
        pairs = list(zip(data, read, strict=False))
    elif isinstance(data, dict) and isinstance(read, BaseModel):
        if data and vars(read) and not read.model_fields_set and field_names(type(read)).isdisjoint(data):
            return f"{type(read).__name__} has the fields {', '.join(vars(read))}, and none of them was given"
        pairs = [(data.get(name), value) for name, value in vars(read).items()]
    else:
        return None
    for inner, value in pairs:
        if isinstance(inner, dict | list) and (missed := missed_fields(inner, value)):
            return missed
    return None
