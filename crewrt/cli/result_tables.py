"""Results as a table, in CSV or a workbook, in which no text is a formula."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import to_json

from crewrt.cli.ledger import Result

Cell = str | int | float | bool | None
Table = list[list[Cell]]

MAX_SHEET_ROWS = 2**20 - 1
LAST_COLUMNS = ("raw", "total_tokens", "cost", "crew", "run_id")  # the id is last, so a row that has it is whole

_MAX_CELL = 32_767  # UTF-16 code units
_MAX_EXACT = 10**15
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SIGNS = "[-=+@－＝＋＠]"
_FORMULA = re.compile(rf"[\t\r]|[\s\ufeff\u200b]*{_SIGNS}")
# A spreadsheet that expects another delimiter starts cells in the middle of a text.
_INNER_FORMULA = re.compile(rf'(?<=[,;\t\r\n])(?="?{_SIGNS}[\w.+*/=-]*[(|])')
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")


def as_table(results: Sequence[Result]) -> Table:
    """A header, and a row for each result: its line, inputs, typed fields, text and figures."""
    own = ("line", *LAST_COLUMNS)
    inputs = {name: None for result in results for name in result.get("inputs") or ()}
    input_columns = {name: _free_name(name, "input", own) for name in inputs}
    fields = {name: None for result in results for name in _fields(result)}
    taken = (*own, *input_columns.values())
    field_columns = {name: _free_name(name, "output", taken) for name in fields}
    rows = []
    for result in results:
        row = dict(result.get("cells") or {})
        row.update((input_columns[name], value) for name, value in (result.get("inputs") or {}).items())
        row.update((field_columns[name], value) for name, value in _fields(result).items())
        row.update((name, result[name]) for name in own if name in result)
        if usage := result.get("token_usage"):
            row["total_tokens"] = usage.get("total_tokens")
        rows.append(row)
    middle = [*input_columns.values(), *field_columns.values(), *(name for row in rows for name in row)]
    header = ["line", *(name for name in dict.fromkeys(middle) if name not in own), *LAST_COLUMNS]
    return [[_cell(name) for name in header], *([_cell(row.get(name)) for name in header] for row in rows)]


def _fields(result: Result) -> dict[str, Any]:
    value = result.get("pydantic") or result.get("json_dict")
    return value if isinstance(value, dict) else {}


def _free_name(name: str, kind: str, taken: Sequence[str]) -> str:
    while name in taken:
        name = f"{kind}.{name}"
    return name


def _cell(value: Any) -> Cell:
    if isinstance(value, dict | list):
        value = to_json(value).decode()
    if isinstance(value, str):
        return _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], value)
    cell: Cell = value
    return cell


def as_csv(table: Table, delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([_defused(cell) for cell in row] for row in table)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes a local encoding


def _defused(cell: Cell) -> Cell:
    if not isinstance(cell, str) or _NEGATIVE.fullmatch(cell):
        return cell
    if _FORMULA.match(cell):
        cell = f"'{cell}"
    return _INNER_FORMULA.sub("'", cell)


def as_workbook(table: Table) -> bytes:
    from openpyxl import Workbook  # type: ignore[import-untyped]
    from openpyxl.cell import WriteOnlyCell  # type: ignore[import-untyped]

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"

    def typed(value: Cell) -> object:
        if isinstance(value, int) and abs(value) >= _MAX_EXACT:
            return str(value)
        if not (isinstance(value, str) and value.startswith(("=", "#"))):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # in place of a formula or an error value
        return cell

    for row in _within_cell_limit(table):
        sheet.append([typed(value) for value in row])
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def _within_cell_limit(table: Table) -> Iterator[list[Cell]]:
    """A text that is too long for its cell goes on in columns of its own: `raw (2)`, `raw (3)`."""
    header, *rows = table
    split = [[_pieces(cell) for cell in row] for row in rows]
    widths = [max((len(row[index]) for row in split), default=1) for index in range(len(header))]
    names: list[Cell] = []
    for name, width in zip(header, widths, strict=True):
        names += [name, *(f"{name} ({number})" for number in range(2, width + 1))]
    yield names
    for row in split:
        cells: list[Cell] = []
        for pieces, width in zip(row, widths, strict=True):
            cells += [*pieces, *[None] * (width - len(pieces))]
        yield cells


def _pieces(cell: Cell) -> list[Cell]:
    if not isinstance(cell, str) or len(cell.encode("utf-16-le")) <= 2 * _MAX_CELL:
        return [cell]
    size = _MAX_CELL if max(cell) <= "\uffff" else _MAX_CELL // 2
    return [cell[start : start + size] for start in range(0, len(cell), size)]
