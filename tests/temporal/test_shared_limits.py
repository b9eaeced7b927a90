"""Two worker processes under one rate limit, on the real clock."""

from pathlib import Path

from crewrt.temporal import Remote
from tests.temporal import limited

EACH = 7  # under the limit for one worker, and over it for the two


def test_two_workers_share_the_limits_on_requests_and_tokens(store, start, name, monkeypatch):
    monkeypatch.setenv("DRILL", name)
    for _ in range(2):
        start("worker", "tests.temporal.limited:crew", "--concurrency", EACH, until="Working on")
    Remote(limited.crew()).submit_for_each([{"order": order} for order in range(2 * EACH)]).results()
    requests = [line.split() for line in Path("requests.log").read_text().splitlines()]
    for model in ("rpm", "tpm"):
        assert len({pid for kind, pid, _ in requests if kind == model}) == 2
        times = sorted(float(at) for kind, _, at in requests if kind == model)
        assert len(times) == 2 * EACH
        assert max(sum(at <= other < at + 59 for other in times) for at in times) <= limited.A_MINUTE
