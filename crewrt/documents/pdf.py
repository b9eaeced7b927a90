"""The text of a PDF."""

from io import BytesIO

from crewrt.errors import InputError
from crewrt.text import as_text


def pdf_text(data: bytes, name: str) -> str:
    """The text of a PDF. This blocks."""
    try:
        from pypdf import PdfReader
    except ImportError:
        raise InputError(f"Reading the PDF {name!r} needs crewrt's `pdf` extra: pip install pypdf.") from None
    try:
        text = "\n\n".join(page.extract_text() for page in PdfReader(BytesIO(data)).pages)
    except Exception as error:  # a damaged file can make pypdf raise anything
        raise InputError(f"The PDF {name!r} cannot be read: {error}.") from error
    if not text.strip():
        raise InputError(f"The PDF {name!r} has no text. If it is a scan, run it through OCR first.")
    return as_text(text)
