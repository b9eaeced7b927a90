"""The sheets of a workbook, with the values that were saved in it. No formula is worked out."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, time, timedelta
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZipFile

from crewrt.documents import limits
from crewrt.documents.formats import Format, failures_explained
from crewrt.documents.tables import TableRow

Value = str | int | float | None
"""A date, a percentage or a number with leading zeros is text, since its number alone would mislead."""

_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^]]*]')
_PADDED = re.compile(r"0[0\\ -]*0")
_CURRENCY = re.compile(r"\[\$([^]-]+)|(?<![\[_])([A-Z]{0,2}[$€£¥₹₩₽₺])")  # in [$-409] the sign only marks a locale
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_UNSAVED = re.compile(rb"(</(\w+:)?f>|<(\w+:)?f [^<>]*/>)\s*(</(\w+:)?c>|<(\w+:)?v ?/>|<(\w+:)?v></)")
_FORMULA_VALUE = re.compile(rb"(?:</f>|<f [^<>]*/>)<v>([^<]*)")


class UnsavedFormula(str):
    """A formula with no saved value, as in a workbook that a program wrote and no spreadsheet has opened."""


class Sheet(NamedTuple):
    name: str
    is_hidden: bool
    values: dict[int, list[Value]]
    """The rows that are not empty, by number."""

    def rows(self) -> list[TableRow]:
        """Those rows as text, without the empty columns on their left."""
        texts = {number: [_text(value) for value in row] for number, row in self.values.items()}
        texts = {number: row for number, row in texts.items() if any(map(str.strip, row))}
        margin = min((next(at for at, cell in enumerate(row) if cell.strip()) for row in texts.values()), default=0)
        return [TableRow(number, row[margin:], number - 1 not in texts) for number, row in texts.items()]


class _Tally:
    """Counts cells as they are read, the empty ones before a row's last too."""

    def __init__(self, name: str) -> None:
        self.name, self.cells = name, 0

    def add(self, cells: int) -> None:
        self.cells += cells
        if self.cells > limits.MAX_CELLS:
            raise limits.over_limit(self.name, f"{limits.MAX_CELLS:,} cells")


def read_sheets(data: bytes, name: str, kind: Format, *, with_currency: bool = False) -> list[Sheet]:
    """Every sheet. `kind` is from `format_by_content`, which has checked the limits on unpacking.

    With `with_currency`, an amount of money in an .xlsx file is a text such as `5 €`.
    """
    with failures_explained(name):
        if kind == "xlsx":
            return list(_xlsx_sheets(data, _Tally(name), with_currency))
        if kind == "ods":
            _count_ods_cells(data, _Tally(name))
        return list(_other_sheets(data, kind, _Tally(name)))


def _xlsx_sheets(data: bytes, tally: _Tally, with_currency: bool) -> Iterator[Sheet]:
    """calamine is faster, but has neither number formats nor formulas, and takes room for every empty cell."""
    from openpyxl.utils import range_boundaries  # type: ignore[import-untyped]

    with closing(_workbook(data, saved_values=True)) as book:
        for sheet in book.worksheets:
            with sheet._get_source() as source:  # openpyxl's streaming mode has no other way to the merged cells
                markup = source.read()
            has_placeholders = _has_placeholders(data, markup)
            formulas = _formulas(data, sheet.title) if has_placeholders or _UNSAVED.search(markup) else {}
            values = {}
            for number, cells in _cells(sheet):
                tally.add(len(cells) or 1)
                row = [_shown(cell.value, cell, with_currency) for cell in cells]
                for column, formula in formulas.get(number, ()):
                    cell = cells[column]
                    if has_placeholders or (cell.value is None and cell.data_type == "n"):  # else it is an empty text
                        row[column] = formula
                while row and row[-1] is None:
                    row.pop()
                if row:
                    values[number] = row
            _fill_merged(values, (range_boundaries(area.decode()) for area in _MERGED.findall(markup)), tally)
            yield Sheet(sheet.title, sheet.sheet_state != "visible", values)


def _has_placeholders(data: bytes, sheet: bytes) -> bool:
    """XlsxWriter, and so pandas, saves a 0 for every formula, and asks the spreadsheet to work them out on opening."""
    if set(_FORMULA_VALUE.findall(sheet)) != {b"0"}:
        return False
    with ZipFile(BytesIO(data)) as archive:
        return "xl/workbook.xml" in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")


def _workbook(data: bytes, *, saved_values: bool) -> Any:
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    # It warns of styles and extensions that it would drop on saving, and nothing is saved here.
    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    return load_workbook(BytesIO(data), read_only=True, data_only=saved_values, keep_links=False)


def _cells(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some writers declare too few rows, and others a million
    return enumerate(sheet.iter_rows(), 1)


def _formulas(data: bytes, title: str) -> dict[int, list[tuple[int, UnsavedFormula]]]:
    found: dict[int, list[tuple[int, UnsavedFormula]]] = {}
    with closing(_workbook(data, saved_values=False)) as book:
        for number, cells in _cells(book[title]):
            for column, cell in enumerate(cells):
                if cell.data_type == "f":
                    found.setdefault(number, []).append(
                        (column, UnsavedFormula(getattr(cell.value, "text", cell.value)))
                    )
    return found


def _fill_merged(values: dict[int, list[Value]], areas: Iterable[tuple[int, int, int, int]], tally: _Tally) -> None:
    """A cell that is merged down several rows is a value of each. An area is its left, top, right and bottom."""
    for column, top, _, bottom in areas:
        tally.add(abs(bottom - top))
        if len(values.get(top, ())) < column:
            continue
        for number in filter(values.__contains__, range(top + 1, bottom + 1)):
            row = values[number]
            row += [None] * (column - len(row))
            row[column - 1] = values[top][column - 1]


def _count_ods_cells(data: bytes, tally: _Tally) -> None:
    """A short file can put one value a million rows down, and calamine fills the gap as soon as it opens the file."""
    from lxml.etree import QName, iterparse  # type: ignore[import-untyped]

    def repeats(element: Any, what: str) -> int:
        return int(element.get(f"{{{QName(element).namespace}}}number-{what}-repeated", 1))

    rows = height = width = 0
    with ZipFile(BytesIO(data)) as archive, archive.open("content.xml") as content:
        for _, element in iterparse(content, tag=("{*}table", "{*}table-row"), resolve_entities=False):
            if QName(element).localname == "table":
                tally.add(height * width)
                rows = height = width = 0
            else:
                rows += repeats(element, "rows")
                columns = 0
                for cell in element.iterchildren("{*}table-cell", "{*}covered-table-cell"):
                    columns += repeats(cell, "columns")
                    if len(cell) or any(key.endswith("}value-type") for key in cell.attrib):
                        height, width = rows, max(width, columns)
            element.clear()


def _other_sheets(data: bytes, kind: Format, tally: _Tally) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
        for about in book.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=kind == "xls")
            tally.add((sheet.total_height + 1) * (sheet.total_width + 1))
            rows: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            values = {number: [_shown(value) for value in row] for number, row in enumerate(rows, 1)}
            if kind == "xls":  # calamine has no merged cells for ODS
                merged = sheet.merged_cell_ranges
                _fill_merged(values, ((x + 1, y + 1, x2 + 1, y2 + 1) for (y, x), (y2, x2) in merged), tally)
            yield Sheet(about.name, about.visible != SheetVisibleEnum.Visible, values)


def _shown(value: object, cell: Any = None, with_currency: bool = False) -> Value:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float):
        return value if cell is None else _formatted(value, cell.number_format or "", with_currency)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, date | time):
        return str(value)
    return str(getattr(value, "value", value))  # calamine's error, such as #DIV/0!


def _formatted(number: float, pattern: str, with_currency: bool) -> Value:
    if pattern == "General":
        return number
    if with_currency and (currency := _CURRENCY.search(pattern)):
        return f"{_text(number)} {currency[1] or currency[2]}"
    if "%" in pattern and "%" in _LITERALS.sub("", pattern):
        return f"{number * 100:.13g}%"
    if _PADDED.fullmatch(pattern) and number >= 0 and number == int(number):  # a postcode or a part number
        digits = str(int(number)).zfill(pattern.count("0"))
        if len(digits) == pattern.count("0"):
            return pattern.replace("\\", "").replace("0", "{}").format(*digits)
    return number


def _text(value: Value) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # a spreadsheet's own precision, at which 0.1 + 0.2 is 0.3
    return str(value)
