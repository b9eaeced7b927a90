"""What a tape holds: requests, less all that changes from one run to the next, and what came of each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import from_json

from crewrt.llm import BaseLLM, Request
from crewrt.llm.base import CREDENTIAL
from crewrt.llm.history import text_of
from crewrt.llm.http import encode
from crewrt.llm.stand_in import Source
from crewrt.messages import PROMPTED, FinishReason, Message, Reply
from crewrt.run.prompt_digest import without_date
from crewrt.text import as_text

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


class MessageReader:
    """Turns messages into what is compared. A file is digested once, however many turns it is sent in."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}

    def read(self, messages: Sequence[Message]) -> list[Said]:
        return [self._said(message) for message in _in_call_order(messages)]

    def _said(self, message: Message) -> Said:
        content, files = message.get("content") or "", []
        if not isinstance(content, str):
            files = [self._part(part) for part in content if "text" not in part]
            content = text_of(message)
        if "files" in message:
            files += [self._file(file["base64"], file["type"]) for file in message["files"]]
        calls = tuple(map(_call, message["tool_calls"])) if message.get("tool_calls") else ()
        return Said(message["role"], without_date(as_text(content)), message.get("name") or "", calls, tuple(files))

    def _part(self, part: Json) -> str:
        if part.keys() == {"type"}:  # all that a run's record keeps of it
            return ANYTHING
        source = part.get("image_url") or part.get("file") or {}
        url = source if isinstance(source, str) else source.get("url") or source.get("file_data")
        if url and url.startswith("data:"):
            return self._file(url, url[len("data:") : 100].partition(";")[0])
        return self._file(encode(part).decode(), str(part.get("type")))  # a link may hold a signature

    def _file(self, content: str, kind: str) -> str:
        if content not in self._files:
            self._files[content] = f"{kind} sha256:{sha256(content.encode()).hexdigest()[:16]}"
        return self._files[content]


def _call(call: Json) -> tuple[str, str]:
    function = call.get("function", call)
    arguments = function.get("arguments", "")
    return function.get("name", ""), arguments if isinstance(arguments, str) else encode(arguments).decode()


def _in_call_order(messages: Sequence[Message]) -> list[Message]:
    """Code that runs tools itself may add their results as they finish."""
    ordered = list(messages)
    for index, message in enumerate(messages):
        if len(calls := message.get("tool_calls") or ()) > 1:
            ranks = {call.get("id"): rank for rank, call in enumerate(calls)}
            results = ordered[index + 1 : index + 1 + len(calls)]
            if all(result.get("tool_call_id", "") in ranks for result in results):
                results.sort(key=lambda result: ranks[result["tool_call_id"]])
                ordered[index + 1 : index + 1 + len(calls)] = results
    return ordered


def name_of(llm: BaseLLM) -> str:
    if llm.provider and not llm.model.startswith(f"{llm.provider}/"):
        return f"{llm.provider}/{llm.model}"
    return llm.model


def plain(data: Any) -> Any:
    """`data` as it would be read back from a file."""
    return from_json(encode(data))


def settings_of(llm: BaseLLM, request: Request, unsent: Sequence[str] = ()) -> Json:
    """Those that a run's record has too."""
    settings: Json = without_credentials(llm._settings(request, unsent) or {})
    return settings


def without_credentials(data: Any) -> Any:
    if isinstance(data, list):
        return [without_credentials(item) for item in data]
    if isinstance(data, dict):
        return {key: without_credentials(value) for key, value in data.items() if not is_credential(key)}
    return data


def is_credential(name: str) -> bool:
    return (
        re.search(rf"{CREDENTIAL}|authorization|cookie|_key$|^key$|^token$", name.lower().replace("-", "_")) is not None
    )


def setup_of(llm: BaseLLM, request: Request) -> Setup:
    settings = settings_of(llm, request)
    if llm.tool_calling != "auto":
        settings["tool_calling"] = llm.tool_calling
    shape = request.schema or vars(llm).get("response_format")
    schema = _schema_of(shape) if isinstance(shape, type) else plain(shape or {})
    return Setup(name_of(llm), settings, plain([spec._asdict() for spec in request.tools]), schema)


@lru_cache(maxsize=256)
def _schema_of(model: type[BaseModel]) -> Json:
    schema: Json = plain(model.model_json_schema())
    return schema


def answer_of(reply: Reply) -> Answer:
    calls = tuple((call.name, call.raw) for call in reply.tool_calls)
    usage = None if reply.usage is None else {name: count for name, count in vars(reply.usage).items() if count}
    prompted = PROMPTED in (reply.state or ())
    return Answer(reply.text, calls, reply.finish_reason, reply.provider, reply.model, usage, reply.capped, prompted)
