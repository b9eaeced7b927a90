import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from crewrt import Agent, Crew, Task
from crewrt.errors import CrewError, ModelError, RunPaused
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from crewrt.tools import FileReadTool, idempotency_key, tool

SERVER = {"command": sys.executable, "args": [Path(__file__).with_name("mcp_server.py")]}


def crew_of(script, store=None, **options):
    agent = Agent(role="r", goal="g", backstory="b", llm=ScriptedLLM(script), **options)
    task = Task(description="d", expected_output="e", agent=agent)
    return Crew(agents=[agent], tasks=[task], **({"store": store} if store else {}))


def results(request):
    return [message["content"] for message in request.messages if message["role"] == "tool"]


def report(request):
    return json.dumps(results(request))


async def test_each_call_has_its_own_key_in_sync_and_async_tools():
    @tool
    def blocking():
        return idempotency_key()

    @tool
    async def awaited():
        return idempotency_key()

    both = tool_calls(("blocking", {}), ("awaited", {}))
    crew = crew_of(lambda request: report(request) if results(request) else both, tools=[blocking, awaited])
    keys = [key for output in await asyncio.gather(crew.akickoff(), crew.akickoff()) for key in json.loads(output.raw)]
    assert len(set(keys)) == 4
    assert all(key.isalnum() for key in keys)


@pytest.mark.parametrize("store", [None, "runs.txt"])
async def test_an_agent_cannot_read_the_store_of_its_own_run(store):
    Path("notes.txt").write_text("hello")
    paths = ["notes.txt", *(f"{store or '.crewrt/runs.db'}{end}" for end in ("", "-wal", "-shm"))]
    reads = tool_calls(*[("read_a_files_content", {"file_path": path}) for path in paths])
    notes, *refused = json.loads((await crew_of([reads, report], store, tools=[FileReadTool()]).akickoff()).raw)
    assert notes == "hello"
    assert [("database" if store else "hidden") in text for text in refused] == [True] * 3


def test_an_agent_uses_an_mcp_server_and_is_told_of_its_failures():
    script = [tool_calls(("add_up", {"a": 2, "b": 3}), ("fail", {}), ("add_up", {})), report]
    added, failed, incomplete = json.loads(crew_of(script, mcps=[SERVER]).kickoff().raw)
    assert added == "5"
    assert "Out of stock" in failed
    assert "a: Field required" in incomplete


@pytest.mark.skipif(os.name != "posix", reason="looks for the process with signal 0")
@pytest.mark.parametrize("how", ["cancelled", "failed"])
async def test_a_run_that_stops_leaves_no_mcp_process(how):
    pid = asyncio.Future()

    async def second_turn(request):
        pid.set_result(json.loads(results(request)[0])["pid"])
        return tool_call("hang") if how == "cancelled" else ModelError("no")

    run = asyncio.create_task(crew_of([tool_call("about"), second_turn], mcps=[SERVER]).akickoff())
    await pid
    if how == "cancelled":
        run.cancel()
    with pytest.raises(asyncio.CancelledError if how == "cancelled" else ModelError):
        await run
    with pytest.raises(ProcessLookupError):
        os.kill(pid.result(), 0)


async def test_an_mcp_tool_waits_for_approval():
    crew = crew_of([tool_call("add_up", a=1), report], mcps=[SERVER | {"requires_approval": ["addUp"]}])
    with pytest.raises(RunPaused) as paused:
        await crew.akickoff()
    answers = {paused.value.questions[0].id: True}
    assert (await crew.akickoff(from_checkpoint=paused.value.run_id, answers=answers)).raw == '["2"]'


async def test_a_server_that_cannot_start_fails_the_run_before_any_model_call():
    crew = crew_of("never", mcps=[{"command": "./no-such-program"}])
    with pytest.raises(CrewError, match="no-such-program"):
        await crew.akickoff()
    assert crew.agents[0].llm.requests == []
