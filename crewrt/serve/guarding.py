"""What every request passes first: the check on its origin, and the reading of its path."""

from collections.abc import Collection
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes, urlencode, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Message, Scope, Send

from crewrt.serve.refusals import Refusal

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def check_origin(scope: Scope, trusted: Collection[str]) -> None:
    """A browser adds its cookies to what any page sends, and another port of the same host is another origin."""
    headers = Headers(scope=scope)
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    if origin in trusted or site in ("same-origin", "none"):
        return
    if site is None and (origin is None or origin.partition("://")[2] == headers.get("host")):
        return  # no browser; or one on plain HTTP, where it does not say more
    if scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document":
        return  # a link was followed, and the page that had it is shown nothing
    raise Refusal(403, "Origin", "Another site's page may not use this API.")


def is_origin(text: object) -> bool:
    parts = urlsplit(text) if isinstance(text, str) else None
    return (
        parts is not None
        and bool(parts.netloc)
        and text == f"{parts.scheme}://{parts.netloc}"
        and "*" not in parts.netloc
    )


def own_path(scope: Scope) -> str:
    """The path beneath the mount, with each part still encoded, since a run's id may have a slash in it."""
    root, whole = scope.get("root_path", ""), scope["path"]
    path = whole[len(root) :] if whole == root or whole.startswith(root + "/") else whole
    parts = (scope.get("raw_path") or b"").partition(b"?")[0].split(b"/")
    for start in range(1, min(len(parts), root.count("/") + 2)):
        if unquote(b"/" + b"/".join(parts[start:])) == path:
            return "".join("/" + quote(unquote_to_bytes(part), safe="") for part in parts[start:])
    return quote(path, errors="replace")


def without_blanks(query: bytes) -> bytes:
    """A form sends the filters that were left empty too."""
    return urlencode(parse_qsl(query.decode("latin-1"))).encode()


def with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return sending
