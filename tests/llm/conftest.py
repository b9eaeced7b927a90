import os

import pytest

from crewrt.llm import failures, llm, sampling, sending, tool_support
from crewrt.llm.codecs import ollama
from crewrt.llm.providers import PROVIDERS
from tests.llm.provider import Provider


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    """No provider's variables, nothing learnt from an earlier server on the same port, and short waits."""
    for row in PROVIDERS.values():
        for name in f"{row.keys} {row.urls} AZURE_API_VERSION".split():
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(llm, "_rejected", {})
    monkeypatch.setattr(sampling, "_said", set())
    monkeypatch.setattr(tool_support, "_known", {})
    monkeypatch.setattr(ollama, "_windows", {})
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(sending, "FIRST_WAIT", 0.001)


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Provider() as provider:
        yield provider
