"""An httpx transport on aiohttp, which costs a fraction of httpx's own with many connections open.

aiohttp's connector opens, secures and pools the connections, and its writer and parser speak HTTP. Its session is left
out: cookies, redirects, tracing and a task for each upload are of no use here, and were a tenth of a whole run.
Errors are left as aiohttp raises them: see `NETWORK_ERRORS`.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

import aiohttp
import httpx
from aiohttp import hdrs
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, RawResponseMessage, StreamWriter
from multidict import CIMultiDict
from yarl import URL

NETWORK_ERRORS = (httpx.RequestError, aiohttp.ClientError, HttpProcessingError, OSError)

_CONNECT_SECONDS = 30.0
_IDLE_SECONDS = 30
_PROBE_SECONDS = 60
_SENT_AT_ONCE = 2**16

_TIMEOUT = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS)


class Address(NamedTuple):
    """A request's URL and headers in aiohttp's form."""

    origin: str
    path: str
    headers: CIMultiDict[str]


def extensions_for(url: httpx.URL, headers: httpx.Headers) -> dict[str, Any]:
    """What a request must carry to go through a `Transport`. Those with the same URL and headers can share it."""
    address = Address(f"{url.scheme}://{url.netloc.decode()}", url.raw_path.decode(), CIMultiDict(headers.items()))
    address.headers.setdefault(hdrs.ACCEPT, "*/*")
    return {"address": address, "timeout": {"connect": _CONNECT_SECONDS}}


class Transport(httpx.AsyncBaseTransport):
    """Connections to one origin. It keeps no cookies, follows no redirects and leaves decompression to httpx."""

    def __init__(self, origin: str, tls: ssl.SSLContext | None, proxy: URL | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, socket_factory=_probed_socket)
        self._target = aiohttp.ClientRequest("GET", URL(origin), loop=self._loop, ssl=tls or True, proxy=proxy)
        """Never sent. It tells the connector where to connect, and the connector adds a proxy's login to it."""
        self._is_forwarded = proxy is not None and not self._target.is_ssl()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        connection = await self._connect()
        protocol = connection.protocol
        assert protocol is not None
        try:
            size = await self._send(protocol, request)
            protocol.set_response_params(read_until_eof=True, auto_decompress=False)
            head, content = await protocol.read()
            while head.code < 200:  # it only says that the reply is on its way
                head, content = await protocol.read()
        except BaseException:
            _abort(connection)
            raise
        body = _Body(connection, content, is_reusable=_is_reusable(head, size))
        if head.code < 300 and request.method == "POST" and hdrs.CONTENT_ENCODING not in head.headers:
            return httpx.Response(head.code, stream=body)  # dozens of headers, which nothing reads
        return httpx.Response(head.code, headers=head.raw_headers, stream=body)

    async def _connect(self) -> Connection:
        while True:
            try:
                connection = await self._connector.connect(self._target, [], _TIMEOUT)
            except TimeoutError:
                raise aiohttp.ConnectionTimeoutError(f"no connection was made in {_CONNECT_SECONDS:g} s") from None
            has_stray_reply = len(connection.protocol or ()) > 0  # which came while it was idle
            if not has_stray_reply:
                return connection
            _abort(connection)

    async def _send(self, protocol: ResponseHandler, request: httpx.Request) -> int:
        """Gives the body's size. It does not wait for the server to read it all, since a refusal may come first."""
        assert isinstance(request.stream, httpx.ByteStream)
        address: Address = request.extensions["address"]
        target, headers, data = address.path, address.headers.copy(), b"".join(request.stream)
        if data:
            headers[hdrs.CONTENT_LENGTH] = str(len(data))
        if self._is_forwarded:
            target = address.origin + address.path
            if login := self._target.headers.get(hdrs.PROXY_AUTHORIZATION):
                headers[hdrs.PROXY_AUTHORIZATION] = login
        writer = StreamWriter(protocol, self._loop)
        await writer.write_headers(f"{request.method} {target} HTTP/1.1", headers)
        await writer.write(data, drain=False)
        return len(data)

    async def aclose(self) -> None:
        await self._connector.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, connection: Connection, content: aiohttp.StreamReader, *, is_reusable: bool) -> None:
        self._connection, self._content, self._is_reusable = connection, content, is_reusable

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._content.iter_any()

    async def aclose(self) -> None:
        """The connection is used again only if the whole request was sent and the whole reply was read."""
        transport = self._connection.transport
        if self._is_reusable and self._content.at_eof() and transport and not transport.get_write_buffer_size():
            self._connection.release()
        else:
            _abort(self._connection)


def _is_reusable(head: RawResponseMessage, sent: int) -> bool:
    if head.chunked and head.headers.get(hdrs.SERVER) == "llama.cpp":  # it says that it will stay open, and closes
        return False
    # A refusal may come before a long request has gone out, and under TLS nothing tells whether it has.
    return head.code < 300 or sent <= _SENT_AT_ONCE


def _abort(connection: Connection) -> None:
    """Closing alone would first send the rest of the request, and stay open for good if the server reads no more."""
    if transport := connection.transport:
        transport.abort()
    connection.close()


def _probed_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A long reply is minutes of silence, after which routers forget a connection that is not probed."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # the second is macOS's name for the first
        with suppress(AttributeError, OSError):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _PROBE_SECONDS)
    return made
