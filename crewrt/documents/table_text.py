"""A table as lines that each make sense alone."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from crewrt.documents.formats import Format
from crewrt.documents.headers import could_be_names, is_data, is_number, named_numbers, number_columns
from crewrt.documents.pieces import Location, Piece
from crewrt.documents.tables import Table, TableRow, find_table, read_table, trimmed
from crewrt.documents.workbooks import read_sheets

_LONG_CELL = 2000
_PART = re.compile(r".{1,600}(?: |$)|.{1,600}")
_KEY_CHARS = 200
_ROWS_TO_JUDGE_BY = 20
_SHORT_GRID = 500  # characters: a table this small is likely to stay in one passage with its first row


def csv_pieces(text: str, name: str) -> Iterator[Piece]:
    return _pieces(read_table(text, name, strict=False), None)


def workbook_pieces(data: bytes, name: str, kind: Format) -> Iterator[Piece]:
    for sheet in read_sheets(data, name, kind, with_currency=True):
        yield from _pieces(find_table(sheet.rows()), sheet.name)


def grid_lines(grid: list[list[str]]) -> list[str]:
    """A table within a page or a slide. A long one has its first row's names on every line."""
    rows = [cells for cells in map(trimmed, grid) if cells]
    lines = [" | ".join(cells) for cells in rows]
    if sum(map(len, lines)) <= _SHORT_GRID or not _names_columns(rows[0], rows[1:]):
        return lines
    return [lines[0], *("; ".join(_labelled(rows[0], cells)) for cells in rows[1:])]


def _names_columns(first: list[str], below: list[list[str]]) -> bool:
    if len(set(first)) < len(first) or any(cell.endswith(":") for cell in first):
        return False
    if len(first) == 2:  # as likely a list of labels and values, as in a form
        return bool(named_numbers(first, below))
    return could_be_names(first)


def _pieces(table: Table, sheet: str | None) -> Iterator[Piece]:
    """The titles, then a piece for each row, such as `item: mug; price (EUR): 6`."""
    for title in table.titles:
        yield Piece(" ".join(filter(None, trimmed(title.cells))), Location(sheet=sheet, row=title.line))
    labels = _labels(table)
    rows = list(table.rows)
    if is_data(table.header.cells, [row.cells for row in rows[:_ROWS_TO_JUDGE_BY]]):  # there is no header
        labels, rows = [], [table.header, *rows]
    if not rows:
        yield Piece("; ".join(labels), Location(sheet=sheet, row=table.header.line))
    is_set_apart = False
    for index, row in enumerate(rows):
        cells, location = trimmed(row.cells), Location(sheet=sheet, row=row.line)
        is_set_apart |= row.follows_blank
        if is_set_apart and len(cells) == 1 and len(labels) > 1:  # a note, or the title of what follows
            yield Piece(cells[0], location)
            continue
        if is_set_apart and _starts_table(cells, labels, rows[max(index - 4, 0) : index], rows[index + 1 : index + 4]):
            labels = cells
            yield Piece("; ".join(cells), location)
        else:
            for line in _lines(labels, cells):
                yield Piece(line, location)
        is_set_apart = False


def _labels(table: Table) -> list[str]:
    units = trimmed(table.units.cells) if table.units else []
    labels = []
    for name, unit in zip_longest(_names(table), units, fillvalue=""):
        unit = unit.strip("()[]-– ")
        if unit and unit.lower().rstrip("s:") != "unit":
            name = f"{name} ({unit})".lstrip()
        labels.append(name)
    return labels


def _names(table: Table) -> list[str]:
    """The header's. Those that it repeats are told apart by the groups in the row above, such as `2031 Q1`."""
    names = trimmed(table.header.cells)
    groups = next((trimmed(row.cells) for row in table.titles if row.line == table.header.line - 1), [])
    if len(groups) < 2 or len(set(names)) == len(names):
        return names
    group = ""
    for column, name in enumerate(names):
        if column < len(groups) and groups[column]:
            group = groups[column]
        if name != group:
            names[column] = f"{group} {name}".strip()
    return names


def _starts_table(cells: list[str], labels: list[str], above: list[TableRow], below: list[TableRow]) -> bool:
    """Whether a row after a gap is the header of another table. One word in place of a number is too little."""
    if not below or below[0].follows_blank or any(map(is_number, cells)):
        return False
    named = named_numbers(cells, [row.cells for row in below])
    if len(named) > 1 or (above and named - number_columns([row.cells for row in above])):
        return True
    return bool(named) and len(trimmed(below[0].cells)) == len(cells) != len(labels)


def _lines(labels: list[str], cells: list[str]) -> Iterator[str]:
    """The row's line. A very long cell has lines of its own, which each say what row and column they are of."""
    if max(map(len, cells)) <= _LONG_CELL:
        yield "; ".join(_labelled(labels, cells))
        return
    short = "; ".join(_labelled(labels, [cell if len(cell) <= _LONG_CELL else "" for cell in cells]))
    yield short
    key = short if len(short) <= _KEY_CHARS else f"{short[:_KEY_CHARS]}…"
    for label, cell in zip_longest(labels, cells, fillvalue=""):
        if len(cell) > _LONG_CELL:
            for part in _PART.findall(cell):
                yield "; ".join(filter(None, [key, *_labelled([label], [part.strip()])]))


def _labelled(labels: list[str], cells: list[str]) -> list[str]:
    parts = []
    for label, cell in zip_longest(labels, cells):
        if label and cell:
            parts.append(f"{label}: {cell}")
        elif cell:
            parts.append(cell)
    return parts
