"""MCP servers as users define them, and their tools for the length of a task."""

import inspect
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path, PurePath
from typing import Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator

from crewrt.concurrency import in_thread
from crewrt.errors import DefinitionError
from crewrt.tools.base import BaseTool
from crewrt.validation import Definition, nearest


class MCPServer(Definition):
    """What every kind of MCP server takes."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    name: str | None = Field(
        default=None,
        description="What to call the server in messages, and the prefix of any tool whose name another server has "
        "too.",
    )
    tools: list[str] | None = Field(
        default=None, description="The names of the tools to offer; all of them if not set."
    )
    tool_filter: Callable[[dict[str, Any]], Any] | None = Field(
        default=None,
        description="A function that gets a dict with a tool's name and schema, and says whether to offer it.",
    )
    requires_approval: bool | list[str] | dict[str, bool | Callable[..., Any]] = Field(
        default=False,
        description="The tools that need a person's approval: True for all, their names, or a function for each name.",
    )
    timeout: PositiveFloat = Field(default=300, description="Seconds for each tool call.")
    connect_timeout: PositiveFloat = Field(default=60, description="Seconds for starting or reaching the server.")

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
    """A server that runs as a child process. It inherits only basic environment variables, such as PATH."""

    command: str = Field(description="The program to run.")
    args: list[str] = Field(default_factory=list, description="The program's command-line arguments.")
    env: dict[str, str] | None = Field(
        default=None,
        exclude=True,
        description="The program's environment variables, with each ${NAME} read from the environment.",
    )
    cwd: Path | None = Field(
        default=None, description="The folder to run the program in; the working folder if not set."
    )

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
    """A server that is reached over streamable HTTP."""

    url: str = Field(
        exclude=True, description="The server's address, which may end in `#name` to offer only that tool."
    )
    headers: dict[str, str] | None = Field(
        default=None,
        exclude=True,
        description="HTTP headers for each request, with each ${NAME} read from the environment.",
    )
    auth: Any = Field(
        default=None, exclude=True, description="An `httpx2.Auth`, such as one of the MCP SDK's OAuth providers."
    )

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        memo = {} if memo is None else memo
        memo[id(self.auth)] = self.auth  # copies share its tokens
        return super().__deepcopy__(memo)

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
    """A `tool_filter` that chooses tools by name.

    Args:
        allowed_tool_names: The tools to keep. None keeps all.
        blocked_tool_names: The tools to drop, even if they are allowed.
    """

    def keep(tool: dict[str, Any]) -> bool:
        allowed = allowed_tool_names is None or tool["name"] in allowed_tool_names
        return allowed and tool["name"] not in (blocked_tool_names or ())

    return keep


def as_server(obj: Any) -> MCPServer:
    """An entry of `Agent(mcps=[...])` as a server.

    Args:
        obj: An `MCPServer`, a URL, a dict of arguments, or a server definition of CrewAI or the MCP SDK.
    """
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
    """Start or reach `servers`, all at once, and give their tools. Leaving closes them, even when cancelled.

    Args:
        servers: The servers, each in any form that `as_server` takes.
    """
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
