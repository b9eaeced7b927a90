"""Two worker processes, 200 runs, and something goes wrong in the middle."""

import signal
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from crewrt.temporal import Remote
from tests.store.databases import query
from tests.store.servers import wait_until
from tests.temporal import drill

RUNS, CALLS_A_RUN, CONCURRENCY = 200, 4, 25
Call = namedtuple("Call", "pid order place key")

RECORDED = """SELECT id, place FROM crewrt.runs JOIN crewrt.entries ON run = number
    WHERE convert_from(data, 'UTF8')::json ->> 'kind' IN ('reply', 'tool')
    AND convert_from(data, 'UTF8')::json ->> 'end' IS NOT NULL"""


def calls():
    lines = Path("calls.log").read_text().splitlines() if Path("calls.log").exists() else []
    return [Call(int(pid), int(order), place, key) for pid, order, place, key in map(str.split, lines)]


class Drill:
    def __init__(self, url, start):
        self.url, self.remote = url, Remote(drill.crew())
        self.batch = self.remote.submit_for_each([{"order": order} for order in range(RUNS)])
        self.orders = {run.run_id: order for order, run in enumerate(self.batch.runs)}
        self.victim, self.other = (
            start("worker", "tests.temporal.drill:crew", "--concurrency", CONCURRENCY) for _ in range(2)
        )
        wait_until(self._both_busy, "both workers to be in mid-run")

    def _both_busy(self):
        assert self.victim.poll() is None and self.other.poll() is None, self.victim.log.read_text()
        made = Counter(call.pid for call in calls())
        return min(made[self.victim.pid], made[self.other.pid]) >= 2 * CONCURRENCY

    def recorded(self):
        return {(self.orders[run_id], place) for run_id, place in query(self.url, RECORDED)}

    def finish(self):
        """Check every result, and give the calls that were made more than once."""
        receipts = [result.pydantic for result in self.batch.results()]
        assert receipts == [drill.Receipt(order=order, charged=f"charged-{order * 7}") for order in range(RUNS)]
        assert len({call.key for call in calls() if call.key != "-"}) == RUNS  # each order is charged under one key
        made = Counter((call.order, call.place) for call in calls())
        assert len(made) == RUNS * CALLS_A_RUN
        return {call for call, times in made.items() if times > 1}

    def moved(self):
        """The orders that both workers worked on."""
        by = [{call.order for call in calls() if call.pid == worker.pid} for worker in (self.victim, self.other)]
        return by[0] & by[1]


@pytest.fixture(autouse=True)
def named(name, monkeypatch):
    monkeypatch.setenv("DRILL", name)


def test_a_worker_is_killed_and_never_comes_back(store, start):
    run = Drill(store, start)
    run.victim.kill()
    run.victim.wait()
    recorded = run.recorded()
    repeated = run.finish()
    assert not repeated & recorded and len(repeated) <= CONCURRENCY
    assert {order for order, _ in recorded} & run.moved()


def test_a_worker_is_frozen_and_later_continued(store, start):
    run = Drill(store, start)
    run.victim.send_signal(signal.SIGSTOP)
    recorded = run.recorded()
    repeated = run.finish()
    assert not repeated & recorded and len(repeated) <= CONCURRENCY
    assert {order for order, _ in recorded} & run.moved()

    everything = "SELECT id, status, place, data FROM crewrt.runs JOIN crewrt.entries ON run = number ORDER BY 1, 3"
    before, made = query(store, everything), len(calls())
    run.other.kill()
    run.victim.send_signal(signal.SIGCONT)
    later = run.remote.submit({"order": RUNS})
    assert later.result().pydantic.order == RUNS  # it is a useful worker again
    run.victim.terminate()
    assert run.victim.wait() == 0
    assert [row for row in query(store, everything) if row[0] != later.run_id] == before
    # The signal may have come in the few instructions between one run's check of its lease and its tool.
    assert len([call for call in calls()[made:] if call.order != RUNS and call.key != "-"]) <= 1


def test_postgres_crashes_and_is_restarted(own_server, start, monkeypatch):
    monkeypatch.setenv("CREWRT_STORE", own_server.url)
    run = Drill(own_server.url, start)
    own_server.crash()
    assert len(calls()) < RUNS * CALLS_A_RUN
    own_server.start()
    assert run.finish() == set()


def test_a_worker_that_is_told_to_stop_hands_its_runs_back_and_nothing_is_paid_twice(store, start):
    run = Drill(store, start)
    run.victim.terminate()
    assert run.victim.wait() == 0
    assert run.finish() == set()
    assert run.moved() and "Traceback" not in run.victim.log.read_text()
