"""Finding JSON in a model's prose, in one pass."""

import re
from collections.abc import Iterator

from crewrt.sloppy_json import end_of

_BRACE = r"""\{(?=\s*+(?:["'“}]|/[/*]|\w++\s*+:))"""
_OBJECT = re.compile(_BRACE + r"|\[(?=\s*+\{)")
_ANY = re.compile(_BRACE + r"|\[")


def candidates(text: str, *, arrays: bool = False) -> Iterator[str]:
    """Each outermost stretch of `text` that starts like JSON, up to its closing bracket.

    One that never closes runs to the next fence or tag, or the end. What is nested in it is not offered,
    since a part of a cut-off answer must not pass for the whole.
    """
    opener, position = _ANY if arrays else _OBJECT, 0
    while found := opener.search(text, position):
        position = end_of(text, found.start())
        yield text[found.start() : position]
