"""Whether a flow's step could act on the world.

A step is not idempotent unless it says so, yet many only compute, or start crews. Those are told by their code, in
which everything that is named must be known to be harmless. Whatever is in doubt may act.
"""

import builtins
import datetime
import inspect
import re
from collections.abc import Iterable
from enum import Enum
from logging import Logger
from numbers import Number
from types import FunctionType, ModuleType
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from crewrt.definitions.latest import Tracked
from crewrt.evaluation.code import Ownership, closure_of, read_code
from crewrt.flow.step_call import Step
from crewrt.llm import BaseLLM
from crewrt.tools import BaseTool

_HARMLESS_MODULES = frozenset(
    {"abc", "base64", "collections", "copy", "dataclasses", "datetime", "decimal", "difflib", "enum", "fractions"}
    | {"functools", "hashlib", "html", "itertools", "json", "math", "operator", "pydantic", "random", "re"}
    | {"statistics", "string", "textwrap", "time", "typing", "unicodedata", "uuid", "asyncio", "anyio", "crewrt"}
    | {"logging"}
)
_ACTING_NAMES = re.compile(
    r"open\w*|exec|eval|input|__import__|globals|[gs]etattr|current_run|deps|Path|write\w*|unlink|rename|rmdir|mkdir"
    r"|touch|chmod|\w*subprocess\w*|\w*process|connect\w*|create_connection|to_thread|run_in_executor|a?forget"
    r"|a?reset_memories|Runner"
)
_MUTATORS = frozenset({"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"})
_DATA = (str, bytes, Number, type(None), Enum, re.Pattern, datetime.date, datetime.timedelta, UUID)


def may_act(function: Any, ownership: Ownership, given: Iterable[Any]) -> bool:
    """`given` are its arguments, or before a run their classes. They tell whose methods it may call."""
    members = _members(list(given), ownership)
    waiting: list[Any] = [function]
    seen: set[int] = set()
    for value in waiting:
        if id(value) not in seen:
            seen.add(id(value))
            parts = _parts_if_harmless(value, ownership)
            if parts is None:
                return True
            waiting += parts
            if isinstance(value, FunctionType) and ownership.owns(value):
                used = read_code(value.__code__).attributes
                waiting += [member for name, member in members if name in used]
    return False


def is_step(value: Any) -> bool:
    return isinstance(value, FunctionType) and any(isinstance(part, Step) for part in closure_of(value).values())


def own_name(value: Any) -> str:
    """Its `__name__`, if it has one. A proxy is not asked, since it may raise, or make up any attribute."""
    if not isinstance(value, type) and inspect.getattr_static(type(value), "__getattr__", None):
        return ""
    return str(getattr(value, "__name__", ""))


def is_harmless_library(value: Any) -> bool:
    """Whether it is a function or a class of a library that only computes."""
    if not (callable(value) and own_name(value)):
        return False
    module = value.__globals__["__name__"] if isinstance(value, FunctionType) else getattr(value, "__module__", None)
    return str(module).partition(".")[0] in _HARMLESS_MODULES and not _ACTING_NAMES.fullmatch(value.__name__)


def _members(given: Any, ownership: Ownership) -> list[tuple[str, Any]]:
    """The methods and attributes of a class of the user's, of an object of one, or of those in a list."""
    if isinstance(given, list | tuple):
        return [member for item in given for member in _members(item, ownership)]
    kind = given if isinstance(given, type) else type(given)
    if not ownership.owns(kind):
        return []
    members = [item for base in kind.__mro__ if ownership.owns(base) for item in vars(base).items()]
    methods = [item for item in members if isinstance(item[1], FunctionType | property | staticmethod | classmethod)]
    if given is kind:
        return methods
    return [*methods, *getattr(given, "__dict__", {}).items()]


def _parts_if_harmless(value: Any, ownership: Ownership) -> list[Any] | None:
    """What else has to be harmless for `value` to be so. None if it is not."""
    if isinstance(value, (*_DATA, Logger, Tracked, BaseLLM, BaseTool)):  # tools are screened as they are called
        return []
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, FunctionType) and ownership.owns(value):
        return _named_if_harmless(value, ownership)
    if isinstance(value, type) and ownership.owns(value):
        members = {name: part for name, part in vars(value).items() if callable(part) or isinstance(part, property)}
        return [*value.__bases__, *(part for name, part in members.items() if not _is_generated(name, part))]
    if isinstance(value, ModuleType):
        return [] if ownership.owns(value) or value.__name__.partition(".")[0] in _HARMLESS_MODULES else None
    if is_step(value):
        return []  # another step, which is screened by itself
    if isinstance(value, type) and vars(builtins).get(value.__name__) is value:
        return []
    if is_harmless_library(value):
        return [value.__wrapped__] if hasattr(value, "__wrapped__") else []
    if isinstance(value, BaseModel):
        return [type(value), *vars(value).values()]
    return None


def _is_generated(name: str, member: Any) -> bool:
    """Whether pydantic or dataclasses wrote it."""
    code = getattr(getattr(member, "__wrapped__", member), "__code__", None)
    return name.startswith("__") and (code is None or code.co_filename.startswith("<string"))


def _named_if_harmless(function: FunctionType, ownership: Ownership) -> list[Any] | None:
    code, named = read_code(function.__code__), ownership.named_by(function)
    unknown = [name for name in code.globals if name not in named]  # the others are judged by their values
    if code.assigns_outside or any(map(_ACTING_NAMES.fullmatch, (*unknown, *code.attributes))):
        return None
    if any(level or name.partition(".")[0] not in _HARMLESS_MODULES for name, level, _ in code.imports):
        return None
    if code.attributes & _MUTATORS and any(isinstance(value, list | dict | set) for value in named.values()):
        return None
    return [*named.values(), *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
