"""HTTP for tools. Addresses that a model chose are checked before anything connects to them."""

import os
import socket
import ssl
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from crewrt.concurrency import in_thread
from crewrt.errors import ToolError

_NAT64 = ip_network("64:ff9b::/96")
# Cloud hosts serve their metadata here, and `ipaddress` counts them as global.
_HOST_SERVICES = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def tls_context() -> ssl.SSLContext:
    """httpx's certificate checks, loaded once, since that takes milliseconds and reads files."""
    return _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@lru_cache(maxsize=4)
def _tls_context(*settings: str | None) -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def new_client(*, proxies: bool) -> httpx.AsyncClient:
    """A client with no timeouts of its own: the caller sets one deadline for all of its work."""

    def build() -> httpx.AsyncClient:  # the first one imports httpx's transport
        return httpx.AsyncClient(verify=tls_context(), timeout=None, trust_env=proxies)

    return await in_thread(build)


def is_public(text: str) -> bool:
    """Whether an IP address is on the public internet, also when it is an IPv4 address in IPv6 form."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(str(IPv4Address(address.packed[-4:])))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    special = address.is_multicast or address.is_reserved or any(address in net for net in _HOST_SERVICES)
    return address.is_global and not special


async def addresses_of(url: httpx.URL, *, allow_private: bool) -> list[str]:
    """Where `url` leads. Connect to these and not to its name, which could resolve differently a second time."""
    try:
        found = await in_thread(socket.getaddrinfo, url.raw_host.decode(), None, 0, socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ToolError(f"There is no site named {url.host}.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not allow_private and not all(map(is_public, addresses)):
        raise ToolError(
            f"{url.host} is a private or local address, so it is not allowed. "
            "Only the tool's owner can allow it, with allowed_hosts."
        )
    return addresses
