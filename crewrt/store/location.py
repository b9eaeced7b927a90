"""Where the default store is: in the project's root. Releases up to 0.1.0 made one in each working folder."""

import os
import stat
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

FOLDER = ".crewrt"
DEFAULT = os.path.join(os.sep, FOLDER, "runs.db")
MARKERS = ("pyproject.toml", "setup.py", "requirements.txt", "crew.yaml", "crew.yml", "crew.jsonc", "crew.json", ".git")

_LIBRARIES = frozenset({"site-packages", "dist-packages", "node_modules", "__pycache__"})
_QUICK_SEARCH = 10_000  # names; a kickoff must not wait for a walk through a folder of data


class _Launch(NamedTuple):
    file: str
    folder: str


_launches: list[_Launch] = []


@contextmanager
def launched(file: str, folder: str) -> Iterator[None]:
    """Place the store as for a script at `file` that was started in `folder`. For a crew that a command loads."""
    _launches.append(_Launch(os.path.splitext(file)[0] + ".py", folder))
    try:
        yield
    finally:
        _launches.pop()


def default_store() -> str:
    return _place(*_launch())[0]


def earlier_stores(location: str, *, thorough: bool = False) -> tuple[str, ...]:
    """If `location` is the default store, the others in its project and the working folder's, which comes first.

    The search is made once, nearest folders first, and is cut short in a large project. A `thorough` one is neither.
    """
    if not location.endswith(DEFAULT):
        return ()
    script, here = _launch()
    default, is_project = _place(script, here)
    if location != default or not is_project:
        return ()
    if thorough:
        _search.cache_clear()
        return _search(location, here, sys.maxsize)
    return _search(location, here, _QUICK_SEARCH)


def store_in(folder: str | Path) -> str:
    return os.fspath(folder).rstrip(os.sep) + DEFAULT


def make_folder(folder: Path) -> None:
    """A store's folder, private to its owner. If it is crewrt's own, git ignores it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.name == FOLDER:
        (folder / ".gitignore").write_text("*\n")


@lru_cache(maxsize=256)
def project_root(folder: str) -> Path | None:
    """The nearest folder, at or above this one, that has a marker."""
    for candidate in (Path(folder), *Path(folder).parents):
        if _is_common_ground(candidate):
            return None
        if any(os.path.exists(candidate / marker) for marker in MARKERS):
            return candidate
    return None


def is_library(file: str) -> bool:
    """Whether a file is installed code, such as a server or a test runner, and so in no project of the user's."""
    path = Path(file)
    homes = (Path(os.__file__).parent, Path(__file__).parents[1])
    return path.suffix != ".py" or not _LIBRARIES.isdisjoint(path.parts) or any(map(path.is_relative_to, homes))


@lru_cache(maxsize=256)
def has_namesake(store: str, file: str) -> bool:
    """Whether the store's folder has a script of its own with the name of `file`."""
    other = store.removesuffix(DEFAULT) + os.sep + os.path.basename(file)
    return os.path.isfile(other) and os.path.realpath(other) != os.path.realpath(file)


def _launch() -> _Launch:
    if _launches:
        return _launches[-1]
    return _Launch(getattr(sys.modules.get("__main__"), "__file__", None) or "", os.getcwd())


@lru_cache(maxsize=256)
def _place(script: str, here: str) -> tuple[str, bool]:
    """The default store, and whether it is a project's."""
    root = project_root(here)
    if not is_library(script):
        folder = Path(os.path.realpath(script)).parent
        if root is None and Path(here).is_relative_to(folder) and not _is_common_ground(folder):
            root = folder
        root = project_root(str(folder)) or root
    if root is None:
        return store_in(here), False
    if os.path.isdir(root / FOLDER):
        is_usable = os.access(root / FOLDER, os.W_OK)
    else:
        # A store on another device is on a container's volume, which outlasts the image that has the code.
        on_volume = os.path.exists(store_in(here)) and os.stat(here).st_dev != root.stat().st_dev
        is_usable = os.access(root, os.W_OK) and not on_volume
    if is_usable:
        return store_in(root), True
    return store_in(here), False


def _is_common_ground(folder: Path) -> bool:
    """A home folder may be a git repository, and anyone can put a marker in /tmp. Neither is a project."""
    if folder == folder.parent or str(folder) == os.path.realpath(os.path.expanduser("~")):
        return True
    try:
        return bool(folder.stat().st_mode & stat.S_ISVTX)
    except OSError:
        return True


@lru_cache(maxsize=256)
def _search(location: str, here: str, most: int) -> tuple[str, ...]:
    folders, waiting = [here], deque([location.removesuffix(DEFAULT)])
    root = waiting[0]
    while waiting and most > 0:
        folder = waiting.popleft()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for _, entry in zip(range(most), listing, strict=False)}
        except OSError:
            continue
        most -= len(entries)
        if folder != root and any(marker in entries for marker in (*MARKERS, "pyvenv.cfg")):
            continue  # another project, or an environment
        if FOLDER in entries:
            folders.append(folder)
        for name, entry in sorted(entries.items()):
            if not name.startswith(".") and name not in _LIBRARIES and entry.is_dir(follow_symlinks=False):
                waiting.append(entry.path)
    stores = dict.fromkeys(map(store_in, folders))
    return tuple(store for store in stores if store != location and os.access(os.path.dirname(store), os.W_OK))
