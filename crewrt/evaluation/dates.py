"""Dates in a text. A spreadsheet writes one in its own way, whatever was typed, and so does a model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4})"
_SLASHED = r"(?P<first>\d\d?)[/-](?P<second>\d\d?)[/-](?P<year>\d{4})"
_FORMS = [
    re.compile(rf"(?<![\w.]){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}",
        rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR}",
        rf"{_DAY}(?: of |[ -]){_NAME},?[ -]{_YEAR}",
        rf"{_NAME} {_DAY},? {_YEAR}",
        _SLASHED,
    )
]


def as_date(text: str) -> date | None:
    """The date that the whole of `text` is. 01/02/2024 could be two, and so is none."""
    if len(text) > 30 or not re.search(r"\d{4}", text):
        return None
    return next((_date(found) for form in _FORMS if (found := form.fullmatch(text.strip()))), None)


def is_ambiguous(text: str) -> bool:
    return re.fullmatch(_SLASHED, text) is not None and as_date(text) is None


def dates_in(text: str) -> Iterator[date]:
    text = " ".join(text.split())
    return filter(None, (_date(found) for form in _FORMS for found in form.finditer(text)))


def _date(found: re.Match[str]) -> date | None:
    parts = found.groupdict()
    if "first" in parts:
        month, day = sorted((int(parts["first"]), int(parts["second"])))
        if month < day <= 12:
            return None
    elif parts["month"].isdecimal():
        month, day = int(parts["month"]), int(parts["day"])
    else:
        month, day = _MONTHS.index(parts["month"].casefold()) + 1, int(parts["day"])
    with suppress(ValueError):
        return date(int(parts["year"]), month, day)
    return None
