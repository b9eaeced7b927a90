"""OpenAI's Responses API, used without its server-side storage: each request carries the whole conversation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from crewrt.llm.codecs import schemas
from crewrt.llm.codecs.base import Encoded, count_tier, given, merge
from crewrt.llm.codecs.decoding import OpenCall, ReplyReader, count_usage
from crewrt.llm.failures import failure
from crewrt.llm.history import arguments_text, attachment, replay, system_prompt, text_of, with_valid_ids
from crewrt.llm.providers import Route
from crewrt.llm.request import Request
from crewrt.messages import Message

if TYPE_CHECKING:
    from crewrt.llm.llm import LLM


def encode(llm: LLM, route: Route, request: Request, schema: type[BaseModel] | None, rejected: set[str]) -> Encoded:
    messages = with_valid_ids(request.messages, r".{1,64}")
    body = given(
        model=route.deployment or route.model,
        instructions=system_prompt(request.messages) or None,
        input=[item for message in messages for item in _items(message, route.owner)],
        store=False,
        temperature=llm.temperature,
        top_p=llm.top_p,
        max_output_tokens=request.max_tokens or llm.max_tokens,
        reasoning=llm.reasoning_effort and {"effort": llm.reasoning_effort},
        stream=True if request.on_delta else None,
    )
    options = []
    if "include" not in rejected and not re.match(r"gpt-[34]", route.model):
        body["include"] = ["reasoning.encrypted_content"]
        options.append("include")
    if request.tools and not request.tools_off:
        # Strict is the default here, and would make every optional argument required.
        body["tools"] = [{"type": "function", **tool._asdict(), "strict": False} for tool in request.tools]
    if schema and (form := schemas.for_openai(schema)):
        body["text"] = {"format": {"type": "json_schema", **form}}
        options.append("schema")
    elif isinstance(llm.response_format, dict):
        rest = {name: value for name, value in llm.response_format.items() if name != "json_schema"}
        body["text"] = {"format": rest | llm.response_format.get("json_schema", {})}
    merge(body, llm.params)
    if "tools" not in body:
        body.pop("tool_choice", None)
    return Encoded("responses", body, options)


def _items(message: Message, owner: str) -> Iterator[dict[str, Any]]:
    if message["role"] == "user":
        content = message.get("content") or ""
        yield {"role": "user", "content": content if isinstance(content, str) else [_part(it) for it in content]}
    elif message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text_of(message)}
    elif message["role"] == "assistant":
        for kind, part, fields in replay(message, owner):
            if kind == "keep":
                yield part
            elif kind == "call":
                call = {"call_id": part["id"], "name": part["function"]["name"], "arguments": arguments_text(part)}
                yield {"type": "function_call", **call, **fields}
            elif "id" in fields:
                content = [{"type": "output_text", "text": part, "annotations": []}]
                yield {"type": "message", "role": "assistant", "status": "completed", "content": content, **fields}
            elif part:
                yield {"type": "message", "role": "assistant", "content": part, **fields}


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if "text" in part:
        return {"type": "input_text", "text": part["text"]}
    media_type, data = attachment(part)
    url = f"data:{media_type};base64,{data}" if media_type else data
    if "image_url" in part:
        return {"type": "input_image", "image_url": url, "detail": "auto"}
    return {"type": "input_file", "filename": part["file"].get("filename") or "file.pdf", "file_data": url}


def _is_search(item: dict[str, Any]) -> bool:
    """Opening a page, or looking within one, is not charged for."""
    return bool(item["type"] == "web_search_call" and (item.get("action") or {}).get("type", "search") == "search")


class Reader(ReplyReader):
    """Deltas are passed on as they come, but the reply is built from the finished items."""

    def __init__(self, owner: str, limit: int | None) -> None:
        super().__init__(owner, limit)
        self._calls: dict[object, OpenCall] = {}
        self._items: list[dict[str, Any]] = []

    def event(self, event: Any) -> None:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            if event["delta"]:
                self.add_text(event["delta"])
        elif kind == "response.function_call_arguments.delta":
            if call := self._calls.get(event.get("item_id")) or (self.calls and self.calls[-1]):
                self.add_arguments(call, event["delta"])
        elif kind == "response.output_item.added" and (item := event["item"])["type"] == "function_call":
            call = self._calls[item.get("id")] = self.open_call(item.get("call_id"), item.get("name"))
            self.add_arguments(call, item.get("arguments"))
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed", "response.done"):
            self.document({"output": [], "status": kind.partition(".")[2], **event["response"]})
        elif kind == "error" or event.get("error"):
            raise failure(event, 200)

    def document(self, document: Any) -> None:
        status = document.get("status")
        if document.get("error") or "output" not in document:
            raise failure(document.get("error") or document, 200)
        if status in ("failed", "cancelled", "queued", "in_progress"):
            raise failure(f"the response's status is {status}.", 200)
        if items := document["output"] or self._items:
            streamed, self.deltas = self.deltas, []
            self.restart()
            self._read(items)
            self.deltas = streamed
        filtered = (document.get("incomplete_details") or {}).get("reason") == "content_filter"
        self.finish_reason = "refusal" if filtered else "length" if status == "incomplete" else "stop"
        if usage := document.get("usage"):
            inputs, outputs = usage.get("input_tokens_details") or {}, usage.get("output_tokens_details") or {}
            cached, written = inputs.get("cached_tokens"), inputs.get("cache_write_tokens")
            self.usage = count_usage(
                usage.get("input_tokens"), usage.get("output_tokens"), cached, written, outputs.get("reasoning_tokens")
            )
            count_tier(self.usage, document.get("service_tier"))
            if searches := sum(map(_is_search, items)):
                self.usage.web_searches = searches
            if self.finish_reason == "stop" and self.usage.completion_tokens == self.limit:
                self.finish_reason = "length"  # llama-server calls every response completed
        self.ended = True

    def _read(self, items: list[dict[str, Any]]) -> None:
        # The API wants reasoning and the item after it back together, matched by id, or neither.
        reasoned = False
        for item in items:
            fields = given(id=item.get("id") if reasoned else None, phase=item.get("phase"))
            if item["type"] == "message":
                self.open_text(fields)
                for part in item.get("content") or ():
                    if part["type"] == "refusal":
                        self.refusal.append(part["refusal"])
                    elif part["type"] == "output_text" and part["text"]:
                        self.add_text(str(part["text"]))
            elif item["type"] == "function_call":
                call = self.open_call(item.get("call_id"), item["name"], fields)
                call.doubtful = item.get("status") == "incomplete"
                self.add_arguments(call, item.get("arguments"))
            elif item["type"] != "reasoning":
                self.layout.append({"keep": item})  # the work of a tool that the provider runs itself
            elif item.get("encrypted_content") or item.get("content"):
                kept = {name: item[name] for name in ("type", "id", "encrypted_content", "content") if item.get(name)}
                self.layout.append({"keep": kept | {"summary": item.get("summary") or []}})
                reasoned = True
