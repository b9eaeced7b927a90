"""Ollama's own API, and its context window."""

import json

import pytest

from crewrt.errors import ContextOverflowError, ModelError
from crewrt.llm import Request
from crewrt.messages import ToolSpec
from tests.llm.provider import HELLO, chat, recording, streamed

TOO_LONG = 400, {"error": "the input length exceeds the context length"}, {}


def line(done=True, reason="stop", **message):
    counts = {"done_reason": reason, "prompt_eval_count": 7, "eval_count": 3} if done else {}
    return {"message": {"role": "assistant", "content": "", **message}, "done": done, **counts}


def ollama(trained=40960, memory=10**6):
    """It counts a word as a token."""

    def answer(handler):
        if handler.path == "/api/show":
            return {"model_info": {"general.architecture": "q", "q.context_length": trained}}
        window = min(handler.body["options"].get("num_ctx", 4096), trained)
        if window > memory:
            return 500, {"error": "model requires more system memory (9 GiB) than is available (4 GiB)"}, {}
        return TOO_LONG if len(str(handler.body["messages"]).split()) > window else line(content="Hi")

    return answer


def windows(server):
    return [it.body["options"].get("num_ctx") for it in server.requests if it.path == "/api/chat"]


async def test_the_window_widens_until_the_prompt_fits_and_stays_so(server):
    llm = server.llm(ollama(), model="ollama/q")
    assert [await llm.acall(it) for it in ("Hello", "a " * 9000, "Hello")] == ["Hi"] * 3
    assert windows(server) == [None, None, 8192, 16384, 16384]
    assert server.body["truncate"] is False


@pytest.mark.parametrize(
    ("limits", "options"), [({"trained": 8192}, {}), ({"memory": 4096}, {}), ({}, {"num_ctx": 4096})]
)
async def test_a_prompt_that_cannot_fit_says_how_to_widen_the_window(server, limits, options):
    llm = server.llm(ollama(**limits), model="ollama/q", **options)
    with pytest.raises(ContextOverflowError, match="num_ctx"):
        await llm.acall("bee " * 9000)
    assert await llm.acall("Hello") == "Hi"


async def test_thinking_that_fills_the_window_is_given_room(server):
    llm = server.llm(
        {**line(reason="length", thinking="Hm"), "eval_count": 32760}, {}, line(content="Hi"), model="ollama/q"
    )
    assert await llm.acall("Hello") == "Hi"
    assert windows(server) == [None, 65536]


async def test_settings_go_where_ollama_reads_them(server):
    options = {"temperature": 0.5, "max_tokens": 9, "top_k": 3, "keep_alive": "1h", "reasoning_effort": "none"}
    llm = server.llm(line(content="Hi"), model="ollama/q", response_format={"type": "json_object"}, **options)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    await llm.acall([{"role": "user", "content": [{"type": "text", "text": "See"}, image]}])
    assert server.body["options"] == {"temperature": 0.5, "num_predict": 9, "top_k": 3}
    assert [server.body[name] for name in ("keep_alive", "think", "format", "stream")] == ["1h", False, "json", False]
    assert server.body["messages"] == [{"role": "user", "content": "See", "images": ["AAAA"]}]


async def test_streamed_calls_and_thinking_go_back_with_their_results(server):
    calls = [{"function": {"name": "look", "arguments": {"at": place}}} for place in "ab"]
    lines = [line(False, thinking="Hm"), *(line(False, tool_calls=[call]) for call in calls), line()]
    llm = server.llm("".join(json.dumps(it) + "\n" for it in lines).encode(), model="ollama/q")
    tools = [ToolSpec("look", "Look", {"type": "object", "properties": {}})]
    reply, _ = await streamed(llm, tools=tools)
    assert ([call.arguments for call in reply.tool_calls], reply.text) == ([{"at": "a"}, {"at": "b"}], "")
    results = [{"role": "tool", "tool_call_id": call.id, "content": "x"} for call in reply.tool_calls]
    await llm.send(Request([*HELLO, reply.message(), *results], tools))
    _, said, result, _ = server.body["messages"]
    assert (said["thinking"], result["tool_name"]) == ("Hm", "look")
    assert [call["function"] for call in said["tool_calls"]] == [call["function"] for call in calls]


async def test_a_stream_that_ends_early_is_a_failure(server):
    with pytest.raises(ModelError, match="ended before"):
        await streamed(server.llm(line(False, content="Hi"), model="ollama/q", max_retries=0))


async def test_a_gateway_with_only_chat_completions_is_used_as_that(server):
    llm = server.llm((404, b"404 page not found", {}), chat(), model="ollama/q")
    assert [await llm.acall("?"), await llm.acall("?")] == ["Hi", "Hi"]
    assert [it.path for it in server.requests] == ["/api/chat", "/v1/chat/completions", "/v1/chat/completions"]


async def test_ollama_under_openais_name_is_known_by_its_port():
    llm, requests = recording("openai/q", line(content="Hi"), base_url="http://localhost:11434/v1")
    assert (await llm.acall("?"), requests[0].url.path) == ("Hi", "/api/chat")
