"""Turning an answer into a typed output, and an output into data and back."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, ValidationError
from pydantic_core import from_json, to_json

from crewrt.definitions.task import Task
from crewrt.outputs import Output, OutputFormat, TaskOutput
from crewrt.runtime import prompts
from crewrt.runtime.history import Record
from crewrt.runtime.journal import Data
from crewrt.runtime.json_text import candidates
from crewrt.runtime.run import Job, Run
from crewrt.text import as_text

M = TypeVar("M", bound=BaseModel)

_SHOWN_PROBLEMS = 10
_EVERY_FIELD = set(TaskOutput.model_fields)  # shared, since a set of its own would be half of an output's size


class Misfit(Exception):
    """Text does not fit a model. The message is written for the agent."""


def output_model(task: Task) -> type[BaseModel] | None:
    return task.output_pydantic or task.output_json


@lru_cache(maxsize=256)
def schema_note(model: type[BaseModel]) -> str:
    return prompts.SCHEMA.format(to_json(_untitled(model.model_json_schema())).decode())


def _untitled(schema: Any) -> Any:
    """Without the titles that pydantic makes up from names: they cost tokens and say nothing."""
    if isinstance(schema, dict):
        return {key: _untitled(value) for key, value in schema.items() if key != "title" or not isinstance(value, str)}
    return [_untitled(item) for item in schema] if isinstance(schema, list) else schema


def readings(text: str, model: type[M], *, every: bool = False) -> list[M]:
    """The valid instances of `model` in `text`: `every` one, or the last JSON that has most of its fields."""
    root, stripped = issubclass(model, RootModel), text.strip()
    best = [stripped]
    if not _is_json(stripped):
        names = {name for key, field in model.model_fields.items() for name in (key, field.alias)}
        scored = [(_score(found, names, root), found) for found in candidates(text, arrays=root)]
        top = max((score for score, _ in scored), default=0)
        best = [found for score, found in scored if score > 0 and (every or score == top)] or best
    valid = []
    for found in best if every else best[-1:]:  # an example that comes first must not stand in for a bad answer
        try:
            valid.append(model.model_validate_json(found, by_name=True))
        except ValidationError as error:
            errors = error.errors(include_url=False, include_input=False)[:_SHOWN_PROBLEMS]
            problem = "; ".join(f"{'.'.join(map(str, each['loc'])) or 'the answer'}: {each['msg']}" for each in errors)
        except Exception as error:  # a validator of the user's met a value that it did not expect
            problem = f"{type(error).__name__}: {error}"
    if not valid:
        raise Misfit(f"It is not valid JSON for {model.__name__} ({problem}).")
    return valid


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def _score(found: str, names: set[str | None], root: bool) -> int:
    if root:
        return len(found)
    try:
        value = from_json(found)
    except ValueError:
        # A broken answer must not lose to an example beside it.
        return sum(f'"{name}"' in found for name in names)
    return len(names & value.keys()) if isinstance(value, dict) else 0


def shape(value: str | BaseModel, task: Task, *, check: bool = False) -> Data:
    """The `raw`, `pydantic` and `json_dict` of an output. Raises Misfit.

    An instance of the output model is kept, unless `check` has it validated again.
    """
    model = output_model(task)
    raw = as_text(value) if isinstance(value, str) else value.model_dump_json(by_alias=True, warnings=False)
    if isinstance(value, model or BaseModel):
        parsed = readings(to_json(_data(value)).decode(), type(value))[-1] if check else value
    elif model:
        parsed = readings(raw, model)[-1]
    else:
        return {"raw": raw}
    if task.output_json:
        return {"raw": raw, "json_dict": parsed.model_dump(mode="json"), "output_format": OutputFormat.JSON}
    return {"raw": raw, "pydantic": parsed, "output_format": OutputFormat.PYDANTIC}


def new_output(run: Run, job: Job, **fields: Any) -> TaskOutput:
    record = Record(job.replies, run.journal.entries, job.place, run.journal.packed)
    output = TaskOutput(
        description=job.description,
        name=job.name,
        task_id=job.id,
        expected_output=job.expected_output,
        agent=job.worker.role,
        token_usage=record.usage(),
        record=record,
        **fields,
    )
    object.__setattr__(output, "__pydantic_fields_set__", _EVERY_FIELD)
    return output


def snapshot(output: Output) -> tuple[str, str | None]:
    """Its text and its parsed value's JSON, to tell what user code edited in place."""
    return output.raw, None if output.pydantic is None and output.json_dict is None else output.json


def dump_output(output: Output) -> Data:
    """An output's value as journal data. The parsed value is included unless it is just the text, parsed."""
    entry: Data = {"text": as_text(output.raw)}
    if output.pydantic is not None:
        kind = type(output.pydantic)
        entry["class"] = f"{kind.__module__}:{kind.__qualname__}"
        data = _data(output.pydantic)
    elif output.json_dict is not None:
        entry["class"], data = None, from_json(to_json(output.json_dict, fallback=str))
    else:
        return entry
    if not (_is_json(entry["text"]) and from_json(entry["text"]) == data):
        entry["data"] = data
    return entry


def _data(value: BaseModel) -> Any:
    """By field name, which a model takes back whatever its aliases."""
    return value.model_dump(mode="json", by_alias=False, round_trip=True, warnings=False)


def load_output(entry: Data, task: Task | None) -> Data:
    """The fields of the output that `dump_output` recorded."""
    raw = entry["text"]
    if "class" not in entry:
        return {"raw": raw}
    data = entry["data"] if "data" in entry else from_json(raw)
    model = entry["class"] and _find_class(entry["class"], task.output_pydantic if task else None)
    if not model:
        return {"raw": raw, "json_dict": data, "output_format": OutputFormat.JSON}
    value = _rebuild(model, raw, data)
    if value is None:  # a callback or hook put in it what its model does not take
        value = model.model_construct(data) if issubclass(model, RootModel) else model.model_construct(**data)
    return {"raw": raw, "pydantic": value, "output_format": OutputFormat.PYDANTIC}


def has_new_schema(task: Task, start: Data) -> bool:
    """Whether the task's output model differs from the one that its recorded prompt asked for."""
    model = output_model(task)
    return model is not None and schema_note(model) not in start["notes"]


def still_fits(accepted: Data, start: Data, task: Task) -> bool:
    """Whether the task's output model, as it is now, takes its recorded output."""
    model = output_model(task)
    if model is None or "skipped" in accepted or not has_new_schema(task, start):
        return True
    return _rebuild(model, accepted["text"], accepted.get("data")) is not None


def _rebuild(model: type[M], raw: str, data: Any) -> M | None:
    """From the text alone, default factories would run again. From the data alone, validators would run twice."""
    found = None
    for text in (raw, to_json(data).decode()):
        with suppress(Misfit):
            found = readings(text, model)[-1]
            if data is None or _data(found) == data:
                break
    return found


def _find_class(name: str, declared: type[BaseModel] | None) -> type[BaseModel] | None:
    """The loaded class of that name. Nothing is imported on a record's say-so."""

    def family(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
        yield model
        for child in reversed(model.__subclasses__()):
            yield from family(child)

    return next((m for m in family(declared or BaseModel) if f"{m.__module__}:{m.__qualname__}" == name), declared)
