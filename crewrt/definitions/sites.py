"""Where in the user's code a crew or an agent is built. That is what tells apart those that have no name."""

import dis
import os
import sys
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

from crewrt.definitions.source import Template, current_call, fits
from crewrt.store.location import is_library, project_root

_FACTORY_DEPTH = 4
_MOST_CACHED = 2000
_UNNAMED = ("<locals>", "<listcomp>", "<setcomp>", "<dictcomp>")  # comprehensions are functions only before Python 3.12
_ANY_ARGUMENTS = 0x04 | 0x08  # a code object's flags for *args and **kwargs


class Site(NamedTuple):
    module: str = ""
    file: str = ""
    name: str = ""
    """The module, the function and the variable. It has no line number, and so outlasts edits."""
    literals: frozenset[str] = frozenset()
    """The texts that are written out in that function, other than as one of several alternatives."""
    templates: tuple[Template, ...] = ()
    """Its f-strings, likewise."""
    takes_arguments: bool = False
    builds_one: bool = False
    """Whether nothing else has this name, and the code here has no way to choose among its literals."""

    def wrote(self, text: str) -> bool:
        """Whether `text` is written out here. In a function with arguments, an f-string may make several crews."""
        if text in self.literals:
            return True
        return not self.takes_arguments and any(fits(text, template) for template in self.templates)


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
    function = ".".join(part for part in code.co_qualname.split(".") if part not in _UNNAMED) or "<module>"
    place, takes_arguments = f"{_folder(module, file)}{module}:{function}", _takes_arguments(code)
    call = current_call(frame)
    if call is None:  # as in a notebook
        return Site(module, file, f"{place}:{_variable(frame)}", takes_arguments=takes_arguments)
    scope = call.scope
    count = scope.assignments[call.variable] if call.variable else scope.mentions[kind]
    return Site(
        module,
        file,
        name=f"{place}:{call.variable}",
        literals=scope.literals,
        templates=scope.templates,
        takes_arguments=takes_arguments,
        builds_one=count == 1 and not call.in_loop and not (takes_arguments and call.follows_choice),
    )


def _variable(frame: FrameType) -> str:
    """The one that the frame's call is assigned to, for code with no source."""
    steps = [step for step in dis.get_instructions(frame.f_code) if step.opname != "EXTENDED_ARG"]
    before = [step for step in steps if step.offset <= frame.f_lasti]
    # Once Python 3.11 has specialised a call, it is made from the instruction before.
    step = steps[len(before) + (before[-1].opname == "PRECALL")]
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
