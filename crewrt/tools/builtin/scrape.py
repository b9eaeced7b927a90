"""Reading a web page whose address a model chose."""

import os
import re
import zlib
from contextlib import aclosing
from importlib.util import find_spec
from typing import Any, NamedTuple

import anyio
import httpx
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from crewrt.concurrency import in_thread
from crewrt.documents.decoding import decode_page
from crewrt.errors import DefinitionError, InputError, ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.web import addresses_of, new_client

_MAX_REDIRECTS = 10
_CONNECT_SECONDS = 4  # for each address but the last, so that a dead one does not use up the deadline
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; crewrt)", "Accept": "text/html,text/*;q=0.9,*/*;q=0.5"}
_HARMLESS_HEADER = re.compile("user-agent|accept.*|referer|connection|upgrade-insecure-requests|sec-.*|dnt", re.I)
_CHARSET = re.compile(rb"""(?:charset|encoding)=["']?((?:utf|iso|windows|cp|gb|big5|euc|shift|koi|tis)[\w-]*)""", re.I)


class _AnyPage(BaseModel):
    website_url: str = Field(description="The page's full URL")


class _OnePage(BaseModel):
    pass


class Page(NamedTuple):
    body: bytes
    media_type: str
    is_cut: bool

    def text(self, encoding: str | None = None) -> str:
        """The body in the character set that it declares, or else in `encoding`, with any markup."""
        opening = self.body[:2048] if "ml" in self.media_type else b""
        declared = _CHARSET.search(self.media_type.encode() + b" " + opening)
        try:
            return decode_page(self.body, declared[1].decode() if declared else encoding)
        except InputError as error:
            raise ToolError(f"The page cannot be read. {error}") from None


class ScrapeWebsiteTool(BaseTool):
    """Reads a page as text: the one at `website_url`, or else any that the model asks for.

    Loopback, private and link-local addresses are refused, unless `allowed_hosts` or `allow_private` allows them.
    """

    name: str = "Read website content"
    description: str = "Read the text of a web page."
    args_schema: type[BaseModel] | None = _AnyPage
    idempotent: bool = True
    website_url: str | None = Field(
        default=None, description="The one page to read; if not set, the model chooses the page."
    )
    headers: dict[str, str] | None = Field(
        default=None,
        repr=False,
        exclude=True,
        description="More HTTP headers, of which any that could be credentials go only to `website_url`'s site and "
        "`allowed_hosts`.",
    )
    cookies: dict[str, str] | None = Field(
        default=None,
        repr=False,
        exclude=True,
        description="Cookies by name, which go only to `website_url`'s site and `allowed_hosts`.",
    )
    allowed_hosts: list[str] = Field(
        default_factory=list,
        description="Hosts that may be read even at a private address, and that get `headers` and `cookies`.",
    )
    allow_private: bool = Field(
        default=False, description="Whether any loopback, private or link-local address may be read."
    )
    max_bytes: PositiveInt = Field(
        default=5_000_000, description="The most bytes of a page that are read, after decompression."
    )
    timeout: PositiveFloat = Field(default=20, description="Seconds for one page, with its redirects.")

    def __init__(self, website_url: str | None = None, **given: Any) -> None:
        if find_spec("lxml") is None:
            raise DefinitionError("ScrapeWebsiteTool needs crewrt's `scrape` extra: pip install lxml.")
        if website_url is not None:
            given["website_url"] = website_url
        super().__init__(**given)
        if self.website_url:
            if self.args_schema is _AnyPage:
                self.args_schema = _OnePage
            if self.description == ScrapeWebsiteTool.model_fields["description"].default:
                page = _parse(self.website_url).copy_with(userinfo=b"", query=None)
                self.description = f"Read the text of {page}."
        elif not self.allowed_hosts and (self.cookies or not all(map(_HARMLESS_HEADER.fullmatch, self.headers or ()))):
            raise DefinitionError(
                "ScrapeWebsiteTool would send these headers or cookies to any site that the model chose. "
                "Say whose they are, with website_url or allowed_hosts."
            )

    async def _arun(self, website_url: str | None = None) -> str:
        page = await self.fetch(website_url or self.website_url or "")
        text = await in_thread(_visible_text, page)
        if page.is_cut:
            return f"{text}\n[Only the first {self.max_bytes:,} bytes of the page were read.]"
        return text or "[The page has no text. It may need JavaScript.]"

    async def fetch(self, address: str, *, text_only: bool = True) -> Page:
        """Download a page under the tool's guards.

        Args:
            address: Its URL.
            text_only: Whether to refuse other types, such as a PDF, before their content is read.
        """
        url = _parse(address)
        try:
            with anyio.fail_after(self.timeout):
                for _ in range(_MAX_REDIRECTS + 1):
                    # A client for each hop, since a connection to one address must not serve two names.
                    async with (
                        await new_client(proxies=False) as client,
                        aclosing(await self._get(client, url)) as page,
                    ):
                        if not page.has_redirect_location:
                            return await self._read(page, url, text_only)
                        url = url.join(page.headers["location"])
        except TimeoutError:
            raise ToolError(f"{url.host} did not send the page within {self.timeout:g} s.") from None
        except httpx.LocalProtocolError:  # its message would quote the value
            raise ToolError("One of the tool's headers or cookies has a character that HTTP does not allow.") from None
        except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
            raise ToolError(f"Cannot read from {url.host}: {str(error) or type(error).__name__}") from None
        raise ToolError(f"{url.host} redirected more than {_MAX_REDIRECTS} times.")

    async def _get(self, client: httpx.AsyncClient, url: httpx.URL) -> httpx.Response:
        """Request `url` from an address that was checked. Its name is used only for the Host header and TLS."""
        if url.scheme not in ("http", "https") or not url.host:
            raise ToolError("Only http:// and https:// pages can be read.")
        listed = not {url.host, url.netloc.decode()}.isdisjoint(map(str.lower, self.allowed_hosts))
        addresses = await addresses_of(url, allow_private=self.allow_private or listed)
        headers = self._headers(url, listed)

        async def send(address: str, seconds: float | None) -> httpx.Response:
            request = client.build_request(
                "GET",
                url.copy_with(host=address),
                headers=headers,
                timeout=httpx.Timeout(None, connect=seconds),
                extensions={"sni_hostname": url.raw_host.decode()},
            )
            return await client.send(request, stream=True)

        for address in addresses[:-1]:
            try:
                return await send(address, _CONNECT_SECONDS)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await send(addresses[-1], None)

    def _headers(self, url: httpx.URL, listed: bool) -> httpx.Headers:
        home = _parse(self.website_url) if self.website_url else None
        trusted = listed or (home is not None and url.netloc == home.netloc and url.scheme in (home.scheme, "https"))
        headers = httpx.Headers(_HEADERS)
        headers.update(
            {k: v.strip() for k, v in (self.headers or {}).items() if trusted or _HARMLESS_HEADER.fullmatch(k)}
        )
        headers.update({"Host": url.netloc.decode(), "Accept-Encoding": "gzip"})
        if trusted and (cookies := self.cookies):
            if cookies.keys() == {"name", "value"}:  # CrewAI's form, in which the value names a variable
                if cookies["value"] not in os.environ:
                    raise ToolError(f"The environment variable for the cookie {cookies['name']!r} is not set.")
                cookies = {cookies["name"]: os.environ[cookies["value"]]}
            headers["Cookie"] = "; ".join(f"{name}={value.strip()}" for name, value in cookies.items())
        return headers

    async def _read(self, page: httpx.Response, url: httpx.URL, text_only: bool) -> Page:
        if not page.is_success:
            raise ToolError(f"{url.host} answered HTTP {page.status_code} {page.reason_phrase}.")
        kind = page.headers.get("content-type", "text/html").lower()
        coding = page.headers.get("content-encoding", "identity").lower()
        is_text = re.search(r"^text/|json|[/+]xml|javascript|yaml", kind)
        if (text_only and not is_text) or coding not in ("identity", "gzip"):
            raise ToolError(f"This is not a text page (type {kind}, encoding {coding}).")
        # httpx would inflate each chunk whole, and one chunk can hide a thousand times its size.
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        body = bytearray()
        async with aclosing(page.aiter_raw()) as chunks:  # type: ignore[type-var]
            async for chunk in chunks:
                body += inflater.decompress(chunk, self.max_bytes + 1 - len(body)) if coding == "gzip" else chunk
                if len(body) > self.max_bytes or inflater.eof:
                    break
        return Page(bytes(body[: self.max_bytes]), kind, len(body) > self.max_bytes)


def _parse(text: str) -> httpx.URL:
    text = text.strip()
    try:
        return httpx.URL(text if "://" in text.partition("?")[0] else f"https://{text}")
    except (httpx.InvalidURL, UnicodeError) as error:
        raise ToolError(f"That is not a valid URL: {error}") from None


def _visible_text(page: Page) -> str:
    from crewrt.documents.html_text import TooDeepError, page_text

    try:
        return page_text(page.text()) if "html" in page.media_type else page.text()
    except TooDeepError as error:
        raise ToolError(f"The page cannot be read: {error}.") from None
