import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.server import serve
from tests.kit import ROOT

DEMO = ROOT / "examples" / "demo.yaml"


def test_a_new_project_passes_its_test_with_no_key(crewrt):
    assert crewrt("new", "my crew: #1").code == 0
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    tested = subprocess.run([sys.executable, "-m", "pytest"], cwd="my crew: #1", env=environment, capture_output=True)
    assert b"1 passed" in tested.stdout
    assert ".env" in Path("my crew: #1/.gitignore").read_text().split()


def test_without_the_local_extra_new_prints_a_command_for_the_users_own_model(crewrt, monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    monkeypatch.setenv("MODEL", "openai/mine")
    assert "run --model openai/mine" in crewrt("new", "fresh").out


def test_new_overwrites_nothing(crewrt):
    Path("mine").mkdir()
    Path("mine/crew.yaml").write_text("mine")
    assert crewrt("new", "mine").code == 2
    assert [file.read_text() for file in Path("mine").iterdir()] == ["mine"]


def test_the_demo_takes_another_model(crewrt, monkeypatch):
    with serve() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url())
        assert crewrt("run", DEMO, "--model", "openai/other", "--store", "memory").code == 0
        requests = server.stats().latest
    assert [(request["model"], "stop" in request) for request in requests] == [("other", False)] * 3


@pytest.mark.parametrize("target", [DEMO, "fresh"], ids=["demo", "new"])
def test_the_tiny_model_writes_whole_sentences_on_the_topic(crewrt, target):
    pytest.importorskip("mistralrs")
    hub = pytest.importorskip("huggingface_hub")
    if not hub.try_to_load_from_cache("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors"):
        pytest.skip("the model is not downloaded: run examples/demo.yaml once")
    crewrt("new", "fresh")
    result = crewrt("run", target, "--json", "--store", "memory").json
    assert "bees" in result["raw"].lower()
    assert all(output["raw"].strip().endswith((".", "?")) for output in result["tasks_output"])


def test_migrate_previews_then_rewrites_and_lists_what_is_left(crewrt):
    Path("old").mkdir()
    script = Path("old/main.py")
    script.write_text(before := "from crewai import Agent\nfrom crewai.training import Trainer\nTrainer(Agent)\n")
    preview = crewrt("migrate", "old", "--diff")
    assert "+from crewrt import Agent" in preview.out
    assert "main.py:2" in preview.err
    assert script.read_text() == before
    done = crewrt("migrate", "old")
    assert done.code == 0
    assert "main.py:2" in done.out
    assert script.read_text().startswith("from crewrt import Agent")
    assert crewrt("migrate", "missing").code == 2


def test_a_python_project_runs_in_its_own_folder_and_is_recorded_here(crewrt, project):
    project.write('crew = Crew(tasks=[task("a", Path("brief.txt").read_text(), output_file="a.txt")])')
    Path("far").mkdir()
    Path(project.file).rename("far/crew.py")
    Path("far/brief.txt").write_text("on {doc}")
    Path("doc.txt").write_text("a document")
    done = crewrt("run", "far", "--file", "doc=doc.txt", "--run-id", "r")
    assert (done.out.strip(), Path("far/a.txt").read_text()) == ("ON DOC", "ON DOC")
    assert [run["id"] for run in crewrt("runs", "--json").json] == ["r"]
