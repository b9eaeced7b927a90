"""Reading a text file whose path a model chose."""

import os
import re
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

from pydantic import BaseModel, Field, PositiveInt

from crewrt.errors import ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.credentials import holds_credentials, is_named_as_credentials
from crewrt.tools.file_scopes import may_read

_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_RUN_LOG = re.compile(r'\{"time":"[^"]+","event":"\w+","run_id":')  # an output_log_file has every scope's outputs
_BATCH_RESULTS = re.compile(
    r'(\[\s*)?\{\s*"line": ?(\d+|null),\s*"(batch_id|inputs)":'  # JSON, or JSON Lines
    r'|\{"batch_id":"[^"]*","crew":'  # their ledger
    r"|line[,\t].*raw[,\t]total_tokens[,\t]cost[,\t]crew[,\t]run_id\b"
)


class _AnyFile(BaseModel):
    file_path: str
    start_line: int = Field(default=1, ge=0)
    line_count: int | None = Field(default=None, ge=0)


class _DefaultFile(_AnyFile):
    file_path: str | None = None  # type: ignore[assignment]


class FileReadTool(BaseTool):
    """Reads text files in `base_dir` (by default the working folder), and `file_path` wherever it is.

    Within the folder it refuses hidden files, `.env` files, keys, credentials, databases and links that lead out.
    It never reads the output file of another `memory_scope`.
    """

    name: str = Field(
        default="Read a file's content", description="What the tool is called; the model sees it in snake case."
    )
    description: str = Field(
        default="Read a text file, or some of its lines.",
        description="What the model is told about the tool's purpose.",
    )
    args_schema: type[BaseModel] | None = Field(
        default=_AnyFile, description="A pydantic model of the tool's arguments."
    )
    idempotent: bool = Field(default=True, description="Whether a call that a crash cut off may be made again.")
    file_path: str | Path | None = Field(
        default=None, description="The file to read when the model names none, which may be outside `base_dir`."
    )
    base_dir: str | Path | None = Field(
        default=None, description="The folder whose files the model may read; the working folder if not set."
    )
    encoding: str = Field(default="utf-8-sig", description="The text encoding of the files.")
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
            path = named or self._locate(asked)
            if not path.is_file():  # also a pipe or a device, on which a read could hang
                raise ToolError(f"{asked!r} is not a file." if path.exists() else f"There is no file {asked!r}.")
            # Known by name, since closing a database that this process has open would drop SQLite's locks on it.
            if path.name.endswith(_SQLITE_COMPANIONS) or any(
                os.path.exists(f"{path}{end}") for end in _SQLITE_COMPANIONS
            ):
                raise ToolError(f"{asked!r} is part of a database, and cannot be read.")
            with path.open("rb") as data, TextIOWrapper(data, self.encoding) as file:
                if not may_read(path, data):
                    raise ToolError(f"{asked!r} is the output of another memory_scope, which this run may not read.")
                file.seek(0)
                opening = file.read(1024)
                if "\0" in opening:
                    raise UnicodeError
                if not named and _RUN_LOG.match(opening):
                    raise ToolError(f"{asked!r} is a log of other runs, which this tool may not read.")
                if not named and _holds_batch_results(path, opening):
                    raise ToolError(f"{asked!r} holds a batch's results, which this tool may not read.")
                file.seek(0)
                file.reconfigure(errors="replace")  # a bad byte matters only among the lines that are read
                if not named and holds_credentials(file):
                    raise _credentials_error(asked)
                file.seek(0)
                file.reconfigure(errors="strict")
                return self._lines(file, start_line or 1, line_count)
        except UnicodeError:
            raise ToolError(
                f"{asked!r} is not {self.encoding.removesuffix('-sig')} text. "
                "If it is text of another kind, the tool's owner can set its encoding."
            ) from None
        except (OSError, ValueError, RuntimeError) as error:  # the last two: a NUL in the path, a loop of links
            raise ToolError(f"Cannot read {asked!r}: {getattr(error, 'strerror', None) or error}.") from None

    def _folder(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(self.base_dir or ".")))

    def _named(self, asked: str) -> Path | None:
        """The file that the tool's owner named, if that is the one asked for."""
        if self.file_path:
            named = os.path.abspath(self._folder() / os.path.expanduser(self.file_path))
            if named == os.path.abspath(self._folder() / asked) or asked == os.fspath(self.file_path):
                return Path(named).resolve()
        return None

    def _locate(self, asked: str) -> Path:
        folder = self._folder()
        path = Path(os.path.abspath(folder / asked))
        if self.base_dir is None and folder == folder.parent:  # as in many containers
            raise ToolError("The working folder is the whole disk, so the tool's owner must set base_dir.")
        # The path as written is checked first, so that nothing outside the folder is even looked at.
        root = folder.resolve()
        _check(path, folder if path.is_relative_to(folder) else root, asked)
        _check(path := path.resolve(), root, asked)
        return path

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


def _check(path: Path, folder: Path, asked: str) -> None:
    if not path.is_relative_to(folder):
        raise ToolError(f"{asked!r} is outside the folder that this tool may read.")
    if path.suffix.lower() == ".env" or any(part.startswith(".") for part in path.relative_to(folder).parts):
        raise ToolError(f"{asked!r} is a hidden or settings file, which this tool may not read.")
    if is_named_as_credentials(path):
        raise _credentials_error(asked)


def _holds_batch_results(path: Path, opening: str) -> bool:
    """The ledger beside it marks one that was edited. Its opening marks one that was moved or copied."""
    return os.path.exists(path.with_name(f".{path.name}.batch")) or bool(_BATCH_RESULTS.match(opening.lstrip("\ufeff")))


def _credentials_error(asked: str) -> ToolError:
    return ToolError(f"{asked!r} looks like a private key or credentials, which this tool may not read.")
