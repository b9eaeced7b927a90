"""Tools from MCP servers."""

from crewrt.tools.mcp.servers import (
    MCPServer,
    MCPServerHTTP,
    MCPServerSSE,
    MCPServerStdio,
    as_server,
    connect,
    create_static_tool_filter,
)

__all__ = [
    "MCPServer",
    "MCPServerHTTP",
    "MCPServerSSE",
    "MCPServerStdio",
    "as_server",
    "connect",
    "create_static_tool_filter",
]
