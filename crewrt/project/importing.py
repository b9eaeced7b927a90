"""Importing a project's modules, whether or not it is installed and whatever the working folder."""

import ast
import importlib
import importlib.util
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from crewrt.errors import DefinitionError
from crewrt.project.finding import project_root
from crewrt.project.mistakes import unknown
from crewrt.project.scripts import before_kickoff, parse_file, unguarded

_added: dict[str, None] = {}


def add_to_path(*folders: Path) -> None:
    """Let these folders' modules be imported, in the place of any of the same name from an earlier project."""
    wanted = [str(folder) for folder in dict.fromkeys(folders) if folder.is_dir()]
    importlib.invalidate_caches()
    if earlier := _added.keys() - wanted:
        for top in [
            name for name, module in sys.modules.copy().items() if "." not in name and _homes(module) & earlier
        ]:
            if PathFinder.find_spec(top, wanted):
                for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                    del sys.modules[name]
    _added.update(dict.fromkeys(wanted))
    sys.path[:] = [*wanted, *(entry for entry in sys.path if entry not in wanted)]


def _homes(module: ModuleType) -> set[str]:
    """The entries of the path that a top-level module came from."""
    if not (spec := getattr(module, "__spec__", None)) or spec.name == "crewrt" or sys.modules["__main__"] is module:
        return set()
    return {str(Path(place).parent) for place in spec.submodule_search_locations or [spec.origin or ""]}


def locate_module(name: str, folders: list[Path]) -> Path:
    """The file of a dotted module name, found without running any of it."""
    search = [*map(str, folders), *sys.path]
    for part in name.split("."):
        if not (spec := PathFinder.find_spec(part, search) or _installed(part, name)):
            break
        # A namespace package's own list looks its parent up by name, which has not been imported.
        search = [str(Path(entry) / part) for entry in search] if not spec.origin else [str(Path(spec.origin).parent)]
    if spec and spec.origin:
        return Path(spec.origin).absolute()
    beside = [path.stem for folder in search[: len(folders)] for path in Path(folder).glob("[!_.]*.py")]
    raise DefinitionError(f"{name} cannot be imported: {unknown('module', part, beside)}")


def _installed(part: str, name: str) -> Any:
    """Editable installs are found by hooks, and not on the path."""
    return importlib.util.find_spec(part) if part and name.partition(".")[0] == part else None


def import_file(file: Path, *, as_script: bool = False) -> ModuleType:
    """Import a file under the name that its project knows it by, stopping short of any kickoff of its own.

    `as_script` runs all of it afresh, with what stands under `if __name__ == "__main__"`.
    """
    tree = parse_file(file)
    base = _base(file, tree)
    root = project_root(file) or base
    add_to_path(base, root, *([] if (file.parent / "__init__.py").exists() else [file.parent]), root / "src")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # as when its main.py is run by path; last, so as to hide nothing
    parts = file.relative_to(base).with_suffix("").parts
    name = ".".join(part.replace(".", "_") for part in parts if part != "__init__")
    if package := name.rpartition(".")[0]:
        importlib.import_module(package)
    if loaded := sys.modules.get(name):
        if Path(getattr(loaded, "__file__", None) or "").resolve() != file.resolve():
            name += "_project"  # a file called email.py or test.py must not replace the module that is in use
        elif not as_script:
            return loaded
    statements = [inner for node in tree.body for inner in unguarded(node)] if as_script else before_kickoff(tree)
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(ast.Module(statements, []), file, "exec"), vars(module))
    except BaseException:
        if not as_script:  # a script is stopped by an exception, and its classes still need their module
            del sys.modules[name]
        raise
    if package:
        setattr(sys.modules[package], name.rpartition(".")[2], module)
    return module


def _base(file: Path, tree: ast.Module) -> Path:
    """The folder from which `file` is imported."""
    root = project_root(file)
    if root and file.is_relative_to(root / "src") and not (root / "src" / "__init__.py").exists():
        base = root / "src"
    else:
        base = file.parent
        while (base / "__init__.py").exists() and base.name.isidentifier():
            base = base.parent
    needed = max((node.level for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)), default=0)
    return min(base, file.parents[min(needed, len(file.parents) - 1)], key=lambda folder: len(folder.parts))


def member(module: ModuleType, name: str) -> Any:
    """`module.name`, where the name may be dotted."""
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            names = [name for name in dir(found) if not name.startswith("_")]
            raise DefinitionError(f"in {module.__name__}, {unknown('name', part, names)}")
        found = getattr(found, part)
    return found
