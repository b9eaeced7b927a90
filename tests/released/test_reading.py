"""Runs that a release stored are reported as that release reported them."""

import asyncio

from crewrt.report import read_run, render_html
from tests.released import views


def test_every_run_has_the_report_that_it_had(stored):
    run_ids = stored.expected["runs"]["ids"]
    assert views.run_ids() == run_ids
    for run_id in run_ids:
        assert views.of_run(run_id) == stored.expected["reports"][run_id], run_id


def test_every_run_has_a_page(stored):
    for run_id in stored.expected["runs"]["ids"]:
        page = render_html(asyncio.run(read_run(None, run_id)))
        assert run_id in page
        for task in stored.expected["reports"][run_id]["tasks"]:
            if task["output"] and task["output"].startswith("out-"):
                assert task["output"] in page, run_id


def test_every_run_is_shown_with_its_state_tasks_and_questions(stored, crewrt):
    for run_id in stored.expected["runs"]["ids"]:
        report, shown = stored.expected["reports"][run_id], crewrt("show", run_id)
        state = "died" if report["status"] == "running" else report["status"]
        assert shown.code == 0, shown.err
        for word in (run_id, state, *(part["id"] for part in report["tasks"] + report["questions"])):
            assert word in shown.out, run_id
