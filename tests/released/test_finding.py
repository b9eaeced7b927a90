"""Runs that a release stored are found and counted."""

import pytest

from crewrt.report import read_run
from crewrt.runs import find_runs, spending


async def test_every_run_is_found_by_its_metadata(stored):
    reports = [await read_run(None, run_id) for run_id in stored.expected["runs"]["ids"]]
    tagged = [report for report in reports if report.metadata]
    assert tagged
    for report in tagged:
        assert report.record.id in [run.id for run in await find_runs(metadata=report.metadata, limit=999)]


async def test_every_run_is_counted_as_its_report_counts_it(stored):
    by_day = await spending()
    reports = {run_id: await read_run(None, run_id) for run_id in stored.expected["runs"]["ids"]}
    expected = {run_id: (report.spend.usage.total_tokens, report.spend.cost) for run_id, report in reports.items()}
    assert {run.id: (run.tokens, pytest.approx(run.cost)) for run in await find_runs(limit=999)} == expected
    assert sum(total.tokens for total in by_day) == sum(tokens for tokens, _ in expected.values()) > 0
