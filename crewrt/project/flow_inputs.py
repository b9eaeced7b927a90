"""A flow's inputs have types, while a command line and a CSV file have only text."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import from_json

from crewrt.flow.annotations import Annotations
from crewrt.flow.classes.runnable import ClassFlow
from crewrt.flow.functions import FunctionFlow

_PLAIN = (bool, int, float, list, dict)


class InputTypes:
    """An input's type is its annotation, or else that of its default. The run refuses what does not fit."""

    def __init__(self, flow: FunctionFlow[Any] | ClassFlow) -> None:
        self._required = flow.fetch_inputs()
        self._adapters: dict[str, TypeAdapter[Any]] = {}
        for name, kind in _types_of(flow).items():
            with suppress(PydanticUserError):
                self._adapters[name] = TypeAdapter(kind)

    def convert(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Each value stays plain data. A blank leaves the default of an input that does not take text."""
        converted = {}
        for name, value in values.items():
            adapter = self._adapters.get(name)
            if adapter is None or type(value) is not str or _takes_text(adapter, value):
                converted[name] = value
            elif value.strip() or name in self._required:
                converted[name] = _parsed(adapter, value)
        return converted


def _takes_text(adapter: TypeAdapter[Any], text: str) -> bool:
    with suppress(ValueError):
        return isinstance(adapter.validate_python(text), str)
    return False


def _parsed(adapter: TypeAdapter[Any], text: str) -> Any:
    with suppress(ValueError):
        value = adapter.validate_python(text)
        return value if type(value) in _PLAIN else text
    with suppress(ValueError):
        adapter.validate_json(text)
        return from_json(text)
    return text


def _types_of(flow: FunctionFlow[Any] | ClassFlow) -> dict[str, Any]:
    if isinstance(flow, FunctionFlow):
        annotations = Annotations(flow.function, flow.identity)
        hints = {name: hint for name, hint in annotations.hints.items() if name in annotations.parameters}
        return _types_like({name: each.default for name, each in annotations.parameters.items()}) | hints
    state = flow.flow.state
    if isinstance(state, BaseModel):
        return {name: field.annotation for name, field in type(state).model_fields.items()}
    return _types_like(state)


def _types_like(defaults: Mapping[str, Any]) -> dict[str, Any]:
    kinds: dict[str, Any] = {name: type(value) for name, value in defaults.items() if type(value) in _PLAIN}
    # A default of 0 does not rule out 0.5.
    return {name: int | float if kind is int else kind for name, kind in kinds.items()}
