"""Telling whether a guardrail is still the one that a recorded output passed.

A function is known by its instructions and its settings, so comments, layout and its own name do not count. Another
version of Python compiles it differently, and then only the name can be compared.
"""

import dis
import inspect
import re
import sys
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache, partial
from itertools import pairwise
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from crewrt.definitions.guardrails import Check, HallucinationGuardrail, LLMGuardrail
from crewrt.journal.places import digest
from crewrt.secrets import is_secret_name

_PYTHON = sys.implementation.cache_tag
_DEPTH = 4
_LAYOUT = ("NOP", "EXTENDED_ARG")
_MUTATORS = ("append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "discard", "clear")


class _Code(NamedTuple):
    instructions: str
    read: list[str]
    """The names that it uses, less those in `changed`."""
    changed: frozenset[str]
    """The names that it assigns to or whose contents it changes, which are state and not settings."""


def fingerprint(check: Check) -> str:
    if isinstance(check, LLMGuardrail):
        return f"judge::{digest(ascii(check.description.split()))}"
    if isinstance(check, HallucinationGuardrail):
        return f"claims::{digest(ascii([check.context, check.tool_response, check.threshold]))}"
    name = getattr(getattr(check, "func", check), "__name__", type(check).__name__)
    return f"{name}:{_PYTHON}:{digest(_describe(check, _DEPTH))}"


def has_new(current: Sequence[str] | None, recorded: Sequence[str] | None) -> bool:
    """Whether any of the `current` fingerprints is not among those `recorded`. 0.1.0 recorded none."""
    return recorded is not None and not all(any(_is_same(new, old) for old in recorded) for new in current or ())


def _is_same(one: str, other: str) -> bool:
    (name, python, content), (other_name, other_python, other_content) = one.rsplit(":", 2), other.rsplit(":", 2)
    return content == other_content if python == other_python else name == other_name


def _describe(function: Any, depth: int) -> Any:
    if isinstance(function, partial):
        return [_describe(function.func, depth), _setting(function.args, depth), _settings(function.keywords, depth)]
    if inspect.isfunction(method := getattr(type(function), "__call__", None)):  # noqa: B004
        function = MethodType(method, function)
    owner = None
    if isinstance(function, MethodType):
        owner, function = function.__self__, function.__func__
    if not isinstance(function, FunctionType):
        return getattr(function, "__qualname__", type(function).__qualname__)
    code, cells = _read(function.__code__), dict(zip(function.__code__.co_freevars, function.__closure__ or ()))  # noqa: B905
    used = {}
    for name in code.read:
        if name in cells:
            used[name] = _contents(cells[name])
        elif name in getattr(owner, "__dict__", ()):
            if not _is_state(owner, name):
                used[name] = vars(owner)[name]
        elif isinstance(helper := vars(type(owner)).get(name), FunctionType):
            used[name] = partial(MethodType(helper, owner))
        elif _is_constant_or_helper(name, function):
            used[name] = function.__globals__[name]
    defaults = [_setting(function.__defaults__, depth), _settings(function.__kwdefaults__ or {}, depth)]
    return [code.instructions, defaults, _settings(used, depth)]


def _is_state(owner: object, name: str) -> bool:
    """Whether a method changes that attribute once the object has been built."""
    methods = [item for kind in type(owner).__mro__ for item in vars(kind).values() if isinstance(item, FunctionType)]
    return any(name in _read(method.__code__).changed for method in methods if "init" not in method.__name__)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _is_constant_or_helper(name: str, function: FunctionType) -> bool:
    value = function.__globals__.get(name)
    if isinstance(value, FunctionType):
        return value.__globals__ is function.__globals__
    return value is not None and name.isupper()


def _settings(values: dict[str, Any], depth: int) -> list[Any]:
    """A list or a dict is as likely to be a log as a setting, unless it is named like a constant. Keys get rotated."""
    settings = []
    for name, value in sorted(values.items()):
        if not is_secret_name(name) and (name.isupper() or not isinstance(value, list | set | dict)):
            settings.append(_setting(value, depth))
    return settings


def _setting(value: Any, depth: int) -> Any:
    """Text for a value that is the same in every process. Any other object counts for nothing."""
    if isinstance(value, str | bytes | int | float | Enum):
        return ascii(value)
    if isinstance(value, re.Pattern):
        return ascii((value.pattern, value.flags))
    if depth == 0:
        return None
    if isinstance(value, tuple | list):
        return [_setting(item, depth - 1) for item in value]
    if isinstance(value, frozenset | set | dict):
        items = value.items() if isinstance(value, dict) else value
        return sorted(str(_setting(item, depth - 1)) for item in items)
    return _describe(value, depth - 1) if isinstance(value, FunctionType | partial) else None


@lru_cache(maxsize=1024)
def _read(code: CodeType) -> _Code:
    instructions: list[Any] = []
    steps = [step for step in dis.get_instructions(code) if step.opname not in _LAYOUT]
    read, assigned = set[str](), _mutated(steps)
    for each in steps:
        argument = each.argval
        if each.opcode in dis.hasconst:
            argument = code.co_consts[each.arg or 0]
        if isinstance(argument, CodeType):
            inner = _read(argument)
            argument = inner.instructions
            read.update(inner.read)
        elif each.opcode in dis.hasname or each.opcode in dis.hasfree:
            (assigned if each.opname.startswith("STORE") else read).add(str(argument))
        elif each.opcode in dis.hasjrel:
            argument = None  # a distance, which layout can change
        elif each.opcode not in dis.hasconst:
            argument = each.arg
        instructions.append((each.opname, _setting(argument, _DEPTH)))
    return _Code(digest(instructions), sorted(read - assigned), frozenset(assigned))


def _mutated(steps: Sequence[dis.Instruction]) -> set[str]:
    """The names in `name.append(...)` and its like, and in `name[key] = ...`."""
    names = {
        str(step.argval) for step, then in pairwise(steps) if then.opcode in dis.hasname and then.argval in _MUTATORS
    }
    targets = {_start(step) for step in steps if step.opname == "STORE_SUBSCR"}
    return names | {str(step.argval) for step in steps if step.opcode in dis.hasname and _start(step) in targets}


def _start(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return step.positions and (step.positions.lineno, step.positions.col_offset)
