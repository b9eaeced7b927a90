"""Putting a marker in the place of removed text, in the fields of a recorded entry."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from crewrt.text import COMMON_WORDS

MARKER = "[redacted]"

_ENCODED = {"value", "change", "state_changes"}
"""A step's values, whose short texts include the tags by which they are rebuilt."""
_PROTOCOL = {"message", "provider_state"}
_PROTOCOL_KEYS = {"role", "type", "id", "name", "call_id", "tool_call_id", "signature"}
_WORD = re.compile(r"\w+")
_MARKER_OR_WORD = re.compile(rf"{re.escape(MARKER)}|\w+")
_JSON_VALUE = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*+")(?P<colon>\s*:)?|-?\d[\d.eE+-]*')


def is_telling(fragment: str) -> bool:
    """Whether it is too long to be a part of some other word or number by chance."""
    return len(fragment) >= 12 or (len(fragment) >= 5 and re.search(r"[\d@]", fragment) is not None)


class Mask:
    """Hides telling fragments wherever they are, and short ones where they stand alone. It spares those in `kept`."""

    def __init__(self, fragments: Iterable[str], kept: str) -> None:
        self.telling: dict[str, None] = {}
        self.short: dict[str, list[re.Pattern[str]]] = {}
        """By their first word. One pattern for thousands of them would be slow."""
        for fragment in sorted(set(fragments), key=len, reverse=True):
            words = _WORD.findall(fragment)
            if is_telling(fragment):
                if fragment not in kept:
                    self.telling[fragment] = None
            elif len(fragment) > 1 and not COMMON_WORDS.issuperset(map(str.casefold, words)):
                pattern = re.compile(_standing_alone(fragment))
                if not (fragment in kept and pattern.search(kept)):
                    self.short.setdefault(words[0], []).append(pattern)

    def __bool__(self) -> bool:
        return bool(self.telling or self.short)

    def field(self, name: str, value: Any, *, short: bool = True) -> Any:
        """A copy of an entry's field."""
        if not short or name in _ENCODED:
            return self._telling_in(value)
        if name == "calls" and value:
            return [[call_id, tool, *self._data(rest)] for call_id, tool, *rest in value]
        return self._data(value, is_protocol=name in _PROTOCOL)

    def _data(self, value: Any, is_protocol: bool = False) -> Any:
        """Keys stay, and so do the names and numbers that a provider's protocol is made of."""
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list):
            return [self._data(item, is_protocol) for item in value]
        if isinstance(value, dict):
            spared = _PROTOCOL_KEYS if is_protocol else ()
            return {
                key: self._telling_in(item) if key in spared else self._data(item, is_protocol)
                for key, item in value.items()
            }
        if type(value) in (int, float) and not is_protocol and self._is_hidden(str(value)):
            return MARKER
        return value

    def _text(self, text: str) -> str:
        """In text that is JSON, the marker for a number is quoted, so that it stays JSON."""
        if _is_json(text):
            text = _JSON_VALUE.sub(self._json_number, text)
        text = self._telling_in(text)  # first, or a short fragment could break one up
        if (self.short or "\\" in text) and _is_json(text):
            return _JSON_VALUE.sub(self._json_string, text)
        return self._short_in(text)

    def _telling_in(self, value: Any) -> Any:
        if isinstance(value, str):
            for fragment in self.telling:
                value = value.replace(fragment, MARKER)
            return value
        if isinstance(value, list):
            return [self._telling_in(item) for item in value]
        if isinstance(value, dict):
            return {key: self._telling_in(item) for key, item in value.items()}
        return value

    def _short_in(self, text: str) -> str:
        parts, done = [], 0
        for word in _MARKER_OR_WORD.finditer(text) if self.short else ():
            for pattern in self.short.get(word[0], ()):
                if word.start() >= done and (found := pattern.match(text, word.start())):
                    parts += [text[done : found.start()], MARKER]
                    done = found.end()
        return "".join(parts) + text[done:]

    def _json_number(self, found: re.Match[str]) -> str:
        if found["string"] is None and self._is_hidden(found[0]):
            return json.dumps(MARKER)
        return found[0]

    def _json_string(self, found: re.Match[str]) -> str:
        if found["string"] is None or found["colon"]:
            return found[0]
        text = json.loads(found[0])
        masked = self._short_in(self._telling_in(text))  # which an escape may have disguised
        return found[0] if masked == text else json.dumps(masked, ensure_ascii=found[0].isascii())

    def _is_hidden(self, number: str) -> bool:
        whole = number.removeprefix("-").removesuffix(".0")
        return whole in self.telling or self._short_in(whole) != whole


def _is_json(text: str) -> bool:
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            json.loads(text)
            return True
    return False


def _standing_alone(fragment: str) -> str:
    """A pattern for the fragment, but not within a longer word, a name such as a.txt, or a number such as 1,234.5."""
    before, after = r"(?<!\w)(?<!\w\.)", r"(?!\w|\.\w)"
    if fragment[0].isdigit():
        before = r"(?<!\w)(?<!\d[.:/-])"
    if fragment[-1].isdigit():
        after = r"(?!\w|[.:/-]\d)"
    if fragment.isdigit() and len(fragment) <= 3:  # it may be one group of a number's thousands
        after += r"(?!,\d{3}\b)"
        if len(fragment) == 3:
            before += r"(?<!\d,)"
    return before + re.escape(fragment) + after
