import pytest

from tests.browser import browser  # noqa: F401
from tests.serve.kit import Command
from tests.serve.pages import visit  # noqa: F401
from tests.store.databases import database, own_server  # noqa: F401


@pytest.fixture(autouse=True)
def own_store(isolated, monkeypatch, tmp_path):
    monkeypatch.setattr("crewrt.store._open", {})
    monkeypatch.setenv("CREWRT_STORE", str(tmp_path / "runs.db"))
    monkeypatch.delenv("CREWRT_TOKEN", raising=False)


@pytest.fixture(params=["sqlite", "postgres"])
def shared_store(request, own_store, monkeypatch):
    """The test runs on each store that processes can share."""
    if request.param == "postgres":
        monkeypatch.setenv("CREWRT_STORE", request.getfixturevalue("database"))


@pytest.fixture
def command(tmp_path):
    started = []

    def start(*words):
        started.append(Command(tmp_path / f"output-{len(started)}", words))
        return started[-1]

    yield start
    for each in started:
        with each.process:
            each.process.kill()
