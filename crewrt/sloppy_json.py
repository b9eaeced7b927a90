"""Reading the JSON that a model meant, where it can have meant only one thing.

json-repair always finds an answer: it reads `2*3` as 2, trims strings, and takes quadratic time on some texts.
So what is only a matter of spelling is rewritten here first, in one pass. json-repair is given what is still
broken after that, if it is short, and is believed only if it changed nothing but punctuation.
"""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

MAX_REPAIRED = 4000
"""The longest text, in characters, that is given to json-repair."""

# A single quote opens a string only where a key or a value may start. Elsewhere it is an apostrophe.
_STRING = r"""
    (?P<fence><\|"\|>|<escape>|\"\"\"(?!\s*+[,}\]])|''')(?P<fenced>.*?)(?:(?P=fence)|(?P<open>\Z))
  | "(?:[^"\\]|\\.)*+"?
  | (?<!\w)'(?:[^'\\]|\\.)*+'?
  | “[^”]*+”?
"""
_COMMENT = r"(?<![^\s,{\[\"\d])(?://[^\n]*+|\#\ [^\n]*+|/\*.*?(?:\*/|\Z))"
_FLAGS = re.DOTALL | re.VERBOSE
_PLAIN = r"""(?:[^"'“\[\]{}()<`/\#]++ | "(?!"")(?:[^"\\]++|\\.)*+")*+"""  # passed over within one match, for speed
_BRACKETS = rf"""{_PLAIN} (?:
    {_STRING} | {_COMMENT} | (?P<opens>[\[{{(]) | (?P<closes>[\]}})]) | (?P<markup>```|<[/|｜]|<\w+\|>) | . | \Z
)"""
_TOKENS = rf"(?P<string>{_STRING}) | (?P<comment>{_COMMENT}) | (?P<word>[\w$.+-]++)(?P<key>\s*+:(?!/))? | \s++ | ."
_WORDS = {"True": "true", "False": "false", "None": "null", "undefined": "null"}
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_PUNCTUATION = r"""[\s{}\[\],:"\\]"""


def end_of(text: str, start: int) -> int:
    """Where the bracket at `start` closes. If it never does, where a fence or a tag begins, or the text ends."""
    depth = 0
    for token in re.compile(_BRACKETS, _FLAGS).finditer(text, start):
        kind = token.lastgroup
        if kind == "markup":
            return token.start("markup")
        if kind == "opens":
            depth += 1
        elif kind == "closes":
            depth -= 1
            if depth == 0:
                return token.end()
    return len(text)


def loads(text: str, *, is_whole: bool = False) -> Any:
    """The value of JSON, or of a sloppy object or array. Raises ValueError if there is no one such value.

    Missing brackets at its end are supplied only if it `is_whole`: the model ended it, and no token limit did.
    """
    with suppress(ValueError):
        return from_json(text)
    text = text.strip()
    if not text.startswith(("{", "[")):
        raise ValueError("It is no JSON object or array.")
    respelt = _respell(text, is_whole)
    with suppress(ValueError):
        return from_json(respelt)
    return _repair(respelt)


def _respell(text: str, is_whole: bool) -> str:
    """With JSON's own quotes and words, no comments or trailing commas, and every bracket closed."""
    pieces: list[str] = []
    unclosed: list[str] = []
    last = -1  # the index of the last piece that is not white space
    for token in re.finditer(_TOKENS, text, _FLAGS):
        piece = token[0]
        if token["comment"]:
            continue
        if piece.isspace():
            pieces.append(piece)
            continue
        before = pieces[last] if pieces else ""
        if pieces and not unclosed:
            if piece in ("}", "]", ";"):
                continue
            raise ValueError("Something follows its end.")
        if token["string"]:
            piece = _as_string(token)
        elif token["key"] and before in ("{", ","):
            piece = f'"{token["word"]}":'
        elif piece in _WORDS and before.endswith((":", ",", "[")):
            piece = _WORDS[piece]
        elif piece in ("{", "["):
            unclosed.append(_CLOSERS[piece])
        elif piece in ("}", "]", ","):
            if before.endswith(":"):
                raise ValueError("A value is missing.")
            if piece != "," and piece != unclosed.pop():
                raise ValueError("Its brackets do not match.")
            if piece != "," and before == ",":
                pieces[last] = ""
        last = len(pieces)
        pieces.append(piece)
    if unclosed and (not is_whole or pieces[last].endswith((",", ":", "{", "["))):
        raise ValueError("It stops short.")
    return "".join([*pieces, *reversed(unclosed)])


def _as_string(token: re.Match[str]) -> str:
    literal = token["string"]
    if token["fence"]:
        if token["open"] is not None:
            raise ValueError("A string is not closed.")
        return json.dumps(token["fenced"], ensure_ascii=False)
    if len(literal) < 2 or literal[-1] != literal[0].replace("“", "”"):
        raise ValueError("A string is not closed.")
    if literal[0] != "“" and (len(literal) - 1 - len(literal[:-1].rstrip("\\"))) % 2:
        raise ValueError("A string ends at an escaped quote.")
    if "\\" in literal and _mixes_escapes(literal):
        raise ValueError("Its backslashes may or may not be escapes.")
    return '"' + re.sub(r'\\u[0-9a-fA-F]{4}|\\.|["\x00-\x1f]', _escape, literal[1:-1], flags=re.DOTALL) + '"'


def _mixes_escapes(literal: str) -> bool:
    r"""Whether a backslash that escapes nothing casts doubt on one that may, as in C:\new\dir or \frac \alpha."""
    words = [set(re.findall(r"\\(.)", word)) for word in literal.split()]
    with_strays = [escaped for escaped in words if not escaped <= set("bfnrtu\"'/\\")]
    if any(escaped & set("nrt") for escaped in with_strays):
        return True
    return bool(with_strays) and any(escaped & set("bf") for escaped in words)


def _escape(found: re.Match[str]) -> str:
    text = found[0]
    if text == "\\'":
        return "'"
    if len(text) > 2 or (len(text) == 2 and text[1] in '"\\/bfnrt'):
        return text
    return json.dumps(text)[1:-1]


def _repair(text: str) -> Any:
    """Mend missing commas, and missing or unescaped quotes."""
    if len(text) > MAX_REPAIRED:
        raise ValueError("It is too long to repair.")
    import json_repair

    try:
        value = json_repair.loads(text, skip_json_loads=True)
        written = json.dumps(value, ensure_ascii=False)
    except RecursionError:
        raise ValueError("It is nested too deeply.") from None
    if re.sub(_PUNCTUATION, "", written) != re.sub(_PUNCTUATION, "", text):
        raise ValueError("It cannot be repaired without a guess.")
    return value
