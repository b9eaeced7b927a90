"""Telling the project's own source from the files that a model makes."""

import hashlib
import os
import re
import sys
from pathlib import Path

from crewrt.store.location import project_root

RECEIPTS = ".crewrt-written"

_MODULE = re.compile(r".*\.(py|pyw|pyc|pyd|pth|so)")
_CODE = re.compile(
    r""".*\.(py[wcdi]?|pth|so|ipynb|toml|ya?ml|jsonc|ini|cfg|conf|lock|sh|bash|zsh|bat|ps1|sql|tf|j2|jinja2?|html?|s?css
        |[cm]?js|jsx|tsx?|vue|svelte|go|rs|java|kt|scala|swift|c|h|cc|cpp|hpp|cs|rb|php|pl|lua|r)
    | (requirements|constraints).*\.txt | (crew|package|package-lock|tsconfig)\.json
    | (gnu)?makefile | dockerfile.* | procfile | pipfile | justfile""",
    re.VERBOSE,
)
# What is run or installed merely for being in a project's root.
_PICKED_UP = re.compile(
    r"crew\.\w+|(pyproject|uv|pytest|tox|setup)\.(toml|ini|cfg)|.*\.lock|(requirements|constraints).*\.txt"
    r"|(gnu)?makefile|dockerfile.*|procfile|pipfile|justfile"
)
_SOURCE_FOLDERS = frozenset({"src", "config", "agents", "tools", "tests"})


def is_protected(path: Path) -> bool:
    """Whether writing this real path would change the project, and not just add to its output."""
    if "site-packages" in path.parts or any((folder / "pyvenv.cfg").exists() for folder in path.parents):
        return True
    name, roots = path.name.lower(), _roots()
    is_code, is_among_source = bool(_CODE.fullmatch(name)), _is_among_source(path, roots)
    if path.exists():
        return (is_code or is_among_source) and not _has_receipt(path)
    # A new module where Python looks for modules could stand in for any that a library tries to import.
    if _MODULE.fullmatch(name) and (path.parent in roots or name == "conftest.py"):
        return True
    if name.startswith("__init__.") and path.parent.parent in roots:
        return True
    return (is_code and is_among_source) or (path.parent in roots and bool(_PICKED_UP.fullmatch(name)))


def leave_receipt(path: Path, data: bytes) -> None:
    """Note that a model wrote this content, so that it may write the file again until someone else edits it."""
    if _CODE.fullmatch(path.name.lower()) or _is_among_source(path, _roots()):
        (path.parent / RECEIPTS).mkdir(exist_ok=True)
        (path.parent / RECEIPTS / path.name).write_bytes(hashlib.sha256(data).digest())


def _has_receipt(path: Path) -> bool:
    receipt = path.parent / RECEIPTS / path.name
    return receipt.exists() and receipt.read_bytes() == hashlib.sha256(path.read_bytes()).digest()


def _roots() -> set[Path]:
    """The folders from which the project is started or imported."""
    here = os.getcwd()
    return {Path(folder).resolve() for folder in (here, project_root(here) or here, *sys.path)}


def _is_among_source(path: Path, roots: set[Path]) -> bool:
    for folder in path.parents:
        if folder.parent in roots and (folder.name.lower() in _SOURCE_FOLDERS or (folder / "__init__.py").exists()):
            return True
        if folder in roots:  # what the project itself is kept in says nothing about its files
            return folder.name == "src" or (folder / "__init__.py").exists()
    return False
