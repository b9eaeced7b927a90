"""A run's live page, and answering its questions."""

import asyncio
from pathlib import Path

import pytest
from playwright.async_api import expect

from crewrt.errors import ModelError
from crewrt.flow import Flow, start
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.messages import Reply
from crewrt.testing import ScriptedLLM, tool_call
from crewrt.tools import tool
from tests.browser import label
from tests.report.runs import agent, crew, task
from tests.serve import shop
from tests.serve.kit import at, serving
from tests.serve.pages import go, press, status_of

pytestmark = pytest.mark.asyncio(loop_scope="module")


def dictated(role="Writer"):
    """An agent whose model writes what is put in the queue, until None."""
    words = asyncio.Queue()

    class Dictated(ScriptedLLM):
        async def generate(self, request):
            said = []
            while (word := await words.get()) is not None:
                said.append(word)
                if request.on_delta:
                    await request.on_delta([word])
            return Reply("".join(said))

    worker = agent(role=role)
    worker.llm = Dictated()
    return worker, words


def paying(paid):
    @tool(requires_approval=True)
    async def pay(account: int, euros: int, note: str) -> str:
        """Pay."""
        paid.append((account, euros, note))
        return "Paid"

    def script(request):
        last = request.messages[-1]
        return last["content"] if last["role"] == "tool" else tool_call("pay", account=2**53 + 1, euros=90, note="Rent")

    return crew(task("settle", agent(script, tools=[pay])))


async def test_text_appears_as_it_is_written_and_then_the_result(visit):
    writer, words = dictated()
    async with visit(serving(crew(task("a", writer)))) as (page, client):
        await go(page, "/" + at(await client.start()))
        words.put_nowait("<b>The ")
        await expect(page.locator(".writing")).to_have_text("<b>The ")
        words.put_nowait("tide")
        await expect(page.locator(".writing")).to_have_text("<b>The tide")
        words.put_nowait(None)
        await expect(status_of(page)).to_have_text("completed")
        await expect(page.locator(".panel .text").first).to_have_text("<b>The tide")
        await expect(page.locator(".activity")).to_have_count(0)


async def test_a_refresh_keeps_the_selection_focus_scroll_and_typed_text(visit):
    writer, words = dictated()
    long = task("long", agent("A line.\n" * 300))
    made = crew(long, *(task(f"t{number}") for number in range(40)), task("slow", writer), task("last", writer))
    async with visit(serving(made)) as (page, client):
        await go(page, "/" + at(await client.start()))
        await expect(page.locator(".figures")).to_contain_text("41 of 43")
        await label(page, "long").click()
        await page.locator(".attempt .more").click()
        await page.get_by_label("Zoom in").click()
        await page.get_by_role("searchbox").press_sequentially("Writer")
        await expect(page.locator(".tally")).to_be_visible()
        boxes = page.locator(".timeline, .panel, .whole")
        await boxes.evaluate_all("(boxes) => boxes.forEach((box) => box.scrollTo(60, 90))")
        scrolled = "(boxes) => boxes.map((box) => [box.scrollLeft, box.scrollTop])"
        before = await boxes.evaluate_all(scrolled)

        for word in "Done", None:
            words.put_nowait(word)
        await expect(page.locator(".figures")).to_contain_text("42 of 43")
        assert await boxes.evaluate_all(scrolled) == before and before[0] == [60, 90]
        await expect(page.locator(".panel h2")).to_have_text("long")
        await page.keyboard.type("s")
        await expect(page.get_by_role("searchbox")).to_have_value("Writers")
        await client.accepted(at(page.url.partition("/runs/")[2].partition("?")[0], "/cancel"))


async def test_a_coworkers_text_is_not_streamed_past_a_hook_that_redacts_it(visit):
    clerk, words = dictated("Clerk")
    lead = agent(
        [tool_call("ask_question_to_coworker", question="Pin?", coworker="Clerk"), "Done"], allow_delegation=True
    )
    hook = Hook(InterceptionPoint.POST_TOOL_CALL, lambda context: context.tool_result.replace("4711", "[pin]"))
    async with visit(serving(crew(task("a", lead), agents=[lead, clerk], hooks=[hook]))) as (page, client):
        run_id = await client.start()
        await go(page, f"/{at(run_id)}?task=a")
        async with client.following(run_id) as events:
            await events.until("llm_call_completed")
            for word in "The pin is 4711.", None:
                words.put_nowait(word)
            assert "4711" not in str([event.get("chunk") for event in await events.rest()])
        await expect(page.locator(".panel")).to_contain_text("The pin is [pin].")
        await expect(page.locator("main")).not_to_contain_text("4711")


async def test_a_run_is_cancelled_and_resumed(visit):
    async with visit(serving(shop.gated)) as (page, client):
        await go(page, "/" + at(await client.start()))
        await expect(status_of(page)).to_have_text("running")
        await press(page, "Cancel run")
        await press(page, "Yes, cancel it")
        await expect(page.locator(".notice h2")).to_contain_text("Cancelled")
        await asyncio.to_thread(Path("gate").touch)
        await press(page, "Resume")
        await expect(status_of(page)).to_have_text("completed")


async def test_text_is_streamed_again_after_a_failure_is_resumed(visit):
    writer, words = dictated()
    async with visit(serving(crew(task("a", agent([ModelError("Down"), "Up"])), task("b", writer)))) as (page, client):
        await go(page, "/" + at(await client.start()))
        await expect(page.locator(".notice")).to_contain_text("Failed in task 1a")
        await press(page, "Resume")
        words.put_nowait("Again")
        await expect(page.locator(".writing")).to_have_text("Again")
        words.put_nowait(None)
        await expect(status_of(page)).to_have_text("completed")


async def test_a_call_is_approved_with_edited_arguments_while_other_questions_come(visit):
    paid = []
    async with visit(serving(paying(paid)), "/inbox") as (page, client):
        await expect(page.locator(".empty")).to_contain_text("Nothing is waiting")
        await client.start(run_id="first")
        await expect(page.locator(".question")).to_contain_text("9007199254740993")
        await press(page, "Edit arguments")
        await page.get_by_label("euros").fill("ninety")
        await press(page, "Approve")
        await expect(page.locator(".problem")).to_contain_text("JSON")
        await page.get_by_label("euros").fill("7")

        await client.start(run_id="second")
        await expect(page.locator(".question a")).to_have_text(["first", "second"])
        await page.keyboard.type("5")
        await page.get_by_role("button", name="Approve").first.dblclick()
        await client.until("first", "completed")
        await expect(page.locator(".question a")).to_have_text(["second"])
        await expect(page.locator(".badge")).to_have_text("1")
        assert paid == [(2**53 + 1, 75, "Rent")]


async def test_a_nested_crews_call_is_refused_with_feedback_on_the_runs_page(visit):
    paid = []
    inner = paying(paid)

    @tool
    async def accounts() -> str:
        """Ask them."""
        return (await inner.akickoff()).raw

    async with visit(serving(crew(task("a", agent([tool_call("accounts"), "Done"], tools=[accounts]))))) as (
        page,
        client,
    ):
        await go(page, "/" + at(await client.start()))
        await press(page, "Show where")
        await expect(page.locator(".panel h2")).to_have_text("settle")
        await page.get_by_label("Feedback").fill("Too much")
        await press(page, "Refuse")
        await expect(status_of(page)).to_have_text("completed")
        await expect(page.locator(".panel .attempt")).to_contain_text(
            "did not approve this call, so it was not made. Too much"
        )
        assert paid == []


async def test_an_output_that_is_sent_back_is_asked_about_again(visit):
    async with visit(serving(crew(task("a", agent(["Long", "Short"]), human_input=True))), "/inbox") as (page, client):
        run_id = await client.start()
        await page.get_by_label("Feedback").fill("Cut it")
        await press(page, "Refuse")
        await expect(page.locator(".question .text")).to_have_text("Short")
        await expect(page.get_by_label("Feedback")).to_have_value("")
        await press(page, "Approve")
        assert (await client.until(run_id, "completed"))["raw"] == "Short"


@pytest.mark.parametrize("words", ["no", "The Tides"])
async def test_a_question_for_words_gets_them_as_they_were_typed(visit, words):
    class Titling(Flow):
        @start()
        def title(self):
            return self.ask("Which title?")

    async with visit(serving(Titling()), "/inbox") as (page, client):
        run_id = await client.start()
        await page.get_by_label("Your answer").fill(words)
        await press(page, "Send answer")
        assert (await client.until(run_id, "completed"))["raw"] == words
