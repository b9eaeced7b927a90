"""Taking an answer out of the `{"answer": ...}` that a model was asked to put it in, whole or as it streams."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from crewrt import sloppy_json
from crewrt.messages import Delta
from crewrt.text import as_text

_OPENING = r'\s*+(?:```(?:json)?\s*+)?\{\s*+"answer"\s*+:\s*+(?=\S)'
# Half of a surrogate pair waits for the other half, or for proof that none follows.
_CHARACTERS = r'(?:[^"\\]++|\\[^u]|\\u(?![dD][89abAB])\w{4}|\\u\w{4}(?:\\u\w{4}|(?=[^\\]|\\[^u])))*+'
_LONGEST_OPENING = 60


def wrap(answer: str, typed: bool) -> str:
    if typed:
        with suppress(ValueError):
            return json.dumps({"answer": json.loads(answer)}, ensure_ascii=False)
    return json.dumps({"answer": answer}, ensure_ascii=False)


def unwrap(text: str, schema: type[BaseModel] | None, cut_off: bool) -> str:
    """The answer in `text`, or `text` itself if it is not wrapped."""
    opening = re.match(_OPENING, text)
    if opening is None:
        return text
    rest = text[opening.end() :]
    if cut_off:
        return _decode(rest[1:])[0] if rest.startswith('"') else rest
    whole = text[text.index("{") :].rstrip().removesuffix("```").rstrip()
    try:
        value = sloppy_json.loads(whole)
    except ValueError:
        return _decode(rest[1:])[0] if re.fullmatch(rf'"{_CHARACTERS}"\s*\}}.*', rest, re.DOTALL) else text
    if len(value) > 1 or _is_own_field(value["answer"], schema):
        return text
    answer = value["answer"]
    if isinstance(answer, str) and (schema is None or answer.startswith(("{", "["))):  # or JSON, encoded twice
        return as_text(answer)
    return as_text(json.dumps(answer, ensure_ascii=False))


def _is_own_field(value: object, schema: type[BaseModel] | None) -> bool:
    """An output model may have a field called "answer", and a model may have left the wrapper off."""
    if schema is None or "answer" not in schema.model_fields:
        return False
    try:
        schema.model_validate_json(json.dumps(value))
    except ValidationError:
        return True
    return False


def _decode(text: str) -> tuple[str, str]:
    """As much of the inside of a JSON string as is whole, and the rest."""
    whole = re.match(_CHARACTERS, text)
    end = whole.end() if whole else 0
    try:
        return as_text(json.loads(f'"{text[:end]}"', strict=False)), text[end:]
    except ValueError:  # an escape that JSON lacks
        return text[:end], text[end:]


class AnswerStream:
    """Passes on the answer's text as it comes, and holds back calls. `Relay.finish` sends whatever is left."""

    def __init__(self, on_delta: Callable[[list[Delta]], Awaitable[None]]) -> None:
        self._on_delta = on_delta
        self._phase, self._held = "opening", ""

    async def __call__(self, deltas: list[Delta]) -> None:
        shown: list[Delta] = []
        for delta in deltas:
            if delta is None:
                self._phase, self._held = "opening", ""
                shown.append(None)
            elif isinstance(delta, str) and (text := self._sift(delta)):
                shown.append(text)
        if shown:
            await self._on_delta(shown)

    def _sift(self, piece: str) -> str:
        text, self._held = self._held + piece, ""
        if self._phase == "opening":
            text = self._open(text)
        if self._phase == "reasoning":
            _, closed, after = text.partition("</think>")
            if closed:
                self._phase = "opening"
                return self._sift(after)
            self._held = text[-len("</think>") :]
        elif self._phase == "string":
            text, self._held = _decode(text)
            if self._held.startswith('"'):
                self._phase, self._held = "silent", ""
            return text
        elif self._phase == "plain":
            return text
        return ""

    def _open(self, text: str) -> str:
        """Tell from its start what kind of reply this is. A typed answer is of no use until it is whole."""
        start = text.lstrip()
        if opening := re.match(_OPENING, text):
            self._phase = "string" if text[opening.end()] == '"' else "silent"
            return text[opening.end() + 1 :]
        if start.startswith("<think>"):
            self._phase = "reasoning"
        elif start and start[0] not in "{[`<":
            self._phase = "plain"
        elif len(start) > _LONGEST_OPENING:
            self._phase = "silent"
        else:
            self._held = text
        return text
