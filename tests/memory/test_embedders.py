import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest

from crewrt import Budget, StringKnowledgeSource
from crewrt.errors import BudgetExceededError, DefinitionError, ModelError
from crewrt.memory import Memory
from crewrt.report import read_run
from tests.kit import Stage
from tests.memory.meaning import vector

KEY = "sk-not-a-real-key"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.path, self.headers, body))
        if "requests" in body:
            texts = [request["content"]["parts"][0]["text"] for request in body["requests"]]
            reply = {"embeddings": [{"values": vector(text)} for text in texts]}
        elif "instances" in body:
            reply = {"predictions": [{"embeddings": {"values": vector(it["content"])}} for it in body["instances"]]}
        else:  # out of order, which the index field allows
            reply = {"data": [{"index": n, "embedding": vector(text)} for n, text in enumerate(body["input"])][::-1]}
            reply["usage"] = {"prompt_tokens": 1000, "total_tokens": 1000}
        status, reply = self.server.script.pop(0) if self.server.script else (200, reply)
        self.send_response(status)
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("crewrt.memory.remote._batch_sizes", {})  # a port may be one that an earlier server had
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


async def finds_by_meaning(embedder):
    memory = Memory(embedder=embedder)
    await memory.aremember("The automobile is blue.")
    await memory.aremember("The puppy sleeps.")
    return [match.content for match in await memory.arecall("car")] == ["The automobile is blue."]


@pytest.mark.parametrize(
    ("provider", "config", "path", "header"),
    [
        ("openai", {"api_base": "/v1", "model_name": "m"}, "/v1/embeddings", "authorization"),
        ("ollama", {"url": "/api/embeddings", "model": "m"}, "/v1/embeddings", "authorization"),
        (
            "azure",
            {"api_base": "", "deployment_id": "d", "api_version": "2024-02-01", "api_type": "azure"},
            "/openai/deployments/d/embeddings?api-version=2024-02-01",
            "api-key",
        ),
        (
            "google-generativeai",
            {"base_url": "", "model": "models/m"},
            "/v1beta/models/m:batchEmbedContents",
            "x-goog-api-key",
        ),
        ("google-vertex", {"base_url": "", "model": "m"}, "/v1/publishers/google/models/m:predict", "x-goog-api-key"),
    ],
)
async def test_crewai_embedder_settings_reach_their_endpoints(server, on_disk, provider, config, path, header):
    config = {name: server.url + value if name.endswith(("base", "url")) else value for name, value in config.items()}
    embedder = {"provider": provider, "config": {**config, "api_key": KEY}}
    assert await finds_by_meaning(embedder)
    assert {request[0] for request in server.requests} == {path}
    assert KEY in server.requests[0][1][header]
    assert KEY not in repr(Memory(embedder=embedder))
    assert KEY.encode() not in on_disk()


async def test_a_name_uses_the_environment_and_a_busy_server_is_tried_again(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script.append((429, {"error": "slow down"}))
    assert await finds_by_meaning("openai/org/small")
    assert server.requests[0][2]["model"] == "org/small"


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        ((401, {"error": {"message": f"bad key {KEY}"}}), r"bad key \*\*\*"),
        ((200, {"object": "list"}), "holds no embeddings"),
        ((200, {"data": [{"embedding": [1.0]}]}), "1 vectors for 2 texts"),
        ((200, {"data": [{"embedding": [1.0]}, {"embedding": [1.0, 2.0]}]}), "different sizes"),
        ((200, {"data": [{"embedding": []}, {"embedding": []}]}), "empty"),
    ],
)
async def test_a_bad_reply_is_a_model_error(server, reply, says):
    server.script.append(reply)
    with pytest.raises(ModelError, match=says):
        await finds_by_meaning({"provider": "openai", "config": {"base_url": server.url, "api_key": KEY}})


@pytest.mark.parametrize("status", [400, 413, 422])
async def test_a_batch_that_is_refused_is_split_and_later_ones_are_smaller(server, status):
    server.script.append((status, {"error": "batch size is invalid"}))
    assert await finds_by_meaning({"provider": "openai", "config": {"base_url": server.url, "api_key": lambda: KEY}})
    refused, *rest = [len(body["input"]) for _, _, body in server.requests]
    assert max(rest) < refused
    assert KEY in server.requests[-1][1]["authorization"]


async def test_a_plain_function_is_an_embedder():
    assert await finds_by_meaning(lambda texts: [vector(text) for text in texts])


@pytest.mark.parametrize(
    ("embedder", "says"),
    [
        (42, "embedder must be"),
        ({"config": {}}, "embedder must be"),
        ({"provider": "watsonx"}, "no embedder provider 'watsonx'"),
        ("anthropic/claude", "cannot be an embedder"),
        ("ollama", "needs a model"),
        ({"provider": "openai", "config": {"api_bsae": "x"}}, "no option 'api_bsae'"),
    ],
)
def test_a_bad_setting_is_refused_at_once(embedder, says):
    with pytest.raises(DefinitionError, match=says):
        Memory(embedder=embedder)


@pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs the embed extra")
async def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"no onnx/model\.onnx"):
        await finds_by_meaning({"provider": "local", "config": {"model": str(tmp_path)}})


@pytest.mark.skipif(not os.environ.get("CREWRT_TEST_DOWNLOADS"), reason="set CREWRT_TEST_DOWNLOADS=1 to fetch 90 MB")
async def test_the_local_model_finds_a_paraphrase():
    memory = Memory(embedder="local")
    for text in ("Ada is allergic to peanuts.", "The lease ends in 2029.", "Deploys are frozen. " * 300):
        await memory.aremember(text)
    assert (await memory.arecall("Which foods are dangerous for our guest?"))[0].content.startswith("Ada")


async def test_a_runs_embeddings_count_in_its_usage_cost_report_and_budget(server):
    embedder = {"provider": "openai", "config": {"base_url": server.url, "api_key": KEY}}
    stage = Stage()
    stage.llm.model = "openai/gpt-4o-mini"
    result = await stage.crew("A", memory=True, embedder=embedder).akickoff()
    own, report = result.tasks_output[0], await read_run(None, result.run_id)
    assert server.requests and result.token_usage.total_tokens == own.token_usage.total_tokens + 1000 * len(
        server.requests
    )
    assert result.cost > own.cost and report.spend.usage == result.token_usage

    server.requests.clear()
    book = StringKnowledgeSource(content=" ".join(f"Fact {number} is true." for number in range(30_000)))
    crew = stage.crew("B", knowledge_sources=[book], embedder=embedder, budget=Budget(tokens=12_000))
    with pytest.raises(BudgetExceededError):
        await crew.akickoff()
    assert 0 < len(server.requests) <= 12 and stage.count("B") == 0
