"""Passing a reply's pieces to their reader, so that what stands at the end is the reply and none of its markup."""

from collections.abc import Awaitable, Callable
from typing import Any

from crewrt.llm.reasoning import OPENINGS
from crewrt.messages import Delta, Reply, ToolCallChunk

_CALL_STARTS = ("<tool_call>", "<function=", "<|tool_call", "<|python_", "<｜tool", "<｜DSML", "[TOOL_CALLS]")
_STARTS = (*OPENINGS, *_CALL_STARTS)
_TAG_STARTS = ("", "<", "[", "◁")


class Relay:
    """Holds back the reasoning or call that a reply opens with. Markup that shows itself later is reset.

    It also keeps the reader's error apart from the model's.
    """

    __slots__ = ("_blank", "_closer", "_held", "_names", "_on_delta", "_phase", "_texts", "failure")

    def __init__(self, on_delta: Callable[[list[Delta]], Awaitable[None]]) -> None:
        self._on_delta = on_delta
        self.failure: Exception | None = None
        self._forget()

    def _forget(self) -> None:
        self._phase = "opening"
        self._held = self._closer = ""
        self._blank: list[str] = []
        self._texts: list[str] = []
        self._names: dict[int, str] = {}  # of the calls that the reader has been sent, by index

    async def __call__(self, deltas: list[Delta]) -> None:
        text = _joined(deltas)
        if self._phase == "opening" and not (self._held or self._blank) and text.lstrip()[:1] not in _TAG_STARTS:
            self._phase = "answer"
        if text and self._phase == "answer":  # nearly all of a stream, so nothing is done for each piece
            self._texts.append(text)
            return await self._send(deltas)
        while None in deltas:
            await self.reset()
            deltas = deltas[deltas.index(None) + 1 :]
        shown: list[Delta] = []
        for delta in deltas:
            if isinstance(delta, ToolCallChunk):
                self._names[delta.index] = delta.tool_name
                shown.append(delta)
            elif delta and (text := self._sift(delta)):
                self._texts.append(text)
                shown.append(text)
        if shown:
            await self._send(shown)

    async def reset(self) -> None:
        """Have the reader drop what it was sent. A reset always goes by itself."""
        if self._texts or self._names:
            await self._send([None])
        self._forget()

    async def finish(self, reply: Reply) -> None:
        """Send what the reader lacks of `reply`, after a reset if it has anything that is not in it."""
        if reply.finish_reason == "refusal":
            return
        text, names = "".join(self._texts), self._names
        renamed = any(names.get(index, call.name) != call.name for index, call in enumerate(reply.tool_calls))
        if renamed or not reply.text.startswith(text):
            await self.reset()
            text, names = "", {}
        rest: list[Delta] = [reply.text[len(text) :]] if reply.text != text else []
        if not names:
            rest += [ToolCallChunk(index, it.id, it.name, it.raw) for index, it in enumerate(reply.tool_calls)]
        if rest:
            await self._send(rest)

    async def _send(self, deltas: list[Delta]) -> None:
        try:
            await self._on_delta(deltas)
        except Exception as error:
            self.failure = error
            raise ReaderFailed from None

    def _sift(self, text: str) -> str:
        """What can be shown now. Only what may yet turn out to be a tag is kept for the next piece."""
        text, self._held = self._held + text, ""
        while text and self._phase != "answer":
            if self._phase == "call":
                return ""
            if self._phase == "reasoning":
                _, closed, answer = text.partition(self._closer)
                if not closed:
                    self._held = text[-len(self._closer) :]
                    return ""
                self._phase, text = "reasoned", answer
                continue
            start = text.lstrip()
            if self._phase == "opening":
                self._blank.append(text[: len(text) - len(start)])
            if start.startswith(_STARTS):
                closer = next((OPENINGS[tag] for tag in OPENINGS if start.startswith(tag)), None)
                # After a second block, all is left for `finish`: thousands of them must not each copy the rest.
                is_first = closer is not None and self._phase == "opening"
                self._phase, self._closer, text = "reasoning" if is_first else "call", closer or "", start
            elif start[:1] in _TAG_STARTS and any(tag.startswith(start) for tag in _STARTS):
                self._held = start
                return ""
            else:
                text = "".join(self._blank) + start if self._phase == "opening" else start
                self._phase = "answer"
        return text


def _joined(deltas: list[Any]) -> str:
    """Their text, or nothing if one of them is not text."""
    try:
        return "".join(deltas)
    except TypeError:
        return ""


class ReaderFailed(Exception):
    """Unwinds `generate` in place of the reader's own error, which nothing on the way may catch or edit."""
