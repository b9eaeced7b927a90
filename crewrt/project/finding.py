"""Finding a project's files, its root, and its crew or flow."""

import ast
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from crewrt.errors import DefinitionError
from crewrt.project.flows import KICKOFF, kickoff_script, outer_flows
from crewrt.project.mistakes import running_project_code
from crewrt.project.scripts import Maker, calls, crews_in, kicks_off, parse_file, starters

SCRIPT = "__main__"
"""In the place of a crew's name: whichever crew the file kicks off when it is run."""

_CREW_FILES = ("crew.yaml", "crew.yml", "crew.jsonc", "crew.json")
_FLOW_FILES = ("flow.py", "main.py")
_MAY_HAVE_FLOW = re.compile(rb"Flow\b|@[\w.]*flow\b")
_NOT_THE_USERS = ("site-packages", "dist-packages", "node_modules", "__pycache__", "__pypackages__")
_COPIES_AND_TESTS = {"build", "dist", "tests", "test"}


def project_files(folder: Path) -> Iterator[Path]:
    """The user's own files: not hidden folders, virtual environments, installed packages or links."""
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not _is_foreign(here / name))
        yield from (path for name in sorted(files) if (path := here / name).is_file() and not path.is_symlink())


def _is_foreign(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NOT_THE_USERS:
        return True
    return any(os.path.exists(folder / marker) for marker in ("pyvenv.cfg", "conda-meta"))


def project_root(file: Path) -> Path | None:
    markers = ("pyproject.toml", "setup.py", "requirements.txt", ".git")
    return next((folder for folder in file.parents if any(os.path.exists(folder / name) for name in markers)), None)


def identity(file: Path) -> str:
    """A name for a file that stays the same when its project is moved or checked out elsewhere."""
    root = project_root(file)
    return (file.relative_to(root.parent) if root else file).as_posix()


def find_crew(folder: Path) -> tuple[Path, str]:
    """The file that defines a folder's crew or flow and, if it is Python, the name in it. Nothing is run."""
    declared = _declared(folder / "pyproject.toml")
    if (file := folder / str(declared.get("definition", ""))).is_file():
        return file, ""
    for name in () if declared.get("type") == "flow" else _CREW_FILES:
        if (folder / name).is_file():
            beside = [folder / script for script in _FLOW_FILES if (folder / script).is_file()]
            return _find_flow(beside, folder) or (folder / name, "")
    sources = [
        path
        for path in project_files(folder)
        if path.suffix == ".py"
        and not path.name.startswith("test_")
        and _COPIES_AND_TESTS.isdisjoint(path.relative_to(folder).parts)
    ]
    return find_among(sources, folder)


def _declared(pyproject: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(tomllib.loads(pyproject.read_text("utf-8-sig"))["tool"]["crewai"])
    return {}


def _find_flow(sources: list[Path], place: Path) -> tuple[Path, str] | None:
    """The flow that the others, and the crews, are parts of."""
    suspects = []
    for path in sources:
        with suppress(OSError):
            if _MAY_HAVE_FLOW.search(path.read_bytes()):
                suspects.append(path)
    if not suspects:
        return None
    for path in suspects:
        if path.name in _FLOW_FILES:  # if it is broken, a crew that is found in its place would be only a part
            with running_project_code(path):
                parse_file(path)
    trees = _parsed(sources)
    found = outer_flows(trees)
    if not found:
        return None
    if script := kickoff_script(trees):
        return script, KICKOFF
    usual = [flow for flow in found if flow[0].name in _FLOW_FILES] or list(found)
    if len(usual) > 1:
        targets = "".join(f"\n  {path}:{name}" for path, name in found)
        raise DefinitionError(f"{place} has more than one flow. Name the one that you mean:{targets}")
    if found[usual[0]].needs_arguments and (script := _starting_script(trees)):
        return script, SCRIPT
    return usual[0]


def find_among(sources: list[Path], place: Path) -> tuple[Path, str]:
    """The one flow in these files, or else the one crew: a @CrewBase class, a variable, a function, or a script's."""
    if flow := _find_flow(sources, place):
        return flow
    found: dict[tuple[Path, str], Maker] = {}
    broken = None
    for path in sources:
        try:
            with running_project_code(path):
                if b"Crew" in path.read_bytes():
                    found |= {(path, maker.name): maker for maker in crews_in(parse_file(path))}
        except DefinitionError as error:
            if path.name == "crew.py":  # any other crew that is found would be the wrong one
                raise
            broken = broken or error
    best = min((maker.rank for maker in found.values()), default=None)
    crews = [crew for crew, maker in found.items() if maker.rank == best]
    usual = [crew for crew in crews if crew[0].name == "crew.py"] or crews
    if len(usual) > 1:
        targets = "".join(f"\n  {path}:{name}" for path, name in crews)
        raise DefinitionError(f"{place} has more than one crew. Name the one that you mean:{targets}")
    if all(found[crew].needs_arguments for crew in usual) and (script := _script(sources)):
        return script, SCRIPT
    if usual:
        return usual[0]
    raise broken or DefinitionError(
        f"{place} has no crew or flow: no crew.yaml or crew.jsonc, no @flow function, no Flow or @CrewBase class, "
        "and no Crew that is made at the top "
        f"level of a module or returned by a function. For a script's first crew, give FILE.py:{SCRIPT}."
    )


def _script(sources: list[Path]) -> Path | None:
    """The script that kicks off the project's crew. Of a project with several crews, one would be only a part."""
    trees = _parsed(sources)
    if sum(calls(tree).count("Crew") for tree in trees.values()) != 1:
        return None
    return _starting_script(trees)


def _parsed(sources: list[Path]) -> dict[Path, ast.Module]:
    trees = {}
    for path in sources:
        with suppress(OSError, SyntaxError, ValueError):
            trees[path] = parse_file(path)
    return trees


def _starting_script(trees: dict[Path, ast.Module]) -> Path | None:
    starting = starters(trees.values())
    scripts = [path for path, tree in trees.items() if kicks_off(tree, starting)]
    scripts = [path for path in scripts if path.name == "main.py"] or scripts
    return scripts[0] if len(scripts) == 1 else None
