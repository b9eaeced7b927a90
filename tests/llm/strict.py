"""A reasoning model in each dialect, behind the checks that its real provider makes on a conversation.

It calls every tool that it is offered, `rounds` times over, and then answers. Use it as a step of a `Provider`.
"""

import json
import re
from zlib import crc32

from tests.llm.provider import anthropic, chat, delta, error, gemini, response, said, sse

MODELS = {
    "chat": "deepseek/deepseek-reasoner",
    "responses": "openai/gpt-5",
    "anthropic": "anthropic/claude-opus-5-5",
    "gemini": "gemini/gemini-3-flash-preview",
}
ANSWER = '{"city": "Oslo"}'


class Rejected(Exception):
    pass


def need(condition, message):
    if not condition:
        raise Rejected(message)


def sign(*what):
    text = json.dumps(what, sort_keys=True).replace('"cache_control": {"type": "ephemeral"}, ', "")
    return f"SIGN{crc32(text.encode()):08x}"


def check_parameters(schema):
    need(not schema.keys() & {"anyOf", "oneOf", "allOf"}, "No oneOf, allOf, or anyOf at the top level")

    def check(node):
        need(node.get("type") != "array" or isinstance(node.get("items"), dict), "array schema missing items")

    json.loads(json.dumps(schema), object_hook=lambda node: check(node) or node)


class Strict:
    """`rejections` has what it refused, and `signed` how many signatures each accepted request brought back."""

    def __init__(self, api, rounds=2, window=10**6):
        self.api, self.rounds, self.window = api, rounds, window
        self.rejections, self.signed = [], []

    def __call__(self, handler):
        body, self.headers = handler.body, handler.headers
        self.stream = body.get("stream") or "alt=sse" in handler.path
        try:
            need(len(str(body)) <= self.window, "prompt is too long")
            reply = getattr(self, self.api)(body)
        except Rejected as rejected:
            self.rejections.append(str(rejected))
            return error(400, str(rejected))
        self.signed.append(len(re.findall("SIGN[0-9a-f]{8}", str(body))))
        return reply

    def wanted(self, names, results):
        return list(enumerate(names, results)) if results < self.rounds * len(names) else []

    def chat(self, body):
        waiting, results = [], 0
        for turn in body["messages"]:
            need(turn.keys() <= {"role", "content", "tool_calls", "tool_call_id", "reasoning_content"}, "Unknown field")
            if turn["role"] == "tool":
                need(waiting and turn["tool_call_id"] == waiting.pop(0), "A tool message must answer a call")
                results += 1
                continue
            need(not waiting, "Each call must be followed by its result")
            waiting = [call["id"] for call in turn.get("tool_calls", ())]
            need(not waiting or "reasoning_content" in turn, "The reasoning_content must be passed back")
            need(turn["content"] or waiting, "A message must not be empty")
        need("tools" in body or "tool_choice" not in body, "tool_choice is only allowed with tools")
        need(body.get("response_format", {}).get("type") != "json_schema", "This type is unavailable now")
        tools = [tool["function"] for tool in body.get("tools", ())]
        for tool in tools:
            check_parameters(tool["parameters"])
        calls = [
            {"index": n, "id": f"call:{n}", "type": "function", "function": {"name": name, "arguments": "{}"}}
            for n, name in self.wanted([tool["name"] for tool in tools], results)
        ]
        message = {"content": "Looking." if calls else ANSWER, "reasoning_content": sign(results), "tool_calls": calls}
        return sse(delta(**message), delta("stop"), "[DONE]") if self.stream else chat(**message)

    def responses(self, body):
        account, items, waiting, results = self.headers["authorization"], body["input"], set(), 0
        for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
            if item.get("type") == "reasoning":
                need(item["encrypted_content"] == sign(account, item["id"]), "The encrypted content is not verified")
                need("id" in after, "Item of type 'reasoning' was provided without its required following item")
            elif "id" in item:
                need("id" in before, "Item was provided without its required 'reasoning' item")
            if item.get("type") == "function_call":
                waiting.add(item["call_id"])
            elif item.get("type") == "function_call_output":
                need(item["call_id"] in waiting, "No tool call found for function call output")
                waiting.remove(item["call_id"])
                results += 1
        need(not waiting, "No tool output found for function call")
        need(body["store"] is False and body["include"] == ["reasoning.encrypted_content"], "Item not found")
        for tool in body.get("tools", ()):
            check_parameters(tool["parameters"])
        calls = [
            {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}", "name": name, "arguments": "{}"}
            for n, name in self.wanted([tool["name"] for tool in body.get("tools", ())], results)
        ]
        name = f"rs_{len(items)}"
        thought = {"type": "reasoning", "id": name, "encrypted_content": sign(account, name), "summary": []}
        whole = response(thought, said("Looking." if calls else ANSWER, id=f"msg_{len(items)}"), *calls)
        return sse({"type": "response.completed", "response": whole}) if self.stream else whole

    def anthropic(self, body):
        """A thinking block is valid only after exactly the system prompt, tools and blocks that it first followed."""
        prefix, waiting, ids = [body.get("system"), body.get("tools")], [], []
        for number, turn in enumerate(body["messages"]):
            need(turn["role"] == ("user", "assistant")[number % 2] and turn["content"], "Roles must alternate")
            answered = [block.get("tool_use_id") for block in turn["content"][: len(waiting)]]
            need(answered == waiting, "`tool_use` ids were found without `tool_result` blocks immediately after")
            for block in turn["content"]:
                need(block.get("text", "-").strip(), "text content blocks must contain non-whitespace text")
                if block["type"] == "thinking":
                    need(block["signature"] == sign(prefix), "Invalid `signature` in `thinking` block")
                prefix.append({key: block[key] for key in block if key != "cache_control"})
            ids += (waiting := [block["id"] for block in turn["content"] if block["type"] == "tool_use"])
        need(turn["role"] == "user", "This model does not support assistant message prefill")
        need(len(set(ids)) == len(ids) and all(re.fullmatch(r"[\w-]+", it) for it in ids), "Bad `tool_use` ids")
        need("tools" in body or not ids, "Requests with `tool_use` blocks must define `tools`")
        need("cache_control" not in body or "cache_control" not in block, "The last block has a different TTL")
        for tool in body.get("tools", ()):
            check_parameters(tool["input_schema"])
        names = [] if "tool_choice" in body else [tool["name"] for tool in body.get("tools", ())]
        wanted = self.wanted(names, len(ids))
        calls = [{"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": {}} for n, name in wanted]
        thought = {"type": "thinking", "thinking": "", "signature": sign(prefix)}
        blocks = [thought, {"type": "text", "text": "Looking." if calls else ANSWER}]
        if calls:  # it thinks again before it acts
            blocks += [{**thought, "signature": sign(prefix + blocks)}, *calls]
        if not self.stream:
            return anthropic(*blocks)
        events = []
        for index, block in enumerate(blocks):
            late = {name: block[name] for name in block.keys() & {"signature", "text"}}
            start = block | dict.fromkeys(late, "")
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            for name, value in late.items():
                piece = {"type": f"{name}_delta", name: value}
                events.append({"type": "content_block_delta", "index": index, "delta": piece})
        return sse(*events, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}, {"type": "message_stop"})

    def gemini(self, body):
        valid, waiting, results = (sign(self.headers["x-goog-api-key"]), "skip_thought_signature_validator"), [], 0
        for turn in body["contents"]:
            answered = [part.get("functionResponse", {}).get("name") for part in turn["parts"]]
            need(answered == waiting if waiting else answered and not any(answered), "Unmatched function responses")
            results += len(waiting)
            calls = [part for part in turn["parts"] if "functionCall" in part]
            need(not calls or "thoughtSignature" in calls[0], "Function call is missing a thought_signature")
            need(not calls or calls[0]["thoughtSignature"] in valid, "Corrupted thought signature")
            waiting = [part["functionCall"]["name"] for part in calls]
        need(turn["role"] == "user", "Requests must end with a user turn")
        names = [it["name"] for tool in body.get("tools", ()) for it in tool["functionDeclarations"]]
        calls = [{"functionCall": {"name": name, "args": {}}} for _, name in self.wanted(names, results)]
        parts = [{"text": "Looking." if calls else ANSWER}, *calls]
        parts[1 if calls else 0]["thoughtSignature"] = valid[0]
        return sse(gemini(*parts)) if self.stream else gemini(*parts)
