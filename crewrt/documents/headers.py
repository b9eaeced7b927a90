"""Telling a table's header from the titles above it, and a row of units from the data below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

Cells = Sequence[str]

_NUMBER = re.compile(r"[\s(+\-−$€£¥<>~]*[.,]?\d[\d\s.,:/'’+\-TZeE]*[%)$€£¥\s]*")
_DATE_OR_TIME = re.compile(r"\d[-/:]\d|\d\.\d+\.\d")
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(
    r"\(.{1,30}\)|\[.{1,30}]|units?:?|[-–%‰$€£¥#]|°\s?[CF]?|USD|EUR|GBP|JPY|CHF|pcs|ppm|min|days?|years?|hours?|lbs?"
    r"|(kilo|centi|milli)?(gram|met(er|re)|lit(er|re)|second)s?|minutes?|degrees?|celsius|percent|euros?|dollars?"
    r"|oz|ft|in|mph|rpm|psi|bar|(?-i:[kMGcmµμn]?(g|m|l|L|s|h|t|W|Wh|V|A|K|J|N|Hz|Pa|B|mol)[²³23]?(/\w{1,4}[²³]?)?)",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(r"[(\[]?(n/?a|nan|none|null|unknown|missing|pending|tb[acd]|\?+|#.+|=.+)[)\]]?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    """Whether it is a number, an amount, a date or a time."""
    return len(cell) < 50 and _NUMBER.fullmatch(cell) is not None


def number_columns(rows: Sequence[Cells]) -> set[int]:
    """The columns in which most of the values are numbers."""
    balance: dict[int, int] = {}
    for cells in rows:
        for column, cell in enumerate(cells):
            if cell.strip():
                balance[column] = balance.get(column, 0) + (1 if is_number(cell) else -1)
    return {column for column, lead in balance.items() if lead > 0}


def could_be_names(cells: Cells) -> bool:
    """Whether these are words or a run of years, one in each column but perhaps the first."""
    names = [cell.strip() for cell in cells]
    if len(names) < 2 or not all(names[1:]):
        return False
    if any(len(name) > 100 or _NO_VALUE.fullmatch(name) for name in names):
        return False
    numbers = list(filter(is_number, names))
    return not numbers or _are_years(numbers)


def _are_years(numbers: list[str]) -> bool:
    if len(numbers) < 2 or not all(map(_YEAR.fullmatch, numbers)):
        return False
    return all(abs(int(later) - int(earlier)) == 1 for earlier, later in pairwise(numbers))


def is_data(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether this row has numbers, and each of its values is of the kind that is usual in its column."""
    if not any(map(is_number, cells)) or not cells[0].strip() or could_be_names(cells):
        return False
    for column, cell in enumerate(cells):
        kinds = Counter(_kind(row[column]) for row in below if column < len(row) and row[column].strip())
        if cell.strip() and kinds and kinds[_kind(cell)] * 2 < kinds.total():
            return False
    return bool(below)


def _kind(cell: str) -> str:
    if not is_number(cell):
        return "words"
    if _YEAR.fullmatch(cell.strip()):
        return "year"
    return "date" if _DATE_OR_TIME.search(cell) else "number"


def is_caption(cells: Cells) -> bool:
    """Whether a row looks like a title or a fact about the file, such as `Report,,2031` or `Author:,Ann`."""
    is_labelled = cells[0].rstrip().endswith(":") and not cells[-1].rstrip().endswith(":")
    return is_labelled or not could_be_names(cells)


def named_numbers(cells: Cells, below: Sequence[Cells]) -> set[int]:
    """The columns of numbers that this row would name. Words above numbers are the surest sign of a header."""
    if not could_be_names(cells) or is_units(cells, below):
        return set()
    return number_columns(below).intersection(range(len(cells)))


def is_units(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether this row, which is next after a header, gives its columns' units."""
    filled = {column: cell.strip() for column, cell in enumerate(cells) if cell.strip()}
    if any(is_number(cell) or _NO_VALUE.fullmatch(cell) for cell in filled.values()):
        return False
    numeric = number_columns(below)
    if not any(column in numeric and cell not in "-–" for column, cell in filled.items()):
        return False
    if all(_UNIT.fullmatch(cell) for cell in filled.values()):
        return True
    # Any short word will do above numbers, if the row says nothing where the others say what they are about.
    has_words_below = any(cell.strip() and at not in numeric for row in below for at, cell in enumerate(row))
    return has_words_below and all(
        len(cell) <= 20 if column in numeric else _UNIT.fullmatch(cell) for column, cell in filled.items()
    )
