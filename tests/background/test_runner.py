"""Runs in the background of this process."""

import asyncio
from contextvars import ContextVar

import pytest

from crewrt import Runner, ask, events
from crewrt.errors import DefinitionError, InputError, QueueFullError, RemoteError, RunCancelledError, RunNotFoundError
from crewrt.flow import flow
from crewrt.store import RunRecord
from crewrt.testing import prompt_of
from tests.background.contract import Contract, paused, recorded_events, refunding
from tests.kit import Hold, Stage, meeting, raws, recorder

pytestmark = pytest.mark.usefixtures("store")


class TestRunner(Contract):
    @pytest.fixture
    def submitter(self):
        return Runner

    @pytest.fixture
    def serving(self):
        return Runner


async def test_a_run_outlives_its_request_and_has_none_of_its_context():
    user, hold = ContextVar("user", default=None), Hold()

    @flow
    async def work():
        await hold()
        return user.get()

    async def request():
        user.set("imke")
        await (await runner.asubmit(run_id="r")).aresult()

    async with Runner(work) as runner:
        task = asyncio.create_task(request())
        await hold.reached.wait()
        task.cancel()
        await asyncio.wait([task])
        hold.release.set()
        assert await runner.run("r").aresult() is None
        with pytest.raises(RunNotFoundError):
            await runner.run("unknown").aresult()


def test_blocking_code_has_a_runner_too():
    crew, refunded = refunding("shop")
    with Runner(crew) as runner:
        batch = runner.submit_for_each([{}])
        results = batch.results(on_pause=lambda index, asked: batch.runs[index].answer({asked[0].id: True}))
        with pytest.raises(DefinitionError, match="open already"), runner:
            pass
    assert (results[0].raw, refunded, batch.runs[0].status()) == ("done", [500], "completed")


async def test_a_reader_gets_text_before_it_is_recorded_and_goes_on_in_the_middle_of_it():
    later = Hold()
    stage = Stage(A="The tide is out at noon today.", B=later)
    async with Runner(stage.crew("A", "B", name="shop")) as runner:
        run, heard = await runner.asubmit(), []
        await later.reached.wait()
        while not heard or heard[-1].type != "crew_kickoff_completed":
            following = runner.run(run.run_id).events(after=heard[-1] if heard else None)
            heard.append(await anext(following))
            await following.aclose()
            if heard[-1].type == "task_completed":
                later.release.set()
    pieces = [event.chunk for event in heard if isinstance(event, events.LLMStreamChunkEvent) and event.task_id == "A"]
    kinds = [event.type for event in heard]
    assert len(pieces) > 1 and "".join(pieces) == stage.script["A"]
    assert kinds[: len(pieces) + 3] == [
        "crew_kickoff_started",
        "task_started",
        *["llm_stream_chunk"] * len(pieces),
        "llm_call_completed",
    ]


async def test_a_reader_that_comes_back_during_a_pause_is_not_told_of_it_again():
    crew, _ = refunding("shop")
    async with Runner(crew) as runner:
        run = await runner.asubmit()
        async for last in (following := run.events()):
            if getattr(last, "status", None) == "paused":
                await following.aclose()
        rest = asyncio.ensure_future(recorded_events(run, last))
        await run.aanswer({last.exception.questions[0].id: True})
        assert "crew_kickoff_failed" not in [event.type for event in await rest]


async def test_only_so_many_run_at_once_and_only_so_many_wait():
    hold = Hold()
    stage = Stage(A=hold)
    async with Runner(stage.crew(stage.task("A", "{n}"), name="shop"), concurrency=2, max_queued=3) as runner:
        tries = [runner.asubmit({"n": n}, run_id=f"r{n}") for n in range(8)]
        outcomes = await asyncio.gather(*tries, return_exceptions=True)
        runs = [run for run in outcomes if not isinstance(run, QueueFullError)]
        assert len(runs) == 5 == len(await runner.store.runs())
        await hold.reached.wait()
        await runner.asubmit(run_id=runs[-1].run_id)  # it has its place already
        await runs.pop().acancel()
        with pytest.raises(QueueFullError, match="room for 1 more runs, and not for 2"):
            await runner.asubmit_for_each([{"n": 10}, {"n": 11}])
        runs.append(await runner.asubmit({"n": 12}))
        assert stage.count("A") <= 2
        hold.release.set()
        assert [(await run.aresult()).raw for run in runs] == ["late"] * 5


async def test_a_new_runner_takes_up_only_its_own_unfinished_runs():
    hold = Hold()
    replies = {"failed": ValueError("bad"), "cut": hold}
    stage = Stage(
        B=lambda request: next((reply for word, reply in replies.items() if word in prompt_of(request)), "ok")
    )
    crew, other = stage.crew("A", stage.task("B", "{case}"), name="shop"), stage.crew("C", name="other")
    async with Runner(crew, grace=0) as first:
        with pytest.raises(RemoteError, match="ValueError: bad"):
            await (await first.asubmit({"case": "failed"}, run_id="failed")).aresult()
        await first.asubmit({"case": "cut"}, run_id="cut")
        await hold.reached.wait()
    await (await first.asubmit({"case": "x"}, run_id="cancelled")).acancel()
    await first.asubmit({"case": "x"}, run_id="queued")
    await first.asubmit({"case": "x"}, run_id="unsignalled")
    await first.store.signals.drop(await first.store.signals.of("unsignalled"))
    await Runner(other).asubmit(run_id="other")
    replies.clear()
    async with Runner(crew) as second:
        for run_id in ("cut", "queued", "unsignalled"):
            assert raws(await second.run(run_id).aresult()) == ["out-A", "ok"]
    left = {record.id: record.status for record in await first.store.runs() if record.status != "completed"}
    assert (left, stage.count("A")) == ({"failed": "failed", "cancelled": "cancelled", "other": "queued"}, 4)
    assert await first.store.signals.count("shop") == 0


async def test_a_namesake_from_another_module_is_left_alone():
    def main(module):
        return flow(eval(f"lambda: {module!r}", {"__name__": module}))

    theirs = await Runner(main("billing")).asubmit()
    async with Runner(main("support")) as runner:
        assert await (await runner.asubmit()).aresult() == "support"
    assert await theirs.astatus() == "queued"


async def test_two_runners_share_a_queue_and_neither_repeats_the_others_work():
    (heard, listener), stage = recorder(), Stage(A=meeting(6, prompt_of))
    crew = stage.crew(stage.task("A", "#{n}#"), name="shop", listeners=[listener])
    async with Runner(crew, concurrency=3) as runner, Runner(crew, concurrency=3):
        results = await (await runner.asubmit_for_each([{"n": n} for n in range(30)])).aresults()
    assert [result.raw.split("#")[1] for result in results] == [str(n) for n in range(30)]
    assert stage.count("A") == 30 and not [event for event in heard if isinstance(event, events.FailureEvent)]


async def test_a_run_that_is_held_elsewhere_is_answered_and_cancelled_through_the_store():
    holds = {"answered": Hold(), "cancelled": Hold()}

    @flow
    async def review(case: str):
        answer, _ = await asyncio.gather(ask("Publish?"), stage.crew(stage.task("A", case)).akickoff())
        return answer.text

    stage = Stage(A=lambda request: next(hold for case, hold in holds.items() if case in prompt_of(request)))
    elsewhere = Runner(review)
    async with Runner(review):
        answered, cancelled = [await elsewhere.asubmit({"case": case}) for case in holds]
        for hold in holds.values():
            await hold.reached.wait()
        (question,) = await answered.aquestions()
        await answered.aanswer({question.id: "Shorter"})
        with pytest.raises(InputError, match="already been answered otherwise"):
            await answered.aanswer({question.id: True})
        await cancelled.acancel()
        with pytest.raises(RunCancelledError):
            await cancelled.aresult()
        holds["answered"].release.set()
        assert await answered.aresult() == "Shorter"


async def test_forgetting_someone_erases_an_answer_that_is_still_on_its_way(store):
    crew, refunded = refunding("shop")
    async with Runner(crew) as runner:
        run = await runner.asubmit(run_id="r", memory_scope="imke")
        (question,) = await paused(run)
    await run.aanswer({question.id: "My IBAN is wrong"})
    await crew.aforget("imke")
    assert await runner.store.signals.of("r") == [] and refunded == []


async def test_a_run_that_keeps_killing_its_process_is_given_up(store):
    if store == "memory":
        pytest.skip("it dies with its process")
    stage = Stage()
    runner = Runner(stage.crew("A", name="shop"))
    run = await runner.asubmit(run_id="r")
    claim = await runner.store.claim(RunRecord("r", "shop"), None)
    crashes = [(f"/kickoff/{n}", b'{"kind": "kickoff", "status": "crashed", "sequence": 2}') for n in range(10)]
    await runner.store.write(claim, crashes)
    runner.store.held.clear()
    async with runner:
        with pytest.raises(RemoteError, match="died 10 times"):
            await run.aresult()
        assert (await (await runner.asubmit(run_id="r")).aresult()).raw == "out-A"


@pytest.mark.parametrize("options", [{"concurrency": 0}, {"max_queued": -1}, {"grace": -1}, {"deps": {"db": 1}}])
def test_settings_that_cannot_work_are_refused(options):
    with pytest.raises(DefinitionError, match=next(iter(options))):
        Runner(Stage().crew("A"), **options)
