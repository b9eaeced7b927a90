"""Keys that change, and the three clouds. Every credential here is a stand-in, and no request leaves the machine."""

import asyncio
import json
import threading
import time
from base64 import b64decode
from copy import deepcopy

import pytest
from azure.core.credentials import AccessToken
from botocore.credentials import Credentials as AwsCredentials
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.credentials import Credentials as GoogleCredentials

from crewrt.errors import DefinitionError, ModelError
from crewrt.llm import LLM, signin
from crewrt.llm.signin import default_credentials
from tests.llm.provider import PLAIN, error, recording

EVERY_REPLY = {**PLAIN["chat"], **PLAIN["anthropic"], **PLAIN["gemini"]}
AZURE = "https://mine.openai.azure.com"


class Entra:
    def __init__(self, life=3600):
        self.life, self.scopes, self.lock = life, [], threading.Lock()

    def get_token(self, scope):
        self.scopes.append(scope)
        return AccessToken(f"entra-{len(self.scopes)}", int(time.time() + self.life))


class Google(GoogleCredentials):
    def refresh(self, request):
        self.token = "google-token"


def on_this_machine(monkeypatch, credentials, project=""):
    monkeypatch.setattr(signin, "default_credentials", lambda cloud: (credentials, project))


async def sent(model, stream=False, **options):
    llm, requests = recording(model, EVERY_REPLY, **options)
    await llm.acomplete("?", stream=stream)
    return requests[0]


@pytest.mark.parametrize(
    ("api", "header", "form"),
    [("chat", "authorization", "Bearer {}"), ("anthropic", "x-api-key", "{}"), ("gemini", "x-goog-api-key", "{}")],
)
async def test_a_key_function_is_asked_at_each_attempt(server, api, header, form):
    keys = iter(["one\n", "two"])
    await server.llm(error(500), PLAIN[api], api=api, api_key=lambda: next(keys)).acall("?")
    assert [it.headers[header] for it in server.requests] == [form.format("one"), form.format("two")]


async def test_an_async_functions_key_is_hidden_in_errors(server):
    async def key():
        return "rotating-secret"

    with pytest.raises(ModelError, match=r"Bad key \*\*\*. Check the api_key function"):
        await server.llm(error(401, "Bad key rotating-secret"), api_key=key).acall("?")


async def test_a_key_function_that_fails_leads_to_the_fallback(server):
    assert await server.llm(api_key=lambda: {}["vault"], fallbacks=[server.llm()]).acall("?") == "Hi"
    with pytest.raises(DefinitionError, match="not NoneType"):
        await server.llm(api_key=lambda: None).acall("?")


@pytest.mark.parametrize(
    ("options", "header", "value"),
    [
        ({"azure_ad_token_provider": lambda: "t"}, "authorization", "Bearer t"),
        ({"azure_ad_token": "t"}, "authorization", "Bearer t"),
        ({"api_key": "eyJa.b.c"}, "authorization", "Bearer eyJa.b.c"),
        ({"api_key": lambda: "a1" * 16}, "api-key", "a1" * 16),
        ({"api_key": "k"}, "api-key", "k"),
    ],
)
async def test_azure_gets_tokens_and_keys_each_in_their_own_header(options, header, value):
    headers = (await sent("azure/x", base_url=AZURE, **options)).headers
    assert {name: headers[name] for name in ("authorization", "api-key") if name in headers} == {header: value}


@pytest.mark.parametrize(
    ("model", "variable"), [("azure/x", "AZURE_OPENAI_AD_TOKEN"), ("claude-x", "ANTHROPIC_AUTH_TOKEN")]
)
async def test_a_bearer_token_is_read_from_the_environment(monkeypatch, model, variable):
    monkeypatch.setenv(variable, "t")
    assert (await sent(model, base_url="https://gateway")).headers["authorization"] == "Bearer t"


@pytest.mark.parametrize(("life", "tokens"), [(3600, 1), (30, 5)])
async def test_a_token_is_shared_until_it_is_about_to_end(monkeypatch, life, tokens):
    on_this_machine(monkeypatch, entra := Entra(life))
    requests = await asyncio.gather(*(sent("azure/x", base_url=AZURE) for _ in range(5)))
    assert entra.scopes == ["https://cognitiveservices.azure.com/.default"] * tokens
    assert len({it.headers["authorization"] for it in requests}) == tokens


async def test_azures_async_credentials_are_awaited():
    class AsyncEntra:
        async def get_token(self, scope):
            return AccessToken("t", 0)

    assert (await sent("azure/x", base_url=AZURE, credentials=AsyncEntra())).headers["authorization"] == "Bearer t"


def test_credentials_are_shared_by_copies_and_never_dumped():
    llm = LLM("azure/x", credentials=Entra())
    assert deepcopy(llm).credentials is llm.credentials
    assert "credentials" not in llm.model_dump()


@pytest.mark.parametrize(
    "options",
    [
        {"credentials": AwsCredentials("AKIDSTANDIN", "secret")},
        {"aws_access_key_id": "AKIDSTANDIN", "aws_secret_access_key": "secret"},
    ],
)
async def test_claude_on_bedrock_gets_a_key_signed_for_its_region(options):
    request = await sent("bedrock/eu.anthropic.claude-sonnet-5-5", region_name="eu-west-1", **options)
    assert request.url == "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1/messages"
    signed = b64decode(request.headers["x-api-key"].removeprefix("bedrock-api-key-")).decode()
    assert "AKIDSTANDIN" in signed and "eu-west-1" in signed
    assert json.loads(request.content).keys() == {"model", "max_tokens", "messages"}


@pytest.mark.parametrize(
    ("location", "host"), [("global", "aiplatform"), ("eu", "aiplatform.eu.rep"), ("us-east5", "us-east5-aiplatform")]
)
@pytest.mark.parametrize(("stream", "method"), [(False, "rawPredict"), (True, "streamRawPredict")])
async def test_claude_on_vertex_is_asked_in_its_credentials_project(monkeypatch, location, host, stream, method):
    on_this_machine(monkeypatch, Google(), "mine")
    monkeypatch.setenv("GOOGLE_API_KEY", "for-gemini")
    request = await sent("vertex_ai/claude-x@1", stream, location=location)
    path = f"/v1/projects/mine/locations/{location}/publishers/anthropic/models/claude-x@1:{method}"
    assert (request.url, request.headers["authorization"]) == (
        f"https://{host}.googleapis.com{path}",
        "Bearer google-token",
    )
    body = json.loads(request.content)
    assert (body["anthropic_version"], "model" in body) == ("vertex-2023-10-16", False)


async def test_googles_variables_send_gemini_to_the_project(monkeypatch):
    on_this_machine(monkeypatch, Google(), "other")
    for name, value in {"GENAI_USE_VERTEXAI": "1", "CLOUD_PROJECT": "p", "API_KEY": "k"}.items():
        monkeypatch.setenv(f"GOOGLE_{name}", value)
    request = await sent("gemini/x")
    assert request.url.path == "/v1/projects/p/locations/global/publishers/google/models/x:generateContent"
    assert "x-goog-api-key" not in request.headers


def test_a_service_accounts_key_is_exchanged_for_a_token(server, monkeypatch):
    from google.oauth2.service_account import Credentials

    monkeypatch.setattr(Credentials, "refresh", lambda self, request: setattr(self, "token", self.scopes[0]))
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    key = rsa.generate_private_key(65537, 2048).private_bytes(*form).decode()
    account = {"private_key": key, "client_email": "a@b", "token_uri": server.url, "project_id": "p"}
    server.llm(PLAIN["gemini"], model="vertex_ai/x", api_key=None, vertex_credentials=json.dumps(account)).call("?")
    assert server.requests[0].headers["authorization"].endswith("auth/cloud-platform")
    assert server.requests[0].path.startswith("/v1/projects/p/")


@pytest.mark.parametrize("model", ["bedrock/x", "vertex_ai/x"])
async def test_a_gateway_that_needs_no_key_is_sent_none(model):
    assert "authorization" not in (await sent(model, base_url="https://gateway/v1")).headers


async def test_a_sign_in_that_fails_says_what_to_do(monkeypatch):
    with pytest.raises(ModelError, match=r"no credentials for azure.*AZURE_API_KEY"):
        await sent("azure/x", base_url=AZURE)
    with pytest.raises(DefinitionError, match="GOOGLE_CLOUD_PROJECT"):
        await sent("vertex_ai/x", credentials=Google())
    monkeypatch.setattr(signin, "is_installed", lambda cloud: False)
    with pytest.raises(DefinitionError, match=r"VERTEX_API_KEY.*`vertex` extra: pip install google-auth"):
        LLM("vertex_ai/x").check()


async def test_azures_responses_api_is_found_from_a_deployments_address():
    address = f"{AZURE}/openai/deployments/prod/chat/completions?api-version=2024-10-21"
    llm, requests = recording("azure/gpt-6-luna", PLAIN["responses"], base_url=address, api_key="k", api="responses")
    await llm.acall("?")
    assert (requests[0].url, json.loads(requests[0].content)["model"]) == (f"{AZURE}/openai/v1/responses", "prod")


def test_with_no_key_each_cloud_asks_its_own_library(monkeypatch):
    monkeypatch.setattr("azure.identity.DefaultAzureCredential", Entra)
    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda self: AwsCredentials("AKID", "secret"))
    monkeypatch.setattr("google.auth.default", lambda scopes: (Google(), "p"))
    monkeypatch.setattr(signin, "default_credentials", default_credentials)
    for model, options, token in [
        ("azure/x", {"base_url": AZURE}, "entra-1"),
        ("bedrock/x", {"location": "us-east-1"}, "bedrock-api-key-"),
        ("vertex_ai/x", {}, "google-token"),
    ]:
        llm, requests = recording(model, EVERY_REPLY, **options)
        llm.call("?")
        assert requests[0].headers["authorization"].startswith(f"Bearer {token}")
