"""All three dialects against llama-server, which .ci/model-server starts."""

import asyncio
import datetime
import enum
import os

import pytest
from pydantic import BaseModel, Field

from crewrt.errors import ContextOverflowError
from crewrt.llm import LLM, Request
from crewrt.messages import Reply, ToolCall, ToolSpec

URL = os.environ.get("CREWRT_TEST_LLAMA_URL")
pytestmark = pytest.mark.skipif(not URL, reason="CREWRT_TEST_LLAMA_URL does not name a llama-server")

ASK = [{"role": "system", "content": "Answer briefly."}, {"role": "user", "content": "What is the capital of France?"}]


def model(api, **options):
    name = "anthropic/smollm2" if api == "anthropic" else "openai/smollm2"
    return LLM(name, base_url=f"{URL}/v1", api=api, **{"temperature": 0, "max_tokens": 24, **options})


@pytest.fixture(params=["chat", "responses", "anthropic"])
def api(request):
    return request.param


async def test_the_streamed_reply_is_the_whole_one(api):
    deltas = []

    async def collect(batch):
        deltas.extend(batch)

    whole = await model(api).acomplete(ASK)
    streamed = await model(api).send(Request(ASK, on_delta=collect))
    assert "Paris" in whole.text
    assert "".join(deltas) == streamed.text == whole.text
    assert len(deltas) > 2
    assert streamed.usage.prompt_tokens == whole.usage.prompt_tokens > 10
    assert streamed.usage.completion_tokens == whole.usage.completion_tokens > 2


@pytest.mark.parametrize("stream", [False, True])
async def test_a_reply_at_the_limit_is_known_to_be_cut_off(api, stream):
    reply = await model(api, max_tokens=3).acomplete("Tell a long story.", stream=stream)
    assert (reply.finish_reason, reply.capped, reply.usage.completion_tokens) == ("length", True, 3)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_long_prompt_is_an_overflow(api, stream):
    with pytest.raises(ContextOverflowError):
        await model(api).acomplete("word " * 5000, stream=stream)


@pytest.mark.parametrize("tools_off", [False, True])
async def test_a_tool_loop_begun_by_another_model_is_accepted(api, tools_off):
    tool = ToolSpec("capital", "Look one up", {"type": "object", "properties": {"of": {"type": "string"}}})
    calls = [ToolCall("functions.capital:0", "capital", '{"of": "France"}'), ToolCall("b", "capital", '{"of": ')]
    messages = [
        *ASK,
        Reply("Looking.", calls, state={"owner": "another", "layout": [{"keep": {"type": "unknown"}}]}).message(),
        *({"role": "tool", "tool_call_id": call.id, "name": "capital", "content": "Paris"} for call in calls),
        {"role": "user", "content": "Now answer."},
        {"role": "user", "content": "Use one word."},
    ]
    reply = await model(api, tool_calling="native").send(Request(messages, [tool], tools_off=tools_off))
    assert reply.text


async def test_one_stream_follows_another_without_a_retry():
    llm = LLM("openai/smollm2", base_url=f"{URL}/v1", max_tokens=2, max_retries=0)
    replies = [await llm.acomplete(ASK, stream=True) for _ in range(5)]
    assert all(reply.text for reply in replies)


@pytest.mark.parametrize("name", ["smollm2", "gpt-3.5-turbo"])
async def test_tools_that_the_template_drops_go_in_the_prompt(name):
    def arguments(**properties):
        return {"type": "object", "properties": properties, "required": list(properties)}

    tools = [
        ToolSpec("capital", "Look up a country's capital", arguments(of={"enum": ["France"]})),
        ToolSpec("area", "Look up a country's area", arguments(of={"enum": ["France"]})),
    ]
    llm = LLM(f"openai/{name}", base_url=f"{URL}/v1", temperature=0, max_tokens=60)
    bare, offered = await llm.acomplete(ASK), await llm.acomplete(ASK, tools=tools, stream=True)
    assert offered.usage.prompt_tokens > bare.usage.prompt_tokens + 80
    assert [call.arguments for call in offered.tool_calls] == [{"of": "France"}] or offered.text[0] != "{"


class Size(enum.Enum):
    BIG = "big"
    SMALL = "small"


class Place(BaseModel):
    size: Size
    visited: datetime.date
    sunny: bool | None = None


class Trip(BaseModel):
    stops: list[Place] = Field(min_length=1, max_length=1)


async def test_a_schema_is_enforced():
    reply = await model("chat", max_tokens=120).acomplete("Tell a story.", response_format=Trip)
    assert Trip.model_validate_json(reply.text).stops


async def test_concurrent_requests_get_their_own_answers(api):
    capitals = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome"}
    llm = model(api, max_concurrency=2)
    replies = await asyncio.gather(*(llm.acomplete(f"What is the capital of {it}?", stream=True) for it in capitals))
    assert all(city in reply.text for city, reply in zip(capitals.values(), replies, strict=True))
