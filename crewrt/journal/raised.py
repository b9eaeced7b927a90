"""Taking an exception apart for the record, and putting it together again without running its own `__init__`."""

from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticCustomError, PydanticKnownError

from crewrt.errors import CrewError
from crewrt.journal.entries import Json
from crewrt.secrets import hide_secrets


def arguments_of(error: Exception) -> list[Any]:
    if isinstance(error, ValidationError):
        return [error.title, error.errors(include_url=False)]
    if isinstance(error, BaseExceptionGroup):
        return [error.message, list(error.exceptions)]
    if isinstance(error, OSError) and error.filename is not None:  # its `args` lack the files
        return [error.errno, error.strerror, error.filename, None, error.filename2]
    return list(error.args)


def rebuilt(kind: type | None, name: str, arguments: list[Any], attributes: Json) -> Exception:
    """If its class is gone or cannot be built, a flow may not catch this. Then the next resume tries the work."""
    if kind and issubclass(kind, Exception):
        with suppress(Exception):
            error = _built(kind, arguments)
            vars(error).update(attributes)
            return error
    return CrewError(f"A {name} that this run caught earlier cannot be raised again. Resume it once more.")


def without_secrets(data: Any) -> Any:
    """Encoded data, with the environment's secrets hidden as in any error's text."""
    if type(data) is str:
        return hide_secrets(data)
    if type(data) is list:
        return [without_secrets(item) for item in data]
    if type(data) is not dict:
        return data
    if data.get("$") == "bytes":
        text = hide_secrets(b64decode(data["text"]).decode("latin-1"))
        return data | {"text": b64encode(text.encode("latin-1")).decode()}
    return {key: without_secrets(item) for key, item in data.items()}


def _built(kind: type[Exception], arguments: list[Any]) -> Exception:
    if issubclass(kind, ValidationError):
        title, problems = arguments
        return ValidationError.from_exception_data(title, [_problem(each) for each in problems], _input_type(problems))
    builtin = next(base for base in kind.__mro__ if base.__module__ == "builtins" and issubclass(base, Exception))
    error = builtin.__new__(kind, *arguments)
    try:
        builtin.__init__(error, *arguments)
    except TypeError:  # a subclass takes other arguments
        error.args = tuple(arguments)
    return error


def _problem(problem: Json) -> Any:
    try:
        PydanticKnownError(problem["type"], problem.get("ctx"))
    except (KeyError, TypeError):
        return problem | {"type": PydanticCustomError(problem["type"], problem["msg"])}
    return problem


def _input_type(problems: list[Json]) -> Any:
    """Pydantic words a few messages otherwise for JSON, and a flow may pass the text on."""
    known = [each for each in problems if _problem(each) is each]
    as_python = all(PydanticKnownError(each["type"], each.get("ctx")).message() == each["msg"] for each in known)
    return "python" if as_python else "json"
