"""A digest of a call's arguments: equal for equal values in any process, and different for any others."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from hashlib import blake2b
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from pydantic import BaseModel

from crewrt.errors import RecordingError, describe
from crewrt.journal.values import fields_of
from crewrt.outputs import Output
from crewrt.validation import Definition

_MAX_DEPTH = 100
_MAX_BITS = 2000  # Python refuses to write out a number that is much longer
_SCALARS = (str, int, float, bool, bytes, type(None))


class _Undigestible(Exception):
    pass


def call_key(called: str, arguments: Mapping[str, Any], owner: str) -> str:
    """Raises RecordingError, which names the argument and its `owner`, if one has no value to go by."""
    forms = []
    for name, value in sorted(arguments.items()):
        try:
            forms.append((name, _form(value, 0)))
        except _Undigestible as error:
            raise RecordingError(
                f"The argument {name!r} of {owner} is or holds {error}, which cannot be told from another on resume. "
                "Pass data, and get clients and locks from current_run().deps or a global."
            ) from None
    return blake2b(ascii((called, forms)).encode(), digest_size=12).hexdigest()


def _form(value: Any, depth: int) -> Any:
    """Nested lists and tuples of scalars, whose `ascii` says all there is to the value."""
    kind = type(value)
    if kind is int and value.bit_length() > _MAX_BITS:
        return ("int", hex(value))
    if kind in _SCALARS:
        return value
    if depth > _MAX_DEPTH:
        raise _Undigestible("a value that contains itself")
    if kind is list:
        return [_form(item, depth + 1) for item in value]
    if kind is tuple:
        return ("tuple", [_form(item, depth + 1) for item in value])
    if kind is dict:
        return ("dict", sorted(ascii((_form(key, depth + 1), _form(item, depth + 1))) for key, item in value.items()))
    if kind in (set, frozenset):
        return ("set", sorted(ascii(_form(item, depth + 1)) for item in value))
    if isinstance(value, FunctionType) and (value.__closure__ or value.__name__ == "<lambda>"):
        raise _Undigestible("a lambda or a closure")
    if isinstance(value, BuiltinFunctionType) and not isinstance(value.__self__, ModuleType | None):
        return ("method", value.__name__, _form(value.__self__, depth + 1))
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        return ("name", value.__qualname__)
    return (kind.__name__, _form(_state_of(value), depth + 1))


def _state_of(value: Any) -> Any:
    if isinstance(value, Output):  # its usage and its run are no part of what it says
        return [value.raw, value.pydantic, value.json_dict, getattr(value, "tasks_output", None)]
    if isinstance(value, Definition):
        return _settings_of(value)
    if isinstance(value, Exception):  # it may hold a response or a file, which one that is replayed lacks
        return describe(value)
    if isinstance(value, BaseModel) or is_dataclass(value):
        return fields_of(value)
    if isinstance(value, MethodType):
        return [value.__name__, value.__self__]
    if callable(getattr(type(value), "digest_as", None)):
        return value.digest_as()
    if type(value) is object:
        raise _Undigestible("a bare object")
    try:
        parts = value.__reduce_ex__(4)  # what `copy` builds an equal object from
    except Exception:
        raise _Undigestible(f"a {type(value).__name__}") from None
    if isinstance(parts, str):
        return parts
    return [*parts[1:3], *(list(items or ()) for items in parts[3:5])]


def _settings_of(definition: Definition) -> dict[str, Any]:
    """A crew, agent, task, model or tool goes by its plain settings, and not by its keys, clients or callbacks."""
    settings = {}
    for name, field in type(definition).model_fields.items():
        value = getattr(definition, name)
        items = value if isinstance(value, list) else [value]
        plain = [item for item in items if isinstance(item, (*_SCALARS, Definition))]
        if plain and field.repr and value is not field.default:
            settings[name] = plain
    return settings
