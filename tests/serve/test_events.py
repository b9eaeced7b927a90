"""GET /runs/ID/events."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from crewrt import Runner
from crewrt.errors import RunPaused, StoreError
from crewrt.flow import flow
from crewrt.store import open_store
from tests.kit import Hold, Stage
from tests.serve import shop
from tests.serve.kit import at, refusal, serving


def types(events):
    return [event["type"] for event in events if event["type"] != "llm_stream_chunk"]


async def test_a_stream_has_live_text_and_ends_with_the_run(shared_store):
    text = "one\n\ndata: forged\u2028two"
    hold = Hold(text)
    async with serving(Stage(A=hold).crew("A")) as api, api.following(await api.start()) as events:
        await events.until("task_started")
        hold.release.set()
        *rest, last = await events.rest()
    assert "".join(event["chunk"] for event in rest if event["type"] == "llm_stream_chunk") == text
    assert (last["type"], last["final"], last["output"]["raw"]) == ("crew_kickoff_completed", True, text)
    assert not any("final" in event for event in rest)


async def test_a_reader_goes_on_from_any_event():
    await Stage().crew("A", "B").akickoff(run_id="r")
    async with serving() as api:
        events = await api.events("r")
        assert len({event["id"] for event in events}) == len(events) == 8
        for index, event in enumerate(events[:-1]):
            assert await api.events("r", event["id"]) == events[index + 1 :]
        assert (await api.get("runs/r/events", headers={"Last-Event-ID": events[-1]["id"]})).status_code == 204
        assert (await api.get("runs/r/events", params={"after": events[-1]["id"]})).status_code == 204
        for bad in ("7", "~", "x" * 5000):
            assert refusal(await api.get("runs/r/events", headers={"Last-Event-ID": bad}), 422)[0] == "Last-Event-ID"


async def test_a_stream_stays_open_through_a_pause_with_keep_alives(monkeypatch):
    monkeypatch.setattr("crewrt.serve.routes.KEEP_ALIVE_SECONDS", 0.05)
    async with serving(shop.refund) as api, api.following(await api.start(run_id="r")) as events:
        pause = await events.until("flow_failed")
        assert pause["status"] == "paused" and "final" not in pause
        async for line in events.lines:
            if line.startswith(":"):
                break
        await api.accepted("runs/r/answers", {pause["questions"][0]["id"]: True})
        assert (await events.rest())[-1]["result"]["approved"]


async def test_the_final_id_of_a_run_that_was_resumed_gives_the_rest():
    async with serving(shop.refund) as api:
        asked = await api.question(await api.start(run_id="r"))
        await api.accepted("runs/r/cancel")
        last = (await api.events("r"))[-1]
        assert (last["status"], last["final"]) == ("cancelled", True)
        await api.accepted("runs/r/resume")
        await api.accepted("runs/r/answers", {asked: True})
        await api.until("r", "completed")
        assert types(await api.events("r", last["id"])) == ["flow_finished"]


async def test_a_server_that_only_reads_follows_a_plain_kickoff(shared_store):
    with pytest.raises(RunPaused) as pause:
        await shop.refund.akickoff(run_id="r")
    async with serving() as api, api.following("r") as events:
        await events.until("flow_failed")
        await shop.refund.akickoff(from_checkpoint="r", answers={pause.value.questions[0].id: True})
        assert types(await events.rest()) == ["flow_finished"]


async def test_a_result_that_is_not_json_still_ends_the_stream():
    @flow
    def odd() -> dict:
        return {"bytes": b"\xff", "nan": float("nan"), "set": {1}, (1, 2): "key"}

    async with serving(odd) as api:
        assert (await api.events(await api.start(run_id="r")))[-1]["type"] == "flow_finished"
        await api.until("r", "completed")
        await api.read("runs/r/report")


@pytest.mark.parametrize("replay", [2**20, 1])
async def test_readers_who_come_and_go_each_get_every_event(replay, monkeypatch):
    monkeypatch.setattr("crewrt.serve.feeds.MAX_REPLAY", replay)
    hold = Hold()
    async with serving(Stage(B=hold).crew("A", "B")) as api, AsyncExitStack() as stack:
        await api.start(run_id="r")
        await hold.reached.wait()
        async with api.following("r") as first:
            await first.until("task_completed")
            readers = [await stack.enter_async_context(api.following("r")) for _ in range(5)]
        hold.release.set()
        told = [types(await reader.rest()) for reader in readers]
        assert told == [types(await api.events("r"))] * 5


async def test_idle_streams_do_not_read_their_runs(shared_store, monkeypatch):
    store, reads, looks = open_store(), [], asyncio.Queue()
    read_after, glance = store.read_after, store.glance
    async with serving(shop.refund) as api, AsyncExitStack() as stack:
        for _ in range(10):
            await (await stack.enter_async_context(api.following(await api.start()))).until("flow_failed")
        monkeypatch.setattr(store, "glance", lambda ids: looks.put_nowait(len(ids)) or glance(ids))
        await looks.get(), await looks.get()
        monkeypatch.setattr(store, "read_after", lambda *given: reads.append(given) or read_after(*given))
        assert ([await looks.get() for _ in range(3)], reads) == ([10] * 3, [])


async def test_a_reader_who_leaves_stops_nothing_but_the_stream():
    hold = Hold()
    async with serving(Stage(A=hold).crew("A")) as api:
        async with api.following(await api.start(run_id="r")) as events:
            await events.until("task_started")
        while any("watching" in str(task.get_coro().cr_code) for task in asyncio.all_tasks()):
            await asyncio.sleep(0.01)
        hold.release.set()
        await api.until("r", "completed")


async def test_a_stream_ends_when_its_run_is_erased():
    async with serving(shop.refund) as api, api.following(await api.start(run_id="r")) as events:
        await events.until("flow_failed")
        await api.question("r")
        await open_store().delete(run_id="r")
        [last] = await events.rest()
        assert (last["type"], last["final"]) == ("stream_error", True)


async def test_a_new_run_has_none_of_the_text_of_an_erased_one_with_its_id():
    runner = Runner(shop.billing)
    async with serving(runner) as api:
        kept = runner.run("r")
        await api.until(await api.start({"order": "secret"}, run_id="r"), "completed")
        await open_store().delete(run_id=kept.run_id)
        assert "secret" not in str(await api.events(await api.start({"order": 2}, run_id="r")))


async def test_a_stream_outlasts_an_outage_of_the_store(monkeypatch):
    async def down(*_):
        raise StoreError("/private/runs.db is on fire")

    monkeypatch.setattr("crewrt.serve.feeds.RETRY_SECONDS", 0.05)
    async with serving(shop.refund) as api, api.following(await api.start(run_id="r")) as events:
        pause = await events.until("flow_failed")
        with monkeypatch.context() as outage:
            for name in ("read_after", "glance", "claim"):
                outage.setattr(open_store(), name, down)
            assert "private" not in (await events.until("stream_error"))["error"]
            for reply in (await api.get(at("r")), await api.post("runs")):
                assert "private" not in refusal(reply, 503)[1]
        await api.accepted("runs/r/answers", {pause["questions"][0]["id"]: True})
        assert types(await events.rest()) == ["flow_finished"]
