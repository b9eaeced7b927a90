"""A web page as plain text. All that a reader could see is kept: guessing at the main content loses facts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from lxml.etree import HTMLParser  # type: ignore[import-untyped]

from crewrt.documents.numerals import numeral
from crewrt.documents.pieces import Location, Piece
from crewrt.documents.table_text import grid_lines

_MAX_DEPTH = 2000  # the parser's work on each end tag grows with the depth
_MAX_SPAN = 50
_CHUNK_BYTES = 16_384  # it holds the GIL, so the event loop runs only between chunks
_UNSEEN = {"script", "style", "template", "svg"}
_INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "u", "wbr"}
_INLINE |= {"bdi", "big", "cite", "data", "dfn", "ins", "kbd", "nobr", "q", "samp", "time", "tt", "var"}
_STRUCK = ("~~", "~~")  # as in Markdown: an old price must not run into the new one, nor pass for it
_MARKED = {"sup": ("^", ""), "sub": ("_", ""), "del": _STRUCK, "s": _STRUCK, "strike": _STRUCK}
_MARKED |= {"img": (" ", " "), "input": (" ", " "), "label": (" ", " ")}
_TYPED_INPUTS = {"text", "number", "date", "time", "email", "tel", "url"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}


class TooDeepError(ValueError):
    """The page's tags are nested too deeply to read."""


class _Line(NamedTuple):
    text: str
    is_heading: bool = False
    table: int = 0
    """For a table's row, which table of the page it is in."""
    cells: tuple[str, ...] = ()


class _Cell(NamedTuple):
    first_line: int
    columns: int
    rows: int


@dataclass(slots=True)
class _List:
    style: str | None
    """That of its numerals, if it has any."""
    number: int = 1
    step: int = 1

    def label(self, item: Mapping[str, str]) -> str:
        if self.style is None:
            return ""
        number = _whole(item, "value", self.number)
        self.number = number + self.step
        return f"{numeral(number, self.style)}. "


@dataclass(slots=True)
class _Table:
    number: int
    cells: list[_Cell] = field(default_factory=list)
    """Those of the row that is being read."""
    spanning: dict[int, tuple[str, int]] = field(default_factory=dict)
    """By column, the text of a cell that reaches down from above, and for how many more rows."""
    is_layout: bool = False
    """The row holds headings or tables, so it arranges the page and is no row of data."""

    def placed(self, texts: list[str]) -> list[str]:
        """The row's texts, each in its own column."""
        above, self.spanning = self.spanning, {}
        row: list[str] = []

        def add(text: str, rows: int) -> None:
            if rows > 1:
                self.spanning[len(row)] = (text, rows - 1)
            row.append(text)

        for cell, text in zip(self.cells, texts, strict=True):
            while len(row) in above:
                add(*above[len(row)])
            # A cell holds for each column that it spans, unless it is alone in its row, as a title is.
            for _ in range(cell.columns if len(texts) > 1 or above else 1):
                add(text, cell.rows)
        while len(row) in above:
            add(*above[len(row)])
        return row


class _Reader:
    """A parser target. lxml's own tree would drop what is nested deeply, and say nothing."""

    def __init__(self) -> None:
        self.lines: list[_Line] = []
        self.parts: list[str] = []
        self.tables: list[_Table] = []
        self.lists: list[_List] = []
        self.label = ""
        """The number of a list's item, until its first line ends."""
        self.table_count = 0
        self.depth = 0
        self.unseen = 0
        self.preformatted = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise TooDeepError(f"its tags are nested more than {_MAX_DEPTH} deep")
        self.unseen += tag in _UNSEEN
        self.preformatted += tag == "pre"
        if self.unseen or tag in _INLINE:
            return
        if tag in _MARKED:
            self.parts.append(_MARKED[tag][0])
            if tag == "input":
                self.parts.append(_entered(attributes))
            elif tag == "img" and self.tables:  # in a table, a tick or a cross is often a picture
                self.parts.append(attributes.get("alt", ""))
            return
        self._end_line()
        if self.tables and (tag in ("table", "pre") or tag in _HEADINGS):
            self.tables[-1].is_layout = True
        if tag == "table":
            self.table_count += 1
            self.tables.append(_Table(self.table_count))
        elif tag in ("td", "th") and self.tables:
            cell = _Cell(len(self.lines), _span(attributes, "colspan"), _span(attributes, "rowspan"))
            self.tables[-1].cells.append(cell)
        elif tag in ("ol", "ul"):
            self.lists.append(_list(tag, attributes))
        elif tag == "li" and self.lists:
            self.label += self.lists[-1].label(attributes)

    def end(self, tag: str) -> None:
        if not self.unseen and tag in _MARKED:
            self.parts.append(_MARKED[tag][1])
        elif not self.unseen and tag not in _INLINE:
            self._end_block(tag)
        self.depth -= 1
        self.unseen -= tag in _UNSEEN
        self.preformatted -= tag == "pre"

    def _end_block(self, tag: str) -> None:
        self._end_line(is_heading=tag in _HEADINGS)
        if tag in ("tr", "table") and self.tables:
            self._end_row(self.tables[-1])
            if tag == "table":
                self.tables.pop()
        elif tag in ("ol", "ul") and self.lists:
            self.lists.pop()
        elif tag == "li":
            self.label = ""

    def data(self, text: str) -> None:
        if not self.unseen:
            # NUL stands in for the spaces that must outlast the tidying.
            self.parts.append(text.replace(" ", "\0") if self.preformatted else text.replace("\n", " "))

    def close(self) -> list[_Line]:
        self._end_line()
        return self.lines

    def _end_line(self, *, is_heading: bool = False) -> None:
        # A soft hyphen is not seen, and would hide its word from a search.
        for line in "".join(self.parts).replace("\N{SOFT HYPHEN}", "").split("\n"):
            if text := " ".join(line.split()):
                self.lines.append(_Line(self.label + text.replace("\0", " "), is_heading))
                self.label = ""
        self.parts.clear()

    def _end_row(self, table: _Table) -> None:
        """Put one line in place of those of the row's cells."""
        if table.cells and not table.is_layout:
            starts = [cell.first_line for cell in table.cells]
            bounds = zip(starts, [*starts[1:], len(self.lines)], strict=True)
            cells = table.placed([" ".join(line.text for line in self.lines[start:end]) for start, end in bounds])
            if any(cells):
                self.lines[starts[0] :] = [_Line(" | ".join(cells).strip(), table=table.number, cells=tuple(cells))]
        table.cells, table.is_layout = [], False


def _span(attributes: Mapping[str, str], name: str) -> int:
    return min(max(_whole(attributes, name, 1), 1), _MAX_SPAN)


def _whole(attributes: Mapping[str, str], name: str, default: int) -> int:
    value = attributes.get(name, "").strip()[:9]
    return int(value) if value.isdecimal() else default


def _list(tag: str, attributes: Mapping[str, str]) -> _List:
    counts_down = "reversed" in attributes
    if tag == "ul" or (counts_down and "start" not in attributes):  # its first number is not known until its end
        return _List(None)
    return _List(attributes.get("type", "1"), _whole(attributes, "start", 1), -1 if counts_down else 1)


def _entered(attributes: Mapping[str, str]) -> str:
    """What a form's field shows. A hidden field or a password shows nothing."""
    kind = attributes.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return "[x]" if "checked" in attributes else "[ ]"
    return attributes.get("value", "") if kind in _TYPED_INPUTS else ""


def _lines(html: str) -> list[_Line]:
    parser = HTMLParser(target=_Reader(), encoding="utf-8", huge_tree=True)
    data = html.encode(errors="replace") or b" "
    for start in range(0, len(data), _CHUNK_BYTES):
        parser.feed(data[start : start + _CHUNK_BYTES])
    return list(parser.close())


def page_text(html: str) -> str:
    """The text of `html`, a line for each block or table row."""
    return "\n".join(line.text for line in _lines(html))


def html_pieces(html: str) -> Iterator[Piece]:
    """A piece for each heading's section."""
    section: list[str] = []
    location = Location()
    for table, lines in groupby(_lines(html), lambda line: line.table):
        if table:
            section += grid_lines([list(line.cells) for line in lines])
            continue
        for line in lines:
            if line.is_heading:
                yield Piece("\n".join(section), location)
                section, location = [], Location(heading=line.text)
            section.append(line.text)
    yield Piece("\n".join(section), location)
