"""An MCP server that stays connected for as long as its user says, on an event loop of its own."""

import asyncio
import atexit
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import timedelta
from typing import Any, SupportsIndex, overload

from anyio.from_thread import BlockingPortal, start_blocking_portal

from crewrt.errors import DefinitionError, ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.function import FunctionTool
from crewrt.tools.mcp.servers import MCPServer, as_server, connect
from crewrt.tools.spec import wire_name

_STOPPED = "The MCP server has been stopped. Keep the kickoff inside the adapter's `with` block."


class ToolCollection(list[BaseTool]):
    """A list of tools, in which one can also be looked up by its name."""

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> BaseTool: ...
    @overload
    def __getitem__(self, key: slice) -> list[BaseTool]: ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> BaseTool | list[BaseTool]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        for tool in self.filter_by_names([key]):
            return tool
        raise KeyError(f"There is no tool {key!r}. The tools are: {[tool.name for tool in self]}.")

    def filter_by_names(self, names: list[str] | None = None) -> "ToolCollection":
        """The tools with one of these names, as the server or the model spells it. None keeps them all."""
        wanted = set(map(wire_name, names or ()))
        return self.filter_where(lambda tool: names is None or wire_name(tool.name) in wanted)

    def filter_where(self, test: Callable[[BaseTool], bool]) -> "ToolCollection":
        """The tools for which `test` returns true."""
        return ToolCollection(filter(test, self))


class MCPServerAdapter:
    """Connects to a server at once, and blocks until it has. Every run that is given its tools shares one session.

    with MCPServerAdapter({"command": "python", "args": ["server.py"]}) as tools:
        Agent(role="Clerk", tools=tools).kickoff("What is in stock?")
    """

    def __init__(self, serverparams: Any, *tool_names: str, connect_timeout: float | None = None) -> None:
        self._servers = [_server(each) for each in (serverparams if isinstance(serverparams, list) else [serverparams])]
        if connect_timeout is not None:
            self._servers = [each.model_copy(update={"connect_timeout": connect_timeout}) for each in self._servers]
        self._names = list(tool_names)
        self._resources = ExitStack()
        self._portal: BlockingPortal | None = None
        self._calls: set[Future[Any]] = set()
        self._tools = ToolCollection()
        self._connected: dict[str, BaseTool] = {}
        """The current session's tools, by name. Those that were handed out outlast a stop and a start."""
        self.start()

    @property
    def tools(self) -> ToolCollection:
        """The server's tools, or those of them that were named."""
        if self._portal is None:
            raise DefinitionError("The MCP server has been stopped. Call start() first.")
        return ToolCollection(self._tools)

    def start(self) -> None:
        """Connect, unless it is connected."""
        if self._portal is not None:
            return
        with ExitStack() as resources:
            portal = resources.enter_context(start_blocking_portal())
            offered = ToolCollection(resources.enter_context(portal.wrap_async_context_manager(connect(self._servers))))
            chosen = offered.filter_by_names(self._names or None)
            self._resources = resources.pop_all()
        self._portal, self._connected = portal, {tool.name: tool for tool in offered}
        self._tools = ToolCollection(map(self._forwarded, chosen))
        atexit.register(self.stop)
        if missing := [name for name in self._names if not offered.filter_by_names([name])]:
            self.stop()
            raise DefinitionError(f"The MCP server has no tool {missing[0]!r}. It has: {[t.name for t in offered]}.")

    def stop(self) -> None:
        """Disconnect, and wait until a child process has gone."""
        atexit.unregister(self.stop)
        self._portal = None
        for call in list(self._calls):
            call.cancel()
        self._resources.close()

    def __enter__(self) -> ToolCollection:
        self.start()
        return self.tools

    def __exit__(self, *error: object) -> None:
        self.stop()

    def _forwarded(self, tool: BaseTool) -> BaseTool:
        async def function(**arguments: Any) -> Any:
            return await self._call(tool.name, arguments)

        kept = ("name", "description", "args_schema", "idempotent", "requires_approval")
        return FunctionTool.of(function, **{name: getattr(tool, name) for name in kept})

    async def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        if self._portal is None:
            raise ToolError(_STOPPED)
        call = self._portal.start_task_soon(self._connected[name].invoke, arguments)
        self._calls.add(call)
        waiting = asyncio.wrap_future(call)
        try:
            await asyncio.wait([waiting])  # a plain await would take the call's cancellation for the caller's own
        finally:
            self._calls.discard(call)
            waiting.cancel()
        if waiting.cancelled():
            raise ToolError(f"{_STOPPED} The call may or may not have taken effect.")
        return waiting.result()


def _server(given: Any) -> MCPServer:
    """CrewAI hands a dict with a URL to the MCP SDK, so its transport is SSE unless it says otherwise."""
    if isinstance(given, dict) and "url" in given:
        given = dict(given)
        if not given.keys() & {"transport", "type"}:
            given["transport"] = "sse"
        given.pop("timeout", None)  # the SDK's is for connecting, and would cut long calls short here
        given.pop("terminate_on_close", None)
        if seconds := given.pop("sse_read_timeout", None):
            given["timeout"] = seconds.total_seconds() if isinstance(seconds, timedelta) else seconds
    return as_server(given)
