import pytest

from tests.store.databases import database  # noqa: F401


@pytest.fixture
def name():
    return "shop"


@pytest.fixture(params=["sqlite", "memory", "postgres"])
def store(request, monkeypatch, tmp_path):
    """Where every crew of the test is recorded."""
    location = "memory" if request.param == "memory" else str(tmp_path / "runs.db")
    if request.param == "postgres":
        location = request.getfixturevalue("database")
    monkeypatch.setattr("crewrt.store._open", {})
    monkeypatch.setenv("CREWRT_STORE", location)
    return location
