"""One live connection to an MCP server, through the official SDK."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import IO, Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError, SessionNotFoundError

from crewrt.concurrency import call, in_thread
from crewrt.concurrency.joining import Owned
from crewrt.errors import CrewError, DefinitionError, ToolError
from crewrt.text import printable
from crewrt.tools.arguments import model_from_json_schema
from crewrt.tools.base import BaseTool
from crewrt.tools.function import FunctionTool
from crewrt.tools.mcp.results import value_of
from crewrt.tools.mcp.servers import MCPServerHTTP, MCPServerSSE, MCPServerStdio
from crewrt.tools.web import tls_context

_LOG_TAIL_BYTES = 1000
_SHORTEST_SECRET = 6  # hiding a value such as "1" or "true" would only garble the message


class Connection:
    """Starts connecting at once, in a task of its own.

    The SDK's task groups stay inside that task, so they can neither cancel the caller nor wrap its errors.
    """

    def __init__(self, server: MCPServerStdio | MCPServerHTTP) -> None:
        self.server = server
        self._secrets: set[str] = set()
        self._log: IO[bytes] | None = None
        self._status = 0
        self._listed: list[types.Tool] | None = None
        self._failure = "it closed the connection"
        self._settled = anyio.Event()
        self._renewals: list[Connection] = []
        self._task = Owned(self._hold)

    async def close(self) -> None:
        """Disconnect, and wait until a child process has gone."""
        async with AsyncExitStack() as stack:
            for each in (self, *self._renewals):
                stack.push_async_callback(each._task.stop)

    async def tools(self) -> list[BaseTool]:
        """Wait for the server, and give those of its tools that the user chose."""
        server = self.server
        with anyio.move_on_after(server.connect_timeout) as waiting:
            await self._settled.wait()
        if waiting.cancelled_caught:
            self._failure = f"no answer in {server.connect_timeout:g} s (connect_timeout){await self._log_tail()}"
        if self._listed is None:
            check = "command, args and env" if isinstance(server, MCPServerStdio) else "url and headers"
            cause = printable(self._hide(self._failure))
            raise CrewError(f"Cannot use the MCP server {server.label!r}; check its {check}. Cause: {cause}")

        only = urlsplit(server.url).fragment if isinstance(server, MCPServerHTTP) else ""
        wanted = [only] if only else server.tools
        names = [listed.name for listed in self._listed]
        guarded = server.requires_approval
        if isinstance(guarded, bool):
            guarded = dict.fromkeys(names, guarded)
        elif isinstance(guarded, list):
            guarded = dict.fromkeys(guarded, True)
        for name in (*(wanted or ()), *guarded):
            if name not in names:
                raise DefinitionError(f"The MCP server {server.label!r} has no tool {name!r}. It has: {names}.")
        return [
            self._wrap(listed, guarded.get(listed.name, False))
            for listed in self._listed
            if (wanted is None or listed.name in wanted)
            and (not server.tool_filter or await call(server.tool_filter, listed.model_dump(by_alias=True)))
        ]

    def _wrap(self, listed: types.Tool, requires_approval: bool | Callable[..., Any]) -> BaseTool:
        async def function(**arguments: Any) -> Any:
            return await self._call(listed.name, arguments)

        hints = listed.annotations
        return FunctionTool.of(
            function,
            name=listed.name,
            description=listed.description or listed.title,
            args_schema=model_from_json_schema(listed.input_schema),
            idempotent=bool(hints and (hints.read_only_hint or hints.idempotent_hint)),
            requires_approval=requires_approval,
        )

    async def _hold(self) -> None:
        async with AsyncExitStack() as resources:
            try:
                # A result that misses its declared schema is still the result of a call that has happened.
                async with Client(await self._transport(resources), validate_tool_results=False) as self._client:
                    page = await self._client.list_tools()
                    listed = list(page.tools)
                    while page.next_cursor:
                        page = await self._client.list_tools(cursor=page.next_cursor)
                        listed += page.tools
                    self._listed = listed
                    self._settled.set()
                    await anyio.sleep_forever()
            except Exception as error:
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                status = f" (HTTP {self._status})" if self._status >= 300 else ""
                self._failure = f"{str(error) or type(error).__name__}{status}{await self._log_tail()}"
            finally:
                self._settled.set()

    async def _transport(self, resources: AsyncExitStack) -> Any:
        server = self.server
        if isinstance(server, MCPServerStdio):
            # What the child prints is kept for error messages, and off the user's terminal.
            with anyio.CancelScope(shield=True):
                log = await in_thread(lambda: tempfile.TemporaryFile("a+b"))  # noqa: SIM115
            self._log = resources.enter_context(log)
            env = self._fill(server.env)
            command = StdioServerParameters(command=server.command, args=server.args, env=env, cwd=server.cwd)
            return stdio_client(command, errlog=log)  # type: ignore[arg-type]  # only its descriptor is used

        async def note_status(response: httpx2.Response) -> None:
            self._status = response.status_code  # the SDK's errors leave it out

        url = urlsplit(server.url)
        self._secrets.update((url.password or "", url.query, url.path))
        settings = {"headers": self._fill(server.headers), "event_hooks": {"response": [note_status]}}
        settings["auth"] = server.auth
        http = await in_thread(lambda: httpx2.AsyncClient(verify=tls_context(), timeout=None, **settings))  # type: ignore[arg-type]
        address = url._replace(fragment="").geturl()
        if isinstance(server, MCPServerSSE):
            return sse_client(address, httpx_client_factory=lambda *_, **__: http)  # which opens and closes it
        await resources.enter_async_context(http)
        return streamable_http_client(address, http_client=http, keep_open_on_network_error=True)

    def _fill(self, values: dict[str, str] | None) -> dict[str, str]:
        """`values` with each ${NAME} read from the environment, so that a crew file need hold no key."""

        def variable(found: re.Match[str]) -> str:
            if found[1] not in os.environ:
                raise LookupError(f"the environment variable {found[1]} is not set")
            self._secrets.add(os.environ[found[1]])
            return os.environ[found[1]]

        filled = {key: re.sub(r"\$\{(\w+)\}", variable, value) for key, value in (values or {}).items()}
        self._secrets.update(word for value in filled.values() for word in value.split())
        return filled

    def _hide(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text

    async def _log_tail(self) -> str:
        def read(log: IO[bytes]) -> str:
            # A wider window than is shown, so that the cut cannot leave half of a secret.
            log.seek(max(0, os.fstat(log.fileno()).st_size - 20 * _LOG_TAIL_BYTES))
            return self._hide(log.read().decode(errors="replace")).strip()[-_LOG_TAIL_BYTES:]

        tail = await in_thread(read, self._log) if self._log and not self._log.closed else ""
        return f". It printed:\n{tail}" if tail else ""

    def _latest(self) -> "Connection":
        """Earlier sessions stay open until the end, since other calls may still be waiting on them."""
        return self._renewals[-1] if self._renewals else self

    async def _send(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """A server that has forgotten the session has not run the call, so it is sent again in a new one."""
        for _ in range(2):
            current = self._latest()
            with anyio.move_on_after(self.server.connect_timeout):
                await current._settled.wait()
            if current._listed is None:
                cause = current._hide(current._failure)
            else:
                try:
                    return await current._client.call_tool(name, arguments)
                except SessionNotFoundError:
                    cause = "it does not keep its sessions"
            if current is self._latest():  # else another call has already connected again
                self._renewals.append(Connection(self.server))
        raise ToolError(f"The MCP server cannot be reached: {cause}. The call did not run.")

    async def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        unknown = "The call may or may not have taken effect."
        try:
            with anyio.fail_after(self.server.timeout):
                result = await self._send(name, arguments)
        except ToolError:
            raise
        except TimeoutError:
            raise ToolError(f"The MCP server did not answer in {self.server.timeout:g} s. {unknown}") from None
        except Exception as error:
            refused = isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
            cause = self._hide(str(error) or type(error).__name__).rstrip(".")
            raise ToolError(f"The MCP server failed: {cause}.{'' if refused else f' {unknown}'}") from None
        value = value_of(result)
        if result.is_error:
            text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
            raise ToolError(self._hide(text) or "The tool failed, and gave no reason.")
        return value
