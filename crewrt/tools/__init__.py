"""What agents can call: your functions and classes, other libraries' tools, MCP servers and built-in tools."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crewrt.errors import ToolError
from crewrt.tools.adapting import as_tool
from crewrt.tools.base import BaseTool
from crewrt.tools.context import idempotency_key
from crewrt.tools.function import tool

if TYPE_CHECKING:
    from crewrt.tools.builtin.brave import BraveSearchTool
    from crewrt.tools.builtin.directory_read import DirectoryReadTool
    from crewrt.tools.builtin.exa import EXASearchTool, ExaSearchTool
    from crewrt.tools.builtin.file_read import FileReadTool
    from crewrt.tools.builtin.file_write import FileWriterTool
    from crewrt.tools.builtin.github import GithubSearchTool
    from crewrt.tools.builtin.images import DallETool
    from crewrt.tools.builtin.interpreter import CodeInterpreterTool
    from crewrt.tools.builtin.scrape import ScrapeWebsiteTool
    from crewrt.tools.builtin.serper import SerperDevTool
    from crewrt.tools.builtin.tavily import TavilySearchTool
    from crewrt.tools.mcp import MCPServerHTTP, MCPServerSSE, MCPServerStdio, create_static_tool_filter
    from crewrt.tools.mcp.adapter import MCPServerAdapter
    from crewrt.tools.search.data_types import DataType
    from crewrt.tools.search.kinds import (
        CSVSearchTool,
        DirectorySearchTool,
        DOCXSearchTool,
        JSONSearchTool,
        MDXSearchTool,
        PDFSearchTool,
        TXTSearchTool,
        WebsiteSearchTool,
        XMLSearchTool,
    )
    from crewrt.tools.search.rag import RagTool

__all__ = [
    "BaseTool",
    "BraveSearchTool",
    "CSVSearchTool",
    "CodeInterpreterTool",
    "DOCXSearchTool",
    "DallETool",
    "DataType",
    "DirectoryReadTool",
    "DirectorySearchTool",
    "EXASearchTool",
    "ExaSearchTool",
    "FileReadTool",
    "FileWriterTool",
    "GithubSearchTool",
    "JSONSearchTool",
    "MCPServerAdapter",
    "MCPServerHTTP",
    "MCPServerSSE",
    "MCPServerStdio",
    "MDXSearchTool",
    "PDFSearchTool",
    "RagTool",
    "ScrapeWebsiteTool",
    "SerperDevTool",
    "TXTSearchTool",
    "TavilySearchTool",
    "ToolError",
    "WebsiteSearchTool",
    "XMLSearchTool",
    "as_tool",
    "create_static_tool_filter",
    "idempotency_key",
    "tool",
]

_LAZY = {
    "BraveSearchTool": "builtin.brave",
    "CSVSearchTool": "search.kinds",
    "CodeInterpreterTool": "builtin.interpreter",
    "DOCXSearchTool": "search.kinds",
    "DallETool": "builtin.images",
    "DataType": "search.data_types",
    "DirectoryReadTool": "builtin.directory_read",
    "DirectorySearchTool": "search.kinds",
    "EXASearchTool": "builtin.exa",
    "ExaSearchTool": "builtin.exa",
    "FileReadTool": "builtin.file_read",
    "FileWriterTool": "builtin.file_write",
    "GithubSearchTool": "builtin.github",
    "JSONSearchTool": "search.kinds",
    "MCPServerAdapter": "mcp.adapter",
    "MCPServerHTTP": "mcp",
    "MCPServerSSE": "mcp",
    "MCPServerStdio": "mcp",
    "MDXSearchTool": "search.kinds",
    "PDFSearchTool": "search.kinds",
    "RagTool": "search.rag",
    "ScrapeWebsiteTool": "builtin.scrape",
    "SerperDevTool": "builtin.serper",
    "TXTSearchTool": "search.kinds",
    "TavilySearchTool": "builtin.tavily",
    "WebsiteSearchTool": "search.kinds",
    "XMLSearchTool": "search.kinds",
    "create_static_tool_filter": "mcp",
}

if not TYPE_CHECKING:  # hidden, so that type checkers still catch a misspelt import

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
