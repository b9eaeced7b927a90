"""The one reader of documents, for knowledge, search, input files and tools. All of it blocks.

for piece in read_path("prices.xlsx"):
    print(piece.location, piece.text)       # sheet Kitchen, row 2    item: mug; price: 6
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from crewrt.documents import limits
from crewrt.documents.decoding import decode
from crewrt.documents.formats import WORKBOOKS, Format, failures_explained, format_by_content, format_by_name
from crewrt.documents.pieces import Location, Piece, joined
from crewrt.errors import InputError
from crewrt.text import as_text, is_blank

_MARKDOWN_HEADING = re.compile(r" {0,3}#{1,6}\s+(\S.*)")
_FENCES = ("```", "~~~")
_SECTION_CHARS = 500  # plain text is cut at the first blank line after this many, or at any line after twice that


def read_path(path: str | os.PathLike[str], *, encoding: str | None = None, kind: Format | None = None) -> list[Piece]:
    """`read_document` for a file on disk. One that is too large is refused without being opened."""
    file, name = Path(path), os.fspath(path)
    try:
        if file.exists() and not file.is_file():  # a read of a pipe or a device could hang
            raise InputError(f"{name!r} is not a file.")
        limits.check_size(file.stat().st_size, name)
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"The file {name!r} cannot be read: {error.strerror}.") from None
    return read_document(data, name, encoding=encoding, kind=kind)


def read_document(data: bytes, name: str, *, encoding: str | None = None, kind: Format | None = None) -> list[Piece]:
    """A document's text, in reading order. An empty one has no pieces. Raises `InputError` if it cannot be read.

    Args:
        data: The file's content.
        name: What to call it in an error. Its suffix gives the format of a text file.
        encoding: That of a text file with no byte order mark, if it is not UTF-8.
        kind: The format, in place of the suffix's. A PDF or an office file is always known by its content.
    """
    limits.check_size(len(data), name)
    kind = format_by_content(data, name) or kind or format_by_name(name)
    pieces = []
    size = 0
    with failures_explained(name, "pdf" if kind == "pdf" else "office"):
        for piece in _pieces(data, name, encoding, kind):
            size += len(piece.text)
            if size > limits.MAX_CHARS:
                raise limits.over_limit(name, f"{limits.MAX_CHARS:,} characters of text")
            if not is_blank(piece.text):
                pieces.append(Piece(as_text(piece.text), piece.location))
    return pieces


def document_text(data: bytes, name: str, *, encoding: str | None = None, kind: Format | None = None) -> str:
    """`read_document`, as one text."""
    return joined(read_document(data, name, encoding=encoding, kind=kind))


def _pieces(data: bytes, name: str, encoding: str | None, kind: Format) -> Iterable[Piece]:
    if kind == "pdf":
        from crewrt.documents.pdf import pdf_pieces

        return pdf_pieces(data, name)
    if kind == "docx":
        from crewrt.documents.word import word_pieces

        return word_pieces(data)
    if kind == "pptx":
        from crewrt.documents.slides import slide_pieces

        return slide_pieces(data)
    if kind in WORKBOOKS:
        from crewrt.documents.table_text import workbook_pieces

        return workbook_pieces(data, name, kind)
    return _text_pieces(decode(data, name, encoding).replace("\r", "\n"), name, kind)


def _text_pieces(text: str, name: str, kind: Format) -> Iterable[Piece]:
    if kind == "csv":
        from crewrt.documents.table_text import csv_pieces

        return csv_pieces(text, name)
    if kind == "json":
        from crewrt.documents.json_text import json_pieces

        return json_pieces(text, name)
    if kind == "html":
        from crewrt.documents.html_text import html_pieces

        return html_pieces(text)
    return _sections(text, has_headings=kind == "markdown")


def _sections(text: str, *, has_headings: bool) -> Iterator[Piece]:
    """Runs of whole lines, which give the text back when they are joined."""
    lines: list[str] = []
    location = Location(line=1)
    size = 0
    in_code = False
    for number, line in enumerate(text.split("\n"), 1):
        in_code ^= line.lstrip().startswith(_FENCES)
        heading = has_headings and not in_code and _MARKDOWN_HEADING.match(line)
        is_full = size > 2 * _SECTION_CHARS or (size > _SECTION_CHARS and is_blank(lines[-1]))
        if heading or (is_full and not is_blank(line)):
            yield Piece("\n".join(lines), location)
            lines, size, location = [], 0, location._replace(line=number)
        if heading:
            location = location._replace(heading=heading[1].rstrip(" #"))
        lines.append(line)
        size += len(line)
    yield Piece("\n".join(lines), location)
