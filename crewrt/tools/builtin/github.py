"""Searching code, issues, pull requests and repositories through GitHub's own search."""

import re
from functools import partial
from typing import Any, ClassVar, Literal

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, SecretStr

from crewrt.concurrency import join
from crewrt.errors import DefinitionError, ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.service import Service, picked

_Kind = Literal["code", "repo", "pr", "issue"]

_GITHUB = Service("GitHub", ("GITHUB_TOKEN", "GH_TOKEN"), "Authorization", "Bearer ")
_HEADERS = {"Accept": "application/vnd.github.text-match+json", "X-GitHub-Api-Version": "2022-11-28"}
_ENDPOINTS = {
    "code": ("code", ""),
    "repo": ("repositories", ""),
    "pr": ("issues", "is:pr"),
    "issue": ("issues", "is:issue"),
}
_REPOSITORY = re.compile(
    r"(?:https?://[^/]+/|git@[^:]+:|(?:www\.)?github\.com/)?([\w-]+/[\w.-]+?)(?:\.git)?(?:[/?#].*)?"
)
_WIDENING = re.compile(r"\b(repo|org|user|owner):", re.IGNORECASE)
_KEPT = ("full_name", "title", "path", "html_url", "state", "description", "language", "stargazers_count")
_BODY_CHARS = 500


class _InRepository(BaseModel):
    search_query: str = Field(
        min_length=1,
        max_length=256,
        validation_alias=AliasChoices("search_query", "query"),
        description="A few keywords, all of which must occur",
    )
    content_types: list[_Kind] | None = None


class _Anywhere(_InRepository):
    github_repo: str | None = Field(default=None, description="owner/name, to search only that repository")


class GithubSearchTool(BaseTool):
    """Searches `github_repo`, or else any repository that the token can see. Only code search needs a token."""

    name: str = "Search a github repo's content"
    description: str = "Search GitHub for code, repositories, pull requests and issues."
    args_schema: type[BaseModel] | None = _Anywhere
    idempotent: bool = True
    github_repo: str | None = Field(default=None, description="The only repository to search: its URL, or owner/name.")
    gh_token: SecretStr | None = Field(default=None, description="The token, read from GITHUB_TOKEN if not set.")
    content_types: list[_Kind] = Field(
        default=["code", "repo", "pr", "issue"], min_length=1, description="What may be searched."
    )
    limit: int = Field(default=5, ge=1, le=100, description="The most results of each type.")
    base_url: str = Field(default="https://api.github.com", description="The address of GitHub's API.")
    timeout: PositiveFloat = Field(default=30, description="Seconds for one search, with its retries.")

    _ignored = BaseTool._ignored | {
        "llm",
        "embedder",
        "embedding_model",
        "vectordb",
        "summarize",
        "similarity_threshold",
    }
    _unsupported: ClassVar[dict[str, str]] = {"adapter": "Write a tool that queries your own store."}

    def __init__(self, github_repo: str | None = None, content_types: list[str] | None = None, **given: Any) -> None:
        if github_repo:
            given["github_repo"] = github_repo
        if content_types:
            given["content_types"] = content_types
        super().__init__(**given)
        if self.github_repo:
            name = _repository(self.github_repo, DefinitionError)
            if self.args_schema is _Anywhere:
                self.args_schema = _InRepository
            self.description += f" It covers {name}."

    async def _arun(
        self, search_query: str, github_repo: str | None = None, content_types: list[_Kind] | None = None
    ) -> dict[str, Any]:
        repository = None
        if named := self.github_repo or github_repo:
            repository = _repository(named, ToolError)
            if _WIDENING.search(search_query):  # GitHub would search those as well
                raise ToolError(f"Only {repository} is searched. Leave repo:, org: and user: out of the query.")
        kinds = [kind for kind in self.content_types if kind in (content_types or self.content_types)]
        if not kinds:
            raise ToolError(f"This tool searches only: {', '.join(self.content_types)}.")
        found = await join([partial(self._search, kind, search_query, repository) for kind in kinds])
        if all(isinstance(each, str) for each in found):
            raise ToolError(found[0])
        return dict(zip(kinds, found, strict=True))

    async def _search(self, kind: _Kind, words: str, repository: str | None) -> list[dict[str, Any]] | str:
        """The results, or why there are none: each type has its own rate limit, and one need not fail the rest."""
        endpoint, qualifier = _ENDPOINTS[kind]
        base = self.base_url.rstrip("/")
        try:
            key = _GITHUB.key(self.gh_token) if kind == "code" else _GITHUB.find_key(self.gh_token)
            get = partial(_GITHUB.call, key=key, seconds=self.timeout, headers=_HEADERS)
            if kind == "repo" and repository:
                return [_result(await get(f"{base}/repos/{repository}"))]
            terms = " ".join(filter(None, (repository and f"repo:{repository}", qualifier, words)))
            found = await get(f"{base}/search/{endpoint}", query={"q": terms, "per_page": self.limit})
        except ToolError as error:
            return str(error)
        return [_result(item) for item in found.get("items") or ()]


def _repository(text: str, error: type[Exception]) -> str:
    found = _REPOSITORY.fullmatch(text.strip())
    if not found or not found[1].partition("/")[2].strip("."):
        raise error("github_repo must be a repository's URL, or owner/name.")
    return found[1]


def _result(item: dict[str, Any]) -> dict[str, Any]:
    result = picked(item, *_KEPT)
    if matches := [match["fragment"] for match in item.get("text_matches") or () if match.get("fragment")]:
        result["matches"] = matches
    if body := item.get("body"):
        result["body"] = body[:_BODY_CHARS]
    return result
