"""Putting crewrt in CrewAI's place in the files that list a project's dependencies."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from crewrt.migrate.editing import Edit, Source, apply, lead, line_at, newline, removal
from crewrt.migrate.report import Finding
from crewrt.migrate.requirement import Needs, Origin, is_crewai, package_of
from crewrt.migrate.toml_lists import requires_crewai, rewrite_toml
from crewrt.project.scripts import last_name, parse

_LINE = re.compile(
    r"^[ \t]*(?:- +)?([\w.-]+(?:[ \t]*[\[<>=!~@;(][^\r\n]*?)?)(?=[ \t]+#|[ \t]*\r?$)",
    re.MULTILINE,
)
_IN_TOML = re.compile(r"""^(?![ \t]*(?:#|name|keywords))(?:.*["'])?crewai(?![\w.])""", re.MULTILINE | re.IGNORECASE)
_IN_SETUP = re.compile(r"requir|depend", re.IGNORECASE)
_STILL_USED = "It stays, since some code still imports it. Migrate again when that is gone."


def lists_dependencies(file: Path) -> bool:
    if file.suffix in (".txt", ".in"):
        return "requirements" in f"{file.parent.name}/{file.name}".lower()
    return file.name in ("pyproject.toml", "Pipfile", "setup.py", "setup.cfg", "environment.yml", "environment.yaml")


class _Entry(NamedTuple):
    start: int
    end: int
    text: str
    group: int
    """The list that it is in."""


def rewrite_dependencies(file: Path, text: str, needs: Needs, origin: Origin | None) -> tuple[str, list[Finding]]:
    """In each list, crewrt takes the first CrewAI entry's place. CrewAI stays while the code still imports it."""
    is_toml = file.name in ("pyproject.toml", "Pipfile")
    if "crewai" not in text.lower():
        return text, []
    if not is_toml and "--hash" in text:
        origin = None  # pip would want a hash for every entry
    if is_toml:
        try:
            after = rewrite_toml(text, needs, origin, is_pipfile=file.name == "Pipfile") if origin else text
        except TOMLKitError as error:
            return text, [Finding(file, getattr(error, "line", 1), f"Replace CrewAI with crewrt by hand: {error}.")]
        left = [found.start() for found in _IN_TOML.finditer(after)] or [0] if requires_crewai(after) else []
    else:
        after = _rewrite_text(file, text, needs, origin) if origin else text
        left = [entry.start for entry in _entries(file, after) if is_crewai(entry.text)]
    if not left:
        return after, []
    by_hand = f"Replace it with `{needs.name} @ URL`, giving the address of crewrt's repository or folder."
    why = _STILL_USED if origin else by_hand
    if needs.clashes:
        why += f" Until then, crewrt[{','.join(needs.clashes)}] cannot be installed: CrewAI pins older packages."
    return after, [Finding(file, line_at(after, left[0]), f"CrewAI is still required here. {why}")]


def _rewrite_text(file: Path, text: str, needs: Needs, origin: Origin) -> str:
    is_python = file.suffix == ".py"
    groups: dict[int, list[_Entry]] = {}
    for entry in _entries(file, text):
        groups.setdefault(entry.group, []).append(entry)
    declared = {package_of(entry.text) for entries in groups.values() for entry in entries}
    edits: list[Edit] = []
    for entries in groups.values():
        theirs = [entry for entry in entries if is_crewai(entry.text)]
        if not theirs:
            continue
        added = needs.to_add([entry.text for entry in entries], declared, f"{needs.name} @ {origin}")
        if is_python:
            added = [json.dumps(requirement) for requirement in added]
        if added:
            first = theirs.pop(0)
            if needs.crewai:
                added.append(text[first.start : first.end])
            edits.append(Edit(first.start, first.end, _separator(text, first, is_python).join(added)))
        if not needs.crewai:
            edits += [_without(text, entry) for entry in theirs]
    return apply(text, edits)


def _entries(file: Path, text: str) -> Iterator[_Entry]:
    if file.suffix == ".py":
        yield from _setup_entries(Source(text, parse(text)))
        return
    for found in _LINE.finditer(text):
        # In setup.cfg, each unindented line starts another list.
        keys = re.findall(r"^\S+", text[: found.start()], re.MULTILINE) if file.suffix == ".cfg" else []
        if keys[-1:] != ["keywords"]:
            yield _Entry(*found.span(1), found[1], len(keys))


def _setup_entries(source: Source) -> Iterator[_Entry]:
    """The strings in lists that an argument or a variable names as requirements."""
    lists: set[ast.List | ast.Tuple] = set()
    for node in source.nodes:
        if isinstance(node, ast.keyword | ast.Assign):
            name = node.arg if isinstance(node, ast.keyword) else last_name(node.targets[0])
            if _IN_SETUP.search(name or ""):
                lists.update(inner for inner in ast.walk(node.value) if isinstance(inner, ast.List | ast.Tuple))
    for listed in sorted(lists, key=source.span):
        for item in listed.elts:
            if isinstance(item, ast.Constant) and isinstance(item.value, str):
                yield _Entry(*source.span(item), item.value, source.span(listed)[0])


def _separator(text: str, entry: _Entry, is_python: bool) -> str:
    before = lead(text, entry.start)
    if not is_python:
        return newline(text) + before
    return ", " if before.strip() else f",{newline(text)}{before}"


def _without(text: str, entry: _Entry) -> Edit:
    before = lead(text, entry.start).lstrip()
    dash = len(before) if before.startswith("-") else 0  # of a YAML list
    return removal(text, entry.start - dash, entry.end)
