"""A web page as plain text. All that a reader could see is kept: guessing at the main content loses facts."""

from lxml.etree import HTMLParser  # type: ignore[import-untyped]

from crewrt.errors import ToolError

_MAX_DEPTH = 2000  # the parser's work on each end tag grows with the depth
_CHUNK_BYTES = 16_384  # it holds the GIL, so the event loop runs only between chunks
_UNSEEN = {"script", "style", "template", "svg"}
_INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "u", "wbr"}
_SEPARATORS = {"td": " | ", "th": " | ", "sup": "^", "sub": "_", "img": " "}


class _Reader:
    """A parser target. lxml's own tree would drop what is nested deeply, and say nothing."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.depth = 0
        self.unseen = 0
        self.preformatted = 0

    def start(self, tag: str, attributes: object) -> None:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise ToolError(f"The page cannot be read: its tags are nested more than {_MAX_DEPTH} deep.")
        self.unseen += tag in _UNSEEN
        self.preformatted += tag == "pre"
        if not self.unseen and tag not in _INLINE:
            self.parts.append(_SEPARATORS.get(tag, "\n"))

    def end(self, tag: str) -> None:
        if not self.unseen and tag not in _INLINE and tag not in _SEPARATORS:
            self.parts.append("\n")
        self.depth -= 1
        self.unseen -= tag in _UNSEEN
        self.preformatted -= tag == "pre"

    def data(self, text: str) -> None:
        if not self.unseen:
            # NUL stands in for the spaces that must outlast the tidying.
            self.parts.append(text.replace(" ", "\0") if self.preformatted else text.replace("\n", " "))

    def close(self) -> str:
        lines = (" ".join(line.split()).removeprefix("| ") for line in "".join(self.parts).split("\n"))
        return "\n".join(filter(None, lines)).replace("\0", " ")


def page_text(html: str) -> str:
    """The text of `html`, a line for each block or table row."""
    parser = HTMLParser(target=_Reader(), encoding="utf-8", huge_tree=True)
    data = html.encode(errors="replace") or b" "
    for start in range(0, len(data), _CHUNK_BYTES):
        parser.feed(data[start : start + _CHUNK_BYTES])
    return str(parser.close())
