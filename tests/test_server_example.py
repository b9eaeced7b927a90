"""examples/server.py under uvicorn, with a model server beside it, both on loopback."""

import asyncio
import json
import runpy
import socket
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, StreamingResponse

from crewrt.events import CrewKickoffFailedEvent
from crewrt.report import read_run

EXAMPLE = Path(__file__).parents[1] / "examples" / "server.py"


@asynccontextmanager
async def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=5))
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task


def model_server(closed):
    """It echoes the prompt. The topic can make it fail, go quiet, never stop, or wait for two other requests."""
    app, together = FastAPI(), asyncio.Barrier(3)

    def piece(text, finish=None):
        return f"data: {json.dumps({'choices': [{'delta': {'content': text}, 'finish_reason': finish}]})}\n\n"

    async def reply(prompt):
        try:
            yield piece("Re: ")
            if "silence" in prompt:
                await asyncio.Future()
            while "flood" in prompt:
                yield piece("more ") * 50
                await asyncio.sleep(0)
        except asyncio.CancelledError:
            closed.set()
            raise
        if prompt.startswith("Outline") and "together" in prompt:
            await together.wait()
        yield piece(prompt, "stop") + "data: [DONE]\n\n"

    @app.post("/v1/chat/completions")
    async def complete(request: Request):
        prompt = (await request.json())["messages"][-1]["content"]
        if "refuse" in prompt:
            return JSONResponse({"error": {"message": "An internal detail"}}, 400)
        return StreamingResponse(reply(prompt), media_type="text/event-stream")

    return app


@pytest.fixture
async def site(monkeypatch):
    closed, stopped = asyncio.Event(), asyncio.Event()

    async def listen(source, event):
        if isinstance(event, CrewKickoffFailedEvent):
            stopped.set()

    async with serving(model_server(closed)) as model:
        for name, value in {"MODEL": "gpt-4o-mini", "OPENAI_BASE_URL": f"{model}/v1", "OPENAI_API_KEY": "k"}.items():
            monkeypatch.setenv(name, value)
        example = runpy.run_path(str(EXAMPLE))
        example["crew"].listeners.append(listen)
        async with serving(example["app"]) as url, httpx.AsyncClient(base_url=url, trust_env=False) as client:
            yield SimpleNamespace(client=client, model_request_closed=closed, run_stopped=stopped)


async def events_of(site, topic):
    response = await site.client.post("/articles", json={"topic": topic})
    assert response.headers["content-type"].startswith("text/event-stream")
    blocks = [dict(line.split(": ", 1) for line in block.split("\n")) for block in response.text.split("\n\n")[:-1]]
    return [(block["event"], json.loads(block["data"])) for block in blocks]


async def test_clients_served_at_once_each_get_their_own_run(site):
    topics = [f"together {number}\n\nevent: forged" for number in range(3)]
    streams = await asyncio.gather(*(events_of(site, topic) for topic in topics))
    for topic, (first, *middle, last) in zip(topics, streams, strict=True):
        assert (first[0], {kind for kind, _ in middle}, last[0]) == ("run", {"text"}, "result")
        assert "".join(data["text"] for _, data in middle if data["task"] == "article") == last[1]["text"]
        assert [other for other in topics if other in last[1]["text"]] == [topic]


@pytest.mark.parametrize("topic", ["silence", "flood"])
async def test_a_client_that_leaves_cancels_the_run_and_closes_the_models_request(site, topic, caplog):
    async with site.client.stream("POST", "/articles", json={"topic": topic}) as response:
        seen = ""
        async for text in response.aiter_text():
            if "Re: " in (seen := seen + text):
                assert not site.model_request_closed.is_set()
                break
    async with asyncio.timeout(10):
        await site.model_request_closed.wait()
        await site.run_stopped.wait()
    run_id = json.loads(seen.split("\n")[1].removeprefix("data: "))["run_id"]
    assert (await read_run(None, run_id)).status == "cancelled"
    assert (await events_of(site, "tides"))[-1][0] == "result"
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


async def test_a_failure_ends_the_stream_and_its_message_stays_on_the_server(site, caplog):
    assert (await events_of(site, "refuse"))[1:] == [("failed", {"error": "ModelError"})]
    assert "An internal detail" in caplog.text


async def test_a_bad_request_is_refused(site):
    assert (await site.client.post("/articles", json={"subject": "tides"})).status_code == 422
