"""Building a `Reply` and its deltas from what a codec reads. Each codec subclasses `ReplyReader`."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from crewrt.errors import ModelError
from crewrt.llm.framing import Reader
from crewrt.messages import Delta, FinishReason, Reply, ToolCall, ToolCallChunk, UsageMetrics
from crewrt.unchecked import unchecked


def unique_id(given: object, taken: set[str]) -> str:
    """`given` as a tool call's id, or a new one if it is empty or in `taken`, to which it is added."""
    chosen = str(given) if given and str(given) not in taken else os.urandom(5).hex()[:9]
    taken.add(chosen)
    return chosen


def count_usage(prompt: Any, completion: Any, cached: Any = 0, written: Any = 0, reasoning: Any = 0) -> UsageMetrics:
    """One request's usage, from counts that may be null."""
    prompt, completion = int(prompt or 0), int(completion or 0)
    counts = {
        "total_tokens": prompt + completion,
        "prompt_tokens": prompt,
        "cached_prompt_tokens": int(cached or 0),
        "completion_tokens": completion,
        "reasoning_tokens": int(reasoning or 0),
        "cache_creation_tokens": int(written or 0),
        "successful_requests": 1,
    }
    return unchecked(UsageMetrics, counts)


def _mend(text: str) -> str:
    """Join the halves of surrogate pairs, and replace any half that is left."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@dataclass(slots=True)
class OpenCall:
    """A tool call that is still arriving."""

    index: int
    id: str
    name: str
    pieces: list[str] = field(default_factory=list)
    doubtful: bool = False
    """The provider parsed the arguments itself, so it may have closed ones that were cut off."""


class ReplyReader(Reader):
    """Builds a `Reply` from what a codec reports.

    A reply's `layout` is the order of its parts, for providers that want their opaque parts back in place:
    {"keep": part}, {"text": offset, "with": fields} or {"call": index, "with": fields}.
    """

    def __init__(self, owner: str = "", limit: int | None = None) -> None:
        super().__init__()
        self.owner, self.limit = owner, limit
        self.deltas: list[Delta] = []
        self.finish_reason: FinishReason | None = None
        self.refusal: list[str] = []
        self.usage: UsageMetrics | None = None
        self.state: dict[str, Any] = {}
        self._half = ""
        self.restart()

    def restart(self) -> None:
        """Forget the content so far."""
        self.texts: list[str] = []
        self.calls: list[OpenCall] = []
        self.layout: list[dict[str, Any]] = []
        self._ids: set[str] = set()

    def add_text(self, text: str) -> None:
        if text:
            self.texts.append(text)
            self.deltas.append(text)

    def open_text(self, fields: dict[str, Any]) -> None:
        self.layout.append({"text": len(self.texts), "with": fields})

    def open_call(self, given_id: object, name: str | None, fields: dict[str, Any] | None = None) -> OpenCall:
        self.calls.append(call := OpenCall(len(self.calls), unique_id(given_id, self._ids), name or ""))
        self.layout.append({"call": call.index, "with": {} if fields is None else fields})
        return call

    def add_arguments(self, call: OpenCall, arguments: Any) -> None:
        piece = "" if arguments is None else arguments
        if not isinstance(piece, str):
            piece = json.dumps(piece, ensure_ascii=False) if self.suspect else to_json(piece).decode()
        if piece:
            call.pieces.append(piece)
        self.deltas.append(ToolCallChunk(call.index, call.id, call.name, piece))

    def drain(self) -> list[Delta]:
        deltas, self.deltas = self.deltas, []
        return [it for it in map(self._mend_delta, deltas) if it != ""] if self.suspect else deltas

    def result(self) -> Reply:
        if self.finish_reason is None and not self.ended:
            if not (self.texts or self.calls or self._start.startswith((b"d", b"e", b":"))):
                raise ValueError
            raise ModelError("its reply ended before it was finished.", status=200, retryable=True)
        text = "".join(self.texts)
        if self.refusal or self.finish_reason == "refusal":
            return Reply(_mend("".join(self.refusal) or text), [], self.usage, "refusal")
        calls = [self._close(call) for call in self.calls]
        finish: FinishReason = "length" if self.finish_reason == "length" else "tool_calls" if calls else "stop"
        return Reply(_mend(text) if self.suspect else text, calls, self.usage, finish, self._state())

    def _close(self, call: OpenCall) -> ToolCall:
        raw = _mend("".join(call.pieces)).strip() if self.suspect else "".join(call.pieces).strip()
        if self.finish_reason == "length" and call is self.calls[-1]:
            raw = "" if call.doubtful else raw
        elif raw in ("", "null"):
            raw = "{}"
        return ToolCall(call.id, call.name or "unnamed", raw)

    def _state(self) -> dict[str, Any] | None:
        if any("keep" in part or part["with"] for part in self.layout):
            pieces = offset = 0
            for part in self.layout:
                if "text" in part:
                    offset += sum(map(len, self.texts[pieces : part["text"]]))
                    pieces, part["text"] = part["text"], offset
            self.state["layout"] = self.layout
        if not self.state:
            return None
        state = {"owner": self.owner, **self.state}
        return json.loads(_mend(json.dumps(state, ensure_ascii=False))) if self.suspect else state

    def _mend_delta(self, delta: Delta) -> Delta:
        if delta is None:
            return None
        text, self._half = self._half + (delta if isinstance(delta, str) else delta.arguments), ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return _mend(text) if isinstance(delta, str) else delta._replace(arguments=_mend(text))
