import asyncio
import time

import pytest
import pytest_asyncio

from crewrt.report import render_html
from tests.browser import DESK, browser  # noqa: F401


@pytest_asyncio.fixture(loop_scope="module")
async def show(browser, tmp_path):  # noqa: F811
    """Opens a report. A script error, a breach of the security policy or a request fails the test."""
    file, faults = tmp_path / "report.html", []
    async with await browser.new_context(viewport=DESK, offline=True) as context:
        page = await context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or faults.append(request.url))

        async def open_report(report):
            file.write_text(await asyncio.to_thread(render_html, report), "utf-8")
            await page.goto(file.as_uri())
            return page

        open_report.faults = faults
        yield open_report
    assert faults == []


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when told to."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])

    def wait(seconds, reply=None):
        now[0] += seconds
        return reply

    return wait
