"""The kinds of source that `RagTool.add` can be told of."""

from enum import StrEnum

from crewrt.documents.formats import Format
from crewrt.errors import DefinitionError
from crewrt.validation import nearest


class DataType(StrEnum):
    """The kind of a source, for `RagTool.add` when it cannot be detected."""

    FILE = "file"
    """A file in any format that crewrt reads."""
    PDF_FILE = "pdf_file"
    """A PDF file."""
    TEXT_FILE = "text_file"
    """A plain text file."""
    CSV = "csv"
    """A CSV file, whatever its name."""
    JSON = "json"
    """A JSON file, whatever its name."""
    XML = "xml"
    """An XML file."""
    DOCX = "docx"
    """A Word document."""
    MDX = "mdx"
    """A Markdown file, whatever its name."""
    DIRECTORY = "directory"
    """The files in a folder."""
    WEBSITE = "website"
    """A web page."""
    DOCS_SITE = "docs_site"
    """The same as `WEBSITE`."""
    TEXT = "text"
    """The text itself, even if it looks like a path or a URL."""
    # Named as in CrewAI, so that adding one says what to use in its place.
    GITHUB = "github"
    """Not supported. Use `GithubSearchTool`."""
    MYSQL = "mysql"
    """Not supported. Export the table, and add that file."""
    POSTGRES = "postgres"
    """Not supported. Export the table, and add that file."""
    YOUTUBE_VIDEO = "youtube_video"
    """Not supported. Add the transcript as text."""
    YOUTUBE_CHANNEL = "youtube_channel"
    """Not supported. Add the transcripts as text."""


WEB = (DataType.WEBSITE, DataType.DOCS_SITE)
FORMATS: dict[DataType | None, Format] = {DataType.CSV: "csv", DataType.JSON: "json", DataType.MDX: "markdown"}
"""The formats that neither a file's content nor, perhaps, its name gives away."""

_SPELLINGS = {"web_page": "website", "pdf": "pdf_file", "txt": "text_file"}
_INSTEAD = {
    DataType.GITHUB: "Use GithubSearchTool.",
    **dict.fromkeys((DataType.MYSQL, DataType.POSTGRES), "Export the table, and add that file."),
    **dict.fromkeys((DataType.YOUTUBE_VIDEO, DataType.YOUTUBE_CHANNEL), "Add the transcript as text."),
}


def as_data_type(given: str | None) -> DataType | None:
    if given is None:
        return None
    name = str(getattr(given, "value", given))  # it may be a member of CrewAI's class
    try:
        found = DataType(_SPELLINGS.get(name, name))
    except ValueError:
        meant = nearest(name, DataType, 0.6) or DataType.FILE
        raise DefinitionError(f"There is no data_type {name!r}. Did you mean '{meant}'?") from None
    if found in _INSTEAD:
        raise DefinitionError(f"crewrt's search tools do not read {found} sources. {_INSTEAD[found]}")
    return found
