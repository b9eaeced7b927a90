"""Keeping the paths that a model chose inside one folder, and away from its private files."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from crewrt.errors import ToolError
from crewrt.tools.builtin.credentials import credentials_error, is_named_as_credentials

_GENERATED = frozenset({"__pycache__", "node_modules", "site-packages"})


def folder_of(base_dir: str | Path | None) -> Path:
    return Path(os.path.abspath(os.path.expanduser(base_dir or ".")))


def locate(base_dir: str | Path | None, asked: str, verb: str = "read") -> Path:
    """The real path of `asked`, if the tool may touch it."""
    folder = folder_of(base_dir)
    path = Path(os.path.abspath(folder / asked))
    if base_dir is None and folder == folder.parent:  # as in many containers
        raise ToolError("The working folder is the whole disk, so the tool's owner must set base_dir.")
    # The path as written is checked first, so that nothing outside the folder is even looked at.
    root = folder.resolve()
    _check(path, folder if path.is_relative_to(folder) else root, asked, verb)
    _check(path := path.resolve(), root, asked, verb)
    return path


def _check(path: Path, folder: Path, asked: str, verb: str) -> None:
    if not path.is_relative_to(folder):
        raise ToolError(f"{asked!r} is outside the folder that this tool may {verb}.")
    if path.suffix.lower() == ".env" or any(part.startswith(".") for part in path.relative_to(folder).parts):
        raise ToolError(f"{asked!r} is a hidden or settings file, which this tool may not {verb}.")
    if is_named_as_credentials(path):
        raise credentials_error(asked, verb)


def files_in(top: Path) -> Iterator[tuple[str, Path]]:
    """The name from `top` and the real path of each file beneath it that `locate` allows, the nearest first.

    Installed packages are passed over, and so are links to folders, which could lead in a circle.
    """
    waiting = deque([("", top)])
    while waiting:
        prefix, folder = waiting.popleft()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            if folder == top:
                raise
            continue
        if folder != top and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _GENERATED:
                continue
            name, path = prefix + entry.name, folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                waiting.append((f"{name}/", path))
            elif entry.is_symlink():
                try:
                    if (target := locate(top, name)).is_file():
                        yield name, target
                except (ToolError, OSError, RuntimeError):
                    continue
            elif entry.is_file() and path.suffix.lower() != ".env" and not is_named_as_credentials(path):
                yield name, path


def cause_of(error: Exception) -> str:
    """Why a file could not be used, without its full path."""
    return str(getattr(error, "strerror", None) or error)
