"""A loopback chat-completions server, in its own process, that costs far less than any client.

    with serve() as server:
        llm = LLM(model="openai/gpt-4o-mini", base_url=server.url(latency=0.2), api_key="unused")
        ...
        print(server.stats().requests)

The base URL chooses the behaviour, so clients can keep a real model's name. A reply depends on every
mark, such as "[#17]", in its request and starts with a new one. The right answer therefore proves that
the client sent its own input, the earlier outputs and the tool results, and nothing from another run.
"""

import asyncio
import json
import re
import resource
import socket
import subprocess
import sys
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from http.client import HTTPConnection
from typing import Any, cast

MARK = re.compile(r"\[#\w+\]")
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
WORD = " word"
USAGE = {"prompt_tokens": 70, "completion_tokens": 30, "total_tokens": 100}
PATIENCE = 10  # seconds without a new request before `hold` gives up


@dataclass(frozen=True)
class Behaviour:
    latency: float = 0  # seconds before each reply
    chunks: int = 20  # words in a reply; when streaming, one event each
    tool_rounds: int = 0  # calls to the first tool offered, one a turn, with "k0", "k1"... for each required argument
    hold: int = 0  # reply only once this many requests are waiting


@dataclass
class Stats:
    requests: int = 0
    most_waiting: int = 0  # because of `latency` or `hold`
    cpu_seconds: float = 0
    latest: list[Any] = field(default_factory=list)  # the last few request bodies


@dataclass
class Server:
    port: int

    def url(self, **behaviour: float) -> str:
        """The base URL of a model that behaves so. The keywords are the fields of `Behaviour`."""
        Behaviour(**behaviour)  # type: ignore[arg-type]  # refuse a misspelt keyword here, not in the other process
        settings = "".join(f"/{name}={value}" for name, value in behaviour.items())
        return f"http://127.0.0.1:{self.port}{settings}/v1"

    def stats(self) -> Stats:
        """What the server saw since this was last called."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/stats")
            return Stats(**json.load(connection.getresponse()))


@contextmanager
def serve() -> Iterator[Server]:
    """Start the server. Also lifts the open-file limit of this process and its children: a request is a socket."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 32768 if hard < 0 else min(hard, 32768)), hard))
    # Leaving the block closes the server's input, which stops it. So does this process's death.
    with subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield Server(int(process.stdout.readline()))


def answer(prompt: str, chunks: int = Behaviour.chunks) -> str:
    """The server's reply to a request that holds this text."""
    marks = "".join(sorted(set(MARK.findall(prompt))))
    return f"[#{zlib.crc32(marks.encode()):08x}]" + WORD * (chunks - 1)


@cache
def _behaviour(path: str) -> Behaviour:
    return Behaviour(**{name: json.loads(value) for name, value in re.findall(r"/(\w+)=([^/]+)", path)})


def _whole(body: object) -> bytes:
    data = json.dumps(body).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(data), data)


def _event(data: str) -> bytes:
    """One server-sent event in an HTTP chunk of its own, as providers send them."""
    return f"{len(data) + 8:x}\r\ndata: {data}\n\n\r\n".encode()


def _reply(text: str, behaviour: Behaviour) -> bytes:
    request = json.loads(text)
    head = {"id": f"chatcmpl-{time.monotonic_ns()}", "created": 1, "model": request["model"]}
    turn = sum(message["role"] == "tool" for message in request["messages"])
    message: dict[str, Any] = {"role": "assistant", "content": None}
    if turn < behaviour.tool_rounds and request.get("tools"):
        tool = request["tools"][0]["function"]
        arguments = dict.fromkeys(tool["parameters"].get("required", ()), f"k{turn}")
        function = {"name": tool["name"], "arguments": json.dumps(arguments)}
        message["tool_calls"] = [{"index": 0, "id": f"call_{turn}", "type": "function", "function": function}]
        finish, words = "tool_calls", 0
    else:
        message["content"] = answer(text, 1 if request.get("stream") else behaviour.chunks)
        finish, words = "stop", behaviour.chunks - 1
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return _whole({**head, "object": "chat.completion", "choices": [choice], "usage": USAGE})

    def chunk(**fields: object) -> bytes:
        return _event(json.dumps({**head, "object": "chat.completion.chunk", **fields}))

    return b"".join(
        (
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
            chunk(choices=[{"index": 0, "delta": message, "finish_reason": None}]),
            chunk(choices=[{"index": 0, "delta": {"content": WORD}, "finish_reason": None}]) * words,
            chunk(choices=[{"index": 0, "delta": {}, "finish_reason": finish}]),
            chunk(choices=[], usage=USAGE),
            _event("[DONE]"),
            b"0\r\n\r\n",
        )
    )


class _Model:
    """Decides when each reply goes out, and keeps count."""

    def __init__(self) -> None:
        self.waiting = 0
        self.held: list[tuple[asyncio.Transport, bytes]] = []
        self.deadline: asyncio.TimerHandle | None = None
        self.reset()

    def reset(self) -> None:
        self.requests = self.most_waiting = 0
        self.latest: deque[str] = deque(maxlen=3)
        self.gave_up = False
        self.cpu_before = time.process_time()

    def respond(self, client: asyncio.Transport, path: str, body: str) -> None:
        if path == "/stats":
            cpu = time.process_time() - self.cpu_before
            client.write(_whole(asdict(Stats(self.requests, self.most_waiting, cpu, [*map(json.loads, self.latest)]))))
            return self.reset()
        self.requests += 1
        self.latest.append(body)
        self.waiting += 1
        self.most_waiting = max(self.most_waiting, self.waiting)
        behaviour = _behaviour(path)
        reply = _reply(body, behaviour)
        if behaviour.hold and not self.gave_up:
            self.held.append((client, reply))
            if self.deadline:
                self.deadline.cancel()
            full = len(self.held) >= behaviour.hold
            self.deadline = asyncio.get_running_loop().call_later(0 if full else PATIENCE, self.release, full)
        elif behaviour.latency:
            asyncio.get_running_loop().call_later(behaviour.latency, self.send, client, reply)
        else:
            self.send(client, reply)

    def release(self, full: bool) -> None:
        self.gave_up = not full
        while self.held:
            self.send(*self.held.pop())

    def send(self, client: asyncio.Transport, reply: bytes) -> None:
        self.waiting -= 1
        client.write(reply)


class _Connection(asyncio.Protocol):
    """Just enough HTTP/1.1 for model clients. A web framework would cost as much as the fastest of them."""

    def __init__(self, model: _Model) -> None:
        self.model = model
        self.buffer = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.client = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        start = self.buffer.find(b"\r\n\r\n") + 4
        length = LENGTH.search(self.buffer, 0, start)
        if start >= 4 and len(self.buffer) >= start + (int(length[1]) if length else 0):
            request, self.buffer = self.buffer, bytearray()
            self.model.respond(self.client, request[:start].split(b" ", 2)[1].decode(), request[start:].decode())


async def _main() -> None:
    model = _Model()
    loop = asyncio.get_running_loop()
    listener = await loop.create_server(lambda: _Connection(model), "127.0.0.1", 0, backlog=socket.SOMAXCONN)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_main())
