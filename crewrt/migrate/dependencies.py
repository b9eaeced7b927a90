"""Putting crewrt in CrewAI's place in the files that list a project's dependencies."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from crewrt.migrate.editing import Edit, apply, lead, line_at, newline, removal
from crewrt.migrate.report import Finding
from crewrt.migrate.requirement import Needs, Origin

_NAME = r"(?i:crewai(?:[-_.](?:tools|files|cli|core))?|crewrt)(?![\w.-])"
_LINE = re.compile(rf"^[ \t]*(?:- +)?({_NAME}(?:[ \t]*[\[<>=!~@;(][^\r\n]*?)?)(?=[ \t]+#|[ \t]*\r?$)", re.MULTILINE)
# Enough of TOML, and of a setup() call, to tell a dependency from a keyword, a description or a comment.
_TOKEN = re.compile(
    rf"""
    \#[^\n]* | \"\"\".*?\"\"\" | '''.*?'''
    | ^[ \t]*\[+(?P<table>[\w. -]+)\]+
    | ^[ \t]*(?P<keyed>["']?{_NAME}["']?[ \t]*=[ \t]*(?:"[^"\n]*"|'[^'\n]*'|\{{[^}}]*\}}))
    | \b(?P<key>[\w.-]++)[ \t]*=
    | (?P<string>"(?:[^"\\\n]|\\.)*"|'[^'\n]*')(?P<colon>[ \t]*:)?
    """,
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_LISTS = re.compile(r"dependenc|(?:install|extras|tests)_require|\.requirements$|^(?:dev-)?packages\.$", re.IGNORECASE)
_OLD_PYTHON = re.compile(
    r"""^[ \t]*(?:requires-python|python)[ \t]*=[ \t]*["'][^"'\n]*?(?:>=?|\^|~=) ?3\.(?:10|\d)\b""", re.M
)
_HATCH = "allow-direct-references"


def lists_dependencies(file: Path) -> bool:
    if file.suffix in (".txt", ".in"):
        return "requirements" in f"{file.parent.name}/{file.name}".lower()
    return file.name in ("pyproject.toml", "Pipfile", "setup.py", "setup.cfg", "environment.yml", "environment.yaml")


@dataclass(frozen=True, slots=True)
class _Mention:
    start: int
    end: int
    text: str
    group: str
    """The list that it is in."""
    form: str
    """A "line" of its own, a "string" in a list, or "keyed" as Poetry and Pipenv have it."""


def rewrite_dependencies(file: Path, text: str, needs: Needs, origin: Origin | None) -> tuple[str, list[Finding]]:
    """In each list, crewrt takes the first CrewAI entry's place. CrewAI stays while the code still imports it."""
    groups: dict[str, list[_Mention]] = {}
    for mention in _mentions(file, text):
        groups.setdefault(mention.group, []).append(mention)
    edits: list[Edit] = []
    left = "It stays, since some code still imports it. Migrate again when that is gone."
    for mentions in groups.values():
        theirs = [mention for mention in mentions if not mention.text.lstrip("\"'").lower().startswith("crewrt")]
        if not theirs:
            continue
        if origin is None or theirs[0].text.endswith("\\") or "--hash" in theirs[0].text:
            left = f"Replace it with `{needs.name} @ URL`, giving the address of crewrt's repository or folder."
            continue
        if len(theirs) == len(mentions):
            first = theirs.pop(0)
            entries = [_crewrt(file, text, first, needs, origin), *_undeclared(text, first, needs)]
            entries += [first.text] if needs.crewai else []
            edits.append(Edit(first.start, first.end, _separator(text, first).join(entries)))
            edits += _hatch_permission(text) if first.group.startswith("project") else []
        elif not needs.crewai and (entries := _undeclared(text, theirs[0], needs)):
            first = theirs.pop(0)
            edits.append(Edit(first.start, first.end, _separator(text, first).join(entries)))
        if not needs.crewai:
            edits += [_without(text, mention) for mention in theirs]
    after = apply(text, set(edits))
    remaining = [mention for mention in _mentions(file, after) if not re.match("[\"']?crewrt", mention.text)]
    return after, [
        Finding(file, line_at(after, at.start), f"CrewAI is still required here. {left}") for at in remaining[:1]
    ]


def _mentions(file: Path, text: str) -> Iterator[_Mention]:
    if file.suffix not in (".toml", ".py", ""):
        for found in _LINE.finditer(text):
            # In setup.cfg, each unindented line starts another list.
            keys = re.findall(r"^\S+", text[: found.start()], re.MULTILINE) if file.suffix == ".cfg" else []
            if keys[-1:] != ["keywords"]:
                yield _Mention(*found.span(1), found[1], str(len(keys)), "line")
        return
    table = key = ""
    for token in _TOKEN.finditer(text):
        if token["table"]:
            table, key = token["table"].strip(), ""
        elif token["key"]:
            key = token["key"]
        elif token["colon"]:
            key = f"{key.partition(':')[0]}:{token['string']}"
        elif token["keyed"] and _LISTS.search(f"{table}."):
            yield _Mention(*token.span("keyed"), token["keyed"], table, "keyed")
        elif token["string"] and _LISTS.search(f"{table}.{key}") and re.match(_NAME, token["string"][1:]):
            yield _Mention(*token.span("string"), token["string"], f"{table}.{key}", "string")


def _crewrt(file: Path, text: str, mention: _Mention, needs: Needs, origin: Origin) -> str:
    # Lock tools solve for every Python that the project allows, and would refuse crewrt for lacking 3.10.
    too_old = _OLD_PYTHON.search(text)
    if mention.form != "keyed":
        marker = " ; python_version >= '3.11'" if too_old else ""
        requirement = f"{needs.name} @ {origin}{marker}"
        return requirement if mention.form == "line" else json.dumps(requirement)
    pipenv = file.name == "Pipfile"
    fields: dict[str, object]
    if origin.commit:
        fields = {"git": origin.url, "ref" if pipenv else "rev": origin.commit}
    elif origin.url.startswith("file:"):
        fields = {"path": url2pathname(urlsplit(origin.url).path)}
    else:
        fields = {"file" if pipenv else "url": origin.url}
    fields |= {"extras": needs.extras, "python": too_old and ">=3.11"}
    written = ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value)
    return f"crewrt = {{ {written} }}"


def _undeclared(text: str, mention: _Mention, needs: Needs) -> list[str]:
    """Entries for the packages that the code imports and that only CrewAI was installing."""
    form = {"line": "{}", "string": '"{}"', "keyed": '{} = "*"'}[mention.form]
    declared = re.findall(r"""(?:^[ \t-]*|["'])([\w.-]+)""", text.lower().replace("_", "-"), re.MULTILINE)
    return [] if needs.crewai else [form.format(name) for name in needs.brought_along if name not in declared]


def _separator(text: str, mention: _Mention) -> str:
    before = lead(text, mention.start)
    if mention.form != "string":
        return newline(text) + before
    return ", " if before.strip() else f",{newline(text)}{before}"


def _without(text: str, mention: _Mention) -> Edit:
    edit = removal(text, mention.start, mention.end)
    if mention.form == "line" and (before := lead(text, mention.start)).strip():  # the dash of a YAML list
        return removal(text, mention.start - len(before.lstrip()), mention.end)
    return edit


def _hatch_permission(text: str) -> list[Edit]:
    """Hatchling, which builds CrewAI's scaffolds, refuses a requirement with an address unless told not to."""
    if "hatchling.build" not in text or _HATCH in text:
        return []
    end = newline(text)
    if header := re.search(r"^\[tool\.hatch\.metadata\][^\r\n]*", text, re.MULTILINE):
        return [Edit(header.end(), header.end(), f"{end}{_HATCH} = true")]
    gap = end if text.endswith("\n") else end * 2
    return [Edit(len(text), len(text), f"{gap}[tool.hatch.metadata]{end}{_HATCH} = true{end}")]
