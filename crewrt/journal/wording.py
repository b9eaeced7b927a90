"""Recorded values, and changes to them, as text for people."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from crewrt.journal.entries import Json
from crewrt.journal.values import readable

_SIGNS = {"set": "=", "add": "+=", "append": "+="}


def value_text(data: Any, indent: int | None = None) -> str:
    """An encoded value. Text stands as it is, a crew's output is its text, and anything else is JSON."""
    plain = _without_wrapping(readable(data))
    return plain if isinstance(plain, str) else to_json(plain, indent=indent).decode()


def state_lines(changes: Json | None) -> list[str]:
    """What a method did to its flow's state: a line for each part, such as `count += 1`."""
    return [line for name, change in (changes or {}).items() for line in change_lines(part_text(name), change)]


def part_text(name: str) -> str:
    return name.removeprefix("state.")


def change_lines(name: str, change: Json) -> Iterator[str]:
    """What a change does to the value that is called `name`."""
    if "drop" in change:
        yield f"{name} removed"
    for key, inner in change.get("in", {}).items():
        if key == "fields" and "in" in inner:  # how a model's or a dataclass's are encoded
            yield from change_lines(name, inner)
        else:
            yield from change_lines(f"{name}[{key}]" if key.isdigit() else f"{name}.{key}", inner)
    for kind, sign in _SIGNS.items():
        if kind in change:
            yield f"{name} {sign} {to_json(_without_wrapping(readable(change[kind]))).decode()}"


def _without_wrapping(plain: Any) -> Any:
    if isinstance(plain, list):
        return [_without_wrapping(item) for item in plain]
    if not isinstance(plain, dict):
        return plain
    if {"raw", "json_dict", "token_usage"} <= plain.keys():
        return plain["raw"]
    return {key: _without_wrapping(item) for key, item in plain.items()}
