"""What a tool returned or raised, as the text that the model is given."""

import re
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from crewrt.errors import ToolError
from crewrt.journal.entries import ToolRun
from crewrt.runtime.agent import prompts
from crewrt.secrets import hide_secrets
from crewrt.text import as_text

MAX_RESULT = 100_000
_MARKER_ROOM = 60  # so that a cached result, which is cut already, is not cut again
_TELLS_OF_ERROR = re.compile(
    r"error|exception|fail|traceback|unable|could not|cannot|denied|forbidden|unauthori|invalid|refused|timed? ?out"
    r"|\b[45]\d\d\b"
)


def as_result(value: Any) -> str:
    """Many tools catch their own exceptions and return the text, which may hold a key as any exception's may."""
    text = _text_of(value)
    return hide_secrets(text) if _TELLS_OF_ERROR.search(text[:200].lower()) else text


def as_failure(error: Exception) -> ToolError:
    return error if isinstance(error, ToolError) else ToolError(f"{type(error).__name__}: {error}")


def cut(text: str, entry: ToolRun) -> str:
    if len(text) > MAX_RESULT + _MARKER_ROOM and not entry.is_answer:
        text = text[:MAX_RESULT] + prompts.CUT.format(len(text) - MAX_RESULT)
    return as_text(text)


def _text_of(value: Any) -> str:
    if isinstance(value, BaseModel | dict | list):
        try:
            return to_json(value, by_alias=True, fallback=str).decode()
        except ValueError:  # such as bytes that are not text. The tool did its work, so this must not fail
            pass
    return str(value)
