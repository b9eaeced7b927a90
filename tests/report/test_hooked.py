"""What hooks took out of a run's texts is nowhere in its page."""

import asyncio
import json
import re

import pytest

from crewrt import RunPaused, ask
from crewrt.errors import HookError, ModelError
from crewrt.flow import flow
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.report import read_run, render_html
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.report.runs import agent, crew, report_of, task

secrets = pytest.mark.parametrize("secret", ["ann@example.com", "Zoë", "47110", "sesame"])
DELEGATE = "delegate_work_to_coworker"


def hiding(point, secret, **only):
    def hide(context):
        return json.loads(json.dumps(context.payload, ensure_ascii=False).replace(secret, "[hidden]"))

    return [Hook(point, hide, **only)]


async def page_of(report):
    """Every text in the page's data. Its numbers are left out, since a time may hold any digits."""
    page = await asyncio.to_thread(render_html, report)
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1], parse_float=lambda _: 0)
    return json.dumps(data, ensure_ascii=False)


def delegating(request, answer, hooks, last="Done."):
    lead = agent([tool_call(DELEGATE, task=request, coworker="Clerk"), last], allow_delegation=True)
    return crew(task("a", lead), agents=[lead, agent(answer, role="Clerk")], hooks=hooks)


@secrets
async def test_a_prompt_is_shown_as_it_was_sent_and_its_secret_nowhere(secret):
    first, second = task("a", description="Write to {who} today."), task("b", description="Thank {who} kindly.")
    report = await report_of(
        crew(first, second, hooks=hiding(InterceptionPoint.PRE_MODEL_CALL, secret)), {"who": secret}
    )
    assert report.tasks[1].prompt == second.agent.llm.requests[0].messages
    page = await page_of(report)
    assert "Write to [hidden] today." in page and secret not in page


@secrets
async def test_a_tools_result_that_was_hidden_from_the_model_is_masked(secret):
    @tool
    async def look_up() -> str:
        """Find the customer."""
        return f"The customer is {secret}, of Leeds."

    worker = agent([tool_call("look_up"), "Done."], tools=[look_up])
    page = await page_of(
        await report_of(crew(task("a", worker), hooks=hiding(InterceptionPoint.PRE_MODEL_CALL, secret)))
    )
    assert "The customer is [redacted], of Leeds." in page and secret not in page


async def test_a_prompt_that_no_model_answered_is_withheld():
    hooks = hiding(InterceptionPoint.PRE_MODEL_CALL, "4711")
    made = crew(task("a", agent(ModelError("Down")), description="Open the safe with 4711."), hooks=hooks)
    report = await report_of(made, raises=ModelError)
    assert report.tasks[0].prompt_form == "withheld" and "4711." not in await page_of(report)


@secrets
@pytest.mark.parametrize("point", [InterceptionPoint.PRE_TOOL_CALL, InterceptionPoint.PRE_MODEL_CALL])
@pytest.mark.parametrize("last", ["Done.", ModelError("Down")], ids=["completed", "failed"])
async def test_what_was_taken_out_of_a_delegations_request_is_not_shown(point, secret, last):
    made = delegating(f"Call {secret} now.", "Called.", hiding(point, secret), last)
    page = await page_of(await report_of(made, raises=ModelError if isinstance(last, ModelError) else ()))
    assert "Call [hidden] now." in page and secret not in page


@secrets
async def test_what_was_taken_out_of_a_coworkers_answer_is_not_shown(secret):
    made = delegating("Who is it?", f"It is {secret}, I think.", hiding(InterceptionPoint.POST_TOOL_CALL, secret))
    page = await page_of(await report_of(made))
    assert "It is [hidden], I think." in page and secret not in page


@pytest.mark.parametrize("point", [InterceptionPoint.PRE_TOOL_CALL, InterceptionPoint.POST_TOOL_CALL])
async def test_a_delegations_texts_are_withheld_until_the_hook_has_passed_them(point):
    def broken(context):
        raise RuntimeError("No redactor")

    request = "Use the password." if point is InterceptionPoint.PRE_TOOL_CALL else "Go."
    report = await report_of(delegating(request, "Here is the password.", [Hook(point, broken)]), raises=HookError)
    assert "the password" not in await page_of(report)


async def test_arguments_that_wait_for_approval_are_shown_as_the_hook_left_them():
    @tool(requires_approval=True)
    async def send(text: str) -> str:
        """Send it."""
        return "Sent"

    worker = agent(tool_call("send", text="My pin is sesame"), tools=[send])
    made = crew(task("a", worker), hooks=hiding(InterceptionPoint.PRE_TOOL_CALL, "sesame"))
    page = await page_of(await report_of(made, raises=RunPaused))
    assert "My pin is [hidden]" in page and "sesame" not in page


async def test_the_inputs_of_unfinished_runs_are_as_the_hook_left_them():
    hooks = hiding(InterceptionPoint.INPUT, "sesame")
    made = crew(task("a", description="Read {note}", human_input=True), hooks=hooks)
    page = await page_of(await report_of(made, {"note": "Say sesame"}, raises=RunPaused))
    assert "Say [hidden]" in page and "sesame" not in page

    @flow(hooks=hooks)
    async def reading(note: str):
        await ask("Go on?")

    with pytest.raises(RunPaused):
        await reading.akickoff({"note": "Say sesame"}, run_id="f")
    assert "sesame" not in await page_of(await read_run(None, "f"))


async def test_a_text_that_was_only_shortened_for_the_model_is_shown_whole():
    @tool
    async def read() -> str:
        """Read the book."""
        return " ".join(f"Chapter{number}" for number in range(100))

    def shorten(context):
        return [{**message, "content": (message["content"] or "")[:100]} for message in context.messages]

    worker = agent([tool_call("read"), "Done."], tools=[read])
    page = await page_of(
        await report_of(crew(task("a", worker), hooks=[Hook(InterceptionPoint.PRE_MODEL_CALL, shorten)]))
    )
    assert "Chapter98 Chapter99" in page


async def test_a_hook_that_edits_only_the_newest_message_is_heeded():
    @tool
    async def look_up(word: str) -> str:
        """Look it up."""
        return {"pin": "The pin is 4711."}.get(word, "Nothing.")

    def hide(context):
        context.messages[-1]["content"] = context.messages[-1]["content"].replace("4711", "[hidden]")

    script = [tool_call("look_up", word="pin"), tool_call("look_up", word="more"), "Done."]
    made = crew(task("a", agent(script, tools=[look_up])), hooks=[Hook(InterceptionPoint.PRE_MODEL_CALL, hide)])
    assert "is 4711" not in await page_of(await report_of(made))
