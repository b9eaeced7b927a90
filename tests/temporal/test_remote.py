"""Submitting, awaiting, following, answering and cancelling, with a worker in this process."""

import asyncio
import socket
import sys
import time
from datetime import timedelta

import pytest
from pydantic import BaseModel
from temporalio.common import RetryPolicy

from crewrt import Budget, ConditionalTask, TextFile, events
from crewrt.errors import (
    BatchError,
    BudgetExceededError,
    CrewChangedError,
    DefinitionError,
    GuardrailError,
    InputError,
    ModelError,
    RunNotFoundError,
    StoreError,
)
from crewrt.store import RunRecord
from crewrt.store.postgres import PostgresStore
from crewrt.temporal import Remote, RemoteError, RemoteRun, RunCancelledError, TemporalError, work
from crewrt.testing import prompt_of, tool_call
from crewrt.tools import tool
from tests.kit import Hold, Stage, raws, recorder, reject

pytestmark = pytest.mark.usefixtures("store")


class Tide(BaseModel):
    height: float
    note: str = ""


@tool
def look(word: str) -> str:
    """Look a word up."""
    return f"found {word}"


async def history(remote, run):
    return await (await remote.client()).get_workflow_handle(f"crewrt/{run.run_id}").fetch_history()


async def tries(remote, run):
    """For each activity that has ended, the attempt on which it did."""
    started = [event.activity_task_started_event_attributes for event in (await history(remote, run)).events]
    return [attributes.attempt for attributes in started if attributes.attempt]


async def status(remote, run):
    return (await remote.store.read(run.run_id))[0].status


async def paused(run):
    async for event in (following := run.events()):
        if isinstance(event, events.CrewKickoffFailedEvent):
            await following.aclose()
            assert event.status == "paused", event
            return event.exception.questions


@pytest.mark.parametrize("edited", [False, True])
async def test_the_result_is_what_a_local_kickoff_gives_and_no_crew_code_runs_for_it(name, working, edited):
    def redact(result):
        result.raw = result.tasks_output[0].raw = "[removed]"

    stage, (heard, listener) = Stage(B=Tide(height=2.5)), recorder()
    tasks = ["A", stage.task("S", kind=ConditionalTask, condition=lambda _: False)]
    tasks.append(stage.task("B", "At {port}.", output_pydantic=Tide))
    crew = stage.crew(*tasks, name=name, listeners=[listener], after_kickoff_callbacks=[redact] * edited, stream=True)
    async with working(crew):
        run = await Remote(crew).asubmit({"port": "Hull"})
        result = await run.aresult()
    assert sum(isinstance(event, events.CrewKickoffCompletedEvent) for event in heard) == 1
    crew.stream = False
    local = await crew.akickoff({"port": "Hull"})
    assert result.pydantic == Tide(height=2.5) and result.run_id == run.run_id
    assert result.model_dump(exclude={"run_id"}) == local.model_dump(exclude={"run_id"})
    assert result.tasks_output[2].messages == local.tasks_output[2].messages


async def test_inputs_files_and_results_may_be_far_larger_than_temporals_payloads(name, working):
    text = "secret tide\0" * 500_000
    stage = Stage(A=Tide(height=1, note=text))
    crew = stage.crew(stage.task("A", "{text}", output_pydantic=Tide), name=name)
    remote = Remote(crew)
    async with working(crew):
        run = await remote.asubmit({"text": text}, {"notes": TextFile(b"From the harbour master.")})
        assert (await run.aresult()).pydantic.note == text
    assert text in stage.prompt("A") and "harbour master" in stage.prompt("A")
    kept = await history(remote, run)
    assert len(kept.events) <= 12 and sum(event.ByteSize() for event in kept.events) < 4000


async def test_submitting_one_id_twice_gives_one_run(name, working):
    stage = Stage()
    crew = stage.crew(stage.task("A", "{topic}"), name=name)
    runs = await asyncio.gather(*(Remote(crew).asubmit({"topic": "a"}, run_id=name) for _ in range(4)))
    assert await status(Remote(crew), runs[0]) == "queued"
    with pytest.raises(InputError, match="other inputs"):
        await Remote(crew).asubmit({"topic": "b"}, run_id=name)
    with pytest.raises(InputError, match="memory_scope"):
        await Remote(crew).asubmit({"topic": "a"}, run_id=name, memory_scope="bob")
    async with working(crew):
        assert [(await run.aresult()).raw for run in runs] == ["out-A"] * 4
    assert (await (await Remote(crew).asubmit({"topic": "a"}, run_id=name)).aresult()).raw == "out-A"
    assert stage.count("A") == 1


async def test_events_come_in_order_as_they_are_recorded_and_again_for_a_late_follower(name, working):
    hold = Hold("out-B")
    stage = Stage(A=[tool_call("look", word="neap"), "out-A"], B=hold)
    crew = stage.crew(stage.task("A", tools=[look]), "B", name=name)
    heard = []
    async with working(crew):
        run = await Remote(crew).asubmit()
        async for event in run.events():
            heard.append(event)
            if isinstance(event, events.TaskStartedEvent) and event.task_id == "B":
                hold.release.set()
    expected = [("crew_kickoff_started", None), ("task_started", "A"), ("llm_call_completed", "A")]
    expected += [("tool_usage_started", "A"), ("tool_usage_finished", "A"), ("llm_call_completed", "A")]
    expected += [("task_completed", "A"), ("task_started", "B"), ("llm_call_completed", "B"), ("task_completed", "B")]
    expected += [("crew_kickoff_completed", None)]
    assert [(event.type, event.task_id) for event in heard] == expected
    assert (heard[4].tool_args, heard[4].output, heard[-1].output.raw) == ({"word": "neap"}, "found neap", "out-B")
    assert [(event.type, event.task_id) async for event in RemoteRun(run.run_id).events()] == expected


async def test_a_paused_run_frees_its_worker_and_goes_on_when_answered(name, working):
    stage = Stage(A=lambda request: "short" if "shorter" in prompt_of(request) else "long")
    crew = stage.crew(stage.task("A", human_input=True), name=name)
    remote = Remote(crew)
    async with working(crew, concurrency=1):
        first, second = await remote.asubmit(), await remote.asubmit()
        [question], [other] = await paused(first), await paused(second)
        assert (await first.aquestions(), question.output) == ([question], "long")
        with pytest.raises(InputError, match=f"no question 'nope'.*{question.id}"):
            await first.aanswer({"nope": True})
        with pytest.raises(InputError, match="An answer is"):
            await first.aanswer({question.id: " "})
        stray = (await remote.client()).get_workflow_handle(f"crewrt/{first.run_id}")
        await stray.signal("answer", {"nope": True, question.id: 7})
    await second.aanswer({other.id: "Make it shorter"})  # while no worker is there
    async with working(crew):
        await first.aanswer({question.id: "yes"})
        assert (await first.aresult()).raw == "long"
        async for event in second.events():
            if isinstance(event, events.CrewKickoffFailedEvent) and event.exception.questions != [other]:
                await second.aanswer({event.exception.questions[0].id: True})
        assert event.output.raw == "short"
    with pytest.raises(InputError, match="already been answered otherwise"):
        await first.aanswer({question.id: False})
    assert stage.count("A") == 3


async def test_an_answer_that_comes_before_the_run_has_paused_is_not_lost(name, working):
    hold = Hold("out-B")
    stage = Stage(B=hold)
    tasks = stage.task("A", human_input=True, async_execution=True), stage.task("B", async_execution=True)
    crew = stage.crew(*tasks, name=name)
    async with working(crew):
        run = await Remote(crew).asubmit()
        while not (questions := await run.aquestions()):
            await asyncio.sleep(0.05)
        await run.aanswer({questions[0].id: True})
        hold.release.set()
        assert raws(await run.aresult()) == ["out-A", "out-B"]


async def test_cancelling_stops_the_call_in_flight_and_submitting_again_continues(name, working):
    hold = Hold()
    stage = Stage(B=[hold, "out-B"])
    crew = stage.crew("A", "B", name=name)
    remote = Remote(crew)
    async with working(crew):
        run = await remote.asubmit()
        await hold.reached.wait()
        await run.acancel()
        with pytest.raises(RunCancelledError):
            await run.aresult()
        assert hold.cancelled and await status(remote, run) == "cancelled"
        assert raws(await (await remote.asubmit(run_id=run.run_id)).aresult()) == ["out-A", "out-B"]
        await run.acancel()
    assert stage.count("A") == 1 and await status(remote, run) == "completed"


async def test_a_run_that_is_queued_or_paused_can_be_cancelled(name, working):
    stage = Stage()
    crew = stage.crew(stage.task("A", human_input=True), name=name)
    remote = Remote(crew)
    queued = await remote.asubmit()
    await queued.acancel()
    async with working(crew):
        await paused(waiting := await remote.asubmit())
        await waiting.acancel()
        for run in (queued, waiting):
            assert [event async for event in run.events()][-1].status == "cancelled"
            assert await status(remote, run) == "cancelled"
    assert stage.count("A") == 1


def exits(_):
    sys.exit("no")


@pytest.mark.parametrize(
    ("task", "crew", "kind", "says"),
    [
        ({"text": "{missing}"}, {}, InputError, "missing"),
        ({"guardrail": reject("out"), "guardrail_max_retries": 1}, {}, GuardrailError, "do not say out"),
        ({}, {"budget": Budget(requests=1)}, BudgetExceededError, "requests=1"),
        ({"callback": lambda _: 1 / 0}, {}, RemoteError, "ZeroDivisionError: division by zero"),
        ({"callback": exits}, {}, RemoteError, "SystemExit: no"),
    ],
)
async def test_an_error_that_no_retry_can_mend_fails_the_run_once(name, working, task, crew, kind, says):
    stage = Stage()
    crew = stage.crew("A", stage.task("B", **task), name=name, **crew)
    remote = Remote(crew)
    async with working(crew):
        run = await remote.asubmit({"topic": "a"})
        with pytest.raises(kind, match=says) as raised:
            await run.aresult()
    assert (raised.value.run_id, await status(remote, run), await tries(remote, run)) == (run.run_id, "failed", [1])
    failure = (await history(remote, run)).events[-1].workflow_execution_failed_event_attributes.failure
    assert failure.application_failure_info.type == getattr(raised.value, "type", kind.__name__)
    if kind is GuardrailError:
        assert (raised.value.task, raised.value.reasons) == ("B", ["do not say out"] * 2)


async def test_a_run_that_failed_over_its_inputs_can_be_submitted_with_better_ones(name, working):
    stage = Stage()
    crew = stage.crew(stage.task("A", "{topic}"), name=name)
    async with working(crew):
        with pytest.raises(InputError, match="topic"):
            await (await Remote(crew).asubmit({"topik": "neaps"}, run_id=name)).aresult()
        await (await Remote(crew).asubmit({"topic": "neaps"}, run_id=name)).aresult()
    assert "neaps" in stage.prompt("A")


async def test_an_outage_is_retried_from_the_journal_until_the_tries_are_used_up(name, working, monkeypatch):
    monkeypatch.setattr("crewrt.temporal.workflow.RETRIES", RetryPolicy(timedelta(seconds=0.01), maximum_attempts=2))
    stage = Stage(B=[*[ModelError("overloaded", status=503, retryable=True)] * 3, "out-B"])
    crew = stage.crew("A", stage.task("B", agent=stage.agent(max_retry_limit=0)), name=name)
    remote = Remote(crew)
    async with working(crew):
        with pytest.raises(ModelError, match="overloaded") as raised:
            await (await remote.asubmit(run_id=name)).aresult()
        run = await remote.asubmit(run_id=name)
        assert raws(await run.aresult()) == ["out-A", "out-B"]
    assert (raised.value.status, stage.count("A"), await tries(remote, run)) == (503, 1, [2])


async def test_waiting_for_a_dead_workers_lease_costs_no_try_and_sends_no_failure(name, working, store):
    heard, listener = recorder()
    crew = Stage().crew("A", name=name, listeners=[listener])
    remote, dead = Remote(crew), PostgresStore(store, lease=2)
    run = await remote.asubmit()
    await dead.claim(RunRecord(run.run_id, name), None)
    dead.held.clear()
    async with working(crew):
        assert (await run.aresult()).raw == "out-A"
    assert await tries(remote, run) == [1]
    assert not [event for event in heard if isinstance(event, events.FailureEvent)]


@pytest.mark.parametrize("beside", [False, True])
async def test_a_stopping_worker_lets_a_tool_finish_and_hands_back_without_using_a_try(name, working, beside):
    hold = Hold("paid")

    @tool
    async def pay() -> str:
        """Send the money."""
        return await hold()

    stage = Stage(A=[tool_call("pay"), "out-A"])
    crew = stage.crew(stage.task("A", tools=[pay], async_execution=beside), name=name)
    remote = Remote(crew)
    async with working(crew, grace=1 if beside else 600):
        run = await remote.asubmit()
        await hold.reached.wait()
        asyncio.get_running_loop().call_later(0.1, hold.release.set)
    assert (stage.count("A"), await status(remote, run)) == (1, "queued")
    async with working(crew):
        assert (await run.aresult()).raw == "out-A"
    assert (stage.results("A"), await tries(remote, run)) == (["paid"], [1, 1])


async def test_a_stopping_worker_cuts_off_a_call_that_outlasts_its_grace(name, working):
    hold = Hold()
    crew = Stage(A=hold).crew("A", name=name)
    async with working(crew, grace=0):
        run = await Remote(crew).asubmit()
        await hold.reached.wait()
    assert hold.cancelled and await status(Remote(crew), run) == "queued"


async def test_a_batch_keeps_its_order_loses_no_row_to_another_and_does_only_what_is_missing(name, working):
    broken = {"2"}

    def reply(request):
        number = prompt_of(request).partition("#")[2][0]
        return ValueError("bad row") if number in broken else f"row {number}"

    stage = Stage(A=reply)
    crew = stage.crew(stage.task("A", "#{n}"), name=name)
    rows = [{"n": number} for number in range(5)]
    async with working(crew):
        with pytest.raises(BatchError, match="1 of 5") as raised:
            await (await Remote(crew).asubmit_for_each(rows)).aresults()
        assert list(raised.value.errors) == [2] and raised.value.results[4].raw == "row 4"
        broken.clear()
        again = await Remote(crew).asubmit_for_each(rows, batch_id=raised.value.batch_id)
        assert [result.raw for result in await again.aresults()] == [f"row {number}" for number in range(5)]
    assert stage.count("A") == 6


async def test_a_batch_submitted_again_repeats_nothing_and_keeps_its_rows_apart(name, working):
    stage = Stage(A=["diagnosis private", "diagnosis other", "diagnosis scoped"], B=[ValueError("down"), *["ok"] * 3])
    crew = stage.crew(stage.task("A", "diagnosis of {n}"), "B", name=name, memory=True)

    async def run(rows, **options):
        return await (await Remote(crew).asubmit_for_each(rows, batch_id=name, **options)).aresults()

    async with working(crew):
        with pytest.raises(BatchError) as raised:
            await run([{"n": 1, "exported": "early"}])
        assert raised.value.token_usage.successful_requests == 1
        results = await run([{"n": n, "exported": "late"} for n in (1, 2)])
        results += await run([{"n": 1, "exported": "late"}], memory_scope="ann")
    assert [result.tasks_output[0].raw.split()[1] for result in results] == ["private", "other", "scoped"]
    assert not any("private" in prompt_of(request) for request in stage.asked["A"])
    crew.tasks[0].description += ", briefly"
    with pytest.raises(CrewChangedError, match="keep_outputs"):
        await run([{"n": 1}])


async def test_a_batch_whose_rows_would_write_one_file_is_refused(name):
    stage = Stage()
    remote = Remote(stage.crew(stage.task("A", output_file="out.md"), name=name))
    with pytest.raises((InputError, DefinitionError), match=r"out\.md"):
        await remote.asubmit_for_each([{"n": 1}, {"n": 2}])
    assert await remote.store.runs() == []


async def test_a_worker_needs_a_store_that_it_can_reach_and_that_others_can_share(name, working, store):
    on_disk = Stage().crew("A", name=name, store="runs.db")
    with pytest.raises(DefinitionError, match="--one-machine"):
        await work(on_disk)
    with pytest.raises(DefinitionError, match="cannot be 'memory'"):
        await work(Stage().crew("A", store="memory"), one_machine=True)
    with pytest.raises(StoreError, match="does not exist"):
        await work(Stage().crew("A", store=f"{store}_missing"))
    async with working(on_disk, one_machine=True):
        assert (await (await Remote(on_disk).asubmit()).aresult()).raw == "out-A"
        with pytest.raises(RunNotFoundError, match="same store as the workers"):
            await (await Remote(Stage().crew("A", name=name)).asubmit()).aresult()


async def test_a_run_that_temporal_does_not_know_is_read_from_the_store_or_explained(name):
    stage = Stage()
    await stage.crew("A").akickoff(run_id=f"{name}-done")
    assert (await RemoteRun(f"{name}-done").aresult()).raw == "out-A"
    with pytest.raises(GuardrailError):
        await stage.crew(stage.task("A", guardrail=reject("out"))).akickoff(run_id=f"{name}-failed")
    with pytest.raises(GuardrailError, match="do not say out"):
        await RemoteRun(f"{name}-failed").aresult()
    entries = [("/run", b'{"kind": "run", "sequence": 1}')]
    await stage.crew("A").run_store.claim(RunRecord(name, "crew", None, "queued", time.time()), entries)
    for ask in (RemoteRun.aresult, RemoteRun.acancel):
        with pytest.raises(InputError, match="Submit it by its id"):
            await ask(RemoteRun(name))
        with pytest.raises(RunNotFoundError):
            await ask(RemoteRun(f"{name}-unknown"))


async def test_temporals_settings_come_from_the_sdk_and_mistakes_in_them_are_named(name, monkeypatch):
    crew = Stage().crew("A", name=name)
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "nowhere")
    for attempt in (work(crew), Remote(crew).asubmit()):
        with pytest.raises(TemporalError, match="nowhere"):
            await attempt
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TEMPORAL_ADDRESS", address := f"127.0.0.1:{unused.getsockname()[1]}")
        monkeypatch.setenv("TEMPORAL_API_KEY", "hunter2")
        with pytest.raises(TemporalError, match=f"cannot be reached at {address}") as raised:
            await Remote(crew).asubmit()
    assert "hunter2" not in str(raised.value)


async def test_a_tasks_event_has_its_output_as_the_callback_left_it(name, working):
    hold = Hold()

    async def mask(output):
        await hold()
        output.raw = "card XXXX"  # of the same size

    stage = Stage(A="card 4111", B=(later := Hold()))
    crew = stage.crew(stage.task("A", callback=mask), "B", name=name)
    outputs = []
    async with working(crew):
        run = await Remote(crew).asubmit()
        await hold.reached.wait()
        async for event in run.events():
            hold.release.set()
            if isinstance(event, events.TaskCompletedEvent):
                outputs.append(event.output.raw)
                later.release.set()
    assert outputs == ["card XXXX", "late"]


async def test_paused_rows_do_not_hold_up_the_results_behind_them(name, working, monkeypatch):
    monkeypatch.setattr("crewrt.background.batches.AT_ONCE", 1)
    monkeypatch.setattr("crewrt.background.batches.PAUSE_POLL_SECONDS", 0.1)
    stage = Stage(A=prompt_of)
    ask = {"human_handler": lambda question: None if "doubtful" in question.output else True}
    crew = stage.crew(stage.task("A", "{case}", human_input=True), name=name, **ask)
    order, asked = [], []

    async def on_result(index, _):
        order.append(index)
        if index == 1:
            await batch.runs[0].aanswer({asked[0].id: True})

    async with working(crew):
        batch = await Remote(crew).asubmit_for_each([{"case": "doubtful"}, {"case": "plain"}])
        await asyncio.wait_for(batch.aresults(on_result, lambda _, questions: asked.extend(questions)), 30)
    assert (order, len(asked)) == ([1, 0], 1)


async def test_events_keep_their_order_for_a_task_that_plans_and_for_a_replay(name):
    stage = Stage()
    crew = stage.crew(stage.task("A", agent=stage.agent(planning=True)), "B", name=name)
    await crew.akickoff(run_id=name)
    heard = [event.type async for event in RemoteRun(name).events()]
    assert heard[:5] == ["crew_kickoff_started", "task_started", *["llm_call_completed"] * 2, "task_completed"]
    replayed = [event async for event in RemoteRun((await crew.areplay("B")).run_id).events()]
    assert [event.type for event in replayed[:3]] == ["crew_kickoff_started", "task_completed", "task_started"]
    assert replayed[1].restored
