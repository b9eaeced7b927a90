"""Everything that a crew or a flow can reach: its definitions, the user's code, and the values which that code names.

One walk gives a digest that changes with any of them, and the tools, steps and servers among them.
"""

import dataclasses
import datetime
import os
import pickle
import re
import typing
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial, partialmethod
from hashlib import blake2b
from numbers import Number
from pathlib import PurePath
from types import FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from pydantic import BaseModel

from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.runnable import Runnable
from crewrt.documents.files import File
from crewrt.evaluation.code import Ownership, closure_of, read_code
from crewrt.evaluation.files import content_of
from crewrt.flow.classes.instance import Blueprint, Core
from crewrt.flow.classes.state import parts_of
from crewrt.flow.step_call import Step
from crewrt.llm import BaseLLM
from crewrt.runtime.crew.task_knowledge import crew_knowledge
from crewrt.store import Store
from crewrt.tools import BaseTool
from crewrt.tools.mcp import MCPServerStdio
from crewrt.validation import Definition

Parts = Iterable[tuple[object, Any]]

_PLAIN = (str, bytes, Number, type(None), PurePath, datetime.date, datetime.timedelta, range)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SCRIPT = re.compile(r".*\.(py|[cm]?js|ts)")
_SETTING = re.compile(r"[A-Za-z]\w+(?<!KEY)(?<!TOKEN)(?<!SECRET)(?<!PASSWORD)", re.ASCII)
_OPERATIONAL = frozenset(
    {"store", "checkpoint", "metadata", "listeners", "verbose", "stream", "output_log_file"}
    | {"api_key", "credentials", "client", "headers", "auth", "max_rpm", "max_tpm", "max_concurrency"}
    | {"requests", "turns", "_limits", "_lacks", "_tools_known", "_making"}
)
"""The attributes of crewrt's definitions on which no answer depends."""
_MODEL_FIELDS = frozenset({"llm", "manager_llm", "planning_llm", "summary_llm"})


class Reach:
    """Building one blocks. With `skip_models`, the models do not count, since another is put in their place."""

    def __init__(self, root: object, ownership: Ownership, *, skip_models: bool = False) -> None:
        self.ownership, self._skip_models = ownership, skip_models
        self._project = ascii(ownership.project)[1:-1]
        self._environment = dict(os.environ)
        self._found: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._attributes: set[str] = set()
        """All that the user's code takes from anything, which may be a module that it was handed."""
        self._texts: set[str] = set()
        """Those of its strings that may name an environment variable."""
        hashed = blake2b(self._name(root).encode(), digest_size=16)
        for value in self._found:  # which grows, so that no depth of nesting is too much
            parts = [(label, self._name(part)) for label, part in self._parts(value)]
            if value is self._found[-1]:  # all the code so far has been read
                parts += [(label, self._name(part)) for label, part in self._in_modules()]
            hashed.update(ascii((type(value).__name__, parts)).encode())
        hashed.update(ascii(self._variables()).encode())
        self.digest = hashed.hexdigest()

    def all_of(self, kind: type[Any]) -> list[Any]:
        return [value for value in self._found if issubclass(type(value), kind)]

    def _in_modules(self) -> Parts:
        for module in self.all_of(ModuleType):
            if self.ownership.owns(module):
                members = vars(module).copy()
                yield from ((name, members[name]) for name in sorted(self._attributes & members.keys()))

    def _variables(self) -> list[tuple[str, str]]:
        """A new key changes no answer, and the command line sets MODEL to the first of its models."""
        names = self._texts & self._environment.keys()
        if self._skip_models:
            names.discard("MODEL")
        return [(name, self._name(self._environment[name])) for name in sorted(names) if _SETTING.fullmatch(name)]

    def _name(self, value: Any) -> str:
        """A plain value's text, or else its number in the order of finding."""
        kind = type(value)  # not isinstance, which would wake a lazy proxy
        if issubclass(kind, _PLAIN) and not issubclass(kind, Enum):
            if kind is str and value in self._environment:
                self._texts.add(value)
            return ascii(value).replace(self._project, "<project>")
        if self._skip_models and issubclass(kind, BaseLLM):
            return "model"
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._found)
            self._found.append(value)
        return f"#{self._numbers[id(value)]}"

    def _parts(self, value: Any) -> Parts:
        kind = type(value)
        if issubclass(kind, dict | MappingProxyType):
            items = dict.items(value) if issubclass(kind, dict) else value.items()
            return enumerate(part for item in list(items) for part in item)
        if issubclass(kind, list | tuple | deque):
            return enumerate(list(value))
        if issubclass(kind, set | frozenset):
            return enumerate(sorted(value, key=lambda item: _ADDRESS.sub("", repr(item))))
        if kind is FunctionType:
            return self._function(value)
        if issubclass(kind, type):
            return self._class(value)
        if issubclass(kind, BaseModel):
            return self._model(value)
        return self._wrapper(value) or self._object(value)

    def _function(self, function: FunctionType) -> Parts:
        yield from vars(function).items()  # what decorators have said of it, and what it wraps
        if not self.ownership.owns(function):
            yield "name", function.__qualname__
            inner = closure_of(function).items()
            yield from ((name, value) for name, value in inner if callable(value) or isinstance(value, Step))
            return
        code = read_code(function.__code__)
        self._attributes |= code.attributes
        self._texts |= code.texts
        yield "code", (function.__name__, code.digest)
        yield "defaults", (function.__defaults__, function.__kwdefaults__)
        with suppress(NameError):
            yield from function.__annotations__.items()
        yield from self.ownership.named_by(function).items()

    def _class(self, kind: type) -> Parts:
        yield "name", kind.__qualname__
        if not self.ownership.owns(kind):
            return
        yield from enumerate(kind.__bases__)
        for name, value in list(vars(kind).items()):
            if not name.startswith("__") or name == "__doc__" or isinstance(value, FunctionType):
                yield name, value
        for name, field in getattr(kind, "__pydantic_fields__", {}).items():
            yield name, (_ADDRESS.sub("", repr(field)), field.annotation, field.default_factory, field.metadata)

    def _model(self, value: BaseModel) -> Parts:
        kind = type(value)
        yield "class", kind
        attributes = {**vars(value), **(value.__pydantic_extra__ or {})}
        base = next(base for base in kind.__mro__ if not self.ownership.owns(base))
        for name, private in (value.__pydantic_private__ or {}).items():
            if name not in getattr(base, "__private_attributes__", ()):
                attributes[name] = private
        is_ours = isinstance(value, Definition | Runnable)
        for name, part in attributes.items():
            if is_ours and name in _OPERATIONAL and (name[0] == "_" or name in base.model_fields):  # type: ignore[attr-defined]
                continue
            if not (self._skip_models and is_ours and name in _MODEL_FIELDS):
                yield name, part
        if isinstance(value, CrewDefinition):
            yield "knowledge", crew_knowledge(value)
        elif isinstance(value, BaseTool):
            yield "spec", value.spec
            if value.idempotent and not self.ownership.owns(kind):  # a search tool's index spares it reading them
                yield "files", [content_of(part) for part in attributes.values() if isinstance(part, str | PurePath)]
        elif isinstance(value, MCPServerStdio):
            scripts = filter(_SCRIPT.fullmatch, value.args)
            yield "scripts", [content_of(os.path.join(value.cwd or "", script)) for script in scripts]

    def _wrapper(self, value: Any) -> list[tuple[object, Any]]:
        """The parts of those objects of Python's and crewrt's that hold the user's code or data."""
        kind = type(value)
        parts: list[Any] = []
        if kind is MethodType:
            parts = [value.__func__, value.__self__]
        elif issubclass(kind, partial | partialmethod):
            parts = [value.func, value.args, value.keywords]
        elif kind in (staticmethod, classmethod):
            parts = [value.__func__]
        elif kind is property:
            parts = [value.fget]
        elif kind is cached_property:
            parts = [value.func]
        elif kind is Step:
            parts = [value.name, value.function, value.retries, value.timeout]
        elif kind is Core:
            parts = [type(value.state), _first_state(value), {k: v for k, v in value.options.items() if k == "hooks"}]
        elif issubclass(kind, Enum):
            parts = [kind, value.name, value.value]
        elif issubclass(kind, File):
            parts = [value.name, value.source if isinstance(value.source, bytes) else content_of(value.source)]
        elif kind.__name__ in ("ndarray", "DataFrame", "Series"):
            with suppress(Exception):  # it may hold objects of any class
                parts = [blake2b(pickle.dumps(value)).digest()]
        elif kind is re.Pattern:
            parts = [value.pattern, value.flags]
        elif issubclass(kind, ModuleType):
            parts = [value.__name__]
        elif kind is Blueprint or issubclass(kind, Store):
            parts = [None]
        elif kind.__module__ in ("typing", "types") and typing.get_origin(value):
            parts = [typing.get_origin(value), *typing.get_args(value)]
        return list(enumerate(parts))

    def _object(self, value: Any) -> Parts:
        kind = type(value)
        attributes = _attributes(value)
        if self.ownership.owns(kind) or dataclasses.is_dataclass(kind) or kind is SimpleNamespace:
            return [("class", kind), *attributes.items()]
        # A library's object, such as a client or a template, is mostly working state.
        return [
            (name, part)
            for name, part in attributes.items()
            if name == "__wrapped__" or (name[0] != "_" and type(part) in (str, FunctionType, MethodType, partial))
        ]


def _attributes(value: object) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for owner in type(value).__mro__:
        slots = vars(owner).get("__slots__", ())
        for name in [slots] if isinstance(slots, str) else slots:
            with suppress(AttributeError):
                if not name.startswith("__"):
                    attributes[name] = object.__getattribute__(value, name)
    with suppress(AttributeError):
        attributes.update(object.__getattribute__(value, "__dict__"))
    return attributes


def _first_state(core: Core) -> Mapping[Any, Any]:
    """Without what is made anew for each instance, such as its id. The code that makes that is in its class."""
    state, made = core.state, {"id"}
    if isinstance(state, BaseModel):
        fields = type(state).model_fields.items()
        made.update(name for name, field in fields if field.default_factory and name not in state.model_fields_set)
    return {name: part for name, part in parts_of(state).items() if name not in made}
