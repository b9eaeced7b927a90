"""Writing a text file whose path a model chose."""

import os
import threading
import unicodedata
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field

from crewrt.errors import ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.folders import cause_of, locate
from crewrt.tools.builtin.project_source import is_protected, leave_receipt
from crewrt.tools.builtin.run_files import OPENING, is_database, kind_of_record
from crewrt.tools.file_scopes import may_read, write_whole

_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_BINARY_SUFFIXES = (".pdf", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".png", ".jpg", ".jpeg", ".gif", ".zip")
_SQLITE_HEADER = b"SQLite format 3\0"

# The calls of one reply run at once, and each must see what the other has made of a file.
_writing = threading.Lock()


class _NewFile(BaseModel):
    filename: str = Field(min_length=1, validation_alias=AliasChoices("filename", "file_path"))
    content: str
    directory: str | None = Field(default=None, description="The folder to write in, which is made if need be")
    overwrite: bool = Field(default=False, description="Whether to replace a file that exists")


class FileWriterTool(BaseTool):
    """Writes text files in `base_dir` (by default the working folder), each whole or not at all.

    It refuses hidden files, keys, databases, records of runs, links that lead out and the project's source.
    """

    name: str = "File Writer Tool"
    description: str = "Write text to a file."
    args_schema: type[BaseModel] | None = _NewFile
    base_dir: str | Path | None = Field(
        default=None, description="The folder in which the model may write; the working folder if not set."
    )
    encoding: str = Field(default="utf-8", description="The text encoding of the files.")
    allow_source: bool = Field(default=False, description="Whether the project's code and settings may be written.")

    def _run(self, filename: str, content: str, directory: str | None = None, overwrite: bool | str = False) -> str:
        asked = os.path.join(directory or "", filename)
        if isinstance(overwrite, str):  # from a direct call, whose arguments are not checked
            overwrite = _NewFile.model_validate({"filename": filename, "content": "", "overwrite": overwrite}).overwrite
        _check_name(asked, content)
        try:
            data = content.encode(self.encoding)
            with _writing:
                path = locate(self.base_dir, asked, "write")
                self._check(path, asked, overwrite)
                write_whole(path, data, replace=overwrite)
                leave_receipt(path, data)
        except (OSError, ValueError, RuntimeError) as error:  # the last two: text not of the encoding, a loop of links
            raise ToolError(f"Cannot write {asked!r}: {cause_of(error)}.") from None
        return f"Wrote {len(content):,} characters to {asked}."

    def _check(self, path: Path, asked: str, overwrite: bool) -> None:
        if path.suffix.lower() in _DATABASE_SUFFIXES or is_database(path):
            raise _database_error(asked)
        if path.exists():
            _check_replaceable(path, asked)
        if not self.allow_source and is_protected(path):
            raise ToolError(
                f"{asked!r} would change the project's own source, which only the tool's owner can allow, "
                "with allow_source. Write a new file in a folder such as output/."
            )
        if path.exists() and not overwrite:
            raise ToolError(f"{asked!r} exists. Pass overwrite=true to replace it, or choose another name.")


def _check_name(asked: str, content: str) -> None:
    is_printable = all(letter.isprintable() or unicodedata.category(letter) == "Zs" for letter in asked)
    if not is_printable or not os.path.basename(asked):
        raise ToolError(f"{asked!r} is not a file's name.")
    if Path(asked).parts[:1] == ("~",):  # it would make a folder of that name, and not reach the home folder
        raise ToolError(f"{asked!r} is outside the folder that this tool may write.")
    if asked.lower().endswith(_BINARY_SUFFIXES) and not content.startswith("%PDF-"):
        raise ToolError(f"This tool writes text, so {asked!r} would not open. Write a .md, .html or .csv file.")


def _check_replaceable(path: Path, asked: str) -> None:
    if not path.is_file():
        raise ToolError(f"{asked!r} is not a file.")
    if not os.access(path, os.W_OK):  # a rename would not ask
        raise ToolError(f"{asked!r} is read-only.")
    with path.open("rb") as file:
        opening = file.read(OPENING)
        if not may_read(path, file):
            raise ToolError(f"{asked!r} is the output of another memory_scope. Choose another name.")
    if opening.startswith(_SQLITE_HEADER):
        raise _database_error(asked)
    if kind := kind_of_record(path, opening.decode(errors="replace")):
        raise ToolError(f"{asked!r} holds {kind}, which this tool may not write.")


def _database_error(asked: str) -> ToolError:
    return ToolError(f"{asked!r} is part of a database, which this tool may not write.")
