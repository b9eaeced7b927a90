"""What a search covers: a text, a file, a folder or a web page. Each knows when it must be read again."""

import threading
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import urlsplit

from crewrt.concurrency import in_thread
from crewrt.documents.formats import SUFFIXES, Format, format_by_name, is_binary_document
from crewrt.documents.pieces import Piece
from crewrt.documents.reader import read_document
from crewrt.errors import InputError, ToolError
from crewrt.tools.builtin.folders import cause_of, files_in
from crewrt.tools.file_scopes import is_in_scope
from crewrt.tools.search.documents import Document, cut, read_file

if TYPE_CHECKING:
    from crewrt.tools.builtin.scrape import Page, ScrapeWebsiteTool

MAX_FILES = 10_000
MAX_FOLDER_CHARS = 200_000_000
PAGE_SECONDS = 900


class Contents(NamedTuple):
    documents: list[Document]
    gaps: list[str]
    """What is not among them and why, for the model to know."""


class Source:
    def __init__(self) -> None:
        self.indexed: set[str] = set()
        """The ids of its documents that are in the index."""
        self.searches = 0
        """How many are going on."""

    async def contents(self) -> Contents:
        """What the current run may see of it now."""
        raise NotImplementedError

    def documents(self) -> list[Document]:
        """All that it held when it was last read."""
        raise NotImplementedError

    def __deepcopy__(self, memo: object) -> Self:
        return self  # the copies of a tool share what it has read


class TextSource(Source):
    def __init__(self, text: str, name: str) -> None:
        super().__init__()
        self._document = cut(name, [Piece(text)])

    async def contents(self) -> Contents:
        return Contents(self.documents(), [])

    def documents(self) -> list[Document]:
        return [self._document]


class _Reading(NamedTuple):
    path: Path
    version: tuple[int, ...]
    document: Document | None = None
    gap: str | None = None


class PathSource(Source):
    """A file, or the files beneath a folder. If it is deleted, as an upload soon is, what was read is kept."""

    def __init__(self, path: Path, name: str, kind: Format | None, encoding: str | None, *, guarded: bool) -> None:
        super().__init__()
        self._path, self._name, self._kind, self._encoding, self._guarded = path, name, kind, encoding, guarded
        self._readings: dict[str, _Reading] = {}
        self._is_folder = False
        self._refreshing = threading.Lock()

    async def contents(self) -> Contents:
        return await in_thread(self._contents)

    def documents(self) -> list[Document]:
        return [reading.document for reading in self._readings.values() if reading.document]

    def refresh(self) -> None:
        """Read what is new or has changed. This blocks."""
        with self._refreshing:
            try:
                if self._path.is_dir():
                    self._readings, self._is_folder = dict(self._read_folder()), True
                elif self._path.is_file():  # not a pipe or a device, on which a read could hang
                    reading = self._read(self._path, self._name, self._kind, self._guarded)
                    self._readings, self._is_folder = {self._name: reading}, False
                elif self._guarded or not self._readings:
                    raise InputError(f"There is no file or folder {self._name!r}.")
            except OSError as error:
                raise InputError(f"{self._name!r} cannot be read: {cause_of(error)}.") from None

    def _contents(self) -> Contents:
        self.refresh()
        visible = [document for document in self.documents() if document.is_in_scope()]
        if not visible and not self._is_folder:
            raise ToolError(f"{self._name!r} is the output of another memory_scope, which this run may not read.")
        gaps = [reading.gap for reading in self._readings.values() if reading.gap and is_in_scope(reading.path)]
        return Contents(visible, gaps)

    def _read(self, path: Path, name: str, kind: Format | None, guarded: bool) -> _Reading:
        version, known = _version(path), self._readings.get(name)
        if known and known.version == version:
            return known
        return _Reading(path, version, read_file(path, name, kind, self._encoding, guarded=guarded))

    def _read_folder(self) -> Iterable[tuple[str, _Reading]]:
        files = list(islice(files_in(self._path), MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise InputError(f"The folder {self._name!r} has over {MAX_FILES:,} files. Name a smaller one.")
        size = 0
        for inner, path in files:
            name = f"{self._name}/{inner}".removeprefix("./")
            try:
                reading = self._read_member(path, name)
            except FileNotFoundError:
                continue
            except OSError as error:
                reading = _Reading(path, (), gap=f"{name!r} cannot be read: {cause_of(error)}.")
            size += reading.document.size if reading.document else 0
            if size > MAX_FOLDER_CHARS:
                raise InputError(
                    f"The folder {self._name!r} has over {MAX_FOLDER_CHARS:,} characters. Name a smaller one."
                )
            yield name, reading

    def _read_member(self, path: Path, name: str) -> _Reading:
        try:
            return self._read(path, name, None, guarded=True)
        except ToolError:  # it is private, and so is its name
            return _Reading(path, _version(path))
        except InputError as error:
            is_document = path.suffix.lower() in SUFFIXES and path.stat().st_size > 0  # not an image, say
            return _Reading(path, _version(path), gap=str(error) if is_document else None)


class WebSource(Source):
    """One page or document on the web, which the scraper fetches, with all of its guards."""

    def __init__(self, url: str, scraper: "ScrapeWebsiteTool", kind: Format | None, encoding: str | None) -> None:
        super().__init__()
        self._url, self._scraper, self._kind, self._encoding = url, scraper, kind, encoding
        self._contents = Contents([], [])
        self._expires = float("-inf")

    async def contents(self) -> Contents:
        if time.monotonic() >= self._expires:
            page = await self._scraper.fetch(self._url, text_only=False)
            contents = await in_thread(self._read, page)
            if time.monotonic() >= self._expires:  # else another search got there first, and is using its copy
                self._contents, self._expires = contents, time.monotonic() + PAGE_SECONDS
        return self._contents

    def documents(self) -> list[Document]:
        return self._contents.documents

    def _read(self, page: "Page") -> Contents:
        name = public_name(self._url)
        too_long = f"Only the first {self._scraper.max_bytes:,} bytes of {name} were read (max_bytes)."
        if is_binary_document(page.body):
            if page.is_cut:
                raise ToolError(too_long)
            pieces = read_document(page.body, name)
        else:
            by_type: Format | None = next((kind for kind in _MEDIA if kind in page.media_type), None)
            kind = by_type or self._kind or format_by_name(urlsplit(self._url).path)
            pieces = read_document(page.text(self._encoding).encode(errors="replace"), name, kind=kind)
        if not pieces:
            raise ToolError(f"{name} has no text. It may need JavaScript.")
        return Contents([cut(name, pieces)], [too_long] if page.is_cut else [])


_MEDIA: tuple[Format, ...] = ("html", "json", "csv", "markdown")


def public_name(url: str) -> str:
    """A URL without the parts that can hold a password or a key."""
    scheme, _, rest = url.partition("?")[0].rpartition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme or 'https'}://{host.rpartition('@')[2]}{slash}{path}"


def _version(path: Path) -> tuple[int, ...]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
