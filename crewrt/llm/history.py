"""Putting a conversation into a form that a provider accepts, whichever models took part in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from crewrt.errors import InputError
from crewrt.llm.request import Request
from crewrt.messages import Message, ToolCall


def own_state(message: Message, owner: str) -> dict[str, Any]:
    """The opaque state of an assistant's turn, or nothing if another model wrote it."""
    state: dict[str, Any] = message.get("state") or {}
    return state if state.get("owner") == owner else {}


def without_state(request: Request, before: int | None = None) -> Request:
    """`request` with no opaque state in its messages, or in those `before` an index."""
    messages = list(request.messages)
    messages[:before] = [{**message, "state": None} for message in messages[:before]]
    return replace(request, messages=messages)


def since_fresh_start(request: Request) -> Request:
    """`request` without the state that one of its turns was already made without."""
    for index in range(len(request.messages) - 1, 0, -1):
        if "afresh" in (request.messages[index].get("state") or ()):
            return without_state(request, index)
    return request


def media_types(messages: Sequence[Message]) -> set[str]:
    """The kinds of file that `messages` hold."""
    return {attachment(part)[0] for it in messages for part in parts_of(it) if "text" not in part} - {""}


def parts_of(message: Message) -> list[dict[str, Any]]:
    """A message's content as a list of parts."""
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(message: Message) -> str:
    """A message's text, without its files."""
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n\n".join(part["text"] for part in content if "text" in part)


def system_prompt(messages: Sequence[Message]) -> str:
    return "\n\n".join(text_of(message) for message in messages if message["role"] in ("system", "developer"))


def attachment(part: dict[str, Any]) -> tuple[str, str]:
    """An image or file part's media type and base64 data; or, if it is a link, "" and the URL."""
    source = part.get("image_url") or part.get("file") or {}
    url = source if isinstance(source, str) else source.get("url") or source.get("file_data")
    if not url:
        raise InputError(f"A message part of type {part.get('type')!r} cannot be sent. Use text, image_url or file.")
    if not url.startswith("data:"):
        return "", url
    header, _, data = url.partition(",")
    return header[len("data:") :].partition(";")[0], data


def file_part(name: str, media_type: str, data: str) -> dict[str, Any]:
    """An image or a PDF, given in base64, as a part of a message."""
    url = f"data:{media_type};base64,{data}"
    if media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    filename = name if name.lower().endswith(".pdf") else f"{name}.pdf"
    return {"type": "file", "file": {"filename": filename, "file_data": url}}


def arguments_of(call: dict[str, Any]) -> dict[str, Any] | None:
    """A past call's arguments, or None if they were no JSON object, which providers refuse to be shown again."""
    raw = call["function"].get("arguments")
    parsed = ToolCall("", "", raw).arguments if isinstance(raw, str) and raw.strip() else raw
    return parsed if isinstance(parsed, dict) else None


def arguments_text(call: dict[str, Any]) -> str:
    raw = call["function"].get("arguments")
    return raw if isinstance(raw, str) and arguments_of(call) is not None else "{}"


def replay(message: Message, owner: str) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """An assistant's turn in its first order, as ("keep", part), ("text", text) or ("call", call), each with fields.

    Text and calls come from the message and not from the state, so that a hook's edits stand.
    """
    text, calls = text_of(message), dict(enumerate(message.get("tool_calls") or ()))
    layout = own_state(message, owner).get("layout", [])
    ends = iter([*(part["text"] for part in layout if "text" in part), len(text)][1:])
    start = 0
    for part in layout:
        if "keep" in part:
            yield "keep", part["keep"], {}
        elif "text" in part:
            end = next(ends)
            yield "text", text[start:end], part["with"]
            start = end
        elif part["call"] in calls:
            yield "call", calls.pop(part["call"]), part["with"]
    if text[start:]:
        yield "text", text[start:], {}
    for call in calls.values():
        yield "call", call, {}


def with_valid_ids(messages: Sequence[Message], pattern: str, unique: bool = False) -> Iterator[Message]:
    """`messages`, with tool call ids that do not match `pattern` replaced, the same way on every turn."""
    names: dict[str, str] = {}
    count = 0
    for message in messages:
        if message.get("tool_calls"):
            calls = []
            for call in message["tool_calls"]:
                count += 1
                given = call["id"]
                valid = re.fullmatch(pattern, given) and not (unique and given in names)
                names[given] = given if valid else f"call{count:05}"
                calls.append(call if valid else {**call, "id": names[given]})
            yield {**message, "tool_calls": calls}
        elif (given := message.get("tool_call_id", "")) != names.get(given, given):
            yield {**message, "tool_call_id": names[given]}
        else:
            yield message
