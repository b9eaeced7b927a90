"""Where a task's `output_file` may go, and writing it whole or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic_core import to_json

from crewrt.definitions.placeholders import PLACEHOLDER, fill
from crewrt.definitions.task import Task
from crewrt.errors import InputError, OutputFileError
from crewrt.log import logger
from crewrt.outputs import TaskOutput
from crewrt.run.run import Run
from crewrt.tools.file_scopes import is_in_scope, write_whole

MAX_NAME_BYTES = 255


def resolve(task: Task, texts: Mapping[str, str] | None) -> str:
    """The file's real path. It must stay in the folder that the template names before its first placeholder."""
    template, owner = os.path.expanduser(task.output_file or ""), f"Task {task.label}"
    filled = fill(template, texts, lambda: owner)
    if not filled.isprintable() or any(len(part.encode()) > MAX_NAME_BYTES for part in Path(filled).parts):
        raise InputError(f"{owner}: its output_file, {filled!r:.100}, is too long or holds a control character.")
    path = Path(filled).resolve()
    if filled != template:
        folder = Path(os.path.dirname(PLACEHOLDER.split(template)[0])).resolve()
        climbs = Path(filled).parts.count("..") > Path(template).parts.count("..")
        if climbs or not path.is_relative_to(folder):
            raise InputError(
                f"{owner}: these inputs turn output_file {template!r} into {filled!r}, which leaves its folder. "
                "Use values without '..' or a leading slash."
            )
    if path.is_dir() or not os.path.basename(filled):
        raise InputError(f"{owner}: its output_file, {filled!r}, is a folder. Name a file.")
    nearest = next(parent for parent in path.parents if parent.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise OutputFileError(f"{owner}: its output_file, {filled!r}, cannot be written in {nearest}.")
    if nearest != path.parent and not task.create_directory:
        raise InputError(f"{owner}: the folder of {filled!r} does not exist. Create it, or set create_directory=True.")
    return str(path)


def reserve(taken: dict[str, str], path: str, row: str) -> None:
    """Note that a row of a batch will write `path`."""
    if taken.setdefault(os.path.normcase(path), row) != row:
        raise InputError(
            f"Two rows of this batch would both write {path}. Put a placeholder in output_file that tells them apart."
        )


class OutputFiles:
    """One run's output files, and how it last saw each. Its methods block."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.seen: dict[str, tuple[int, int] | None] = {}

    def note(self, path: str) -> str:
        self.seen[path] = _version(path)
        return path

    def write(self, path: str, output: TaskOutput) -> None:
        """Replace the file in one step, and warn if it held someone else's result."""
        value = output.json_dict if output.pydantic is None else output.pydantic
        data = output.raw.encode() if value is None else to_json(value, indent=2)
        lost = None

        def look() -> None:
            nonlocal lost
            lost = self._loss(path)

        try:
            write_whole(Path(path), data, look=look)
        except OSError as error:
            raise OutputFileError(f"{path} could not be written: {error}. Mend that and resume the run.") from error
        self.note(path)
        if lost:
            logger().warning(
                f"Run {self.run.id!r} has replaced {path}, which {lost}. An earlier run's output is still in its "
                "record. To give each run a file of its own, put a placeholder in output_file."
            )

    def _loss(self, path: str) -> str | None:
        version = _version(path)
        if version is None:
            return None
        if not is_in_scope(Path(path)):
            return "did not belong to its memory_scope"
        return None if version == self.seen.get(path) else "had been written to since this run began"


def _version(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
