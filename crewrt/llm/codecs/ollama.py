"""Ollama's own chat API. Its OpenAI-compatible one cuts a long prompt without a word, and cannot widen the window.

The two differ only in form, so requests and replies are translated to and from chat completions.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from crewrt.errors import ContextOverflowError, InputError, ModelError
from crewrt.llm.codecs import chat
from crewrt.llm.codecs.base import Encoded, given
from crewrt.llm.failures import Resend
from crewrt.llm.history import arguments_of, attachment, parts_of, text_of
from crewrt.llm.http import post_json
from crewrt.llm.providers import Route
from crewrt.llm.request import Request, guess_tokens
from crewrt.messages import Message, Reply

if TYPE_CHECKING:
    from crewrt.llm.llm import LLM

WIDEST = 65536
"""The widest window that is asked for unbidden, since a window takes memory."""

_NARROWEST = 4096
_ROOM_TO_ANSWER = 1024
_TOP_LEVEL = {"model", "tools", "stream", "format", "think", "keep_alive", "truncate", "shift", "logprobs"}
_CHAT_ONLY = ("stream_options", "parallel_tool_calls", "user", "n")

_windows: dict[tuple[str, str], int] = {}  # kept, since Ollama loads the model again whenever the window changes


class _WindowFilled(ContextOverflowError):
    """The prompt fitted, but the reply did not. `tokens` is how many the two came to."""

    tokens = 0


def encode(llm: LLM, route: Route, request: Request, schema: type[BaseModel] | None, rejected: set[str]) -> Encoded:
    _, fields, options = chat.encode(llm, route, request, schema, rejected)
    body: dict[str, Any] = {"messages": _messages(fields.pop("messages")), "stream": False}
    body.update(truncate=False, shift=False)
    for name in _CHAT_ONLY:
        fields.pop(name, None)
    if fields.pop("tool_choice", None) == "none":
        del fields["tools"]
    form = fields.pop("response_format", {})
    if form.get("type", "text") != "text":
        body["format"] = form.get("json_schema", {}).get("schema", "json")
    if effort := fields.pop("reasoning_effort", None):
        body["think"] = effort != "none" and effort
    for name in fields.keys() & _TOP_LEVEL:
        body[name] = fields.pop(name)
    tuning = given(num_ctx=_windows.get((route.base.netloc, route.model)), num_predict=fields.pop("max_tokens", None))
    nested = fields.pop("options", {})
    body["options"] = tuning | fields | nested
    return Encoded("api/chat", body, options)


def _messages(messages: list[Message]) -> list[Message]:
    sent = []
    names: dict[str, str] = {}
    for message in messages:
        turn = given(role=message["role"], content=text_of(message), thinking=message.get("reasoning"))
        if images := [_image(part) for part in parts_of(message) if "text" not in part]:
            turn["images"] = images
        for call in message.get("tool_calls", ()):
            names[call["id"]] = call["function"]["name"]
            function = {"name": names[call["id"]], "arguments": arguments_of(call) or {}}
            turn.setdefault("tool_calls", []).append({"id": call["id"], "function": function})
        if message["role"] == "tool":
            turn |= given(tool_call_id=message["tool_call_id"], tool_name=names.get(message["tool_call_id"]))
        sent.append(turn)
    return sent


def _image(part: dict[str, Any]) -> str:
    media_type, data = attachment(part)
    if not media_type:
        raise InputError("Ollama does not fetch images from links. Pass the file itself.")
    return data


def is_not_served(error: ModelError) -> bool:
    """Whether the address is that of a gateway which passes on only chat completions."""
    return error.status in (404, 405) and not re.search(r"model\b.*not found", str(error).partition(" failed")[2])


async def recover(llm: LLM, route: Route, request: Request, body: dict[str, Any], error: ModelError) -> None:
    """After a failure that is down to the window, raise `Resend` with a wider one, or else say how to widen it."""
    key, window = (route.base.netloc, route.model), body.get("options", {}).get("num_ctx", 0)
    is_chosen = "num_ctx" in llm.params or "num_ctx" in llm.params.get("options", ())
    lacks_memory = window and not is_chosen and error.status == 500 and "memory" in str(error)
    if not (lacks_memory or isinstance(error, ContextOverflowError)):
        return
    if not (is_chosen or lacks_memory or "num_ctx" in llm.additional_drop_params):
        widest = min(await _trained_window(llm, route), WIDEST)
        prompt = guess_tokens(request)
        needed = prompt + (request.max_tokens or llm.max_tokens or _ROOM_TO_ANSWER)
        if isinstance(error, _WindowFilled):
            window = max(window, error.tokens)  # the server's own window may be wider than any that was asked for
        if window < widest and prompt < 2 * widest:
            wider = max(1 << needed.bit_length(), 1 << (window * 3 // 2).bit_length(), _NARROWEST, _windows.get(key, 0))
            _windows[key] = min(wider, widest)
            raise Resend(str(error))
        if window:
            _windows.pop(key, None)  # the server's own may be wider
    elif lacks_memory:
        _windows.pop(key, None)
    raise ContextOverflowError(
        f"{str(error).rstrip('.')}. The context window is too small for this prompt. Shorten the prompt, or pass a "
        "larger LLM(num_ctx=...) if the model and the machine allow one.",
        status=error.status,
    )


async def _trained_window(llm: LLM, route: Route) -> int:
    with suppress(ModelError, LookupError, TypeError, ValueError):
        endpoint = await route.signed("api/show", llm.timeout)
        shown = await post_json(endpoint, {"model": route.model}, timeout=30, max_retries=0, client=llm.client)
        about = shown["model_info"]
        return int(about[f"{about['general.architecture']}.context_length"])
    return WIDEST  # Ollama holds a window to the model's own in any case


class Reader(chat.Reader):
    """Reads one JSON object to a line. A gateway that answers in chat completions is read as that."""

    _is_lines: bool | None = None

    def feed(self, chunk: bytes) -> None:
        if self._is_lines is None and chunk:
            self._is_lines = chunk.startswith(b"{")
            if self._is_lines:
                chunk = b"data:" + chunk
        super().feed(chunk.replace(b"\n", b"\ndata:") if self._is_lines else chunk)

    def event(self, event: Any) -> None:
        if "message" not in event:
            super().event(event)
            return
        message = event["message"]
        if thinking := message.pop("thinking", None):
            message["reasoning"] = thinking
        choice: dict[str, Any] = {"message": message}
        usage = None
        if event.get("done"):
            choice["finish_reason"] = event.get("done_reason") or "stop"
            usage = {"prompt_tokens": event.get("prompt_eval_count"), "completion_tokens": event.get("eval_count")}
        super().event({"choices": [choice], "usage": usage})

    def result(self) -> Reply:
        reply = super().result()
        if reply.finish_reason == "length" and reply.usage:
            # Text that the window cut off is continued, unless it would pass for what the user's limit cut off.
            is_lost = reply.usage.completion_tokens < self.limit if self.limit else not reply.text.strip()
            if is_lost:
                filled = _WindowFilled("the reply filled the context window.", status=200)
                filled.tokens = reply.usage.total_tokens
                raise filled
        return reply
