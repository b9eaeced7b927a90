"""What the journal holds for a person who asks afterwards what happened."""

import asyncio

import pytest

from crewrt import Agent, ImageFile, RunPaused, TextFile
from crewrt.errors import ContextOverflowError, CrewChangedError, ModelError
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.journal.reader import read
from crewrt.messages import Reply
from crewrt.report import read_run
from crewrt.store import open_store
from crewrt.testing import ScriptedLLM, prompt_of, tool_call
from tests.kit import Stage, reject, run_python

PNG = b"\x89PNG\r\n\x1a\n" + b"\0\0\0\rIHDR" + bytes(40)


def report():
    return asyncio.run(read_run(None, "r"))


def stored():
    return asyncio.run(open_store().read("r"))[1]


def look(word: str) -> str:
    """Look a word up."""
    return f"found {word} " * 200


def assert_prompts_are_as_sent(stage, failures=()):
    found = report()
    sent = [list(request.messages) for index, request in enumerate(stage.llm.requests) if index not in failures]
    assert [found.prompt(call) for call in sorted(found.calls, key=lambda call: call.start)] == sent
    return found


def test_every_write_has_the_next_sequence_number_across_resumes_and_children():
    stage = Stage(C=[ModelError("down"), "out-C"])
    inner = stage.crew("B")
    crew = stage.crew(stage.task("A", callback=lambda _: inner.kickoff()), "C")
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r")
    before = read(stored()).last_sequence()
    crew.kickoff(run_id="r")
    numbers = {place: entry.sequence for tree in read(stored()).walk() for place, entry in tree.entries.items()}
    assert len(set(numbers.values())) == len(numbers) and numbers["B/output"] < before < numbers["C/output"]
    assert "B/output" not in str(asyncio.run(open_store().read_after("r", before))[1])


def test_an_ordinary_prompt_is_built_again_and_not_stored():
    delegate = tool_call("delegate_work_to_coworker", task="Do <W>", coworker="Worker A", context="Mind the gap")
    cut_off = Reply("ki", finish_reason="length")
    stage = Stage(B=[tool_call("look", word="a"), delegate, "", "rude", cut_off, "nd"])
    agent = stage.agent(tools=[look], allow_delegation=True, max_iter=2, inject_date=True)
    stage.llm.media_types = ["image/*"]
    files = {"notes": TextFile(b"High water"), "chart": ImageFile(PNG), "log": TextFile(b"x" * 300_000)}
    crew = stage.crew("A", stage.task("B", "{topic}", agent=agent, guardrail=reject("rude")))
    assert crew.kickoff({"topic": "tides"}, files, run_id="r").raw == "kind"
    found = assert_prompts_are_as_sent(stage)
    assert not any(call.sent for call in found.calls) and not [place for place, _ in stored() if "/message" in place]
    assert found.tasks[1].attempts[0].calls[0].offered[:2] == ["look", "delegate_work_to_coworker"]


def test_what_hooks_changed_in_a_prompt_is_stored_once():
    delegate = tool_call("delegate_work_to_coworker", task="Do <W>", coworker="Worker A")
    stage = Stage(B=[tool_call("look", word="a"), delegate, "done"])
    hooks = [
        Hook(InterceptionPoint.PRE_MODEL_CALL, lambda it: [{"role": "system", "content": "Be lawful."}, *it.messages]),
        Hook(
            InterceptionPoint.PRE_TOOL_CALL,
            lambda it: {**it.tool_input, "task": "Do <W> by noon"},
            tools=[delegate.tool_calls[0].name],
        ),
    ]
    task = stage.task("B", agent=stage.agent(tools=[look], allow_delegation=True))
    stage.crew("A", task, hooks=hooks).kickoff(run_id="r")
    found = assert_prompts_are_as_sent(stage)
    assert all(call.sent == [{"role": "system", "content": "Be lawful."}] for call in found.calls)
    assert b"".join(data for _, data in stored()).count(b"Be lawful.") == 1
    assert "by noon" in str(found.tasks[1].attempts[0].calls[1].tools[0].delegation.prompt)


def test_the_prompts_of_judges_planners_summaries_children_and_direct_calls_can_be_read():
    def answer(request):
        text = prompt_of(request)
        if "Summarise" not in text and len(text) > 1500:
            return ContextOverflowError("too long")
        if "criterion" in text:
            return '{"valid": true}'
        return tool_call("look", word="a") if request.tools and len(request.messages) == 2 else "short"

    stage = Stage()
    stage.llm = ScriptedLLM(answer)
    inner = stage.crew("B")

    def callback(_):
        stage.llm.call(inner.kickoff().raw)

    task = stage.task("A", agent=stage.agent(tools=[look], planning=True), guardrail="Be kind", callback=callback)
    stage.crew(task, planning=True).kickoff(run_id="r")
    failed = [n for n, request in enumerate(stage.llm.requests) if isinstance(answer(request), Exception)]
    found = assert_prompts_are_as_sent(stage, failed)
    assert {call.purpose for call in found.calls} == {"work", "judge", "plan", "summary", "direct"}
    assert [setback.error_type for setback in found.tasks[0].setbacks] == ["ContextOverflowError"] * len(failed) != []


def test_a_prompt_from_before_an_edit_can_be_read():
    stage = Stage(A=[tool_call("look", word="a"), ModelError("down"), "done"])
    crew = stage.crew(stage.task("A", "The old words.", tools=[look]))
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r")
    crew.tasks[0].description = "Do <A> anew."
    crew.kickoff(run_id="r")
    assert_prompts_are_as_sent(stage, failures=[1])


def test_failed_calls_retries_and_waits_are_recorded():
    limited = ModelError("slow down", status=429, retryable=True, retry_after=0.1)
    stage = Stage(A=[ModelError("oops", status=500, retryable=True, retry_after=0), "out-A"], B=limited)
    crew = stage.crew("A", stage.task("B", agent=stage.agent(max_retry_limit=0)))
    with pytest.raises(ModelError):
        crew.kickoff(run_id="r")
    stage.script["B"] = "out-B"
    crew.kickoff(run_id="r")  # within the pause that the provider asked for
    first, second = report().tasks
    assert [(it.error, it.status, it.retry_in) for it in first.setbacks] == [("oops", 500, 0)]
    failure, wait = second.setbacks
    assert (failure.cause, failure.status, failure.retry_in, wait.cause) == ("failure", 429, None, "rate limit")
    assert wait.end - wait.start > 0.02 and wait.call_id == failure.call_id == second.calls[0].id


def test_the_settings_are_those_of_the_model_that_answered_and_hold_no_key():
    spare = ScriptedLLM("out", model="spare", temperature=0.2, stop="END", api_key="sk-secret")
    llm = ScriptedLLM(ModelError("down"), temperature=0.9, fallbacks=[spare])
    Agent(role="Writer", llm=llm, max_tokens=50).kickoff("Write.", run_id="r")
    (call,) = report().calls
    assert (call.model, call.settings) == ("spare", {"temperature": 0.2, "stop": ["END"], "max_tokens": 50})
    assert b"sk-secret" not in b"".join(data for _, data in stored())


def test_each_start_crash_and_resume_is_recorded():
    run_python("""
        import os
        from tests.kit import Stage
        stage = Stage(B=lambda _: os._exit(1))
        stage.crew("A", stage.task("B", human_input=True), name="c").kickoff(run_id="r")
    """)
    stage = Stage(B=[ModelError("down"), "out-B"])
    crew = stage.crew("A", stage.task("B", human_input=True), name="c", human_handler=lambda question: None)
    for error in ModelError, RunPaused:
        with pytest.raises(error):
            crew.kickoff(run_id="r")
    with pytest.raises(CrewChangedError):
        stage.crew(stage.task("A", "edited"), name="c").kickoff(run_id="r")
    assert (report().status, report().error.type) == ("paused", "RunPaused")
    crew.human_handler = lambda question: True
    for _ in range(2):  # the second only reads it
        crew.kickoff(run_id="r")
    kickoffs = report().kickoffs
    assert [kickoff.status for kickoff in kickoffs] == ["crashed", "failed", "paused", "refused", "completed"]
    times = [time for kickoff in kickoffs for time in (kickoff.start, kickoff.end)]
    assert times[1:] == sorted(times[1:]) and kickoffs[1].error.message == "down"
