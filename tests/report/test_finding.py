"""Finding one's way in a run's page: rankings, search, the keyboard, the address, phones and other scripts."""

import asyncio
from html import escape

import pytest
from playwright.async_api import expect

from crewrt import RunPaused
from crewrt.errors import ModelError
from crewrt.report import render_html
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.browser import PHONE, boxes, label, overflows, tab_stops
from tests.report.runs import agent, crew, report_of, task

pytestmark = pytest.mark.asyncio(loop_scope="module")


@tool
async def look_up(word: str) -> str:
    """Look a word up."""
    if word == "w7":
        raise LookupError("No such word (yet)")
    return f"{word} means something. " * 100


def looking(tasks):
    def worker(number):
        return agent([tool_call("look_up", word=f"w{number}"), f"Answer {number}."], tools=[look_up])

    return crew(*(task(f"t{number}", worker(number), context=[]) for number in range(tasks)))


def column(page, table, number):
    return page.locator(".table").nth(table).locator(f"td:nth-child({number})")


async def test_tasks_and_agents_are_ranked_by_working_time_or_any_other_column(show, clock):
    quick = task("quick", agent(lambda _: clock(1, "Many words. " * 99), role="Hare"), human_input=True)
    made = crew(quick, task("slow", agent(lambda _: clock(9, "Few"), role="Tortoise")))
    (question,) = (await report_of(made, raises=RunPaused)).questions
    clock(3600)
    page = await show(await report_of(made, answers={question.id: True}))
    await expect(column(page, 0, 1)).to_have_text(["slow", "quick"])
    await expect(column(page, 1, 1)).to_have_text(["Tortoise", "Hare"])
    for table in 0, 1:
        await expect(column(page, table, 2)).to_have_text(["9 s", "1 s"])
    await page.get_by_role("button", name="Out", exact=True).first.click()
    await expect(column(page, 0, 1)).to_have_text(["quick", "slow"])


async def test_a_retry_and_its_wait_are_drawn_and_counted(show):
    busy = ModelError("Slow down", status=429, retryable=True, retry_after=0.2)
    page = await show(await report_of(crew(task("a", agent([busy, "Done"])))))
    await expect(page.locator(".bar.failure")).to_have_count(1)
    await expect(page.locator(".bar.limited").first).to_be_visible()
    await expect(page.locator(".figures")).to_contain_text("backing off")
    await page.get_by_label("Show", exact=True).select_option("retries")
    await expect(page.locator(".match").first).to_contain_text("Slow down")


async def test_a_tool_that_failed_in_no_time_can_be_seen_and_reached(show, clock):
    script = [lambda _: clock(60, tool_call("look_up", word="w7")), lambda _: clock(60, "Done")]
    page = await show(await report_of(crew(task("a", agent(script, tools=[look_up])))))
    (bar,) = await boxes(page, ".bar.bad")
    await page.mouse.click(bar["x"] + 9, bar["y"] + 5)
    await expect(page.locator(".found")).to_contain_text("No such word")
    await expect(page.locator(".label .alarm")).to_have_text("1")


async def test_search_and_filter_narrow_the_rows_and_lead_to_the_call(show):
    page = await show(await report_of(looking(30)))
    await page.keyboard.press("/")
    await page.keyboard.type("WORD (y")
    await expect(page.locator(".row .names b")).to_have_text(["t7"])
    await page.locator(".match").click()
    await expect(page.locator(".found")).to_contain_text("No such word (yet)")
    await page.get_by_role("searchbox").fill("nowhere")
    await expect(page.locator(".tally")).to_contain_text("0 matches")
    await page.get_by_role("button", name="Clear").click()
    await expect(page.locator(".row .names b")).to_have_count(30)
    await expect(page.get_by_role("searchbox")).to_have_value("")
    await page.get_by_role("button", name="1 failed").click()
    await expect(page.locator(".row .names b")).to_have_text(["t7"])


async def test_a_large_run_takes_a_few_tabs_to_cross_and_arrows_reach_each_bar(show):
    page = await show(await report_of(looking(150)))
    await label(page, "t0").click()
    assert await tab_stops(page) <= 10
    await label(page, "t0").focus()
    for key in "End", "PageUp", "ArrowUp", "ArrowRight", "ArrowRight", "Enter":
        await page.keyboard.press(key)
    await expect(page.locator(".found")).to_contain_text("w138 means")
    await page.keyboard.press("Tab")
    await page.keyboard.press("Shift+Tab")
    await expect(page.locator(".bar.picked")).to_be_focused()


async def test_the_selection_is_in_the_address(show):
    page = await show(await report_of(crew(task("a&b=#c?"), task("d", agent([ModelError("Down")]))), raises=ModelError))
    await label(page, "a&b=#c?").click()
    await page.locator(".bar.failure").click()
    await page.reload()
    await expect(page.locator(".found")).to_contain_text("Down")
    await page.go_back()
    await expect(page.locator(".panel h2")).to_have_text("a&b=#c?")
    await page.go_back()
    await expect(page.locator(".panel h2")).to_have_text("d")
    await page.goto(page.url.partition("#")[0] + "#?task=gone&at=%&show=constructor")
    await expect(page.locator(".panel h2")).to_have_text("Result and inputs")


async def test_a_call_far_down_a_long_task_is_opened_at_its_page(show):
    script = [*(tool_call("look_up", word=f"x{number}") for number in range(120)), "Done"]
    page = await show(await report_of(crew(task("a", agent(script, tools=[look_up], max_iter=200)))))
    await page.get_by_role("searchbox").fill("x111 means")
    await page.locator(".match").click()
    await expect(page.locator(".found")).to_be_in_viewport()
    await expect(page.locator(".panel .pager")).to_contain_text("101–121 of 121")


async def test_on_a_phone_choosing_a_task_brings_it_into_sight(show):
    page = await show(await report_of(looking(40)))
    await page.set_viewport_size(PHONE)
    await page.get_by_role("searchbox").fill("means")
    await expect(page.locator(".tally")).to_be_visible()
    await label(page, "t3").click()
    await expect(page.locator(".panel h2")).to_be_in_viewport()
    assert not await overflows(page)


async def test_right_to_left_text_runs_from_the_right_and_leaves_its_neighbours_in_order(show):
    page = await show(await report_of(crew(task("كتابة", agent("שלום עולם.", role="كاتب")))))
    await label(page, "كتابة").click()
    (box,) = await boxes(page, ".attempt .text")
    left = await page.locator(".attempt .text").evaluate(
        "(node) => { const all = new Range(); all.selectNodeContents(node); return all.getBoundingClientRect().left }"
    )
    assert left > box["x"] + box["width"] / 2
    facts = [fact["x"] for fact in await boxes(page, ".panel p.facts bdi")]
    assert len(facts) > 2 and facts == sorted(facts)


async def test_it_works_in_a_sandboxed_frame_and_leaves_the_history_alone(browser):
    report = await asyncio.to_thread(render_html, await report_of(looking(2)))
    async with await browser.new_context(offline=True) as context:
        page = await context.new_page()
        await page.set_content(f'<iframe sandbox="allow-scripts" width=1200 height=700 srcdoc="{escape(report)}">')
        frame, before = page.frame_locator("iframe"), await page.evaluate("history.length")
        await label(frame, "t1").click()
        await expect(frame.locator(".panel h2")).to_have_text("t1")
        assert await page.evaluate("history.length") == before


async def test_a_long_timeline_gets_all_its_rows_and_opens_at_the_one_in_the_address(show):
    page = await show(await report_of(crew(*(task(f"t{number}", context=[]) for number in range(620)))))
    await expect(page.locator("[data-row]")).to_have_count(620)
    await expect(page.locator(".timeline[aria-busy]")).to_have_count(0)
    address = await page.evaluate("document.querySelectorAll('button.label')[600].click(), location.href")
    await page.goto("about:blank")
    await page.goto(address)
    await expect(page.locator(".row.chosen")).to_contain_text("t600")
    await expect(page.locator(".row.chosen")).to_be_in_viewport()
