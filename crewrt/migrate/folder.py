"""Migrating every file of a project."""

import difflib
import io
import json
import os
import re
import shutil
import tempfile
import tokenize
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crewrt.errors import DefinitionError, InputError
from crewrt.migrate.dependencies import lists_dependencies, rewrite_dependencies
from crewrt.migrate.editing import lines_of
from crewrt.migrate.env import scripts_without_env
from crewrt.migrate.imports import rewrite
from crewrt.migrate.mending import mend, with_env_loaded
from crewrt.migrate.names import PACKAGES
from crewrt.migrate.notebooks import rewrite_notebook
from crewrt.migrate.report import Finding, Report
from crewrt.migrate.requirement import Needs, Origin
from crewrt.migrate.survey import Survey, survey_data, survey_python
from crewrt.project.finding import project_files
from crewrt.project.reading import read_file
from crewrt.project.scripts import parse


@dataclass(slots=True)
class _File:
    name: Path
    encoding: str
    before: str
    after: str


def migrate(folder: Path, *, write: bool) -> Report:
    """Rewrite the project's imports and dependencies, and list what has no equivalent.

    Nothing of the project is run. With `write=False` no file is touched, and the report is a preview.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder of the project to migrate.")
    files: list[_File] = []
    surveys: list[Survey] = []
    paths = list(project_files(folder))
    code = _code_of(paths)
    for path in paths:
        name = path.relative_to(folder)
        if name.suffix in (".py", ".pyi", ".ipynb") or lists_dependencies(name) or _defines_crew(name):
            surveys.append(survey := Survey(name))
            if file := _convert(folder, survey, code):
                files.append(file)
    findings = _load_env(folder, files, surveys)
    findings += [finding for survey in surveys for finding in survey.findings]
    origin = Origin.find()
    for file in files:
        if lists_dependencies(file.name):
            findings += _require_crewrt(file, surveys, origin)
    changed = []
    for file in files:
        if file.after != file.before:
            try:
                if write:
                    _save(folder / file.name, file.after.encode(file.encoding))
                changed.append(file)
            except OSError as error:
                findings.append(
                    Finding(file.name, 1, f"It could not be written, so it is unchanged: {error.strerror}.")
                )
    notes = _next_steps(Needs.of(surveys), origin, folder) if changed else []
    notes += [f"{survey.file.as_posix()}: {note}" for survey in surveys for note in survey.notes]
    return Report([file.name for file in changed], "".join(map(_diff, changed)), sorted(set(findings)), notes)


def _defines_crew(name: Path) -> bool:
    if name.suffix in (".json", ".jsonc"):
        return name.stem == "crew" or name.parent.name == "agents"
    return name.suffix in (".yaml", ".yml") and any(word in name.stem.lower() for word in ("agent", "task"))


def _code_of(paths: Collection[Path]) -> dict[Path, bytes]:
    code = {}
    for path in paths:
        if path.suffix in (".py", ".ipynb"):
            with suppress(OSError):
                code[path] = path.read_bytes()
    return code


def _is_wanted(code: dict[Path, bytes], file: Path, name: str) -> bool:
    """Whether another file may take `name` from this one: it mentions the name, and imports a module like this."""
    module = file.parent.name if file.stem == "__init__" else file.stem
    imports = re.compile(rb"\b(?:from|import)\b[^\n]*(?:\b%b\b|\. +import)" % re.escape(os.fsencode(module)))
    return any(path != file and name.encode() in text and imports.search(text) for path, text in code.items())


def _load_env(folder: Path, files: list[_File], surveys: list[Survey]) -> list[Finding]:
    """Make the scripts load .env for themselves. Notebooks, which may be run in any order, are listed."""
    left = []
    by_name = {file.name: file for file in files}
    scripts = [survey for survey in surveys if survey.file.suffix in (".py", ".ipynb")]
    for finding in list(scripts_without_env(folder, scripts)):
        if finding.file.suffix == ".ipynb":
            left.append(finding)
            continue
        file, survey = by_name[finding.file], next(each for each in surveys if each.file == finding.file)
        file.after = with_env_loaded(file.after)
        survey.findings.clear()  # their lines have moved
        survey_python(survey, parse(file.after), _packages(folder, file.name))
    return left


def _packages(folder: Path, name: Path) -> list[str]:
    return [package for package in PACKAGES if not _is_own(package, folder, folder / name)]


def _convert(folder: Path, survey: Survey, code: dict[Path, bytes]) -> _File | None:
    """Read one file, rewrite it if it is code, and survey the result."""
    name, data = survey.file, b""
    try:
        data = (folder / name).read_bytes()
        is_python = name.suffix in (".py", ".pyi")
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0] if is_python else json.detect_encoding(data)
        after = before = data.decode(encoding)
        packages = _packages(folder, name)
        if is_python:
            tree = parse(before)
            if "crewai" in before:
                moved = rewrite(before, tree, packages)
                after, survey.notes = mend(moved, packages, partial(_is_wanted, code, folder / name))
                tree = parse(after)
            survey_python(survey, tree, packages)
        elif name.suffix == ".ipynb":
            after = rewrite_notebook(survey, before, packages)
        elif _defines_crew(name):
            with warnings.catch_warnings(action="ignore"):
                survey_data(survey, before, read_file(folder / name))
        return _File(name, encoding, before, after)
    except DefinitionError:
        pass  # perhaps no crew file at all; if it is one, loading it says what is wrong
    except OSError as error:
        survey.note(1, f"It could not be read, so it was left alone: {error.strerror}.")
    except (SyntaxError, ValueError, LookupError, RecursionError) as error:
        if b"crewai" in data:
            why = f"{getattr(error, 'msg', error)}. If it is for a newer Python, migrate with that one"
            survey.note(getattr(error, "lineno", None) or 1, f"It could not be parsed, so it was left alone: {why}.")
    return None


def _is_own(package: str, folder: Path, importer: Path) -> bool:
    """Whether the project has a module of this name, which its imports would find first."""
    places = [folder, folder / "src", *([] if (importer.parent / "__init__.py").exists() else [importer.parent])]
    own = [path for place in places for path in (place / f"{package}.py", place / package / "__init__.py")]
    return any(path != importer and path.is_file() for path in own)


def _require_crewrt(file: _File, surveys: list[Survey], origin: Origin | None) -> list[Finding]:
    home = file.name.parent
    below = [survey for survey in surveys if survey.file.is_relative_to(home) and survey.words]
    file.after, findings = rewrite_dependencies(file.name, file.after, Needs.of(below or surveys), origin)
    return findings


def _save(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a full disk or Ctrl-C cannot leave half of it."""
    path.open("ab").close()  # replacing would succeed even where the file is marked read-only
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            file.write(data)
        shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _diff(file: _File) -> str:
    name = file.name.as_posix()
    lines = difflib.unified_diff(lines_of(file.before), lines_of(file.after), f"a/{name}", f"b/{name}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _next_steps(needs: Needs, origin: Origin | None, folder: Path) -> list[str]:
    notes = [
        f'Install crewrt by its address, on Python 3.11 or later: pip install "{needs.name} @ {origin or "URL"}". '
        "It is not on PyPI, so a plain `pip install crewrt` could fetch someone else's package."
    ]
    if origin and origin.url.startswith("file:"):
        notes.append("That address is on this machine. Before you share the project, change it to a git URL.")
    if needs.brought_along:
        notes.append(f"The code also imports {', '.join(needs.brought_along)}, which crewrt does not install.")
    if locks := sorted(path.name for path in folder.glob("*.lock")):
        notes.append(f"Make {' and '.join(locks)} again, with the tool that wrote it.")
    return notes
