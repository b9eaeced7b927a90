"""Making other people's text safe to store and to show."""

import re

# Terminal controls other than tab and newline, and the overrides that reorder a line on screen.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about an and are as at be been but by can could d did do does for from had has have he her his how i if in "
        "into is it its ll m me my of on or our re s she should so t than that the their them then there these they "
        "this those to ve was we were what when where which who why will with would you your",
    )
)
"""English words that tell nothing about a text."""


def as_text(value: object) -> str:
    """`value` as a string that UTF-8 can hold: a lone surrogate becomes a question mark."""
    text = value if type(value) is str else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a terminal shows them and obeys none."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def loose(name: str) -> str:
    """`name` without the case, quotes and white space in which people's and models' spellings of it differ."""
    return re.sub("[\\s\"'`‘’“”]", "", name).casefold()


def is_blank(text: str) -> bool:
    return not text or text.isspace()
