"""The page's frame, its list of runs, and the form that starts one."""

from datetime import date
from typing import Literal

import pytest
from fastapi import FastAPI
from playwright.async_api import expect
from pydantic import BaseModel, Field

from crewrt import Agent, Crew, Task, TextFile
from crewrt.flow import flow
from crewrt.serve import Server, User
from crewrt.testing import ScriptedLLM
from tests.browser import PHONE, overflows, tab_stops
from tests.serve import shop
from tests.serve.kit import hosting, serving
from tests.serve.pages import go, press, status_of

pytestmark = pytest.mark.asyncio(loop_scope="module")


class Address(BaseModel):
    city: str
    floor: int = Field(default=0, ge=0, description="From the ground.")


@flow
def order(
    number: int,
    speed: Literal["slow", "fast"],
    to: Address,
    back: Address | None = None,
    price: float = 2.5,
    gift: bool = True,
    note: str = "Thanks",
    tags: list[str] | None = None,
    day: date | None = None,
    sizes: dict[str, int] | None = None,
    letter: TextFile | None = None,
) -> list:
    return [
        number,
        speed,
        to.city,
        back,
        price,
        gift,
        note,
        tags,
        day and day.year,
        sizes,
        letter and letter.load()[0].decode(),
    ]


def field(page, path):
    return page.locator(f'[name="{path}"]')


async def fill_what_is_required(page):
    await field(page, "inputs.number").fill("9007199254740993")
    await field(page, "inputs.speed").select_option(label="fast")
    await field(page, "inputs.to.city").fill("Oslo")


async def test_the_form_gives_each_input_its_type(visit):
    async with visit(serving(shop.billing, order)) as (page, client):
        await page.get_by_role("link", name="Start a run").click()
        await page.get_by_role("link", name="order").click()
        await fill_what_is_required(page)
        await expect(field(page, "inputs.price")).to_have_value("2.5")
        await field(page, "inputs.gift").select_option(label="No")
        for path, typed in {"note": "", "tags": "a\nb\n", "day": "2031-05-06", "sizes": '{"hat": 7}'}.items():
            await field(page, f"inputs.{path}").fill(typed)
        await field(page, "inputs.letter").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Hi"})
        await page.get_by_text("More options").click()
        for name, typed in {"run_id": "a/b?c#d %", "memory_scope": "acme", "metadata": '{"team": "x"}'}.items():
            await field(page, name).fill(typed)
        await press(page, "Start run")
        await expect(status_of(page)).to_have_text("completed")
        run = await client.until("a/b?c#d %", "completed")
        assert (run["memory_scope"], run["metadata"]) == ("acme", {"team": "x"})
        result = [9007199254740993, "fast", "Oslo", None, 2.5, False, "", ["a", "b"], 2031, {"hat": 7}, "Hi"]
        assert run["json_dict"] == result


async def test_problems_are_shown_at_their_fields_and_what_was_typed_stays(visit):
    async with visit(serving(order), "/new") as (page, client):
        await field(page, "inputs.sizes").fill("{")
        await press(page, "Start run")
        await expect(page.locator(".problem")).to_have_text([*["This is required."] * 3, "This is not valid JSON."])
        await expect(field(page, "inputs.number")).to_be_focused()

        await fill_what_is_required(page)
        await field(page, "inputs.sizes").fill('{"hat": "big"}')
        await field(page, "inputs.to.floor").fill("-1")
        await page.keyboard.press("Control+Enter")
        for path, words in {"to.floor": "greater than or equal to 0", "sizes": "integer"}.items():
            await expect(page.locator(".field", has=field(page, f"inputs.{path}"))).to_contain_text(words)
        await expect(field(page, "inputs.to.city")).to_have_value("Oslo")
        assert (await client.read("runs"))["runs"] == []


async def test_files_that_are_too_large_are_not_sent(visit):
    async with visit(serving(shop.reader, max_body=2**20), "/new") as (page, _):
        file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"x" * 2**21}
        await field(page, "inputs.document").set_input_files(file)
        await press(page, "Start run")
        await expect(page.locator(".problem")).to_have_text("The files come to 2 MB, and the server takes 1 MB.")


async def test_a_lone_agent_is_asked_from_the_form(visit):
    async with visit(serving(shop.clerk), "/new") as (page, _):
        await page.get_by_label("messages").fill("Are you open?")
        await press(page, "Start run")
        await expect(page.locator(".panel .part").first).to_contain_text("Are you open?")


async def test_the_list_is_filtered_paged_and_crossed_in_a_few_tabs(visit):
    priced = Crew(
        name="priced", tasks=[Task(description="Go.", agent=Agent(role="A", llm=ScriptedLLM(model="gpt-4o")))]
    )
    async with visit(serving(shop.billing, priced)) as (page, client):
        await client.until(await client.start(target="priced", run_id="dear", metadata={"team": "x"}), "completed")
        for number in range(50):
            await client.start({"order": number}, target="billing")
        rows = page.locator(".runs tbody tr")
        await expect(page.get_by_role("link", name="Older")).to_be_visible()
        assert await tab_stops(page) <= 12
        await page.get_by_role("link", name="Older").click()
        await expect(rows).to_contain_text(["dear"])
        await expect(rows.locator(".cost")).to_contain_text("$")

        await page.get_by_label("Target").select_option("billing")
        await expect(rows).to_have_count(50)
        await page.get_by_label("Metadata").fill("team=x")
        await page.keyboard.press("Enter")
        await expect(page.locator(".empty")).to_contain_text("No runs match")
        await page.go_back()
        await expect(page.get_by_label("Metadata")).to_have_value("")
        await page.get_by_label("Least cost").fill("much")
        await page.keyboard.press("Enter")
        await expect(page.locator(".problem")).to_be_visible()


async def test_with_no_target_it_only_reads(visit):
    with pytest.raises(Exception, match="Refund 5"):
        await shop.refund.akickoff(run_id="r")
    async with visit(serving(), "/inbox") as (page, _):
        await expect(page.locator(".masthead")).to_contain_text("Read-only")
        await expect(page.locator(".question")).to_contain_text("cannot be answered here")
        await page.locator(".question a").click()
        await expect(page.locator(".notice")).to_contain_text("Refund 5?")
        await expect(page.locator(".button")).to_have_count(0)
        await go(page, "/runs/other")
        await expect(page.locator(".empty")).to_contain_text("Not found")


async def test_it_works_under_a_prefix_and_says_when_the_user_is_signed_out(visit):
    users = [User("clerk", memory_scope="acme")]
    server = Server(shop.billing, user=lambda: users[-1])
    app = FastAPI(lifespan=server.lifespan)
    app.mount("/tools/crews", server)
    async with visit(hosting(app, "/tools/crews"), "/new", token=None) as (page, _):
        await page.get_by_label("order").fill("7")
        await press(page, "Start run")
        await expect(page.locator(".panel")).to_contain_text("Re: You are Clerk")
        users.append(None)
        await go(page, "/")
        await expect(page.locator(".empty")).to_contain_text("You are signed out")
        users.pop()
        await expect(page.locator(".runs tbody tr")).to_have_count(1)


async def test_a_user_who_may_not_start_runs_is_offered_no_form(visit):
    server = Server(shop.billing, user=lambda: User("auditor", may=set()))
    async with visit(hosting(server), "/new", token=None) as (page, _):
        await expect(page.locator(".masthead")).to_contain_text("Read-only")
        await expect(page.locator("form")).to_have_count(0)


async def test_a_lost_connection_is_told_and_mends_itself(visit):
    async with visit(serving(shop.billing), "/new") as (page, _):
        await page.get_by_label("order").fill("7")
        await page.context.set_offline(True)
        await press(page, "Start run")
        await expect(page.locator(".lost")).to_contain_text("The connection is lost")
        await page.context.set_offline(False)
        await expect(page.locator(".lost")).to_be_empty()
        await press(page, "Start run")
        await expect(page.locator(".panel")).to_contain_text("Bill order 7.")


async def test_every_page_fits_a_phone_and_keeps_markup_as_text(visit):
    text = '<u id="made">' + "x" * 100

    @flow(name=text)
    async def asking(topic: str):
        await shop.ask(topic, topic)

    async with visit(serving(asking, order)) as (page, client):
        await page.set_viewport_size(PHONE)
        await client.question(await client.start({"topic": text}, target=text, run_id="r", metadata={text: text}))
        for place, part in {"/": ".runs", "/inbox": ".question", "/runs/r": ".question", "/new": ".targets"}.items():
            await go(page, place)
            await expect(page.locator(part)).to_contain_text(text)
            assert not await overflows(page) and await page.locator("u").count() == 0
