"""Models that users write, and copies of models."""

import copy
import pickle
import threading

import httpx
import pytest

from crewrt.errors import DefinitionError
from crewrt.llm import LLM, BaseLLM
from crewrt.messages import Reply, ToolCall, ToolSpec
from tests.llm.provider import streamed


class Gateway(BaseLLM):
    """As CrewAI's users write them."""

    def __init__(self, model, token, answer="Hi"):
        self.token = token
        super().__init__(model=model, temperature=0.5)
        self.answer, self._seen = answer, []

    def call(self, messages, tools=None, callbacks=None):
        self._seen.append((messages, tools, threading.current_thread()))
        return self.answer


async def test_a_model_with_only_call_runs_off_the_loop_and_is_streamed_whole():
    llm = Gateway("mine", "secret-token")
    llm.temperature = 1
    reply, deltas = await streamed(llm, [{"role": "assistant", "content": "A", "state": {"owner": "other"}}])
    assert (reply.text, reply.model, reply.usage, deltas) == ("Hi", "mine", None, ["Hi"])
    [(messages, tools, thread)] = llm._seen
    assert (messages, tools) == ([{"role": "assistant", "content": "A"}], None)
    assert thread is not threading.current_thread()
    assert llm.token == "secret-token"
    assert "secret" not in f"{llm!r} {llm} {llm.model_dump()}"


async def test_a_model_with_only_call_can_use_tools():
    llm = Gateway("mine", "", answer=[{"function": {"name": "add", "arguments": {"a": 1}}}])
    reply = await llm.acomplete("?", tools=[ToolSpec("add", "Add up", {})])
    assert llm._seen[0][1][0]["function"]["name"] == "add"
    assert [(bool(it.id), it.name, it.arguments) for it in reply.tool_calls] == [(True, "add", {"a": 1})]


def test_a_model_with_only_acall_can_be_called_blocking():
    class Async(BaseLLM):
        async def acall(self, messages):
            return "Hi"

    assert Async("mine").call("?") == "Hi"


async def test_whatever_generate_returns_is_made_safe():
    class Sloppy(BaseLLM):
        model: str = "openai/gpt-4o"

        async def generate(self, request):
            return Reply("a\ud83d", [ToolCall("", "add"), ToolCall("", "add", "")], finish_reason="length")

    reply = await Sloppy().acomplete("?")
    first, last = reply.tool_calls
    assert (reply.text, reply.provider, reply.model) == ("a?", "openai", "gpt-4o")
    assert "" != first.id != last.id != ""
    assert (first.arguments, type(last.arguments)) == ({}, str)


def test_a_subclass_that_runs_could_not_use_is_refused():
    class Wrapper(LLM):
        def call(self, messages):
            return super().call(messages)

    for llm in (BaseLLM("mine"), Wrapper("ollama/x")):
        with pytest.raises(DefinitionError, match="async def generate"):
            llm.check()


async def test_a_model_that_has_been_used_can_be_copied(server):
    llm = server.llm(max_rpm=100, max_concurrency=2, top_k=1)
    await llm.acall("?")
    copies = [copy.deepcopy(llm), llm.model_copy(), pickle.loads(pickle.dumps(llm))]
    assert copies == [llm] * 3
    async with httpx.AsyncClient() as client:
        llm.client = client
        assert [await it.acall("?") for it in [*copies, llm.model_copy(deep=True)]] == ["Hi"] * 4
