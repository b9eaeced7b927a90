"""Web search through Tavily."""

from typing import Any, ClassVar, Literal

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, SecretStr

from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.service import Service, picked

_TAVILY = Service("Tavily", ("TAVILY_API_KEY",), "Authorization", "Bearer ")
_SENT = {
    "search_depth",
    "topic",
    "time_range",
    "days",
    "max_results",
    "include_domains",
    "exclude_domains",
    "include_answer",
    "include_raw_content",
    "include_images",
}


class _Query(BaseModel):
    query: str = Field(min_length=1, validation_alias=AliasChoices("query", "search_query"))


class TavilySearchTool(BaseTool):
    """Searches the web through Tavily. The key is needed only when a search is made."""

    name: str = "Tavily Search"
    description: str = "Search the web. Gives titles, links and extracts."
    args_schema: type[BaseModel] | None = _Query
    idempotent: bool = True
    api_key: SecretStr | None = Field(default=None, description="The key, read from TAVILY_API_KEY if not set.")
    base_url: str = Field(default="https://api.tavily.com", description="The address of Tavily's API.")
    search_depth: Literal["basic", "advanced", "fast", "ultra-fast"] = Field(
        default="basic", description="How much time and credit a search may take."
    )
    topic: Literal["general", "news", "finance"] = Field(default="general", description="Which sources to search.")
    time_range: Literal["day", "week", "month", "year"] | None = Field(
        default=None, description="How recent a page must be."
    )
    days: PositiveInt | None = Field(default=None, description="How many days back to search the news.")
    max_results: PositiveInt = Field(default=5, description="The most results of a search.")
    include_domains: list[str] | None = Field(default=None, description="The only domains to search.")
    exclude_domains: list[str] | None = Field(default=None, description="Domains to leave out.")
    include_answer: bool | Literal["basic", "advanced"] = Field(
        default=False, description="Whether Tavily adds an answer of its own."
    )
    include_raw_content: bool | Literal["markdown", "text"] = Field(
        default=False, description="Whether each page's whole text is given."
    )
    include_images: bool = Field(default=False, description="Whether the URLs of related images are given.")
    max_content_length_per_result: PositiveInt = Field(default=1000, description="The most characters of an extract.")
    timeout: PositiveFloat = Field(default=60, description="Seconds for one search, with its retries.")

    _unsupported: ClassVar[dict[str, str]] = {"proxies": "Set HTTPS_PROXY."}

    async def _arun(self, query: str) -> dict[str, Any]:
        body = {"query": query, **self.model_dump(include=_SENT)}
        url = f"{self.base_url.rstrip('/')}/search"
        found = await _TAVILY.call(url, _TAVILY.key(self.api_key), self.timeout, body=body)
        results = [self._result(result) for result in found.get("results") or ()]
        return {**picked(found, "answer", "images"), "results": results}

    def _result(self, result: dict[str, Any]) -> dict[str, Any]:
        kept = picked(result, "title", "url", "content", "score", "published_date", "raw_content")
        if len(kept.get("content", "")) > self.max_content_length_per_result:
            kept["content"] = kept["content"][: self.max_content_length_per_result] + "…"
        return kept
