"""The kinds of source that `RagTool.add` can be told of."""

from enum import StrEnum

from crewrt.documents.formats import Format
from crewrt.errors import DefinitionError
from crewrt.validation import nearest


class DataType(StrEnum):
    """What a source is, for when that cannot be seen from the source itself."""

    FILE = "file"
    PDF_FILE = "pdf_file"
    TEXT_FILE = "text_file"
    CSV = "csv"
    JSON = "json"
    XML = "xml"
    DOCX = "docx"
    MDX = "mdx"
    DIRECTORY = "directory"
    WEBSITE = "website"
    DOCS_SITE = "docs_site"
    TEXT = "text"
    # Named as in CrewAI, so that adding one says what to use in its place.
    GITHUB = "github"
    MYSQL = "mysql"
    POSTGRES = "postgres"
    YOUTUBE_VIDEO = "youtube_video"
    YOUTUBE_CHANNEL = "youtube_channel"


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
