"""A target's inputs: their JSON Schema, and the checks that a request passes before anything is recorded."""

from collections.abc import Mapping
from contextlib import suppress
from inspect import Parameter
from typing import Any, NamedTuple

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError, to_jsonable_python

from crewrt.background.served import Served, Submitted
from crewrt.documents.files import File
from crewrt.errors import InputError
from crewrt.flow.classes.runnable import ClassFlow
from crewrt.flow.classes.state import copy_of, parts_of, take_inputs
from crewrt.flow.functions import FunctionFlow
from crewrt.rows.wanted import Wanted
from crewrt.serve.bodies import Uploads
from crewrt.serve.input_types import Way, file_class, way_in
from crewrt.serve.refusals import MAX_PROBLEMS, invalid, no_such, problem, problems_in
from crewrt.serve.shapes import Problem

Json = dict[str, Any]

ATTACHMENTS = ("files", "file")
"""Parts of a form whose files go by their own names."""
FILE: Json = {"type": "string", "format": "binary"}

_MESSAGES = "messages"
_TEXTS = {"role": {"type": "string"}, "content": {"type": "string"}}
_CONVERSATION = {
    "type": "array",
    "minItems": 1,
    "items": {"type": "object", "properties": _TEXTS, "required": [*_TEXTS]},
}
_MESSAGES_SCHEMA = {"anyOf": [{"type": "string", "minLength": 1}, _CONVERSATION], "description": "What to answer."}
_PLACEHOLDER_SCHEMA = {"type": ["string", "number", "boolean", "array", "object"]}


class Input(NamedTuple):
    annotation: Any = Any
    default: Any = Parameter.empty
    way: Way = "either"


class Inputs:
    """`defaults` are those that the target's project gives."""

    def __init__(self, served: Served, defaults: Mapping[str, Any]) -> None:
        self._served, self._defaults = served, dict(defaults)
        self._wanted = Wanted.of(served.target, defaults)
        if served.agent:
            self._wanted = Wanted(frozenset({_MESSAGES}), frozenset({_MESSAGES}), False)
        self._inputs = _declared(served.target)
        for name in sorted(self._wanted.names):
            self._inputs.setdefault(name, Input(way="json" if served.agent else "either"))
        for name, default in defaults.items():
            self._inputs[name] = _input(self._inputs[name].annotation, default)

    def schema(self, definitions_at: str = "#/$defs/", *, with_files: bool = True) -> Json:
        """Without the inputs that no request may give."""
        ways = ("json", "either", "file", "files") if with_files else ("json", "either")
        shown = {name: each for name, each in self._inputs.items() if each.way in ways}
        typed = [(name, _adapter(each.annotation)) for name, each in shown.items() if each.way == "json"]
        found, schema = TypeAdapter.json_schemas(
            [(name, "validation", adapter) for name, adapter in typed], ref_template=definitions_at + "{model}"
        )
        properties = {name: self._property(each, found.get((name, "validation"), {})) for name, each in shown.items()}
        required = [name for name in shown if name in self._wanted.required]
        schema |= {"type": "object", "properties": properties, "required": required}
        return schema | {"additionalProperties": self._wanted.open}

    def take(self, given: Json, uploads: Uploads) -> tuple[Submitted, dict[str, File] | None]:
        """The inputs and files to submit. This blocks: it reads the files, and runs a flow's validators."""
        problems: list[Problem] = []
        files, lists = self._sort_files(uploads, problems)
        for name, value in given.items():
            if len(problems) < MAX_PROBLEMS and (fault := self._fault(name, value, name in uploads or name in files)):
                problems.append(problem(f"inputs.{name}", fault))
        for name in sorted(self._wanted.required.difference(given, uploads, files)):
            problems.append(problem(f"inputs.{name}", self._way_fault(name) or f"The input {name!r} is missing."))
        inputs: Json = {name: value for name, value in self._defaults.items() if name not in files} | given | lists
        if problems := problems or self._type_problems(inputs | files):
            raise invalid(problems)
        return inputs[_MESSAGES] if self._served.agent else inputs, files or None

    def _property(self, each: Input, typed: Json) -> Json:
        if each.way in ("file", "files"):
            return FILE if each.way == "file" else {"type": "array", "items": FILE}
        if self._served.agent:
            return _MESSAGES_SCHEMA
        schema = {**(typed if self._served.flow else _PLACEHOLDER_SCHEMA)}
        if each.default is not Parameter.empty:
            with suppress(ValueError):
                schema["default"] = to_jsonable_python(each.default, inf_nan_mode="null")
        return schema

    def _fault(self, name: str, value: Any, is_uploaded: bool) -> str | None:
        if name not in self._inputs:
            is_taken = self._wanted.open or (name.endswith("trigger_payload") and not self._served.agent)
            return None if is_taken else no_such("input", name, self._wanted.names)
        if is_uploaded:
            return f"The input {name!r} is given both as a value and as a file. Keep one."
        if value is None and not self._served.flow:
            return f"The input {name!r} cannot be null."
        return self._way_fault(name)

    def _way_fault(self, name: str) -> str | None:
        way = self._inputs[name].way
        if way == "never":
            return f"The input {name!r} names a file or code on the server, so no request may give it."
        if way in ("file", "files"):
            return f"The input {name!r} is a file. Upload it as the part {name!r} of a multipart/form-data body."
        return None

    def _sort_files(self, uploads: Uploads, problems: list[Problem]) -> tuple[dict[str, File], dict[str, list[File]]]:
        files: dict[str, File] = {}
        lists: dict[str, list[File]] = {}
        for part, sent in uploads.items():
            try:
                each = self._taker_of(part)
                sent = [file_class(each.annotation)(file.source, file.name) for file in sent]
                for file in sent:
                    file.load()
                if each.way == "files":
                    lists[part] = sent
                    continue
                for file in sent:
                    is_attached = part in ATTACHMENTS and part not in self._inputs and not self._served.flow
                    name = file.name if is_attached else part
                    if files.setdefault(name, file) is not file:
                        raise InputError(f"Two files are called {name!r:.80}. Give each a name of its own.")
            except InputError as error:
                problems.append(problem(f"files.{part}", str(error)))
        return files, lists

    def _taker_of(self, part: str) -> Input:
        """A crew or an agent is shown any file, while a flow's are among its inputs."""
        if not (part.strip() and part.isprintable()):
            raise InputError("Each file needs a name for its part of the form, in printable characters.")
        if self._served.flow and part not in self._inputs and not self._wanted.open:
            raise InputError(no_such("input", part, self._wanted.names))
        each = self._inputs.get(part, Input())
        if each.way in ("json", "never"):
            raise InputError(f"The input {part!r} takes no file.")
        return each

    def _type_problems(self, inputs: Json) -> list[Problem]:
        """The kickoff's own checks. A flow whose hooks see its inputs may mend them first, so it is left to that."""
        target, problems = self._served.target, []
        if self._served.agent:
            return _message_problems(self._served, inputs[_MESSAGES])
        if self._wanted.is_hooked:
            return []
        if isinstance(target, FunctionFlow):
            for name, value in inputs.items():
                try:
                    target._annotations._argument(name, value)
                except InputError as error:
                    problems += _explained(error, "inputs", name)
        elif isinstance(target, ClassFlow):
            try:
                take_inputs(copy_of(target.flow.state), inputs, f"the flow {target.identity!r}")
            except InputError as error:
                problems += _explained(error, "inputs")
        return problems


def _message_problems(served: Served, messages: Any) -> list[Problem]:
    with suppress(ValueError):
        if isinstance(messages, list) or (isinstance(messages, str) and messages.strip()):
            served._alone(messages)
            return []
    return [problem(f"inputs.{_MESSAGES}", "messages is text, or a list of objects with a role and content as text.")]


def _explained(error: InputError, *within: str) -> list[Problem]:
    if isinstance(error.__context__, ValidationError):
        return problems_in(error.__context__.errors(), within)
    return [problem(".".join(within), str(error))]


def _declared(target: object) -> dict[str, Input]:
    """A flow's inputs, in the order of its code."""
    if isinstance(target, FunctionFlow):
        hints, parameters = target._annotations.hints, target._annotations.parameters
        return {name: _input(hints.get(name, Any), each.default) for name, each in parameters.items()}
    if not isinstance(target, ClassFlow):
        return {}
    state = target.flow.state
    values = {name: value for name, value in parts_of(state).items() if name != "id"}  # each run has its own
    if not isinstance(state, BaseModel):
        return {name: _input(Any, value) for name, value in values.items() if isinstance(name, str)}
    inputs = {}
    for name, field in type(state).model_fields.items():
        inputs[name] = _input(field.rebuild_annotation(), values.get(name, Parameter.empty))
        if field.alias and field.alias != name and inputs[name].way not in ("json", "either"):
            inputs[field.alias] = Input(way="never")  # a state that takes any input would take it by this name too
    return inputs


def _input(annotation: Any, default: Any) -> Input:
    """With no annotation, a default that is a path or a file says what the code takes it for."""
    way = way_in(annotation)
    if way == "either" and way_in(type(default)) != "json":
        way = way_in(type(default))
    return Input(annotation, default, way)


def _adapter(annotation: Any) -> TypeAdapter[Any]:
    with suppress(PydanticUserError, SchemaError, TypeError):
        adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        adapter.json_schema()
        return adapter
    return TypeAdapter(Any)
