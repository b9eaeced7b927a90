"""The text of a Word file, as it reads with its tracked changes accepted."""

from collections.abc import Iterator
from io import BytesIO

import mammoth  # type: ignore[import-untyped]

from crewrt.documents.html_text import html_pieces
from crewrt.documents.pieces import Piece


def word_pieces(data: bytes) -> Iterator[Piece]:
    """A piece for each heading's section. Footnotes and endnotes come last."""
    converted = mammoth.convert_to_html(
        BytesIO(data),
        style_map="p.Title => h1:fresh",
        include_embedded_style_map=False,
        convert_image=lambda image: [],
    )
    return html_pieces(converted.value)
