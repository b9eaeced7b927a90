"""The one HTTP path to every provider: deadlines, size limits and typed errors that never show a key.

route = find_route("openai/text-embedding-3-small")
answer = await post_json(route.endpoint("embeddings"), {"model": route.model, "input": texts})
"""

from __future__ import annotations

import asyncio
import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from functools import cached_property
from types import AsyncGeneratorType
from typing import TYPE_CHECKING, Any

import anyio
from pydantic_core import PydanticSerializationError, to_json

from crewrt.concurrency import in_thread
from crewrt.concurrency.deadline import Deadline
from crewrt.errors import DefinitionError, ModelError, ModelTimeoutError
from crewrt.llm.failures import http_failure, retry_wait
from crewrt.llm.framing import Document, Reader
from crewrt.llm.loading import load_pool
from crewrt.text import as_text, printable

if TYPE_CHECKING:
    import httpx

    from crewrt.messages import Delta

TIMEOUT = 600.0

_MAX_ERROR_BYTES = 2**16
_MAX_PEEK_BYTES = 2**20
_PEEK_TIMEOUT = 3.0
_LINGER = 1.0  # how long to wait for a finished stream to close, so that its connection can be used again
_HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "crewrt"}

_pool: Any = None
_loading: dict[Any, anyio.Lock] = {}


class Endpoint:
    """A URL and the headers for it. Errors call it `name`, hide `secrets`, and add `advice` to a 401 or 403."""

    def __init__(self, url: str, headers: dict[str, str], name: str, secrets: list[str], advice: str = "") -> None:
        self.url, self.headers, self.name, self.secrets, self.advice = url, headers, name, secrets, advice

    @cached_property
    def prepared(self) -> Callable[[bytes], httpx.Request]:
        """Makes a request for a body, without parsing the URL and headers again."""
        import httpx

        from crewrt.llm.transport import extensions_for

        try:
            url = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise DefinitionError(f"The address of {self.name} is not valid ({error}). Correct base_url.") from None
        headers = httpx.Headers({"host": url.netloc.decode(), **_HEADERS, **self.headers}, "ascii")
        extensions = extensions_for(url, headers)

        def request(body: bytes) -> httpx.Request:
            made = httpx.Request("POST", url, stream=httpx.ByteStream(body))
            made.url, made.headers, made.extensions = url, headers, extensions  # shared, so never edited
            return made

        return request

    def explain(self, error: ModelError) -> ModelError:
        """Make `error` say whose it is, in text that is safe to show."""
        said = str(error)
        for secret in self.secrets:
            said = said.replace(secret, "***")
        status = f" with status {error.status}" if (error.status or 0) >= 300 else ""
        if error.status in (401, 403):
            said = f"{said.rstrip('.')}. {self.advice}"
        error.args = (printable(as_text(f"{self.name} failed{status}: {said}")),)
        return error


async def _load(url: str, client: httpx.AsyncClient | None) -> None:
    """Import the HTTP libraries off the loop, in one thread however many requests are waiting."""
    global _pool
    loop = asyncio.get_running_loop()
    async with _loading.setdefault(loop, anyio.Lock()):
        if _pool is None:
            _pool = await in_thread(load_pool, client is None and url.startswith("https:"))
    _loading.pop(loop, None)


async def post_json(
    endpoint: Endpoint,
    body: Any,
    *,
    timeout: float | None = None,
    max_retries: int = 4,
    client: httpx.AsyncClient | None = None,
) -> Any:
    """POST `body` and return the parsed reply, retrying as a model call does. Failures are `ModelError`s."""
    retries = 0
    while True:
        try:
            return await post(endpoint, encode(body), Document, timeout, client)
        except ModelError as error:
            if (wait := retry_wait(error, retries, max_retries)) is None:
                raise
        retries += 1
        await asyncio.sleep(wait)


async def peek(url: str, headers: dict[str, str], client: httpx.AsyncClient | None) -> Any:
    """The JSON at an address that a server may or may not have, or None if it does not promptly give any."""
    if _pool is None:
        await _load(url, client)
    import httpx

    from crewrt.llm.transport import extensions_for

    request = httpx.Request("GET", url, headers={**(client.headers if client else {}), **_HEADERS, **headers})
    with suppress(ValueError, *_pool.NETWORK_ERRORS), anyio.move_on_after(_PEEK_TIMEOUT):
        if client is None:
            request.extensions = extensions_for(request.url, request.headers)
            transport = await _pool.transport_for(request)
            try:
                response = await transport.handle_async_request(request)
            except _pool.NETWORK_ERRORS:  # most likely a kept-alive connection that the server had just closed
                response = await transport.handle_async_request(request)
        else:
            response = await client.send(request, stream=True, follow_redirects=False)
        async with aclosing(response):
            if response.status_code == 200 and int(response.headers.get("content-length", "")) <= _MAX_PEEK_BYTES:
                return json.loads(await response.aread())
    return None


async def post(
    endpoint: Endpoint,
    body: bytes,
    new_reader: Callable[[], Reader],
    timeout: float | None,
    client: httpx.AsyncClient | None = None,
    on_delta: Callable[[list[Delta]], Awaitable[None]] | None = None,
) -> Any:
    """Make one request, feed its reply to a reader as it arrives, and return what that made of it."""
    if _pool is None:
        await _load(endpoint.url, client)
    request = endpoint.prepared(body)
    timeout = timeout or TIMEOUT
    reader, problem, deadline = None, None, Deadline(timeout)
    try:
        async with deadline:
            if client is None:
                response = await (await _pool.transport_for(request)).handle_async_request(request)
            else:
                headers, extensions = {**client.headers, **request.headers}, {"timeout": request.extensions["timeout"]}
                request = type(request)("POST", request.url, headers=headers, content=body, extensions=extensions)
                response = await client.send(request, stream=True, follow_redirects=False)
            reader = new_reader()  # only now, since thousands of requests may be waiting
            await _read(response, reader, deadline, on_delta)
    except ModelError as error:
        problem = error
    except _pool.NETWORK_ERRORS as error:
        # Not chained: the libraries' errors hold the request's headers.
        late = f"no whole reply came in {timeout:g} s. Raise timeout if it needs longer."
        if not (reader and reader.ended):
            problem = ModelTimeoutError(late, retryable=True) if deadline.expired() else _network_failure(error)
    if problem is None:
        assert reader is not None
        try:
            result = reader.finish()
        except ModelError as error:
            problem = error
        else:
            if on_delta and (deltas := reader.drain()):
                await on_delta(deltas)
            return result
    raise endpoint.explain(problem)


async def _read(
    response: httpx.Response,
    reader: Reader,
    deadline: Deadline,
    on_delta: Callable[[list[Delta]], Awaitable[None]] | None,
) -> None:
    """Feed the response's body to `reader`, and close it."""
    # httpx's own iterator nests generators, which would be left for the loop to close in tasks of their own.
    stream: Any = response.stream
    is_compressed = response.headers and "content-encoding" in response.headers  # the search is slow, even of none
    chunks: AsyncIterator[bytes] = response.aiter_bytes() if is_compressed else aiter(stream)
    try:
        if response.status_code >= 300:
            start = bytearray()
            async for chunk in chunks:
                start += chunk
                if len(start) > _MAX_ERROR_BYTES:
                    break
            raise http_failure(bytes(start), response.status_code, response.headers)
        async for chunk in chunks:
            reader.feed(chunk)
            deltas = reader.drain()
            if on_delta and deltas:
                left = deadline.left()
                deadline.reset(math.inf)  # a slow reader is not the model's fault
                await on_delta(deltas)
                deadline.reset(left)
            if reader.ended:
                deadline.reset(min(deadline.left(), _LINGER))
    finally:
        if isinstance(chunks, AsyncGeneratorType):
            await chunks.aclose()
        await stream.aclose()


def encode(body: Any) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        pass
    try:
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")  # text with a lone surrogate
    except (TypeError, ValueError) as error:
        raise DefinitionError(f"A model's parameters and messages must be JSON data: {error}.") from None


def _network_failure(error: Exception) -> ModelError:
    kind = type(error).__name__
    said = f"{kind}: {getattr(error, 'message', None) or error}".rstrip(":. ")
    if "CERTIFICATE_VERIFY_FAILED" in said:
        return ModelError(f"{said}. If you trust its issuer, name that certificate in SSL_CERT_FILE.")
    if "Timeout" in kind:
        return ModelTimeoutError(f"{said}.", retryable=True)
    return ModelError(f"{said}. Check that the server is up and that its address is right.", retryable=True)
