"""Reading a table as people and spreadsheets save it: finding the delimiter and the header, then the rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from itertools import chain, islice
from typing import NamedTuple

from crewrt.documents.headers import could_be_names, is_caption, is_data, is_units, named_numbers
from crewrt.errors import InputError

_DELIMITERS = (",", ";", "\t", "|")
_NO_DELIMITER = "\x1f"  # in a file of one column, commas and semicolons are part of the values
_DECLARED = re.compile(r'sep=([^\w\n"])[^\w\n]*$', re.IGNORECASE | re.MULTILINE)  # Excel's way of naming it
_SAMPLE_CHARS = 2**20
_SAMPLE_ROWS = 1000
_HEADER_WITHIN = 50  # rows
_TITLES_WITHIN = 12  # rows
_ROWS_TO_JUDGE_BY = 20
_MAX_CELL_CHARS = 256 * 2**20


class TableRow(NamedTuple):
    """The cells of a row, and the line of the file on which it starts."""

    line: int
    cells: list[str]
    follows_blank: bool = False


class Table(NamedTuple):
    """A table without its blank rows and its repeated headers."""

    titles: list[TableRow]
    """What is above the header."""
    header: TableRow
    rows: Iterator[TableRow]
    units: TableRow | None = None
    """The row below the header, if it gives units. It is not among `rows`."""


class _Layout(NamedTuple):
    delimiter: str
    header_line: int


def read_table(text: str, name: str, *, strict: bool, count_known: Callable[[list[str]], int] | None = None) -> Table:
    """Find the table in a file's text.

    Args:
        text: The file's content, with plain line ends.
        name: What to call the file in an error.
        strict: Keep values as typed, and raise `InputError` on reaching a row with a misplaced quote.
            Otherwise such a row is read as well as it can be, and spaces before a value are dropped.
        count_known: Says how many of a row's cells are column names that the caller expects. The row with
            the most is the header. If no row has any, the header is found from the table's shape, and may
            leave its last columns unnamed.
    """
    delimiters: tuple[str, ...] = _DELIMITERS
    if declared := _DECLARED.match(text):
        delimiters = (declared[1],)
        text = text[declared.end() :]  # the line end stays, so that lines keep their numbers

    layout = None
    if count_known:
        layout = _layout_by_names(text, delimiters, count_known)
    delimiter, header_line = layout or _layout_by_shape(text, delimiters, unnamed_columns=count_known is not None)

    # Titles are read apart from the table, so that a stray quote in one is no error.
    *above, body = text.split("\n", header_line - 1)
    titles = list(_parse("\n".join(above), name, delimiter))
    body = "\n" * len(above) + body

    if not strict and '"' in body:
        body = _without_open_quotes(body, delimiter)
    padded = _has_padded_header(body, name, delimiter)
    rows = _parse(body, name, delimiter, skip_spaces=padded or not strict, strict=strict)
    header = next(rows, TableRow(header_line, []))
    return _table(titles, header, _data_rows(rows, header, padded))


def find_table(rows: list[TableRow], count_known: Callable[[list[str]], int] | None = None) -> Table:
    """`read_table`, for the rows of a sheet."""
    if not rows:
        return Table([], TableRow(1, []), iter(()))
    header = None
    if count_known:
        best = max(rows[:_HEADER_WITHIN], key=lambda row: (count_known(row.cells), _filled(row.cells) > 1))
        if count_known(best.cells):
            header = best
    header = header or _header_by_shape(rows[:_SAMPLE_ROWS], unnamed_columns=count_known is not None)
    at = rows.index(header)
    return _table(rows[:at], header, _data_rows(iter(rows[at + 1 :]), header, padded=False))


def _table(titles: list[TableRow], header: TableRow, rows: Iterator[TableRow]) -> Table:
    first = list(islice(rows, _ROWS_TO_JUDGE_BY))
    if first and is_units(first[0].cells, [row.cells for row in first[1:]]):
        return Table(titles, header, chain(first[1:], rows), units=first[0])
    return Table(titles, header, chain(first, rows))


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last one that is filled, each on one line and with single spaces."""
    cells = [" ".join(cell.split()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _layout_by_names(text: str, delimiters: tuple[str, ...], count_known: Callable[[list[str]], int]) -> _Layout | None:
    """The layout in which one row names the most expected columns. Of equals, the widest wins, then the first."""
    best = None
    best_score = (0, 0, False, 0)
    for delimiter in dict.fromkeys((_NO_DELIMITER, *delimiters, *_DELIMITERS)):
        for line, cells, _ in _sample(text, delimiter, _HEADER_WITHIN):
            known = count_known(cells)
            score = (known, len(cells), _filled(cells) > 1, -line)  # a padded title is wide too, but fills one cell
            if known and score > best_score:
                best = _Layout(delimiter, line)
                best_score = score
    return best


def _layout_by_shape(text: str, delimiters: tuple[str, ...], *, unnamed_columns: bool) -> _Layout:
    """The delimiter that gives the most rows of one width, and the first row that is as wide as those.

    A header whose last columns have no name has the same shape as a padded title of several cells.
    With `unnamed_columns`, such a row is the header, so that the first row of data is never lost.
    """
    samples = {delimiter: _sample(text, delimiter, _SAMPLE_ROWS) for delimiter in delimiters}
    delimiter = max(samples, key=lambda each: _usual_width(samples[each]))
    rows = samples[delimiter]
    if not rows:
        return _Layout(delimiter, 1)
    if _is_one_column(rows):
        return _Layout(_NO_DELIMITER, rows[0].line)
    lines = text[:_SAMPLE_CHARS].split("\n")
    # In a sentence a space follows each comma. Between cells, one does so either on every line or on none.
    prose = {row.line for row in rows[:_TITLES_WITHIN] if _is_spaced(lines[row.line - 1], delimiter)}
    return _Layout(delimiter, _header_by_shape(rows, unnamed_columns=unnamed_columns, prose=prose).line)


def _is_spaced(line: str, delimiter: str) -> bool:
    return line.count(delimiter) == line.count(f"{delimiter} ")


def _header_by_shape(rows: list[TableRow], *, unnamed_columns: bool, prose: Container[int] = ()) -> TableRow:
    """The first row of the usual width, unless it is a title that happens to be so wide.

    `prose` has the numbers of the lines that are punctuated as sentences are.
    """
    usual = _usual_width(rows)
    if not any(len(row.cells) > 1 for row in rows[len(rows) // 2 :]) and usual.rows * 2 < len(rows):
        return rows[0]
    first = next(at for at, row in enumerate(rows) if _is_full_width(row.cells, usual.cells, unnamed_columns))
    top, *rest = rows[first : first + 2]
    if rest and not rest[0].follows_blank and _is_header_of(top, rest[0]) and top.line not in prose:
        return top
    for at in range(first + 1, min(len(rows) - 1, _TITLES_WITHIN)):
        above, row, below = rows[first:at], rows[at], rows[at + 1 : at + _ROWS_TO_JUDGE_BY]
        names = trimmed(row.cells)
        if len(names) < usual.cells or not could_be_names(names) or names == trimmed(rows[first].cells):
            continue
        if all(title.line in prose for title in above) and not any(each.line in prose for each in (row, below[0])):
            return row
        is_set_apart = row.follows_blank and not below[-1].follows_blank and len(below) >= len(above)
        is_below_captions = all(is_caption(trimmed(title.cells)) for title in above)
        names_numbers = bool(named_numbers(names, [each.cells for each in below]))
        if is_set_apart + is_below_captions + names_numbers >= 2:  # any one of these signs is common in plain data
            return row
    is_first_data = is_data(top.cells, [row.cells for row in rows[first + 1 : first + _ROWS_TO_JUDGE_BY]])
    if is_first_data and first > 0 and could_be_names(trimmed(rows[first - 1].cells)):
        return rows[first - 1]  # a header that leaves its last columns unnamed
    return top


def _is_header_of(row: TableRow, below: TableRow) -> bool:
    names = trimmed(row.cells)
    return not is_caption(names) and bool(named_numbers(names, [below.cells]))


def _is_full_width(cells: list[str], width: int, unnamed_columns: bool) -> bool:
    if unnamed_columns and _filled(cells) > 1:
        return len(cells) >= width
    return len(trimmed(cells)) >= width


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


class _Width(NamedTuple):
    rows: int
    cells: int


def _usual_width(rows: list[TableRow]) -> _Width:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(trimmed(row.cells)) for row in rows)
    for cells, count in widths.most_common():
        if cells > 1:
            return _Width(count, cells)
    return _Width(0, 1)


def _is_one_column(rows: list[TableRow]) -> bool:
    """Whether the delimiter is only punctuation in some of the values."""
    split = [len(row.cells) > 1 for row in rows]
    if split[0] or sum(split) * 2 > len(split):
        return False
    # A short table can have as many titles as rows.
    lower_half = split[len(split) // 2 :]
    return len(split) < 4 or not all(lower_half)


def _without_open_quotes(text: str, delimiter: str) -> str:
    """A quote that opens a value and is never closed would take the rows below into that value."""
    lines = io.StringIO(text).readlines()
    gaps = text.lstrip("\n").partition("\n")[0].count(delimiter)  # the header's
    start = 0
    while start < len(lines):
        first = start
        rest = (lines[at] for at in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for _ in reader:
                start = first + reader.line_num
        except csv.Error:
            are_rows = all(line.count(delimiter) >= gaps for line in lines[start : start + 2] if line.strip())
            if are_rows and lines[start].count('"') % 2:
                cells = lines[start].rstrip("\n").split(delimiter)
                lines[start] = delimiter.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
            start += 1
    return "".join(lines)


def _has_padded_header(body: str, name: str, delimiter: str) -> bool:
    """Whether spaces follow the header's delimiters. Those around the values are then layout too."""
    for header in _parse(body, name, delimiter, skip_spaces=False):
        return any(cell.startswith(" ") for cell in header.cells[1:])
    return False


def _data_rows(rows: Iterator[TableRow], header: TableRow, padded: bool) -> Iterator[TableRow]:
    names = trimmed(header.cells)
    for row in rows:
        if trimmed(row.cells) == names:
            continue
        if padded:
            row = row._replace(cells=[cell.rstrip(" ") for cell in row.cells])
        yield row


def _sample(text: str, delimiter: str, count: int) -> list[TableRow]:
    return list(islice(_parse(text[:_SAMPLE_CHARS], "the table", delimiter), count))


def _parse(
    text: str, name: str, delimiter: str, *, skip_spaces: bool = True, strict: bool = False
) -> Iterator[TableRow]:
    """The rows that are not blank."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=skip_spaces, strict=strict)
    line = 1
    follows_blank = False
    try:
        for cells in reader:
            is_filled = any(map(str.strip, cells))
            if is_filled:
                yield TableRow(line, cells, follows_blank)
            follows_blank = not is_filled
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"Line {line} of {name} has a quote that is not closed, or text after a closing one. "
            'Put the whole value in quotes, and write a quote inside it as "".'
        ) from None
