"""Crews inside a remote run, and mistakes in submitting one."""

import pytest

from crewrt import events
from crewrt.errors import InputError, ModelError
from crewrt.report import read_run
from crewrt.temporal import Remote, RunCancelledError
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.kit import Hold, Stage, recorder
from tests.temporal.test_remote import paused

pytestmark = pytest.mark.usefixtures("store")


def around(inner, name, **options):
    """A crew whose task "A" runs `inner` in a tool."""

    @tool
    async def consult() -> str:
        """Ask the other crew."""
        return (await inner.akickoff()).raw

    stage = Stage(A=[tool_call("consult"), "outer"])
    return stage.crew(stage.task("A", tools=[consult]), name=name, **options)


def outline(heard):
    return [(event.type, event.depth, event.task_id, event.child_id) for event in heard]


async def test_a_follower_gets_nested_events_as_a_listener_does(name, working):
    heard, listener = recorder()
    crew = around(around(Stage().crew("A", name="inmost"), "middle"), name, listeners=[listener])
    async with working(crew):
        run = await Remote(crew).asubmit()
        await run.aresult()
    followed = [event async for event in run.events()]
    kinds = {event.type for event in followed}
    assert outline(followed) == outline(event for event in heard if event.type in kinds)
    assert [event.depth for event in followed if isinstance(event, events.TaskCompletedEvent)] == [2, 1, 0]
    assert {event.run_id for event in followed} == {run.run_id}


async def test_a_nested_question_is_answered_through_the_outer_run(name, working, start):
    stage = Stage()
    crew = around(stage.crew(stage.task("A", human_input=True), name="inner"), name)
    async with working(crew):
        run = await Remote(crew).asubmit()
        (question,) = await paused(run)
        assert (question.run_id, question.output) == (run.run_id, "out-A") and await run.aquestions() == [question]
        await run.aanswer({question.id: True})
        assert (await run.aresult()).raw == "outer"
    assert stage.count("A") == 1
    starts = [(event.type, event.depth) async for event in run.events() if event.type.endswith("started")]
    assert starts[2:] == [("tool_usage_started", 0), ("crew_kickoff_started", 1), ("task_started", 1)]
    follower = start("follow", run.run_id)
    assert follower.communicate()[0] == "outer\n"
    assert "\n  inner [1/1] A: done, " in follower.log.read_text()


async def test_a_follower_hears_of_a_nested_failure_and_goes_on(name, working):
    crew = around(Stage(A=ModelError("down")).crew("A", name="inner"), name)
    async with working(crew):
        followed = [event async for event in (await Remote(crew).asubmit()).events()]
    (failed,) = [event for event in followed if isinstance(event, events.CrewKickoffFailedEvent)]
    assert (failed.depth, failed.crew_name, type(failed.exception)) == (1, "inner", ModelError)
    assert followed[-1].output.raw == "outer"


async def test_cancelling_the_outer_run_stops_the_nested_crew(name, working):
    hold = Hold()
    stage = Stage(A=hold)
    crew = around(stage.crew("A", "B", name="inner"), name)
    async with working(crew):
        run = await Remote(crew).asubmit()
        await hold.reached.wait()
        await run.acancel()
        with pytest.raises(RunCancelledError):
            await run.aresult()
        assert hold.cancelled and stage.count("B") == 0
    (child,) = (await read_run(crew.run_store, run.run_id)).tasks[0].children
    assert [child.report.status, *(task.status for task in child.report.tasks)] == ["cancelled", "stopped", "pending"]


async def test_a_misspelt_argument_is_explained_and_nothing_is_queued(name):
    remote = Remote(Stage().crew("A", name=name))
    with pytest.raises(InputError, match=r"^submit\(\) has no argument 'runid'. Did you mean 'run_id'"):
        remote.submit(runid="r")
    with pytest.raises(InputError, match=r"^asubmit\(\) has no argument 'topic'.* pass inputs="):
        await remote.asubmit(topic="tides")
    with pytest.raises(InputError, match=r"^submit_for_each\(\) has no argument 'batchid'. Did you mean 'batch_id'"):
        remote.submit_for_each([{}], batchid="b")
    with pytest.raises(InputError, match=r"^asubmit_for_each\(\) has no argument 'memoryscope'"):
        await remote.asubmit_for_each([{}], memoryscope="ann")
    assert await remote.store.runs(limit=1) == []
