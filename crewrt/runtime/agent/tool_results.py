"""What a tool returned or raised, as the text and files that the model is given."""

import dataclasses
import re
from base64 import b64encode
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping, Set, ValuesView
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from crewrt.concurrency import in_thread
from crewrt.documents.files import PDF, TEXT, File
from crewrt.errors import CrewError, ToolError
from crewrt.journal.entries import ToolRun
from crewrt.messages import ReturnedFile
from crewrt.runtime.agent import prompts
from crewrt.secrets import hide_secrets
from crewrt.text import as_text

MAX_RESULT = 100_000
MAX_YIELDED = 10 * MAX_RESULT
"""Characters after which a generator is stopped, since it may have no end."""

_MARKER_ROOM = 60  # so that a cached result, which is cut already, is not cut again
_TELLS_OF_ERROR = re.compile(
    r"error|exception|fail|traceback|unable|could not|cannot|denied|forbidden|unauthori|invalid|refused|timed? ?out"
    r"|\b[45]\d\d\b"
)
_FILE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"%PDF")
_MENTION = "[File: {}]"
_STOPPED = "[Cut: the tool was stopped here, and may have had more.]"


class Result:
    """A tool's value, written out in full. Other libraries' types are known by their shape, and never imported."""

    def __init__(self, value: Any) -> None:
        self.unread: list[File] = []
        """The files in the value, which `text` only mentions until `read_files` is called."""
        self.files: list[ReturnedFile] = []
        self.text = self._text_of(value)
        # Many tools catch their own exceptions and return the text, which may hold a key as any exception's may.
        if _TELLS_OF_ERROR.search(self.text[:200].lower()):
            self.text = hide_secrets(self.text)

    def read_files(self) -> None:
        """This blocks. The tool has done its work, so a file that cannot be read does not fail the call."""
        for file in self.unread:
            try:
                data, media_type = file.load()
            except CrewError as error:
                self.text += f"\n[Not shown: {error}]"
                continue
            if media_type == TEXT:
                self.text += f"\n\nFile {file.name}:\n{data.decode()}"
                continue
            returned = ReturnedFile(name=as_text(file.name), type=media_type, base64=b64encode(data).decode())
            if media_type == PDF:
                from crewrt.documents.reader import document_text

                with suppress(CrewError):
                    returned["text"] = _shortened(document_text(data, file.name, kind="pdf"))
            self.files.append(returned)

    def _text_of(self, value: Any) -> str:
        if isinstance(value, str):
            return str(value)
        try:
            plain = value if isinstance(value, BaseModel | dict | list | tuple) else self._plain(value)
            if isinstance(plain, str):
                return plain
            if isinstance(plain, list) and _is_text_and_files(plain):
                return "\n".join(map(self._text_of, plain))
            return to_json(plain, by_alias=True, fallback=self._plain).decode()
        except Exception:  # such as bytes that are not text. The tool did its work, so this must not fail
            return str(value)

    def _plain(self, value: Any) -> Any:
        """`value` in a form that JSON can hold. Tables and arrays leave out their middle when they are printed."""
        kind = type(value)
        if isinstance(value, bytes | bytearray):
            value = File(bytes(value)) if value.startswith(_FILE_STARTS) else value.decode()
        elif hasattr(kind, "_repr_png_") and (png := value._repr_png_()):
            value = File(png, "image.png")
        if isinstance(value, File):
            self.unread.append(value)
            return _MENTION.format(as_text(value.name))
        if hasattr(kind, "to_csv") and hasattr(kind, "index"):  # pandas
            is_numbering = value.index.name is None and list(value.index) == list(range(len(value)))
            return value.to_csv(index=not is_numbering, lineterminator="\n")
        for method in ("tolist", "to_dicts", "to_pylist", "to_list"):  # NumPy and PyTorch, Polars, Arrow
            if hasattr(kind, method):
                return getattr(value, method)()
        if dataclasses.is_dataclass(value) and "__str__" not in vars(kind):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, Set | ValuesView | deque):
            return list(value)
        return str(value)


def _is_text_and_files(items: list[Any]) -> bool:
    return all(isinstance(item, str | File) for item in items) and any(isinstance(item, File) for item in items)


def is_lazy(value: Any) -> bool:
    """Whether the tool has work left to do, which reading `value` does."""
    return isinstance(value, Iterator | AsyncIterator)


async def collect(lazy: Iterator[Any] | AsyncIterator[Any]) -> list[Any]:
    """What a generator yields. A sync one may block, so it is read in a thread."""
    items: list[Any] = []
    size = 0

    def has_room_after(item: Any) -> bool:
        nonlocal size
        items.append(item)
        size += len(str(item)) + 3
        if size > MAX_YIELDED:
            items.append(_STOPPED)
        return size <= MAX_YIELDED

    def read(iterator: Iterator[Any]) -> None:
        try:
            all(map(has_room_after, iterator))
        finally:
            if hasattr(iterator, "close"):
                iterator.close()

    if isinstance(lazy, Iterator):
        try:
            await in_thread(read, lazy)
        finally:
            size = MAX_YIELDED  # if the run was cancelled, the thread stops at the next item
        return items
    try:
        async for item in lazy:
            if not has_room_after(item):
                break
    finally:
        if hasattr(lazy, "aclose"):
            await lazy.aclose()
    return items


def still_mentioned(files: list[ReturnedFile], text: str) -> list[ReturnedFile]:
    """A hook sees only text. It withholds a file by taking out its mention."""
    return [file for file in files if _MENTION.format(file["name"]) in text]


def as_failure(error: Exception) -> ToolError:
    return error if isinstance(error, ToolError) else ToolError(f"{type(error).__name__}: {error}")


def cut(text: str, entry: ToolRun) -> str:
    return as_text(text if entry.is_answer else _shortened(text))


def _shortened(text: str) -> str:
    if len(text) > MAX_RESULT + _MARKER_ROOM:
        return text[:MAX_RESULT] + prompts.CUT.format(len(text) - MAX_RESULT)
    return text
