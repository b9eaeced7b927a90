"""What a tape holds: requests, and what came of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crewrt.llm.stand_in import Source
from crewrt.messages import FinishReason, Message
from crewrt.run.prompt_digest import without_date

Json = dict[str, Any]

ANYTHING = "[anything]"
"""In a recorded prompt, it matches any text. In place of a file, it matches any file."""
CANCELLED = "CancelledError"


class Said(NamedTuple):
    """A message, without ids and a provider's state. `calls` are each a tool's name and arguments."""

    role: str
    text: str
    name: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    files: tuple[str, ...] = ()


class Prompt:
    """Messages, as the last one and the prompt before it. Equal ones that grow from one root are one object."""

    __slots__ = ("before", "last", "length", "longer")

    def __init__(self, before: Prompt | None = None, last: Said | None = None) -> None:
        self.before, self.last = before, last
        self.length: int = before.length + 1 if before else 0
        self.longer: dict[Said, Prompt] = {}

    def plus(self, messages: Iterable[Said]) -> Prompt:
        prompt = self
        for said in messages:
            prompt = prompt.longer.get(said) or prompt.longer.setdefault(said, Prompt(prompt, said))
        return prompt

    def walk(self) -> Iterator[Prompt]:
        """This and all that grow from it, in an order that does not depend on which came first."""
        stack = [self]
        while stack:
            yield (prompt := stack.pop())
            stack += [prompt.longer[said] for said in sorted(prompt.longer, reverse=True)]

    def messages(self, start: int = 0) -> list[Said]:
        found, prompt = [], self
        while prompt.before and prompt.last and prompt.length > start:
            found.append(prompt.last)
            prompt = prompt.before
        return found[::-1]


class Setup(NamedTuple):
    """All of a request but its messages. A part that is None is not known, and so is not compared."""

    model: str | None = None
    settings: Json | None = None
    tools: list[Json] | None = None
    schema: Json | None = None


class Answer(NamedTuple):
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    finish: FinishReason = "stop"
    provider: str = ""
    model: str = ""
    usage: dict[str, int] | None = None
    capped: bool = False
    prompted: bool = False
    hooked: bool = False
    """Its text is what hooks made of the model's."""
    unsent: tuple[str, ...] = ()
    """Settings that a run's record lacks, since they were not sent."""

    def said(self) -> Said:
        return Said("assistant", without_date(self.text), calls=self.calls)


class Failure(NamedTuple):
    """An error, once retries and fallbacks were used up.

    For a call that was cancelled, `seconds` is how soon, and `message` is what it had streamed.
    """

    type: str
    message: str = ""
    status: int | None = None
    retryable: bool = False
    seconds: int = 0


@dataclass(slots=True, eq=False)
class Call:
    """Where a run's record has only a `digest` of the messages, `prompt` is empty."""

    prompt: Prompt
    setup: Setup
    outcome: Answer | Failure
    digest: str | None = None


@dataclass(slots=True)
class Tape:
    run: str | None = None
    """The id of the run that it was made from, if it was."""
    default_model: str | None = None
    root: Prompt = field(default_factory=Prompt)
    calls: list[Call] = field(default_factory=list)
    """Equal requests are in the order in which they were made."""
    recalled: dict[tuple[Source, str], list[list[str]]] = field(default_factory=dict)
    """The sections that each search for a query gave."""
    histories: dict[str, list[list[Message]]] = field(default_factory=dict)
    """The earlier turns that each run in a conversation was shown."""
    vectors: dict[tuple[str, str], str] = field(default_factory=dict)
    """By embedder and text, as little-endian 32-bit floats in base64."""
