"""What goes where: a command's result to stdout, and all else, whoever prints it, to stderr."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from crewrt.text import as_text, printable


class Relay:
    """Stands for stdout and stderr while a project runs, so that a live view can take over what is printed.

    It is in place before the project is imported, since logging handlers keep the stream that they first saw.
    """

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.taker: Callable[[str], object] | None = None

    def write(self, text: str) -> int:
        (self.taker or self.stream.write)(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Yield the real stdout. In the block, whatever else is written there, by child processes too, goes to stderr."""
    usual, relay = sys.stdout, cast(TextIO, Relay(sys.stderr))
    usual.flush()
    with open(os.dup(1), "w", encoding="utf-8", errors="replace") as real:
        os.dup2(2, 1)
        try:
            with redirect_stdout(relay), redirect_stderr(relay):
                yield real
        finally:
            usual.flush()
            os.dup2(real.fileno(), 1)


def say(text: str, file: TextIO | None = None) -> None:
    """Write a line for a person, to stderr unless told otherwise."""
    file = file or sys.stderr
    encoding = file.encoding or "utf-8"
    file.write(printable(as_text(text)).encode(encoding, "backslashreplace").decode(encoding) + "\n")
    file.flush()


def write_text(text: str, file: TextIO) -> None:
    """Write a result: exactly for a program, and with control characters spelt out for a terminal."""
    text = printable(text) if file.isatty() else text
    print(text, file=file, end="" if text.endswith("\n") else "\n", flush=True)


def write_json(value: object, file: TextIO) -> None:
    """Write JSON in ASCII, which is both exact and harmless to a terminal."""
    from pydantic_core import to_json

    indent = 2 if file.isatty() else None
    print(to_json(value, indent=indent, ensure_ascii=True, inf_nan_mode="null").decode(), file=file, flush=True)


def is_live() -> bool:
    """Whether stderr is a terminal that can redraw."""
    return sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
