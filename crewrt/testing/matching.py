"""Finding the recorded call that a request repeats."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crewrt.journal.places import digest
from crewrt.llm import BaseLLM, Request
from crewrt.messages import Message
from crewrt.run.prompt_digest import prompt_digest
from crewrt.runtime.agent import prompts
from crewrt.testing.gaps import Gaps
from crewrt.testing.requests import name_of, settings_of
from crewrt.testing.tape import Answer, Call, Prompt, Setup, Tape
from crewrt.text import as_text

MOST_REPEATS = 1000
"""A loop that waits for another answer must not hang a test."""


class Asked(NamedTuple):
    llm: BaseLLM
    request: Request
    prompt: Prompt
    setup: Setup


class Matcher:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._calls: defaultdict[Prompt | str, list[Call]] = defaultdict(list)
        for call in tape.calls:
            self._calls[call.digest or call.prompt].append(call)
        self._unplayed = {key: deque(calls) for key, calls in self._calls.items()}
        self._has_digests = any(call.digest for call in tape.calls)
        self.gaps = Gaps(tape)
        self._repeats: defaultdict[Call, int] = defaultdict(int)
        self._lock = threading.Lock()  # runs on several event loops may share a tape
        self.played: set[Call] = set()

    def take(self, asked: Asked) -> Call | None:
        """The next call that fits. Once there is none, a request that always got the same gets that again."""
        with self._lock:
            for key in self._keys(asked):
                waiting = self._unplayed[key]
                if call := next((call for call in waiting if self._fits(call, asked)), None):
                    waiting.remove(call)
                    self.played.add(call)
                    return call
            calls = self.fitting(asked)
            if not calls or any(call.outcome != calls[0].outcome for call in calls):
                return None
            self._repeats[calls[0]] += 1
            return calls[0] if self._repeats[calls[0]] <= MOST_REPEATS else None

    def fitting(self, asked: Asked) -> list[Call]:
        return [call for key in self._keys(asked) for call in self._calls[key] if self._fits(call, asked)]

    def as_recorded(self, call: Call, asked: Asked) -> Setup:
        """The request's setup in the terms of `call`, so that the two are equal if they agree on all that is known."""
        setup, known = asked.setup, call.setup
        if self._tape.run is not None:
            # A run's record has a model's name without its provider, and the settings of whichever one answered.
            chain, unsent = asked.llm._chain(), call.outcome.unsent if isinstance(call.outcome, Answer) else ()
            named = chain[:1] if known.settings is not None else chain
            if any(f"/{name_of(llm)}".endswith(f"/{known.model}") for llm in named):
                setup = setup._replace(model=known.model)
            settings = [settings_of(llm, asked.request, unsent) for llm in chain]
            setup = setup._replace(settings=known.settings if known.settings in settings else settings[0])
        parts = [
            old if old is None or self.gaps.is_same(old, new) else new for old, new in zip(known, setup, strict=True)
        ]
        return Setup._make(parts)

    def _fits(self, call: Call, asked: Asked) -> bool:
        return call.setup == asked.setup or call.setup == self.as_recorded(call, asked)

    def _keys(self, asked: Asked) -> Iterator[Prompt | str]:
        if asked.prompt in self._calls:
            yield asked.prompt
            return
        if self._has_digests:
            yield from (name for name in _digests(asked.request.messages) if name in self._calls)
        yield from (prompt for prompt in self.gaps.filled_by(asked.prompt) if prompt in self._calls)


def _digests(messages: Sequence[Message]) -> Iterator[str]:
    """The names that a run's record may have for these messages."""
    yield prompt_digest(messages)
    # crewrt 0.1.0 kept only this of a question to a judge, planner or summariser.
    texts = [message.get("content") for message in messages]
    if len(texts) == 2 and isinstance(texts[0], str) and isinstance(texts[1], str):
        instructions = texts[0].partition("\n" + prompts.SCHEMA.format(""))[0]
        yield digest(as_text(instructions), as_text(texts[1]))
