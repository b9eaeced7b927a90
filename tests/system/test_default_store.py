"""The default store is the project's, wherever a program is started."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit import ROOT, run_python

JOB = """
import sys
from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM

llm = ScriptedLLM("The kestrel nests here.")
crew = Crew(tasks=[Task(description="Find the kestrel.", agent=Agent(role="Guide", llm=llm))], memory=True)
if sys.argv[1] == "forget":
    crew.forget("ada")
else:
    crew.kickoff(run_id=sys.argv[1], memory_scope="ada")
    print("recalled" if "nests" in "".join(llm.prompts) else "ran" if llm.prompts else "stored")
"""


@pytest.fixture(autouse=True)
def shop(isolated):
    for folder in ("home/.git", "home/notes", "repo/.git", "repo/shop/jobs", "repo/shop/web"):
        Path(folder).mkdir(parents=True)
    Path("repo/shop/pyproject.toml").touch()
    Path("repo/shop/job.py").write_text(JOB)


def job(folder, argument, script="repo/shop/job.py", **env):
    env = {**os.environ, "PYTHONPATH": str(ROOT), "HOME": os.path.abspath("home"), **env}
    command = [sys.executable, os.path.abspath(script), argument]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True).stdout.strip()


def stores():
    return sorted(str(path.parents[1]) for path in Path().rglob("runs.db"))


def test_a_named_job_runs_once_from_any_folder():
    assert [job(folder, "j") for folder in ("repo/shop/jobs", "repo/shop", "home")] == ["ran", "stored", "stored"]
    assert stores() == ["repo/shop"]


def test_a_home_folder_that_is_a_repository_is_no_project():
    Path("home/notes/job.py").write_text(JOB)
    job("home/notes", "j", "home/notes/job.py")
    assert stores() == ["home/notes"]


def test_a_store_in_a_subfolder_is_still_used_and_forgotten():
    job("repo/shop/jobs", "j", CREWRT_STORE=".crewrt/runs.db")
    assert [job(folder, "j") for folder in ("repo/shop", "repo/shop/jobs", "repo/shop/web")] == ["stored"] * 3
    assert job("repo/shop/web", "k") == "recalled"
    job("repo/shop/web", "forget")
    assert not [path for path in Path().rglob("*.db*") if path.is_file() and b"kestrel" in path.read_bytes()]


def test_scripts_of_one_name_in_two_folders_share_no_memory():
    for folder in ("jobs", "web"):
        Path(f"repo/shop/{folder}/main.py").write_text(JOB)
        assert job("repo/shop", folder, f"repo/shop/{folder}/main.py") == "ran"


def test_an_unnamed_crew_keeps_its_memories_when_its_text_is_edited():
    job("repo/shop", "j")
    Path("repo/shop/job.py").write_text("\n\n" + JOB.replace("Find the kestrel.", "Where is that kestrel now?"))
    assert job("repo/shop", "k") == "recalled"


@pytest.mark.parametrize("moment", ["start", "import", "first run"])
def test_kickoffs_work_whenever_gevent_patches(moment):
    pytest.importorskip("gevent")
    code = """
        import time, warnings
        warnings.simplefilter("ignore")
        from gevent import joinall, monkey, spawn

        def patch(moment):
            if moment == sys.argv[1]:
                monkey.patch_all()

        patch("start")
        from tests.kit import Stage
        crew = Stage().crew("A", task_callback=lambda output: time.sleep(0.01))
        patch("import")
        if sys.argv[1] == "first run":
            crew.kickoff()
        patch("first run")
        print(*[request.get() for request in joinall([spawn(crew.kickoff) for _ in range(8)])])
    """
    assert run_python(code, moment, timeout=20).stdout.split() == ["out-A"] * 8


def test_an_unnamed_crew_keeps_its_memories_when_an_f_string_in_its_script_changes():
    Path("repo/shop/job.py").write_text(JOB.replace('"Find the kestrel."', 'f"Find the kestrel on {sys.argv[1]}."'))
    assert [job("repo/shop", day) for day in ("Monday", "Tuesday")] == ["ran", "recalled"]
