"""`crewrt runs`, choosing runs and adding up their spending."""

import pytest

from tests.store.test_finding import LARGE, MINI, crew


@pytest.fixture(autouse=True)
def recorded(crewrt):
    crew().kickoff(run_id="a", metadata={"team": "red", "n": 1}, memory_scope="ann")
    crew(model=LARGE).kickoff(run_id="b", metadata={"team": "blue"})
    crew("shop", "nobody/knows").kickoff(run_id="c", metadata={"team": "red"})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--target shop", "c"),
        ("--scope ann", "a"),
        ("--metadata team=red", "ca"),
        ("--metadata team=red --metadata n=1", "a"),
        ("--min-cost 0.001", "b"),
        ("--max-cost 0.001", "a"),
        ("--since 1h --until 2999-01-01", "cba"),
        ("--until 2020-01-01T12:00Z", ""),
    ],
)
def test_runs_are_chosen_by_the_options(crewrt, options, expected):
    assert [run["id"] for run in crewrt("runs", "--json", *options.split()).json] == list(expected)


def test_a_page_says_how_to_get_the_next(crewrt):
    mark = crewrt("runs", "-n", 2).err.split()[-1]
    assert mark == crewrt("runs", "-n", 2, "--json").json[-1]["cursor"]
    rest = crewrt("runs", "-n", 2, "--after", mark, "--costs")
    [_, row] = rest.out.splitlines()
    assert (row.split()[0], "1,000" in row, "$0.000" in row, rest.err) == ("a", True, True, "")


def test_spending_is_a_table_with_a_total_that_owns_up_to_unknown_prices(crewrt):
    shown = crewrt("runs", "--by", "metadata.team")
    assert [line.split()[:3] for line in shown.out.splitlines()] == [
        ["TEAM", "REQUESTS", "TOKENS"],
        ["blue", "1", "1,000"],
        ["red", "2", "2,000"],
        ["Total", "3", "3,000"],
    ]
    assert "1 request of unknown price" in shown.err
    assert [row["key"] for row in crewrt("runs", "--by", "model", "--crew", "desk", "--json").json] == [LARGE, MINI]


@pytest.mark.parametrize(
    "options", ["--since soon", "--by team", "--after x", "--metadata team", "--since 2026-03-01 --until 2026-03-01"]
)
def test_a_bad_option_is_refused(crewrt, options):
    refused = crewrt("runs", *options.split())
    assert (refused.code, refused.out) == (2, "")
    assert options.split()[1] in refused.err
