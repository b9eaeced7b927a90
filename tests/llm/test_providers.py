"""From a name to an address, a key and a price. No request here leaves the process."""

import re
from pathlib import Path

import pytest
from pydantic import SecretStr

from crewrt.errors import DefinitionError
from crewrt.llm import LLM, resolve_llm
from crewrt.llm.pricing import price
from crewrt.llm.providers import PROVIDERS
from crewrt.messages import UsageMetrics
from tests.llm.provider import PLAIN, Provider, recording

EVERY_REPLY = {**PLAIN["chat"], **PLAIN["anthropic"], **PLAIN["gemini"]}
CHAT = "/chat/completions"


@pytest.fixture
def every_key(monkeypatch):
    for name, row in PROVIDERS.items():
        monkeypatch.setenv(row.keys.split()[0], f"key-of-{name}")


async def sent(model, **options):
    """The URL of one request, and whose keys went with it."""
    llm, requests = recording(model, EVERY_REPLY, **options)
    await llm.acall("?")
    return str(requests[0].url), re.findall(r"key-of-(\w+)", str(requests[0].headers.raw))


@pytest.mark.parametrize("name", [name for name, row in PROVIDERS.items() if row.url])
async def test_each_provider_gets_its_own_key_at_its_own_address(every_key, name):
    url, keys = await sent(f"{name}/org/model")
    assert url.startswith(PROVIDERS[name].url)
    assert keys == [name]


@pytest.mark.parametrize(
    ("model", "variables", "url"),
    [
        ("gpt-4o", {}, "https://api.openai.com/v1" + CHAT),
        ("claude-x", {}, "https://api.anthropic.com/v1/messages"),
        ("gemini-x", {}, "https://generativelanguage.googleapis.com/v1beta/models/gemini-x:generateContent"),
        (" OpenAI/x\n", {"OPENAI_BASE_URL": " http://a/v1/ ", "OPENAI_API_BASE": "http://b"}, "http://a/v1" + CHAT),
        ("mistral:7b", {"OPENAI_API_BASE": "http://localhost:11434"}, "http://localhost:11434/api/chat"),
        ("meta-llama/Llama", {"OPENAI_BASE_URL": "http://a/v1" + CHAT}, "http://a/v1" + CHAT),
        ("ollama/x", {"OLLAMA_HOST": "127.0.0.1"}, "http://127.0.0.1:11434/api/chat"),
        ("ollama/x", {"OLLAMA_HOST": "gpu.lan"}, "http://gpu.lan:11434/api/chat"),
        ("ollama_chat/x", {"OLLAMA_HOST": "http://a:1/v1"}, "http://a:1/api/chat"),
        ("anthropic/x", {"ANTHROPIC_BASE_URL": "https://a/proxy"}, "https://a/proxy/v1/messages"),
        ("openai/x", {"OPENAI_BASE_URL": "https://api.openai.com/"}, "https://api.openai.com/v1" + CHAT),
        ("openai/x", {"OPENAI_BASE_URL": "https://api.groq.com/"}, "https://api.groq.com/openai/v1" + CHAT),
        ("groq/x", {"GROQ_BASE_URL": "https://a"}, "https://a/openai/v1" + CHAT),
        ("groq/x", {"GROQ_API_BASE": "https://a/v1"}, "https://a/v1" + CHAT),
        ("deepseek/x", {"DEEPSEEK_API_BASE": "https://a/v1"}, "https://a/v1" + CHAT),
        ("gemini/x", {"GOOGLE_GEMINI_BASE_URL": "https://a"}, "https://a/v1beta/models/x:generateContent"),
        ("gemini/x", {"GEMINI_API_BASE": "https://a/v1beta/openai/"}, "https://a/v1beta/openai" + CHAT),
        ("vertex_ai/x", {}, "https://aiplatform.googleapis.com/v1/publishers/google/models/x:generateContent"),
        (
            "gemini/x",
            {"GOOGLE_GENAI_USE_VERTEXAI": "True"},
            "https://aiplatform.googleapis.com/v1/publishers/google/models/x:generateContent",
        ),
        (
            "gemini/x",
            {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_GENAI_USE_ENTERPRISE": "false"},
            "https://generativelanguage.googleapis.com/v1beta/models/x:generateContent",
        ),
        ("bedrock/x", {"AWS_REGION": "eu-west-1"}, "https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1" + CHAT),
        (
            "bedrock/anthropic.claude-x",
            {"BEDROCK_API_BASE": "https://bedrock-mantle.us-east-1.api.aws/v1"},
            "https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages",
        ),
        ("bedrock/anthropic.claude-x", {"BEDROCK_API_BASE": "https://a/api/v1"}, "https://a/api/v1" + CHAT),
        ("azure/x", {"AZURE_API_BASE": "https://a/"}, "https://a/openai/v1" + CHAT),
        (
            "azure/x",
            {"AZURE_ENDPOINT": "https://a", "AZURE_API_VERSION": "2025-01-01"},
            f"https://a/openai/deployments/x{CHAT}?api-version=2025-01-01",
        ),
    ],
)
async def test_an_address_is_completed_as_people_leave_it(every_key, monkeypatch, model, variables, url):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (await sent(model))[0] == url


@pytest.mark.parametrize(
    ("model", "base_url", "keys"),
    [
        ("openai/llama", "https://api.groq.com/openai/v1", ["groq"]),
        ("anthropic/deepseek-chat", "https://api.deepseek.com/anthropic", ["deepseek"]),
        ("openai/llama", "https://api.together.ai/v1", ["together_ai"]),
        ("mistral:7b", "http://other/v1", []),
        ("openai/gpt-4o", "https://gateway/v1", ["openai"]),
    ],
)
async def test_one_providers_key_is_never_sent_to_another(every_key, model, base_url, keys):
    assert (await sent(model, base_url=base_url))[1] == keys


@pytest.mark.parametrize(
    ("model", "options", "advice"),
    [
        (None, {}, "MODEL.*OPENAI_API_KEY.*local/"),
        ("gpt-4o", {}, "OPENAI_API_KEY.*local/"),
        ("ollama/x", {"fallbacks": ["groq/x"]}, "GROQ_API_KEY"),
        ("antropic/claude", {"api_key": "k"}, "Did you mean 'anthropic'"),
        ("mistral-large", {"api_key": "k"}, "OPENAI_BASE_URL"),
        ("azure/x", {}, "AZURE_ENDPOINT"),
        ("x", {"provider": "nobody"}, "no provider 'nobody'"),
        ("x", {"base_url": "ftp://a"}, "must look like"),
        ("x", {"base_url": "http://a:port"}, "must look like"),
        ("gpt-4o", {"api_key": "a\nb"}, "line break"),
        ("bedrock/x", {}, "AWS_REGION"),
        ("bedrock/x", {"location": "example.com/"}, "not a region"),
        ("vertex_ai/claude-x", {"api_key": "ya29.token"}, "GOOGLE_CLOUD_PROJECT"),
        ("gpt-4o", {"api_key": "k", "project": "p"}, "OpenAI-Project"),
        ("gpt-4o", {"temprature": 1}, "Did you mean 'temperature'"),
        ("gpt-4o", {"aws_secret_access_key": "k"}, "api_key or in headers"),
        ("gpt-4o", {"organization": "org"}, "OpenAI-Organization"),
        ("gpt-4o", {"max_rpm": 0}, "max_rpm"),
    ],
)
def test_a_model_that_cannot_be_called_says_what_to_set(model, options, advice):
    with pytest.raises(DefinitionError, match=advice):
        resolve_llm(model and {"model": model, **options}).check()


async def test_a_key_goes_to_the_address_beside_it_only_if_that_provider_has_none(every_key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "https://api.groq.com/openai/v1")
    assert (await sent("llama"))[1] == ["groq"]
    monkeypatch.delenv("GROQ_API_KEY")
    assert (await sent("llama"))[1] == ["openai"]


async def test_the_environment_and_edits_are_read_at_each_request(server, monkeypatch):
    llm = LLM("openai/first")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "one\r\n")
    await llm.acall("?")
    llm.model, llm.api_key = "openai/second", SecretStr("two")
    llm.params["user"] = "me"
    await llm.acall("?")
    seen = [(it.body["model"], it.headers["authorization"], it.body.get("user")) for it in server.requests]
    assert seen == [("first", "Bearer one", None), ("second", "Bearer two", "me")]


async def test_with_no_llm_the_older_variable_names_the_address(server, monkeypatch):
    with Provider() as other:
        for name, value in {"MODEL_NAME": "x", "OPENAI_API_BASE": server.url, "OPENAI_BASE_URL": other.url}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("OPENAI_API_KEY", "k")
        await resolve_llm(None).acall("?")
    assert (server.body["model"], server.requests[0].headers["authorization"]) == ("x", "Bearer k")


def test_equal_names_share_one_model(monkeypatch):
    monkeypatch.setenv("MODEL", "ollama/x")
    assert resolve_llm(None) is resolve_llm("ollama/x") is not resolve_llm("ollama/y")
    arguments = {"model": "a", "stop": ["."]}
    assert resolve_llm(arguments) is resolve_llm({"model": "a", "stop": ["."]})
    arguments["stop"].append("!")
    assert resolve_llm(arguments).stop == [".", "!"]


def test_a_langchain_model_is_read_by_shape():
    class ChatAnthropic:
        model, temperature, anthropic_api_url = "claude-x", 0.0, "https://a"
        anthropic_api_key = SecretStr("k")

    llm = resolve_llm(ChatAnthropic())
    assert (llm.model, llm.temperature, llm.api_key, llm.base_url) == ("anthropic/claude-x", 0, "k", "https://a")

    class ChatOpenAI:
        model_name, openai_api_key = "x", "key-of-openai"

    assert resolve_llm(ChatOpenAI()).api_key == "key-of-openai"
    derived = resolve_llm(type("ChatDeepSeek", (ChatOpenAI,), {})())
    assert (derived.model, derived.api_key) == ("deepseek/x", None)
    with pytest.raises(DefinitionError, match="A list cannot be used as a model"):
        resolve_llm([])


@pytest.mark.parametrize(
    ("model", "options", "images", "pdfs"),
    [
        ("gpt-4o", {}, True, True),
        ("claude-sonnet-4-5", {}, True, True),
        ("gemini/gemini-2.5-flash", {}, True, True),
        ("ollama/llama3.2-vision", {}, True, False),
        ("openai/qwen2.5-vl", {}, True, False),
        ("gpt-3.5-turbo", {}, False, False),
        ("groq/llama-3.3-70b-versatile", {}, False, False),
        ("openrouter/deepseek/deepseek-chat", {}, False, False),
        ("zai/glm-5.1", {}, False, False),
        ("zai/glm-5.3-flash", {}, True, False),
        ("deepseek/deepseek-flash", {}, True, False),
        ("fireworks_ai/kimi-k2p6", {}, True, False),
        ("local/any", {}, False, False),
        ("deepseek/deepseek-chat", {"media_types": ["image/*"]}, True, False),
    ],
)
def test_files_are_accepted_where_the_model_can_read_them(model, options, images, pdfs):
    llm = LLM(model, **options)
    assert (llm.accepts("image/png"), llm.accepts("application/pdf"), llm.accepts("video/mp4")) == (images, pdfs, False)


def test_cached_tokens_are_priced_at_their_own_rates():
    usage = UsageMetrics(prompt_tokens=1000, cached_prompt_tokens=600, cache_creation_tokens=100, completion_tokens=10)
    dollars = (300 * 3 + 600 * 0.3 + 100 * 3.75 + 10 * 15) / 1e6
    assert price("anthropic", "claude-sonnet-4-5", usage, at=1_770_000_000) == pytest.approx(dollars)


def test_an_unknown_price_is_none_and_only_a_local_one_is_zero():
    usage = UsageMetrics(prompt_tokens=1)
    assert [price(*it, usage) for it in [("openai", "mine"), ("ollama", "gpt-4o"), ("local", "x")]] == [None, None, 0]
    assert LLM("gpt-4o", fallbacks=["gemini/gemini-2.5-flash", "local/x"]).priced()
    assert not LLM("gpt-4o", fallbacks=["ollama/x"]).priced()


def test_the_manual_names_every_provider_and_its_key():
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    missing = [
        name for name, row in PROVIDERS.items() if f"`{name}`" not in manual or row.keys.split()[0] not in manual
    ]
    assert missing == []
