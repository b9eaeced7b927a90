"""RagTool under CrewAI's names for each kind of source. Each reads any format that crewrt does."""

from crewrt.tools.search.data_types import DataType
from crewrt.tools.search.rag import RagTool


class PDFSearchTool(RagTool):
    """Searches a PDF: `pdf`, or else one that the model names."""

    name: str = "Search a PDF's content"
    description: str = "Search a PDF. Gives the best passages, each with its source."

    _source_word = "pdf"
    _data_type = DataType.PDF_FILE


class DOCXSearchTool(RagTool):
    """Searches a Word document: `docx`, or else one that the model names."""

    name: str = "Search a DOCX's content"
    description: str = "Search a Word document. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "docx"
    _data_type = DataType.DOCX


class CSVSearchTool(RagTool):
    """Searches the rows of a table: `csv`, or else one that the model names."""

    name: str = "Search a CSV's content"
    description: str = "Search the rows of a table. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "csv"
    _data_type = DataType.CSV


class JSONSearchTool(RagTool):
    """Searches a JSON file: `json_path`, or else one that the model names."""

    name: str = "Search a JSON's content"
    description: str = "Search a JSON file. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "json_path"
    _data_type = DataType.JSON


class TXTSearchTool(RagTool):
    """Searches a text file: `txt`, or else one that the model names."""

    name: str = "Search a txt's content"
    description: str = "Search a text file. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "txt"
    _data_type = DataType.TEXT_FILE


class MDXSearchTool(RagTool):
    """Searches a Markdown file: `mdx`, or else one that the model names."""

    name: str = "Search a MDX's content"
    description: str = "Search a Markdown file. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "mdx"
    _data_type = DataType.MDX


class XMLSearchTool(RagTool):
    """Searches an XML file: `xml`, or else one that the model names."""

    name: str = "Search a XML's content"
    description: str = "Search an XML file. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "xml"
    _data_type = DataType.XML


class DirectorySearchTool(RagTool):
    """Searches the files in a folder: `directory`, or else one that the model names."""

    name: str = "Search a directory's content"
    description: str = "Search the files in a folder. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "directory"
    _source_hint = "The folder's path"
    _data_type = DataType.DIRECTORY


class WebsiteSearchTool(RagTool):
    """Searches a web page: `website`, or else one that the model names."""

    name: str = "Search in a specific website"
    description: str = "Search a web page. Gives the best passages, each with its source."

    _query_word = "search_query"
    _source_word = "website"
    _source_hint = "The page's full URL"
    _data_type = DataType.WEBSITE
