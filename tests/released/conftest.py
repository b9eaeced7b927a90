import os
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest

from crewrt.runtime.agent import prompts
from tests.cli.conftest import crewrt  # noqa: F401
from tests.released import copies
from tests.store.databases import needed, query, stores_left_idle

RELEASES = sorted(path for path in copies.STORES.iterdir() if path.is_dir())


class Stored(NamedTuple):
    release: Path
    kind: str
    expected: dict


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def postgres_copy():
    """Gives a test function's copy of a release's dump.

    A database is slow to make, so the cases of one function share it. Each of them works on runs of its own.
    """
    server, names = needed("POSTGRES"), []

    @cache
    def copy_for(function, release):
        names.append(f"test_{os.urandom(6).hex()}")
        query(server, f"CREATE DATABASE {names[-1]}")
        return copies.copy_postgres(release, urlsplit(server)._replace(path=f"/{names[-1]}").geturl())

    with stores_left_idle():
        yield copy_for
    for name in names:
        query(server, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=copies.KINDS)
def stored(request, release, isolated, monkeypatch):
    """A copy of a release's store, which CREWRT_STORE names."""
    if request.param == "sqlite":
        store = copies.copy_sqlite(release)
    else:
        store = request.getfixturevalue("postgres_copy")(request.function, release)
    monkeypatch.setenv("CREWRT_STORE", store)
    return Stored(release, request.param, copies.expected(release, request.param))


@pytest.fixture(autouse=True)
def released_wording(monkeypatch):
    """New rejections are worded as in the release, since token counts follow their length. Stored ones need no help."""
    monkeypatch.setattr(prompts, "REJECTED_WORDING", 1)


@pytest.fixture(autouse=True)
def in_utc():
    """Prompts give a run's date in local time, and the stores are recorded in UTC."""
    reread = getattr(time, "tzset", lambda: None)
    with patch.dict(os.environ, TZ="UTC"):
        reread()
        yield
    reread()
