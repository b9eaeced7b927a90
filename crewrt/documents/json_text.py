"""JSON as lines that each make sense alone."""

import json
import re
from collections.abc import Iterable, Iterator

from crewrt.documents.pieces import Piece
from crewrt.errors import InputError

_VISIBLE = re.compile(r"\S")


def json_pieces(text: str, name: str) -> Iterator[Piece]:
    """A piece for each object in JSON or JSON Lines, such as `shop.1 > item: mug; price: 6`. Numbers stay as typed."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
    values = []
    position = 0
    while start := _VISIBLE.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(f"The file {name!r} is not valid JSON ({error}).") from None
        values.append(value)
    return map(Piece, _lines(values[0] if len(values) == 1 else values, ""))


def _lines(value: object, path: str) -> Iterator[str]:
    """One line for the plain members of `value`, then the lines of those that are nested."""
    plain = []
    nested = []
    for key, item in _members(value):
        if item in ([], {}):
            item = json.dumps(item)
        elif isinstance(item, list) and not any(isinstance(part, dict | list) for part in item):
            item = ", ".join(map(_listed, item))
        if isinstance(item, dict | list):
            nested.append((f"{path}.{key}".lstrip("."), item))
        elif isinstance(value, dict):
            plain.append(f"{key}: {_scalar(item)}")
        else:
            plain.append(_scalar(item))
    if plain and path:
        yield f"{path} > {'; '.join(plain)}"
    elif plain:
        yield "; ".join(plain)
    for place, item in nested:
        yield from _lines(item, place)


def _members(value: object) -> Iterable[tuple[object, object]]:
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list):
        return enumerate(value, 1)
    return [(1, value)]


def _listed(value: object) -> str:
    text = _scalar(value)
    return f'"{text}"' if ", " in text else text


def _scalar(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value)
