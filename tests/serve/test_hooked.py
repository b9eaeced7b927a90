"""What a hook or a guardrail took out of a text is in no reply and no event."""

import asyncio
import json

import pytest

from crewrt import ask
from crewrt.flow import flow
from crewrt.hooks import InterceptionPoint
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.report.runs import agent, crew, task
from tests.report.test_hooked import hiding
from tests.serve.kit import at, serving

SECRET = "sesame"


async def told(target, inputs=None):
    """All that the server says of a run that pauses once, before the answer and after it."""
    async with serving(target) as api:
        run_id = await api.start(inputs)
        question = await api.question(run_id)
        paths = (at(run_id), at(run_id, "/report"), "runs", "questions")
        said = [await api.read(path) for path in paths]
        async with api.following(run_id) as events:
            while (event := await events.next()).get("status") != "paused":
                said.append(event)
            await api.accepted(at(run_id, "/answers"), {question: True})
            said += [event, *await events.rest()]
        return json.dumps(said + [await api.read(path) for path in paths])


@pytest.mark.parametrize("point", [InterceptionPoint.EXECUTION_START, InterceptionPoint.INPUT])
async def test_a_crews_inputs_are_as_the_hook_left_them(point):
    made = crew(task("a", description="Read {note}", human_input=True), hooks=hiding(point, SECRET))
    said = await told(made, {"note": f"Say {SECRET}"})
    assert "Say [hidden]" in said and SECRET not in said


async def test_a_flows_inputs_are_withheld_until_it_has_completed():
    @flow(hooks=hiding(InterceptionPoint.INPUT, SECRET))
    async def reading(note: str) -> str:
        await ask("Go on?")
        return note

    said = await told(reading, {"note": f"Say {SECRET}"})
    assert "Say [hidden]" in said and SECRET not in said


async def test_a_tools_arguments_are_those_that_the_hook_passed():
    @tool(requires_approval=True)
    async def send(text: str) -> str:
        """Send it."""
        return "Sent"

    worker = agent([tool_call("send", text=f"Say {SECRET}"), "Done."], tools=[send])
    said = await told(crew(task("a", worker), hooks=hiding(InterceptionPoint.PRE_TOOL_CALL, SECRET)))
    assert '"tool_args": {"text": "Say [hidden]"}' in said and SECRET not in said


async def test_an_answer_is_held_back_while_a_guardrail_may_redact_it():
    reached, release = asyncio.Event(), asyncio.Event()

    async def redact(output):
        reached.set()
        await release.wait()
        return True, output.raw.replace(SECRET, "[hidden]")

    async with serving(crew(task("a", agent(f"Say {SECRET}"), guardrail=redact))) as api:
        run_id = await api.start()
        await reached.wait()
        report = await api.read(at(run_id, "/report"))
        async with api.following(run_id) as events:
            await events.until("task_started")
            release.set()
            rest = await events.rest()
    assert [event["response"] for event in rest if event["type"] == "llm_call_completed"] == ["Say [hidden]"]
    assert SECRET not in json.dumps([report, rest])
