"""Signing in, and keeping other origins out, in a real browser."""

import pytest
from fastapi import FastAPI
from starlette.responses import HTMLResponse

from crewrt.serve import Server
from tests.browser import browser  # noqa: F401
from tests.serve import shop
from tests.serve.kit import TOKEN, hosting, serving

pytestmark = pytest.mark.asyncio(loop_scope="module")

STATUS = "fetch('runs').then((reply) => reply.status)"


@pytest.fixture
def chromium(request):
    return request.getfixturevalue("browser")


async def signed_in(page, url):
    await page.goto(url)
    await page.wait_for_url("**/s/**")


@pytest.mark.parametrize("prefix", ["", "/crews"])
async def test_the_link_signs_in_and_leaves_no_token_behind(chromium, prefix):
    app, asked = FastAPI(), []
    app.mount(prefix, server := Server(token=TOKEN))
    async with server.lifespan(), hosting(app, prefix) as api, await chromium.new_context() as context:
        page = await context.new_page()
        page.on("request", lambda request: asked.append(request.url))
        await signed_in(page, f"{api.base_url}#token={TOKEN}")
        assert await page.evaluate(STATUS) == 200
        history = await (await context.new_cdp_session(page)).send("Page.getNavigationHistory")
        assert TOKEN not in str([[entry["url"] for entry in history["entries"]], asked, await context.storage_state()])
        other_tab = await context.new_page()
        await signed_in(other_tab, f"{api.base_url}#/inbox")
        assert other_tab.url.endswith("#/inbox") and await other_tab.evaluate(STATUS) == 200


async def test_a_token_can_be_typed_and_is_asked_for_again_when_the_session_ends(chromium):
    async with serving() as api, await chromium.new_context() as context:
        page = await context.new_page()
        await page.goto(f"{api.base_url}#token=wrong")
        await page.get_by_text("not this server's token").wait_for()
        for _ in range(2):
            await page.get_by_label("Token").fill(TOKEN)
            async with page.expect_response("**/targets"):
                await page.keyboard.press("Enter")
            assert await page.evaluate(STATUS) == 200
            await context.clear_cookies()
            await page.reload()


async def test_a_page_on_another_port_gets_no_cookie_and_can_do_nothing(chromium):
    cookies = []

    async def neighbour(scope, receive, send):
        if scope["type"] == "http":
            cookies.extend(value for name, value in scope["headers"] if name == b"cookie")
            await HTMLResponse("<p>Hello")(scope, receive, send)

    async with serving(shop.refund) as api, hosting(neighbour) as other, await chromium.new_context() as context:
        page = await context.new_page()
        await signed_in(page, f"{api.base_url}#token={TOKEN}")
        runs = page.url.partition("#")[0] + "runs"  # even if it had learnt the session's path
        await page.goto(str(other.base_url))
        read = "(url) => fetch(url, {credentials: 'include'}).then(() => 'read', () => 'refused')"
        assert await page.evaluate(read, runs) == "refused"
        await page.evaluate("(url) => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'})", runs)
        assert (cookies, (await api.read("runs"))["runs"]) == ([], [])
