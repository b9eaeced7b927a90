"""Files given to a run."""

import os
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, ClassVar

from crewrt.documents.formats import is_binary_document
from crewrt.errors import InputError

MAX_FILE_BYTES = 32 * 2**20
TEXT = "text/plain"
PDF = "application/pdf"


class File:
    """A text, image, PDF or office file: a path, bytes or an open binary file. The type is detected from the content.

    A path is read at each kickoff, an open file at once. A Word, Excel or PowerPoint file is given as its text.
    Give `encoding` for a text file that is not UTF-8 and has no byte order mark.
    """

    _expected: ClassVar[str] = ""

    def __init__(
        self, source: str | os.PathLike[str] | bytes | IO[Any], name: str | None = None, *, encoding: str | None = None
    ) -> None:
        self.encoding = encoding
        self.source: Path | bytes
        if isinstance(source, str | os.PathLike):
            self.source, label = Path(source), os.fspath(source)
        elif isinstance(source, bytes | bytearray):
            self.source, label = bytes(source), "file"
        elif hasattr(source, "read"):
            data = source.read(MAX_FILE_BYTES + 1)
            if isinstance(data, str):
                data, self.encoding = data.encode(), None
            self.source, label = data, str(getattr(source, "name", "file"))
        else:
            raise InputError(f"A file's source is a path, bytes or an open file, not {type(source).__name__}.")
        self.name = name or os.path.basename(label)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @property
    def origin(self) -> str:
        """Text that tells one source from another without reading it."""
        return ascii(self.source.as_posix()) if isinstance(self.source, Path) else sha256(self.source).hexdigest()

    def digest_as(self) -> bytes:
        """What stands for it among a step's arguments, whether it was read from a path or from a run's record."""
        return sha256(self.load()[0]).digest()

    def load(self) -> tuple[bytes, str]:
        """The content and its media type. This blocks."""
        data = self.source if isinstance(self.source, bytes) else self._read(self.source)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"The file {self.name!r} is over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it.")
        import filetype  # type: ignore[import-untyped]

        media_type: str = filetype.guess_mime(data) if self._expected != TEXT else TEXT
        if media_type not in (PDF, "image/png", "image/jpeg", "image/gif", "image/webp"):
            media_type = TEXT
        if not media_type.startswith(self._expected):
            wanted = "a PDF" if self._expected == PDF else "a PNG, JPEG, GIF or WebP image"
            raise InputError(f"The file {self.name!r} is not {wanted}.")
        return (self._text(data) if media_type == TEXT else data), media_type

    def _text(self, data: bytes) -> bytes:
        from crewrt.documents.decoding import decode
        from crewrt.documents.limits import check_size
        from crewrt.documents.reader import document_text

        if not is_binary_document(data):
            return decode(data, self.name, self.encoding).encode()
        text = document_text(data, self.name).encode()
        if not text:
            raise InputError(f"The file {self.name!r} has no text. Pictures in it are not read.")
        check_size(len(text), self.name, MAX_FILE_BYTES)
        return text

    def _read(self, path: Path) -> bytes:
        try:
            with path.expanduser().open("rb") as file:
                return file.read(MAX_FILE_BYTES + 1)
        except (OSError, ValueError) as error:
            raise InputError(f"The file {str(path)!r} cannot be read: {error}.") from error


FileSetting = File | str | os.PathLike[str] | bytes | IO[Any]
"""Where a file is wanted, its source may stand for it."""


class TextFile(File):
    """A text file."""

    _expected = TEXT


class ImageFile(File):
    """A PNG, JPEG, GIF or WebP image."""

    _expected = "image/"


class PDFFile(File):
    """A PDF document."""

    _expected = PDF


def class_for(media_type: object) -> type[File]:
    """The most particular class of such a file, so that one from a record fits an input that is annotated with it."""
    return next((kind for kind in (TextFile, ImageFile, PDFFile) if str(media_type).startswith(kind._expected)), File)
