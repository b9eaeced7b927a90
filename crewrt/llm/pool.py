"""Connections: one pool for each event loop, closed with it.

Importing this module is slow and reads certificates, so it is left to `loading`.
"""

import asyncio
import atexit
import os
import ssl
from collections.abc import AsyncGenerator
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import httpx
from yarl import URL

from crewrt.concurrency import in_thread
from crewrt.errors import DefinitionError
from crewrt.llm.loading import tls_context
from crewrt.llm.transport import NETWORK_ERRORS as NETWORK_ERRORS
from crewrt.llm.transport import Transport


def _settings(url: httpx.URL) -> tuple[ssl.SSLContext | None, URL | None]:
    """The certificates and the proxy that the environment names for `url`'s origin."""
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
    if url.scheme == "https" or proxy.lower().startswith("https"):
        return tls_context(), _parsed(proxy)
    return None, _parsed(proxy)


def _parsed(proxy: str) -> URL | None:
    if not proxy:
        return None
    with suppress(ValueError):  # not chained, since it may show a part of the password
        url = URL(proxy)
        f"{url.user}{url.password}".encode("latin-1")  # as aiohttp will
        if url.host and ":" not in (url.user or ""):
            return url
    raise DefinitionError(
        "The proxy that the environment names has no valid address. Write it as http://user:password@host:port, "
        "with special characters in the password percent-encoded, and none beyond Latin-1."
    )


class Pool:
    """A transport for each origin."""

    def __init__(self) -> None:
        self._transports: dict[str, Transport] = {}
        self._opening = asyncio.Lock()
        self.lifetime = self._live()

    async def transport(self, request: httpx.Request) -> Transport:
        origin = request.extensions["address"].origin
        if origin not in self._transports:
            async with self._opening:
                if origin not in self._transports:
                    self._transports[origin] = Transport(origin, *await in_thread(_settings, request.url))
        return self._transports[origin]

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


async def transport_for(request: httpx.Request) -> Transport:
    """From the running loop's pool."""
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(loop)) is None:
        _close_abandoned()
        pool = _pools[loop] = Pool()
        await anext(pool.lifetime)
    return await pool.transport(request)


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
