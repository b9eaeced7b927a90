"""What a migrated project requires, and where its installer can get crewrt."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib.metadata import distributions

from crewrt.migrate.survey import Survey

_EXTRAS = {
    "embed": r"embedder:(onnx|sentence-transformer)",
    "mcp": r"MCPServer\w+|mcps|mcp_server_params",
    "office": r"CrewDoclingSource|ExcelKnowledgeSource|DOCXSearchTool|reads:(docx|pptx|xlsx?)",
    "pdf": r"PDFKnowledgeSource|PDFFile|CrewDoclingSource|PDFSearchTool|reads:pdf",
    "sandbox": r"CodeInterpreterTool|allow_code_execution",
    "scrape": r"ScrapeWebsiteTool|WebsiteSearchTool|RagTool|reads:html?",
    "vector": r"embedder",
}
# These need later versions of the mcp and tokenizers packages than CrewAI allows.
_CLASHING = ("embed", "mcp")
_READERS = {"RagTool", "DirectorySearchTool", "FileReadTool", "Knowledge", "knowledge_sources", "input_files"}
# Modules that projects import without declaring them, since installing CrewAI brought them along.
_BROUGHT_ALONG = {
    "aiofiles": "aiofiles",
    "appdirs": "appdirs",
    "bs4": "beautifulsoup4",
    "chromadb": "chromadb",
    "click": "click",
    "docx": "python-docx",
    "fitz": "pymupdf",
    "instructor": "instructor",
    "jinja2": "jinja2",
    "json_repair": "json-repair",
    "lancedb": "lancedb",
    "litellm": "litellm",
    "mcp": "mcp",
    "numpy": "numpy",
    "openai": "openai",
    "openpyxl": "openpyxl",
    "pdfplumber": "pdfplumber",
    "PIL": "pillow",
    "pydantic_settings": "pydantic-settings",
    "pypdf": "pypdf",
    "pymupdf": "pymupdf",
    "pytube": "pytube",
    "regex": "regex",
    "requests": "requests",
    "tenacity": "tenacity",
    "tiktoken": "tiktoken",
    "tqdm": "tqdm",
    "typer": "typer",
    "uvicorn": "uvicorn",
    "youtube_transcript_api": "youtube-transcript-api",
}


def package_of(requirement: object) -> str:
    """The name in a requirement, in its normal form."""
    found = re.match(r"\s*([\w.-]+)", requirement) if isinstance(requirement, str) else None
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else ""


def is_crewai(requirement: object) -> bool:
    return package_of(requirement) in ("crewai", "crewai-tools", "crewai-files", "crewai-cli", "crewai-core")


@dataclass(frozen=True, slots=True)
class Needs:
    """What a group of files needs installed."""

    extras: list[str]
    brought_along: list[str]
    crewai: bool

    @classmethod
    def of(cls, surveys: Iterable[Survey]) -> "Needs":
        surveys = list(surveys)
        words = {word for survey in surveys for word in survey.words}
        if words & _READERS:
            words |= {f"reads:{suffix}" for survey in surveys for suffix in survey.suffixes}
        modules = {path.partition(".")[0] for survey in surveys for path in survey.imports}
        modules -= {part.removesuffix(".py") for survey in surveys for part in survey.file.parts}
        return cls(
            [extra for extra, sign in _EXTRAS.items() if any(re.fullmatch(sign, word) for word in words)],
            sorted(_BROUGHT_ALONG[module] for module in modules & _BROUGHT_ALONG.keys()),
            any(survey.needs_crewai for survey in surveys),
        )

    def to_add(self, listed: Iterable[object], declared: Collection[str], crewrt: str) -> list[str]:
        """What a list that has CrewAI gains: `crewrt`, and what the code imports that only CrewAI was installing."""
        added = [] if "crewrt" in map(package_of, listed) else [crewrt]
        if not self.crewai:
            added += [name for name in self.brought_along if name not in declared]
        return added

    @property
    def clashes(self) -> list[str]:
        """The extras that cannot be installed while CrewAI stays."""
        return [extra for extra in self.extras if self.crewai and extra in _CLASHING]

    @property
    def name(self) -> str:
        return f"crewrt[{','.join(self.extras)}]" if self.extras else "crewrt"


@dataclass(frozen=True, slots=True)
class Origin:
    """Where this copy of crewrt was installed from.

    crewrt is not on PyPI, so whoever registered the name there would be installed by a requirement with no address.
    """

    url: str
    commit: str | None = None

    @classmethod
    def find(cls) -> "Origin | None":
        for installed in distributions(name="crewrt"):
            if record := json.loads(installed.read_text("direct_url.json") or "{}"):
                return cls(record["url"], record.get("vcs_info", {}).get("commit_id"))
        return None

    def __str__(self) -> str:
        if not self.commit:
            return self.url
        url = self.url.replace("file:///", "file://localhost/")  # older pips refuse a git URL that has no host
        return f"git+{url}@{self.commit}"
