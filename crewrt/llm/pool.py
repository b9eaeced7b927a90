"""Connections: one pool for each event loop, closed with it.

Importing this module is slow and reads certificates, so `http` does it in a thread.
"""

import asyncio
import atexit
import os
import socket
import ssl
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from crewrt.concurrency import in_thread
from crewrt.errors import DefinitionError

# httpx-aiohttp leaves some of aiohttp's errors as they are, such as those for a reply that is not HTTP.
NETWORK_ERRORS = (httpx.RequestError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)

_IDLE_SECONDS = 30
_PROBE_SECONDS = 60


def _probed_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A long reply is minutes of silence, after which routers forget a connection that is not probed."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # the second is macOS's name for the first
        with suppress(AttributeError, OSError):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _PROBE_SECONDS)
    return made


class _Transport(AiohttpTransport):
    """AiohttpTransport accepts `socket_options`, but does not apply them."""

    def get_client(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, socket_factory=_probed_socket)
        return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


@cache
def _tls(cert_file: str | None, cert_dir: str | None) -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise DefinitionError(
            f"The certificates in {cert_file or cert_dir} cannot be loaded ({error}). "
            "Correct SSL_CERT_FILE or SSL_CERT_DIR."
        ) from None


def _transport(url: httpx.URL) -> AiohttpTransport:
    """A transport for `url`'s origin, with the proxy and certificates that the environment names."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all") or ""
    if proxy and proxy_bypass(url.netloc.decode()):
        proxy = ""
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    if proxy and not proxy.lower().startswith("http"):
        raise DefinitionError(
            "The environment names a proxy that is not an HTTP one. Pass LLM(client=httpx.AsyncClient()), with "
            f"httpx[socks] installed, or add {url.host} to NO_PROXY."
        )
    secure = url.scheme == "https" or proxy.lower().startswith("https")
    verify = secure and _tls(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    return _Transport(verify=verify, proxy=httpx.Proxy(proxy) if proxy else None)


class Pool:
    """Sends each request through its origin's transport. It keeps no cookies and follows no redirects."""

    def __init__(self) -> None:
        self._transports: dict[tuple[str, bytes], AiohttpTransport] = {}
        self._opening = asyncio.Lock()
        self.lifetime = self._live()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        origin = request.url.scheme, request.url.netloc
        if origin not in self._transports:
            async with self._opening:
                if origin not in self._transports:
                    self._transports[origin] = await in_thread(_transport, request.url)
        return await self._transports[origin].handle_async_request(request)

    async def _live(self) -> AsyncGenerator[None]:
        """Closing its async generators is the only notice that a loop gives of its end."""
        loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            _pools.pop(loop, None)
            while self._transports:
                await self._transports.popitem()[1].aclose()


_pools: dict[asyncio.AbstractEventLoop, Pool] = {}


async def current() -> Pool:
    """The running loop's pool."""
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(loop)) is None:
        _close_abandoned()
        pool = _pools[loop] = Pool()
        await anext(pool.lifetime)
    return pool


def _close_abandoned() -> None:
    """Let go of the pools of loops that were closed by hand, without notice."""
    for loop in list(_pools):
        if loop.is_closed() and (pool := _pools.pop(loop, None)):
            with suppress(StopIteration, RuntimeError):
                pool.lifetime.aclose().send(None)  # with its loop closed, aiohttp awaits nothing


@atexit.register
def _close_all() -> None:
    _close_abandoned()
    for loop, pool in list(_pools.items()):
        if not loop.is_running():
            loop.run_until_complete(pool.lifetime.aclose())


def _forget() -> None:
    """A forked child must neither use nor ever finalise its parent's connections, since the two share a selector."""
    global _pools
    if _pools:
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_pools))
        _pools = {}


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
