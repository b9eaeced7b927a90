"""Answering from a tape. Nothing here reaches a model, an embedder or a rate limit."""

import asyncio
import builtins
import re
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NoReturn, TypeVar

from crewrt import errors
from crewrt.errors import ModelError, TapeError
from crewrt.journal.raised import rebuilt
from crewrt.llm import BaseLLM, Request
from crewrt.llm.request import Delay
from crewrt.llm.stand_in import Embed, Search, Source
from crewrt.messages import PROMPTED, Delta, Message, Reply, ToolCall, ToolCallChunk, UsageMetrics
from crewrt.testing.current_test import current_test
from crewrt.testing.deck import Deck, unpack
from crewrt.testing.difference import difference, text_difference
from crewrt.testing.hiding import Secrets
from crewrt.testing.matching import Asked, Matcher
from crewrt.testing.requests import setup_of
from crewrt.testing.tape import CANCELLED, Answer, Failure, Tape
from crewrt.testing.tape_file import RECORD_AGAIN

T = TypeVar("T")

SPARE_SECONDS = 5
"""How much longer than when it was recorded a call waits to be cancelled."""


class Player(Deck):
    is_playing = True

    def __init__(self, path: Path, tape: Tape, *, exists: bool = True, advice: str = RECORD_AGAIN) -> None:
        super().__init__(path, tape)
        self.default_model, self.has_vectors = tape.default_model, tape.run is None
        self._exists, self._advice, self._matcher = exists, advice, Matcher(tape)
        self._hooked = {it.outcome.text for it in tape.calls if isinstance(it.outcome, Answer) and it.outcome.hooked}
        self._turns: Counter[object] = Counter()
        self._call_ids = count(1)
        self._conversation: str | None = None

    async def send(self, llm: BaseLLM, request: Request) -> Reply:
        if request.check:
            request.check()
        asked = Asked(llm, request, self.reader.read(request.messages), setup_of(llm, request))
        call = self._matcher.take(asked)
        if call is None:
            raise self._mismatch(asked)
        await asyncio.sleep(0)  # as with any model, other tasks get their turn
        if isinstance(call.outcome, Failure):
            await self._repeat(call.outcome, llm, request)
        reply = self._reply(call.outcome)
        reply.settings = llm._settings(request)
        if reply.finish_reason != "refusal":
            await _stream(reply, request)
        return reply

    async def embed(self, name: str, function: Embed, texts: list[str]) -> list[list[float]]:
        return [unpack(self.tape.vectors.get((name, text)) or self._vector_like(name, text)) for text in texts]

    async def recall(self, source: Source, query: str, search: Search) -> list[str]:
        key = (source, query.strip())
        if key not in self.tape.recalled:
            key = next((known for known in self.tape.recalled if self._matcher.gaps.is_same(known, key)), key)
        if found := self.tape.recalled.get(key):
            return list(self._next(key, found))
        return await search() if source == "knowledge" else []

    def history(self, conversation_id: str | None) -> list[Message] | None:
        histories = self.tape.histories
        if not histories:
            self._conversation = conversation_id
            return None
        name = conversation_id if conversation_id in histories else next(iter(histories))
        return list(self._next(name, histories[name]))

    def has_hooked(self, text: str) -> bool:
        return text in self._hooked

    def finish(self, error: BaseException | None) -> None:
        is_unused = self.tape.calls and not self._matcher.played
        if is_unused and not (error or self.failure) and current_test().phase != "(teardown)":  # it may be a skip
            warnings.warn(
                f"Nothing on the tape {self.path} was asked for. A run_id that has finished gives its stored result "
                "and runs nothing: use a new one, or CREWRT_STORE=memory.",
                stacklevel=4,
            )

    def _next(self, key: object, recorded: Sequence[T]) -> T:
        """Each in turn, and then the last."""
        self._turns[key] += 1
        return recorded[min(self._turns[key], len(recorded)) - 1]

    def _reply(self, answer: Answer) -> Reply:
        calls = [ToolCall(f"call_{next(self._call_ids)}", name, arguments) for name, arguments in answer.calls]
        usage = None if answer.usage is None else UsageMetrics(**answer.usage)
        state = {PROMPTED: True} if answer.prompted else None
        return Reply(answer.text, calls, usage, answer.finish, state, answer.provider, answer.model, answer.capped)

    async def _repeat(self, failure: Failure, llm: BaseLLM, request: Request) -> NoReturn:
        if failure.type == CANCELLED:  # a timeout or another task's failure stopped it, and should again
            await _stream(Reply(failure.message), request)
            await asyncio.sleep(failure.seconds + SPARE_SECONDS)
            raise self.fail(
                f"The tape {self.path} has no reply to a request to {llm.model}: it was cancelled when it was "
                f"recorded, and has not been this time. {self._advice}"
            )
        error = _error(failure)
        if request.on_delay and isinstance(error, ModelError):
            await request.on_delay(Delay(llm.model, time.time(), time.time(), error))
        raise error

    def _mismatch(self, asked: Asked) -> TapeError:
        if recorded := self._matcher.fitting(asked):
            detail = f"It was made more often than when it was recorded ({len(recorded)})."
        elif self.failure:  # every row of a batch may differ, and each search reads the whole tape
            detail = f"The first that it lacked: {self.failure}".removesuffix(f"\n{self._advice}")
        else:
            detail = difference(asked, self.tape.calls, self._matcher)
            if self._conversation and not self._matcher.played and asked.prompt.length > 2:
                detail += (
                    f"\nThe store may have turns of conversation {self._conversation!r} from an earlier run of this "
                    "test. Use a new conversation_id each time, or CREWRT_STORE=memory."
                )
        secrets = Secrets()
        secrets.note(asked.llm)
        return self._lacks(f"reply to this request to {asked.llm.model}", secrets.hide(detail))

    def _vector_like(self, name: str, text: str) -> str:
        for key, vector in self.tape.vectors.items():
            if self._matcher.gaps.is_same(key, (name, text)):
                return vector
        detail = text_difference(name, text, list(self.tape.vectors))
        raise self._lacks(f"vector from {name} for a text", Secrets().hide(detail))

    def _lacks(self, what: str, detail: str) -> TapeError:
        if not self._exists:
            return self.fail(f"There is no tape {self.path}, and recording is off. {self._advice}")
        return self.fail(f"The tape {self.path} has no {what}. {detail}\n{self._advice}")


async def _stream(reply: Reply, request: Request) -> None:
    if request.on_delta and (reply.text or reply.tool_calls):
        deltas: list[Delta] = re.findall(r"\S+\s*|\s+", reply.text)
        deltas += [ToolCallChunk(index, call.id, call.name, call.raw) for index, call in enumerate(reply.tool_calls)]
        await request.on_delta(deltas)


def _error(failure: Failure) -> Exception:
    """Of its own class, if that is loaded. A tape never makes anything be imported."""
    kind = getattr(errors, failure.type, None) or getattr(builtins, failure.type, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        kind = next((each for each in _subclasses(Exception) if each.__name__ == failure.type), ModelError)
    attributes = {"status": failure.status, "retryable": failure.retryable, "retry_after": None}
    return rebuilt(kind, failure.type, [failure.message], attributes if issubclass(kind, ModelError) else {})


def _subclasses(kind: type) -> Iterator[type]:
    subclass: type
    for subclass in type.__subclasses__(kind):
        yield subclass
        yield from _subclasses(subclass)
