"""Google's Gemini API, which Vertex AI also speaks."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import BaseModel

from crewrt.errors import ModelError
from crewrt.llm.codecs import schemas
from crewrt.llm.codecs.base import Encoded, add_turn, count_tier, given, merge
from crewrt.llm.codecs.decoding import ReplyReader, count_usage
from crewrt.llm.failures import failure
from crewrt.llm.history import arguments_of, attachment, parts_of, replay, system_prompt, text_of
from crewrt.llm.providers import Route
from crewrt.llm.request import Request
from crewrt.messages import Message, Reply

if TYPE_CHECKING:
    from crewrt.llm.llm import LLM

_TOP_LEVEL = {"safetySettings", "cachedContent", "toolConfig", "tools", "labels", "serviceTier", "generationConfig"}
_THINKING_BUDGETS = {"none": 0, "minimal": 512, "low": 1024, "medium": 8192}
_UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in for a call that another model made
_REFUSED = r"SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED|SPII|MODEL_ARMOR|PUP_LIMITED|ESCALATION"


def encode(llm: LLM, route: Route, request: Request, schema: type[BaseModel] | None, rejected: set[str]) -> Encoded:
    model = route.model.removeprefix("models/")
    older = bool(re.match(r"gemini-[12]|gemma-[123]", model))
    config = given(
        temperature=llm.temperature,
        topP=llm.top_p,
        seed=llm.seed,
        maxOutputTokens=request.max_tokens or llm.max_tokens,
        stopSequences=llm.stop or None,
    )
    if effort := llm.reasoning_effort:
        level = {"thinkingLevel": "MINIMAL" if effort == "none" else effort.upper()}
        config["thinkingConfig"] = {"thinkingBudget": _THINKING_BUDGETS.get(effort, 24576)} if older else level
    if schema:
        config.update(responseMimeType="application/json", responseJsonSchema=schemas.for_gemini(schema))
    elif isinstance(llm.response_format, dict) and llm.response_format.get("type") != "text":
        form = llm.response_format.get("json_schema", {}).get("schema")
        config.update(given(responseMimeType="application/json", responseJsonSchema=form))

    system = system_prompt(request.messages)
    body = given(
        contents=_contents(request, route.owner, older),
        systemInstruction={"parts": [{"text": system}]} if system else None,
    )
    if request.tools and not request.tools_off:
        declarations = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
            for tool in request.tools
        ]
        body["tools"] = [{"functionDeclarations": declarations}]
    params = {re.sub(r"_(.)", lambda found: found[1].upper(), name): value for name, value in llm.params.items()}
    if merge(config, {name: value for name, value in params.items() if name not in _TOP_LEVEL}):
        body["generationConfig"] = config
    merge(body, {name: value for name, value in params.items() if name in _TOP_LEVEL})
    if "tools" not in body:
        body.pop("toolConfig", None)
    method = "streamGenerateContent?alt=sse" if request.on_delta else "generateContent"
    return Encoded(f"models/{quote(model, safe='@')}:{method}", body, ["schema"] if schema else [])


def _contents(request: Request, owner: str, older: bool) -> list[dict[str, Any]]:
    contents: list[dict[str, Any]] = []
    called: dict[str, dict[str, Any]] = {}
    before = None
    for message in request.messages:
        role = message["role"]
        if role == "assistant":
            add_turn(contents, "model", "parts", _model_parts(message, owner, older, called))
        elif role == "tool":
            call = called.get(message["tool_call_id"]) or {"name": message.get("name")}
            response = {"error" if message.get("is_error") else "output": text_of(message)}
            add_turn(contents, "user", "parts", [{"functionResponse": {**call, "response": response}}])
        elif role == "user" and (parts := [_part(it) for it in parts_of(message) if it.get("text") != ""]):
            if before == "tool":  # a turn of results must hold nothing else
                contents.append({"role": "user", "parts": []})
            add_turn(contents, "user", "parts", parts)
        before = role
    return contents


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if "text" in part:
        return {"text": part["text"]}
    media_type, data = attachment(part)
    return {"inlineData": {"mimeType": media_type, "data": data}} if media_type else {"fileData": {"fileUri": data}}


def _model_parts(message: Message, owner: str, older: bool, called: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    parts = []
    signed = older
    for kind, part, fields in replay(message, owner):
        signature = given(thoughtSignature=fields.get("thoughtSignature"))
        if kind == "keep":
            parts.append(part)
        elif kind == "call":
            call = called[part["id"]] = given(id=fields.get("id"), name=part["function"]["name"])
            if not (signed or signature):
                signature = {"thoughtSignature": _UNSIGNED}
            signed = True  # only a turn's first call has one
            parts.append({"functionCall": {**call, "args": arguments_of(part) or {}}, **signature})
        elif part or signature:
            parts.append({"text": part, **signature})
    return parts


class Reader(ReplyReader):
    _counts: dict[str, Any] | None = None  # every event has them, and the last one's are right
    _searches = 0

    def document(self, document: Any) -> None:
        for event in document if isinstance(document, list) else [document]:
            self.event(event)

    def event(self, event: Any) -> None:
        if event.get("error"):
            raise failure(event, 200)
        if (event.get("promptFeedback") or {}).get("blockReason"):
            self.finish_reason = "refusal"
        for candidate in event.get("candidates") or ():
            if not candidate.get("index"):
                for part in (candidate.get("content") or {}).get("parts") or ():
                    self._read(part)
                if queries := (candidate.get("groundingMetadata") or {}).get("webSearchQueries"):
                    # Before Gemini 3, a prompt is charged for once, however many searches it led to.
                    self._searches = 1 if re.search(r"gemini-[12]", self.owner) else len(set(filter(None, queries)))
                if reason := candidate.get("finishReason"):
                    self._stop(reason, candidate.get("finishMessage") or "")
        if (usage := event.get("usageMetadata")) and "promptTokenCount" in usage:
            self._counts = usage

    def result(self) -> Reply:
        if usage := self._counts:
            thoughts = usage.get("thoughtsTokenCount") or 0
            prompt = usage["promptTokenCount"] + (usage.get("toolUsePromptTokenCount") or 0)
            completion = (usage.get("candidatesTokenCount") or 0) + thoughts
            self.usage = count_usage(prompt, completion, usage.get("cachedContentTokenCount"), 0, thoughts)
            tier = usage.get("serviceTier") or usage.get("trafficType") or ""  # Vertex AI's is ON_DEMAND_FLEX
            count_tier(self.usage, tier.lower().rpartition("_")[2])
            if self._searches:
                self.usage.web_searches = self._searches
        return super().result()

    def _read(self, part: dict[str, Any]) -> None:
        signature = {"thoughtSignature": part["thoughtSignature"]} if "thoughtSignature" in part else {}
        if call := part.get("functionCall"):
            opened = self.open_call(call.get("id"), call["name"], signature | given(id=call.get("id")))
            self.add_arguments(opened, call.get("args") or {})
        elif "text" in part and not part.get("thought"):
            if signature or (part["text"] and not (self.layout and "text" in self.layout[-1])):
                self.open_text(signature)
            if part["text"]:
                self.add_text(str(part["text"]))
        elif signature:
            self.layout.append({"keep": part})

    def _stop(self, reason: str, explanation: str) -> None:
        if re.search(_REFUSED, reason):
            self.finish_reason = "refusal"
        elif reason in ("MAX_TOKENS", "CONTINUATION"):
            self.finish_reason = "length"
        elif reason == "STOP" or self.calls:
            self.finish_reason = "stop"
        elif reason != "FINISH_REASON_UNSPECIFIED":
            raise ModelError(f"it stopped with the reason {reason}. {explanation[:500]}", status=200, retryable=True)
