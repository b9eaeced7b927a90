"""Where one model's requests go, and the key that goes with each."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import SplitResult, quote

from crewrt.errors import CrewError, DefinitionError, ModelError
from crewrt.llm.clouds import OWN_PROJECT
from crewrt.llm.http import TIMEOUT, Endpoint
from crewrt.llm.signin import Token, TokenSource

Api = Literal["chat", "responses", "anthropic", "gemini", "ollama"]

# Where a provider takes both, a function's answer is an access token unless it has the form of an API key.
_API_KEYS = {"api-key": r"[A-Za-z0-9]{32,}$", "x-goog-api-key": r"AIza|AQ\."}


@dataclass(slots=True, repr=False)
class Route:
    """Where requests for one model go. `provider` is a key of `PROVIDERS`, and `model` has no prefix."""

    provider: str
    model: str
    api: Api
    base: SplitResult
    headers: dict[str, str]
    secrets: list[str]
    advice: str
    owner: str
    """Marks opaque state as this model's, so that no other is sent it."""
    official: bool
    """The address is the provider's own."""
    key_header: str = "authorization"
    deployment: str = ""
    """What Azure's address calls the model."""
    token_source: TokenSource | None = None
    """Gives the key for each request, if it is not among `headers`."""
    _endpoints: dict[str, Endpoint] = field(default_factory=dict)

    def endpoint(self, path: str) -> Endpoint:
        """The endpoint at `path` under the provider's address, such as "embeddings"."""
        if path not in self._endpoints:
            base = self.base
            url = f"{base.scheme}://{base.netloc}{base.path}/{path}"
            if base.query:
                url += ("&" if "?" in path else "?") + base.query
            name = f"{self.model} at {base.netloc}"
            self._endpoints[path] = Endpoint(url, self.headers, name, self.secrets, self.advice)
        return self._endpoints[path]

    async def signed(self, path: str, timeout: float | None = None) -> Endpoint:
        """`endpoint`, with a key that is good now."""
        endpoint = self.endpoint(path)
        if self.token_source is None:
            return endpoint
        token = await self._token(self.token_source, endpoint, timeout or TIMEOUT)
        name = self.key_header
        if name in _API_KEYS and self.provider != "gemini" and not re.match(_API_KEYS[name], token.value):
            name = "authorization"
        headers = key_headers(name, token.value)
        if token.quota_project:
            headers["x-goog-user-project"] = token.quota_project
        check_headers(headers, self.model)
        if OWN_PROJECT in endpoint.url and not token.project:
            raise DefinitionError(
                f"There is no project for {self.model}. Set GOOGLE_CLOUD_PROJECT, or pass LLM(project=...)."
            )
        url = endpoint.url.replace(OWN_PROJECT, quote(token.project, safe=":"))
        secrets = [token.value, *self.secrets] if len(token.value) >= 8 else self.secrets
        return Endpoint(url, headers | self.headers, endpoint.name, secrets, self.advice)

    async def _token(self, source: TokenSource, endpoint: Endpoint, timeout: float) -> Token:
        try:
            async with asyncio.timeout(timeout):
                return await source()
        except CrewError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".rstrip(":. ")
            is_passing = isinstance(error, ConnectionError | TimeoutError)
            problem = ModelError(f"no key could be had ({cause}). {self.advice}", retryable=is_passing)
            raise endpoint.explain(problem) from error


def key_headers(name: str, key: str) -> dict[str, str]:
    return {name: f"Bearer {key}" if name == "authorization" else key}


def check_headers(headers: dict[str, str], model: str) -> None:
    for name, value in headers.items():
        if not ((name + value).isascii() and (name + value).isprintable()):
            raise DefinitionError(f"The key or {name!r} header for {model} has a line break or a non-ASCII character.")
