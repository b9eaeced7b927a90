"""Passing requests on to the real models, and keeping what comes back."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path

from crewrt.errors import DefinitionError, Halt, ModelError, TapeError, describe
from crewrt.llm import BaseLLM, Request
from crewrt.llm.sending import send_in_turn
from crewrt.llm.stand_in import Embed, Search, Source, off_tape
from crewrt.log import logger
from crewrt.messages import Delta, Reply
from crewrt.testing.current_test import current_test
from crewrt.testing.deck import Deck, pack, unpack
from crewrt.testing.hiding import HIDDEN, Secrets
from crewrt.testing.requests import answer_of, setup_of
from crewrt.testing.tape import CANCELLED, Answer, Call, Failure, Tape
from crewrt.testing.tape_file import read_tape, write_tape
from crewrt.text import as_text

_UNANSWERED = Failure(CANCELLED)
_is_recalling = ContextVar("is_recalling", default=False)
"""What a crew recalls is recorded as text, so the rest of its memory need not go on the tape."""

recorded_again_by: dict[Path, str] = {}
"""The test that replaced each tape in this process. Another that did so too would wipe out the first one's calls."""


class Recorder(Deck):
    def __init__(self, path: Path, *, again: bool = False) -> None:
        super().__init__(path, Tape())
        self._secrets, self._again = Secrets(), again

    async def send(self, llm: BaseLLM, request: Request) -> Reply:
        self._secrets.note(llm)
        call = Call(self.reader.read(request.messages), setup_of(llm, request), _UNANSWERED)
        self.tape.calls.append(call)  # equal requests play in the order in which they were made, not answered
        start = time.monotonic()
        streamed: list[str] = []
        if request.on_delta:
            request = replace(request, on_delta=partial(_pass_on, request.on_delta, streamed))
        try:
            with off_tape():
                reply = await send_in_turn(llm, request)
        except asyncio.CancelledError:
            call.outcome = Failure(CANCELLED, "".join(streamed), seconds=int(time.monotonic() - start))
            raise
        except Halt:  # the run's own doing, such as its budget, which it will do again
            self.tape.calls.remove(call)
            raise
        except DefinitionError as error:
            self._spoil(f"The model {llm.model}", error)
            raise
        except Exception as error:
            call.outcome = _failure(error)
            raise
        call.outcome = answer_of(reply)
        return reply

    async def embed(self, name: str, function: Embed, texts: list[str]) -> list[list[float]]:
        vectors = self.tape.vectors
        if wanted := [text for text in dict.fromkeys(texts) if (name, text) not in vectors]:
            try:
                with off_tape():
                    given = await function(wanted)
                for text, vector in zip(wanted, given, strict=True):
                    vectors.setdefault((name, text), pack(vector))
            except Exception as error:
                self._spoil(f"The embedder {name}", error)
                raise
        return [unpack(vectors[name, text]) for text in texts]  # rounded now as they will be when they are played

    def wants_vector(self, name: str, text: str) -> bool:
        return not _is_recalling.get() and (name, text) not in self.tape.vectors

    async def recall(self, source: Source, query: str, search: Search) -> list[str]:
        if source == "knowledge":  # it is a part of the crew, so a change to it is to be noticed
            return await search()
        token = _is_recalling.set(True)
        try:
            sections = await search()
        finally:
            _is_recalling.reset(token)
        self.tape.recalled.setdefault((source, query.strip()), []).append(sections)
        return sections

    def finish(self, error: BaseException | None) -> None:
        if error is None and self.failure is None:
            self._write()
        elif error is not None and self.tape.calls:
            note = f"The tape {self.path} was not written, since its block raised. Expect errors inside the block."
            error.add_note(note)
            logger().warning(note)  # the error may be caught, and then each run of the test would call the models

    def _write(self) -> None:
        old, failure = self._old_tape(), _provider_error(self.tape)
        if not (self.tape.calls or self.tape.vectors) and (old or current_test().phase == "(teardown)"):
            return  # its run had finished before, or its fixture's test was skipped
        if failure and old and not _provider_error(old):
            raise self.fail(
                f"The tape {self.path} was not replaced, since a model failed: {failure.message}\n"
                "If the test expects that error, delete the tape first."
            )
        self.tape.default_model = self.default_model
        write_tape(self.path, self.tape, self._secrets)
        if self._again:
            recorded_again_by[self.path] = current_test().name
        if failure:
            logger().warning(f"The tape {self.path} holds a {failure.type}, which it will play every time.")
        replies = [repr(call.outcome.said()) for call in self.tape.calls if isinstance(call.outcome, Answer)]
        if self._secrets.hide(replies) != replies:
            logger().warning(
                f"A reply repeats a key, or a variable that is named like a secret. {self.path} plays {HIDDEN} for it."
            )

    def _old_tape(self) -> Tape | None:
        try:
            return read_tape(self.path)
        except TapeError:
            return None

    def _spoil(self, what: str, error: Exception) -> None:
        """The run may go on without it, but a tape of that would be no test of the crew."""
        self.fail(f"{what} failed, so the tape {self.path} was not written: {describe(error)}")


async def _pass_on(on_delta: Callable[[list[Delta]], Awaitable[None]], kept: list[str], deltas: list[Delta]) -> None:
    """Keep the text, for a reader who stops the run once they have seen some of it."""
    for delta in deltas:
        if delta is None:
            kept.clear()
        elif isinstance(delta, str):
            kept.append(delta)
    await on_delta(deltas)


def _provider_error(tape: Tape) -> Failure | None:
    """The first. A cancellation or an overflow is the run's own doing."""
    for call in tape.calls:
        if isinstance(call.outcome, Failure) and call.outcome.type not in (CANCELLED, "ContextOverflowError"):
            return call.outcome
    return None


def _failure(error: Exception) -> Failure:
    failure = Failure(type(error).__name__, as_text(describe(error)))
    if isinstance(error, ModelError):
        return failure._replace(status=error.status, retryable=error.retryable)
    return failure
