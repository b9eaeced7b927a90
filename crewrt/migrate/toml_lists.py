"""Putting crewrt in CrewAI's place in pyproject.toml and Pipfile."""

import re
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import tomlkit
from tomlkit.items import Array, InlineTable

from crewrt.migrate.requirement import Needs, Origin, is_crewai, package_of

Table = MutableMapping[str, Any]

# Where requirements are listed as strings, and where as keys. "*" is any name.
_ARRAYS = (
    "project.dependencies",
    "project.optional-dependencies.*",
    "dependency-groups.*",
    "tool.uv.dev-dependencies",
    "tool.pdm.dev-dependencies.*",
    "tool.hatch.envs.*.dependencies",
)
_TABLES = (
    "tool.poetry.dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group.*.dependencies",
    "packages",
    "dev-packages",
)
_ALLOWS_OLD_PYTHON = re.compile(r"(?:>=?|\^|~=) ?3\.(?:10|\d)\b")


def rewrite_toml(text: str, needs: Needs, origin: Origin, *, is_pipfile: bool) -> str:
    """`text` with its comments and layout kept. Raises TOMLKitError if it is no TOML."""
    document = tomlkit.parse(text)
    arrays, tables = _lists(document)
    declared = {package_of(entry) for listed in (*arrays, *tables) for entry in listed}
    # Lock tools solve for every Python that the project allows, and would refuse crewrt for lacking 3.10.
    pythons = [*_at(document, "project.requires-python"), *_at(document, "tool.poetry.dependencies.python")]
    needs_marker = any(_ALLOWS_OLD_PYTHON.search(str(allowed)) for allowed in pythons)
    requirement = f"{needs.name} @ {origin}"
    if needs_marker:
        requirement += " ; python_version >= '3.11'"
    for array in arrays:
        _rewrite_array(array, needs, declared, requirement)
    for table in tables:
        _rewrite_table(table, needs, declared, _source(needs, origin, is_pipfile, needs_marker))
    if any(requirement in array for array in arrays):
        _allow_addresses(document)
    after = tomlkit.dumps(document)
    return re.sub(r"\r?\n", "\r\n", after) if "\r\n" in text else after


def requires_crewai(text: str) -> bool:
    arrays, tables = _lists(tomlkit.parse(text))
    return any(is_crewai(entry) for listed in (*arrays, *tables) for entry in listed)


def _lists(document: Table) -> tuple[list[Array], list[Table]]:
    arrays = [found for path in _ARRAYS for found in _at(document, path) if isinstance(found, Array)]
    tables = [found for path in _TABLES for found in _at(document, path) if isinstance(found, MutableMapping)]
    return arrays, tables


def _at(table: object, path: str) -> Iterator[Any]:
    first, _, rest = path.partition(".")
    for key in table if isinstance(table, Mapping) else ():
        if first in (key, "*") and isinstance(table, Mapping):
            yield from _at(table[key], rest) if rest else [table[key]]


def _rewrite_array(array: Array, needs: Needs, declared: set[str], requirement: str) -> None:
    places = [place for place, entry in enumerate(array) if is_crewai(entry)]
    if not places:
        return
    first, added = places[0], needs.to_add(array, declared, requirement)
    if not needs.crewai:
        if added:  # the first entry's comment stays
            array[places.pop(0)] = added.pop(0)
            first += 1
        for place in reversed(places):
            del array[place]
    for entry in reversed(added):
        array.insert(first, entry)


def _rewrite_table(table: Table, needs: Needs, declared: set[str], source: InlineTable) -> None:
    theirs = [name for name in table if is_crewai(name)]
    if not theirs:
        return
    for name in needs.to_add(table, declared, "crewrt"):
        table[name] = source if name == "crewrt" else "*"
    if not needs.crewai:
        for name in theirs:
            del table[name]


def _source(needs: Needs, origin: Origin, is_pipfile: bool, needs_marker: bool) -> InlineTable:
    """Where crewrt comes from, as Poetry or Pipenv has it."""
    source = tomlkit.inline_table()
    if origin.commit:
        source.update({"git": origin.url, "ref" if is_pipfile else "rev": origin.commit})
    elif origin.url.startswith("file:"):
        source["path"] = url2pathname(urlsplit(origin.url).path)
    else:
        source["file" if is_pipfile else "url"] = origin.url
    if needs.extras:
        source["extras"] = needs.extras
    if needs_marker:
        source["python"] = ">=3.11"
    return source


def _allow_addresses(document: Table) -> None:
    """Hatchling, which builds CrewAI's scaffolds, refuses a requirement with an address unless told not to."""
    if "hatchling.build" not in _at(document, "build-system.build-backend"):
        return
    table = document
    for name in ("tool", "hatch", "metadata"):
        if name not in table:
            is_inline = isinstance(table, InlineTable)
            table[name] = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=name != "metadata")
        table = table[name]
    table["allow-direct-references"] = True
