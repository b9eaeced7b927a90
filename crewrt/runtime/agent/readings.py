"""Reading an instance of a pydantic model out of a model's answer."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, ValidationError
from pydantic_core import from_json, to_json

from crewrt import sloppy_json
from crewrt.runtime.agent.json_text import candidates
from crewrt.runtime.agent.schemas import SchemaMismatch, is_json
from crewrt.runtime.agent.wrappers import field_names, may_have_missed, missed_fields, unwrapped

M = TypeVar("M", bound=BaseModel)

_SHOWN_PROBLEMS = 10


def readings(text: str, model: type[M], *, every: bool = False) -> list[M]:
    """The valid instances of `model` in `text`: `every` one, or the last JSON that has most of its fields."""
    best = [text.strip()]
    if not is_json(best[0]):
        best = _likeliest(text, model, every) or best
    valid = []
    for found in best if every else best[-1:]:  # an example that comes first must not stand in for a bad answer
        try:
            valid.append(_read(found, model))
        except ValidationError as error:
            errors = error.errors(include_url=False, include_input=False)[:_SHOWN_PROBLEMS]
            problem = "; ".join(f"{'.'.join(map(str, each['loc'])) or 'the answer'}: {each['msg']}" for each in errors)
        except SchemaMismatch as mismatch:
            problem = str(mismatch)
        except Exception as error:  # a validator of the user's met a value that it did not expect
            problem = f"{type(error).__name__}: {error}"
    if not valid:
        raise SchemaMismatch(f"It is not valid JSON for {model.__name__} ({problem}).")
    return valid


def _likeliest(text: str, model: type[BaseModel], every: bool) -> list[str]:
    root, names = issubclass(model, RootModel), field_names(model)
    scored = [(_score(found, names, root), found) for found in candidates(text, arrays=root)]
    scored = [(score, found) for score, found in scored if score > 0]
    # Prose describes a shape as {name: text}, so that is an answer only where there is no other.
    scored = [(score, found) for score, found in scored if not re.match(r"\{\s*\w", found)] or scored
    top = max((score for score, _ in scored), default=0)
    return [found for score, found in scored if every or score == top]


def _read(text: str, model: type[M]) -> M:
    try:
        value = model.model_validate_json(text, by_name=True)
    except ValidationError:
        mended = _mended(text, model)
        if mended is None:
            raise
    else:
        if not may_have_missed(value):
            return value
        data = from_json(text)
        mended = unwrapped(data, model, value)
        if mended is None:
            if missed := missed_fields(data, value):
                raise SchemaMismatch(missed)
            return value
    return _read(to_json(mended).decode(), model)


def _mended(text: str, model: type[BaseModel]) -> Any:
    """What a text that `model` refused was meant to be, or None."""
    try:
        data = sloppy_json.loads(text)
    except ValueError:
        return None
    return unwrapped(data, model) if is_json(text) else data


def _score(found: str, names: frozenset[str], root: bool) -> int:
    if root:
        return len(found)
    try:
        value = from_json(found)
    except ValueError:
        # A broken answer must not lose to an example beside it.
        return len(names.intersection(re.findall(r"""[{,\n][ \t]*+["'“]?([^\n"'”:,{]++)["'”]?\s*+:""", found)))
    return len(names & value.keys()) if isinstance(value, dict) else 0
