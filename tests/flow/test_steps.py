import asyncio
import threading
import time

import pytest

from crewrt.errors import CrewChangedError, DefinitionError, InputError, RunPaused, StepRefusedError, StepTimeoutError
from crewrt.flow import flow, step
from crewrt.testing import tool_call
from crewrt.tools import idempotency_key, tool
from tests.flow.kit import Boom, cancel_at, pause, resumed
from tests.kit import Hold


@pytest.mark.parametrize("async_flow", [False, True])
@pytest.mark.parametrize("async_step", [False, True])
def test_finished_steps_are_not_repeated(ran, async_flow, async_step):
    def double(number: int) -> int:
        ran.append(number)
        return number * 2

    async def adouble(number: int) -> int:
        return double(number)

    work = step(adouble if async_step else double)

    def plain():
        first = work(1)
        ran.fail_once()
        return work(number=first)

    async def awaited():
        first = await work(1)
        ran.fail_once()
        return await work(number=first)

    main = flow(awaited if async_flow else plain)
    assert resumed(main) == main.kickoff(run_id="r") == 4 and ran == [1, "end", "end", 2]


def test_outside_a_run_a_step_is_an_ordinary_call(ran):
    note = step(lambda: ran.append("note") or len(ran))

    async def awaited():
        return await note()

    assert (note(), asyncio.run(awaited())) == (1, 2)


def test_steps_in_a_step_are_kept_when_it_is_retried(ran):
    @step
    def charge() -> str:
        ran.append("charge")
        return "paid"

    @step(retries=1)
    def order() -> str:
        paid = charge()
        ran.fail_once("order")
        return paid

    assert flow(lambda: order()).kickoff() == "paid" and ran == ["charge", "order", "order"]


def test_retries_run_out_and_share_one_idempotency_key(ran):
    @step(retries=1)
    def send() -> None:
        ran.append(idempotency_key())
        raise Boom

    main = flow(lambda: send())
    for run_id in "rrs":
        with pytest.raises(Boom):
            main.kickoff(run_id=run_id)
    assert len(ran) == 6 and len(set(ran[:4])) == 1 and ran[4] != ran[0]


async def test_an_idempotent_step_that_was_cut_off_runs_again_with_its_key(ran):
    hold = Hold("sent")

    @step(idempotent=True)
    async def send() -> str:
        ran.append(idempotency_key())
        return await hold()

    @flow
    async def main():
        return await send()

    await cancel_at(hold.reached, main.akickoff(run_id="r"))
    hold.release.set()
    assert await main.akickoff(run_id="r") == "sent" and len(ran) == 2 and ran[0] == ran[1]


@pytest.mark.parametrize("returns", [str, None])
@pytest.mark.parametrize("approved", [True, False])
async def test_any_other_step_that_was_cut_off_is_repeated_only_if_a_person_says_so(ran, approved, returns):
    hold = Hold("sent")

    @step
    async def send(to: str) -> returns:
        ran.append(to)
        return await hold()

    @flow
    async def main():
        try:
            return await send("ann")
        except StepRefusedError:
            return "refused"

    await cancel_at(hold.reached, main.akickoff(run_id="r"))
    hold.release.set()
    with pytest.raises(RunPaused) as paused:
        await main.akickoff(run_id="r")
    (question,) = paused.value.questions
    assert (question.kind, question.tool_name, question.arguments, ran) == ("repeat", "send", {"to": "ann"}, ["ann"])
    result = await main.akickoff(run_id="r", answers={question.id: approved})
    assert result == (returns and ("sent" if approved else "refused")) and len(ran) == 1 + approved


def test_a_sync_step_that_ends_after_its_timeout_is_not_repeated(ran):
    release = threading.Event()

    @step(timeout=0.2)
    def send() -> str:
        ran.append("send")
        release.wait(10)
        return "sent"

    main = flow(lambda: send())
    with pytest.raises(StepTimeoutError, match="send"):
        main.kickoff(run_id="r")
    release.set()
    assert main.kickoff(run_id="r") == "sent" and ran == ["send"]


@pytest.mark.parametrize("idempotent", [True, False])
def test_a_timeout_is_retried_only_if_that_is_safe(ran, idempotent):
    @step(timeout=0.05, retries=1, idempotent=idempotent)
    async def send() -> None:
        ran.append("send")
        await asyncio.Event().wait()

    main = flow(lambda: send())
    with pytest.raises(StepTimeoutError):
        main.kickoff(run_id="r")
    assert len(ran) == 1 + idempotent
    if not idempotent:
        assert pause(main)[0].kind == "repeat"


def test_code_may_be_edited_around_finished_steps(ran):
    @step(name="work")
    def old(name: str) -> str:
        ran.append(name)
        return name.upper()

    @flow(name="main")
    def before():
        old("a"), old("b"), old("dropped")
        raise Boom

    @step(name="work")
    def renamed(name: str, loudly: bool = True) -> str:
        raise AssertionError(name)

    added = step(lambda: "new", name="added")
    after = flow(lambda: [added(), renamed("b"), renamed(name="a")], name="main")
    with pytest.raises(Boom):
        before.kickoff(run_id="r")
    assert after.kickoff(run_id="r") == ["new", "B", "A"] and ran == ["a", "b", "dropped"]


@pytest.mark.parametrize(("way_on", "result"), [("keep_outputs", 1), ("repeat_calls", 2)])
def test_other_arguments_to_a_step_that_acted_stop_the_run(ran, way_on, result):
    @step
    def send(at: int) -> int:
        ran.append("send")
        return ran.count("send")

    @flow
    def main():
        try:
            sent = send(time.time_ns())
        except Exception:
            sent = "swallowed"
        ran.fail_once()
        return sent

    with pytest.raises(CrewChangedError, match=f"'send'.*{way_on}"):
        resumed(main)
    assert main.kickoff(run_id="r", **{way_on: True}) == ran.count("send") == result


def test_other_arguments_to_an_idempotent_step_give_a_fresh_result(ran):
    echo = step(lambda number: number, idempotent=True)

    @flow
    def main():
        seen = echo(len(ran))
        ran.fail_once()
        return seen

    assert resumed(main) == 1


def test_a_step_in_a_tool_is_not_repeated_when_the_tool_is(stage, ran):
    @step
    def charge() -> str:
        ran.append("charge")
        return "paid"

    reviewed = stage.crew(stage.task("B", human_input=True))

    @tool
    def order() -> str:
        """Order."""
        return f"{charge()} {reviewed.kickoff().raw}"

    stage.script["A"] = [tool_call("order"), "done"]
    crew = stage.crew(stage.task("A", tools=[order]))
    (question,) = pause(crew)
    crew.kickoff(run_id="r", answers={question.id: True})
    assert stage.results("A") == ["paid out-B"] and ran == ["charge"]


def test_a_step_can_be_a_tool_or_a_method(stage):
    class Shop:
        def __init__(self, price):
            self.price = price

        @step
        def total(self, items: int) -> int:
            return self.price * items

    @step
    async def quote(items: int) -> int:
        """Quote."""
        return await Shop(3).total(items) + await Shop(4).total(items)

    stage.script["A"] = [tool_call("quote", items=2), "done"]
    stage.crew(stage.task("A", tools=[quote])).kickoff()
    assert stage.results("A") == ["14"]


def test_a_step_that_is_never_awaited_is_an_error():
    send = step(lambda: None, name="send")

    @flow
    async def main():
        send()

    with pytest.raises(DefinitionError, match=r"'send'.*never awaited"):
        main.kickoff()


def test_two_steps_cannot_share_a_name():
    one, other = step(lambda: 1), step(lambda: 2)
    with pytest.raises(DefinitionError, match="Two steps"):
        flow(lambda: (one(), other())).kickoff()


def counting():
    yield 1


@pytest.mark.parametrize(
    ("define", "said"),
    [
        (lambda: step(retry=1), "'retries'"),
        (lambda: step(retries=-1), "whole number"),
        (lambda: step(timeout=0), "above 0"),
        (lambda: step("name"), "by name"),
        (lambda: step(counting), "cannot yield"),
        (lambda: flow(stor="memory"), "'store'"),
        (lambda: flow(lambda *topics: None), r"\*args"),
    ],
)
def test_a_wrong_definition_is_refused_at_once(define, said):
    with pytest.raises(DefinitionError, match=said):
        define()


@pytest.mark.parametrize(
    ("inputs", "said"), [({}, "'count'.*missing"), ({"cuont": 1}, "mean 'count'"), ({"count": "x"}, "not valid")]
)
def test_inputs_are_checked_against_the_function(inputs, said):
    @flow
    def main(count: int, tags: list[str] = ()):
        return count, tags

    with pytest.raises(InputError, match=said):
        main.kickoff(inputs)
    assert main.kickoff({"count": "2", "tags": '["a"]'}) == main(2, ["a"]) == (2, ["a"])
