"""Headless Chromium, for the tests of pages."""

import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright

DESK = {"width": 1400, "height": 900}
PHONE = {"width": 375, "height": 700}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("There is no chromium on PATH.")
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=path) as browser:
        yield browser


def label(page, name):
    """The button at the start of a row of the timeline."""
    return page.locator(".label").filter(has=page.get_by_text(name, exact=True))


async def boxes(page, selector):
    return [await found.bounding_box() for found in await page.locator(selector).all()]


async def open_everything(page):
    while await (closed := page.locator("details:not([open]) > summary")).count():
        await closed.first.click(position={"x": 3, "y": 8})


async def tab_stops(page):
    """How many presses of Tab cross the page."""
    await page.evaluate("document.body.prepend(document.createElement('button')), document.body.firstChild.focus()")
    for presses in range(1000):
        await page.keyboard.press("Tab")
        if await page.evaluate("[document.body, document.body.firstChild].includes(document.activeElement)"):
            await page.evaluate("document.body.firstChild.remove()")
            return presses
    raise AssertionError("Tab does not leave the page.")


async def overflows(page):
    return await page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
