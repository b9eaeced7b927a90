"""A Server on uvicorn, in this process or as a command; and a client for it."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import uvicorn

from crewrt.serve import Server
from crewrt.serve.listening import listen
from tests.kit import ROOT

TOKEN = "open-sesame"
SHOP = str(Path(__file__).with_name("shop.py"))


def at(run_id, rest=""):
    return f"runs/{quote(run_id, safe='')}{rest}"


def refusal(reply, status):
    """The field and the message."""
    assert reply.status_code == status, reply.text
    error = reply.json()["error"]
    assert error["code"] and error["problems"][0] == {"field": error["field"], "message": error["message"]}
    return error["field"], error["message"]


class Client(httpx.AsyncClient):
    def __init__(self, url, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, trust_env=False, verify=False, timeout=60)

    async def read(self, path, **params):
        reply = await self.get(path, params=params)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def accepted(self, path, body=None, **options):
        reply = await self.post(path, json=body, **options)
        assert reply.status_code == 202, reply.text
        return reply.json()["run_id"]

    async def start(self, inputs=None, **body):
        return await self.accepted("runs", {"inputs": inputs, **body})

    async def until(self, run_id, status):
        async with asyncio.timeout(60):
            while (run := await self.read(at(run_id)))["status"] != status:
                await asyncio.sleep(0.02)
        return run

    async def question(self, run_id):
        return (await self.until(run_id, "paused"))["questions"][0]["id"]

    @asynccontextmanager
    async def following(self, run_id, after=None):
        headers = {"Last-Event-ID": after} if after else {}
        async with self.stream("GET", at(run_id, "/events"), headers=headers) as reply:
            assert reply.headers["content-type"].startswith("text/event-stream"), await reply.aread()
            events = Events(reply.aiter_lines())  # held here, since dropping it would close the stream
            yield events

    async def events(self, run_id, after=None):
        async with self.following(run_id, after) as events:
            return await events.rest()


class Events:
    """Each is its data, with its `id` added."""

    def __init__(self, lines):
        self.lines = lines

    async def next(self):
        event = {}
        async for line in self.lines:
            name, _, value = line.partition(": ")
            if name in ("id", "data"):
                event |= json.loads(value) if name == "data" else {"id": value}
            elif event:
                break
        return event

    async def until(self, kind):
        while (event := await self.next())["type"] != kind:
            pass
        return event

    async def rest(self):
        events = []
        while event := await self.next():
            events.append(event)
        return events


@asynccontextmanager
async def hosting(app, prefix="", token=TOKEN):
    with listen("127.0.0.1", 0) as listener:
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=5))
        task = asyncio.create_task(web.serve([listener]))
        try:
            async with Client(f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}/", token) as client:
                while not (web.started or task.done()):
                    await asyncio.sleep(0.005)
                yield client
        finally:
            web.should_exit = True
            await task


def serving(*targets, **options):
    return hosting(Server(*targets, token=TOKEN, **options))


class Command:
    """A `crewrt` process, with what it says in a file."""

    def __init__(self, log, words):
        self.log = log
        with log.open("w") as output:
            environment = {**os.environ, "PYTHONPATH": str(ROOT)}
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "env": environment}
            self.process = subprocess.Popen([sys.executable, "-m", "crewrt", *map(str, words)], **options)

    async def said(self, pattern):
        async with asyncio.timeout(60):
            while True:
                has_ended = self.process.poll() is not None
                if found := re.search(pattern, self.log.read_text()):
                    return found
                assert not has_ended, self.log.read_text()
                await asyncio.sleep(0.02)

    async def client(self):
        link = await self.said(r"(http://\S+/)(?:#token=(\S+))?\n")
        return Client(link[1], link[2] or TOKEN)

    async def ended(self, signal=None):
        if signal:
            self.process.send_signal(signal)
        return await asyncio.to_thread(self.process.wait, 60)
