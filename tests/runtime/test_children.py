"""Crews, agents and model calls that start inside a tool, a guardrail or a callback."""

import asyncio
import json
import threading
import time

import anyio
import pytest

from crewrt import Budget, RunPaused, current_run
from crewrt.errors import BudgetExceededError, CrewChangedError, CrewError, DefinitionError, ModelError
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.report import read_run
from crewrt.store import open_store
from crewrt.testing import prompt_of, tool_call
from crewrt.tools import idempotency_key, tool
from tests.kit import Hold, recorder

DOWN = ModelError("the provider is down")
FORMS = ["sync", "async", "asyncio.run", "streamed", "stream in a thread"]


def running(crew, form="async", **options):
    """A tool named `consult` that runs `crew` in one of the ways that users do."""

    async def streamed():
        async with crew.astream(**options) as stream:
            async for _ in stream:
                pass
        return stream.result.raw

    def stream_in_a_thread():
        stream = crew.astream(**options)
        list(stream)
        return stream.result.raw

    async def awaited():
        return (await crew.akickoff(**options)).raw

    ways = {
        "sync": lambda: crew.kickoff(**options).raw,
        "async": awaited,
        "asyncio.run": lambda: asyncio.run(awaited()),
        "streamed": streamed,
        "stream in a thread": stream_in_a_thread,
    }
    return tool("consult", description="Ask the others.")(ways[form])


def outer(stage, *tools, **options):
    stage.script.setdefault("A", [tool_call(tools[0].name), "done"])
    return stage.crew(stage.task("A", tools=list(tools)), name="outer", **options)


def sender(stage, **options):
    """A task "S" that sends one email, and the list of those sent."""
    sent = []

    @tool(**options)
    def send() -> str:
        """Send it."""
        sent.append(idempotency_key())
        return "sent"

    stage.script["S"] = lambda request: "out-S" if request.messages[-1]["role"] == "tool" else tool_call("send")
    return stage.task("S", tools=[send]), sent


def until(text):
    """A model that calls `consult` until a result holds `text`."""
    return lambda request: "done" if text in prompt_of(request) else tool_call("consult")


async def runs(crew):
    return await crew.run_store.runs()


@pytest.mark.parametrize("form", FORMS)
async def test_a_child_is_a_part_of_its_parents_run(stage, form):
    heard, threads = [], set()

    async def listen(source, event):
        heard.append((source.name, event))
        threads.add(threading.get_ident())

    crew = outer(stage, running(stage.crew("B", "C", name="inner"), form))
    async with crew.astream(listeners=[listen]) as stream:
        chunks = [chunk async for chunk in stream if chunk.content]
    result = stream.result

    assert stage.results("A") == ["out-C"]
    assert result.token_usage.successful_requests == result.tasks_output[0].token_usage.successful_requests == 4
    assert [(chunk.content, bool(chunk.child_id)) for chunk in chunks] == [("out-B", 1), ("out-C", 1), ("done", 0)]
    done = [(name, event.task_id, event.depth) for name, event in heard if event.type == "task_completed"]
    assert done == [("inner", "B", 1), ("inner", "C", 1), ("outer", "A", 0)]
    (call_id,) = [event.call_id for _, event in heard if event.type == "tool_usage_started"]
    assert all(event.child_id.startswith(f"{call_id}/") for name, event in heard if name == "inner")
    assert {event.run_id for _, event in heard} == {result.run_id} == {run.id for run in await runs(crew)}
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize("form", FORMS)
async def test_a_childs_question_is_answered_through_its_parent(stage, form):
    task, sent = sender(stage, requires_approval=True)
    crew = outer(stage, running(stage.crew("B", task), form), human_handler=lambda question: None)
    with pytest.raises(RunPaused) as paused:
        await crew.akickoff(run_id="r")
    (question,) = paused.value.questions
    report = await read_run(None, "r")
    assert (question.run_id, report.questions, report.tasks[0].status, sent) == ("r", [question], "paused", [])

    result = await crew.akickoff(from_checkpoint="r", answers={question.id: True})
    assert (stage.results("A"), len(sent), stage.count("B"), stage.count("S")) == (["out-S"], 1, 1, 2)
    assert result.token_usage.successful_requests == 5 and (await read_run(None, "r")).questions == []


def test_the_parents_handler_answers_when_the_childs_does_not(stage):
    asked = []
    inner = stage.crew(stage.task("B", human_input=True), human_handler=lambda question: asked.append("inner"))
    outer(stage, running(inner), human_handler=lambda question: asked.append("outer") or True).kickoff()
    assert asked == ["inner", "outer"] and stage.results("A") == ["out-B"]


def test_waiting_for_a_childs_answer_stops_the_parents_clock(stage):
    inner = stage.crew(stage.task("B", human_input=True), human_handler=lambda question: time.sleep(1.2) or True)
    stage.script["A"] = [tool_call("consult"), "done"]
    agent = stage.agent(tools=[running(inner, "sync")], max_execution_time=1)
    assert stage.crew(stage.task("A", agent=agent)).kickoff().raw == "done"


def test_a_tool_cannot_swallow_a_pause_nor_start_anything_after_it(stage):
    inner, fallback = stage.crew(stage.task("B", human_input=True)), stage.crew("C")

    @tool
    def consult() -> str:
        """Ask the others."""
        for crew in inner, fallback:
            try:
                return crew.kickoff().raw
            except Exception:
                continue
        return "nobody answered"

    crew = outer(stage, consult, human_handler=lambda question: None)
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id="r")
    crew.kickoff(run_id="r", answers={paused.value.questions[0].id: True})
    assert (stage.results("A"), stage.count("C")) == (["out-B"], 0)


def test_a_pause_lets_the_children_beside_it_finish_and_gathers_their_questions(stage):
    async def slow(_):
        await anyio.sleep(0.1)
        return "out-C"

    stage.script["C"] = slow
    crews = [stage.crew(stage.task(name, human_input=True)) for name in "BC"]

    @tool
    async def consult() -> str:
        """Ask the others."""
        return str([result.raw for result in await asyncio.gather(*(crew.akickoff() for crew in crews))])

    crew = outer(stage, consult, human_handler=lambda question: None)
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id="r")
    crew.kickoff(run_id="r", answers={question.id: True for question in paused.value.questions})
    assert (stage.results("A"), stage.count("B"), stage.count("C")) == (["['out-B', 'out-C']"], 1, 1)


def test_a_child_spends_the_parents_budget_and_goes_on_under_a_higher_one(stage):
    crew = outer(stage, running(stage.crew(*"BCD"), "sync"))
    with pytest.raises(BudgetExceededError):
        crew.kickoff(run_id="r", budget=Budget(requests=3))
    assert [stage.count(name) for name in "ABCD"] == [1, 1, 1, 0]
    with pytest.raises(BudgetExceededError):
        crew.kickoff(run_id="r", budget=Budget(requests=4))
    assert crew.kickoff(run_id="r", budget=Budget(requests=5)).raw == "done"
    assert [stage.count(name) for name in "ABCD"] == [2, 1, 1, 1] and stage.results("A") == ["out-D"]


def test_a_childs_own_budget_holds_too_and_its_tool_may_catch_that(stage):
    inner = stage.crew("B", "C", budget=Budget(requests=1))

    @tool
    def consult() -> str:
        """Ask the others."""
        try:
            return inner.kickoff().raw
        except BudgetExceededError:
            return "too dear"

    assert outer(stage, consult).kickoff().raw == "done" and stage.results("A") == ["too dear"]


@pytest.mark.parametrize("resumed", [False, True])
def test_a_tool_that_is_called_again_after_an_outage_goes_on_with_its_children(stage, resumed):
    task, sent = sender(stage)
    first, second = stage.crew(task), stage.crew("B", "C")

    @tool
    def consult() -> str:
        """Ask the others."""
        return first.kickoff().raw + second.kickoff().raw

    stage.script.update(A=[until("out-C"), DOWN if resumed else until("out-C"), until("out-C")], C=[DOWN, "out-C"])
    crew = outer(stage, consult)
    if resumed:
        with pytest.raises(ModelError):
            crew.kickoff(run_id="r")
    result = crew.kickoff(run_id="r")
    assert (len(sent), stage.count("B"), stage.results("A")[-1]) == (1, 1, "out-Sout-C")
    report = asyncio.run(read_run(None, "r"))
    assert [child.report.status for child in report.tasks[0].children] == ["completed"] * 2
    assert report.spend.usage == result.token_usage


def test_equal_children_of_calls_that_succeed_each_run(stage):
    task, sent = sender(stage)
    stage.script["A"] = [tool_call("consult"), tool_call("consult"), "done"]
    outer(stage, running(stage.crew(task))).kickoff()
    assert len(set(sent)) == 2


def test_a_tool_can_resume_its_child_by_the_id_on_the_error(stage):
    stage.script["C"] = [DOWN, "out-C"]
    inner = stage.crew("B", stage.task("C", "{n}"))

    @tool
    def consult() -> str:
        """Ask the others."""
        try:
            return inner.kickoff({"n": 7}).raw
        except CrewError as error:
            return inner.kickoff(from_checkpoint=error.run_id).raw

    outer(stage, consult).kickoff()
    assert (stage.results("A"), stage.count("B")) == (["out-C"], 1) and "7" in stage.prompt("C")


@pytest.mark.parametrize("by_inputs", [True, False])
def test_children_keep_their_own_answers_when_they_start_in_another_order(stage, by_inputs):
    stage.script["B"] = lambda request: prompt_of(request).partition("for ")[2][:3]
    inner, agent, order, seen = stage.crew(stage.task("B", "for {who}")), stage.agent(), ["ann", "bob"], []

    async def ask(who):
        return (await (inner.akickoff({"who": who}) if by_inputs else agent.akickoff(f"<B> for {who}"))).raw

    async def callback(_):
        seen.append(dict(zip(order, await asyncio.gather(*map(ask, order)), strict=True)))
        if order[0] == "ann":
            order.reverse()
            raise ConnectionError

    crew = stage.crew(stage.task("A", callback=callback))
    with pytest.raises(ConnectionError):
        crew.kickoff(run_id="r")
    crew.kickoff(run_id="r")
    assert seen == [{"ann": "ann", "bob": "bob"}] * 2 and stage.count("B") == 2


@pytest.mark.parametrize("acts", [True, False])
def test_a_child_with_other_inputs_on_resume_stops_the_run_only_if_it_had_acted(stage, acts):
    task, sent = sender(stage)
    inner, clock = stage.crew(task if acts else "B", stage.task("C", "{now}", human_input=True), name="inner"), [1]

    @tool
    def consult() -> str:
        """Ask the others."""
        try:
            return inner.kickoff({"now": clock[0]}).raw
        except Exception as error:
            return str(error)

    crew = outer(stage, consult, human_handler=lambda question: None)
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    crew.human_handler, clock[0] = (lambda question: True), 2
    if acts:
        with pytest.raises(CrewChangedError, match=r"'inner' was started with other inputs.*same inputs"):
            crew.kickoff(run_id="r")
        clock[0] = 1
    crew.kickoff(run_id="r")
    assert (stage.results("A"), len(sent)) == (["out-C"], acts)


def test_a_childs_unfinished_task_can_be_edited_without_repeating_its_effects(stage):
    task, sent = sender(stage)
    last = stage.task("C", human_input=True)
    crew = outer(stage, running(stage.crew(task, last, name="inner")), human_handler=lambda question: None)
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    last.description, crew.human_handler = "Do <C> better.", lambda question: True
    crew.kickoff(run_id="r")
    assert len(sent) == 1 and "better" in stage.prompt("C")


@pytest.mark.parametrize("form", FORMS)
async def test_cancelling_a_run_cancels_its_child_before_it_returns(stage, form):
    stage.script["B"] = hold = Hold()
    run = asyncio.create_task(outer(stage, running(stage.crew("B", "C"), form)).akickoff(run_id="r"))
    await hold.reached.wait()
    run.cancel()
    await asyncio.wait([run])
    assert hold.cancelled and stage.count("C") == 0
    assert (await read_run(None, "r")).tasks[0].children[0].report.status == "cancelled"


async def test_a_thread_that_outlives_a_cancelled_run_can_start_nothing(stage):
    inner, began, go, refused = stage.crew("B"), threading.Event(), threading.Event(), []

    @tool
    def consult() -> str:
        """Ask the others."""
        began.set()
        go.wait()
        for start in inner.kickoff, lambda: stage.llm.call("<B>"):
            try:
                start()
            except asyncio.CancelledError:
                refused.append(start)
        return ""

    run = asyncio.create_task(outer(stage, consult).akickoff())
    await asyncio.to_thread(began.wait)
    run.cancel()
    await asyncio.wait([run])
    go.set()
    with anyio.fail_after(10):
        while len(refused) < 2:
            await anyio.sleep(0.01)
    assert stage.count("B") == 0


async def test_a_cut_off_tool_is_not_called_again_unasked_but_its_child_keeps_its_work(stage):
    task, sent = sender(stage)
    hold = Hold()
    stage.script.update(A=until("out-C"), C=[hold, "out-C"])
    crew = outer(stage, running(stage.crew(task, "C")))
    run = asyncio.create_task(crew.akickoff(run_id="r"))
    await hold.reached.wait()
    run.cancel()
    await asyncio.wait([run])
    await crew.akickoff(run_id="r")
    unknown, result = stage.results("A")
    assert ("outcome is unknown" in unknown, result, len(sent)) == (True, "out-C", 1)


@pytest.mark.parametrize("started", [True, False])
async def test_a_child_that_outlives_its_step_becomes_a_run_of_its_own(stage, started):
    task, sent = sender(stage)
    hold, background = Hold(DOWN), []
    stage.script["C"] = [hold, "out-C"]
    inner = stage.crew(task, "C", name="inner")

    @tool
    async def consult() -> str:
        """Set the others going."""
        background.append(asyncio.create_task(inner.akickoff()))
        if started:
            await hold.reached.wait()
        return "on its way"

    crew = outer(stage, consult)
    assert (await crew.akickoff(run_id="r", memory_scope="ann")).raw == "done"
    hold.release.set()
    with pytest.raises(ModelError) as failed:
        await background[0]
    assert {(run.id, run.crew, run.scope, run.status) for run in await runs(crew)} == {
        ("r", "outer", "ann", "completed"),
        (failed.value.run_id, "inner", "ann", "failed"),
    }
    assert (await inner.akickoff(from_checkpoint=failed.value.run_id)).raw == "out-C" and len(sent) == 1


async def test_a_child_inherits_store_scope_and_deps_and_is_forgotten_with_its_parent(stage, tmp_path):
    seen = []
    inner = stage.crew(stage.task("B", callback=lambda _: seen.append(current_run())))
    crew = outer(stage, running(inner, "sync"), store=tmp_path / "own.db")
    await crew.akickoff(run_id="r", memory_scope="ann", deps="the token", metadata={"plan": "free"})
    assert [(run.run_id, run.memory_scope, run.deps, run.metadata) for run in seen] == [
        ("r", "ann", "the token", {"plan": "free"})
    ]
    assert b"the token" not in b"".join(data for _, data in (await crew.run_store.read("r"))[1])
    assert await runs(inner) == []
    await crew.aforget("ann")
    assert await runs(crew) == []
    with pytest.raises(DefinitionError, match="current_run"):
        current_run()


@pytest.mark.parametrize("options", [{"run_id": "own"}, {"store": "memory"}, {"memory_scope": "bob"}])
async def test_a_child_with_its_own_id_store_or_scope_is_recorded_apart_and_inherits_the_rest(stage, options):
    heard, listen = recorder()
    stage.script["B"] = "the inner secret"
    inner = stage.crew("B", stage.task("C", human_input=True))
    crew = outer(stage, running(inner, **options), human_handler=lambda question: None, listeners=[listen])
    with pytest.raises(RunPaused) as paused:
        await crew.akickoff(run_id="r", memory_scope="ann")
    (question,) = paused.value.questions
    assert (await read_run(None, "r")).questions == [question]
    result = await crew.akickoff(from_checkpoint="r", answers={question.id: True})

    report, own = await read_run(None, "r"), await read_run(open_store(options.get("store")), question.run_id)
    assert (own.status, own.record.scope) == ("completed", options.get("memory_scope", "ann"))
    assert [child.run_id for child in report.tasks[0].children] == [question.run_id]
    assert b"inner secret" not in b"".join(data for _, data in (await crew.run_store.read("r"))[1])
    assert result.token_usage == report.spend.usage and result.token_usage.successful_requests == 4
    assert {event.run_id for event in heard if event.depth} == {question.run_id} and stage.count("B") == 1


async def test_blocking_calls_on_the_runs_own_loop_still_work_and_count(stage, no_blocking_calls):
    inner = stage.crew("B")

    @tool
    async def consult() -> str:
        """Ask the others."""
        return inner.kickoff().raw + stage.llm.call("<C>")

    result = await outer(stage, consult).akickoff(listeners=[recorder()[1]])
    assert (stage.results("A"), result.token_usage.successful_requests) == (["out-Bout-C"], 4)
    assert (await read_run(None, result.run_id)).spend.usage == result.token_usage


@pytest.mark.parametrize("where", ["guardrail", "callback", "before_kickoff_callbacks", "after_kickoff_callbacks"])
def test_what_a_guardrail_or_callback_started_is_not_paid_for_twice(stage, where):
    inner, agent, said = stage.crew("B"), stage.agent(), []

    def user_code(given):
        said.append([inner.kickoff().raw, agent.kickoff("<C>").raw, stage.llm.call("<D>"), stage.llm.call("<D>")])
        if len(said) == 1:
            raise ConnectionError
        return (True, given.raw) if where == "guardrail" else None

    stage.script["D"] = ["first", "second"]
    on_task = {where: user_code} if "kickoff" not in where else {}
    crew = stage.crew(stage.task("A", **on_task), **{} if on_task else {where: user_code})
    with pytest.raises(ConnectionError):
        crew.kickoff(run_id="r")
    result = crew.kickoff(run_id="r")
    assert said == [["out-B", "out-C", "first", "second"]] * 2
    assert result.token_usage.successful_requests == len(stage.llm.requests) == 5
    assert result.tasks_output[0].token_usage.successful_requests == (5 if on_task else 1)
    assert crew.kickoff(run_id="r").token_usage == result.token_usage == asyncio.run(read_run(None, "r")).spend.usage


def test_a_budget_stop_in_a_tools_own_model_call_does_not_repeat_the_tool(stage):
    calls = []

    @tool
    def consult() -> str:
        """Act, then ask."""
        calls.append(1)
        return stage.llm.call("<B>")

    crew = outer(stage, consult)
    with pytest.raises(BudgetExceededError):
        crew.kickoff(run_id="r", budget=Budget(requests=1))
    crew.kickoff(run_id="r")
    assert (calls, stage.count("B")) == ([1], 0) and "outcome is unknown" in stage.results("A")[0]


@pytest.mark.parametrize("guard", ["guardrail", "hook"])
def test_a_childs_text_cannot_get_past_what_holds_its_parents_back(stage, guard):
    inner = stage.crew("B")

    @tool
    def consult() -> str:
        """Ask the others."""
        return inner.kickoff().raw + stage.llm.call("<C>")

    crew = outer(stage, consult)
    assert "".join(chunk.content for chunk in crew.astream()) == "out-Bout-Cdone"
    stage.asked.clear()
    if guard == "hook":
        crew.hooks = [Hook(InterceptionPoint.POST_TOOL_CALL, lambda context: "redacted")]
    else:
        crew.tasks[0].guardrail = lambda output: (True, output.raw)
    assert "".join(chunk.content for chunk in crew.astream()) == "done"


def test_a_batch_in_a_tool_is_its_children_and_is_finished_by_its_id(stage):
    stage.script["B"] = ["one", DOWN, "two"]
    inner = stage.crew(stage.task("B", "{n}"))

    @tool
    def consult() -> str:
        """Ask the others."""
        rows = [{"n": 1}, {"n": 2}]
        try:
            inner.kickoff_for_each(rows, max_concurrency=1)
        except CrewError as error:
            return json.dumps([result.raw for result in inner.kickoff_for_each(rows, batch_id=error.batch_id)])

    crew = outer(stage, consult)
    assert crew.kickoff().token_usage.successful_requests == 4
    assert stage.results("A") == ['["one", "two"]'] and len(asyncio.run(runs(crew))) == 1


def test_children_nest_to_any_depth(stage):
    task, sent = sender(stage, requires_approval=True)
    stage.script["B"] = [tool_call("consult"), "out-B"]
    middle = stage.crew(stage.task("B", tools=[running(stage.crew(task), "sync")]))
    heard, listen = recorder()
    crew = outer(stage, running(middle, "sync"), human_handler=lambda question: None)
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id="r")
    result = crew.kickoff(run_id="r", answers={paused.value.questions[0].id: True}, listeners=[listen])
    assert [event.depth for event in heard if event.type == "task_completed"] == [2, 1, 0]
    assert (len(sent), result.token_usage.successful_requests) == (1, 6)


def test_what_a_listener_or_hook_starts_is_no_child_but_keeps_the_scope(stage):
    inner = stage.crew("B", name="inner")

    def listen(source, event):
        if event.type == "task_completed":
            inner.kickoff()

    crew = stage.crew("A", listeners=[listen], name="outer")
    assert crew.kickoff(memory_scope="ann").token_usage.successful_requests == 1
    assert [(run.crew, run.scope) for run in asyncio.run(runs(crew))] == [("inner", "ann"), ("outer", "ann")]
