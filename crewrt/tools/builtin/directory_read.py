"""Listing the files in a folder that a model chose."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, PositiveInt

from crewrt.errors import ToolError
from crewrt.text import printable
from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.folders import cause_of, files_in, folder_of, locate
from crewrt.tools.builtin.run_files import is_store_file
from crewrt.tools.file_scopes import is_in_scope


class _Folder(BaseModel):
    directory: str | None = Field(default=None, description="The folder to list")


class DirectoryReadTool(BaseTool):
    """Lists the files beneath `directory`, or else beneath any folder in `base_dir` that the model asks for.

    It leaves out hidden files, keys, run stores, links that lead out, installed packages and other scopes' files.
    """

    name: str = "List files in directory"
    description: str = "List the files in a folder and its subfolders."
    args_schema: type[BaseModel] | None = _Folder
    idempotent: bool = True
    directory: str | Path | None = Field(
        default=None, description="The only folder to list, with its subfolders. It may be outside `base_dir`."
    )
    base_dir: str | Path | None = Field(
        default=None, description="The folder in which the model may choose; the working folder if not set."
    )
    max_files: PositiveInt = Field(default=1000, description="The most files that one call lists, the nearest first.")

    def __init__(self, directory: str | Path | None = None, **given: Any) -> None:
        if directory is not None:
            given["directory"] = directory
        super().__init__(**given)
        if self.directory:
            self.description += f" Leave out directory to list {self.directory}."

    def _run(self, directory: str | None = None) -> str:
        asked = directory or os.fspath(self.directory or ".")
        try:
            top, asked = self._locate(asked)
            if not top.is_dir():
                raise ToolError(f"There is no folder {asked!r}.")
            visible = (name for name, path in files_in(top) if not is_store_file(path) and is_in_scope(path))
            names = list(islice(visible, self.max_files + 1))
        except (OSError, ValueError, RuntimeError) as error:  # the last two: a NUL in the path, a loop of links
            raise ToolError(f"Cannot list {asked!r}: {cause_of(error)}.") from None
        if not names:
            return f"There are no files in {asked!r}."
        lines = [f"- {printable(Path(asked, name).as_posix())}" for name in sorted(names[: self.max_files])]
        if len(names) > self.max_files:
            lines.append(f"[Only {self.max_files:,} files are listed. Ask for a subfolder to see more.]")
        return "\n".join(["File paths:", *lines])

    def _locate(self, asked: str) -> tuple[Path, str]:
        """The folder, and its path as FileReadTool would take it."""
        if not self.directory:
            return locate(self.base_dir, asked), asked
        base = folder_of(self.base_dir)
        own, whole = (Path(os.path.abspath(base / os.path.expanduser(each))) for each in (self.directory, asked))
        if whole.is_relative_to(own):  # else the model is counting from the owner's folder
            asked = os.fspath(whole.relative_to(own))
        return locate(own, asked), os.fspath(Path(self.directory, asked))
