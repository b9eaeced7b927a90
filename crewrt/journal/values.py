"""Python values as JSON data, and back as the same values. What JSON lacks is a dict with its kind under "$".

Nothing is pickled, so reading a record runs none of its choosing. What cannot be recorded, such as a lock or a
client, comes back as a `Lost`.
"""

import math
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import Path, PurePath
from typing import Any, NoReturn
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import AnyUrl, BaseModel

from crewrt.errors import RecordingError
from crewrt.journal import raised
from crewrt.journal.classes import Classes, name_of
from crewrt.journal.entries import Charge, Json
from crewrt.journal.spending import Spending
from crewrt.outputs import Output
from crewrt.validation import Definition

KIND = "$"
MAX_DEPTH = 50

_COLLECTIONS: dict[str, Callable[..., Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset, "deque": deque}
_MAPPINGS: dict[str, Callable[..., Any]] = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}
_FACTORIES: dict[str, type] = {kind.__name__: kind for kind in (list, dict, set, int, float, str)}
_MADE_FROM_TEXT = (Decimal, Fraction, complex, UUID, IPv4Address, IPv6Address, IPv4Network, IPv6Network)
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    **{kind.__name__: kind for kind in _MADE_FROM_TEXT},
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "float": float,
    "int": lambda digits: int(digits, 16),
    "Path": Path,
    "bytes": b64decode,
    "bytearray": lambda encoded: bytearray(b64decode(encoded)),
    "str": lambda encoded: b64decode(encoded).decode(errors="surrogatepass"),
}


class Lost:
    """Stands for a value that could not be recorded. Any use of it raises an error that names it."""

    def __init__(self, where: str, kind: str) -> None:
        self.__dict__.update(where_it_was=where, kind_it_had=kind)

    def __repr__(self) -> str:
        return f"<{self.kind_it_had} that was not recorded>"

    def _fail(self, *_: Any, **__: Any) -> NoReturn:
        raise RecordingError(
            f"{self.where_it_was} was a {self.kind_it_had}, which cannot be recorded, so the resumed run lacks it. "
            "Make it in the flow's __init__ or where it is used, or pass it as deps."
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # libraries probe for these
            raise AttributeError(name)
        self._fail()

    __call__ = __enter__ = __exit__ = __aenter__ = __aexit__ = __await__ = __setattr__ = _fail
    __bool__ = __len__ = __iter__ = __contains__ = __getitem__ = __setitem__ = __str__ = __format__ = _fail


def encode(value: Any, depth: int = 0) -> Any:
    """JSON data that shares nothing with `value`."""
    kind = type(value)
    if kind is str:
        return value if value.isascii() else _encode_text(value)
    if value is None or kind is bool:
        return value
    if kind is int:
        return value if value.bit_length() < 4000 else {KIND: "int", "text": hex(value)}
    if kind is float:
        return value if math.isfinite(value) else {KIND: "float", "text": str(value)}
    if depth > MAX_DEPTH:
        raise RecursionError
    if kind is list:
        return [encode(item, depth + 1) for item in list(value)]  # a copy, since another thread may be adding to it
    if kind is dict and all(type(key) is str and key != KIND and key.isascii() for key in list(value)):
        return {key: encode(item, depth + 1) for key, item in list(value.items())}
    return _encode_object(value, depth + 1)


def encode_whole(value: Any) -> Any:
    """`encode`, for a value that may contain itself."""
    try:
        return encode(value)
    except RecursionError:
        return _lost(f"{type(value).__name__} that contains itself, or is nested more than {MAX_DEPTH} deep")


def encode_error(error: Exception) -> Json:
    """Unlike `encode_whole`, it always gives an error, if need be without the parts that contain themselves."""
    return _encode_error(error, encode_whole)


def fields_of(value: Any) -> Json:
    """Those of a model or a dataclass that have a value."""
    if isinstance(value, BaseModel):
        declared = {name: item for name, item in vars(value).items() if name in type(value).model_fields}
        return declared | (value.__pydantic_extra__ or {})
    return {field.name: getattr(value, field.name) for field in fields(value) if hasattr(value, field.name)}


def decode(data: Any, classes: Classes, where: str) -> Any:
    """The value that `encode` was given. `where` names it in errors."""
    if type(data) is list:
        return [decode(item, classes, where) for item in data]
    if type(data) is not dict:
        return data
    if KIND not in data:
        return {key: decode(item, classes, f"{where}[{key!r}]") for key, item in data.items()}
    kind = data[KIND]
    if kind == "lost":
        return Lost(where, data["class"])
    if kind in _FROM_TEXT:
        value = _FROM_TEXT[kind](data["text"])
        return value.astimezone(ZoneInfo(data["zone"])) if "zone" in data else value
    if kind == "timedelta":
        return timedelta(*data["parts"])
    if kind == "range":
        return range(*data["value"])
    if kind == "error":
        arguments, attributes = decode(data["value"], classes, where), decode(data["attributes"], classes, where)
        return raised.rebuilt(classes.find(data["class"]), data["class"].partition(":")[2], arguments, attributes)
    if kind in _COLLECTIONS:
        items = decode(data["items"], classes, where)
        return deque(items, data["most"]) if kind == "deque" else _COLLECTIONS[kind](items)
    if "pairs" in data:
        pairs = dict(decode(data["pairs"], classes, where))
        return defaultdict(_FACTORIES[data["of"]], pairs) if kind == "defaultdict" else _MAPPINGS[kind](pairs)
    return _decode_instance(data, classes, where)


def lost_parts(data: Any) -> Iterator[str]:
    """The class of each thing in `data` that could not be recorded."""
    if type(data) is dict and data.get(KIND) == "lost":
        yield data["class"]
    elif type(data) in (list, dict):
        for item in data.values() if type(data) is dict else data:
            if type(item) in (list, dict):
                yield from lost_parts(item)


def readable(data: Any) -> Any:
    """Encoded data as people and other programs would expect it in JSON."""
    if type(data) is list:
        return [readable(item) for item in data]
    if type(data) is not dict:
        return data
    if KIND not in data:
        return {key: readable(item) for key, item in data.items()}
    if data[KIND] == "timedelta":
        return timedelta(*data["parts"]).total_seconds()
    if "pairs" in data:
        return {str(readable(key)): readable(item) for key, item in data["pairs"]}
    for part in ("text", "items", "fields", "value"):
        if part in data:
            return readable(data[part])
    return f"<{data['class']}>"


def hidden_field(model: BaseModel, name: str, value: Any) -> Json | None:
    """What stands for a field that its model excludes from dumps, since it is kept out of the record too."""
    field = type(model).model_fields.get(name)
    if field and field.exclude and value is not field.default:
        return _lost(f"hidden field of {type(model).__name__}")
    return None


def _lost(kind: str) -> Json:
    return {KIND: "lost", "class": kind}


def _encode_text(text: str) -> Any:
    try:
        text.encode()
    except UnicodeEncodeError:  # a lone surrogate
        return {KIND: "str", "text": b64encode(text.encode(errors="surrogatepass")).decode()}
    return text


def _encode_object(value: Any, depth: int) -> Json:
    kind = type(value)
    if isinstance(value, Enum):
        return {KIND: "enum", "class": name_of(kind), "value": encode(value.value, depth)}
    if isinstance(value, Exception):
        return _encode_error(value, lambda part: encode(part, depth))
    if isinstance(value, BaseModel) and not isinstance(value, Definition):  # an agent or a model is code, not data
        return _encode_model(value, depth)
    if is_dataclass(value) and not isinstance(value, type):
        parts = {name: encode(item, depth) for name, item in fields_of(value).items()}
        return {KIND: "dataclass", "class": name_of(kind), "fields": parts}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return {KIND: "named tuple", "class": name_of(kind), "fields": encode(value._asdict(), depth)}
    if isinstance(value, AnyUrl):
        return {KIND: "url", "class": name_of(kind), "value": str(value)}
    if kind in _COLLECTIONS.values():
        items = [encode(item, depth) for item in list(value)]
        if isinstance(value, set | frozenset):
            items.sort(key=str)
        return {KIND: kind.__name__, "items": items} | ({"most": value.maxlen} if kind is deque else {})
    if kind in _MAPPINGS.values() or (kind is defaultdict and value.default_factory in _FACTORIES.values()):
        pairs = [[encode(key, depth), encode(item, depth)] for key, item in list(value.items())]
        factory = {"of": value.default_factory.__name__} if kind is defaultdict else {}
        return {KIND: kind.__name__, "pairs": pairs, **factory}
    return _encode_scalar(value)


def _encode_scalar(value: Any) -> Json:
    kind = type(value)
    if kind is datetime and isinstance(value.tzinfo, ZoneInfo):
        return {KIND: "datetime", "text": value.isoformat(), "zone": value.tzinfo.key}
    if kind in (date, datetime, time):
        return {KIND: kind.__name__, "text": value.isoformat()}
    if kind in _MADE_FROM_TEXT:
        return {KIND: kind.__name__, "text": str(value)}
    if kind is range:
        return {KIND: "range", "value": [value.start, value.stop, value.step]}
    if kind is timedelta:
        return {KIND: "timedelta", "parts": [value.days, value.seconds, value.microseconds]}
    if kind in (bytes, bytearray):
        return {KIND: kind.__name__, "text": b64encode(value).decode()}
    if isinstance(value, PurePath):
        return {KIND: "Path", "text": str(value)}
    return _lost(value.kind_it_had if kind is Lost else kind.__name__)


def _encode_error(error: Exception, encode_part: Callable[[Any], Any]) -> Json:
    arguments = raised.without_secrets([encode_part(argument) for argument in raised.arguments_of(error)])
    attributes = raised.without_secrets({name: encode_part(value) for name, value in vars(error).items()})
    return {KIND: "error", "class": name_of(type(error)), "value": arguments, "attributes": attributes}


def _encode_model(model: BaseModel, depth: int) -> Json:
    values = fields_of(model)
    data: Json = {KIND: "model", "class": name_of(type(model))}
    if unset := [name for name in values if name not in model.__pydantic_fields_set__]:
        data["unset"] = unset
    if isinstance(model, Output) and (record := values.pop("record")):
        data["charges"] = [[charge.provider, charge.model, charge.start, charge.usage] for charge in record.charges]
    data["fields"] = {name: hidden_field(model, name, value) or encode(value, depth) for name, value in values.items()}
    return data


def _as_model(kind: type[BaseModel], parts: Json, unset: Collection[str]) -> BaseModel:
    """It was valid when it was recorded, and validators must not run twice."""
    model = kind.model_construct(_fields_set=parts.keys() - unset, **parts)
    vars(model).update({name: parts[name] for name in kind.model_fields if name in parts})  # an alias may have misled
    return model


def _decode_instance(data: Json, classes: Classes, where: str) -> Any:
    """If its class is gone, its fields come back as a dict, which an annotation can still make something of."""
    kind, found = data[KIND], classes.find(data["class"])
    if "value" in data:
        value = decode(data["value"], classes, where)
        return found(value) if found and issubclass(found, Enum | AnyUrl) else value
    parts = {name: decode(item, classes, f"{where}.{name}") for name, item in data["fields"].items()}
    if kind == "model" and found and issubclass(found, BaseModel):
        if "charges" in data:
            names = ("provider", "model", "start", "usage")
            parts["record"] = Spending([Charge(**dict(zip(names, each, strict=True))) for each in data["charges"]])
        is_complete = all(name in parts for name, field in found.model_fields.items() if field.is_required())
        return _as_model(found, parts, data.get("unset", ())) if is_complete else parts
    if kind == "dataclass" and found and is_dataclass(found):
        instance = object.__new__(found)
        for name, value in parts.items():
            object.__setattr__(instance, name, value)
        return instance
    if kind == "named tuple" and found and issubclass(found, tuple):
        return found(**parts)
    return parts
