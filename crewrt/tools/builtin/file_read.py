"""Reading a file whose path a model chose."""

import os
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from pydantic import BaseModel, Field, PositiveInt

from crewrt.documents.decoding import codec_of
from crewrt.documents.formats import is_binary_document
from crewrt.documents.limits import check_size
from crewrt.documents.reader import document_text
from crewrt.errors import InputError, ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.credentials import credentials_error, holds_credentials
from crewrt.tools.builtin.folders import cause_of, folder_of, locate
from crewrt.tools.builtin.run_files import OPENING, is_database, kind_of_record
from crewrt.tools.file_scopes import may_read


class _AnyFile(BaseModel):
    file_path: str
    start_line: int = Field(default=1, ge=0)
    line_count: int | None = Field(default=None, ge=0)


class _DefaultFile(_AnyFile):
    file_path: str | None = None  # type: ignore[assignment]


class FileReadTool(BaseTool):
    """Reads files in `base_dir` (by default the working folder), and `file_path` wherever it is.

    A text file is given as it is, and a PDF, Word, Excel or PowerPoint file as its text.
    Within the folder it refuses hidden files, `.env` files, keys, credentials, databases, records of runs and
    links that lead out. It never reads the output file of another `memory_scope`.
    """

    name: str = "Read a file's content"
    description: str = "Read a text, PDF or office file, or some of its lines."
    args_schema: type[BaseModel] | None = _AnyFile
    idempotent: bool = True
    file_path: str | Path | None = Field(
        default=None, description="The file to read when the model names none, which may be outside `base_dir`."
    )
    base_dir: str | Path | None = Field(
        default=None, description="The folder whose files the model may read; the working folder if not set."
    )
    encoding: str = Field(default="utf-8-sig", description="The encoding of text files with no byte order mark.")
    max_chars: PositiveInt = Field(default=90_000, description="The most characters of a file that one call returns.")

    def __init__(self, file_path: str | Path | None = None, **given: Any) -> None:
        if file_path is not None:
            given["file_path"] = file_path
        super().__init__(**given)
        if self.file_path and self.args_schema is _AnyFile:
            self.args_schema = _DefaultFile
            self.description += f" Leave out file_path to read {self.file_path}."

    def _run(self, file_path: str | None = None, start_line: int | None = 1, line_count: int | None = None) -> str:
        asked = os.fspath(file_path or self.file_path or "")
        try:
            named = self._named(asked)
            path = named or locate(self.base_dir, asked)
            if not path.is_file():  # also a pipe or a device, on which a read could hang
                raise ToolError(f"{asked!r} is not a file." if path.exists() else f"There is no file {asked!r}.")
            if is_database(path):
                raise ToolError(f"{asked!r} is part of a database, and cannot be read.")
            with path.open("rb") as data:
                if not may_read(path, data):
                    raise ToolError(f"{asked!r} is the output of another memory_scope, which this run may not read.")
                data.seek(0)
                opening = data.read(8)
                data.seek(0)
                if is_binary_document(opening):
                    return self._lines(_document(path, data, asked, is_named=bool(named)), start_line or 1, line_count)
                with TextIOWrapper(data, codec_of(opening, self.encoding)) as file:
                    _check_text(path, file, asked, is_named=bool(named))
                    return self._lines(file, start_line or 1, line_count).removeprefix("\ufeff")
        except InputError as error:
            raise ToolError(str(error)) from None
        except UnicodeError:
            raise ToolError(
                f"{asked!r} is not {self.encoding.removesuffix('-sig')} text. "
                "If it is text of another kind, the tool's owner can set its encoding."
            ) from None
        except (OSError, ValueError, RuntimeError) as error:  # the last two: a NUL in the path, a loop of links
            raise ToolError(f"Cannot read {asked!r}: {cause_of(error)}.") from None

    def _named(self, asked: str) -> Path | None:
        """The file that the tool's owner named, if that is the one asked for."""
        if self.file_path:
            named = os.path.abspath(folder_of(self.base_dir) / os.path.expanduser(self.file_path))
            if named == os.path.abspath(folder_of(self.base_dir) / asked) or asked == os.fspath(self.file_path):
                return Path(named).resolve()
        return None

    def _lines(self, file: TextIO, first: int, count: int | None) -> str:
        """The lines asked for. No more than `max_chars` is ever held, however long the file or a line."""
        number, room = 1, self.max_chars
        kept: list[str] = []
        while not (count and number >= first + count) and (line := file.readline(self.max_chars + 1)):
            if number >= first:
                if len(line) > room:
                    if not kept:
                        return f"{line[:room]}\n[Line {number} is cut here. The next is start_line={number + 1}.]"
                    return f"{''.join(kept)}[The file goes on. Read more with start_line={number}.]"
                kept.append(line)
                room -= len(line)
            number += line.endswith("\n")
        if not kept and first > 1:
            raise ToolError(f"The file ends before line {first}.")
        return "".join(kept)


def _check_text(path: Path, file: TextIOWrapper, asked: str, *, is_named: bool) -> None:
    opening = file.read(OPENING)
    if "\0" in opening:
        raise UnicodeError
    file.seek(0)
    if not is_named:
        file.reconfigure(errors="replace")  # a bad byte matters only among the lines that are read
        _refuse_private(path, opening, file, asked)
        file.seek(0)
        file.reconfigure(errors="strict")


def _document(path: Path, data: BinaryIO, asked: str, *, is_named: bool) -> TextIO:
    """The text of a PDF or an office file."""
    check_size(os.fstat(data.fileno()).st_size, asked)
    text = document_text(data.read(), asked)
    if not text:
        raise ToolError(f"{asked!r} has no text. Pictures in it are not read.")
    if not is_named:
        _refuse_private(path, text.partition("\n")[0], StringIO(text), asked)
    return StringIO(text)


def _refuse_private(path: Path, opening: str, file: TextIO, asked: str) -> None:
    if kind := kind_of_record(path, opening):
        raise ToolError(f"{asked!r} holds {kind}, which this tool may not read.")
    if holds_credentials(file):
        raise credentials_error(asked)
