"""Reading replies of each kind that providers send."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crewrt.errors import ContextOverflowError, ModelError, RefusalError
from crewrt.messages import ToolCallChunk
from tests.llm.provider import (
    NAMES,
    PLAIN,
    anthropic,
    chat,
    chat_stream,
    delta,
    gemini,
    offline,
    response,
    said,
    sse,
    streamed,
)

TEXT = "Zoë 👋\u2028ok"


def call(arguments, name="add", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": it} for it in deltas)


def function_call(arguments, **fields):
    return {"type": "function_call", "id": "fc", "call_id": "c1", "name": "add", "arguments": arguments, **fields}


# The same reply in each dialect: some reasoning, TEXT, and a call of add(a=1).
EVENTS = {
    "chat": [
        {"choices": []},
        delta(role="assistant", reasoning_content="Hm"),
        delta(content=TEXT[:4]),
        delta(content=TEXT[4:]),
        delta(tool_calls=[call('{"a"', index=0, id="c1")]),
        delta(tool_calls=[call(": 1}", None, index=0)]),
        delta("stop"),
        {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}},
    ],
    "anthropic": [
        {"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}},
        *block(0, {"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": "Hm"}),
        *block(1, {"type": "text", "text": ""}, *({"type": "text_delta", "text": it} for it in (TEXT[:4], TEXT[4:]))),
        {"type": "ping"},
        *block(
            2,
            {"type": "tool_use", "id": "c1", "name": "add", "input": {}},
            *({"type": "input_json_delta", "partial_json": it} for it in ('{"a"', ": 1}")),
        ),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 3}},
    ],
    "gemini": [
        gemini({"text": "Hm", "thought": True}, {"text": TEXT[:4]}, finish=None),
        gemini({"text": TEXT[4:]}, {"functionCall": {"name": "add", "args": {"a": 1}}}, finish=None),
        gemini({"text": ""}),
    ],
    "responses": [
        {"type": "response.reasoning_text.delta", "delta": "Hm"},
        *({"type": "response.output_text.delta", "delta": it} for it in (TEXT[:4], TEXT[4:])),
        {"type": "response.output_item.done", "item": said(TEXT)},
        {"type": "response.output_item.added", "item": function_call("")},
        {"type": "response.function_call_arguments.delta", "item_id": "fc", "delta": '{"a": 1}'},
        {"type": "response.output_item.done", "item": function_call('{"a": 1}')},
        {"type": "response.completed", "response": response()},
    ],
}
apis = pytest.mark.parametrize("api", NAMES)


def text_of(deltas):
    return "".join(it for it in deltas if isinstance(it, str))


@apis
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(newline=st.sampled_from(["\n", "\r\n", "\r"]), cuts=st.lists(st.integers(0, 1500)), bytewise=st.booleans())
def test_a_stream_reads_the_same_wherever_it_is_split(api, newline, cuts, bytewise):
    events = [json.dumps(it, ensure_ascii=False) for it in EVENTS[api]]
    events[1] = events[1].replace("{", "{\ndata: ", 1)
    body = ("\ufeff: hello\n\n" + "".join(f"event: x\ndata:{it}\n\n" for it in events)).rstrip()
    body = body.replace("\n", newline).encode()
    cuts = range(len(body)) if bytewise else [0, *sorted(cuts)]
    pieces = [body[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
    reply, deltas = asyncio.run(streamed(offline(api, *pieces)))
    assert reply.text == text_of(deltas) == TEXT
    assert [(it.name, it.arguments) for it in reply.tool_calls] == [("add", {"a": 1})]
    assert (reply.finish_reason, reply.usage.total_tokens, reply.usage.successful_requests) == ("tool_calls", 10, 1)
    chunks = [it for it in deltas if isinstance(it, ToolCallChunk)]
    assert {(it.tool_id, it.tool_name) for it in chunks} == {(reply.tool_calls[0].id, "add")}
    assert json.loads("".join(it.arguments for it in chunks)) == {"a": 1}


KEYS = "choices delta message content tool_calls function usage type text output item response candidates parts error"
junk = st.recursive(
    st.none() | st.integers() | st.sampled_from([*KEYS.split(), "content_block_delta", "response.completed"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)


@apis
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(body=st.binary() | junk.map(lambda it: json.dumps(it).encode()) | junk.map(lambda it: sse(it, "[DONE]")))
def test_any_body_gives_a_reply_or_a_model_error(api, body):
    try:
        assert isinstance(asyncio.run(streamed(offline(api, body)))[0].text, str)
    except ModelError as error:
        assert str(error).startswith(NAMES[api].partition("/")[2])


@apis
async def test_a_stream_without_a_finish_is_a_failure(api):
    with pytest.raises(ModelError, match="ended before it was finished") as raised:
        await streamed(offline(api, sse(*EVENTS[api][: -2 if api == "chat" else -1])))
    assert raised.value.retryable


@apis
async def test_a_whole_reply_to_a_streamed_request_is_still_streamed(api):
    reply, deltas = await streamed(offline(api, PLAIN[api]))
    assert (reply.text, deltas, reply.usage.total_tokens) == ("Hi", ["Hi"], 10)


@pytest.mark.parametrize(
    ("api", "event", "retryable"),
    [
        ("chat", sse({"error": {"message": "Oops", "code": 502}}), True),
        ("chat", sse({"error": {"message": "Oops", "code": 400}, "choices": [{"delta": {}}]}), False),
        ("chat", sse({"error": {"message": "Oops", "code": "tool_use_failed", "status_code": 400}}), True),
        ("chat", sse({"error": "Oops"}), True),
        ("chat", b"event: error\ndata: Oops\n\n", True),
        ("anthropic", sse({"type": "error", "error": {"type": "overloaded_error", "message": "Oops"}}), True),
        ("anthropic", sse({"type": "error", "error": {"type": "invalid_request_error", "message": "Oops"}}), False),
        ("gemini", json.dumps({"error": {"code": 503, "message": "Oops"}}, indent=2).encode(), True),
        ("responses", sse({"type": "error", "code": "server_error", "message": "Oops"}), True),
        ("responses", sse({"type": "response.failed", "response": {"error": {"message": "Oops"}}}), True),
    ],
)
async def test_an_error_inside_a_stream_is_raised(api, event, retryable):
    with pytest.raises(ModelError, match=r"failed: Oops$") as raised:
        await streamed(offline(api, sse(*EVENTS[api][:2]), event))
    assert (raised.value.status, raised.value.retryable) == (200, retryable)


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("<think>\nHm.\n</think>\n\nYes <b>", "Yes <b>"),
        ("\n<think></think>Yes", "Yes"),
        ("<think>never closed", ""),
        ("Hm, the template opened it.\n</think>\n\nYes", "Yes"),
        ("Use <think> and </think> tags", "Use <think> and </think> tags"),
        ("\n <thing>", "\n <thing>"),
        ("<thi", "<thi"),
    ],
)
async def test_inline_reasoning_is_no_part_of_the_answer(content, answer):
    assert (await offline("chat", chat(content)).acomplete("?")).text == answer
    reply, deltas = await streamed(offline("chat", chat_stream(*content)))
    standing = deltas[deltas.index(None) :] if None in deltas else deltas
    assert reply.text == text_of(standing) == answer


async def test_content_may_be_a_list_of_parts():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    parts = [thinking, {"type": "text", "text": "A"}, {"type": "text", "text": "B"}]
    assert (await offline("chat", chat(parts)).acomplete("?")).text == "AB"


async def test_halves_of_characters_are_joined_or_replaced():
    reply, deltas = await streamed(offline("chat", sse(delta(content="a\ud83d")), chat_stream("\udc4b", "\ud83db")))
    assert reply.text == text_of(deltas) == "a👋\ufffdb"
    broken = json.dumps(chat("a?b")).encode().replace(b"?", b"\xff")
    assert (await offline("chat", broken).acomplete("?")).text == "a\ufffdb"


async def test_arguments_may_be_an_object_or_null_and_ids_may_be_missing_or_repeated():
    calls = [call({"a": 1}, id="x"), call(None, id="x"), call("", id=""), call("null"), call("{oops")]
    reply = await offline("chat", chat(None, "stop", tool_calls=calls)).acomplete("?")
    assert [it.arguments for it in reply.tool_calls] == [{"a": 1}, {}, {}, {}, "{oops"]
    assert len({it.id for it in reply.tool_calls} - {""}) == 5
    assert reply.finish_reason == "tool_calls"


@pytest.mark.parametrize(
    "pieces",
    [
        [call('{"a":', id="x"), call("1}", None), call('{"a":2}', id="y")],
        [call('{"a":', id="x"), call('{"a":2}', id="y"), call("1}", None, id="x")],
        [call('{"a":1}', id="x", index=0), call('{"a":2}', id="y", index=0)],
        [call('{"a":1}', id=""), call('{"a":2}', id="")],
        [call('{"a":', id="x", index=1), call('{"a":2}', id="x", index=2), call("1}", id="x", index=1)],
        [call('{"a":', id="x", index=0), call("1}", None, id="z", index=0), call({"a": 2}, id="y", index=1)],
    ],
)
async def test_streamed_calls_are_told_apart_however_they_are_numbered(pieces):
    reply, _ = await streamed(offline("chat", sse(*(delta(tool_calls=[it]) for it in pieces), "[DONE]")))
    assert [(it.name, it.arguments) for it in reply.tool_calls] == [("add", {"a": 1}), ("add", {"a": 2})]


def use(**arguments):
    return {"type": "tool_use", "id": "c", "name": "add", "input": arguments}


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("chat", chat(None, "length", tool_calls=[call('{"a": 1}'), call('{"a": 2')])),
        ("chat", chat(None, "length", tool_calls=[call('{"a": 1}'), call("")])),
        ("anthropic", anthropic(use(a=1), use(), stop="max_tokens")),
        ("anthropic", anthropic(use(a=1), use(a=2), stop="max_tokens")),
        ("responses", response(function_call('{"a": 1}'), function_call(""), status="incomplete")),
    ],
)
async def test_a_call_that_was_cut_off_has_no_usable_arguments(api, body):
    reply = await offline(api, body).acomplete("?")
    assert [it.arguments for it in reply.tool_calls] == [{"a": 1}, "(cut off by the token limit)"]
    assert (reply.finish_reason, reply.capped) == ("length", False)


async def test_a_response_that_used_its_whole_limit_is_cut_off_whatever_its_status():
    assert (await offline("responses", PLAIN["responses"], max_tokens=3).acomplete("?")).finish_reason == "length"


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("chat", chat(usage={"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 150,
                             "prompt_cache_hit_tokens": 60})),
        ("chat", chat(usage={"prompt_tokens": 100, "completion_tokens": 50,
                             "prompt_tokens_details": {"cached_tokens": 60},
                             "completion_tokens_details": {"reasoning_tokens": 30}})),
        ("anthropic", anthropic(input_tokens=30, cache_read_input_tokens=60, cache_creation_input_tokens=10,
                                output_tokens=50, output_tokens_details={"thinking_tokens": 30})),
        ("gemini", gemini(promptTokenCount=100, cachedContentTokenCount=60, candidatesTokenCount=20,
                          thoughtsTokenCount=30)),
        ("responses", response(usage={"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60},
                                      "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 30}})),
    ],
)  # fmt: skip
async def test_usage_means_the_same_for_every_provider(api, body):
    usage = (await offline(api, body).acomplete("?")).usage
    assert (usage.prompt_tokens, usage.cached_prompt_tokens) == (100, 60)
    assert (usage.completion_tokens, usage.reasoning_tokens, usage.total_tokens) == (50, 30, 150)


async def test_unreported_usage_is_none():
    assert (await offline("chat", chat(usage=None)).acomplete("?")).usage is None


@pytest.mark.parametrize(
    ("api", "status", "body"),
    [
        ("chat", 200, chat(None, refusal="No.")),
        ("chat", 200, chat("Well", "content_filter")),
        ("chat", 400, {"error": {"code": "content_filter", "message": "Filtered"}}),
        ("anthropic", 200, anthropic(use(), stop="refusal")),
        ("gemini", 200, gemini(finish="RECITATION")),
        ("gemini", 200, {"promptFeedback": {"blockReason": "OTHER"}}),
        ("responses", 200, response({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]})),
        ("responses", 200, response(status="incomplete", incomplete_details={"reason": "content_filter"})),
    ],
)
async def test_a_refusal_is_read_as_one_and_raised_by_call(api, status, body):
    llm = offline(api, body, status=status)
    reply = await llm.acomplete("?")
    assert (reply.finish_reason, reply.tool_calls) == ("refusal", [])
    with pytest.raises(RefusalError):
        await llm.acall("?")


@pytest.mark.parametrize(
    ("api", "body"), [("gemini", gemini({"text": "I"}, finish="MALFORMED_FUNCTION_CALL")), ("chat", chat("I", "error"))]
)
async def test_a_reply_that_broke_down_is_not_an_answer(api, body):
    with pytest.raises(ModelError, match="stopped with the reason") as raised:
        await offline(api, body).acomplete("?")
    assert raised.value.retryable


@pytest.mark.parametrize(
    ("status", "message", "overflow"),
    [
        (400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.", True),
        (400, "Your input exceeds the context window of this model.", True),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", True),
        (400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000", True),
        (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", True),
        (400, "request (5030 tokens) exceeds the available context size (2048 tokens)", True),
        (400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length", True),
        (400, "Please reduce the length of the messages or completion.", True),
        (400, "Input is too long for requested model.", True),
        (400, "Input tokens exceed the configured limit of 272000 tokens.", True),
        (400, "The request exceeds the maximum number of tokens allowed (1048576).", True),
        (400, "invalid_request_prompt_too_long", True),
        (400, "Invalid 'messages[3].content': string too long. Expected a string with maximum length 10485760", True),
        (400, "Invalid 'user': string too long (string_above_max_length)", False),
        (413, "Payload Too Large", True),
        (429, "You exceeded your token limit for this minute.", False),
        (400, "max_tokens is too large: 99999. This model supports at most 16384 completion tokens.", False),
    ],
)
async def test_overflow_is_told_from_other_errors(status, message, overflow):
    with pytest.raises(ModelError) as raised:
        await offline("chat", {"error": {"message": message}}, status=status).acomplete("?")
    assert isinstance(raised.value, ContextOverflowError) == overflow
    assert message in str(raised.value)
