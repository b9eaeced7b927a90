"""`crewrt serve`, as a process."""

import asyncio
import shutil
import signal
import socket
from pathlib import Path

import pytest

from tests.kit import ROOT, run_python
from tests.serve.kit import SHOP, TOKEN, refusal
from tests.store.servers import free_port

GATED, REFUND = f"{SHOP}:gated", f"{SHOP}:refund"


async def test_it_serves_what_the_other_commands_load(command):
    server = command("serve", ROOT / "examples/demo.yaml", f"{SHOP}:clerk", f"{SHOP}:Counter", "--port", 0)
    async with await server.client() as api:
        assert api.base_url.host == "127.0.0.1"
        targets = (await api.read("targets"))["targets"]
        assert [each["kind"] for each in targets] == ["crew", "agent", "flow"]
        assert "Hi" in (await api.until(await api.start({"messages": "Hi"}, target="clerk"), "completed"))["raw"]
        run = await api.until(await api.start({"label": "eggs"}, target="Counter"), "completed")
        assert (run["raw"], run["metadata"]) == ("eggs 2", {})
    assert await server.ended(signal.SIGINT) == 0 and "Traceback" not in server.log.read_text()


async def test_with_no_target_it_lists_the_runs_that_the_command_line_does(command, monkeypatch):
    monkeypatch.delenv("CREWRT_STORE")
    Path("elsewhere").mkdir()
    shutil.copy(ROOT / "examples/demo.yaml", "elsewhere/crew.yaml")
    assert await command("run", "elsewhere", "--run-id", "r").ended() == 0
    async with await command("serve", "--port", 0).client() as api:
        assert [run["run_id"] for run in (await api.read("runs"))["runs"]] == ["r"]


async def test_a_token_that_was_given_is_not_printed(command, monkeypatch):
    monkeypatch.setenv("CREWRT_TOKEN", TOKEN)
    server = command("serve", "--port", 0)
    async with await server.client() as api:
        assert (await api.read("targets"))["targets"] == []
    assert TOKEN not in server.log.read_text()


async def test_sigterm_ends_open_streams_and_hands_the_runs_back(command):
    server = command("serve", GATED, "--port", 0, "--grace", 0)
    async with await server.client() as api, api.following(await api.start(run_id="r")) as events:
        seen = await events.until("flow_started")
        assert await server.ended(signal.SIGTERM) == 0
        assert await events.rest() == []
    assert "Traceback" not in server.log.read_text() and "ERROR" not in server.log.read_text()
    async with await command("serve", "--port", 0).client() as api:
        assert (await api.read("runs/r"))["status"] == "queued"
    Path("gate").touch()
    async with await command("serve", GATED, "--port", 0).client() as api:
        assert [event["type"] for event in await api.events("r", seen["id"])] == [
            "method_execution_started",
            "method_execution_finished",
            "flow_finished",
        ]


async def test_killing_it_loses_no_run_or_answer_that_it_accepted(command, shared_store):
    server = command("serve", GATED, REFUND, "--port", 0, "--concurrency", 5)
    async with await server.client() as api:
        asked = await api.question(await api.start(target="refund", run_id="r"))
        answering = api.accepted("runs/r/answers", {asked: True})
        accepted = await asyncio.gather(*(api.start(target="gated") for _ in range(20)), answering)
        await server.ended(signal.SIGKILL)
    Path("gate").touch()
    async with await command("serve", GATED, REFUND, "--port", 0).client() as api:
        for run_id in accepted:
            assert (await api.events(run_id))[-1]["type"] == "flow_finished"


async def test_with_retries_a_run_outlasts_an_outage(command):
    async with await command("serve", f"{SHOP}:flaky", "--port", 0, "--retries", 1).client() as api:
        assert (await api.events(await api.start()))[-1]["result"] == "through"
    assert Path("tried").exists()


async def test_a_run_of_the_command_line_is_answered_here(command):
    assert await command("run", REFUND, "--run-id", "r").ended() == 3
    async with await command("serve", REFUND, "--port", 0).client() as api:
        await api.accepted("runs/r/answers", {await api.question("r"): True})
        await api.until("r", "completed")


async def test_a_run_whose_process_dies_is_told_as_died_and_can_be_resumed(command, shared_store):
    async with await command("serve", GATED, "--port", 0, "--concurrency", 1).client() as api:
        running = command("run", GATED, "--run-id", "r")
        await running.said("pass_gate")
        async with api.following("r") as events:
            await events.until("flow_started")
            await running.ended(signal.SIGKILL)
            [last] = await events.rest()
        assert (last["type"], last["final"]) == ("run_died", True)
        assert [event["type"] for event in await api.events("r")][-2:] == ["flow_started", "run_died"]
        assert (await api.get("runs/r/events", params={"after": last["id"]})).status_code == 204
        assert [run["status"] for run in (await api.read("runs", status="died"))["runs"]] == ["died"]
        assert (await api.until("r", "died"))["actions"] == ["cancel", "resume"]
        await api.until(await api.start(), "running")  # which takes the only place
        await api.accepted("runs/r/resume")
        assert (await api.read("runs/r"))["status"] == "queued"
        async with api.following("r", last["id"]) as events:
            Path("gate").touch()
            assert (await events.rest())[-1]["result"] == "through"


async def test_it_outlasts_a_crash_of_postgres(command, own_server):
    server = command("serve", REFUND, "--port", 0, "--store", own_server.url)
    async with await server.client() as api, api.following(await api.start(run_id="r")) as events:
        pause = await events.until("flow_failed")
        await asyncio.to_thread(own_server.crash)
        refusal(await api.get("runs/r"), 503)
        await asyncio.to_thread(own_server.start)
        await api.accepted("runs/r/answers", {pause["questions"][0]["id"]: True})
        assert (await events.rest())[-1]["type"] == "flow_finished"


async def test_a_port_that_is_in_use_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = command("serve", GATED, "--port", port := taken.getsockname()[1])
        assert await server.ended() == 2
    assert f"Port {port} is in use" in server.log.read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nothing.py"], "nothing.py"),
        (["--temporal"], "needs a target"),
        ([GATED, "--temporal", "--grace", "1"], "--grace has no effect"),
        ([GATED, "--concurrency", "0"], "concurrency must be"),
        ([GATED, "--retries=-1"], "retries must be"),
        ([GATED, GATED], "Two targets"),
    ],
)
async def test_a_mistake_stops_it_before_it_serves(command, words, said):
    server = command("serve", *words, "--port", free_port())
    assert await server.ended() == 2 and said in server.log.read_text()


@pytest.mark.parametrize("targets", [[], [GATED]])
async def test_a_store_that_cannot_be_read_stops_it(command, targets):
    Path("runs.db").write_text("not a database" * 99)
    server = command("serve", *targets, "--port", 0)
    assert await server.ended() == 1
    assert "runs.db" in server.log.read_text() and "http://" not in server.log.read_text()


def test_without_the_extra_it_says_what_to_install():
    done = run_python("sys.modules['fastapi'] = None; from crewrt.cli import execute; sys.exit(execute(['serve']))")
    assert done.returncode == 2 and "pip install fastapi" in done.stderr
