"""What a hook or a guardrail took out of a text is in no reply and no event."""

import asyncio
import json

import pytest

from crewrt import Task, ask
from crewrt.flow import flow, step
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.messages import Reply, ToolCall
from crewrt.runtime.agent import history
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.report.runs import agent, crew, task
from tests.report.test_hooked import hiding
from tests.serve.kit import at, refusal, serving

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


def hiding_from_models(secret=SECRET, **only):
    return hiding(InterceptionPoint.PRE_MODEL_CALL, secret, **only)


def looking_up(secret):
    @tool
    async def look_up() -> str:
        """Find the customer."""
        return f"The customer is {secret}, of Leeds."

    return look_up


@pytest.mark.parametrize("secret", [SECRET, "ann@example.com"])
async def test_an_input_that_was_hidden_from_the_model_is_masked(secret):
    worker = agent("Done.", role="Clerk to {who}")
    unnamed = Task(description="Write to {who} today.", expected_output="A note for {who}", agent=worker)
    made = crew(unnamed, task("b", description="Thank {who}.", human_input=True), hooks=hiding_from_models(secret))
    said = await told(made, {"who": secret})
    assert "Write to [redacted] today." in said and '"inputs": {"who": "[redacted]"}' in said and secret not in said


async def test_a_tools_result_that_was_hidden_from_the_model_is_masked():
    worker = agent([tool_call("look_up"), "Done."], tools=[looking_up(SECRET)])
    said = await told(crew(task("a", worker, human_input=True), hooks=hiding_from_models()))
    assert '"output": "The customer is [redacted], of Leeds."' in said and SECRET not in said


async def test_a_flows_steps_questions_and_crews_are_masked():
    @step
    def fetch() -> dict:
        return {"word": SECRET}

    @flow(hooks=hiding_from_models())
    async def writing() -> str:
        found = await fetch()
        draft = await crew(task("a", description="Say {word} twice.")).akickoff(found)
        await ask(f"Send it to {SECRET}?", found)
        return draft.raw

    said = await told(writing)
    assert '"result": {"word": "[redacted]"}' in said and "Send it to [redacted]?" in said and SECRET not in said


async def test_a_live_reader_gets_no_text_that_is_still_on_its_way_to_the_model():
    gates = [(asyncio.Event(), asyncio.Event()) for _ in range(2)]
    waiting = iter(gates)

    async def hold(context):
        reached, release = next(waiting)
        reached.set()
        await release.wait()

    worker = agent([tool_call("look_up"), "Done."], tools=[looking_up("47110")])
    hooks = [Hook(InterceptionPoint.PRE_MODEL_CALL, hold), *hiding_from_models(), *hiding_from_models("47110")]
    made = crew(Task(description="Find {who} now.", expected_output="A name", agent=worker), hooks=hooks)
    async with serving(made) as api:
        run_id, said = await api.start({"who": SECRET}), []
        async with api.following(run_id) as events:
            for (reached, release), kind in zip(gates, ("task_started", "tool_usage_finished"), strict=True):
                await reached.wait()
                while not said or said[-1].get("type") != kind:
                    said.append(await events.next())
                said += [await api.read(at(run_id)), await api.read(at(run_id, "/report"))]
                release.set()
            said += await events.rest()
        later = json.dumps(await api.events(run_id))
    assert SECRET not in json.dumps(said) and "is 47110" not in json.dumps(said)
    assert "Find [redacted] now." in later and "The customer is [redacted]" in later


def one_call_at_a_time():
    """A hook, and a queue in which each model call waits for an item."""
    turns = asyncio.Queue()

    async def hold(context):
        await turns.get()

    return Hook(InterceptionPoint.PRE_MODEL_CALL, hold), turns


async def test_a_live_reader_gets_a_tools_text_once_the_model_has_had_it():
    hold, turns = one_call_at_a_time()
    found = "The customer is Ann, of Leeds."
    made = crew(task("a", agent([tool_call("look_up"), found], tools=[looking_up("Ann")])), hooks=[hold])
    async with serving(made) as api, api.following(await api.start()) as events:
        turns.put_nowait(None)
        assert "withheld" in (await events.until("tool_usage_finished"))["output"]
        turns.put_nowait(None)
        assert (await events.until("llm_call_completed"))["response"] == found


async def test_a_text_that_was_erased_is_withheld_again_when_another_tool_gives_it():
    hold, turns = one_call_at_a_time()

    def finder():
        script = [tool_call("look_up"), tool_call("look_up"), f"The customer is {SECRET}."]
        return agent(script, tools=[looking_up(SECRET)])

    first = task("a", finder(), guardrail=lambda output: (True, output.raw.replace(SECRET, "someone")))
    made = crew(first, task("b", finder()), hooks=[hold])
    async with serving(made) as api, api.following(await api.start()) as events:
        for _ in made.tasks:
            turns.put_nowait(None)
            assert "withheld" in (await events.until("tool_usage_finished"))["output"]
            for kind in ("tool_usage_finished", "task_completed"):
                turns.put_nowait(None)
                await events.until(kind)


async def test_a_live_reader_is_spared_each_secret_that_a_nested_run_comes_to_hide():
    hold, turns = one_call_at_a_time()

    @step
    def repeat(word: str) -> str:
        return f"It was {word}."

    @flow(hooks=[hold, *hiding_from_models(), *hiding_from_models("47110")])
    async def writing() -> None:
        for word in (SECRET, "47110"):
            await crew(task("a", description="Say {word} twice.")).akickoff({"word": word})
            await repeat(f"{SECRET} or {word}")

    async with serving(writing) as api, api.following(await api.start()) as events:
        for _ in range(2):
            assert "withheld" in (await events.until("task_started"))["description"]
            turns.put_nowait(None)
            assert (await events.until("method_execution_finished"))["result"] == "It was [redacted] or [redacted]."


async def test_following_a_run_does_not_go_over_its_finished_tasks_again(monkeypatch):
    hold, turns = one_call_at_a_time()
    rebuilt, rebuild = [], history.conversation_before
    monkeypatch.setattr(history, "conversation_before", lambda tree, at: rebuilt.append(at.task) or rebuild(tree, at))
    tasks = [task(name, description="Thank {who}.") for name in "abcd"]
    made = crew(*tasks, hooks=[hold, *hiding_from_models()])
    async with serving(made) as api, api.following(await api.start({"who": SECRET})) as events:
        await events.until("task_started")
        for name in "abc":
            rebuilt.clear()
            turns.put_nowait(None)
            await events.until("task_started")
            assert set(rebuilt) == {name}
        turns.put_nowait(None)


async def test_live_text_cannot_spell_out_what_another_agent_was_not_shown():
    release = asyncio.Event()

    async def hold(output):
        await release.wait()

    outsider = task("a", agent("Done.", role="Outsider"), description="Read {note} now.", callback=hold)
    tasks = [outsider, task("b", agent(f"The word is {SECRET} today.")), task("c")]
    made = crew(*tasks, hooks=hiding_from_models(agents=["Outsider"]))
    async with serving(made) as api, api.following(await api.start({"note": SECRET})) as events:
        await events.until("llm_call_completed")
        release.set()
        *rest, _ = await events.rest()
    assert "The word is [redacted] today." in json.dumps(rest) and SECRET not in json.dumps(rest)


async def test_a_hook_that_hides_nothing_leaves_the_live_text():
    release = asyncio.Event()

    async def hold(context):
        await release.wait()

    made = crew(task("a", agent("All is well.")), hooks=[Hook(InterceptionPoint.PRE_MODEL_CALL, hold)])
    async with serving(made) as api, api.following(await api.start()) as events:
        await events.until("task_started")
        release.set()
        assert "".join(event.get("chunk", "") for event in await events.rest()) == "All is well."


async def test_the_result_is_whole_where_a_hook_has_put_the_text_back():
    restore = Hook(InterceptionPoint.POST_MODEL_CALL, lambda context: context.response.replace("[hidden]", SECRET))
    made = crew(task("a", agent("Dear [hidden]"), description="Greet {who}."), hooks=[*hiding_from_models(), restore])
    async with serving(made) as api:
        run = await api.until(await api.start({"who": SECRET}), "completed")
        *earlier, last = await api.events(run["run_id"])
    for result in (run, last["output"]):
        assert (result["raw"], result["tasks_output"][0]["description"]) == (f"Dear {SECRET}", "Greet [redacted].")
    assert SECRET not in json.dumps(earlier)


async def test_an_error_is_masked():
    def fail(output):
        raise ValueError(f"No account for {SECRET}.")

    async with serving(crew(task("a", description="Greet {who}.", callback=fail), hooks=hiding_from_models())) as api:
        run = await api.until(await api.start({"who": SECRET}), "failed")
        last = (await api.events(run["run_id"]))[-1]
    assert "No account for [redacted]." in run["error"] and "No account for [redacted]." in last["error"]


async def test_masked_arguments_cannot_be_sent_back_as_an_edit():
    sent = []

    @tool(requires_approval=True)
    async def send(to: str, text: str) -> str:
        """Send it."""
        sent.append((to, text))
        return "Sent"

    worker = agent([tool_call("send", to=SECRET, text="Hi"), "Done."], tools=[send])
    async with serving(crew(task("a", worker, description="Greet {who}."), hooks=hiding_from_models())) as api:
        run_id = await api.start({"who": SECRET})
        (question,) = (await api.until(run_id, "paused"))["questions"]
        whole = {question["id"]: {"approved": True, "arguments": question["arguments"] | {"text": "Hello"}}}
        assert "'to' has [redacted]" in refusal(await api.post(at(run_id, "/answers"), json=whole), 422)[1]
        await api.accepted(at(run_id, "/answers"), {question["id"]: {"approved": True, "arguments": {"text": "Hello"}}})
        await api.until(run_id, "completed")
    assert sent == [(SECRET, "Hello")]


async def test_a_phrase_is_masked_where_json_has_escaped_it():
    @tool
    async def send(to: str) -> str:
        """Send it."""
        return "Sent"

    secret = "zoë.ann@example.com"
    worker = agent([Reply("", tool_calls=[ToolCall("1", "send", json.dumps({"to": secret}))]), "Done."], tools=[send])
    made = crew(task("a", worker, description="Greet {who} now.", human_input=True), hooks=hiding_from_models(secret))
    assert "ann@example.com" not in await told(made, {"who": secret})
