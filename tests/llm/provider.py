"""A provider on loopback that replies from a script, well or badly, and small replies in each dialect."""

import json
import socket
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx

from crewrt.llm import LLM, Request

HELLO = [{"role": "user", "content": "Hello"}]
NAMES = {
    "chat": "openai/gpt-4o",
    "responses": "openai/gpt-5",
    "anthropic": "anthropic/claude-sonnet-4-5",
    "gemini": "gemini/gemini-3-flash-preview",
}
USAGE = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}


def sse(*events):
    return "".join(f"data: {it if isinstance(it, str) else json.dumps(it)}\n\n" for it in events).encode()


def chat(content="Hi", finish="stop", usage=USAGE, **message):
    return {"choices": [{"message": {"content": content, **message}, "finish_reason": finish}], "usage": usage}


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def chat_stream(*pieces):
    return sse(*(delta(content=it) for it in pieces), delta("stop"), {"choices": [], "usage": USAGE}, "[DONE]")


def anthropic(*blocks, stop="end_turn", **usage):
    return {"content": blocks, "stop_reason": stop, "usage": {"input_tokens": 7, "output_tokens": 3, **usage}}


def gemini(*parts, finish="STOP", **usage):
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 3, **usage}}


def response(*items, status="completed", **fields):
    return {"status": status, "output": items, "usage": {"input_tokens": 7, "output_tokens": 3}, **fields}


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


PLAIN = {
    "chat": chat(),
    "responses": response(said("Hi")),
    "anthropic": anthropic({"type": "text", "text": "Hi"}),
    "gemini": gemini({"text": "Hi"}),
}


def error(status, message="Something broke", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def as_bytes(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen = SimpleNamespace(path=self.path, headers=self.headers, body=body, port=self.client_address[1])
        with self.server.lock:
            self.server.requests.append(seen)
            step = self.server.script[min(len(self.server.requests), len(self.server.script)) - 1]
        self.body = body
        if (step := step(self) if callable(step) else step) is None:
            self.close_connection = True
            return
        status, content, headers = step if isinstance(step, tuple) else (200, step, {})
        self.begin(status, {"content-length": len(as_bytes(content)), **headers})
        self.wfile.write(as_bytes(content))

    def begin(self, status=200, headers=None):
        self.send_response(status)
        for name, value in (headers or {"transfer-encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()

    def stall(self):
        """Say nothing until the client hangs up."""
        self.server.stalled.set()
        with suppress(OSError):
            self.rfile.read(1)
        self.server.hung_up.set()


class Provider(ThreadingHTTPServer):
    """Each step of `script` answers one request, and the last repeats.

    A step is a body, (status, body, headers), or a function of the handler that returns one or writes its own.
    """

    request_queue_size = 512
    block_on_close = False

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.script, self.requests, self.lock = [chat()], [], threading.Lock()
        self.stalled, self.hung_up = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # clients hang up on purpose

    def llm(self, *script, api="chat", model=None, **options):
        self.script = list(script) or [PLAIN[api]]
        options = {"base_url": self.url, "api_key": "sk-test-0123456789", **options}
        return LLM(model or NAMES[api], api="responses" if api == "responses" else None, **options)

    @property
    def body(self):
        return self.requests[-1].body


async def streamed(llm, messages=HELLO, **options):
    """The reply, and its deltas."""
    deltas = []

    async def collect(batch):
        deltas.extend(batch)

    return await llm.send(Request(messages, on_delta=collect, **options)), deltas


def offline(api, *pieces, status=200, **options):
    """A model whose reply arrives in exactly these pieces."""

    async def body():
        for piece in pieces:
            yield as_bytes(piece)

    client = httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(status, content=body())))
    options = {"base_url": "http://127.0.0.1", "max_retries": 0, **options}
    return LLM(NAMES[api], api="responses" if api == "responses" else None, client=client, **options)


def recording(model, reply=None, **options):
    """A model that reaches no network, and the list of its requests."""
    requests = []

    def answer(request):
        requests.append(request)
        return httpx.Response(200, json=reply or chat())

    return LLM(model, client=httpx.AsyncClient(transport=httpx.MockTransport(answer)), **options), requests
