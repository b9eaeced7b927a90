"""MCP servers that forget sessions, summarise results, want OAuth, or refer to any part of a schema."""

import asyncio
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import httpx2
import jsonschema
import pytest

from crewrt.errors import ToolError
from crewrt.tools import MCPServerHTTP
from crewrt.tools.mcp import connect


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, server = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server
        session, method = self.headers["mcp-session-id"], request["method"]
        server.signatures.append(self.headers["authorization"])
        status, result = 200, None
        if method == "initialize":
            server.sessions.add(session := uuid4().hex)
            about = {"name": "s", "version": "1"}
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
        elif session not in server.sessions or (method == "tools/call" and server.forgets):
            status = 404 if session else 400
        elif method == "tools/list":
            result = {"tools": [{"name": "orders", "inputSchema": server.schema}]}
        elif method == "tools/call":
            server.calls.append(request["params"]["arguments"])
            result = server.result
        else:
            status = 202
        self.send_response(status)
        if result:
            self.send_header("content-type", "application/json")
            self.send_header("mcp-session-id", session)
        self.end_headers()
        if result:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode())

    def do_GET(self):
        self.send_error(405)

    do_DELETE = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.sessions, server.forgets = f"http://127.0.0.1:{server.server_port}/mcp", set(), False
        server.calls, server.signatures, server.schema = [], [], {"type": "object"}
        server.result = {"content": [{"type": "text", "text": "done"}]}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


async def test_calls_to_a_forgotten_session_run_once_each_in_one_new_session(server):
    before = asyncio.all_tasks()
    async with connect([server.url]) as [orders]:
        server.sessions.clear()
        assert await asyncio.gather(*(orders.arun(page=page) for page in range(3))) == ["done"] * 3
    assert (sorted(call["page"] for call in server.calls), len(server.sessions)) == ([0, 1, 2], 1)
    assert asyncio.all_tasks() == before


async def test_a_server_that_keeps_no_session_fails_the_call_as_one_that_did_not_run(server):
    async with connect([server.url]) as [orders]:
        server.forgets = True
        with pytest.raises(ToolError, match="did not run"):
            await orders.arun()
        server.forgets = False
        assert await orders.arun() == "done"


@pytest.mark.parametrize("text", ["Found 1 order.", '{\n  "id": "X-4711", "to": "\\u00c6r\\u00f8"}', "X-4711 to Ærø"])
async def test_structured_content_is_shown_once(server, text):
    server.result = {"content": [{"type": "text", "text": text}], "structuredContent": {"id": "X-4711", "to": "Ærø"}}
    async with connect([server.url]) as [orders]:
        said = await orders.arun()
    assert said.startswith(text) and said.count("X-4711") == 1


@pytest.mark.parametrize("is_news", [True, False])
async def test_structured_content_beside_an_image_is_shown_unless_it_is_that_image(server, is_news):
    image = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
    structured = {"id": "X-4711"} if is_news else {"result": [image]}
    server.result = {"content": [image], "structuredContent": structured}
    async with connect([server.url]) as [orders]:
        picture, *texts = await orders.arun()
    assert picture.name == "image.png" and texts == ['{"id":"X-4711"}'] * is_news


async def test_an_auth_object_signs_every_request(server):
    class Signer(httpx2.Auth):
        def auth_flow(self, request):
            request.headers["authorization"] = "Bearer fresh"
            yield request

    definition = MCPServerHTTP(url=server.url, auth=Signer())
    assert definition.model_copy(deep=True).auth is definition.auth
    async with connect([definition]) as [orders]:
        await orders.arun()
    assert set(server.signatures) == {"Bearer fresh"}


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": {"type": "integer"}, "b": {"$ref": "#/properties/a"}}},
        {
            "anyOf": [
                {"properties": {"a": {"type": "integer"}}},
                {"properties": {"b": {"$ref": "#/anyOf/0/properties/a"}}},
            ]
        },
        {"properties": {"b": {"$ref": "#/definitions/x~1y"}}, "definitions": {"x/y": {"type": "integer"}}},
        {"properties": {"b": {"$ref": "#/$defs/t/items/0"}}, "$defs": {"t": {"items": [{"type": "integer"}]}}},
        {"properties": {"b": {"type": "integer"}, "default": {"$ref": "#"}, "lost": {"$ref": "#/nowhere"}}},
    ],
)
async def test_every_reference_points_at_a_definition(server, schema):
    server.schema = {"type": "object", **schema}
    async with connect([server.url]) as [orders]:
        shown = orders.spec.parameters
    assert set(re.findall(r'"\$ref": "(.*?)"', json.dumps(shown))) <= {f"#/$defs/{name}" for name in shown["$defs"]}
    validator = jsonschema.Draft202012Validator(shown)
    assert validator.is_valid({"b": 1}) and not validator.is_valid({"b": "one"})
