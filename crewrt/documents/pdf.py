"""The text of a PDF, with what was typed into its forms. Scanned pages never pass as read."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

from pypdf import PageObject, PasswordType, PdfReader
from pypdf.errors import DependencyError
from pypdf.generic import NameObject, StreamObject

from crewrt.documents import limits
from crewrt.documents.pieces import Location, Piece
from crewrt.errors import InputError
from crewrt.log import logger

_STAMP_CHARS = 60  # a scanner or a fax adds about this much real text to a page: a date, a number, its own name
_OUTLINE_OPERATIONS = 500  # so many, with no text, are letters that were turned into shapes
_OCR = "Run it through OCR first, such as with ocrmypdf --redo-ocr."
_UNREAD = "[Page {} is a picture, which was not read.]"


def pdf_pieces(data: bytes, name: str) -> list[Piece]:
    """A piece for each page."""
    try:
        pages = [_read(page) for page in _opened(data, name).pages]
    except DependencyError as error:  # the cipher library
        raise ImportError from error
    if not any(text for text, _ in pages):
        raise InputError(f"The PDF {name!r} has no text, so it may be a scan. {_OCR}")
    scanned = [number for number, (_, is_scan) in enumerate(pages, 1) if is_scan]
    filled = sum(1 for text, is_scan in pages if text or is_scan)
    if len(scanned) * 2 > filled:
        raise InputError(
            f"The PDF {name!r} is mostly scanned: {len(scanned)} of its {filled} pages are pictures. {_OCR}"
        )
    if scanned:
        listed = ", ".join(map(str, scanned[:20]))
        logger().warning(f"{len(scanned)} of the pages of {name!r} are pictures, and were not read: {listed}.")
    pieces = []
    for number, (text, is_scan) in enumerate(pages, 1):
        if is_scan:
            text = f"{text}\n{_UNREAD.format(number)}".lstrip()
        pieces.append(Piece(text, Location(page=number)))
    return pieces


def _opened(data: bytes, name: str) -> PdfReader:
    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted and reader.decrypt("") == PasswordType.NOT_DECRYPTED:
        raise InputError(f"The PDF {name!r} needs a password. Save a copy that has none.")
    if getattr(reader.root_object.get("/NeedsRendering"), "value", False):  # its pages only say to get Adobe's reader
        raise InputError(f"The PDF {name!r} is a dynamic XFA form, which is not read. Print it to a new PDF.")
    if len(reader.pages) > limits.MAX_PAGES:
        raise limits.over_limit(name, f"{limits.MAX_PAGES:,} pages")
    return reader


class _Drawing:
    """What a page draws, as pypdf goes through it."""

    def __init__(self) -> None:
        self.operations = 0
        self.pictures = 0
        self.picture_area = 0.0

    def see(self, operator: bytes, operands: object, matrix: Sequence[float], text_matrix: object) -> None:
        self.operations += 1
        if operator in (b"Do", b"INLINE IMAGE"):
            self.pictures += 1
            self.picture_area += abs(matrix[0] * matrix[3] - matrix[1] * matrix[2])


def _read(page: PageObject) -> tuple[str, bool]:
    """The page's text, and whether it is a scan."""
    drawing = _Drawing()
    printed = page.extract_text(visitor_operand_before=drawing.see).strip()
    text = "\n".join([printed, *dict.fromkeys(_typed(page))]).strip()
    if not text:
        return "", drawing.pictures > 0 or drawing.operations > _OUTLINE_OPERATIONS
    is_covered = drawing.picture_area > abs(page.mediabox.width * page.mediabox.height) / 2
    return text, is_covered and len(printed) <= _STAMP_CHARS


def _typed(page: PageObject) -> Iterator[str]:
    """The values of the page's form fields, and text that was typed onto it."""
    for reference in page.annotations or ():
        annotation: Any = reference.get_object()
        if not isinstance(annotation, dict):
            continue
        entries: Any = annotation
        if entries.get("/Subtype") == "/FreeText" and "/Contents" in entries:
            yield _value(entries["/Contents"])
        elif entries.get("/Subtype") == "/Widget" and (value := _value(entries.get_inherited("/V"))):
            label = _value(entries.get_inherited("/TU")) or _value(entries.get_inherited("/T"))
            yield f"{label.rstrip(': ')}: {value}"


def _value(value: object) -> str:
    if isinstance(value, NameObject):  # the state of a box or a set of buttons
        return "not ticked" if value == "/Off" else value.removeprefix("/")
    if isinstance(value, list):
        return ", ".join(map(_value, value))
    if isinstance(value, StreamObject):
        from pypdf.generic import create_string_object

        return _value(create_string_object(value.get_data()))
    if isinstance(value, str | int | float):
        return str(value).replace("\r\n", "\n").replace("\r", "\n").strip()
    return ""
