"""The search tool. Its other names only choose a default kind of source and what the arguments are called."""

import os
import re
from collections.abc import Hashable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, PrivateAttr, create_model

from crewrt.concurrency import in_thread
from crewrt.documents.formats import SUFFIXES
from crewrt.errors import DefinitionError, ToolError
from crewrt.memory.settings import EmbedderSetting
from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.folders import cause_of, folder_of, locate
from crewrt.tools.search.corpus import Corpus
from crewrt.tools.search.data_types import FORMATS, WEB, DataType, as_data_type
from crewrt.tools.search.sources import PathSource, Source, TextSource, WebSource, public_name

if TYPE_CHECKING:
    from crewrt.tools.builtin.scrape import ScrapeWebsiteTool

MAX_LIMIT = 50

_URL = re.compile(r"\s*https?://\S+\s*", re.IGNORECASE)
_PATH = re.compile(r"[\w.~:/\\-]*([/\\][\w.-]*|\.[A-Za-z]\w{0,7})", re.ASCII)  # one word, with a folder or a suffix
_PATH_WORDS = ("source", "path", "file_path")
_TYPED_WORDS = {"directory_path": DataType.DIRECTORY, "url": DataType.WEBSITE, "website": DataType.WEBSITE}
_SCRAPER_FIELDS = ("headers", "cookies", "allowed_hosts", "allow_private", "max_bytes", "timeout")
_NAMES_SHOWN = 5
_PATH_CHARS = 260


class RagTool(BaseTool):
    """Searches the texts, files, folders and web pages that were added to it, and cites each passage.

    tool = RagTool()
    tool.add("manual.pdf")
    """

    name: str = "Knowledge base"
    description: str = "Search the knowledge base. Gives the passages that match best, each with its source."
    idempotent: bool = True
    sources: list[str | Path] = Field(
        default_factory=list, repr=False, description="Sources to `add` when the tool is made."
    )
    limit: PositiveInt = Field(default=5, description="The most passages that a search gives.")
    embedder: EmbedderSetting | None = Field(
        default=None,
        repr=False,
        exclude=True,
        description="An embedding model, to search by meaning as well as by words.",
    )
    base_dir: str | Path | None = Field(
        default=None, description="The base of relative paths, and the folder in which the model may name a file."
    )
    encoding: str | None = Field(default=None, description="The encoding of text files, if it is not UTF-8.")
    headers: dict[str, str] | None = Field(
        default=None, repr=False, exclude=True, description="More HTTP headers, sent as ScrapeWebsiteTool sends them."
    )
    cookies: dict[str, str] | None = Field(
        default=None, repr=False, exclude=True, description="Cookies, sent as ScrapeWebsiteTool sends them."
    )
    allowed_hosts: list[str] = Field(default_factory=list, description="Hosts that may have a private address.")
    allow_private: bool = Field(default=False, description="Whether any private address may be read.")
    max_bytes: PositiveInt = Field(default=20_000_000, description="The most bytes that are read from one URL.")
    timeout: PositiveFloat = Field(default=30, description="Seconds for fetching one URL.")

    _query_word: ClassVar[str] = "query"
    _source_word: ClassVar[str | None] = None
    """The argument with which the owner, or else the model, names a source."""
    _source_hint: ClassVar[str] = "The file's path or URL"
    _data_type: ClassVar[DataType | None] = None
    _spellings: ClassVar[dict[str, str]] = {"embedding_model": "embedder"}
    _ignored = BaseTool._ignored | {
        "llm",
        "vectordb",
        "chunker",
        "summarize",
        "collection_name",
        "similarity_threshold",
    }
    _unsupported: ClassVar[dict[str, str]] = {"adapter": "Write a tool that queries your own store."}

    _corpus: Corpus = PrivateAttr(default_factory=Corpus)
    _added: dict[Hashable, Source] = PrivateAttr(default_factory=dict)

    def __init__(self, source: str | os.PathLike[str] | None = None, /, **given: Any) -> None:
        word = self._source_word
        if word and word not in type(self).model_fields:
            source = given.pop(word, source)
        super().__init__(**given)
        source = source or getattr(self, word or "", None)  # a subclass may make it a field
        names = []
        for each in filter(None, (source, *self.sources)):
            self.add(each)
            if name := self._name_of(each):
                names.append(name)
        # Two tools of a kind must be told apart by the model.
        if names and "description" not in given:
            self.description += f" It covers {', '.join(names[:_NAMES_SHOWN])}."

    def add(self, *sources: Any, data_type: DataType | str | None = None, metadata: Any = None, **named: Any) -> None:
        """Add to what is searched. Files are read now, and again when they change. URLs are fetched when searched.

        Args:
            *sources: Paths of files or folders, URLs, texts, or dicts with a "source" or a "content".
            data_type: What kind of source they are, if that cannot be detected.
            metadata: Its "source" or "title" is what a text is cited as.
            **named: A source as `source`, `path`, `file_path`, `directory_path`, `url` or `website`.
        """
        kind = as_data_type(data_type) or self._data_type
        items = [(source, kind) for source in sources]
        for word, source in named.items():
            if word not in (*_PATH_WORDS, *_TYPED_WORDS, self._source_word):
                raise DefinitionError(f"{type(self).__name__}.add has no argument {word!r}. Pass a path, URL or text.")
            items.append((source, kind or _TYPED_WORDS.get(word) or (None if word == "source" else DataType.FILE)))
        for source, its_kind in items:
            self._add(source, its_kind, metadata or {})
        if items and self.args_schema is _arguments(self._query_word, self._source_word, self._source_hint):
            self.args_schema = _arguments(self._query_word, None, "")

    def parse(self, arguments: Any) -> dict[str, Any]:
        """As for any tool, but `similarity_threshold` is dropped: scores here are relative to the best match.

        Args:
            arguments: The arguments of a tool call, decoded from JSON.
        """
        if isinstance(arguments, dict) and "similarity_threshold" not in self.spec.parameters["properties"]:
            arguments = {name: value for name, value in arguments.items() if name != "similarity_threshold"}
        return super().parse(arguments)

    def _add(self, source: Any, kind: DataType | None, metadata: Mapping[str, Any]) -> None:
        if isinstance(source, Mapping):
            if "source" not in source:
                kind = DataType.TEXT
            source, metadata = source.get("source", source.get("content")), source.get("metadata") or metadata
        if not isinstance(source, str | os.PathLike) or not os.fspath(source).strip():
            raise DefinitionError(f"{type(self).__name__}.add takes paths, URLs and texts, and got {source!r:.50}.")
        text, kind = os.fspath(source), kind or self._kind_of(source)
        made: Source
        if kind is DataType.TEXT:
            made = TextSource(text, str(metadata.get("source") or metadata.get("title") or "provided text"))
        elif kind in WEB or _URL.fullmatch(text):
            made = WebSource(text.strip(), self._scraper(text), FORMATS.get(kind), self.encoding)
        else:
            path = (folder_of(self.base_dir) / os.path.expanduser(text)).resolve()
            made = PathSource(path, self._cited(path), FORMATS.get(kind), self.encoding, guarded=False)
            made.refresh()
        self._added = {**self._added, text: self._added.get(text, made)}  # a search may be reading the old one

    def _kind_of(self, source: str | os.PathLike[str]) -> DataType:
        """A name such as notes.pdf is a file even if there is none, so that a slip is an error and not a text."""
        if not isinstance(source, str) or _URL.fullmatch(source):
            return DataType.FILE
        is_named_as_document = "\n" not in source and os.path.splitext(source)[1].lower() in (*SUFFIXES, ".xml")
        is_one_path = len(source) < _PATH_CHARS and _PATH.fullmatch(source)
        if is_named_as_document or is_one_path or os.path.exists(folder_of(self.base_dir) / os.path.expanduser(source)):
            return DataType.FILE
        return DataType.TEXT

    def _name_of(self, source: str | os.PathLike[str]) -> str | None:
        text, kind = os.fspath(source), self._data_type or self._kind_of(source)
        if kind in WEB or _URL.fullmatch(text):
            return public_name(text.strip())
        return None if kind is DataType.TEXT else os.path.basename(os.path.abspath(text))

    def _cited(self, path: Path) -> str:
        """Folders outside the tool's own may be private, and would be sent to the model."""
        folder = folder_of(self.base_dir).resolve()
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name

    def _scraper(self, home: str | None) -> "ScrapeWebsiteTool":
        from crewrt.tools.builtin.scrape import ScrapeWebsiteTool

        return ScrapeWebsiteTool(home, **{name: getattr(self, name) for name in _SCRAPER_FIELDS})

    def _infer_schema(self) -> type[BaseModel]:
        cls = type(self)
        # A subclass with a method of its own has that method's arguments.
        if any(vars(each).keys() & {"_run", "_arun"} for each in cls.__mro__[: cls.__mro__.index(RagTool)]):
            return super()._infer_schema()
        return _arguments(self._query_word, self._source_word, self._source_hint)

    async def _arun(self, query: str = "", source: str | None = None, *, limit: int | None = None, **named: Any) -> str:
        query = query or named.get("search_query", "")
        source = source or named.get(self._source_word or "")
        search = partial(self._corpus.search, query=query, limit=limit or self.limit, embedder=self.embedder)
        if not source:
            if not self._added:
                raise ToolError("There is nothing to search: the tool's owner has added no source.")
            return await search(list(self._added.values()))
        key, made = await in_thread(self._chosen, source)
        async with self._corpus.named(key, made) as chosen:
            return await search([chosen])

    def _chosen(self, asked: str) -> tuple[Hashable, Source]:
        """A source that a model named, under the guards of FileReadTool and ScrapeWebsiteTool."""
        kind = FORMATS.get(self._data_type)
        if self._data_type in WEB or _URL.fullmatch(asked):
            return asked.strip(), WebSource(asked.strip(), self._scraper(None), kind, self.encoding)
        try:
            path = locate(self.base_dir, asked)
        except (OSError, ValueError, RuntimeError) as error:  # the last two: a NUL in the path, a loop of links
            raise ToolError(f"Cannot read {asked!r}: {cause_of(error)}.") from None
        return path, PathSource(path, self._cited(path), kind, self.encoding, guarded=True)


@cache
def _arguments(query: str, source: str | None, hint: str) -> type[BaseModel]:
    spellings = AliasChoices(query, *({"query", "search_query"} - {query}))
    fields: dict[str, Any] = {query: (str, Field(min_length=1, validation_alias=spellings))}
    if source:
        fields[source] = (str, Field(min_length=1, description=hint))
    fields["limit"] = (int | None, Field(default=None, ge=1, le=MAX_LIMIT, description="How many passages to give"))
    return create_model("Search", **fields)
