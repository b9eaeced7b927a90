"""Web search through Exa."""

import builtins
import os
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic.alias_generators import to_camel

from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.service import Service, picked

_EXA = Service("Exa", ("EXA_API_KEY",), "x-api-key")
_KEPT = ("title", "url", "publishedDate", "author", "highlights", "summary", "text")

_Part = bool | dict[str, Any] | None


class _Query(BaseModel):
    search_query: str = Field(min_length=1, validation_alias=AliasChoices("search_query", "query"))
    start_published_date: str | None = Field(default=None, description="The earliest date, as YYYY-MM-DD")
    end_published_date: str | None = Field(default=None, description="The latest date, as YYYY-MM-DD")
    include_domains: list[str] | None = Field(default=None, description="The only domains to search")


class ExaSearchTool(BaseTool):
    """Searches the web through Exa. The key is needed only when a search is made."""

    name: str = "ExaSearchTool"
    description: str = "Search the web by meaning. Gives titles, links and extracts."
    args_schema: builtins.type[BaseModel] | None = _Query  # `type` is one of its fields
    idempotent: bool = True
    api_key: SecretStr | None = Field(default=None, description="The key, read from EXA_API_KEY if not set.")
    base_url: str | None = Field(default=None, description="The address of the API, else EXA_BASE_URL or Exa's own.")
    type: str | None = Field(default="auto", description='The kind of search, such as "fast" or "deep".')
    content: _Part = Field(default=False, description="Whether each page's text is given, or Exa's options for it.")
    summary: _Part = Field(
        default=False, description="Whether a summary of each page is given, or Exa's options for it."
    )
    highlights: _Part = Field(
        default=True, description="Whether each page's most relevant sentences are given, or Exa's options for them."
    )
    n_results: PositiveInt = Field(default=10, description="The most results of a search.")
    timeout: PositiveFloat = Field(default=60, description="Seconds for one search, with its retries.")

    async def _arun(
        self,
        search_query: str,
        start_published_date: str | None = None,
        end_published_date: str | None = None,
        include_domains: list[str] | None = None,
    ) -> dict[str, Any]:
        body = {
            "query": search_query,
            "type": self.type,
            "numResults": self.n_results,
            "startPublishedDate": _moment(start_published_date, "00:00:00.000"),
            "endPublishedDate": _moment(end_published_date, "23:59:59.999"),
            "includeDomains": include_domains or None,
            "contents": self._contents() or None,
        }
        base = self.base_url or os.environ.get("EXA_BASE_URL") or "https://api.exa.ai"
        found = await _EXA.call(f"{base.rstrip('/')}/search", _EXA.key(self.api_key), self.timeout, body=body)
        return {"results": [picked(result, *_KEPT) for result in found.get("results") or ()]}

    def _contents(self) -> dict[str, Any]:
        contents: dict[str, Any] = {}
        for name, wanted in ("text", self.content), ("highlights", self.highlights), ("summary", self.summary):
            if isinstance(wanted, dict):  # users write options as Exa's Python library spells them
                contents[name] = {to_camel(option): value for option, value in wanted.items()}
            elif wanted:
                contents[name] = {} if name == "summary" else True  # which has no short form
        return contents


EXASearchTool = ExaSearchTool
"""Another spelling of `ExaSearchTool`."""


def _moment(date: str | None, time: str) -> str | None:
    """Exa takes a date with a time."""
    if date and "T" not in date:
        return f"{date}T{time}Z"
    return date or None
