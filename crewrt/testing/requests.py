"""Requests and replies as a tape has them: without ids, keys, file contents or the date."""

import re
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from crewrt.llm import BaseLLM, Request
from crewrt.llm.base import CREDENTIAL
from crewrt.llm.history import text_of
from crewrt.llm.http import encode
from crewrt.messages import PROMPTED, Message, Reply
from crewrt.run.prompt_digest import without_date
from crewrt.testing.tape import ANYTHING, Answer, Json, Prompt, Said, Setup
from crewrt.text import as_text

_MOST_CONVERSATIONS = 1000
_CREDENTIAL = rf"{CREDENTIAL}|authorization|cookie|token$|(^|_)(key|auth)$"


class MessageReader:
    """Turns messages into a prompt. Each message and file is read once, however many turns it is sent in."""

    def __init__(self, root: Prompt) -> None:
        self._root = root
        self._files: dict[str, str] = {}
        self._latest: dict[int, tuple[list[Message], Prompt]] = {}
        """By the id of its first message, a copy of each conversation: its owner may edit it between turns."""

    def read(self, messages: Sequence[Message]) -> Prompt:
        if not messages:
            return self._root
        known, prompt = self._latest.pop(id(messages[0]), ([], self._root))
        added = messages[len(known) :]
        if messages[: len(known)] != known or (added and added[0]["role"] == "tool"):
            known, prompt, added = [], self._root, messages
        prompt = prompt.plus(map(self._said, _in_call_order(added)))
        if len(self._latest) >= _MOST_CONVERSATIONS:
            self._latest.clear()
        self._latest[id(messages[0])] = ([*known, *map(_copied, added)], prompt)
        return prompt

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


def _copied(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _copied(value) for key, value in data.items()}
    return [*map(_copied, data)] if isinstance(data, list) else data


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
    return re.search(_CREDENTIAL, name.lower().replace("-", "_")) is not None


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
