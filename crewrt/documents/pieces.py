"""A document's text in pieces, each with its place in the document."""

from collections.abc import Sequence
from typing import NamedTuple


class Location(NamedTuple):
    """Where a piece is. Numbers start at 1. As text, it is a citation such as `sheet Prices, row 4`, or empty."""

    page: int | None = None
    sheet: str | None = None
    row: int | None = None
    """As a spreadsheet numbers it. In a CSV file, the line on which the row starts."""
    slide: int | None = None
    heading: str | None = None
    """The nearest heading above the piece."""
    line: int | None = None
    """In plain text, the line on which the piece starts."""

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self._asdict().items() if value)


class Piece(NamedTuple):
    """A page, a row, a slide, a section or a JSON object. It is never blank, and may be of any length."""

    text: str
    location: Location = Location()


def joined(pieces: Sequence[Piece]) -> str:
    """The pieces as one text. Each slide has its number, and each row its sheet's name if there are several."""
    has_sheets = len({piece.location.sheet for piece in pieces}) > 1
    parts = []
    for text, location in pieces:
        if has_sheets:
            text = f"{location.sheet} > {text}"
        elif location.slide:
            text = f"Slide {location.slide}\n{text}"
        parts.append(text)
        if location.page or location.slide:
            parts.append("")
    return "\n".join(parts).strip()
