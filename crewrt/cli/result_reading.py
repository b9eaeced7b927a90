"""Finding the results in a file that people, editors and spreadsheets may have saved again."""

import codecs
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic_core import from_json

from crewrt.cli.ledger import Result
from crewrt.cli.result_tables import LAST_COLUMNS, Cell
from crewrt.documents.formats import format_by_content
from crewrt.documents.tables import read_table
from crewrt.documents.workbooks import read_sheets
from crewrt.errors import InputError
from crewrt.store.base import batch_of

_OPENINGS = ('{"line":', '[\n{"line":', "line,", "line\t")
_ROW_ID = re.compile(r"\b([0-9a-f]{10})-[0-9a-f]{16}\b")


@dataclass(slots=True)
class Found:
    kind: str = ""
    """What the file is, whatever its name: "lines", "array", "text table", "workbook", or nothing that is known."""
    results: list[Result] = field(default_factory=list)
    batch_id: str | None = None
    is_ours: bool = True
    """False if nothing in it looks like a batch's results."""
    is_damaged: bool = False
    """It holds more than its results, leaving aside a last line that was cut short."""


def read_results(data: bytes, name: str) -> Found:
    if data.startswith(b"PK"):
        sheets = _sheets(data, name)
        found = next(filter(None, (_in_table("workbook", rows) for rows in sheets)), None)
        found = found or Found(is_ours=False, is_damaged=not sheets)
    else:
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
        found = _in_json(text) or _in_text_table(text, name) or _in_remains(text)
        found.is_damaged |= is_wide and found.kind == "lines"  # lines cannot be added to it
    if found.results:
        found.batch_id = batch_of(found.results[-1]["run_id"])
    return found


def _sheets(data: bytes, name: str) -> list[list[list[Cell]]]:
    """Each sheet's rows. There are none if `data` is no workbook, or a damaged one."""
    with suppress(InputError):
        if format_by_content(data, name) == "xlsx":
            return [list(sheet.values.values()) for sheet in read_sheets(data, name, "xlsx")]
    return []


def _is_result(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("run_id"), str) and bool(batch_of(value["run_id"]))


def _in_json(text: str) -> Found | None:
    is_array = text.lstrip().startswith("[")
    if is_array:
        with suppress(ValueError):
            if all(map(_is_result, values := from_json(text))):
                return Found("array", values)
    found = Found("lines", is_damaged=is_array)
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        value = None
        with suppress(ValueError):
            value = from_json(line.strip(" \t,\ufeff"))
        if isinstance(value, dict) and _is_result(value):
            found.results.append(value)
        elif line.strip() and not (number == len(lines) and value is None and _is_opening(line)):
            found.is_damaged = True
    return found if found.results else None


def _in_text_table(text: str, name: str) -> Found | None:
    with suppress(InputError):
        table = read_table(text, name, strict=False, count_known=lambda cells: _names(cells).count("run_id"))
        return _in_table("text table", [table.header.cells, *(row.cells for row in table.rows)])
    return None


def _in_table(kind: str, rows: Iterable[Sequence[Cell]]) -> Found | None:
    rows = iter(rows)
    header = next((names for names in map(_names, rows) if "run_id" in names), None)
    if header is None:
        return None
    found = Found(kind)
    for row in rows:
        cells = {name: cell for name, cell in zip(header, row, strict=False) if name}
        if _is_result(cells):
            found.results.append({"run_id": cells["run_id"], "crew": cells.get("crew"), "cells": cells})
    return found if found.results or "raw" in header else None


def _names(cells: Sequence[Cell]) -> list[str]:
    """A header's names, with the table's own as they were written: `run_id` for `Run ID`."""
    own = {name.replace("_", ""): name for name in ("line", *LAST_COLUMNS)}
    names = [str(cell or "").strip() for cell in cells]
    respelt = [own.get(re.sub(r"[\s_-]", "", name).lower(), name) for name in names]
    return [name if new in names else new for name, new in zip(names, respelt, strict=True)]


def _in_remains(text: str) -> Found:
    """A file with no whole result: it is blank, cut short, mangled, or something else altogether."""
    if not text.strip():
        return Found()
    row_id = _ROW_ID.search(text)
    is_cut = _is_opening(text) and "\n" not in text.lstrip("[\n")
    with suppress(ValueError):
        from_json(text)
        is_cut = False
    return Found(batch_id=row_id[1] if row_id else None, is_ours=bool(row_id) or is_cut, is_damaged=True)


def _is_opening(text: str) -> bool:
    return any(opening.startswith(text[: len(opening)]) for opening in _OPENINGS)
