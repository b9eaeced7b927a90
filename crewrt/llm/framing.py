"""From a reply's bytes to JSON, whether they are one document or a stream of server-sent events.

The body says which it is, since content types are often wrong.
"""

import json
from typing import Any

from pydantic_core import from_json

from crewrt.errors import ModelError
from crewrt.llm.failures import excerpt, failure
from crewrt.messages import Delta

MAX_JSON_BYTES = 32 * 2**20
"""The limit on a whole reply, or on one event of a stream."""
MAX_STREAM_BYTES = 256 * 2**20

_WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError)
_BOM = b"\xef\xbb\xbf"


class Reader:
    """Is fed a body in pieces split at any byte, and hands its JSON to `event` or `document`."""

    def __init__(self) -> None:
        self.ended = False
        """The stream has said that it is over."""
        self.suspect = False
        """Its strings may hold halves of surrogate pairs."""
        self._is_stream: bool | None = None
        self._held: list[bytes] = []
        self._data: list[bytes] = []
        self._after_return = False
        self._is_error = False
        self._start = b""
        self._size = self._parsed = 0

    def event(self, event: Any) -> None:
        raise NotImplementedError

    def document(self, document: Any) -> None:
        raise NotImplementedError

    def result(self) -> Any:
        raise NotImplementedError

    def drain(self) -> list[Delta]:
        """What has been streamed since the last call."""
        return []

    def feed(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._size - self._parsed > MAX_JSON_BYTES or self._size > MAX_STREAM_BYTES:
            limit = MAX_STREAM_BYTES if self._size > MAX_STREAM_BYTES else MAX_JSON_BYTES
            raise ModelError(f"its reply passed the limit of {limit >> 20} MiB. Set max_tokens.", status=200)
        if self._is_stream is None:
            self._start = chunk = (self._start + chunk).lstrip().removeprefix(_BOM).lstrip()
            if _BOM.startswith(chunk):
                return
            self._is_stream = chunk[:1] not in b"{[<"
        if not self._is_stream:
            self._held.append(chunk)
            return
        if self._after_return and chunk.startswith(b"\n"):
            chunk = chunk[1:]
        self._after_return = chunk.endswith(b"\r")
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        self._held.append(chunk[:end] if end else chunk)
        if end:
            lines, self._held = b"".join(self._held).splitlines(), [chunk[end:]]
            self._read_lines(lines)
            if not self._data:
                self._parsed = self._size

    def finish(self) -> Any:
        """What the whole body came to."""
        rest = b"".join(self._held)
        try:
            if self._is_stream:
                self._read_lines([rest, b""])
            else:
                self.document(self._parse(rest))
            return self.result()
        except _WRONG_SHAPE:
            raise self.unreadable(rest or self._start) from None

    def unreadable(self, data: bytes) -> ModelError:
        return ModelError(
            f"its reply could not be read: {excerpt(data) or 'it was empty.'}", status=200, retryable=True
        )

    def _read_lines(self, lines: list[bytes]) -> None:
        data = b""
        try:
            for line in lines:
                if line.startswith(b"data:"):
                    data = line[5:]
                    if self._data or self._is_error:
                        self._data.append(data)
                        continue
                    try:
                        event = from_json(data)
                    except ValueError:
                        if data.strip() == b"[DONE]":
                            self.ended = True
                        elif data.strip():
                            self._data.append(data)  # it may go on in the next line
                    else:
                        if event and not self.ended:
                            self.event(event)
                elif not line:
                    if self._data:
                        data, self._data = b"\n".join(self._data), []
                        self._read_event(data)
                elif line.startswith(b"event:"):
                    self._is_error = line[6:].strip() == b"error"
                elif line.startswith((b"{", b"error:")) or (self._data and line.startswith((b" ", b"}"))):
                    # An error that its server did not frame as an event.
                    self._is_error = True
                    self._data.append(line.removeprefix(b"error:"))
        except _WRONG_SHAPE:
            raise self.unreadable(data) from None

    def _read_event(self, data: bytes) -> None:
        if self.ended:
            return
        if self._is_error:
            raise failure(from_json(data) if data.lstrip().startswith(b"{") else excerpt(data), 200)
        self.event(self._parse(data))

    def _parse(self, data: bytes) -> Any:
        try:
            return from_json(data)
        except ValueError as error:
            if "escape" not in str(error) and "unicode" not in str(error):
                raise
        # Some servers cut text between the halves of a character, which only Python's own parser lets through.
        self.suspect = True
        try:
            return json.loads(data.decode(errors="replace"))
        except RecursionError:
            raise ValueError from None


class Document(Reader):
    """Reads one JSON document as it is."""

    _value: Any = None

    def event(self, event: Any) -> None:
        raise ValueError

    def document(self, document: Any) -> None:
        if isinstance(document, dict) and document.get("error"):
            raise failure(document, 200)
        self._value = document

    def result(self) -> Any:
        if self._value is None:
            raise ValueError
        return self._value
