"""Loading the HTTP libraries and the trusted certificates, which is the slowest part of a program's start.

Everything here blocks, so call it in a thread.
"""

import os
import ssl
import sys
import threading
from functools import cache
from importlib import import_module
from types import ModuleType

from crewrt.collector import paused
from crewrt.errors import DefinitionError

_POLL_SECONDS = 0.002


def load_pool(needs_tls: bool) -> ModuleType:
    """Import `crewrt.llm.pool`.

    Half of aiohttp's import is its connector reading certificates, which lets other threads run. The rest of the
    loading is done then. If it began any earlier, the two would only take turns.
    """
    with paused():
        aiohttp = threading.Thread(target=import_module, args=["aiohttp"], name="crewrt-import", daemon=True)
        aiohttp.start()
        while aiohttp.is_alive() and "aiohttp.connector" not in sys.modules:
            aiohttp.join(_POLL_SECONDS)
        import_module("httpx")
        if needs_tls:
            tls_context()
        aiohttp.join()
        return import_module("crewrt.llm.pool")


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
