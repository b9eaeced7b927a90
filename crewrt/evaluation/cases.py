"""Cases: rows whose columns are a run's inputs, and the checks on that run."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from crewrt.definitions.runnable import Runnable
from crewrt.documents.files import File
from crewrt.errors import InputError
from crewrt.evaluation.fields import check_paths
from crewrt.evaluation.matching import as_number
from crewrt.figures import brief
from crewrt.journal.places import digest
from crewrt.rows.reading import Row, Say, input_names, read_rows
from crewrt.rows.wanted import Wanted, folded
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.text import as_text
from crewrt.validation import as_list, nearest

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_COLUMNS = ("expected", "criteria", "must_call", "must_not_call", "max_cost", "max_seconds")
_SPELLINGS = {folded(name): name for name in _COLUMNS} | {"criterion": "criteria", "expectedtools": "must_call"}
_SPELLINGS |= dict.fromkeys(("expectedoutput", "expectedanswer", "expectedresult"), "expected")
_LABELS = ("case", "name", "id")


@dataclass(slots=True)
class Checks:
    """What a case's run must meet. Each is a column, or an option that holds for every case."""

    expected: list[str] = field(default_factory=list)
    """Texts that must each appear in the answer."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The values that fields of a typed output must have, by each field's path."""
    criteria: list[str] = field(default_factory=list)
    """What a judge must find true of the answer."""
    must_call: list[str] = field(default_factory=list)
    """The tools or steps that the run must call."""
    must_not_call: list[str] = field(default_factory=list)
    """The tools or steps that it must not call."""
    max_cost: float | None = None
    """The most that the run may cost, in US dollars."""
    max_seconds: float | None = None
    """The most seconds that it may take."""

    def as_columns(self) -> dict[str, Any]:
        """Those that are set."""
        columns = {name: value for name in _COLUMNS if (value := getattr(self, name)) not in (None, [])}
        return columns | {f"expected.{path}": value for path, value in self.fields.items()}


@dataclass(slots=True)
class Case:
    """One case of an evaluation. A check of your own can take it as its second argument, after the output."""

    name: str
    """Its `case`, `name` or `id` column, or else the start of its inputs."""
    line: int
    """Its row's number in the source of the cases."""
    inputs: dict[str, Any]
    """What its runs are given."""
    columns: dict[str, Any]
    """The whole row, as it was read."""
    checks: Checks
    """What its runs must meet."""
    key: str
    """A digest of the row's own inputs, by which another evaluation knows the case."""

    def __getitem__(self, column: str) -> Any:
        return self.columns[column]


def read_cases(
    target: Runnable,
    source: Source,
    shared: Mapping[str, Any],
    common: Checks,
    say: Say,
    *,
    encoding: str | None = None,
    has_functions: bool = False,
) -> list[Case]:
    """Any fault is raised before a case has run. This blocks.

    Args:
        shared: The inputs under each row's own.
        common: The checks that every case has.
        has_functions: Whether the user's own checks may read further `expected_...` columns.
    """
    wanted = replace(Wanted.of(target, shared), is_extra=lambda name: _check_in(name) is not None)
    for name in wanted.required:
        if _is_expectation(name):
            raise InputError(
                f"The {target.kind} needs an input {name!r}, but that column holds the right answer, and is never "
                "given to a run. Rename the input."
            )
    if isinstance(source, str | os.PathLike):
        where, rows = f"Line {{}} of {source}", read_rows(Path(source), wanted, say, encoding=encoding)
    else:
        where, rows = "Case {}", list(_given_rows(source, wanted))
    names = dict.fromkeys(name for row in rows for name in row.values)
    roles = {name: _role(name, wanted, has_functions) for name in names}
    cases = [_case(row, where, roles, wanted, shared, common) for row in rows]
    check_paths(target, dict.fromkeys(path for case in cases for path in case.checks.fields))
    if not (has_functions or any(case.checks.as_columns() for case in cases)):
        raise InputError(
            f"No case has a check, so every answer would pass (the columns are: {', '.join(names)}). Put what the "
            "answer must hold in a column named 'expected'. To see only that the runs finish, set a limit on time."
        )
    return cases


def _given_rows(source: Iterable[Mapping[str, Any]], wanted: Wanted) -> Iterator[Row]:
    rows = list(source) if isinstance(source, Iterable) and not isinstance(source, Mapping) else []
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise InputError("The cases are a file's path, or a list with a dict for each case. There must be one or more.")
    spelt: dict[tuple[str, ...], list[str]] = {}
    for number, row in enumerate(rows, 1):
        if (keys := tuple(map(str, row))) not in spelt:
            spelt[keys] = input_names(f"case {number}", list(keys), wanted)
        yield Row(number, dict(zip(spelt[keys], row.values(), strict=True)))


@lru_cache(maxsize=1024)
def _check_in(column: str) -> str | None:
    """The check that a column is for: one of `_COLUMNS`, or a field's path after a dot."""
    head, dot, path = column.partition(".")
    check = _SPELLINGS.get(folded(head))
    if dot:
        return "." + ".".join(map(str.strip, path.split("."))) if check == "expected" and path.strip() else None
    return check


def _is_expectation(column: str) -> bool:
    check = _check_in(column) or ""
    return check == "expected" or check.startswith(".")


def _role(column: str, wanted: Wanted, has_functions: bool) -> str:
    """A check, or else "input" or "note"."""
    if column in wanted.names and not _is_expectation(column):
        return "input"
    if check := _check_in(column):
        return check
    head, dot, path = column.partition(".")
    meant = nearest(folded(head), map(folded, _COLUMNS))
    if meant and abs(len(meant) - len(folded(head))) <= 1:  # expected_age is no slip for expected
        raise InputError(f"There is no check {column!r}. Did you mean {_SPELLINGS[meant] + dot + path!r}?")
    if folded(column).startswith("expect"):
        if has_functions:
            return "note"
        rest = re.sub(r"(?i)^\s*expect(ed|s)?[\s_:-]*", "", column)
        raise InputError(
            f"There is no check {column!r}. For a field of typed output, write 'expected.{rest or 'FIELD'}'. "
            f"The other checks are: {', '.join(_COLUMNS)}."
        )
    return "input" if wanted.open or column.endswith("trigger_payload") else "note"


def _case(
    row: Row, where: str, roles: Mapping[str, str], wanted: Wanted, shared: Mapping[str, Any], common: Checks
) -> Case:
    checks = Checks([], {}, [*common.criteria], [*common.must_call], [*common.must_not_call])
    checks.max_cost, checks.max_seconds = common.max_cost, common.max_seconds
    own, columns = {}, dict(row.values)
    for column, value in row.values.items():
        role = roles[column]
        if role == "input" or (role == "note" and isinstance(value, File)):
            own[column] = value
        elif role != "note":
            columns.setdefault(f"expected{role}" if role.startswith(".") else role, value)
            if not _is_blank(value):
                _add_check(checks, role, value, where.replace("{}", str(row.line), 1))
    plain = PlainInputs(own)
    texts = {name: str(value) for name, value in (plain.data or {}).items()}
    labels = {folded(name): value for name, value in row.values.items() if name not in wanted.names}
    label = next((labels[name] for name in _LABELS if not _is_blank(labels.get(name))), None)
    name = brief(", ".join(map(str, own.values())) if label is None else label, 60) or f"case {row.line}"
    key = digest(sorted((name, " ".join(text.split())) for name, text in texts.items()), plain.contents())
    return Case(name, row.line, {**shared, **wanted.convert(own)}, columns, checks, key)


def _is_blank(value: Any) -> bool:
    """pandas has NaN for an empty cell."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or (isinstance(value, str) and not value.strip())


def _add_check(checks: Checks, check: str, value: Any, where: str) -> None:
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, tuple | set):
        value = list(value)
    if check.startswith(".") or (check == "expected" and isinstance(value, Mapping)):
        _add_fields(checks.fields, check.partition(".")[2], value)
    elif check in ("expected", "criteria"):
        items = value if isinstance(value, list) else [value]
        getattr(checks, check).extend(as_text(item).strip() for item in items if not _is_blank(item))
    elif check in ("must_call", "must_not_call"):
        getattr(checks, check).extend(tool_names(value))
    else:
        setattr(checks, check, as_limit(value, f"{where}: {check}"))


def _add_fields(fields: dict[str, Any], path: str, value: Any) -> None:
    if isinstance(value, Mapping) and value:
        for name, item in value.items():
            _add_fields(fields, f"{path}.{name}".removeprefix("."), item)
    elif path:
        fields[path] = value


def tool_names(given: Any) -> list[str]:
    """From tools, their names, or texts that list names."""
    texts = [str(getattr(item, "name", None) or getattr(item, "__name__", item)) for item in as_list(given)]
    names = (name.strip(" []'\"") for text in texts for name in re.split("[,;\n]", text))
    return [name for name in names if name]


def as_limit(value: Any, what: str) -> float:
    number = as_number(re.sub(r"\s*(s|secs?|seconds?)\s*$", "", str(value)))
    if number is None or number < 0:
        raise InputError(f"{what} must be a number, 0 or more, not {value!r:.60}.")
    return float(number)
