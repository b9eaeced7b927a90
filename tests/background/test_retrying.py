"""A Runner tries a run again after an outage."""

import asyncio

import pytest

from crewrt import Runner
from crewrt.errors import DefinitionError, ModelError, RemoteError, RunCancelledError, StoreError
from crewrt.report import read_run
from tests.background.contract import recorded_events
from tests.kit import Stage, raws

pytestmark = pytest.mark.usefixtures("store")

DOWN = ModelError("Down", status=503, retryable=True)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("crewrt.runner.retrying.FIRST_WAIT", 0.001)
    monkeypatch.setattr("crewrt.runner.dispatcher.POLL_SECONDS", 0.01)


def crew_of(stage):
    return stage.crew("A", stage.task("B", agent=stage.agent(max_retry_limit=0)), name="outage")


async def until_tried(crew, run_id):
    while not (report := await read_run(crew.run_store, run_id)).kickoffs or report.status != "queued":
        await asyncio.sleep(0.01)


async def test_a_run_goes_on_after_an_outage_and_nobody_sees_it_fail():
    stage = Stage(B=[DOWN, DOWN, "up"])
    async with Runner(crew := crew_of(stage), retries=9) as runner:
        run = await runner.asubmit()
        heard = [event.type for event in await recorded_events(run)]
        assert raws(await run.aresult()) == ["out-A", "up"] and stage.count("A") == 1
    assert heard[-1] == "crew_kickoff_completed" and "crew_kickoff_failed" not in heard
    report = await read_run(crew.run_store, run.run_id)
    assert [kickoff.status for kickoff in report.kickoffs] == ["failed", "failed", "completed"]
    assert await crew.run_store.signals.of(run.run_id) == []


@pytest.mark.parametrize("error", [ConnectionError("Down"), TimeoutError(), StoreError("Down")])
async def test_an_outage_outside_the_model_counts_too(error):
    errors = [error]

    def deps(run):
        if errors:
            raise errors.pop()

    async with Runner(crew_of(Stage()), deps=deps, retries=9) as runner:
        assert (await (await runner.asubmit()).aresult()).raw == "out-B"


@pytest.mark.parametrize("retries", [0, 2])
async def test_the_tries_run_out_and_submitting_again_gives_as_many(retries):
    stage = Stage(B=DOWN)
    async with Runner(crew_of(stage), retries=retries) as runner:
        for submissions in (1, 2):
            with pytest.raises(ModelError, match="Down"):
                await (await runner.asubmit(run_id="r")).aresult()
            assert stage.count("B") == submissions * (retries + 1)


@pytest.mark.parametrize("error", [ModelError("No such model", status=404), ValueError("A bug")])
async def test_any_other_error_is_not_tried_again(error):
    stage = Stage(B=error)
    async with Runner(crew_of(stage), retries=9) as runner:
        with pytest.raises((ModelError, RemoteError)):
            await (await runner.asubmit()).aresult()
    assert stage.count("B") == 1


async def test_another_runner_keeps_to_the_wait_and_the_run_can_be_cancelled(monkeypatch):
    monkeypatch.setattr("crewrt.runner.retrying.FIRST_WAIT", 3600)
    stage = Stage(B=[DOWN, "up"])
    async with Runner(crew := crew_of(stage), retries=9) as runner:
        await runner.asubmit(run_id="r")
        await until_tried(crew, "r")
    async with Runner(crew, concurrency=1, retries=9) as other:
        await (await other.asubmit(run_id="later")).aresult()
        run = other.run("r")
        assert await run.astatus() == "queued" and stage.count("B") == 2
        await run.acancel()
        with pytest.raises(RunCancelledError):
            await run.aresult()


def test_retries_must_be_a_count():
    with pytest.raises(DefinitionError, match="retries must be 0 or more"):
        Runner(crew_of(Stage()), retries=-1)
