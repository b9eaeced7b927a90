"""Making values fit a function's annotations."""

import inspect
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from crewrt.errors import InputError, RecordingError
from crewrt.journal.classes import Classes
from crewrt.journal.values import decode, lost_parts
from crewrt.validation import nearest

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class Annotations:
    """They are read on first use, when the names in them have been defined. `owner` is for errors."""

    def __init__(self, function: Callable[..., Any], owner: str) -> None:
        self.function, self.owner = function, owner
        self.signature = inspect.signature(function)
        self.parameters = {name: each for name, each in self.signature.parameters.items() if each.kind in _NAMED}
        self.takes_any = any(each.kind is each.VAR_KEYWORD for each in self.signature.parameters.values())
        self._positional = [name for name, each in self.parameters.items() if each.kind is not each.KEYWORD_ONLY]
        self._adapters: dict[str, TypeAdapter[Any] | None] = {}

    @cached_property
    def hints(self) -> dict[str, Any]:
        """Without any that names something which cannot be seen from the function's module."""
        hints = {}
        for name, annotation in getattr(inspect.unwrap(self.function), "__annotations__", {}).items():
            holder = type("Holder", (), {"__annotations__": {name: annotation}})
            with suppress(NameError, TypeError):
                hints.update(typing.get_type_hints(holder, self.namespace, {}, include_extras=True))
        return hints

    @property
    def namespace(self) -> dict[str, Any]:
        return getattr(inspect.unwrap(self.function), "__globals__", {})

    @cached_property
    def classes(self) -> Classes:
        return Classes(list(self.hints.values()), self.namespace)

    @cached_property
    def returns_nothing(self) -> bool:
        return self.hints.get("return") is type(None)

    @property
    def required(self) -> list[str]:
        return [name for name, each in self.parameters.items() if each.default is each.empty]

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """A call's arguments by name. Raises TypeError as the call would."""
        if not kwargs and len(args) == len(self._positional) == len(self.signature.parameters):
            return dict(zip(self._positional, args, strict=True))  # the usual case, for which inspect is slow
        return self.signature.bind(*args, **kwargs).arguments

    def rebuild(self, data: Any) -> Any:
        """The function's result from its record. A first run gets it this way too, so a resume can be no different."""
        if self.returns_nothing:
            return None
        if type(data) in (list, dict):
            for kind in lost_parts(data):
                raise RecordingError(
                    f"The result of {self.owner} is or holds a {kind}, which cannot be recorded. Return data: JSON's "
                    "types, dates, pydantic models or dataclasses. A step is not called again for this. To go on "
                    "without its result, annotate it `-> None`; to call it again, give it another name."
                )
            data = decode(data, self.classes, f"The result of {self.owner}")
        adapter = self._adapter("return")
        try:
            return adapter.validate_python(data) if adapter else data
        except ValidationError as error:
            raise RecordingError(
                f"The result of {self.owner} does not fit its return annotation: {explain(error)}. "
                "It is recorded, so correct the annotation and resume the run."
            ) from None

    def arguments(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """A kickoff's inputs as keyword arguments. Text, as from a command line, may be the JSON of a value."""
        for name in inputs:
            if name not in self.parameters and not self.takes_any:
                meant = nearest(str(name), self.parameters)
                hint = f"Did you mean {meant!r}?" if meant else f"It takes: {', '.join(self.parameters) or 'none'}."
                raise InputError(f"There is no input {name!r} of {self.owner}. {hint}")
        for name in self.required:
            if name not in inputs:
                raise InputError(f'The input {name!r} of {self.owner} is missing. Pass inputs={{"{name}": ...}}.')
        return {name: self._argument(name, value) for name, value in inputs.items()}

    def _argument(self, name: str, value: Any) -> Any:
        adapter = self._adapter(name) if name in self.parameters else None
        if adapter is None or (value is None and self.parameters[name].default is None):
            return value
        try:
            return adapter.validate_python(value)
        except ValidationError as error:
            if isinstance(value, str):
                with suppress(ValidationError):
                    return adapter.validate_json(value)
            raise InputError(f"The input {name!r} of {self.owner} is not valid: {explain(error)}.") from None

    def _adapter(self, name: str) -> TypeAdapter[Any] | None:
        if name not in self._adapters:
            self._adapters[name] = _adapter_for(self.hints.get(name, Any))
        return self._adapters[name]


def explain(error: ValidationError) -> str:
    """The first problem, without the value, which may be a secret."""
    problem = error.errors(include_url=False)[0]
    where = ".".join(map(str, problem["loc"]))
    return f"{where}: {problem['msg']}" if where else problem["msg"]


def _adapter_for(annotation: Any) -> TypeAdapter[Any] | None:
    """None where pydantic can check nothing, as for a protocol."""
    if annotation is Any:
        return None
    for config in (None, ConfigDict(arbitrary_types_allowed=True)):
        with suppress(PydanticUserError, SchemaError, TypeError):
            return TypeAdapter(annotation, config=config)
    return None
