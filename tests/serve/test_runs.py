"""Listing runs and questions; and answering, cancelling and resuming."""

import asyncio
import time
from pathlib import Path

import pytest

from crewrt import Agent, Budget, Crew, Runner, Task
from crewrt.errors import RunPaused
from crewrt.report import read_run
from crewrt.store import open_store
from crewrt.testing import ScriptedLLM, tool_call
from crewrt.tools import tool
from tests.kit import Hold, Stage
from tests.serve import shop
from tests.serve.kit import at, refusal, serving


async def ids(api, **filters):
    return [run["run_id"] for run in (await api.read("runs", **filters))["runs"]]


async def all_pages(api, path, **filters):
    pages = [await api.read(path, **filters)]
    while pages[-1]["next"]:
        pages.append(await api.read(path, after=pages[-1]["next"], **filters))
    return [page[path] for page in pages]


async def test_runs_are_filtered_and_paged(shared_store):
    async with serving(shop.billing, shop.refund) as api:
        for number in range(5):
            options = {"metadata": {"odd": number % 2}, "memory_scope": "ab"[number > 2]}
            await api.until(await api.start({"order": 1}, target="billing", run_id=f"{number}", **options), "completed")
        await api.question(await api.start(target="refund", run_id="asks"))
        pages = await all_pages(api, "runs", limit=2, target="billing")
        assert [[run["run_id"] for run in page] for page in pages] == [["4", "3"], ["2", "1"], ["0"]]
        assert pages[0][0]["tokens"] == (await api.read("runs/4"))["tokens"] and "cost" in pages[0][0]
        assert await ids(api, status="paused", target="", since="1h") == ["asks"]
        assert await ids(api, metadata="odd=1", memory_scope="a") == ["1"]
        assert await ids(api, since=f"{time.time() + 99}") == await ids(api, until="2001-01-01") == []
        assert await ids(api, target="\x00") == []
        for name, value in [
            ("status", "done"),
            ("limit", 0),
            ("limit", 10**9),
            ("after", "x"),
            ("since", "lately"),
            ("metadata", "odd"),
            ("min_cost", "nan"),
            ("staus", "paused"),
        ]:
            assert refusal(await api.get("runs", params={name: value}), 422)[0] == name


async def test_questions_are_paged_across_and_within_runs(shared_store):
    stage = Stage()
    tasks = [stage.task(name, human_input=True, async_execution=True, context=[]) for name in "ABC"]
    async with serving(stage.crew(*tasks, "D")) as api:
        runs = [await api.until(await api.start(run_id=name), "paused") for name in ("old", "new")]
        asked = sorted((each["run_id"], each["id"]) for run in runs for each in run["questions"])
        pages = await all_pages(api, "questions", limit=2)
        assert [len(page) for page in pages] == [2, 2, 2]
        assert [(each["run_id"], each["id"]) for page in pages for each in page] == asked


async def test_a_tool_call_is_approved_with_other_arguments():
    paid = []

    @tool(requires_approval=True)
    def pay(euros: int) -> str:
        """Pay."""
        paid.append(euros)
        return "paid"

    agent = Agent(role="Clerk", tools=[pay], llm=ScriptedLLM([tool_call("pay", euros=500), "Done."]))
    async with serving(Crew(tasks=[Task(description="Pay.", agent=agent)])) as api:
        [question] = (await api.until(await api.start(run_id="r"), "paused"))["questions"]
        assert (question["kind"], question["arguments"]) == ("tool", {"euros": 500})
        await api.accepted(
            "runs/r/answers", {question["id"]: {"approved": True, "arguments": {"euros": 50}, "by": "A"}}
        )
        await api.until("r", "completed")
    assert paid == [50]


async def test_a_bad_answer_leaves_the_question_open():
    async with serving(shop.refund) as api:
        asked = await api.question(await api.start(run_id="r"))
        for body, field in [
            ({}, None),
            ({"other": True, asked: True}, "other"),
            ({asked: None}, asked),
            ({asked: 1}, asked),
            ({asked: " "}, asked),
            ({asked: "x" * 100_001}, asked),
            ({asked: {"approved": "no"}}, f"{asked}.approved"),
            ({asked: {"approved": True, "at": 1}}, f"{asked}.at"),
            ({asked: {"approved": True, "arguments": {"euros": 1}}}, asked),
        ]:
            assert refusal(await api.post("runs/r/answers", json=body), 422)[0] == field
        assert await api.question("r") == asked


async def test_of_answers_that_differ_exactly_one_is_taken(shared_store):
    async with serving(shop.refund) as api:
        asked = await api.question(await api.start(run_id="r"))
        replies = await asyncio.gather(*(api.post("runs/r/answers", json={asked: f"word {n}"}) for n in range(8)))
        assert sorted(reply.status_code for reply in replies) == [202] + [409] * 7
        assert (await api.read("runs/r"))["status"] != "paused"
        taken = (await api.until("r", "completed"))["json_dict"]["text"]
        assert replies[int(taken[-1])].status_code == 202
        await api.accepted("runs/r/answers", {asked: taken})
        assert refusal(await api.post("runs/r/answers", json={asked: True}), 409)[0] == asked


async def test_a_late_answer_is_refused():
    async with serving(shop.refund) as api, api.following(await api.start({"timeout": 0.2}, run_id="r")) as events:
        assert (await events.rest())[-1]["result"]["approved"] is False
        asked = (await read_run(None, "r")).answered[0].question.id
        assert "deadline" in refusal(await api.post("runs/r/answers", json={asked: True}), 409)[1]


async def test_a_cancelled_run_takes_an_answer_once_it_is_resumed(shared_store):
    async with serving(shop.refund) as api:
        asked = await api.question(await api.start(run_id="r", memory_scope="ann"))
        await api.accepted("runs/r/cancel")
        run = await api.until("r", "cancelled")
        assert (run["actions"], run["questions"]) == (["resume"], [])
        assert "Resume" in refusal(await api.post("runs/r/answers", json={asked: True}), 409)[1]
        await api.accepted("runs/r/resume")
        await api.accepted("runs/r/answers", {await api.question("r"): True})
        await api.until("r", "completed")
        refusal(await api.post("runs/r/resume"), 409)
        assert (await api.post("runs/r/cancel")).json()["status"] == "completed"


async def test_cancelling_stops_a_call_in_flight():
    hold = Hold()
    async with serving(Stage(A=hold).crew("A")) as api:
        await api.start(run_id="r")
        await hold.reached.wait()
        assert (await api.post("runs/r/resume")).json()["status"] == "running"
        await api.accepted("runs/r/cancel")
        await api.until("r", "cancelled")
    assert hold.cancelled


async def test_a_failed_run_says_why_and_can_be_resumed():
    Path("gate").write_text("fail")
    async with serving(shop.gated) as api:
        run = await api.until(await api.start(run_id="r"), "failed")
        assert (run["error"], run["error_type"], run["raw"]) == ("The gate is broken.", "ValueError", None)
        Path("gate").write_text("open")
        await api.accepted("runs/r/resume")
        assert (await api.until("r", "completed"))["error"] is None


async def test_a_run_is_resumed_with_a_higher_budget():
    stage = Stage()
    async with serving(stage.crew("A", "B", budget=Budget(requests=1))) as api:
        assert (await api.until(await api.start(run_id="r"), "failed"))["error_type"] == "BudgetExceededError"
        assert refusal(await api.post("runs/r/resume", json={"budget": {"usd": 0}}), 422)[0] == "budget.usd"
        await api.accepted("runs/r/resume", {"budget": {"requests": 2}})
        await api.until("r", "completed")
    assert stage.count("A") == 1


@pytest.mark.parametrize("targets", [[], [shop.billing]], ids=["read-only", "another target"])
async def test_a_run_that_is_not_served_can_only_be_read(targets):
    with pytest.raises(RunPaused) as pause:
        await shop.refund.akickoff(run_id="r")
    await shop.ship.akickoff({"to": {"city": "Oslo"}}, run_id="done")
    async with serving(*targets) as api:
        [question] = (await api.read("questions"))["questions"]
        assert (question["id"], question["can_answer"]) == (pause.value.questions[0].id, False)
        for action in ("answers", "cancel", "resume"):
            body = {question["id"]: True} if action == "answers" else None
            assert "'refund'" in refusal(await api.post(f"runs/r/{action}", json=body), 403)[1]
        assert (await api.read("runs/r"))["actions"] == []
        assert (await api.read("runs/done"))["json_dict"]["city"] == "Oslo"
        assert len((await api.read("targets"))["targets"]) == len(targets)
        refusal(await api.post("runs", json={}), 422 if targets else 403)


async def test_a_plain_kickoff_in_progress_cannot_be_cancelled_from_here():
    hold = Hold()
    crew = Stage(A=hold).crew("A")
    async with serving(crew) as api:
        kickoff = asyncio.create_task(crew.akickoff(run_id="r"))
        await hold.reached.wait()
        assert "another program" in refusal(await api.post("runs/r/cancel"), 409)[1]
        hold.release.set()
        await kickoff


async def test_targets_may_have_different_stores():
    async with serving(Runner(shop.billing, store="one.db"), Runner(shop.refund, store="two.db")) as api:
        await api.until(await api.start({"order": 1}, target="billing", run_id="a"), "completed")
        await api.accepted("runs/b/answers", {await api.question(await api.start(target="refund", run_id="b")): True})
        assert await ids(api) == ["b", "a"]
        refusal(await api.post("runs", json={"target": "refund", "run_id": "a"}), 409)


async def test_a_conversations_record_is_no_run():
    await shop.clerk.akickoff("Hello", conversation_id="c")
    [record] = await open_store().runs(crew="(conversation)")
    async with serving() as api:
        refusal(await api.get(at(record.id)), 404)
