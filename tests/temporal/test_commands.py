"""The commands, as processes."""

import json
import os
import pty
import re
import signal
from pathlib import Path

import pytest

from tests.store.servers import PASSWORD

CREW, APPROVED = "tests.temporal.drill:crew", "tests.temporal.drill:approved"


@pytest.fixture(autouse=True)
def named(name, monkeypatch):
    monkeypatch.setenv("DRILL", name)


def finish(process, code=0):
    stdout = process.communicate(timeout=60)[0]
    assert process.returncode == code, process.log.read_text()
    assert PASSWORD not in stdout + process.log.read_text()
    return stdout


def test_a_run_is_submitted_followed_and_answered_and_the_password_never_shows(database, start):
    where = ("--store", database)
    master, terminal = pty.openpty()  # a worker that has a terminal must not ask there
    worker = start("worker", APPROVED, *where, until="Working on", stdin=terminal)
    run_id = finish(start("submit", APPROVED, "-i", "order=6", *where)).strip()
    follower = start("follow", run_id, "--json", *where, until="answer with")
    [reply] = re.findall(r"\w+=yes", follower.log.read_text())
    assert "calls charge" in follower.log.read_text()
    finish(start("answer", run_id, "nope=yes", *where), 2)
    finish(start("answer", run_id, reply, *where))
    result = json.loads(finish(follower))
    assert (result["status"], result["json_dict"]) == ("completed", {"order": 6, "charged": "charged-42"})
    worker.terminate()
    finish(worker)
    os.close(master)
    os.close(terminal)


def test_stopping_the_wait_leaves_the_run_and_cancel_stops_it(store, start, name):
    start("worker", APPROVED)
    waiting = start("submit", APPROVED, "-i", "order=1", "--run-id", name, "--wait", until="answer with")
    waiting.send_signal(signal.SIGTERM)
    finish(waiting, 143)
    assert f"cancel {name}" in waiting.log.read_text()
    finish(start("cancel", name))
    assert json.loads(finish(start("follow", name, "--json"), 1))["status"] == "cancelled"


def test_a_batch_is_submitted_and_its_results_collected_later_once(store, start):
    Path("rows.csv").write_text("Order\n1\n2\n2\n")
    submitted = json.loads(finish(start("submit", CREW, "--batch", "rows.csv", "--json")))
    start("worker", CREW)
    collect = ("submit", CREW, "--batch", "rows.csv", "--out", "results.jsonl", "--json")
    assert json.loads(finish(start(*collect, "--batch-id", submitted["batch_id"])))["completed"] == 3
    assert json.loads(finish(start(*collect)))["completed"] == 3
    results = sorted(map(json.loads, Path("results.jsonl").read_text().splitlines()), key=lambda row: row["line"])
    assert [row["run_id"] for row in results] == submitted["run_ids"]
    assert [row["pydantic"]["charged"] for row in results] == ["charged-7", "charged-14", "charged-14"]
    assert len(Path("calls.log").read_text().splitlines()) == 3 * 4


def test_a_worker_refuses_the_default_store(start):
    worker = start("worker", CREW)
    finish(worker, 2)
    assert "--one-machine" in worker.log.read_text()


def test_a_batch_that_is_waited_for_says_how_to_answer_its_paused_rows(store, start):
    Path("rows.csv").write_text("Order\n1\n")
    start("worker", APPROVED)
    waiting = start("submit", APPROVED, "--batch", "rows.csv", "--out", "results.jsonl", until="=yes")
    finish(start(*re.search(r"answer \S+ \w+=yes$", waiting.log.read_text(), re.MULTILINE)[0].split()))
    finish(waiting)
    assert json.loads(Path("results.jsonl").read_text())["pydantic"]["charged"] == "charged-7"


def test_a_worker_runs_a_project_in_its_folder_on_numbers_as_they_were_typed(store, start, name):
    Path("shop").mkdir()
    Path("shop/terms.txt").write_text("No refunds.")
    Path("shop/crew.py").write_text(
        "from crewrt import *\nfrom crewrt.testing import ScriptedLLM, prompt_of\n"
        "task = Task(description='Version {version}.', agent=Agent(role='Echo', llm=ScriptedLLM(prompt_of)))\n"
        f"crew = Crew(name={name!r}, tasks=[task], knowledge_sources=[TextFileKnowledgeSource(file_paths='terms.txt')])"
    )
    Path("rows.jsonl").write_text('{"version": 1.10}')
    start("worker", "shop")
    finish(start("submit", "shop", "--batch", "rows.jsonl", "--out", "results.jsonl"))
    raw = json.loads(Path("results.jsonl").read_text())["raw"]
    assert "Version 1.10." in raw
    assert "No refunds." in raw
