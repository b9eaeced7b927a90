"""Reading the user's own code: whose it is, what its instructions are, and which values it names."""

import dis
import importlib
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from crewrt.journal.places import digest
from crewrt.store.location import DEFAULT, default_store, project_root

LIBRARY_FOLDERS = (os.path.dirname(os.path.dirname(__file__)) + os.sep, sysconfig.get_path("stdlib") + os.sep)


class Code(NamedTuple):
    """A function's, with that of the functions inside it."""

    digest: str
    """Comments and line numbers do not count."""
    globals: list[str]
    attributes: frozenset[str]
    texts: frozenset[str]
    """Its string constants."""
    imports: list[tuple[str, int, tuple[str, ...]]]
    """Each module's name, with its leading dots counted, and what is taken from it."""
    assigns_outside: bool


def is_library_file(path: str) -> bool:
    return path.startswith(LIBRARY_FOLDERS) or "site-packages" in path or "dist-packages" in path


class Ownership:
    """Tells the user's code from libraries'. The package of the target's `module` is theirs even if it is installed."""

    def __init__(self, module: str) -> None:
        self.packages = {module.partition(".")[0]} - {"crewrt"}
        self.project = default_store().removesuffix(DEFAULT) or os.sep
        """The folder that moves when the user's code does."""
        file = getattr(sys.modules.get(module), "__file__", None)
        if file and not is_library_file(file):
            folder = os.path.dirname(os.path.abspath(file))
            self.project = str(project_root(folder) or folder)

    def owns(self, value: FunctionType | type | ModuleType) -> bool:
        if isinstance(value, FunctionType):
            return self._owns(value.__globals__.get("__name__") or "", value.__globals__.get("__file__"))
        name = value.__name__ if isinstance(value, ModuleType) else value.__module__
        module = value if isinstance(value, ModuleType) else sys.modules.get(name)
        names = getattr(module, "__dict__", {})
        return self._owns(name, names.get("__file__") or next(iter(names.get("__path__", ())), None))

    def _owns(self, module: str, file: str | None) -> bool:
        top = module.partition(".")[0]
        if file:
            return top in self.packages or not is_library_file(file)
        return top not in sys.stdlib_module_names and not top.startswith("namedtuple_")

    def named_by(self, function: FunctionType) -> dict[str, Any]:
        """The globals, closure variables and imports that it uses, with what it takes from the user's modules."""
        code = read_code(function.__code__)
        values = {name: function.__globals__[name] for name in code.globals if name in function.__globals__}
        values |= closure_of(function)
        for name, level, taken in code.imports:
            values |= self._imported("." * level + name, taken, function.__globals__.get("__package__"))
        waiting = list(values.items())
        seen = set()
        for name, module in waiting:
            if isinstance(module, ModuleType) and module not in seen and self.owns(module):
                seen.add(module)
                for attribute, value in list(vars(module).items()):
                    if attribute in code.attributes or ("getattr" in code.globals and attribute[0] != "_"):
                        values[f"{name}.{attribute}"] = value
                        waiting.append((f"{name}.{attribute}", value))
        return values

    def _imported(self, name: str, taken: tuple[str, ...], package: str | None) -> dict[str, Any]:
        """A module of the user's is imported now, as the run would import it later."""
        modules: dict[str, Any] = {}
        with suppress(Exception):  # the run will meet the same error, if it gets there
            name = importlib.util.resolve_name(name, package)
            top = name.partition(".")[0]
            spec = importlib.util.find_spec(top)
            if spec and self._owns(top, spec.origin if spec.has_location else None):
                modules[name] = importlib.__import__(name, fromlist=taken)
        return modules


def closure_of(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


@lru_cache(maxsize=4096)
def read_code(code: CodeType) -> Code:
    names, attributes, imports, parts = set(), set[str](), [], []
    texts: set[str] = set()
    assigns_outside = False
    for each in _nested(code):
        for constant in each.co_consts:
            items = constant if isinstance(constant, tuple | frozenset) else [constant]
            texts.update(item for item in items if isinstance(item, str))
        constants = [_constant(value) for value in each.co_consts]
        parts.append([each.co_code.hex(), each.co_exceptiontable.hex(), each.co_names, each.co_varnames, constants])
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                names.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                imports.append((step.argval, steps[index - 2].argval, steps[index - 1].argval or ()))
            elif step.opcode in dis.hasname:
                attributes.add(step.argval)
            is_outer = step.opname == "STORE_DEREF" and step.argval in code.co_freevars
            assigns_outside |= is_outer or step.opname == "STORE_GLOBAL"
    return Code(digest(parts), sorted(names), frozenset(attributes), frozenset(texts), imports, assigns_outside)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from _nested(value)


def _constant(value: object) -> str:
    if isinstance(value, frozenset):  # its order differs between processes
        return ascii(sorted(map(ascii, value)))
    return "code" if isinstance(value, CodeType) else ascii(value)
