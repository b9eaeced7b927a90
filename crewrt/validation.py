"""The base of everything that users define, and how its arguments are checked."""

import sys
import warnings
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from crewrt.errors import DefinitionError

_SAFEGUARDS = ("guardrail", "guardrails", "human_input", "budget")
_warned: set[tuple[str, str]] = set()


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.8) -> str | None:
    """The choice that `name` is probably a slip for."""
    from difflib import get_close_matches

    lowered = {choice.lower(): choice for choice in choices}
    return next((lowered[match] for match in get_close_matches(name.lower(), lowered, 1, cutoff)), None)


def _callers_level() -> int:
    """The `stacklevel` of the nearest code outside crewrt."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("crewrt."):
        frame, level = frame.f_back, level + 1
    return level


def as_list(value: Any) -> list[Any]:
    """Wherever a list is wanted, one item or None may be given."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


Listed = BeforeValidator(as_list)


def converted_by(convert: Callable[[Any], Any]) -> GetPydanticSchema:
    """For `Annotated`: `convert` alone checks the field. Its type is for readers, and no schema is built for it."""
    return GetPydanticSchema(
        lambda *_: core_schema.no_info_before_validator_function(convert, core_schema.any_schema())
    )


class Definition(BaseModel):
    """A pydantic model that takes `config=`, knows CrewAI's spellings and raises `DefinitionError`."""

    # An empty list or dict is given as a `default`, which pydantic copies. A `default_factory` slows start-up.

    model_config = ConfigDict(
        arbitrary_types_allowed=True, defer_build=True, validate_assignment=True, protected_namespaces=()
    )

    _spellings: ClassVar[dict[str, str]] = {}
    """Other names for fields."""
    _unsupported: ClassVar[dict[str, str]] = {}
    """CrewAI options that are refused when switched on, each with what to do instead."""
    _ignored: ClassVar[frozenset[str]] = frozenset()
    """CrewAI options that change nothing here, whatever their value."""
    _essential: ClassVar[frozenset[str] | None] = None
    """The fields whose near miss is an error in `config` too, where projects keep keys of their own. None is all."""

    def __init__(self, **given: Any) -> None:
        if not given.keys() <= self.__pydantic_fields__.keys() or any(value is None for value in given.values()):
            given = self._known(given)
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise self._explain(error) from None

    def __setattr__(self, name: str, value: Any) -> None:
        try:
            super().__setattr__(self._spellings.get(name, name), value)
        except ValidationError as error:
            raise self._explain(error) from None

    @classmethod
    def _known(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The arguments that are fields, with `config` merged in under them."""
        config = given.pop("config", None) or {}
        if not isinstance(config, dict):
            raise DefinitionError(f"{cls.__name__}: config must be a dict of arguments, not {type(config).__name__}.")
        known: dict[str, Any] = {}
        strays: dict[str, Any] = {}
        for key, value in (*((k, v) for k, v in config.items() if v is not None), *given.items()):
            name = cls._spellings.get(key, key)
            if field := cls.__pydantic_fields__.get(name):
                # None leaves a switch or a configured value as it is. A second spelling cannot switch off the first.
                if not (value is None and (name in known or isinstance(field.default, bool))) and (
                    value or key == name or name not in given
                ):
                    known[name] = value
            elif key in cls._unsupported:
                if value:
                    raise DefinitionError(f"{cls.__name__}({key}=...) is not implemented. {cls._unsupported[key]}")
            elif key not in cls._ignored:
                strays[str(key)] = value
        for key, value in strays.items():
            if cls._is_harmless(key, known, is_configured=key not in given):
                cls._warn_of(key, known)
            else:
                cls._stray(key, value, known)
        return known

    @classmethod
    def _meant_by(cls, key: str) -> str | None:
        return nearest(key, [*cls.__pydantic_fields__, *cls._spellings])

    @classmethod
    def _is_harmless(cls, key: str, known: dict[str, Any], *, is_configured: bool) -> bool:
        """Whether a key that looks like a slip for a field can be passed over without a wrong result."""
        meant = cls._meant_by(key)
        if meant is None or cls._essential is None or meant in _SAFEGUARDS:
            return False
        return cls._spellings.get(meant, meant) in known or (is_configured and meant not in cls._essential)

    @classmethod
    def _stray(cls, key: str, value: Any, known: dict[str, Any]) -> None:
        """Deal with an argument that is no field: refuse a near miss, else warn once."""
        if meant := cls._meant_by(key):
            raise DefinitionError(f"{cls.__name__} has no argument {key!r}. Did you mean {meant!r}?")
        cls._warn_of(key, known)

    @classmethod
    def _warn_of(cls, key: str, known: dict[str, Any]) -> None:
        if (cls.__name__, key) in _warned:
            return
        _warned.add((cls.__name__, key))
        message = f"{cls.__name__} has no argument {key!r}, so it is ignored."
        if (meant := cls._meant_by(key)) and meant not in known:
            message += f" Did you mean {meant!r}?"
        warnings.warn(message, stacklevel=_callers_level())

    @classmethod
    def _explain(cls, error: ValidationError) -> DefinitionError:
        """One line for each bad field. Values are left out, since one may be a key."""
        problems: dict[str, str] = {}
        for problem in error.errors(include_url=False):
            if isinstance(cause := problem.get("ctx", {}).get("error"), DefinitionError):
                return cause
            name = str(problem["loc"][0]) if problem["loc"] else cls.__name__
            got = type(problem["input"]).__name__
            message = problem["msg"].replace("AgentDefinition", "Agent")  # the name that users know it by
            said = "is required" if problem["type"] == "missing" else f"is not valid: {message} (got {got})"
            problems.setdefault(name, f"{name} {said}")
        return DefinitionError(f"{cls.__name__}: {'; '.join(problems.values())}.")


Timeout = Annotated[float, Field(gt=0, allow_inf_nan=False)] | Annotated[timedelta, Field(gt=timedelta(0))] | None
"""Seconds, or a length of time."""
