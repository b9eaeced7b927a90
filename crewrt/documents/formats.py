"""Telling what kind of document a file is, and what to say when its library is missing or cannot read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import PurePath
from typing import Literal

from crewrt.errors import InputError

Format = Literal["text", "markdown", "csv", "json", "html", "pdf", "xlsx", "xls", "ods", "docx", "pptx"]

WORKBOOKS: tuple[Format, ...] = ("xlsx", "xls", "ods")
SUFFIXES: dict[str, Format] = {
    ".txt": "text",
    ".md": "markdown",
    ".mdx": "markdown",
    ".markdown": "markdown",
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".xls": "xls",
    ".ods": "ods",
    ".docx": "docx",
    ".pptx": "pptx",
}

_ZIP = b"PK\x03\x04"
_COMPOUND = b"\xd0\xcf\x11\xe0"  # Office 97 to 2003, and any later file that has a password
_FOLDERS: dict[str, Format] = {"xl": "xlsx", "word": "docx", "ppt": "pptx"}
_SAVE_AS = "Save it as .docx, .xlsx, .pptx or PDF"


def format_by_name(name: str) -> Format:
    return SUFFIXES.get(PurePath(name).suffix.lower(), "text")


def is_binary_document(opening: bytes) -> bool:
    """Whether a file that starts with these bytes is a PDF or is packed as office files are."""
    return opening.startswith((b"%PDF-", _ZIP, _COMPOUND))


def format_by_content(data: bytes, name: str) -> Format | None:
    """The format of a PDF or an office file, whatever it is called. Raises if it is too large to unpack."""
    if data.startswith(b"%PDF-"):
        return "pdf"
    if data.startswith(_ZIP):
        with failures_explained(name):
            return _zipped_format(data, name)
    if not data.startswith(_COMPOUND):
        return None
    if _has_stream(data, "EncryptedPackage"):
        raise InputError(f"The file {name!r} needs a password. Save a copy that has none.")
    if _has_stream(data, "Workbook") and not (_has_stream(data, "WordDocument") or _has_stream(data, "Current User")):
        return "xls"
    raise InputError(f"The file {name!r} is in an old Office format, which is not read. {_SAVE_AS}.")


def _has_stream(data: bytes, stream: str) -> bool:
    return f"{stream}\0".encode("utf-16-le") in data


def _zipped_format(data: bytes, name: str) -> Format:
    from zipfile import ZipFile

    from crewrt.documents import limits

    with ZipFile(BytesIO(data)) as archive:
        folders = {part.partition("/")[0] for part in archive.namelist()}
        found: Format | None = next((kind for folder, kind in _FOLDERS.items() if folder in folders), None)
        if found in ("docx", "pptx"):
            limits.check_unpacking(archive, name, limits.MAX_DOCUMENT_MARKUP)
        else:
            limits.check_unpacking(archive, name, limits.MAX_WORKBOOK_MARKUP)
        if "mimetype" in folders and b"opendocument.spreadsheet" in archive.read("mimetype"):
            return "ods"
        if found is None or "xl/workbook.bin" in archive.namelist():
            raise InputError(f"The file {name!r} is an archive of a kind that is not read. {_SAVE_AS}, or unpack it.")
        return found


@contextmanager
def failures_explained(name: str, extra: str = "office") -> Iterator[None]:
    """Around a format's library, which crewrt's `extra` installs."""
    try:
        yield
    except InputError:
        raise
    except ImportError:
        raise InputError(f"Reading {name!r} needs crewrt's `{extra}` extra: pip install {_PACKAGES[extra]}.") from None
    except Exception as error:  # a damaged file can make these libraries raise anything
        cause = str(error).rstrip(".") or type(error).__name__
        raise InputError(f"The file {name!r} cannot be read: {cause}. Is it damaged, or of another kind?") from error


_PACKAGES = {"office": "lxml mammoth python-calamine python-pptx", "pdf": '"pypdf[crypto]"'}
