"""Changing parts of a text while every other character stays as it was."""

import ast
import re
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

_COMMA = re.compile(r"[ \t]*,?[ \t]*")
_REST_OF_LINE = re.compile(r"\r?\n|\Z")


class Edit(NamedTuple):
    """Put `text` in the place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Source:
    """A Python file, and where in its text each node is."""

    def __init__(self, text: str, tree: ast.Module) -> None:
        self.text, self.tree = text, tree
        self.nodes = list(ast.walk(tree))
        self.lines = lines_of(text)
        self.starts = [0, *accumulate(map(len, self.lines))]

    def span(self, node: ast.stmt | ast.expr | ast.alias | ast.keyword) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        """The parser counts columns in UTF-8 bytes."""
        return self.starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())


def apply(text: str, edits: Iterable[Edit]) -> str:
    """`text` after the edits, whose offsets all refer to it as it is now."""
    parts, done = [], 0
    for edit in sorted(edits):
        parts += [text[done : edit.start], edit.text]
        done = max(done, edit.end)
    return "".join([*parts, text[done:]])


def lines_of(text: str) -> list[str]:
    """Lines with their endings. Unlike `splitlines`, it breaks only where Python and diff tools do."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def lead(text: str, offset: int) -> str:
    """What stands before `offset` on its line."""
    return text[text.rfind("\n", 0, offset) + 1 : offset]


def newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def removal(text: str, start: int, end: int) -> Edit:
    """Take an item out of a bracketed list, with its comma, and with its line if nothing else is on it."""
    after = _COMMA.match(text, end)
    assert after
    before = lead(text, start)
    if rest := _REST_OF_LINE.match(text, after.end()):
        indent = len(before) - len(before.rstrip())
        return Edit(start - indent, after.end() if before.strip() else rest.end(), "")
    if "," not in after[0] and before.rstrip().endswith(",") and text[after.end()] in ")]":
        return Edit(start - len(before) + before.rindex(","), end, "")
    return Edit(start, after.end(), "")
