"""Asking a model for JSON of a pydantic model's shape."""

from functools import lru_cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from crewrt.runtime.agent import prompts


class SchemaMismatch(Exception):
    """Text does not fit a model. The message is written for the agent."""


@lru_cache(maxsize=256)
def schema_note(model: type[BaseModel]) -> str:
    return prompts.SCHEMA.format(to_json(_untitled(model.model_json_schema())).decode())


def _untitled(schema: Any) -> Any:
    """Without the titles that pydantic makes up from names: they cost tokens and say nothing."""
    if isinstance(schema, dict):
        return {key: _untitled(value) for key, value in schema.items() if key != "title" or not isinstance(value, str)}
    return [_untitled(item) for item in schema] if isinstance(schema, list) else schema


def is_json(text: str) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True
