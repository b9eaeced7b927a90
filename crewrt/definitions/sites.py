"""Where in the user's code a crew or an agent is built. That is what tells apart those that have no name."""

import dis
import os
import sys
from collections import Counter
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

from crewrt.store.location import is_library, project_root

_FACTORY_DEPTH = 4
_MOST_CACHED = 2000
_CHOICES = ("JUMP", "FOR_ITER", "SUBSCR", "SLICE", "_MAP")
_ANY_ARGUMENTS = 0x04 | 0x08  # a code object's flags for *args and **kwargs


class Site(NamedTuple):
    module: str = ""
    file: str = ""
    name: str = ""
    """The module, the function and the variable. It has no line number, and so outlasts edits."""
    literals: frozenset[str] = frozenset()
    """The texts that are written out in that function, other than as one of several alternatives."""
    takes_arguments: bool = False
    builds_one: bool = False
    """Whether nothing else has this name, and the code here has no way to choose among its literals."""


_sites: dict[tuple[int, int], tuple[CodeType, Site]] = {}
"""By the code's id, since hashing code is slow. Keeping the code keeps its id from being used again."""


def calling_site(kind: str, text: str | None = None) -> Site:
    """The site that is building an object of the class `kind`; or its caller that wrote out `text`, if one did."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("crewrt", "pydantic"):
        frame = frame.f_back
    if text is not None:
        frame = _author(frame, text) or frame
    key = id(frame.f_code), frame.f_lasti
    known = _sites.get(key)
    if known is None:
        if len(_sites) >= _MOST_CACHED:
            _sites.clear()
        known = _sites[key] = frame.f_code, _read(frame, kind)
    return known[1]


def _author(frame: FrameType, text: str) -> FrameType | None:
    for _ in range(_FACTORY_DEPTH):
        if text in frame.f_code.co_consts:
            return frame
        if frame.f_back is None or not _takes_arguments(frame.f_code):
            break
        frame = frame.f_back
    return None


def _read(frame: FrameType, kind: str) -> Site:
    code, module, file = frame.f_code, module_name(frame.f_globals), frame.f_globals.get("__file__") or ""
    steps, stores, literals = _disassemble(code)
    before = [step for step in steps if step.offset <= frame.f_lasti]
    after = steps[len(before) :]
    # Once Python has specialised a call, it is made from the instruction before.
    variable = _stored(next(step for step in after if step.opname != "CALL" or before[-1].opname != "PRECALL"))
    if variable:
        is_only = stores[variable] == 1
    else:
        is_only = sum(step.opname.startswith("LOAD_") and step.argval == kind for step in steps) == 1
    in_loop = any("JUMP_BACKWARD" in step.opname and step.argval <= frame.f_lasti for step in after)
    may_choose = _takes_arguments(code) and any(map(_is_choice, before))
    return Site(
        module,
        file,
        name=f"{_folder(module, file)}{module}:{code.co_qualname}:{variable}",
        literals=literals,
        takes_arguments=_takes_arguments(code),
        builds_one=bool(file) and is_only and not (in_loop or may_choose),  # a notebook's cells have no file
    )


@lru_cache(maxsize=8)
def _disassemble(code: CodeType) -> tuple[list[dis.Instruction], Counter[str], frozenset[str]]:
    """The instructions, how often each variable is assigned, and the literals."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    stores = Counter(filter(None, map(_stored, steps)))
    literals: set[str] = set()
    statement: list[dis.Instruction] = []
    for step in steps:
        statement.append(step)
        if step.opname.startswith(("STORE_", "POP_TOP", "RETURN_")):
            if stores[_stored(step)] <= 1 and not any(map(_is_choice, statement)):
                constants = [part.argval for part in statement if part.opname == "LOAD_CONST"]
                literals.update(value for value in constants if isinstance(value, str))
            statement = []
    return steps, stores, frozenset(literals)


def _is_choice(step: dis.Instruction) -> bool:
    return any(word in step.opname for word in _CHOICES)


def _stored(step: dis.Instruction) -> str:
    if not step.opname.startswith(("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF")):
        return ""
    # From Python 3.13, one instruction may store a variable and load the next.
    return str(step.argval[0] if isinstance(step.argval, tuple) else step.argval)


def _takes_arguments(code: CodeType) -> bool:
    return bool(code.co_argcount or code.co_kwonlyargcount or code.co_freevars or code.co_flags & _ANY_ARGUMENTS)


def module_name(names: dict[str, Any]) -> str:
    """From a module's globals. It is the same whether the module is run or imported."""
    if names.get("__name__") not in ("__main__", "__mp_main__"):
        return str(names.get("__name__", "main"))
    return str(names["__spec__"].name if names.get("__spec__") else Path(names.get("__file__", "main")).stem)


def _folder(module: str, file: str) -> str:
    """Where a script is in its project, which may have a main.py in each of several folders."""
    if "." in module or is_library(file):
        return ""
    folder = Path(os.path.realpath(file)).parent
    return f"{folder.relative_to(project_root(str(folder)) or folder).as_posix()}/"
