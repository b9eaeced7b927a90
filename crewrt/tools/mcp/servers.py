"""MCP servers as users define them, and their tools for the length of a task."""

import inspect
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path, PurePath
from typing import Any, ClassVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator

from crewrt.concurrency import in_thread
from crewrt.errors import DefinitionError
from crewrt.tools.base import BaseTool
from crewrt.validation import Definition, nearest


class MCPServer(Definition):
    """What both kinds of server take.

    `tools` and `tool_filter` choose among the server's tools. `requires_approval` is True for all of them, or
    a list of names. `timeout` is for each call and `connect_timeout` for starting up, in seconds.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    name: str | None = None
    tools: list[str] | None = None
    tool_filter: Callable[[dict[str, Any]], Any] | None = None
    requires_approval: bool | list[str] = False
    timeout: PositiveFloat = 300
    connect_timeout: PositiveFloat = 60

    _ignored = frozenset({"cache_tools_list", "streamable"})
    _spellings: ClassVar[dict[str, str]] = {"allowed_tools": "tools"}

    @classmethod
    def _stray(cls, key: str, value: Any, known: dict[str, Any]) -> None:
        # Never only a warning: a filter that is ignored would hand the model every tool.
        meant = nearest(key, cls.model_fields, 0.6)
        hint = f"Did you mean {meant!r}?" if meant else f"It takes {', '.join(cls.model_fields)}."
        raise DefinitionError(f"{cls.__name__} has no argument {key!r}. {hint}")

    @field_validator("tool_filter")
    @classmethod
    def _takes_a_tool(cls, function: Any) -> Any:
        try:
            if function is not None:
                inspect.signature(function).bind({})
        except TypeError:
            raise DefinitionError("tool_filter takes one argument: a dict with the tool's name and schema.") from None
        return function

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        # Keys turn up in command lines and URLs as well as in env and headers.
        return [(None, self.label)]

    @property
    def label(self) -> str:
        """What to call this server in a message."""
        raise NotImplementedError


class MCPServerStdio(MCPServer):
    """A server that runs as a child process. It gets `env`, and of your own variables only the likes of PATH."""

    command: str
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] | None = Field(default=None, exclude=True)
    cwd: Path | None = None

    @field_validator("command", "args", mode="before")
    @classmethod
    def _paths_as_text(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [cls._paths_as_text(item) for item in value]
        return str(value) if isinstance(value, PurePath) else value

    @property
    def label(self) -> str:
        return self.name or PurePath(self.command.partition(" -")[0]).name


class MCPServerHTTP(MCPServer):
    """A server that is reached over streamable HTTP. A `url` that ends in `#name` offers only that tool."""

    url: str = Field(exclude=True)
    headers: dict[str, str] | None = Field(default=None, exclude=True)

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        if not re.match(r"https?://[^/?#\s]", url.strip(), re.IGNORECASE):
            raise DefinitionError(
                "An MCP server's URL starts with http:// or https://. "
                "For a local program, use MCPServerStdio(command=..., args=[...])."
            )
        return url.strip()

    @property
    def label(self) -> str:
        return self.name or urlsplit(self.url).netloc.rpartition("@")[2]


class MCPServerSSE(MCPServerHTTP):
    """A server that is reached over MCP's older transport, server-sent events."""


def create_static_tool_filter(
    allowed_tool_names: Sequence[str] | None = None, blocked_tool_names: Sequence[str] | None = None
) -> Callable[[dict[str, Any]], bool]:
    """A `tool_filter` that keeps the allowed tools (all, if None) and drops the blocked ones."""

    def keep(tool: dict[str, Any]) -> bool:
        allowed = allowed_tool_names is None or tool["name"] in allowed_tool_names
        return allowed and tool["name"] not in (blocked_tool_names or ())

    return keep


def as_server(obj: Any) -> MCPServer:
    """An entry of `Agent(mcps=[...])` as a server: it may be one already, a URL, or a dict of arguments."""
    if isinstance(obj, MCPServer):
        return obj
    if isinstance(obj, str):
        return MCPServerHTTP(url=obj)
    if isinstance(obj, BaseModel):  # CrewAI's classes, or the SDK's StdioServerParameters
        kind = {"type": "sse"} if type(obj).__name__.endswith("SSE") else {}
        obj = {key: getattr(obj, key) for key in obj.model_fields_set} | kind
    if not isinstance(obj, dict) or not obj.keys() & {"command", "url"}:
        raise DefinitionError(
            "Each entry of mcps is a URL, an MCPServerStdio, an MCPServerHTTP, or a dict with 'command' or 'url'."
        )
    remote = MCPServerSSE if "sse" in (obj.get("type"), obj.get("transport")) else MCPServerHTTP
    given = {str(key): value for key, value in obj.items() if key not in ("type", "transport") and value is not None}
    return MCPServerStdio(**given) if "command" in given else remote(**given)


@asynccontextmanager
async def connect(servers: Iterable[Any]) -> AsyncIterator[list[BaseTool]]:
    """Start or reach `servers`, all at once, and give their tools. Leaving closes them, even when cancelled."""
    servers = [as_server(entry) for entry in servers]
    connection = await in_thread(_connection_class)
    async with AsyncExitStack() as stack:
        connections = [connection(server) for server in servers]
        for each in connections:
            stack.push_async_callback(each.close)
        offered = [await each.tools() for each in connections]
        taken = Counter(tool.spec.name for tools in offered for tool in tools)
        for number, (each, tools) in enumerate(zip(connections, offered, strict=True), 1):
            for tool in tools:
                if taken[tool.spec.name] > 1:
                    tool.name = f"{each.server.name or f'server{number}'}_{tool.name}"
        yield [tool for tools in offered for tool in tools]


def _connection_class() -> Any:
    """The SDK is slow to import, so this runs off the event loop."""
    try:
        from crewrt.tools.mcp.connection import Connection
    except ImportError as error:
        raise DefinitionError(f"MCP servers need crewrt's `mcp` extra: pip install mcp ({error}).") from None
    return Connection
