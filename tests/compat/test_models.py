"""LangChain's real model classes, against a server on this machine."""

import asyncio
from functools import partial

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models.fake import FakeListLLM
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_groq import ChatGroq
from langchain_ollama import ChatOllama, OllamaLLM
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from crewrt import Agent, Flow
from crewrt.errors import ModelError
from crewrt.flow import start
from crewrt.testing import ScriptedLLM
from tests.llm.provider import PLAIN, chat, error

KEY = "sk-test-0123456789"
said = partial(chat, role="assistant")


def double(n: int) -> int:
    """Double a number."""
    return n * 2


def ask(llm, **options):
    return Agent(role="Clerk", llm=llm, **options).kickoff("Say hi")


@pytest.mark.parametrize(
    ("kind", "model", "api", "path"),
    [
        (ChatOpenAI, "gpt-4o", "chat", "/chat/completions"),
        (ChatGroq, "llama-3.3-70b", "chat", "/openai/v1/chat/completions"),
        (ChatAnthropic, "claude-sonnet-4-5", "anthropic", "/v1/messages"),
        (ChatGoogleGenerativeAI, "models/gemini-2.5-flash", "gemini", "/v1beta/models/gemini-2.5-flash:gen"),
    ],
)
def test_a_common_model_gives_its_address_key_and_settings(server, kind, model, api, path):
    server.script = [PLAIN[api]]
    result = ask(kind(model=model, base_url=server.url, api_key=KEY, temperature=0.25))
    [request] = server.requests
    assert result.raw == "Hi" and result.token_usage.total_tokens
    assert path in request.path and KEY in str(request.headers) and "'temperature': 0.25" in str(request.body)


def test_openais_other_settings_reach_the_request(server):
    options = {"top_p": 0.5, "seed": 7, "stop": ["END"], "frequency_penalty": 0.1}
    more = {"default_headers": {"x-team": "a"}, "extra_body": {"route": "fast"}, "model_kwargs": {"user": "ada"}}
    ask(ChatOpenAI(model="gpt-4o", base_url=server.url, api_key=KEY, **options, **more))
    assert server.body.items() >= {**options, "route": "fast", "user": "ada"}.items()
    assert server.requests[0].headers["x-team"] == "a"


def test_the_end_of_a_response_template_stops_the_reply(server):
    ask(ChatOpenAI(model="gpt-4o", base_url=server.url, api_key=KEY), response_template="[a]{{ .Response }} [/a]")
    assert server.body["stop"] == ["[/a]"]


def test_azure_goes_to_its_deployment(server):
    ask(AzureChatOpenAI(azure_endpoint=server.url, azure_deployment="prod", api_version="2024-10-21", api_key=KEY))
    assert server.requests[0].path == "/openai/deployments/prod/chat/completions?api-version=2024-10-21"


@pytest.mark.parametrize("kind", [ChatOllama, OllamaLLM])
def test_ollama_keeps_its_window(server, kind):
    server.script = [{"message": {"role": "assistant", "content": "Hi"}, "done": True, "done_reason": "stop"}]
    assert ask(kind(model="qwen3", base_url=server.url, num_ctx=9000, num_predict=-1)).raw == "Hi"
    assert (server.body["model"], server.body["options"]["num_ctx"]) == ("qwen3", 9000)


class Audited(ChatOpenAI):
    async def _agenerate(self, messages, **options):
        return await super()._agenerate(messages, **options, user="audited")


def test_a_subclass_makes_its_own_requests_with_tools_usage_and_retries(server):
    call = {"id": "c1", "type": "function", "function": {"name": "double", "arguments": '{"n": 4}'}}
    server.script = [error(503), said(None, "tool_calls", tool_calls=[call]), said("8")]
    result = ask(Audited(model="gpt-4o", base_url=server.url, api_key=KEY, max_retries=0), tools=[double])
    assert (result.raw, result.token_usage.successful_requests, server.body["user"]) == ("8", 2, "audited")
    assert server.body["messages"][-1] == {"role": "tool", "content": "8", "tool_call_id": "c1"}
    assert result.token_usage.prompt_tokens


def test_a_refusal_to_serve_is_a_model_error(server):
    server.script = [error(401, "Bad key")]
    with pytest.raises(ModelError, match="Bad key"):
        ask(Audited(model="gpt-4o", base_url=server.url, api_key=KEY))


def test_what_was_bound_to_a_model_and_its_fallbacks_still_apply(server):
    model = ChatOpenAI(model="gpt-4o", base_url=server.url, api_key=KEY, max_retries=0)
    server.script = [said()]
    ask(model.bind(seed=3), tools=[double])
    assert server.body["seed"] == 3 and "double" in str(server.body)
    server.script = [error(400)]
    assert ask(model.with_fallbacks([FakeListChatModel(responses=["spare"])])).raw == "spare"


@pytest.mark.parametrize("kind", [FakeListChatModel, FakeListLLM])
def test_a_model_with_no_tool_calling_is_given_them_in_its_prompt(kind):
    model = kind(responses=['<tool_call>{"name": "double", "arguments": {"n": 4}}</tool_call>', "done"])
    messages = ask(model, tools=[double]).tasks_output[0].messages
    assert [message["content"] for message in messages if message["role"] == "tool"] == ["8"]


def test_a_run_crosses_event_loops_with_these_libraries_loaded():
    """They bring sniffio, which changes how anyio finds the loop."""

    class Outer(Flow):
        @start()
        def work(self):
            return asyncio.run(Agent(role="Clerk", llm=ScriptedLLM(["Hi"])).akickoff("Say hi")).raw

    assert Outer().kickoff() == "Hi"
