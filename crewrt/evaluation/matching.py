"""Whether an answer holds an expected text: as whole words and numbers, whatever its case and spacing."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from crewrt.evaluation.compounds import Compounds
from crewrt.evaluation.dates import as_date, dates_in

# Scripts that put no space between words, and Korean, whose particles join theirs. Each character stands alone.
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_GROUPING = "\u00a0\u2009\u202f"
_ALIKE = str.maketrans("‘’ʼ“”„−–‐‑", "'''\"\"\"----")
_UNITS = frozenset({"kg", "mg", "km", "cm", "mm", "mi", "ft", "lb", "lbs", "oz", "ml", "ms", "min", "mph", "am", "pm"})
_SERIES = re.compile(r"\d,\s+-?\d|[(\[{]-?[\d.]+,-?\d|\d,\d\d?,\d\d?\b")
"""Numbers that commas part, such as (3,4), and not one number such as 3,400."""
_VERSION_WORDS = frozenset({"v", "version", "release", "python", "ruby", "php", "django", "kubernetes"})

_NUMBER = rf"""
    (?P<grouped>(?<!\d,)\d{{1,3}}(?:(?:,\d{{2,3}})*,\d{{3}}|(?:[{_GROUPING}']\d{{3}})+|\ 0\d\d(?:\ \d{{3}})*)
        (?:\.\d+)?(?!,?\d))
  | (?P<comma>(?<!\d,)(?<!\[)(?:\d{{1,3}}(?:\.\d{{3}})+|\d+),\d+(?!,?\d))
  | (?P<dotted>\d+(?:\.\d+){{2,}})
  | (?P<plain>(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:e[+-]?\d{{1,3}}(?!\w))?)
"""


class _Token(NamedTuple):
    value: str | Decimal
    is_joined: bool
    """It goes on from a word or a number with nothing between, as the 12 of B12 does."""
    start: int
    end: int


def appears_in(expected: str, answer: str) -> bool:
    if (day := as_date(expected)) and day in dates_in(answer):
        return True
    if _SERIES.search(expected) and _holds(expected.replace(",", ", "), answer.replace(",", ", ")):
        return True
    return _holds(expected, answer)


def _holds(expected: str, answer: str) -> bool:
    text = _normalised(answer)
    spans = list(_spans_of(_values(expected), _tokens(text)))
    if not spans:
        return False
    compounds = Compounds(text)
    return not all(compounds.is_cut_by(start, end) for start, end in spans)


def _spans_of(wanted: list[str | Decimal], tokens: list[_Token]) -> Iterator[tuple[int, int]]:
    """Where those values stand as whole words and numbers."""
    values = [token.value for token in tokens]
    for start, value in enumerate(values if wanted else ()):
        end = start + len(wanted)
        if value != wanted[0] or values[start:end] != wanted or tokens[start].is_joined:
            continue
        if end < len(tokens) and tokens[end].is_joined and tokens[end].value not in _UNITS:
            continue
        versions = (index for index in range(max(start, 1), end) if values[index - 1] in _VERSION_WORDS)
        if all(_is_same_version(values[index], wanted[index - start]) for index in versions):
            yield tokens[start].start, tokens[end - 1].end


def _is_same_version(one: str | Decimal, other: str | Decimal) -> bool:
    """3.10 and 3.1 are one number, but two versions."""
    minors = {str(each).partition(".")[2].lstrip("0") for each in (one, other)}
    return len(minors) == 1


def reads_same(one: str, other: str) -> bool:
    if (day := as_date(one)) and day == as_date(other):
        return True
    return _values(one) == _values(other)


def as_number(text: str) -> Decimal | None:
    """The number that `text` is, apart from any currency sign."""
    values = [value for value in _values(text) if not _is_currency(value)]
    return values[0] if len(values) == 1 and isinstance(values[0], Decimal) else None


def _values(text: str) -> list[str | Decimal]:
    """Without a full stop that only ends the sentence."""
    values = [token.value for token in _tokens(_normalised(text))]
    if len(values) > 1 and values[-1] in (".", "。"):
        values.pop()
    return values


def _is_currency(value: str | Decimal) -> bool:
    return isinstance(value, str) and len(value) == 1 and unicodedata.category(value) == "Sc"


def _tokens(text: str) -> list[_Token]:
    """Of a normalised text."""
    marks = "" if text.isascii() else "".join(sorted(c for c in set(text) if unicodedata.category(c)[0] == "M"))
    tokens = []
    word_end = -1
    for found in _pattern(marks).finditer(text):
        if found["other"]:
            tokens.append(_Token(found[0], False, *found.span()))
            continue
        if found["currency"]:
            tokens.append(_Token(found["currency"], False, *found.span("currency")))
        is_version = bool(tokens) and tokens[-1].value == "v" and "." in found[0]  # v1.2 is 1.2
        is_joined = found.start() == word_end and not is_version
        tokens.append(_Token(found["word"] or _number(found), is_joined, *found.span()))
        word_end = found.end()
    return tokens


def _number(found: re.Match[str]) -> str | Decimal:
    """A version, or a code with a leading zero, stays text."""
    sign = found["sign"] or ""
    if found["grouped"]:
        return Decimal(sign + re.sub(r"[^\d.]", "", found["grouped"]))
    if found["comma"]:
        return Decimal(sign + found["comma"].replace(".", "").replace(",", "."))
    digits = found["dotted"] or found["plain"]
    if found["dotted"] or re.match(r"0\d", digits):
        return sign + digits
    return Decimal(sign + digits)


@lru_cache(maxsize=256)
def _pattern(marks: str) -> re.Pattern[str]:
    """`marks` are the text's combining characters, which `re` does not count as parts of words."""
    mark = f"[{marks}]*" if marks else ""
    letter = rf"[^\W\d_{_UNSPACED}]{mark}"
    word = rf"(?:{letter})+(?:_+(?=[^\W_])(?:{letter})*)*(?:'t\b|\+\+|[+\#](?!\w))?"
    sign = rf"(?:(?<![^\W{_UNSPACED}])(?<![-%)])(?P<sign>-)(?P<currency>[$€£¥₹])?)?"
    return re.compile(rf"{sign}(?:{_NUMBER}) | (?P<word>{word}) | (?P<other>\S{mark})", re.VERBOSE)


def _normalised(text: str) -> str:
    text = re.sub(r"\*\*|`", "", text)  # Markdown's emphasis may fall inside a phrase
    text = re.sub(r"(?<!\w)\*(\w[^*\n]*)\*(?!\w)", r"\1", text)
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r" \1/\2", text)
    text = re.sub(r"(?<=\d) ?(?:per ?cent\b|\\?%)", "%", text, flags=re.IGNORECASE)
    if text.isascii():
        return text.lower()
    # NFKC would make 42 of 4², and a plain space of the one that groups digits.
    kept = "".join(char for char in set(text) if unicodedata.category(char) == "No") + _GROUPING
    pieces = re.split(f"([{kept}])", text)
    pieces[::2] = [unicodedata.normalize("NFKC", piece) for piece in pieces[::2]]
    invisible = {ord(char): None for char in set(text) if unicodedata.category(char) == "Cf" or char == "\ufe0f"}
    folded = "".join(pieces).translate(invisible).translate(_ALIKE).casefold()
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i"))  # what folding makes of the Turkish İ
