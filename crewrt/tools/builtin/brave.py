"""Web search through Brave."""

from typing import Any, ClassVar, Literal

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, SecretStr

from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.service import Service, picked

_BRAVE = Service("Brave", ("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"), "X-Subscription-Token")
_MOST_RESULTS = 20


class _Query(BaseModel):
    q: str = Field(min_length=1, max_length=400, validation_alias=AliasChoices("q", "query", "search_query"))
    country: str | None = Field(default=None, description="A code such as DE")
    search_lang: str | None = Field(default=None, description="A code such as de")
    count: int | None = Field(default=None, ge=1, le=_MOST_RESULTS)
    offset: int | None = Field(default=None, ge=0, le=9, description="Pages of results to skip")
    safesearch: Literal["off", "moderate", "strict"] | None = None
    freshness: str | None = Field(default=None, description="pd, pw, pm or py for the past day, week, month or year")
    extra_snippets: bool | None = None


class BraveSearchTool(BaseTool):
    """Searches the web through Brave. The key is needed only when a search is made."""

    name: str = "Brave Search"
    description: str = "Search the web. Gives titles, links and snippets."
    args_schema: type[BaseModel] | None = _Query
    idempotent: bool = True
    api_key: SecretStr | None = Field(default=None, description="The key, read from BRAVE_API_KEY if not set.")
    search_url: str = Field(
        default="https://api.search.brave.com/res/v1/web/search", description="The address to send searches to."
    )
    country: str | None = Field(default=None, description="The country to search from, unless the model names one.")
    n_results: PositiveInt = Field(default=10, description="The most results, up to 20, unless the model says.")
    timeout: PositiveFloat = Field(default=20, description="Seconds for one search, with its retries.")

    _unsupported: ClassVar[dict[str, str]] = {"save_file": "Results are kept in the run's journal."}

    async def _arun(self, q: str, **options: Any) -> list[dict[str, Any]]:
        query = {
            "q": q,
            "country": self.country or None,
            "count": min(self.n_results, _MOST_RESULTS),
            "text_decorations": False,
            **{name: value for name, value in options.items() if value},
        }
        found = await _BRAVE.call(self.search_url, _BRAVE.key(self.api_key), self.timeout, query=query)
        results = (found.get("web") or {}).get("results") or ()
        return [picked(result, "title", "url", "description", "age", "extra_snippets") for result in results]
