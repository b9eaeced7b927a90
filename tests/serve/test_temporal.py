"""A Server whose runs go to Temporal's workers."""

import asyncio
import signal

import pytest

from crewrt.errors import RunPaused
from tests.kit import Stage
from tests.serve import shop
from tests.serve.kit import SHOP, at, serving
from tests.store.servers import free_port
from tests.temporal.conftest import name, store, temporal, working  # noqa: F401

pytestmark = pytest.mark.usefixtures("store")


@pytest.fixture
def unique(request, monkeypatch):
    monkeypatch.setenv("SHOP_NAME", request.getfixturevalue("name"))
    return request.getfixturevalue("name")


@pytest.fixture
def worker(request):
    return request.getfixturevalue("working")


async def test_a_run_goes_from_the_command_to_a_worker_and_back(command, unique):
    server = command("serve", f"{SHOP}:refund", "--temporal", "--port", 0)
    async with await server.client() as api, api.following(await api.start(run_id=f"{unique}/1")) as events:
        assert (await api.read(at(f"{unique}/1")))["status"] == "queued"
        command("worker", f"{SHOP}:refund")
        [asked] = (await events.until("flow_failed"))["questions"]
        await api.accepted(at(f"{unique}/1", "/answers"), {asked["id"]: {"approved": True, "by": "Ann"}})
        assert (await events.rest())[-1]["result"] == {"approved": True, "text": "", "by": "Ann"}
    assert await server.ended(signal.SIGTERM) == 0


async def test_the_first_answer_stands_while_no_worker_is_there(unique, worker):
    refund = shop.refund.model_copy(update={"name": unique})
    async with serving(refund, temporal=True) as api:
        async with worker(refund):
            asked = await api.question(await api.start(run_id=unique))
        path = at(unique, "/answers")
        replies = await asyncio.gather(*(api.post(path, json={asked: f"word {n}"}) for n in range(4)))
        assert sorted(reply.status_code for reply in replies) == [202, 409, 409, 409]
        assert (await api.read("questions"))["questions"] == []
        async with worker(refund):
            taken = (await api.until(unique, "completed"))["json_dict"]["text"]
        assert replies[int(taken[-1])].status_code == 202


async def test_a_run_is_cancelled_and_resumed(unique, worker):
    refund = shop.refund.model_copy(update={"name": unique})
    async with serving(refund, temporal=True) as api, worker(refund):
        asked = await api.question(await api.start(run_id=unique))
        await api.accepted(at(unique, "/cancel"))
        assert (await api.events(unique))[-1]["status"] == "cancelled"
        await api.accepted(at(unique, "/resume"))
        assert (await api.read(at(unique)))["status"] != "cancelled"
        await api.accepted(at(unique, "/answers"), {asked: True})
        assert (await api.events(unique))[-1]["type"] == "flow_finished"


async def test_a_stream_goes_on_through_a_failure_that_temporal_retries(unique, worker):
    tries = []

    def flaky(_):
        tries.append(1)
        if len(tries) == 1:
            raise ConnectionError("down")

    crew = Stage().crew("A", name=unique, before_kickoff_callbacks=[flaky])
    async with serving(crew, temporal=True) as api, worker(crew):
        assert (await api.events(await api.start(run_id=unique)))[-1]["type"] == "crew_kickoff_completed"
    assert len(tries) == 2


async def test_a_plain_kickoffs_run_is_followed_and_answered(unique, worker):
    refund = shop.refund.model_copy(update={"name": unique})
    with pytest.raises(RunPaused):
        await refund.akickoff(run_id=unique)
    async with serving(refund, temporal=True) as api, worker(refund), api.following(unique) as events:
        [asked] = (await events.until("flow_failed"))["questions"]
        await api.accepted(at(unique, "/answers"), {asked["id"]: True})
        assert (await events.rest())[-1]["type"] == "flow_finished"


async def test_a_plain_kickoffs_run_is_cancelled(unique):
    refund = shop.refund.model_copy(update={"name": unique})
    with pytest.raises(RunPaused):
        await refund.akickoff(run_id=unique)
    async with serving(refund, temporal=True) as api:
        await api.accepted(at(unique, "/cancel"))
        assert (await api.events(unique))[-1]["status"] == "cancelled"


async def test_it_does_not_start_without_temporal(command, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{free_port()}")
    server = command("serve", f"{SHOP}:refund", "--temporal", "--port", 0)
    assert await server.ended() == 1 and "Temporal cannot be reached" in server.log.read_text()
