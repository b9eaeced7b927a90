"""Anthropic's Messages API."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import BaseModel

from crewrt.errors import ModelError
from crewrt.llm.codecs import schemas
from crewrt.llm.codecs.base import Encoded, add_turn, count_tier, given, merge
from crewrt.llm.codecs.decoding import OpenCall, ReplyReader, count_usage
from crewrt.llm.failures import failure
from crewrt.llm.history import arguments_of, attachment, parts_of, replay, system_prompt, text_of, with_valid_ids
from crewrt.llm.providers import Route
from crewrt.llm.request import Request
from crewrt.messages import FinishReason, Message, Reply, ToolCall

if TYPE_CHECKING:
    from crewrt.llm.llm import LLM

_CACHED = {"cache_control": {"type": "ephemeral"}}
_WITHOUT_SCHEMAS = r"claude-(3|(sonnet|opus)-4-(0|2025))"
_FINISHES: dict[str, FinishReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "pause",
    "refusal": "refusal",
}


def encode(llm: LLM, route: Route, request: Request, schema: type[BaseModel] | None, rejected: set[str]) -> Encoded:
    turns: list[dict[str, Any]] = []
    for message in with_valid_ids(request.messages, r"[A-Za-z0-9_-]+", unique=True):
        if message["role"] == "assistant":
            add_turn(turns, "assistant", "content", _assistant(message, route.owner))
        elif message["role"] == "tool":
            result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text_of(message)}
            add_turn(turns, "user", "content", [result | given(is_error=message.get("is_error") or None)])
        elif message["role"] == "user":
            add_turn(turns, "user", "content", [_block(it) for it in parts_of(message) if it.get("text", "-").strip()])
    system = system_prompt(request.messages)
    form = schemas.for_anthropic(schema) if schema and not re.search(_WITHOUT_SCHEMAS, route.model) else None
    options = ["schema"] if form else []
    if form is None and isinstance(llm.response_format, dict):
        form = llm.response_format.get("json_schema", {}).get("schema")
    config = given(effort=llm.reasoning_effort, format=form and {"type": "json_schema", "schema": form})
    body = given(
        model=route.model,
        max_tokens=request.max_tokens or llm.max_tokens or _default_limit(route.model, llm.params),
        system=[{"type": "text", "text": system}] if system.strip() else None,
        messages=turns,
        temperature=llm.temperature,
        top_p=llm.top_p,
        stop_sequences=llm.stop or None,
        output_config=config or None,
        stream=True if request.on_delta else None,
    )
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    # Writing to the cache costs extra, so it is asked for only where the same prompt will be sent again.
    if request.tools and "cache_control" not in llm.params:
        if "system" in body:
            body["system"][0] |= _CACHED
        if turns and turns[-1]["role"] == "user" and not request.tools_off:
            turns[-1]["content"][-1] |= _CACHED
    merge(body, llm.params)
    if "tools" not in body:
        body.pop("tool_choice", None)
    elif request.tools_off:  # a conversation that used tools must go on declaring them
        body["tool_choice"] = {"type": "none"}
    if route.provider == "vertex_ai":
        model = quote(body.pop("model"), safe="@")
        body.setdefault("anthropic_version", "vertex-2023-10-16")
        return Encoded(f"models/{model}:{'streamRawPredict' if request.on_delta else 'rawPredict'}", body, options)
    return Encoded("messages", body, options)


def _default_limit(model: str, params: dict[str, Any]) -> int:
    """The API requires a limit, which must be within the model's own and above any budget for thinking."""
    if "claude-3-" in model and "claude-3-7" not in model:
        return 8192 if "claude-3-5" in model else 4096
    thinks_unasked = re.search(r"claude-[a-z]+-[5-9]", model)
    return max(32000 if thinks_unasked else 16384, int((params.get("thinking") or {}).get("budget_tokens", 0)) + 4096)


def _block(part: dict[str, Any]) -> dict[str, Any]:
    if "text" in part:
        return {"type": "text", "text": part["text"]}
    media_type, data = attachment(part)
    source = {"type": "base64", "media_type": media_type, "data": data} if media_type else {"type": "url", "url": data}
    return {"type": "image" if "image_url" in part else "document", "source": source}


def _assistant(message: Message, owner: str) -> list[dict[str, Any]]:
    blocks = []
    for kind, part, _ in replay(message, owner):
        if kind == "keep":
            blocks.append(part)
        elif kind == "call":
            name = part["function"]["name"]
            blocks.append({"type": "tool_use", "id": part["id"], "name": name, "input": arguments_of(part) or {}})
        elif part.strip():
            blocks.append({"type": "text", "text": part})
    return blocks


class Reader(ReplyReader):
    def __init__(self, owner: str, limit: int | None) -> None:
        super().__init__(owner, limit)
        self._counts: dict[str, Any] = {}
        self._calls: dict[int, OpenCall] = {}
        self._kept: dict[int, tuple[dict[str, Any], dict[str, list[str]]]] = {}

    def document(self, document: Any) -> None:
        if "content" not in document:
            raise failure(document, 200)
        for index, block in enumerate(document["content"] or ()):
            self._open(index, block)
        if self.calls and document["content"][-1]["type"] == "tool_use":
            self.calls[-1].doubtful = True
        self._close_message(document, document.get("usage"))
        self.ended = True

    def event(self, event: Any) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            delta, index = event["delta"], event.get("index")
            if delta["type"] == "text_delta":
                if delta["text"]:
                    self.add_text(delta["text"])
            elif index in self._calls:
                self.add_arguments(self._calls[index], delta["partial_json"])
            elif index in self._kept:
                for name in delta.keys() & {"thinking", "signature", "partial_json"}:
                    self._kept[index][1].setdefault(name, []).append(delta[name])
        elif kind == "content_block_start":
            block = event["content_block"]
            empty = block["type"] == "tool_use" and not block.get("input")  # its arguments follow as deltas
            self._open(event.get("index"), {**block, "input": None} if empty else block)
        elif kind == "message_start":
            self._close_message({}, event["message"].get("usage"))
        elif kind == "message_delta":
            self._close_message(event.get("delta") or {}, event.get("usage"))
        elif kind == "message_stop":
            self.ended = True
        elif event.get("error"):
            raise failure(event, 200)

    def _open(self, index: int, block: dict[str, Any]) -> None:
        if block["type"] == "text":
            self.open_text({})
            if block.get("text"):
                self.add_text(str(block["text"]))
        elif block["type"] == "tool_use":
            self._calls[index] = self.open_call(block.get("id"), block["name"])
            self.add_arguments(self._calls[index], block.get("input"))
        else:
            self.layout.append({"keep": block})
            self._kept[index] = block, {}

    def _close_message(self, message: dict[str, Any], usage: dict[str, Any] | None) -> None:
        if reason := message.get("stop_reason"):
            if reason == "schema_enforcement_failed":
                raise ModelError("it could not keep to the answer's schema.", status=200, retryable=True)
            self.finish_reason = _FINISHES.get(reason, "stop")
        if usage:
            counts = self._counts
            counts.update({name: count for name, count in usage.items() if count})
            read, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
            thinking = counts.get("output_tokens_details", {}).get("thinking_tokens")
            prompt = counts.get("input_tokens", 0) + read + written
            self.usage = count_usage(prompt, counts.get("output_tokens"), read, written, thinking)
            if kept := counts.get("cache_creation", {}).get("ephemeral_1h_input_tokens"):
                self.usage.hour_cache_creation_tokens = int(kept)
            if searches := counts.get("server_tool_use", {}).get("web_search_requests"):
                self.usage.web_searches = int(searches)
            count_tier(self.usage, counts.get("speed"))

    def result(self) -> Reply:
        reply = super().result()
        if self.finish_reason == "pause" and not reply.tool_calls:
            reply.finish_reason = "pause"
        return reply

    def _state(self) -> dict[str, Any] | None:
        for block, fields in self._kept.values():
            for name, pieces in fields.items():
                if name == "partial_json":  # a tool that Anthropic runs itself
                    block["input"] = ToolCall("", "", "".join(pieces)).arguments
                else:
                    block[name] = block.get(name, "") + "".join(pieces)
        return super()._state()
