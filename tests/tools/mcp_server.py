"""A real MCP server for the tests: over stdio, or over HTTP on a loopback port that it prints."""

import json
import os
import socket
import sys

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import BlobResourceContents, CallToolResult, EmbeddedResource, TextContent, ToolAnnotations

server = MCPServer("test", log_level="CRITICAL")


@server.tool(name="addUp", annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


@server.tool(annotations=ToolAnnotations(idempotent_hint=True))
def about() -> str:
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ)})


@server.tool()
def fail() -> str:
    raise ToolError("Out of stock.")


@server.tool()
def picture() -> list:
    return ["A dot.", Image(data=b"png", format="png")]


@server.tool()
def export(content: str) -> CallToolResult:
    blob = BlobResourceContents(uri="file:///out/export", blob=content)
    return CallToolResult(content=[EmbeddedResource(resource=blob)])


@server.tool()
def summary() -> CallToolResult:
    return CallToolResult(content=[TextContent(text="One row.")], structured_content={"rows": ["kettle"]})


@server.tool()
async def hang(context: Context) -> str:
    await anyio.sleep_forever()


@server.tool()
def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:] in (["mcp"], ["sse"]):
        import uvicorn
        from starlette.responses import Response

        app = server.sse_app() if "sse" in sys.argv else server.streamable_http_app()

        async def guarded(scope, receive, send):
            allowed = scope["type"] != "http" or (b"authorization", b"Bearer right-token") in scope["headers"]
            await (app if allowed else Response(status_code=401))(scope, receive, send)

        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])
    else:
        server.run()
