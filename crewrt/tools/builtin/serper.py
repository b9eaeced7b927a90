"""Web search through serper.dev."""

from typing import Any, ClassVar, Literal

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, SecretStr

from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.service import Service

_SERPER = Service("Serper", ("SERPER_API_KEY",), "X-API-KEY")
_NOISE = {"imageUrl", "thumbnailUrl", "credits", "searchParameters"}


class _Query(BaseModel):
    search_query: str = Field(min_length=1, validation_alias=AliasChoices("search_query", "query"))


class SerperDevTool(BaseTool):
    """Searches Google through serper.dev. The key is needed only when a search is made."""

    name: str = "Search the internet with Serper"
    description: str = "Search the web. Gives titles, links and snippets."
    args_schema: type[BaseModel] | None = _Query
    idempotent: bool = True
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
        body = {
            "q": search_query,
            "num": self.n_results,
            "gl": self.country or None,
            "location": self.location or None,
            "hl": self.locale or None,
        }
        url = self.search_url or f"{self.base_url.rstrip('/')}/{self.search_type}"
        found = _without_noise(await _SERPER.call(url, _SERPER.key(self.api_key), self.timeout, body=body))
        return {name: part[: self.n_results] if isinstance(part, list) else part for name, part in found.items()}


def _without_noise(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _without_noise(value) for name, value in data.items() if name not in _NOISE}
    if isinstance(data, list):
        return [_without_noise(item) for item in data]
    return data
