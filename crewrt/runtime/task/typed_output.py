"""An answer as the value that its task asks for, and that value as a journal entry and back."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from crewrt.definitions.task import Task
from crewrt.journal.entries import Accepted, TaskStart, Value
from crewrt.outputs import Output
from crewrt.runtime.agent.schemas import SchemaMismatch, is_json, schema_note
from crewrt.text import as_text

M = TypeVar("M", bound=BaseModel)
V = TypeVar("V", bound=Value)


class Parsed(NamedTuple):
    """The three fields in which an output holds its value."""

    raw: str
    pydantic: BaseModel | None = None
    json_dict: Any = None


def output_model(task: Task) -> type[BaseModel] | None:
    return task.output_pydantic or task.output_json


def parse(value: str | BaseModel, task: Task, *, check: bool = False) -> Parsed:
    """Raises SchemaMismatch. An instance of the output model is kept, unless `check` has it validated again."""
    model = output_model(task)
    raw = as_text(value) if isinstance(value, str) else value.model_dump_json(by_alias=True, warnings=False)
    if isinstance(value, model or BaseModel):
        parsed = _read(to_json(_data(value)).decode(), type(value)) if check else value
    elif model:
        parsed = _read(raw, model)
    else:
        return Parsed(raw)
    if task.output_json:
        return Parsed(raw, json_dict=parsed.model_dump(mode="json"))
    return Parsed(raw, pydantic=parsed)


def snapshot(output: Output) -> tuple[str, str | None]:
    """Its text and its parsed value's JSON, to tell what user code edited in place."""
    is_plain = output.pydantic is None and output.json_dict is None
    return output.raw, None if is_plain else output.json


def holding(entry: V, output: Output) -> V:
    """`entry`, with the output's value in place of any that it had."""
    entry.text = as_text(output.raw)
    if output.pydantic is not None:
        entry.format, entry.class_name = "pydantic", _class_name(type(output.pydantic))
        entry.data = _data(output.pydantic)
    elif output.json_dict is not None:
        entry.format, entry.class_name = "json", ""
        entry.data = from_json(to_json(output.json_dict, fallback=str))
    elif entry.format != "raw":
        entry.format, entry.class_name, entry.data = "raw", "", None
    if entry.data is not None and is_json(entry.text) and from_json(entry.text) == entry.data:
        entry.data = None
    return entry


def value_of(entry: Value, task: Task | None) -> Parsed:
    """The value that `holding` recorded."""
    raw, data = entry.text, entry.data
    if entry.format == "raw":
        return Parsed(raw)
    if data is None and is_json(raw):
        data = from_json(raw)
    model = None
    if entry.format == "pydantic":
        model = _find_class(entry.class_name, task.output_pydantic if task else None)
    if model is None:
        return Parsed(raw, json_dict=data)
    value = _rebuild(model, raw, data)
    if value is None:  # a callback or hook put in it what its model does not take
        value = model.model_construct(data) if model.__pydantic_root_model__ else model.model_construct(**data)
    return Parsed(raw, pydantic=value)


def has_new_schema(task: Task, start: TaskStart) -> bool:
    """Whether the task's output model differs from the one that its recorded prompt asked for."""
    model = output_model(task)
    return model is not None and schema_note(model) not in start.notes


def still_fits(accepted: Accepted, start: TaskStart, task: Task) -> bool:
    """Whether the task's output model, as it is now, takes its recorded output."""
    model = output_model(task)
    if model is None or accepted.skipped or not has_new_schema(task, start):
        return True
    return _rebuild(model, accepted.text, accepted.data) is not None


def _read(text: str, model: type[M]) -> M:
    from crewrt.runtime.agent.readings import readings  # slow to import, and plain text needs none of it

    return readings(text, model)[-1]


def _data(value: BaseModel) -> Any:
    """By field name, which a model takes back whatever its aliases."""
    return value.model_dump(mode="json", by_alias=False, round_trip=True, warnings=False)


def _rebuild(model: type[M], raw: str, data: Any) -> M | None:
    """From the text alone, default factories would run again. From the data alone, validators would run twice."""
    found = None
    for text in (raw, to_json(data).decode()):
        with suppress(SchemaMismatch):
            found = _read(text, model)
            if data is None or _data(found) == data:
                break
    return found


def _class_name(model: type[BaseModel]) -> str:
    return f"{model.__module__}:{model.__qualname__}"


def _find_class(name: str, declared: type[BaseModel] | None) -> type[BaseModel] | None:
    """The loaded class of that name. Nothing is imported on a record's say-so."""

    def family(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
        yield model
        for child in reversed(model.__subclasses__()):
            yield from family(child)

    return next((model for model in family(declared or BaseModel) if _class_name(model) == name), declared)
