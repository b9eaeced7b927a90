import asyncio
from contextlib import suppress

import anyio
import pytest

from crewrt.errors import DefinitionError, InputError, ModelError
from crewrt.flow import Flow, flow, listen, start, step
from crewrt.testing import ScriptedLLM, prompt_of
from tests.flow.kit import Boom, cancel_at, resumed
from tests.kit import Hold, meeting


async def with_gather(calls):
    await asyncio.gather(*(call() for call in calls))


async def with_task_group(calls):
    async with asyncio.TaskGroup() as group:
        for call in calls:
            group.create_task(call())


async def with_anyio(calls):
    async with anyio.create_task_group() as group:
        for call in calls:
            group.start_soon(call)


each_way = pytest.mark.parametrize("together", [with_gather, with_task_group, with_anyio])


@each_way
@pytest.mark.parametrize("cleans_up", [False, True])
async def test_a_step_beside_one_that_fails_may_finish_and_is_not_repeated(ran, together, cleans_up):
    began, failed = asyncio.Event(), asyncio.Event()

    @step
    async def pay() -> None:
        began.set()
        await failed.wait()
        await asyncio.sleep(0.05)  # past the cancellation
        ran.append("pay")

    @step
    async def ship() -> None:
        await began.wait()
        failed.set()
        ran.fail_once("ship")

    clean_up = step(lambda: None)

    @flow
    async def main():
        try:
            await together([pay, ship])
        finally:
            if cleans_up:
                await clean_up()
        return "done"

    with pytest.raises((Boom, ExceptionGroup)):
        await main.akickoff(run_id="r")
    with anyio.fail_after(4):  # less than a resume waits for a cancellation that it expects
        assert await main.akickoff(run_id="r") == "done" and sorted(ran) == ["pay", "ship", "ship"]


@each_way
async def test_cancelling_a_flow_cancels_its_steps_and_crews_and_a_resume_finishes_them(stage, together):
    in_crew, in_step = Hold("out-B"), Hold()
    stage.script["B"] = in_crew
    crew, wait, clean_up = stage.crew("A", "B"), step(in_step.__call__, idempotent=True), step(lambda: None)

    async def branch():
        try:
            await wait()
        finally:
            await clean_up()

    @flow
    async def main():
        await together([crew.akickoff, branch])
        return "done"

    await cancel_at(in_crew.reached, main.akickoff(run_id="r"))
    assert in_crew.cancelled and in_step.cancelled and (await main.run_store.runs())[0].status == "cancelled"
    in_crew.release.set(), in_step.release.set()
    with anyio.fail_after(4):
        assert await main.akickoff(run_id="r") == "done" and stage.count("A") == 1


@pytest.mark.parametrize("front", ["function", "step", "class"])
async def test_code_that_swallows_a_cancellation_does_not_finish(front):
    hold = Hold("answer")
    wait = step(hold.__call__, idempotent=True)

    async def careless():
        try:
            return await wait()
        except BaseException:
            return "fallback"

    class Careless(Flow):
        @start()
        async def begin(self):
            return await careless()

    async def outer():
        return await step(careless, idempotent=True)()

    main = {"function": flow(careless), "step": flow(outer), "class": Careless()}[front]
    await cancel_at(hold.reached, main.akickoff(run_id="r"))
    hold.release.set()
    assert await main.akickoff(run_id="r") == "answer"


@pytest.mark.parametrize("kind", ["step", "crew", "model"])
@pytest.mark.parametrize("failing", ["", "a"])
def test_results_and_errors_come_back_in_the_order_in_which_they_came(stage, ran, kind, failing):
    async def work(name):
        await gates[name].wait()
        if name == failing:
            raise InputError(name)
        return name

    async def reply(request):
        return await work(prompt_of(request).split("name=")[1][0])

    gates, in_step, llm = {}, step(work), ScriptedLLM(reply)
    stage.script["A"] = reply
    crew = stage.crew(stage.task("A", "name={name}"))
    calls = {
        "step": in_step,
        "crew": lambda name: crew.akickoff({"name": name}),
        "model": lambda name: llm.acall(f"name={name}"),
    }
    save = step(lambda so_far: ran.append(so_far), name="save")

    @flow
    async def main():
        gates.update({name: asyncio.Event() for name in "abc"})
        tasks, so_far = [asyncio.ensure_future(calls[kind](name)) for name in "abc"], ""
        await asyncio.sleep(0.1 * (not ran))  # so that all three have begun
        for name, first in zip("cab", asyncio.as_completed(tasks), strict=True):
            gates[name].set()
            try:
                so_far += str(await first)
            except InputError:
                so_far += "!"
            await save(so_far)
        ran.fail_once()
        return so_far

    assert resumed(main) == ("c!b" if failing else "cab") and len(ran) == 5


@pytest.mark.parametrize("resumes", [1, 2])
def test_new_work_does_not_overtake_a_recorded_result(stage, ran, resumes):
    crew, llm = stage.crew("A"), ScriptedLLM([Boom(), "up"])
    save = step(lambda order: ran.append("save") or order)

    @flow
    async def main():
        order = []

        async def arrive(name, work):
            await work
            order.append(name)

        first = asyncio.create_task(arrive("crew", crew.akickoff()))
        if not llm.requests:
            await first
        await asyncio.gather(first, arrive("model", llm.acall("Hello")))
        saved = await save(order)
        if resumes == 2:
            ran.fail_once()
        return saved

    for _ in range(resumes):
        with pytest.raises((Boom, ModelError)):
            main.kickoff(run_id="r")
    assert main.kickoff(run_id="r") == ["crew", "model"] and ran.count("save") == 1


def test_the_winner_of_a_race_wins_again(ran):
    @step(idempotent=True)
    async def fetch(name: str) -> str:
        if name == "slow" and not ran:
            await asyncio.Event().wait()
        return name

    use = step(lambda name: ran.append(name) or name)

    @flow
    async def main():
        tasks = [asyncio.create_task(fetch(name)) for name in ("slow", "quick")]
        (winner,), (loser,) = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        loser.cancel()
        used = await use(winner.result())
        ran.fail_once()
        return used

    assert resumed(main) == "quick" and ran == ["quick", "end", "end"]


def test_a_step_may_be_cancelled_before_it_starts(ran):
    send = step(lambda: ran.append("send"))

    @flow
    async def main():
        asyncio.create_task(send()).cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(send(), 0)
        return "done"

    assert main.kickoff() == "done" and ran == []


@pytest.mark.parametrize("front", ["function", "step", "class"])
def test_a_step_that_is_left_in_the_background_is_waited_for(ran, front):
    send, tasks = step(lambda: ran.append("send")), []

    async def sending():
        await send()

    async def hasty():
        tasks.append(asyncio.create_task(send() if front == "step" else sending()))

    class Hasty(Flow):
        @start()
        async def begin(self):
            await hasty()

    {"function": flow(hasty), "step": flow(lambda: step(hasty)()), "class": Hasty()}[front].kickoff()
    assert ran == ["send"]


def test_steps_that_are_left_in_the_background_are_finished_by_a_resume(ran):
    note, tasks = step(lambda name: ran.append(name)), []

    async def chain():
        for name in "abc"[: 3 if "end" in ran else 2]:
            await note(name)

    @flow
    async def main():
        tasks.append(asyncio.create_task(chain()))
        if not ran:
            await tasks[0]
            ran.fail_once()

    resumed(main)
    assert ran == ["a", "b", "end", "c"]


def test_more_sync_steps_than_threads_may_each_call_a_step():
    inner = step(lambda number: number, name="inner", idempotent=True)
    outer = step(lambda number: inner(number), name="outer", idempotent=True)

    @flow
    async def main():
        return sum(await asyncio.gather(*map(outer, range(100)), asyncio.to_thread(inner, 50)))

    assert main.kickoff() == 5000


def test_a_blocking_kickoff_in_an_async_method_is_refused_or_else_not_repeated(stage, ran):
    crew = stage.crew("A")

    class Blocking(Flow):
        @start()
        async def write(self):
            text = crew.kickoff().raw
            ran.fail_once()
            return text

    with pytest.raises(DefinitionError, match="akickoff"):  # the run is on the loop that it would wait for
        Blocking().kickoff()
    with pytest.raises(Boom):
        asyncio.run(Blocking().akickoff(run_id="r"))
    assert asyncio.run(Blocking().akickoff(run_id="r")) == "out-A" and stage.count("A") == 1


@pytest.mark.parametrize("front", ["function", "class"])
async def test_overlapping_kickoffs_of_one_flow_share_nothing(front):
    llm = ScriptedLLM(meeting(5, prompt_of))

    @flow
    async def function(name):
        return [await llm.acall(name)]

    class Shared(Flow):
        @start()
        async def begin(self):
            self.state.setdefault("seen", []).append(await llm.acall(self.state["name"]))

        @listen(begin)
        def end(self):
            return self.state["seen"]

    main = function if front == "function" else Shared()
    assert await asyncio.gather(*(main.akickoff({"name": name}) for name in "abcde")) == [[name] for name in "abcde"]
