"""The server's page in a browser."""

from contextlib import asynccontextmanager

import pytest_asyncio
from playwright.async_api import expect

from tests.browser import DESK
from tests.serve.kit import TOKEN

expect.set_options(timeout=20_000)


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser):
    """Signs in to a server. A script error, a breach of the policy or a request to elsewhere fails the test."""

    @asynccontextmanager
    async def visiting(server, place="/", token=TOKEN):
        faults = []
        async with server as client, await browser.new_context(viewport=DESK) as context:
            page, home = await context.new_page(), str(client.base_url)
            page.on("console", lambda said: _is_fault(said) and faults.append(said.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
            await page.goto(home + (f"#token={token}" if token else ""))
            await page.get_by_role("link", name="Runs", exact=True).wait_for()
            await go(page, place)
            yield page, client
        assert not faults, faults

    return visiting


def _is_fault(said):
    """A refusal by the server is logged as an error too."""
    return said.type == "error" and "Failed to load resource" not in said.text


async def go(page, place):
    await page.evaluate("(place) => { location.hash = place }", place)


def status_of(page):
    return page.locator("h1 .pill")


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()
