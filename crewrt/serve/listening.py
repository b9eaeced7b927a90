"""Running a Server on uvicorn, as `crewrt serve` does."""

import errno
import gc
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from crewrt.errors import InputError
from crewrt.serve.server import Server

DRAIN_SECONDS = 3
_BACKLOG = 2048
_OPEN_FILES = 65_536


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {port}.")
    if not host.strip():
        raise InputError("--host is empty. Name an address, or leave the option out.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Name another with --port, or 0 for any that is free.") from None
        raise InputError(f"Nothing can listen on {host}, port {port}: {error}") from None
    # asyncio sets this only on sockets of its own making. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def run(server: Server, listener: socket.socket, on_ready: Callable[[], object]) -> None:
    """Until Ctrl-C or SIGTERM, which uvicorn raises again once it has closed its connections."""
    _allow_many_files()
    config = uvicorn.Config(
        server,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    web = uvicorn.Server(config)
    with web.capture_signals():  # from here, so that a signal is not raised again before the Runners have closed
        async with server.lifespan():
            gc.freeze()  # or reading a large run would have the collector go through every module several times
            on_ready()
            await web.serve([listener])


def _allow_many_files() -> None:
    """Each stream is a socket, and the usual soft limits are 256 and 1,024."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES), hard))
