import os
from itertools import count

import pytest

from crewrt.llm import base
from crewrt.testing import recorded
from tests.cli.conftest import crewrt  # noqa: F401
from tests.llm.conftest import fresh, server  # noqa: F401


@pytest.fixture(autouse=True)
def usual_mode(monkeypatch):
    monkeypatch.delenv("CREWRT_RECORD", raising=False)


@pytest.fixture
def new_store(monkeypatch):
    """Moves to an empty store, as on another machine."""
    numbers = count()
    return lambda: monkeypatch.setenv("CREWRT_STORE", os.path.abspath(f"elsewhere-{next(numbers)}.db"))


@pytest.fixture
def twice(monkeypatch, new_store):
    """Records `work`, plays it in an empty store with every model out of reach, and gives both results."""

    def both(work):
        with recorded("tape.json"):
            first = work()
        return first, play(work)

    def play(work):
        new_store()
        with monkeypatch.context() as patch, recorded("tape.json"):
            patch.setattr(base, "send_in_turn", None)
            patch.setattr("crewrt.testing.recorder.send_in_turn", None)
            return work()

    both.play = play
    return both
