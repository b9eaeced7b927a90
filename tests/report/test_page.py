"""The page in headless Chromium."""

import asyncio
import re
import runpy
from pathlib import Path

import pytest
from playwright.async_api import expect

from crewrt import RunPaused, ask
from crewrt.errors import GuardrailError, InputError, ModelError
from crewrt.flow import Flow, and_, flow, listen, or_, router, start, step
from crewrt.report import read_run, render_html
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from crewrt.tools import tool
from tests.browser import boxes, label, open_everything
from tests.kit import run_python
from tests.report import nested
from tests.report.runs import agent, crew, report_of, task

pytestmark = pytest.mark.asyncio(loop_scope="module")

DAY = 86400
CROSSINGS = """() => {
  const boxes = [...document.querySelectorAll("rect")].map((rect) => rect.getBBox());
  const inside = ({ x, y }) => boxes.some(
    (b) => x > b.x + 2 && x < b.x + b.width - 2 && y > b.y + 2 && y < b.y + b.height - 2);
  const points = (edge) => Array.from({ length: edge.getTotalLength() / 4 }, (_, at) => edge.getPointAtLength(at * 4));
  return [...document.querySelectorAll(".edge")]
    .filter((edge) => points(edge).some(inside)).map((edge) => edge.textContent);
}"""


async def test_calls_made_at_once_overlap_and_later_ones_follow(show, clock):
    together = asyncio.Barrier(3)

    async def meet(_=None):
        clock(await together.wait() + 1)
        return "Met"

    @tool
    async def visit() -> str:
        """Meet the others."""
        return await meet()

    visitor = agent([tool_calls(("visit", {}), ("visit", {})), "Done"], tools=[visit])
    first, second = task("a", visitor, async_execution=True), task("b", agent(meet), async_execution=True)
    page = await show(await report_of(crew(first, second, task("c", agent(lambda _: clock(2, "End"))))))
    one, other = await boxes(page, ".bar.tool")
    *_, beside, after = await boxes(page, ".bar.model")
    assert one["x"] == other["x"] == beside["x"]
    assert abs(one["y"] - other["y"]) >= one["height"]
    assert after["x"] >= max(box["x"] + box["width"] for box in (one, other, beside)) - 1
    await page.get_by_label("Zoom in").click()
    assert (await boxes(page, ".bar.model"))[-1]["width"] == pytest.approx(2 * after["width"], rel=0.1)


async def test_a_pause_of_days_is_shown_without_flattening_the_work(show, clock):
    slow = agent(lambda _: clock(4, "Draft"))
    made = crew(task("a", slow, human_input=True), task("b", slow))
    paused = await report_of(made, raises=RunPaused)
    page = await show(paused)
    await page.get_by_role("button", name="approve the output of task 'a'?").click()
    await expect(page.locator(".found")).to_contain_text(paused.questions[0].id)
    clock(3 * DAY)
    page = await show(await report_of(made, answers={paused.questions[0].id: True}))
    (track,), (wait,) = await boxes(page, ".ruler .track"), await boxes(page, ".bar.wait")
    before, after = await boxes(page, ".bar.model")
    assert min(before["width"], after["width"]) > 0.4 * track["width"]
    assert before["x"] < wait["x"] < wait["x"] + wait["width"] <= after["x"] + 1
    await expect(page.locator(".ruler .fold")).to_have_text("3 d")


async def test_choosing_a_task_shows_what_fed_it_and_what_it_fed(show):
    first, second = task("a"), task("b", context=[])
    page = await show(await report_of(crew(first, second, task("c", context=[first]), task("d"))))
    await expect(page.locator(".names small")).to_have_text(
        ["Writer", "Writer", "from 1 · Writer", "from 1–3 · Writer"]
    )
    await label(page, "c").click()
    await expect(page.locator(".source b")).to_have_text(["a"])
    await expect(page.locator(".reader b")).to_have_text(["d"])
    await open_everything(page)
    await expect(page.locator(".panel details .text")).to_have_text(["Output of a"])


async def test_each_attempt_has_its_reply_and_verdict_and_costs_are_tabled(show):
    writer = agent(["Too long", "Short"], model="gpt-4o")
    checked = task("a", writer, guardrail=lambda out: (True, out) if out.raw == "Short" else (False, "Cut it"))
    report = await report_of(crew(checked, task("b", agent(role="Editor")), planning=True, planning_llm=ScriptedLLM()))
    page = await show(report)
    await page.locator(".bar.rejected").click()
    await expect(page.locator(".found .text")).to_have_text("Too long")
    await expect(page.locator(".attempt .pill")).to_have_text(["rejected by <lambda>", "accepted"])
    await expect(page.locator(".attempt .text")).to_have_text(["Too long", "Cut it", "Short"])
    await expect(page.locator(".message .text").nth(1)).to_have_text(writer.llm.requests[0].messages[1]["content"])
    spend = report.tasks[0].spend
    cells = [
        "a",
        re.compile(r"\d m?s"),
        "2",
        f"{spend.usage.prompt_tokens}",
        f"{spend.usage.completion_tokens}",
        f"${spend.cost:.4f}",
    ]
    await expect(page.locator("tr", has=page.get_by_text("a", exact=True)).locator("td")).to_have_text(cells)
    await expect(page.locator("tr", has_text="Editor").locator("td").last).to_have_text("–")


async def test_markup_and_control_codes_stay_text_everywhere(show):
    text = '</script><!--<script><u id="made">\x1b[2J\u202e&amp;'

    @tool
    async def echo(said: str) -> str:
        """Repeat."""
        return said

    ask = tool_call("ask_question_to_coworker", question=text, coworker=text)
    asks = [tool_calls(("echo", {"said": text}), (text, text), text=text), ask, text]
    lead = agent(asks, model=text, tools=[echo], allow_delegation=True)
    failing = task(text, lead, description=text, guardrail=lambda _: (False, text), guardrail_max_retries=1)
    made = crew(failing, agents=[lead, agent(text, role=text)], metadata={"$": text, "__proto__": {"$": 0}})
    made.name = text
    page = await show(await report_of(made, {text: text}, raises=GuardrailError))
    shown = text.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")
    await open_everything(page)
    for place in ("h1", ".notice", ".label b", "table", ".step.tool", ".step.bad b", ".delegation .message", ".reason"):
        await expect(page.locator(place).first).to_contain_text(shown)
    assert await page.locator("u").count() == 0
    await page.get_by_role("button", name="Result and inputs").click()
    await expect(page.locator(".message small")).to_have_text([shown, "$", "__proto__"])
    assert await page.locator("u").count() == 0


async def test_the_policy_refuses_scripts_that_are_not_the_pages_own(show):
    page = await show(await report_of(crew(task("a"))))
    await page.evaluate("document.body.append(Object.assign(document.createElement('script'), {id: 'added'}))")
    await page.evaluate("document.getElementById('added').append('document.title = 1')")
    assert await page.title() == "test · run r"
    assert show.faults
    show.faults.clear()


async def test_runs_with_no_calls_or_reused_tasks_have_a_page(show):
    made = crew(task("a", description="{topic}"), task("b"))
    page = await show(await report_of(made, {"year": 1}, raises=InputError))
    await expect(page.locator(".notice")).to_contain_text("uses {topic}")
    await report_of(made, {"topic": "tides"})
    page = await show(await read_run(None, (await made.areplay("b", run_id="r")).run_id))
    await label(page, "a").click()
    await expect(page.locator(".panel")).to_contain_text("Copied from the run that was replayed")


async def test_a_large_run_holds_each_long_text_once_and_shows_it_whole(show):
    output, given = "A line of a long answer 🙂\n" * 200_000 + "The end", "Background. " * 10_000
    tasks = [task(f"t{number}", description=f"Part {number} of {{paper}}.") for number in range(199)]
    report = await report_of(crew(*tasks, task("last", agent(output))), {"paper": given})
    assert len(await asyncio.to_thread(render_html, report)) < len(output) + 1_000_000
    page = await show(report)
    await label(page, "t198").click()
    await page.locator(".message .more").click()
    assert await page.locator(".whole").text_content() == report.tasks[198].prompt[1]["content"]
    await label(page, "last").click()
    await page.locator(".attempt .more").click()
    assert await page.locator(".whole").text_content() == output
    assert await page.locator(".source").count() == 199


async def test_a_long_run_opens_at_the_task_that_failed(show):
    made = crew(*(task(f"t{number}") for number in range(60)), task("last", agent(ModelError("Down"))))
    page = await show(await report_of(made, raises=ModelError))
    await expect(page.locator(".panel h2")).to_have_text("last")
    await expect(label(page, "last")).to_be_in_viewport()


async def test_it_follows_the_colour_scheme_and_fits_a_phone(show):
    page = await show(await report_of(crew(task("a" * 300))))
    await label(page, "a" * 300).click()
    await page.set_viewport_size({"width": 380, "height": 700})
    assert await page.evaluate("document.documentElement.scrollWidth") <= 380
    light = await page.evaluate("getComputedStyle(document.body).color")
    await page.emulate_media(color_scheme="dark")
    assert await page.evaluate("getComputedStyle(document.body).color") != light


async def test_a_paused_run_opens_at_the_nested_task_that_asks(show):
    page = await show(await report_of(runpy.run_path(nested.__file__)["crew"], raises=RunPaused))
    await expect(page.locator(".row .number")).to_have_text(["1", "1.1", "1.1.1", "1.2", "2"])
    await expect(page.locator(".notice.paused")).to_contain_text("1.2 in researchers")
    await expect(page.locator(".row.chosen .number")).to_have_text("1.2")

    await page.locator(".panel .chip", has_text="draft").first.click()
    await expect(page.locator(".step.tool .step .heading b")).to_have_text(["Direct call", "researcherspaused"])
    await expect(page.locator(".panel")).not_to_contain_text("from_checkpoint")

    await page.locator(".bar.failure").last.click()
    await expect(page.locator(".found")).to_contain_text("HTTP 500")
    await expect(page.locator(".attempt .heading b")).to_have_text(["Wait for a rate limit", "ModelError", "Reply"])
    limit, retry = await boxes(page, ".row.chosen .bar.limited")
    (reply,) = await boxes(page, ".row.chosen .bar.model")
    assert limit["x"] < retry["x"] < retry["x"] + retry["width"] - 1 <= reply["x"]


async def test_a_resumed_tool_spans_its_children_and_a_crash_is_marked(show):
    made = runpy.run_path(nested.__file__)["crew"]
    (question,) = (await report_of(made, raises=RunPaused)).questions
    crash = f"""
        from tests.report.nested import crew
        open("crash", "w").close()
        crew.kickoff(run_id="r", answers={{{question.id!r}: True}})
    """
    assert (await asyncio.to_thread(run_python, crash)).returncode == 9
    report = await report_of(made)
    (use,), (child,) = report.tasks[0].attempts[0].calls[0].tools, report.tasks[0].children
    assert use.start <= report.tasks[0].aids[0].start <= child.start < use.end

    page = await show(report)
    await expect(page.locator(".grid .break")).to_have_count(1)
    await expect(page.locator(".panel .step .pill")).to_have_text(["paused", "crashed", "completed"])
    for bar in await page.locator(".bar").all():
        await bar.dispatch_event("click")
        await expect(page.locator(".panel .found")).to_have_count(1)


async def test_what_a_kickoff_callbacks_crew_spent_is_in_the_table(show):
    inner = crew(task("inner"))
    page = await show(
        await report_of(crew(task("outer"), after_kickoff_callbacks=[lambda _: inner.kickoff() and None]))
    )
    names = await page.locator(".table").first.locator("td:first-child").all_inner_texts()
    assert sorted(name.strip() for name in names) == ["Outside tasks", "outer"]


async def test_a_flows_page_has_its_path_state_crews_and_question(show):
    writers = crew(task("draft", agent("A <b>draft</b>.")))

    class Revising(Flow):
        @start("again")
        async def write(self):
            self.state["rounds"] = self.state.get("rounds", 0) + 1
            return await writers.akickoff()

        @router(write)
        def check(self):
            return "again" if self.state["rounds"] < 2 else "enough"

        @listen("enough")
        def title(self):
            return self.ask("Which title?")

    with pytest.raises(RunPaused):
        await Revising().akickoff(run_id="revising")
    page = await show(await read_run(None, "revising"))
    await expect(page.locator(".row .names b")).to_have_text(["write", "draft", "draft", "check", "title"])
    await expect(page.locator(".panel")).to_contain_text("Which title?open")
    await page.click(".back")
    await expect(page.locator(".path .pill.routed")).to_have_text(["→ again", "→ enough"])
    await page.locator(".path").nth(2).click()
    await expect(page.locator(".found")).to_contain_text("rounds = 2")
    await expect(page.locator(".found")).to_contain_text("A <b>draft</b>.")


async def test_a_long_flow_is_drawn_in_few_bars_and_listed_by_the_page(show):
    @step(idempotent=True)
    async def add(number: int) -> int:
        return number + 1

    @flow
    async def counting():
        for number in range(2000):
            await add(number)
        await ask("Enough?")

    with pytest.raises(RunPaused):
        await counting.akickoff(run_id="counting")
    page = await show(await read_run(None, "counting"))
    assert await page.locator(".bar.called").count() <= 300
    await page.click(".notice .chip")
    await expect(page.locator(".found")).to_contain_text("Enough?")
    await page.get_by_role("button", name="Last").click()
    await page.locator(".path").last.click()
    await expect(page.locator(".found")).to_contain_text("2000. add")
    await expect(page.locator(".panel .step")).to_have_count(50)


@pytest.mark.parametrize("width", [2, 16])
async def test_no_arrow_of_a_plot_runs_through_a_box(browser, tmp_path, width):
    def method(name, decorator):
        def work(self):
            return ("again", "poll", "done")[self.state["choice"]]

        work.__name__ = name
        return decorator(work)

    branches = [f"research_{number}" for number in range(width)]
    wiring = {"begin": start("again"), **{name: listen("begin") for name in branches}}
    wiring |= {"join": listen(and_(*branches)), "judge": router(or_("join", "poll"))}
    wiring |= {"end": listen(and_("begin", "done"))}
    kind = type("Wide", (Flow,), {name: method(name, decorator) for name, decorator in wiring.items()})
    path = await asyncio.to_thread(kind().plot, tmp_path / "plot", show=False)
    async with await browser.new_context(viewport={"width": 1400, "height": 900}, offline=True) as context:
        page = await context.new_page()
        await page.goto(Path(path).as_uri())
        await expect(page.locator(".label")).to_have_text(["again", "poll", "done"])
        await expect(page.locator(".edge.back")).to_have_count(2)
        await expect(page.locator(".edge.all")).to_have_count(width + 2)
        assert (await page.locator("svg").bounding_box())["width"] < 1400
        assert await page.evaluate(CROSSINGS) == []
