"""What holds for any run holds for a flow of either kind."""

import asyncio
from contextlib import suppress

import pytest

from crewrt import Budget, current_run
from crewrt.errors import BatchError, BudgetExceededError, CrewChangedError, HookAborted, RunBusyError
from crewrt.flow import Flow, flow, start, step
from crewrt.store import open_store
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.flow.kit import Boom, resumed
from tests.kit import Hold, recorder


@pytest.fixture(params=["function", "class"])
def make(request):
    """Makes a flow that gives work(topic)."""

    def made(work, name="main", **options):
        if request.param == "function":
            return flow(lambda topic="": work(topic), name=name, **options)

        class Made(Flow):
            @start()
            def begin(self):
                return work(self.state.get("topic", ""))

        return Made(name=name, **options)

    return made


def runs():
    return asyncio.run(open_store(None).runs())


def test_children_are_one_run_with_its_scope_deps_and_usage(make, stage, ran):
    look = step(lambda: (current_run().run_id, current_run().memory_scope, current_run().deps, current_run().metadata))
    inner = make(lambda topic: (stage.agent().kickoff("Do <B>.").raw, stage.llm.call("Do <C>."), look()), "inner")

    def work(topic):
        result = stage.crew("A").kickoff().raw, *inner.kickoff()
        ran.fail_once()
        return result

    main, options = make(work), {"run_id": "r", "memory_scope": "ann", "deps": 7, "metadata": {"a": 1}}
    with pytest.raises(Boom):
        main.kickoff(**options)
    assert main.kickoff(**options) == ("out-A", "out-B", "out-C", ("r", "ann", 7, {"a": 1}))
    assert main.usage_metrics.successful_requests == len(stage.llm.requests) == 3 and len(runs()) == 1
    main.forget("ann")
    assert runs() == []


def test_a_nested_flow_resumes_at_its_own_step_and_keeps_its_own_result(make, ran):
    charge = step(lambda topic: ran.append(topic) or topic.upper(), name="charge")
    ship = step(lambda paid: (paid == "B" and ran.fail_once("ship")) or paid, name="ship")

    def work(topic):
        return [make(lambda topic: ship(charge(topic)), "inner").kickoff({"topic": each}) for each in "ab"]

    assert resumed(make(work)) == ["A", "B"] and ran == ["a", "b", "ship", "ship"]


def test_a_flow_in_a_tool_goes_on_when_the_model_calls_the_tool_again(make, stage, ran):
    charge = step(lambda: ran.append("charge"))

    @tool
    def order() -> str:
        """Order."""
        return make(lambda topic: charge() or ran.fail_once("ship") or "shipped").kickoff()

    stage.script["A"] = [tool_call("order"), tool_call("order"), "done"]
    stage.crew(stage.task("A", tools=[order])).kickoff()
    assert stage.results("A")[1] == "shipped" and ran == ["charge", "ship", "ship"]


def test_a_budget_stop_cannot_be_swallowed_and_a_higher_budget_goes_on(make, stage, ran):
    publish = step(lambda: ran.append("publish"))

    def work(topic):
        for call in (stage.crew("A").kickoff, stage.crew("B").kickoff, lambda: stage.llm.call("Do <C>.")):
            with suppress(Exception):
                call()
        return publish()

    for requests in (1, 2):
        with pytest.raises(BudgetExceededError):
            make(work, budget=Budget(requests=requests)).kickoff(run_id="r")
        assert (len(stage.llm.requests), ran) == (requests, [])
    make(work).kickoff(run_id="r", budget=Budget(requests=3))
    assert (len(stage.llm.requests), ran) == (3, ["publish"])


def test_hooks_see_the_flow_and_its_crews_calls(make, stage):
    hooks = {
        "input": lambda context: {"topic": "edited"},
        "post_model_call": lambda context: "hooked",
        "output": lambda context: context.payload + "!",
    }
    main = make(lambda topic: f"{topic} {stage.crew('A').kickoff().raw}", hooks=hooks)
    assert [main.kickoff({"topic": "a"}, run_id="r") for _ in range(2)] == ["edited hooked!"] * 2


def test_a_hook_can_stop_a_flow_before_it_starts(make, ran):
    def refuse(context):
        raise HookAborted("closed")

    with pytest.raises(HookAborted):
        make(ran.append, hooks={"execution_start": refuse}).kickoff()
    assert ran == []


def test_a_stream_has_the_text_of_crews_and_model_calls_and_then_the_result(make, stage):
    write = step(lambda: stage.crew("A").kickoff().raw)
    stream = make(lambda topic: [write(), stage.llm.call("Do <B>.")], stream=True).kickoff()
    assert "".join(chunk.content for chunk in stream) == "out-Aout-B" and stream.result == ["out-A", "out-B"]


async def test_a_run_is_held_while_it_streams_and_closing_the_stream_cancels_it(make, stage):
    hold = stage.script["B"] = Hold()
    main = make(lambda topic: stage.crew("A", "B").kickoff().raw)
    async with main.astream(run_id="r"):
        await hold.reached.wait()
        with pytest.raises(RunBusyError):
            await main.akickoff(run_id="r")
    hold.release.set()
    assert hold.cancelled and await main.akickoff(run_id="r") == "late" and stage.count("A") == 1


def test_events_tell_of_failures_and_of_what_was_restored(make, ran):
    events, listener = recorder()
    good, bad = step(lambda: 1, name="good"), step(lambda: ran.fail_once(), name="bad")
    resumed(make(lambda topic: (good(), bad()), listeners=[listener]))
    told = [
        f"{getattr(event, 'method_name', 'flow')} {event.type.rpartition('_')[2]}{'*' * getattr(event, 'restored', 0)}"
        for event in events
    ]
    assert ", ".join(each for each in told if "begin" not in each) == (
        "flow created, flow started, good started, good finished, bad started, bad failed, flow failed, "
        "flow started, good finished*, bad started, bad finished, flow finished"
    )
    assert {event.flow_name for event in events} == {"main"}


def test_a_batch_does_only_its_unfinished_rows_again(make, ran):
    main = make(lambda topic: (ran.fail_once(topic) if topic == "b" else ran.append(topic), topic.upper())[1])
    rows = [{"topic": topic} for topic in "abc"]
    with pytest.raises(BatchError) as failed:
        main.kickoff_for_each(rows, batch_id="b")
    assert list(failed.value.errors) == [1] and failed.value.results[0] == "A"
    assert main.kickoff_for_each(rows, batch_id="b") == ["A", "B", "C"] and sorted(ran) == ["a", "b", "b", "c"]


def test_a_batch_in_a_flow_is_not_repeated(make, stage, ran):
    crew = stage.crew(stage.task("A", "{topic}"))

    def work(topic):
        outputs = crew.kickoff_for_each([{"topic": "a"}, {"topic": "b"}])
        ran.fail_once()
        return [output.raw for output in outputs]

    assert resumed(make(work)) == ["out-A"] * 2 and stage.count("A") == 2


def test_a_flow_does_not_take_up_anothers_run(make):
    make(str, "one").kickoff(run_id="r")
    with pytest.raises(CrewChangedError):
        make(str, "other").kickoff(run_id="r")
