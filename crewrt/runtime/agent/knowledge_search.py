"""The tool with which an agent searches knowledge that is too long for its prompt."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from pydantic import Field

from crewrt.tools import BaseTool


class KnowledgeSearch(BaseTool):
    name: str = "search_knowledge"
    description: str = "Search your reference material, of which you were shown only some passages."
    idempotent: bool = True
    search: Callable[[str], Awaitable[list[str]]] = Field(repr=False)

    async def _arun(self, query: Annotated[str, Field(min_length=1)]) -> str:
        return "\n\n".join(await self.search(query)) or "Nothing matches. Try other words."
