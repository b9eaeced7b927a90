"""A tool's outcome is kept however its run is interrupted, and an unsafe call is not repeated unasked."""

import asyncio
import threading

import anyio
import pytest

from crewrt import RunPaused
from crewrt.errors import HookAborted, ModelError, TaskTimeoutError
from crewrt.hooks import Hook
from crewrt.report import read_run
from crewrt.run import acting, late
from crewrt.store import open_store
from crewrt.testing import tool_call, tool_calls
from crewrt.tools import tool
from tests.kit import Hold, run_python


class Card:
    """A sync tool that ends only when it is told to."""

    def __init__(self, outcome="receipt"):
        self.began, self.release, self.charges = threading.Event(), threading.Event(), 0

        def charge() -> str:
            """Charge the card."""
            self.began.set()
            assert self.release.wait(20)
            self.charges += 1
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        self.tool = tool(charge)


async def cancel_during(crew, card):
    run = asyncio.create_task(crew.akickoff(run_id="r"))
    assert await asyncio.to_thread(card.began.wait, 20)
    run.cancel()
    await asyncio.wait([run])


async def settled():
    for straggler in list(late.Straggler.by_place.values()):
        await asyncio.wrap_future(straggler.settled)


@pytest.mark.parametrize(("outcome", "seen"), [("receipt", "receipt"), (KeyError("no"), "Error: KeyError: 'no'")])
async def test_a_sync_tool_that_ends_after_a_cancellation_records_its_own_outcome(stage, outcome, seen):
    stage.script["A"], card = [tool_call("charge"), "done"], Card(outcome)
    crew = stage.crew(stage.task("A", tools=[card.tool]))
    await cancel_during(crew, card)
    card.release.set()
    await settled()
    report = await read_run(None, "r")
    assert (report.status, report.calls[0].tools[0].result) == ("cancelled", seen)
    await crew.akickoff(run_id="r")
    assert (stage.results("A"), card.charges) == ([seen], 1)


async def test_a_resume_waits_a_moment_for_a_tool_that_is_still_at_work(stage):
    stage.script["A"], card = [tool_call("charge"), "done"], Card()
    crew = stage.crew(stage.task("A", tools=[card.tool]))
    await cancel_during(crew, card)

    async def release(source, event):
        if event.type == "agent_execution_started":
            card.release.set()

    await crew.akickoff(run_id="r", listeners=[release])
    assert (stage.results("A"), card.charges) == (["receipt"], 1)


async def test_a_late_result_passes_the_hooks_on_resume_and_is_kept_inside_a_nested_crew(stage):
    stage.script.update(A=[tool_call("consult"), "done"], I=[tool_call("charge"), "paid"])
    card, hide = Card(), Hook("post_tool_call", lambda context: "hidden")
    inner = stage.crew(stage.task("I", tools=[card.tool]), name="inner", hooks=[hide])

    @tool(idempotent=True)
    async def consult() -> str:
        """Ask another crew."""
        return (await inner.akickoff()).raw

    crew = stage.crew(stage.task("A", tools=[consult]))
    await cancel_during(crew, card)
    card.release.set()
    await settled()
    await crew.akickoff(run_id="r")
    assert (stage.results("I"), stage.results("A"), card.charges) == (["hidden"], ["paid"], 1)


def test_a_process_that_ends_after_a_timeout_waits_a_moment_to_record_the_result(stage):
    code = """
        import atexit, threading
        from crewrt.testing import tool_call
        from tests.kit import Stage
        over = threading.Event()
        def charge() -> str:
            "Charge the card."
            over.wait()
            return "receipt"
        stage = Stage(A=tool_call("charge"))
        stage.crew("W").kickoff()
        atexit.register(over.set)
        stage.crew(stage.task("A", agent=stage.agent(tools=[charge], max_execution_time=1))).kickoff(run_id="r")
    """
    assert TaskTimeoutError.__name__ in run_python(code).stderr
    assert asyncio.run(read_run(None, "r")).calls[0].tools[0].result == "receipt"


@pytest.mark.parametrize("beside", ["a call that a hook aborts", "a task that fails"])
async def test_a_failure_lets_an_unsafe_call_beside_it_finish_and_starts_nothing_more(stage, beside):
    paying, broken = Hold("receipt"), [True]

    async def pay() -> str:
        """Pay."""
        return await paying()

    async def fail(_):
        if broken:
            await paying.reached.wait()
            asyncio.get_running_loop().call_later(0.05, paying.release.set)
            raise HookAborted("no") if "hook" in beside else ModelError("down")
        return None if "hook" in beside else "out-B"

    if "hook" in beside:
        stage.script["A"] = [tool_calls(("pay", {}), ("other", {})), "done"]
        tasks = [stage.task("A", tools=[pay, tool("other")(lambda: "fine")])]
    else:
        stage.script.update(A=[tool_call("pay"), "done"], B=fail)
        tasks = [stage.task("A", tools=[pay], async_execution=True), stage.task("B", async_execution=True)]
    crew = stage.crew(*tasks, hooks=[Hook("pre_tool_call", fail, tools=["other"])])
    with pytest.raises((HookAborted, ModelError)):
        await crew.akickoff(run_id="r")
    assert stage.count("A") == 1
    broken.clear()
    await crew.akickoff(run_id="r")
    assert stage.results("A")[0] == "receipt" and not paying.cancelled


async def test_a_failure_does_not_wait_for_ever_for_a_call_beside_it(stage, monkeypatch):
    monkeypatch.setattr(acting, "GRACE_SECONDS", 0.01)
    paying = Hold()

    async def fail(_):
        await paying.reached.wait()
        raise ModelError("down")

    async def pay() -> str:
        """Pay."""
        return await paying()

    stage.script.update(A=tool_call("pay"), B=fail)
    crew = stage.crew(stage.task("A", tools=[pay], async_execution=True), stage.task("B", async_execution=True))
    with pytest.raises(ModelError):
        await crew.akickoff()
    assert paying.cancelled


@pytest.mark.parametrize(("answer", "made"), [(True, [5, 6, 5, 5]), (False, [5, 6])])
async def test_a_call_whose_outcome_is_unknown_is_made_again_only_if_a_person_agrees(stage, answer, made):
    first, amounts = Hold(), []

    async def pay(amount: int) -> str:
        """Pay."""
        amounts.append(amount)
        return await first() if len(amounts) == 1 else "paid"

    calls = [tool_call("pay", amount=amount) for amount in (5, 6, 5, 5)]
    stage.script["A"] = [*calls[: 3 + answer], "done"]
    crew = stage.crew(stage.task("A", tools=[pay]))
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: crew.akickoff(run_id="r"))
        await first.reached.wait()
        group.cancel_scope.cancel()
    with pytest.raises(RunPaused, match="call pay again") as paused:
        await crew.akickoff(run_id="r")
    (question,) = paused.value.questions
    assert (question.kind, question.arguments, amounts) == ("repeat", {"amount": 5}, [5, 6])
    await crew.akickoff(run_id="r", answers={question.id: answer})
    assert amounts == made


def mailing(stage, sent, **options):
    @tool(**options)
    def send(to: str) -> str:
        """Send an email."""
        sent.append(to)
        return f"sent {len(sent)}"

    def write(request):
        results = sum(message["role"] == "tool" for message in request.messages)
        return tool_call("send", to=stage.to[results]) if results < len(stage.to) else "done"

    stage.script["A"], stage.to = write, ["ada"]
    return stage.crew("W", stage.task("A", tools=[send]), "B")


def test_a_replay_reuses_the_results_of_unsafe_calls_through_any_number_of_replays(stage):
    crew = mailing(stage, sent := [])
    crew.kickoff()
    crew.replay("B")
    stage.to = ["bob", "ada"]
    crew.replay("A")
    assert (sent, stage.results("A")) == (["ada", "bob"], ["sent 2", "sent 1"])
    crew.replay("W")
    assert (sent, stage.results("A")) == (["ada", "bob"], ["sent 2", "sent 1"])
    crew.replay("A", repeat_calls=True)
    assert sent == ["ada", "bob", "bob", "ada"]


def test_a_replay_makes_an_idempotent_call_again(stage):
    crew = mailing(stage, sent := [], idempotent=True)
    crew.kickoff()
    crew.replay("A")
    assert sent == ["ada", "ada"]


def test_a_replay_does_not_repeat_the_unsafe_calls_of_a_nested_crew(stage):
    inner = mailing(stage, sent := [])
    crew = stage.crew(stage.task("O", callback=lambda _: inner.kickoff()), name="outer")
    crew.kickoff()
    crew.replay("O")
    assert (sent, stage.count("B")) == (["ada"], 2)


@pytest.mark.parametrize(("options", "waits"), [({}, 1), ({"idempotent": True}, 0), ({"requires_approval": True}, 2)])
def test_the_disk_is_waited_for_before_an_unsafe_call_and_after_an_answer(stage, monkeypatch, options, waits):
    order, store = [], open_store()
    sync = store.sync

    async def watched():
        await sync()
        order.append("disk")

    monkeypatch.setattr(store, "sync", watched)
    crew = mailing(stage, order, **options)
    crew.human_handler = lambda question: True
    crew.kickoff()
    assert order == ["disk"] * waits + ["ada"]


@pytest.mark.parametrize("edits", [False, True])
async def test_a_sync_callback_that_ends_after_a_cancellation_runs_again_only_to_make_its_edit(stage, edits):
    card = Card()

    def callback(output):
        card.tool()
        if edits:
            output.raw = "edited"

    crew = stage.crew(stage.task("A", callback=callback))
    await cancel_during(crew, card)
    card.release.set()
    await settled()
    result = await crew.akickoff(run_id="r")
    assert (result.raw, card.charges) == (("edited", 2) if edits else ("out-A", 1))


def test_a_replay_knows_a_call_whose_defaults_are_spelt_out(stage):
    sent = []

    def send(to: str, urgent: bool = False, copy: str | None = None):
        sent.append(urgent)

    calls = [{}, {"urgent": False, "copy": None}, {"urgent": True}]
    stage.script["A"] = [reply for more in calls for reply in (tool_call("send", to="ada", **more), "done")]
    crew = stage.crew(stage.task("A", tools=[send]))
    crew.kickoff()
    crew.replay("A")
    crew.replay("A")
    assert sent == [False, True]
