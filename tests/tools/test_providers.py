"""The tools that call a provider, against a loopback server that answers as each provider's API is documented to."""

import base64
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from aiohttp import web

from crewrt.errors import DefinitionError, ToolError
from crewrt.tools import BraveSearchTool, DallETool, EXASearchTool, GithubSearchTool, TavilySearchTool

PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)


@pytest.fixture
async def api(monkeypatch):
    api = SimpleNamespace(requests=[], reply={}, failures=[])

    async def answer(request):
        body = await request.json() if request.can_read_body else dict(request.query)
        seen = SimpleNamespace(line=f"{request.method} {request.path}", headers=request.headers, sent=body)
        api.requests.append(seen)
        if api.failures:
            return web.Response(status=api.failures.pop(), text="k3y: does not exist", headers={"Retry-After": "0"})
        return web.json_response(api.reply(seen) if callable(api.reply) else api.reply)

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    api.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    monkeypatch.setenv("no_proxy", "*")
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    yield api
    await runner.cleanup()


async def test_tavily_sends_its_options_and_shortens_extracts(api):
    hit = {"title": "T", "url": "u", "content": "abcdef", "score": 0.5, "raw_content": None}
    api.reply = {"query": "tides", "answer": "Twice", "images": [], "results": [hit], "response_time": 1.1}
    options = {"topic": "news", "include_domains": ("a.test",), "include_answer": True}
    tool = TavilySearchTool(api_key="k3y", base_url=api.url, max_content_length_per_result=3, **options)
    found = await tool.arun(query="tides")
    assert found == {"answer": "Twice", "results": [{"title": "T", "url": "u", "content": "abc…", "score": 0.5}]}
    [request] = api.requests
    assert (request.line, request.headers["Authorization"]) == ("POST /search", "Bearer k3y")
    assert request.sent == {
        "query": "tides",
        "search_depth": "basic",
        "topic": "news",
        "max_results": 5,
        "include_domains": ["a.test"],
        "include_answer": True,
        "include_raw_content": False,
        "include_images": False,
    }


async def test_exa_gets_its_own_spelling_of_dates_and_options(api):
    api.reply = {"requestId": "1", "results": [{"id": "u", "title": "T", "url": "u", "highlights": ["h"]}]}
    tool = EXASearchTool(api_key="k3y", base_url=api.url, content={"max_characters": 9}, summary=True)
    found = await tool.arun(search_query="tides", end_published_date="2025-01-31", include_domains=[])
    assert found == {"results": [{"title": "T", "url": "u", "highlights": ["h"]}]}
    [request] = api.requests
    assert (request.line, request.headers["x-api-key"]) == ("POST /search", "k3y")
    assert request.sent == {
        "query": "tides",
        "type": "auto",
        "numResults": 10,
        "endPublishedDate": "2025-01-31T23:59:59.999Z",
        "contents": {"text": {"maxCharacters": 9}, "highlights": True, "summary": {}},
    }


async def test_brave_keeps_to_its_limit_on_results_and_may_find_nothing(api, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", "k3y")
    api.reply = {"web": {"results": [{"title": "T", "url": "u", "description": "D", "meta_url": {"scheme": "https"}}]}}
    tool = BraveSearchTool(search_url=f"{api.url}/res/v1/web/search", n_results=50, country="FR")
    assert await tool.arun(search_query="marées", freshness="pw") == [{"title": "T", "url": "u", "description": "D"}]
    [request] = api.requests
    assert (request.line, request.headers["X-Subscription-Token"]) == ("GET /res/v1/web/search", "k3y")
    assert request.sent == {
        "q": "marées",
        "country": "FR",
        "count": "20",
        "text_decorations": "false",
        "freshness": "pw",
    }
    api.reply = {"type": "search", "query": {"original": "x"}}
    assert await tool.arun(q="x") == []


def github(request):
    if request.line == "GET /repos/acme/shop":
        return {"full_name": "acme/shop", "id": 1}
    item = {"html_url": request.sent["q"], "text_matches": [{"property": "body", "fragment": request.line}]}
    return {"total_count": 1, "incomplete_results": False, "items": [item]}


async def test_github_searches_each_type_in_the_owners_repository_alone(api):
    api.reply = github
    tool = GithubSearchTool("https://github.com/acme/shop.git", gh_token="k3y", base_url=api.url)
    assert await tool.arun(search_query="cart") == {
        "code": [{"html_url": "repo:acme/shop cart", "matches": ["GET /search/code"]}],
        "repo": [{"full_name": "acme/shop"}],
        "pr": [{"html_url": "repo:acme/shop is:pr cart", "matches": ["GET /search/issues"]}],
        "issue": [{"html_url": "repo:acme/shop is:issue cart", "matches": ["GET /search/issues"]}],
    }
    assert {request.headers["Authorization"] for request in api.requests} == {"Bearer k3y"}
    assert api.requests[0].headers["Accept"] == "application/vnd.github.text-match+json"
    with pytest.raises(ToolError, match="Only acme/shop"):
        await tool.arun(search_query="cart repo:acme/private")
    with pytest.raises(DefinitionError, match="owner/name"):
        GithubSearchTool("acme/..")


async def test_github_with_no_token_searches_all_but_code(api):
    api.reply = github
    found = await GithubSearchTool(base_url=api.url).arun(search_query="cart", content_types=["code", "repo"])
    assert "GITHUB_TOKEN" in found["code"] and found["repo"][0]["matches"] == ["GET /search/repositories"]
    assert "Authorization" not in api.requests[0].headers


async def test_an_image_that_comes_as_data_is_saved(api):
    api.reply = {"created": 1, "data": [{"b64_json": base64.b64encode(PNG).decode()}]}
    made = await DallETool(api_key="k3y", base_url=api.url).arun(image_description="A heron")
    assert Path(made["image_url"]).suffix == ".png" and await anyio.Path(made["image_url"]).read_bytes() == PNG
    [request] = api.requests
    assert (request.line, request.headers["Authorization"]) == ("POST /images/generations", "Bearer k3y")
    assert request.sent == {
        "model": "gpt-image-2",
        "prompt": "A heron",
        "size": "1024x1024",
        "quality": "medium",
        "n": 1,
    }


async def test_an_image_is_not_ordered_twice_after_a_server_error(api):
    api.reply = {"data": [{"url": "u", "revised_prompt": "A grey heron"}]}
    tool = DallETool(model="dall-e-3", quality="hd", api_key="k3y", base_url=api.url)
    api.failures = [429]
    assert await tool.arun(image_description="A heron") == {"image_url": "u", "image_description": "A grey heron"}
    assert api.requests[-1].sent["quality"] == "hd"
    for status, said in (500, "HTTP 500"), (400, "gpt-image-2"):
        api.failures = [status]
        with pytest.raises(ToolError, match=said):
            await tool.arun(image_description="A heron")
    assert len(api.requests) == 4 and not tool.idempotent


@pytest.mark.parametrize(
    ("kind", "address", "variable"),
    [
        (TavilySearchTool, "base_url", "TAVILY_API_KEY"),
        (EXASearchTool, "base_url", "EXA_API_KEY"),
        (BraveSearchTool, "search_url", "BRAVE_API_KEY"),
    ],
)
async def test_a_search_is_retried_and_its_errors_name_the_variable_but_not_the_key(api, kind, address, variable):
    with pytest.raises(ToolError, match=variable):
        await kind(**{address: api.url}).arun(query="x")
    tool = kind(api_key="k3y", **{address: api.url})
    api.failures = [401, 503, 429]
    with pytest.raises(ToolError, match=f"401.*{variable}") as caught:
        await tool.arun(query="x")
    assert len(api.requests) == 3 and "k3y" not in f"{caught.value} {tool!r}" and tool.idempotent
