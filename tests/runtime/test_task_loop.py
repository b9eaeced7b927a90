import asyncio
import contextvars
import pickle

import anyio
import pytest

from crewrt import ConditionalTask
from crewrt.errors import AmbiguousRunError, InputError, ModelError, NoOutputError
from crewrt.testing import prompt_of
from tests.kit import DIVIDER, Hold, marker, meeting, raws, recorder


def test_context_is_everything_before_or_only_what_is_named(stage):
    a, b = stage.task("A"), stage.task("B")
    stage.crew(a, b, "C", stage.task("D", context=[b, a]), stage.task("E", context=None)).kickoff()
    assert stage.prompt("C").endswith(f"\nout-A{DIVIDER}out-B")
    assert stage.prompt("D").endswith(f"\nout-B{DIVIDER}out-A")
    assert "out-" not in stage.prompt("E")


def test_another_crews_task_that_has_run_gives_its_output_and_must_have_one(stage):
    a = stage.task("A")
    second = stage.crew("B", stage.task("C", context=[a]))
    stage.crew(a).kickoff(memory_scope="someone else")
    with pytest.raises(InputError, match=r"'C' has 'A'.*no output"):
        second.kickoff(memory_scope="me")
    assert stage.count("B") == 0
    stage.crew(a).kickoff()
    second.kickoff()
    assert stage.prompt("C").endswith("\nout-A")


async def test_async_tasks_overlap_keep_their_order_and_do_not_see_each_other(stage):
    stage.script["B"] = stage.script["D"] = meeting(2, lambda request: f"out-{marker(request)}")
    c = stage.task("C", async_execution=True)
    group = [stage.task("B", async_execution=True), c, stage.task("D", async_execution=True, context=[c])]
    result = await stage.crew("A", *group, stage.task("E", async_execution=True)).akickoff()
    assert raws(result) == ["out-A", "out-B", "out-C", "out-D", "out-E"]
    assert stage.prompt("D").endswith("\nout-C") and stage.prompt("E").endswith("\nout-A")


async def test_a_failure_cancels_its_siblings_and_is_raised_as_itself(stage):
    hold, error = Hold(), ModelError("bad key")

    async def fail(_):
        await hold.reached.wait()
        raise error

    stage.script.update(A=hold, B=fail)
    with pytest.raises(ModelError) as caught:
        await stage.crew(*(stage.task(name, async_execution=True) for name in "AB"), "C").akickoff(run_id="r")
    assert (caught.value, caught.value.run_id, hold.cancelled, stage.count("C")) == (error, "r", True, 0)


async def test_a_skip_is_recorded_and_adds_nothing(stage):
    async def never(previous):
        return previous.raw != "out-B"

    events, listen = recorder()
    group = [stage.task(name, async_execution=True) for name in "AB"]
    skipped = stage.task("C", kind=ConditionalTask, condition=never)
    after_skip = stage.task("D", kind=ConditionalTask, condition=lambda previous: previous.skipped)
    result = await stage.crew(*group, skipped, after_skip).akickoff(listeners=[listen])
    assert [(o.raw, o.skipped) for o in result.tasks_output[2:]] == [("", True), ("out-D", False)]
    assert stage.prompt("D").endswith(f"\nout-A{DIVIDER}out-B")
    assert [event.task_id for event in events if event.type == "task_skipped"] == ["C"]


def test_a_run_with_no_content_is_an_error(stage):
    with pytest.raises(NoOutputError):
        stage.crew(stage.task("A", guardrail=lambda _: (True, " "))).kickoff()


def test_usage_is_exact_for_each_task_and_the_run(stage):
    crew = stage.crew("A", "B")
    result = crew.kickoff()
    usages = [output.token_usage for output in result.tasks_output]
    assert [usage.successful_requests for usage in usages] == [1, 1]
    assert result.token_usage.total_tokens == sum(usage.total_tokens for usage in usages) > 0
    assert crew.usage_metrics == result.token_usage and result.cost is None


def test_results_survive_pickling_and_dumps_leave_the_conversation_out(stage):
    result = stage.crew("A", "B").kickoff()
    assert pickle.loads(pickle.dumps(result)) == result
    assert result.tasks_output[1].messages == [*stage.asked["B"][0].messages, {"role": "assistant", "content": "out-B"}]
    assert "Careful" not in result.model_dump_json()


async def test_one_crew_serves_a_thousand_runs_at_once_without_mixing(stage):
    def echo(request):
        return f"{marker(request)}:{prompt_of(request).split('#')[1]}"

    stage.script.update(A=meeting(1000, echo), B=echo)
    a, seen = stage.task("A", "#{n}#"), {}

    async def note(output):
        seen[output.raw] = a.output.raw

    crew = stage.crew(a, stage.task("B", "#{n}#", callback=note))

    async def one(n):
        result = await crew.akickoff({"n": n})
        return raws(result), a.output.raw, crew.usage_metrics.successful_requests

    assert await asyncio.gather(*map(one, range(1000))) == [([f"A:{n}", f"B:{n}"], f"A:{n}", 2) for n in range(1000)]
    assert seen == {f"B:{n}": f"A:{n}" for n in range(1000)}
    with pytest.raises(AmbiguousRunError, match="result"):
        a.output  # noqa: B018


def test_a_caller_with_no_run_of_its_own_sees_the_latest(stage):
    stage.script["A"] = ["first", "second", "third"]
    crew = stage.crew(a := stage.task("A"))
    assert (a.output, crew.usage_metrics) == (None, None)
    crew.kickoff()
    asyncio.run(crew.akickoff())
    assert a.output.raw == "second"
    contextvars.Context().run(crew.kickoff)
    assert contextvars.Context().run(lambda: a.output.raw) == "third"


async def test_a_failed_run_does_not_show_an_earlier_runs_output(stage):
    stage.script["A"] = ["first", RuntimeError()]
    crew = stage.crew(a := stage.task("A"))
    await crew.akickoff()
    with pytest.raises(RuntimeError):
        await crew.akickoff()
    assert a.output is None


async def test_an_anyio_deadline_cancels_the_run(stage):
    stage.script["A"] = hold = Hold()
    async with anyio.create_task_group() as group:
        group.start_soon(stage.crew("A").akickoff)
        await hold.reached.wait()
        group.cancel_scope.cancel()
    assert hold.cancelled
