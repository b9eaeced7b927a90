"""Where runs are recorded."""

import os
import re
from pathlib import Path

from crewrt.errors import DefinitionError
from crewrt.store.base import Claim, Entry, RunRecord, Status, Store
from crewrt.store.location import DEFAULT, default_store

__all__ = ["Claim", "Entry", "RunRecord", "Status", "Store", "locate", "open_store"]

_open: dict[str, Store] = {}


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def locate(setting: str | Path | Store | None = None) -> str:
    """Where `setting`, else CREWRT_STORE, points: "memory", an absolute path or a Postgres URL.

    A URL comes back as a `PostgresUrl`, which shows no password but can still be opened.
    """
    if isinstance(setting, Store):
        return setting.location
    if not (setting := setting or os.environ.get("CREWRT_STORE")):
        return default_store()
    text = os.fspath(setting)
    if text in ("memory", ":memory:"):
        return "memory"
    if is_postgres(text.lstrip()):
        from crewrt.store.postgres_url import PostgresUrl

        return text if isinstance(text, PostgresUrl) else PostgresUrl(text.strip())
    if text in _open:  # it has been checked, and is absolute
        return text
    if re.search(r"^postgres(ql)?:|(^|\s)(password|dbname)\s*=", text):  # it must not become the name of a file
        raise DefinitionError("Give a Postgres store as text in this form: postgresql://user:password@host/database.")
    if "://" in text:
        scheme = text.partition("://")[0]
        raise DefinitionError(f"A store is a file path, 'memory' or a postgresql:// URL, not a {scheme}:// URL.")
    return os.path.abspath(os.path.expanduser(text))


def open_store(setting: str | Path | Store | None = None) -> Store:
    """The process's one store for that place. Nothing is opened until it is used."""
    if isinstance(setting, Store):
        return setting
    location = locate(setting)
    return _open.get(location) or _open.setdefault(location, _build(location))


def _build(location: str) -> Store:
    if location == "memory":
        from crewrt.store.in_memory import MemoryStore

        return MemoryStore()
    if is_postgres(location):
        from crewrt.store.postgres import PostgresStore

        return PostgresStore(location)
    if location.endswith(DEFAULT):
        from crewrt.store.project import ProjectStore

        return ProjectStore(Path(location), open_store)
    from crewrt.store.sqlite import SqliteStore

    return SqliteStore(Path(location))
