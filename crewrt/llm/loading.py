"""Loading the HTTP libraries and the trusted certificates, which is the slowest part of a program's start.

Everything here blocks, so call it in a thread.
"""

import os
import ssl
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType

from crewrt.collector import paused
from crewrt.errors import DefinitionError

_POLL_SECONDS = 0.004


def load_pool(needs_tls: bool) -> ModuleType:
    """Import `crewrt.llm.pool`.

    Half of aiohttp's import is its connector reading certificates, which lets other threads run. The rest of the
    loading is done then. If it began any earlier, the two would only take turns.
    """
    has_aiohttp = threading.Event()
    helper = threading.Thread(target=_load_the_rest, args=(has_aiohttp, needs_tls), name="crewrt-import", daemon=True)
    with paused():
        helper.start()
        try:
            import_module("aiohttp")
        finally:
            has_aiohttp.set()
            helper.join()
        return import_module("crewrt.llm.pool")


def _load_the_rest(has_aiohttp: threading.Event, needs_tls: bool) -> None:
    while "aiohttp.connector" not in sys.modules and not has_aiohttp.is_set():
        has_aiohttp.wait(_POLL_SECONDS)
    with suppress(ImportError, DefinitionError):  # the request that needs them meets the same error, and reports it
        import_module("httpx")
        if needs_tls:
            tls_context()


def tls_context() -> ssl.SSLContext:
    """With the certificates that the environment names, or else httpx's own."""
    return _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _tls_context(cert_file: str | None, cert_dir: str | None) -> ssl.SSLContext:
    import httpx

    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise DefinitionError(
            f"The certificates in {cert_file or cert_dir} cannot be loaded ({error}). "
            "Correct SSL_CERT_FILE or SSL_CERT_DIR."
        ) from None
