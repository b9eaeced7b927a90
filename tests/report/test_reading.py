import asyncio
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from crewrt import ConditionalTask, LLMGuardrail, RunPaused, TextFile
from crewrt.errors import GuardrailError, HookError, InputError, ModelError, RunNotFoundError
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.report import Verdict, read_run
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from crewrt.tools import tool
from tests.report.runs import agent, crew, report_of, task


@tool
async def look_up(city: str) -> str:
    """Look a city up."""
    if city == "Atlantis":
        raise KeyError(city)
    return f"{city} is sunny"


def statuses(report):
    return [task.status for task in report.tasks]


async def test_a_completed_run_reads_as_it_ran():
    writer = agent(["Notes", "Essay"], model="gpt-4o-mini")
    made = crew(task("notes", writer, description="Study {topic}"), task("a/b", writer), metadata={"user": 7})
    result = await made.akickoff({"topic": "tides"}, {"brief": TextFile(b"Short")})
    report = await read_run(None, result.run_id)
    first, second = report.tasks
    assert (report.status, report.result, report.error, report.questions) == ("completed", "Essay", None, [])
    assert (report.inputs, report.metadata, report.files) == ({"topic": "tides"}, {"user": 7}, ["brief"])
    assert (first.description, first.agent, first.output, second.id) == ("Study tides", "Writer", "Notes", "a/b")
    assert first.prompt + first.attempts[0].messages == result.tasks_output[0].messages
    assert first.start <= first.calls[0].start <= first.calls[0].end <= first.end <= second.start
    assert (list(second.sources), second.attempts[0].verdict) == ([0], Verdict(True))
    assert report.spend.usage == result.token_usage == report.spend_by_agent["Writer"].usage
    assert report.spend.cost == result.cost > second.spend.cost == result.tasks_output[1].cost > 0


async def test_an_unknown_run_is_an_error():
    with pytest.raises(RunNotFoundError):
        await read_run(None, "nothing")


async def test_tool_calls_have_their_outcomes():
    asks = tool_calls(("look_up", {"city": "Oslo"}), ("look_up", {"city": "Atlantis"}), ("fly", "{"))
    worker = agent([asks, tool_call("look_up", city="Oslo"), "Sunny"], tools=[look_up])
    report = await report_of(crew(task("weather", worker), cache=True))
    uses = [use for call in report.calls for use in call.tools]
    assert [use.status for use in uses] == ["completed", "failed", "failed", "cached"]
    assert (uses[0].arguments, uses[0].result) == ('{"city":"Oslo"}', "Oslo is sunny")
    assert report.spend.cost is None


async def test_every_paid_call_is_found_under_what_it_served():
    judge = ScriptedLLM(['{"valid": false, "feedback": "Shorter"}', '{"valid": true}'])
    expert = agent([tool_call("look_up", city="Oslo"), "Sunny"], role="Expert", tools=[look_up])
    ask = tool_call("ask_question_to_coworker", question="Weather?", coworker="Expert", context="For a trip")
    lead = agent(["My plan", ask, "Long", "Short"], role="Lead", allow_delegation=True, planning=True)
    checked = task("judge-1", lead, guardrail=LLMGuardrail(description="Brief", llm=judge))
    made = crew(checked, agents=[lead, expert], planning=True, planning_llm=ScriptedLLM("Just do it"))
    result = await made.akickoff()
    report = await read_run(None, result.run_id)
    first, second = report.tasks[0].attempts
    delegation = first.calls[0].tools[0].delegation
    assert delegation.prompt == expert.llm.requests[0].messages
    assert [call.text for call in delegation.calls] == ["", "Sunny"]
    assert (first.verdict, second.verdict) == (Verdict(False, "LLMGuardrail", "Shorter"), Verdict(True))
    assert [len(first.judges), len(second.judges)] == [1, 1]
    assert [call.text for call in (*report.planning, *report.tasks[0].aids)] == ["Just do it", "My plan"]
    assert report.spend.usage == result.token_usage
    assert report.spend_by_agent["Expert"].usage.successful_requests == 2


async def test_summaries_count_for_the_task_that_needed_them():
    made = crew(task("long", agent("word " * 400)), task("next", agent("Short")), context_budget=200)
    result = await made.akickoff()
    report = await read_run(None, result.run_id)
    assert {call.purpose for call in report.tasks[1].aids} == {"summary"}
    assert report.spend.usage == result.token_usage


async def test_sources_name_earlier_tasks_and_other_crews():
    outside, first = task("outside"), task("first")
    await crew(outside).akickoff()
    never = ConditionalTask(description="No", expected_output="No", agent=agent(), condition=lambda _: False)
    report = await report_of(crew(first, never, task("last", context=[outside, first])))
    assert statuses(report) == ["completed", "skipped", "completed"]
    assert report.tasks[2].sources == ["Output of outside", 0]


async def test_default_context_is_referred_to_and_never_copied():
    report = await report_of(crew(*(task(f"t{number}") for number in range(30))))
    assert report.tasks[-1].sources == range(29)
    assert "Output of" not in str(report.tasks[-1].prompt)


async def test_a_failure_is_shown_until_the_run_is_resumed():
    made = crew(task("a"), task("b", agent([ModelError("Down"), "Up"])), task("c"))
    report = await report_of(made, raises=ModelError)
    assert statuses(report) == ["completed", "failed", "pending"]
    assert (report.error.type, report.error.message, report.result) == ("ModelError", "Down", None)
    report = await report_of(made)
    assert (report.error, report.result) == (None, "Output of c")


async def test_a_run_that_failed_before_preparation_has_no_tasks():
    report = await report_of(crew(task("a", description="{topic}")), {"year": 1}, raises=InputError)
    assert (report.status, report.tasks, report.inputs, report.error.type) == ("failed", [], {"year": 1}, "InputError")


async def test_a_run_in_progress_and_then_cancelled():
    began = asyncio.Event()

    @tool
    async def hang() -> str:
        """Never return."""
        began.set()
        await asyncio.Future()

    running = asyncio.create_task(crew(task("a", agent(tool_call("hang"), tools=[hang]))).akickoff(run_id="r"))
    await began.wait()
    report = await read_run(None, "r")
    use = report.calls[0].tools[0]
    assert (report.status, statuses(report), use.status, use.end) == ("running", ["running"], "unknown", None)
    running.cancel()
    await asyncio.wait([running])
    report = await read_run(None, "r")
    assert (report.status, statuses(report)) == ("cancelled", ["stopped"])


async def test_a_tool_cut_off_by_a_crash_has_no_outcome_even_after_resuming():
    code = """
import os
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.report.runs import agent, crew, task

@tool
def die() -> str:
    "End the process."
    os._exit(9)

crew(task("a", agent(tool_call("die"), tools=[die]))).kickoff(run_id="r")
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    assert (await anyio.run_process([sys.executable, "-c", code], env=environment, check=False)).returncode == 9
    report = await read_run(None, "r")
    assert (report.status, statuses(report), report.error) == ("running", ["running"], None)
    report = await report_of(crew(task("a")))
    use = report.calls[0].tools[0]
    assert (report.status, use.status, use.end) == ("completed", "unknown", None)


async def test_the_task_that_failed_is_told_from_those_it_stopped():
    began = asyncio.Event()

    async def hang(request):
        began.set()
        await asyncio.Future()

    async def fail(request):
        await began.wait()
        raise ModelError("Down")

    made = crew(task("a", agent(hang), async_execution=True), task("b", agent(fail), async_execution=True))
    assert statuses(await report_of(made, raises=ModelError)) == ["stopped", "failed"]


async def test_open_questions_are_those_that_the_run_raised():
    made = crew(task("a", agent(["One", "Two"]), human_input=True))
    with pytest.raises(RunPaused) as paused:
        await made.akickoff(run_id="r")
    report = await read_run(None, "r")
    assert (report.questions, statuses(report)) == (paused.value.questions, ["paused"])
    report = await report_of(made, raises=RunPaused, answers={report.questions[0].id: "Again"})
    assert [question.output for question in report.questions] == ["Two"]
    assert [attempt.verdict for attempt in report.tasks[0].attempts] == [Verdict(False, "person", "Again"), None]


async def test_an_edit_makes_a_question_obsolete():
    made = crew(task("a", agent(["One", "Two"]), human_input=True))
    await report_of(made, raises=RunPaused)
    made.tasks[0].description = "Do it otherwise"
    report = await report_of(made, raises=RunPaused)
    assert [question.output for question in report.questions] == ["Two"]
    assert [attempt.superseded for attempt in report.tasks[0].attempts] == [True, False]
    assert report.tasks[0].start <= report.calls[0].start


async def test_a_question_lapses_when_its_tool_no_longer_needs_approval():
    guarded = look_up.model_copy(update={"requires_approval": True})
    made = crew(task("a", agent([tool_call("look_up", city="Oslo"), ModelError("Down")], tools=[guarded])))
    report = await report_of(made, raises=RunPaused)
    assert (report.questions[0].arguments, report.calls[0].tools[0].status) == ({"city": "Oslo"}, "not run")
    made.tasks[0].agent.tools = [look_up]
    assert (await report_of(made, raises=ModelError)).questions == []


async def test_a_removed_task_is_still_paid_for():
    first = task("a")
    hopeless = task("b/c", guardrail=lambda _: (False, "No"), guardrail_max_retries=1)
    await report_of(crew(first, hopeless), raises=GuardrailError)
    result = await crew(first, task("d")).akickoff(run_id="r")
    report = await read_run(None, "r")
    assert [(task.id, task.status) for task in report.tasks][1:] == [("d", "completed"), ("b/c", "removed")]
    assert report.spend.usage == result.token_usage


async def test_a_replay_spends_no_time_or_tokens_on_what_it_reuses():
    made = crew(task("a", description="On {topic}"), task("b"))
    await made.akickoff({"topic": "old"}, run_id="r")
    report = await read_run(None, (await made.areplay("b", {"topic": "new"}, run_id="r")).run_id)
    reused = report.tasks[0]
    assert (report.replay_of, statuses(report), len(report.calls)) == ("r", ["reused", "completed"], 1)
    assert (reused.description, reused.output, reused.start, reused.end) == ("On old", "Output of a", None, None)


async def test_the_result_is_as_callbacks_left_it():
    made = crew(task("a"), after_kickoff_callbacks=[lambda result: result.model_copy(update={"raw": "Edited"})])
    assert (await report_of(made)).result == "Edited"


@pytest.mark.parametrize("point", [InterceptionPoint.POST_MODEL_CALL, InterceptionPoint.POST_TOOL_CALL])
async def test_text_that_a_hook_has_not_passed_is_withheld(point):
    def broken(context):
        raise RuntimeError("No redactor")

    script = "It is sunny" if point is InterceptionPoint.POST_MODEL_CALL else tool_call("look_up", city="Oslo")
    made = crew(task("a", agent(script, tools=[look_up])), hooks=[Hook(point, broken)])
    report = await report_of(made, raises=HookError)
    assert len(report.calls) == 1
    assert "sunny" not in repr(report)


def test_importing_it_leaves_the_runtime_unloaded():
    code = "import sys, crewrt.report; print({'crewrt.crew', 'crewrt.run.run', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
