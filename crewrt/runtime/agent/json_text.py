"""Finding JSON in a model's prose, in one pass."""

import re
from collections.abc import Iterator

_OBJECT = re.compile(r'\{(?=\s*+["}])|\[(?=\s*+\{)')
_ANY = re.compile(r'\{(?=\s*+["}])|\[')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]|```', re.DOTALL)


def candidates(text: str, *, arrays: bool = False) -> Iterator[str]:
    """Each outermost stretch of `text` that starts like JSON, up to its closing bracket.

    One that never closes runs to the next fence or the end. What is nested in it is not offered,
    since a part of a cut-off answer must not pass for the whole.
    """
    opener, position = _ANY if arrays else _OBJECT, 0
    while found := opener.search(text, position):
        depth, position = 0, len(text)
        for token in _TOKEN.finditer(text, found.start()):
            mark = text[token.start()]
            depth += (mark in "[{") - (mark in "]}")
            if mark == "`" or depth == 0:
                position = token.start() if mark == "`" else token.end()
                break
        yield text[found.start() : position]
