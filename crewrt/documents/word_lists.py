"""The numbers that Word shows before clauses, headings and the items of lists. The file holds only their rules."""

import re
from typing import Any, NamedTuple

from crewrt.documents.numerals import numeral

Element = Any  # lxml has no types

_STYLES = {"decimalZero": "01", "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_PLACEHOLDER = re.compile(r"%([1-9])")
_DEPTH = 9
_PATTERN_CHARS = 100


class _Level(NamedTuple):
    start: int
    style: str
    pattern: str
    """Such as `%1.%2`, for the numbers of the first two levels."""
    is_legal: bool
    """The levels above it are shown in digits too."""
    restarts_after: int
    """An item of one of this many top levels starts its count again."""


def attribute(element: Element, name: str) -> str | None:
    """By its name alone, since strict and transitional files have different namespaces."""
    if element is None:
        return None
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), None)


def _setting(element: Element, *path: str) -> str | None:
    return attribute(element.find("/".join(f"{{*}}{name}" for name in path)), "val")


def _by_id(parent: Element, tag: str, key: str) -> dict[str | None, Element]:
    return {attribute(child, key): child for child in parent.iterfind(f"{{*}}{tag}")}


class Numbering:
    """Counts a document's paragraphs, which it must be given in order."""

    def __init__(self, numbering: Element, styles: Element) -> None:
        self._lists = _by_id(numbering, "num", "numId")
        self._schemes = _by_id(numbering, "abstractNum", "abstractNumId")
        self._styles = _by_id(styles, "style", "styleId")
        self._counts: dict[Element, dict[int, int]] = {}  # lists of one scheme go on from each other
        self._restarted: set[tuple[Element, int]] = set()

    def label(self, paragraph: Element) -> str:
        """Such as `4.2` or `(b)`. A bullet has none."""
        lineage = self._lineage(paragraph)
        used = self._lists.get(_inherited(lineage, "numId") or "0")
        if used is None or (scheme := self._scheme(used)) is None:
            return ""
        definitions = _by_id(scheme, "lvl", "ilvl")
        overrides = _by_id(used, "lvlOverride", "ilvl")
        for override in overrides.values():
            definitions |= _by_id(override, "lvl", "ilvl")
        levels = {at: _level(definitions[str(at)], at) for at in range(_DEPTH) if str(at) in definitions}
        depth = int(_inherited(lineage, "ilvl") or _depth_of_style(lineage, definitions))
        if depth not in levels:
            return ""

        counts = self._counts.setdefault(scheme, {})
        for at, level in levels.items():
            if at < depth:
                counts.setdefault(at, level.start)
            elif at > depth and depth < level.restarts_after:
                counts.pop(at, None)
        counts[depth] = counts.get(depth, levels[depth].start - 1) + 1
        if str(depth) in overrides and (used, depth) not in self._restarted:
            self._restarted.add((used, depth))
            counts[depth] = int(_setting(overrides[str(depth)], "startOverride") or counts[depth])
        return _shown(levels, counts, depth)

    def _lineage(self, paragraph: Element) -> list[Element]:
        """The paragraph, its style, the style that this is based on, and so on."""
        lineage = [paragraph]
        style = self._styles.get(_setting(paragraph, "pPr", "pStyle") or "")
        while style is not None and style not in lineage:
            lineage.append(style)
            style = self._styles.get(_setting(style, "basedOn") or "")
        return lineage

    def _scheme(self, used: Element) -> Element:
        scheme = self._schemes.get(_setting(used, "abstractNumId"))
        if scheme is not None and (link := _setting(scheme, "numStyleLink")):
            return next((each for each in self._schemes.values() if _setting(each, "styleLink") == link), None)
        return scheme


def _inherited(lineage: list[Element], name: str) -> str | None:
    return next(filter(None, (_setting(each, "pPr", "numPr", name) for each in lineage)), None)


def _depth_of_style(lineage: list[Element], definitions: dict[str | None, Element]) -> str:
    depths = {_setting(level, "pStyle"): depth for depth, level in definitions.items()}
    return next(filter(None, (depths.get(attribute(style, "styleId")) for style in lineage[1:])), "0")


def _level(definition: Element, depth: int) -> _Level:
    return _Level(
        start=int(_setting(definition, "start") or 0),
        style=_setting(definition, "numFmt") or "decimal",
        pattern=(_setting(definition, "lvlText") or "")[:_PATTERN_CHARS],
        is_legal=definition.find("{*}isLgl") is not None,
        restarts_after=int(_setting(definition, "lvlRestart") or depth),
    )


def _shown(levels: dict[int, _Level], counts: dict[int, int], depth: int) -> str:
    own = levels[depth]

    def number(placeholder: re.Match[str]) -> str:
        at = int(placeholder[1]) - 1
        if at not in counts or at not in levels or levels[at].style == "none":
            return ""
        if own.is_legal and at < depth:
            return str(counts[at])
        return numeral(counts[at], _STYLES.get(levels[at].style, "1"))

    return "" if own.style == "bullet" else _PLACEHOLDER.sub(number, own.pattern)
