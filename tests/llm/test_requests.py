"""What each dialect is sent."""

import datetime
import enum
import json
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field, RootModel

from crewrt.errors import InputError, ModelError
from crewrt.llm import Request
from crewrt.messages import Reply, ToolCall, ToolSpec
from tests.llm.provider import (
    HELLO,
    NAMES,
    PLAIN,
    anthropic,
    chat,
    chat_stream,
    delta,
    error,
    gemini,
    response,
    said,
    sse,
    streamed,
)

ADD = ToolSpec("add", "Add up", {"type": "object", "properties": {"a": {"type": "integer"}}})
CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a":1}'}}
THINKING = {"type": "thinking", "thinking": "Hm", "signature": "OPAQUE"}
REASONING = {"type": "reasoning", "id": "rs", "encrypted_content": "OPAQUE", "summary": []}
USE = {"type": "tool_use", "id": "c1", "name": "add", "input": {"a": 1}}
SIGNED_CALL = {"functionCall": {"name": "add", "args": {"a": 1}}, "thoughtSignature": "OPAQUE"}
FUNCTION_CALL = {"type": "function_call", "id": "fc", "call_id": "c1", "name": "add", "arguments": '{"a":1}'}
REASONED = {
    "chat": chat("Adding.", tool_calls=[CALL], reasoning_content="OPAQUE"),
    "anthropic": anthropic(THINKING, {"type": "text", "text": "Adding."}, USE),
    "gemini": gemini({"text": "Adding."}, SIGNED_CALL),
    "responses": response(REASONING, said("Adding.", id="msg", phase="commentary"), FUNCTION_CALL),
}
apis = pytest.mark.parametrize("api", NAMES)


def after(reply, *more):
    """The conversation after `reply`'s tools have run, as it is read back from a store."""
    results = [{"role": "tool", "tool_call_id": it.id, "name": it.name, "content": "1"} for it in reply.tool_calls]
    return json.loads(json.dumps([*HELLO, reply.message(), *results, *more]))


def user(text):
    return {"role": "user", "content": text}


@pytest.mark.parametrize(
    ("api", "key", "turns"),
    [
        ("chat", "messages", [{"role": "assistant", "content": "Adding.", "reasoning_content": "OPAQUE",
                               "tool_calls": [CALL]},
                              {"role": "tool", "content": "1", "tool_call_id": "c1"}]),
        ("anthropic", "messages", [{"role": "assistant",
                                    "content": [THINKING, {"type": "text", "text": "Adding."}, USE]},
                                   {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1",
                                    "content": "1", "cache_control": {"type": "ephemeral"}}]}]),
        ("gemini", "contents", [{"role": "model", "parts": [{"text": "Adding."}, SIGNED_CALL]},
                                {"role": "user",
                                 "parts": [{"functionResponse": {"name": "add", "response": {"output": "1"}}}]}]),
        ("responses", "input", [REASONING,
                                {"type": "message", "id": "msg", "role": "assistant", "status": "completed",
                                 "phase": "commentary",
                                 "content": [{"type": "output_text", "text": "Adding.", "annotations": []}]},
                                FUNCTION_CALL,
                                {"type": "function_call_output", "call_id": "c1", "output": "1"}]),
    ],
)  # fmt: skip
async def test_opaque_state_goes_back_unchanged_and_in_place(server, api, key, turns):
    llm = server.llm(REASONED[api], api=api)
    reply = await llm.acomplete(HELLO, tools=[ADD])
    assert "Adding." not in str(reply.state)
    await llm.acomplete(after(reply), tools=[ADD])
    assert server.body[key][1:] == turns


@apis
@pytest.mark.parametrize("first", NAMES)
async def test_another_model_is_sent_the_turn_but_never_its_state(server, first, api):
    reply = await server.llm(REASONED[first], api=first).acomplete(HELLO, tools=[ADD])
    await server.llm(api=api, model=NAMES[api] + "-other").acomplete(after(reply), tools=[ADD])
    assert "OPAQUE" not in str(server.body)
    assert "Adding." in str(server.body)
    assert ("skip_thought_signature_validator" in str(server.body)) == (api == "gemini")


@apis
async def test_text_that_was_edited_is_sent_as_edited(server, api):
    llm = server.llm(REASONED[api], api=api)
    reply = await llm.acomplete(HELLO, tools=[ADD])
    reply.text = "Redacted, and longer."
    await llm.acomplete(after(reply), tools=[ADD])
    assert "Redacted, and longer." in str(server.body)
    assert "Adding" not in str(server.body)


async def test_signed_reasoning_is_put_together_from_its_fragments(server):
    kind = {"type": "reasoning.text", "index": 0}
    details = [{**kind, "text": "H"}, {**kind, "text": "m"}, {**kind, "signature": "S"}, {"type": "x", "data": "D"}]
    signed = {**CALL, "extra_content": {"google": {"thought_signature": "G"}}}
    llm = server.llm(sse(*(delta(reasoning_details=[it]) for it in details), delta("stop", tool_calls=[signed])))
    await streamed(llm, after((await streamed(llm))[0]))
    turn = server.body["messages"][1]
    assert turn["reasoning_details"] == [{**kind, "text": "Hm", "signature": "S"}, {"type": "x", "data": "D"}]
    assert turn["tool_calls"] == [signed]


async def test_mistral_gets_its_own_form_of_ids_and_turns_that_alternate(server):
    messages = after(Reply("", [ToolCall("toolu_01-long-id", "add", '{"a": ')]), user("A"), user("B"))
    await server.llm(model="mistral/mistral-large", seed=1).acomplete(messages, stream=True)
    _, turn, result, bridge, last = server.body["messages"]
    assert turn["tool_calls"][0]["id"] == result["tool_call_id"] == "call00001"
    assert turn["tool_calls"][0]["function"]["arguments"] == "{}"
    assert (bridge["role"], last) == ("assistant", user("A\n\nB"))
    assert server.body.keys() == {"model", "messages", "random_seed", "stream"}


async def test_anthropic_gets_unique_ids_no_empty_blocks_and_results_first(server):
    reply = Reply(" ", [ToolCall("call_0", "add")])
    messages = [*after(reply), *after(reply, user(""), user("Go on"))[1:]]
    messages[2]["is_error"] = True
    await server.llm(api="anthropic").acomplete([{"role": "system", "content": "Be brief"}, *messages])
    turns = [turn["content"] for turn in server.body["messages"]]
    assert [[it["type"] for it in turn] for turn in turns[3:]] == [["tool_use"], ["tool_result", "text"]]
    assert turns[1][0]["id"] != turns[3][0]["id"] == turns[4][0]["tool_use_id"]
    assert turns[2][0]["is_error"] is True
    assert server.body["system"] == [{"type": "text", "text": "Be brief"}]
    assert "cache_control" not in str(server.body)


@apis
async def test_tools_are_off_in_the_way_that_each_provider_allows(server, api):
    await server.llm(api=api).send(Request(after(Reply("", [ToolCall("c1", "add")])), [ADD], tools_off=True))
    assert ("tools" in server.body) == (api == "anthropic")
    assert server.body.get("tool_choice") == ({"type": "none"} if api == "anthropic" else None)


PNG, PDF = "data:image/png;base64,AAAA", "data:application/pdf;base64,BBBB"
PARTS = [
    {"type": "image_url", "image_url": {"url": PNG}},
    {"type": "file", "file": {"filename": "a.pdf", "file_data": PDF}},
]


@pytest.mark.parametrize(
    ("api", "key", "parts"),
    [
        ("chat", "messages", PARTS),
        ("responses", "input", [{"type": "input_image", "image_url": PNG, "detail": "auto"},
                                {"type": "input_file", "filename": "a.pdf", "file_data": PDF}]),
        ("gemini", "contents", [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}},
                                {"inlineData": {"mimeType": "application/pdf", "data": "BBBB"}}]),
        ("anthropic", "messages", [
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
            {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "BBBB"}}]),
    ],
)  # fmt: skip
async def test_images_and_pdfs_are_sent_in_the_providers_form(server, api, key, parts):
    await server.llm(api=api).acomplete([user(PARTS)])
    assert server.body[key][0]["parts" if api == "gemini" else "content"] == parts


@pytest.mark.parametrize(
    ("api", "expected"),
    [
        ("chat", {"temperature": 0, "max_tokens": 9, "reasoning_effort": "low", "top_k": 5}),
        ("responses", {"temperature": 0, "max_output_tokens": 9, "reasoning": {"effort": "low"}, "store": False}),
        ("anthropic", {"temperature": 0, "max_tokens": 9, "output_config": {"effort": "low"}, "top_k": 5}),
        ("gemini", {"generationConfig": {"temperature": 0, "maxOutputTokens": 9, "topK": 5,
                                         "thinkingConfig": {"thinkingLevel": "LOW"}}}),
    ],
)  # fmt: skip
async def test_settings_take_the_providers_names_and_others_pass_through(server, api, expected):
    llm = server.llm(api=api, temperature=0, max_completion_tokens=99, reasoning_effort="low", top_k=5)
    reply = await llm.send(Request(HELLO, max_tokens=9))
    assert {name: server.body[name] for name in expected} == expected
    assert reply.capped


async def test_nothing_is_sent_that_was_not_set(server):
    await server.llm().acomplete("Hello")
    assert server.body == {"model": "gpt-4o", "messages": HELLO}
    assert not (await server.llm(api="anthropic").acomplete("Hello")).capped


class Colour(enum.Enum):
    RED = "red"


class Stop(BaseModel):
    title: str
    colour: Colour = Field(description="Paint")
    day: datetime.date
    kind: Literal["stop"]
    note: str | None = None


class Trip(BaseModel):
    stops: list[Stop] = Field(max_length=3)


class Tree(BaseModel):
    children: list["Tree"]


class Tally(BaseModel):
    counts: dict[str, int]


class Defaults(BaseModel):
    count: int = 5


class Anything(BaseModel):
    value: Any


def enforced(body):
    return (
        body.get("response_format", {}).get("json_schema")
        or body.get("text", {}).get("format")
        or body.get("output_config", {}).get("format")
        or body.get("generationConfig", {}).get("responseJsonSchema")
    )


@apis
async def test_a_schema_is_enforced_only_when_no_tool_could_be_called(server, api):
    for tools, tools_off, expected in [([], False, True), ([ADD], False, False), ([ADD], True, True)]:
        await server.llm(api=api).send(Request(HELLO, tools, tools_off, Trip))
        assert bool(enforced(server.body)) == expected


async def test_a_strict_schema_closes_and_requires_every_object(server):
    await server.llm().acomplete("?", response_format=Trip)
    stop = enforced(server.body)["schema"]["$defs"]["Stop"]
    assert (stop["required"], stop["additionalProperties"]) == (list(Stop.model_fields), False)
    assert stop["properties"]["colour"] == {"$ref": "#/$defs/Colour"}
    assert "default" not in stop["properties"]["note"]


@pytest.mark.parametrize(
    ("model", "strict", "by_anthropic"),
    [
        (Trip, True, True),
        (Tree, True, False),
        (Defaults, False, True),
        (Tally, False, False),
        (Anything, False, False),
        (RootModel[list[int]], None, True),
    ],
)
async def test_a_schema_is_strict_only_where_that_keeps_its_meaning(server, model, strict, by_anthropic):
    await server.llm().acomplete("?", response_format=model)
    form = enforced(server.body)
    assert (form and form["strict"]) == strict
    assert form is None or form["schema"]["type"] == "object"
    await server.llm(api="anthropic").acomplete("?", response_format=model)
    assert bool(enforced(server.body)) == by_anthropic
    assert "maxItems" not in str(server.body)


@pytest.mark.parametrize("model", ["deepseek/deepseek-chat", "openai/gpt-3.5-turbo"])
async def test_a_model_without_schemas_is_sent_none(server, model):
    await server.llm(model=model).acomplete("?", response_format=Trip)
    assert "response_format" not in server.body


async def test_an_option_that_crewrt_chose_is_dropped_once_it_is_rejected(server):
    def picky(handler):
        unknown = handler.body.keys() & {"response_format", "stream_options"}
        return error(400, f"Unknown field {min(unknown)}") if unknown else chat_stream("Hi")

    llm = server.llm(picky, max_retries=0)
    for _ in range(2):
        assert (await llm.acomplete("?", stream=True, response_format=Trip)).text == "Hi"
    assert len(server.requests) == 4


async def test_an_option_that_the_user_chose_is_never_dropped(server):
    llm = server.llm(error(400, "Bad response_format"), response_format={"type": "json_object"})
    with pytest.raises(ModelError, match="Bad response_format"):
        await llm.acomplete("?")
    assert [it.body["response_format"] for it in server.requests] == [{"type": "json_object"}]


async def test_rejected_reasoning_is_left_out_once_and_later_conversations_still_ask_for_it(server):
    llm = server.llm(REASONED["responses"], error(400, "The encrypted content is not valid"), api="responses")
    reply = await llm.acomplete(HELLO, tools=[ADD])
    server.script[2:] = [PLAIN["responses"]]
    await llm.acomplete(after(reply), tools=[ADD])
    assert [("OPAQUE" in str(it.body), "include" in it.body) for it in server.requests[1:]] == [(1, 1), (0, 1)]


async def test_an_error_about_signatures_that_leaving_them_out_does_not_mend_is_raised(server):
    llm = server.llm(REASONED["gemini"], error(400, "Bad signature"), api="gemini")
    with pytest.raises(ModelError, match="Bad signature"):
        await llm.acomplete(after(await llm.acomplete(HELLO)))
    assert len(server.requests) == 3


async def test_a_model_that_is_served_only_by_the_responses_api_is_sent_there(server):
    llm = server.llm(error(400, "To use function tools, use /v1/responses."), PLAIN["responses"], max_retries=0)
    assert [(await llm.acomplete("?", tools=[ADD])).text for _ in range(2)] == ["Hi", "Hi"]
    assert [it.path for it in server.requests] == ["/chat/completions", "/responses", "/responses"]


async def test_half_a_character_in_a_prompt_is_replaced(server):
    await server.llm().acomplete("a\ud83d")
    assert server.body["messages"] == [user("a?")]


@pytest.mark.parametrize("messages", [[], None, ["Hello"], [{"content": "Hello"}], [user(3)]])
async def test_malformed_messages_are_refused(server, messages):
    with pytest.raises(InputError, match="messages must be"):
        await server.llm().acall(messages)
