"""Against a real Ollama whose window is 256 tokens, which .ci/model-server starts."""

import os
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from crewrt.errors import ContextOverflowError, ModelError
from crewrt.llm import LLM
from crewrt.messages import Reply, ToolCall, ToolSpec
from tests.llm.provider import streamed

URL = os.environ.get("CREWRT_TEST_OLLAMA_URL")
pytestmark = pytest.mark.skipif(not URL, reason="CREWRT_TEST_OLLAMA_URL does not name an Ollama")

ASK = [{"role": "system", "content": "Answer briefly."}, {"role": "user", "content": "What is the capital of France?"}]
LONG = "bee " * 400


def model(name="tiny", **options):
    return LLM(f"ollama/{name}", base_url=URL, **{"temperature": 0, "max_tokens": 16, **options})


async def test_the_streamed_reply_is_the_whole_one():
    whole = await model().acomplete(ASK)
    reply, deltas = await streamed(model(), ASK)
    assert "Paris" in whole.text
    assert "".join(deltas) == reply.text == whole.text
    assert len(deltas) > 2
    assert reply.usage == whole.usage


async def test_a_reply_at_the_limit_is_known_to_be_cut_off():
    reply = await model(max_tokens=3).acomplete("Tell a long story.")
    assert (reply.finish_reason, reply.usage.completion_tokens) == ("length", 3)


async def test_a_schema_is_enforced():
    class Weather(BaseModel):
        sky: Literal["clear", "grey"]

    reply = await model(max_tokens=60).acomplete("Tell a story.", response_format=Weather)
    assert Weather.model_validate_json(reply.text)


async def test_a_tool_loop_begun_by_another_model_is_accepted():
    call = Reply("", [ToolCall("a", "capital", '{"of": "France"}')]).message()
    assert (await model().acomplete([*ASK, call, {"role": "tool", "tool_call_id": "a", "content": "Paris"}])).text


async def test_a_model_that_cannot_think_is_asked_without():
    assert "Paris" in await model(reasoning_effort="low").acall(ASK)


async def test_a_model_that_was_not_pulled_is_named():
    with pytest.raises(ModelError, match="'absent' not found"):
        await model("absent").acall(ASK)


async def test_a_window_that_the_user_fixed_overflows_aloud():
    with pytest.raises(ContextOverflowError, match="num_ctx"):
        await model(num_ctx=256).acomplete(LONG)


async def test_a_prompt_that_the_compatible_endpoint_cuts_is_read_whole():
    assert (await model(api="chat").acomplete(LONG)).usage.prompt_tokens <= 256
    assert (await model().acomplete(LONG)).usage.prompt_tokens > 400


async def test_a_reply_that_fills_the_window_is_given_room():
    class Story(BaseModel):
        text: str = Field(min_length=300)

    reply = await model(max_tokens=30).acomplete("bee " * 230, response_format=Story)
    assert reply.usage.prompt_tokens < 256 < reply.usage.total_tokens


async def test_a_prompt_beyond_the_models_own_window_is_an_overflow():
    with pytest.raises(ContextOverflowError, match="too small"):
        await model().acomplete("bee " * 9000)


async def test_tools_that_it_refuses_go_in_the_prompt():
    tools = [ToolSpec("capital", "Look one up", {"type": "object", "properties": {"of": {"enum": ["France"]}}})]
    with pytest.raises(ModelError, match="does not support tools"):
        await model(tool_calling="native").acomplete(ASK, tools=tools)
    reply = await model(max_tokens=60).acomplete(ASK, tools=tools)
    assert reply.usage.prompt_tokens > (await model().acomplete(ASK)).usage.prompt_tokens + 50
