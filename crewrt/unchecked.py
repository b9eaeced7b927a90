"""Building the pydantic models that every run makes, from values that are known to be valid."""

from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

_set = object.__setattr__


def unchecked(kind: type[M], values: dict[str, Any]) -> M:
    """What `model_construct` does, which is slower than validating. Pass every field whose default is mutable."""
    defaults, names = _blank(kind)
    model = object.__new__(kind)
    _set(model, "__dict__", defaults | values)
    _set(model, "__pydantic_fields_set__", names)  # shared, since a set of its own would be half of the model's size
    _set(model, "__pydantic_extra__", None)
    _set(model, "__pydantic_private__", None)
    return model


@cache
def _blank(kind: type[BaseModel]) -> tuple[dict[str, Any], set[str]]:
    defaults = vars(kind.model_construct())
    return defaults, set(defaults)
