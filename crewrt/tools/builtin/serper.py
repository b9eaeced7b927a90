"""Web search through serper.dev."""

import os
from typing import Any, ClassVar, Literal

import anyio
import httpx
from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, SecretStr

from crewrt.errors import ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.web import new_client

_RETRY_DELAYS = (0.5, 2.0)  # a batch of runs easily passes Serper's limit on requests per second
_NOISE = {"imageUrl", "thumbnailUrl", "credits", "searchParameters"}


class _Query(BaseModel):
    search_query: str = Field(min_length=1, validation_alias=AliasChoices("search_query", "query"))


class SerperDevTool(BaseTool):
    """Searches Google through serper.dev. The key is needed only when a search is made."""

    name: str = Field(
        default="Search the internet with Serper",
        description="What the tool is called; the model sees it in snake case.",
    )
    description: str = Field(
        default="Search the web. Gives titles, links and snippets.",
        description="What the model is told about the tool's purpose.",
    )
    args_schema: type[BaseModel] | None = Field(default=_Query, description="A pydantic model of the tool's arguments.")
    idempotent: bool = Field(default=True, description="Whether a call that a crash cut off may be made again.")
    api_key: SecretStr | None = Field(
        default=None, description="The key from serper.dev, which is read from SERPER_API_KEY if not set."
    )
    base_url: str = Field(default="https://google.serper.dev", description="The address of Serper's API.")
    search_type: Literal["search", "news", "scholar", "places", "patents", "shopping", "videos"] = Field(
        default="search", description="Which of Google's searches to use."
    )
    n_results: PositiveInt = Field(default=10, description="The most results in each list that a search returns.")
    country: str | None = Field(default=None, description='The country to search from, as a code such as "de".')
    location: str | None = Field(default=None, description='The place to search from, such as "Berlin, Germany".')
    locale: str | None = Field(default=None, description='The language of the results, as a code such as "de".')
    search_url: str | None = Field(
        default=None, description="The full address to send searches to, in place of `base_url` and `search_type`."
    )
    timeout: PositiveFloat = Field(default=20, description="Seconds for one search, with its retries.")

    _unsupported: ClassVar[dict[str, str]] = {"save_file": "Results are kept in the run's journal."}

    async def _arun(self, search_query: str) -> dict[str, Any]:
        key = (self.api_key.get_secret_value() if self.api_key else os.environ.get("SERPER_API_KEY", "")).strip()
        if not (key and key.isascii() and key.isprintable()):
            raise ToolError("Search is not set up: SERPER_API_KEY must hold a key from serper.dev.")
        query = {
            "q": search_query,
            "num": self.n_results,
            "gl": self.country,
            "location": self.location,
            "hl": self.locale,
        }
        try:
            with anyio.fail_after(self.timeout):
                response = await self._post({name: value for name, value in query.items() if value}, key)
        except (TimeoutError, httpx.HTTPError) as error:
            raise ToolError(f"Serper did not answer: {str(error) or type(error).__name__}") from None
        try:
            found = response.json(object_hook=lambda data: {k: v for k, v in data.items() if k not in _NOISE})
        except ValueError:
            found = None
        if not response.is_success or not isinstance(found, dict):
            hint = " Check SERPER_API_KEY." if response.status_code in (401, 403) else ""
            said = response.text.replace(key, "***")[:300]
            raise ToolError(f"Serper gave no results (HTTP {response.status_code}): {said}{hint}")
        return {name: part[: self.n_results] if isinstance(part, list) else part for name, part in found.items()}

    async def _post(self, query: dict[str, Any], key: str) -> httpx.Response:
        url = self.search_url or f"{self.base_url.rstrip('/')}/{self.search_type}"
        async with await new_client(proxies=True) as client:
            for delay in (0, *_RETRY_DELAYS):
                await anyio.sleep(delay)
                response = await client.post(url, json=query, headers={"X-API-KEY": key})
                if response.status_code != 429 and not response.is_server_error:
                    break
        return response
