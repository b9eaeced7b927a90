"""Values that are written with several numbers, such as 3/4, 3:30 and 3 to 5. A part of one is not an answer.

The text is in lower case, with plain hyphens. Where a person could read it either way, it is no compound.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

Span = tuple[int, int]

_DIGITS = r"\d++(?:,\d{3}(?!\d))*+(?:\.\d+)?+(?!\.\d)"
_START = r"(?<![a-su-z\d.])"  # not within a name such as q1, though a time may follow a date's t
_LOW, _HIGH = rf"[$€£¥₹]?(?P<low>{_DIGITS})%?", rf"[$€£¥₹]?(?P<high>{_DIGITS})"
_HEDGES = (
    "about|around|approximately|roughly|maybe|perhaps|probably|typically|usually|is|are|be|of|in|for|takes?|costs?"
)
_MONTH = "january|february|april|june|july|august|september|october|november|december"
_SHORT_MONTH = r"(?:jan|feb|apr|aug|sept?|oct|nov|dec)\b\.?"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_ONES = "one|two|three|four|five|six|seven|eight|nine"
_ORDINALS = "third|fourth|fifth|sixth|seventh|eighth|ninth"

_NUMBER = re.compile(_DIGITS)
_YEAR = re.compile(r"1\d{3}|20\d\d")
_RATING = re.compile(r"\b(?:rat(?:e[ds]?|ing)|scor(?:e[ds]?|ing)|grade[ds]?|stars?|overall|give (?:it|this))\b")
_CHAINS = [
    re.compile(rf"{_START}{_DIGITS}(?::{_DIGITS})+"),
    re.compile(rf"{_START}{_DIGITS}(?:(?:[/\u2044]| / ){_DIGITS})+"),
    re.compile(rf"{_START}(?<!\d[:/]){_DIGITS}(?:%?-[$€£¥₹]?{_DIGITS})+(?![:/]\d)"),  # 9:00-17:00 is two times
]
_RANGES = [
    re.compile(rf"\bbetween {_LOW} and {_HIGH}(?!:\d)"),
    # Other words may lead up to a change, as "from 3 to 5" does, or to a label, as "week 3 - 5 sold" does.
    re.compile(rf"(?:^|[:(~] ?|\b(?:{_HEDGES}) )(?<!\d:){_LOW} (?:to|-) {_HIGH}(?!:\d)", re.MULTILINE),
]
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_START}{_DIGITS}\^\{{?-?{_DIGITS}",
        rf"{_START}\d+ (?:[1-9]/[2-9](?![\d/])|[¼-¾⅐-⅞])",
        rf"{_START}\d+(?:\.\d+)+-(?:alpha|beta|rc|dev)(?![a-z])",
        rf"(?<!\bin )\b(?P<spared>{_MONTH}|march|may|{_SHORT_MONTH}) \d\d?(?![\w%]|[.,:]\d)",
        rf"{_START}\d\d? (?P<spared>(?:{_MONTH})\b|{_SHORT_MONTH}|(?:march|may)(?= \d{{4}}))",
        rf"\b(?:{_TENS})[- ](?:{_ONES})\b|\b(?:{_TENS})-(?:first|second|{_ORDINALS})\b",
        rf"\b(?:{_ONES})-(?:half|(?:quarter|{_ORDINALS})s?)\b",
    )
]
_MARKER = re.compile(
    r"^[ \t#>]*(?P<marker>(?P<spared>step )?(?P<number>\d{1,3})(?(spared)\b|[.)](?= +\S)))", re.MULTILINE
)


class _Compound(NamedTuple):
    start: int
    end: int
    spared: tuple[Span, ...] = ()
    """The parts that are values too, such as a date's year."""


class Compounds:
    """Those of one text."""

    def __init__(self, text: str) -> None:
        self._around: defaultdict[int, list[_Compound]] = defaultdict(list)
        for compound in _compounds_in(text):
            for position in range(compound.start + 1, compound.end):
                self._around[position].append(compound)

    def is_cut_by(self, start: int, end: int) -> bool:
        """Whether that stretch of the text has only a part of one."""
        for compound in (*self._around.get(start, ()), *self._around.get(end, ())):
            if (max(start, compound.start), min(end, compound.end)) not in compound.spared:
                return True
        return False


def _compounds_in(text: str) -> Iterator[_Compound]:
    is_rating = _RATING.search(text) is not None
    for chain in _CHAINS:
        for found in chain.finditer(text):
            yield _Compound(*found.span(), _spared(list(_NUMBER.finditer(text, *found.span())), is_rating))
    for form in _RANGES:
        for found in form.finditer(text):
            if _is_estimate(found["low"], found["high"]):
                yield _Compound(found.start("low"), found.end("high"))
    for form in _FORMS:
        for found in form.finditer(text):
            yield _Compound(*found.span(), (_word_span(found),) if "spared" in form.groupindex else ())
    yield from _list_markers(text)


def _spared(parts: list[re.Match[str]], is_rating: bool) -> tuple[Span, ...]:
    first, second, last = parts[0], parts[1], parts[-1]
    joint, first_two = first.string[first.end() : second.start()], (first.start(), second.end())
    if joint == ":":
        is_on_the_hour = all(part[0] == "00" for part in parts[1:])
        return (first.span(), first_two) if is_on_the_hour else (first_two,)
    years = tuple(part.span() for part in parts if _YEAR.fullmatch(part[0]))
    if len(parts) == 3 and years:  # a date
        return *years, first_two, (second.start(), last.end())
    if joint == "-" and first.string.endswith("+", 0, first.start()) and len(parts) > 2:  # a country's code
        return ((second.start(), last.end()),)
    if joint == "/" and len(parts) == 2 and _is_score(first[0], last[0], is_rating):
        return (first.span(),)
    is_month = joint == "/" and (len(first[0]) == 2 or (len(first[0]) == 1 and not last[0].endswith("00")))
    return years if is_month or _is_period(first[0], last[0]) else ()


def _is_score(points: str, most: str, is_rating: bool) -> bool:
    """Nobody writes a fraction as 4.5/5, but 4/5 is a score only where the text speaks of one."""
    if "." in points:
        return most.removesuffix(".0") in ("4", "5", "10", "20", "100")
    return is_rating and most in ("5", "10", "20", "100")


def _is_estimate(low: str, high: str) -> bool:
    return Decimal(low.replace(",", "")) < Decimal(high.replace(",", "")) and not _is_period(low, high)


def _is_period(low: str, high: str) -> bool:
    """1939-1945 states both years, where 1500-2000 is likelier a guess at an amount."""
    return _YEAR.fullmatch(low) is not None and not (low.endswith(("00", "50")) and high.endswith(("00", "50")))


def _word_span(found: re.Match[str]) -> Span:
    start = found.start("spared")
    return start, start + len((found["spared"] or "").rstrip(". "))


def _list_markers(text: str) -> Iterator[_Compound]:
    """A lone "3. Paris" may be a choice among options, so only numbers that count up are markers."""
    markers = list(_MARKER.finditer(text))
    if any(int(later["number"]) == int(earlier["number"]) + 1 for earlier, later in pairwise(markers)):
        yield from (_Compound(*found.span("marker"), (_word_span(found),)) for found in markers)
