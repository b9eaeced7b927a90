"""A crew's runs are recorded in its own project, wherever the command is typed."""

from pathlib import Path

import pytest

from tests.cli.conftest import Project


@pytest.fixture
def shop(tmp_path, monkeypatch):
    for folder in ("shop", "desk", "home"):
        Path(folder).mkdir()
        Path(folder, "pyproject.toml").touch()
    monkeypatch.chdir("desk")
    return Project(tmp_path / "shop")


@pytest.mark.parametrize("target", ["../shop", "../shop/team.py", "../shop/team.py:crew"])
def test_a_named_job_runs_once_from_any_project(crewrt, shop, monkeypatch, target):
    for folder in ("desk", "home", "shop"):
        monkeypatch.chdir(f"../{folder}")
        assert crewrt("run", target, "-i", "topic=bees", "--run-id", "j").out == "ESSAY ON BEES\n"
    assert len(shop.asked) == 2
    assert list(shop.folder.parent.rglob("runs.db")) == [shop.folder / ".crewrt/runs.db"]


@pytest.mark.parametrize("more", [[], ["--target", "../shop/team.py"]])
def test_the_run_is_listed_resumed_and_pruned_from_where_it_was_started(crewrt, shop, more):
    shop.break_on("essay")
    assert crewrt("run", "../shop", "-i", "topic=bees", "--run-id", "j").code == 1
    shop.mend()
    assert [run["id"] for run in crewrt("runs", "--json").json] == ["j"]
    assert crewrt("resume", "j", *more).code == 0 and len(shop.asked) == 2
    assert "completed" in crewrt("show").out
    assert crewrt("prune", "--all").out.startswith("Deleted 0 runs")
    assert crewrt("prune", "j").out.startswith("Deleted 1 run")


def test_a_job_that_an_earlier_release_recorded_in_the_working_folder_is_found(crewrt, shop):
    for more in (["--store", ".crewrt/runs.db"], []):
        assert crewrt("run", "../shop", "-i", "topic=bees", "--run-id", "j", *more).code == 0
    assert len(shop.asked) == 2
