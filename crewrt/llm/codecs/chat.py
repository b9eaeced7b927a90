"""OpenAI's chat completions, and the many servers that speak something close to it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from crewrt.errors import ModelError
from crewrt.llm.codecs import schemas
from crewrt.llm.codecs.base import Encoded, count_tier, given, merge
from crewrt.llm.codecs.decoding import OpenCall, ReplyReader, count_usage
from crewrt.llm.failures import failure
from crewrt.llm.history import arguments_text, own_state, parts_of, text_of, with_valid_ids
from crewrt.llm.plain import tool_dicts
from crewrt.llm.providers import OPENAI_MODEL, PROVIDERS, Route
from crewrt.llm.request import Request
from crewrt.messages import FinishReason, Message

if TYPE_CHECKING:
    from crewrt.llm.llm import LLM

_FINISHES: dict[str, FinishReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
    "sensitive": "refusal",
}
_BROKEN = ("error", "abort", "network_error", "insufficient_system_resource")


class _Habits(NamedTuple):
    """The ways in which one model departs from the common form."""

    limit_field: str
    ids: str  # a pattern for tool call ids
    schemas: bool
    alternates: bool  # its chat template may insist that user and assistant take turns
    mistral: bool  # a user may not speak straight after a tool
    claude: bool  # tools must stay declared once they have been used
    deepseek: bool  # each turn with tool calls must have reasoning_content


@lru_cache(maxsize=256)
def _habits(provider: str, model: str, official: bool) -> _Habits:
    openai = bool(re.match(OPENAI_MODEL, model))
    mistral = provider == "mistral" or bool(re.search(r"(mi[sx]|code|dev|magis|minis|pix)s?tral", model.lower()))
    newer = (provider == "openai" and official) or bool(re.match(r"o\d|gpt-[5-9]", model))
    return _Habits(
        limit_field="max_completion_tokens" if newer and provider in ("openai", "azure") else "max_tokens",
        ids=r"[A-Za-z0-9]{9}" if mistral else r".{1,40}" if openai or provider == "azure" else "",
        schemas=PROVIDERS[provider].schemas and not re.match(r"gpt-3\.5|gpt-4($|-)", model),
        alternates=not openai,
        mistral=mistral,
        claude="claude" in model,
        deepseek=provider == "deepseek",
    )


def encode(llm: LLM, route: Route, request: Request, schema: type[BaseModel] | None, rejected: set[str]) -> Encoded:
    habits = _habits(route.provider, route.model, route.official)
    messages = with_valid_ids(request.messages, habits.ids) if habits.ids else request.messages
    body = given(
        model=route.model,
        messages=_messages(messages, route.owner, habits),
        temperature=llm.temperature,
        top_p=llm.top_p,
        stop=llm.stop or None,
        reasoning_effort=llm.reasoning_effort,
    )
    options = []
    if limit := request.max_tokens or llm.max_tokens:
        body[habits.limit_field] = limit
    if llm.seed is not None:
        body["random_seed" if route.provider == "mistral" else "seed"] = llm.seed
    if request.tools and (habits.claude or not request.tools_off):
        body["tools"] = tool_dicts(request.tools)
    if schema and habits.schemas and (form := schemas.for_openai(schema)):
        body["response_format"] = {"type": "json_schema", "json_schema": form}
        options.append("schema")
    elif isinstance(llm.response_format, dict):
        body["response_format"] = llm.response_format
    if request.on_delta:
        body["stream"] = True
        if "stream_options" not in rejected and route.provider != "mistral":  # which reports usage unasked
            body["stream_options"] = {"include_usage": True}
            options.append("stream_options")
    merge(body, llm.params)
    if "tools" not in body:
        body.pop("tool_choice", None)
        body.pop("parallel_tool_calls", None)
    elif request.tools_off:
        body["tool_choice"] = "none"
    return Encoded("chat/completions", body, options)


def _messages(messages: Iterable[Message], owner: str, habits: _Habits) -> list[Message]:
    sent: list[Message] = []
    for message in messages:
        role = message["role"]
        before = sent[-1]["role"] if sent else None
        if role == "assistant":
            sent.append(_assistant(message, owner, habits))
        elif role == "tool":
            sent.append({"role": role, "content": text_of(message), "tool_call_id": message["tool_call_id"]})
        elif role == before and habits.alternates:
            both: Message = {"content": parts_of(sent[-1]) + parts_of(message)}
            sent[-1]["content"] = text_of(both) if all("text" in it for it in both["content"]) else both["content"]
        else:
            if before == "tool" and habits.mistral:
                sent.append({"role": "assistant", "content": "OK."})
            sent.append({"role": role, "content": message.get("content") or ""})
    return sent


def _assistant(message: Message, owner: str, habits: _Habits) -> Message:
    state = own_state(message, owner)
    turn = {"role": "assistant", "content": text_of(message), **state.get("fields", {})}
    if "thinking" in state:
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": state["thinking"]}]}
        turn["content"] = [thinking, *(parts_of(turn) if turn["content"] else [])]
    if calls := message.get("tool_calls"):
        extras = {part["call"]: part["with"] for part in state.get("layout", ())}
        turn["content"] = turn["content"] or None
        turn["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["function"]["name"], "arguments": arguments_text(call)},
                **extras.get(index, {}),
            }
            for index, call in enumerate(calls)
        ]
        if habits.deepseek:
            turn.setdefault("reasoning_content", "")
    return turn


class Reader(ReplyReader):
    def __init__(self, owner: str, limit: int | None) -> None:
        super().__init__(owner, limit)
        self._open: dict[object, tuple[OpenCall, object]] = {}
        self._place: object = None
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[tuple[dict[str, Any], list[str]]] = []

    def document(self, document: Any) -> None:
        if document.get("object") == "error" or not document.get("choices"):
            raise failure(document, 200)
        self.event(document)
        self.ended = True

    def event(self, event: Any) -> None:
        if event.get("error"):
            raise failure(event["error"], 200)
        for choice in event.get("choices") or ():
            if choice.get("index"):
                continue  # only the first of several completions is read
            delta = choice.get("delta")
            if delta is None:
                self._read(choice.get("message") or {}, whole=True)
            elif len(delta) == 1 and type(content := delta.get("content")) is str:
                self.add_text(content)
            else:
                self._read(delta, whole=False)
            if reason := choice.get("finish_reason"):
                if reason in _BROKEN:
                    broken = ModelError(f"it stopped with the reason {reason!r}.", status=200, retryable=True)
                    raise failure(choice["error"], 200) if choice.get("error") else broken
                if self.finish_reason in (None, "stop"):
                    self.finish_reason = _FINISHES.get(reason.lower(), "stop")
                self._count(choice.get("usage") or (event.get("x_groq") or {}).get("usage"))
        if usage := event.get("usage"):
            self._count(usage)
            if self.usage:
                count_tier(self.usage, event.get("service_tier"))

    def _read(self, message: dict[str, Any], whole: bool) -> None:
        content = message.get("content") or []
        for part in [content] if isinstance(content, str | dict) else content:
            if isinstance(part, str):
                self.add_text(part)
            elif part.get("type") == "thinking":
                self._reasoning.setdefault("thinking", []).append(text_of({"content": part.get("thinking")}))
            elif part.get("type") == "refusal":
                self.refusal.append(part["refusal"])
            elif part.get("type") in ("text", "output_text", None) and part.get("text"):
                self.add_text(str(part["text"]))
        if message.get("refusal"):
            self.refusal.append(message["refusal"])
        for name in ("reasoning_content", "reasoning"):
            if isinstance(message.get(name), str):
                self._reasoning.setdefault(name, []).append(message[name])
        for detail in message.get("reasoning_details") or ():
            self._read_detail(detail, whole)
        for call in message.get("tool_calls") or ():
            self._read_call(call, whole)

    def _read_call(self, delta: dict[str, Any], whole: bool) -> None:
        """Servers leave out `index`, give every call the same one, or repeat the id and name in each piece."""
        function = delta.get("function") or {}
        given_id, name, arguments = delta.get("id"), function.get("name"), function.get("arguments")
        index = delta.get("index")
        self._place = index if index is not None else given_id if name or given_id in self._open else self._place
        call, first_id = self._open.get(self._place, (None, None))
        if call and name and call.name:
            follows = call.pieces and call.pieces[-1].endswith("}") and str(arguments).startswith("{")
            if given_id != first_id if given_id and first_id else name != call.name or follows:
                call = None
        if call is None or whole:
            call = self.open_call(given_id, name)
            self._open[self._place] = call, given_id
        call.name = call.name or name or ""
        call.doubtful = isinstance(arguments, dict)
        if delta.get("extra_content"):
            self.layout[call.index]["with"]["extra_content"] = delta["extra_content"]
        self.add_arguments(call, arguments)

    def _read_detail(self, detail: dict[str, Any], whole: bool) -> None:
        """A signed piece of reasoning is streamed in fragments, and is only valid when put together again."""
        last = self._details[-1][0] if self._details and not whole else None
        piece = detail.get("text") or detail.get("summary") or ""
        if last and "data" not in detail and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            last.update({key: value for key, value in detail.items() if value})
            self._details[-1][1].append(piece)
        else:
            self._details.append((detail, [piece]))

    def _count(self, usage: dict[str, Any] | None) -> None:
        if not usage:
            return
        inputs, outputs = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
        prompt, completion = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        # Some providers leave reasoning out of the completion, and count it only in the total.
        hidden = max((usage.get("total_tokens") or 0) - prompt - completion, 0)
        cached = inputs.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("num_cached_tokens")
        self.usage = count_usage(
            prompt,
            completion + hidden,
            cached or usage.get("cached_tokens") or usage.get("cache_read_input_tokens"),
            inputs.get("cache_write_tokens") or usage.get("cache_creation_input_tokens"),
            outputs.get("reasoning_tokens") or usage.get("reasoning_tokens") or hidden,
        )

    def _state(self) -> dict[str, Any] | None:
        fields: dict[str, Any] = {name: "".join(pieces) for name, pieces in self._reasoning.items() if any(pieces)}
        if thinking := fields.pop("thinking", None):
            self.state["thinking"] = thinking
        if self._details:
            fields.pop("reasoning", None)  # the same words again
            for detail, pieces in self._details:
                if any(pieces):
                    detail["summary" if detail.get("summary") else "text"] = "".join(pieces)
            fields["reasoning_details"] = [detail for detail, _ in self._details]
        if fields:
            self.state["fields"] = fields
        return super()._state()
