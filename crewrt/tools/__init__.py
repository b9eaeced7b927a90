"""What agents can call: your functions and classes, other libraries' tools, MCP servers and a few built-in tools."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crewrt.errors import ToolError
from crewrt.tools.adapting import as_tool
from crewrt.tools.base import BaseTool
from crewrt.tools.context import idempotency_key
from crewrt.tools.function import tool

if TYPE_CHECKING:
    from crewrt.tools.builtin.file_read import FileReadTool
    from crewrt.tools.builtin.scrape import ScrapeWebsiteTool
    from crewrt.tools.builtin.serper import SerperDevTool
    from crewrt.tools.mcp import MCPServerHTTP, MCPServerSSE, MCPServerStdio, create_static_tool_filter

__all__ = [
    "BaseTool",
    "FileReadTool",
    "MCPServerHTTP",
    "MCPServerSSE",
    "MCPServerStdio",
    "ScrapeWebsiteTool",
    "SerperDevTool",
    "ToolError",
    "as_tool",
    "create_static_tool_filter",
    "idempotency_key",
    "tool",
]

_LAZY = {
    "FileReadTool": "builtin.file_read",
    "MCPServerHTTP": "mcp",
    "MCPServerSSE": "mcp",
    "MCPServerStdio": "mcp",
    "ScrapeWebsiteTool": "builtin.scrape",
    "SerperDevTool": "builtin.serper",
    "create_static_tool_filter": "mcp",
}

if not TYPE_CHECKING:  # hidden, so that type checkers still catch a misspelt import

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
