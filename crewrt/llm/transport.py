"""An httpx transport on aiohttp, which costs a fraction of httpx's own with many connections open.

httpx-aiohttp does the same job, but converts the address, headers and timeouts again for every request. That was a
tenth of a whole run. Errors are left as aiohttp raises them: see `NETWORK_ERRORS`.
"""

import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

import aiohttp
import httpx
from yarl import URL

NETWORK_ERRORS = (httpx.RequestError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)

_CONNECT_SECONDS = 30.0
_IDLE_SECONDS = 30
_PROBE_SECONDS = 60


class Address(NamedTuple):
    """A request's URL and headers in aiohttp's form."""

    origin: tuple[str, bytes]
    url: URL
    headers: dict[str, str]


def extensions_for(url: httpx.URL, headers: httpx.Headers) -> dict[str, Any]:
    """What a request must carry to go through a `Transport`. Those with the same URL and headers can share it."""
    address = Address((url.scheme, url.netloc), URL(str(url), encoded=True), dict(headers))
    return {"address": address, "timeout": {"connect": _CONNECT_SECONDS}}


class Transport(httpx.AsyncBaseTransport):
    """Connections to one origin. It keeps no cookies, follows no redirects and leaves decompression to httpx."""

    def __init__(self, tls: ssl.SSLContext | None, proxy: URL | None) -> None:
        self._tls = tls or True
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, socket_factory=_probed_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
            auto_decompress=False,
            proxy=proxy,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        address: Address = request.extensions["address"]
        assert isinstance(request.stream, httpx.ByteStream)
        response = await self._session.request(
            request.method,
            address.url,
            headers=address.headers,
            data=b"".join(request.stream) or None,
            allow_redirects=False,
            ssl=self._tls,
        )
        if response.status < 300 and request.method == "POST" and aiohttp.hdrs.CONTENT_ENCODING not in response.headers:
            return httpx.Response(response.status, stream=_Body(response))  # dozens of headers, which nothing reads
        return httpx.Response(response.status, headers=response.raw_headers, stream=_Body(response))

    async def aclose(self) -> None:
        await self._session.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def aclose(self) -> None:
        self._response.release()
        await self._response.wait_for_close()


def _probed_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A long reply is minutes of silence, after which routers forget a connection that is not probed."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # the second is macOS's name for the first
        with suppress(AttributeError, OSError):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _PROBE_SECONDS)
    return made
