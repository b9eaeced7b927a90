"""Calling a provider's JSON API with the user's key."""

import os
from dataclasses import dataclass
from typing import Any

import anyio
import httpx
from pydantic import SecretStr

from crewrt.errors import ToolError
from crewrt.tools.web import new_client

_RETRY_DELAYS = (0.5, 2.0)  # a batch of runs easily passes a provider's limit on requests per second
_LONGEST_WAIT = 10
_QUOTED_CHARS = 300


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    variables: tuple[str, ...]
    """Where its key is looked for, in order."""
    header: str
    prefix: str = ""
    safe_to_repeat: bool = True
    """If not, a request is sent again only when a rate limit refused it."""

    def find_key(self, given: SecretStr | None) -> str:
        """The key, or an empty string."""
        keys = [given.get_secret_value() if given else "", *(os.environ.get(name, "") for name in self.variables)]
        return next(filter(None, map(str.strip, keys)), "")

    def key(self, given: SecretStr | None) -> str:
        if key := self.find_key(given):
            return key
        raise self._no_key()

    async def call(
        self,
        url: str,
        key: str,
        seconds: float,
        *,
        body: dict[str, Any] | None = None,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
    ) -> dict[str, Any]:
        """POST `body`, or else GET. A value of None is not sent. No redirect is followed: the key would go too."""
        if not (key.isascii() and key.isprintable()):
            raise self._no_key()
        headers = {"Accept": "application/json", **(headers or {})}
        if key:
            headers[self.header] = self.prefix + key
        try:
            with anyio.fail_after(seconds):
                response = await self._send(url, _given(body), _given(query), headers)
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL) as error:
            raise ToolError(f"{self.name} did not answer: {str(error) or type(error).__name__}") from None
        try:
            found = response.json()
        except ValueError:
            found = None
        if response.is_success and isinstance(found, dict):
            return found
        said = response.text.replace(key, "***") if key else response.text
        hint = f" Check {self.variables[0]}." if response.status_code in (401, 403) else ""
        raise ToolError(f"{self.name} gave no results (HTTP {response.status_code}): {said[:_QUOTED_CHARS]}{hint}")

    async def _send(
        self, url: str, body: dict[str, Any] | None, query: dict[str, Any] | None, headers: dict[str, str]
    ) -> httpx.Response:
        async with await new_client(proxies=True) as client:
            request = client.build_request("POST" if body else "GET", url, json=body, params=query, headers=headers)
            for delay in _RETRY_DELAYS:
                response = await client.send(request)
                asked = response.headers.get("retry-after", "")
                wait = int(asked) if asked.isdecimal() else delay
                may_pass = response.status_code == 429 or (response.is_server_error and self.safe_to_repeat)
                if not may_pass or wait > _LONGEST_WAIT:
                    return response
                await anyio.sleep(wait)
            return await client.send(request)

    def _no_key(self) -> ToolError:
        return ToolError(f"The tool is not set up: {self.variables[0]} must hold a key from {self.name}.")


def picked(data: dict[str, Any], *names: str) -> dict[str, Any]:
    """The named parts of a reply that hold something. The rest would only cost tokens."""
    return {name: data[name] for name in names if data.get(name)}


def _given(values: dict[str, Any] | None) -> dict[str, Any] | None:
    return values and {name: value for name, value in values.items() if value is not None}
