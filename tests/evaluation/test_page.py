"""The page in headless Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from crewrt.evaluation import aevaluate
from crewrt.testing import ScriptedLLM
from tests.evaluation.kit import cases, echo, parrot

MARKUP = '</script><img src=x onerror="document.title=1">{reports}<b>'


async def test_each_case_leads_to_its_run_and_all_text_stays_text(tmp_path):
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("There is no chromium on PATH.")
    models = [ScriptedLLM("plain", model=MARKUP), ScriptedLLM(echo, model="new")]
    result = await aevaluate(parrot(name=MARKUP), cases("plain", MARKUP), model=models)
    file, faults = tmp_path / "page.html", []
    await result.asave_html(file)

    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=path) as browser:
        page = await browser.new_page(offline=True)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))
        await page.goto(file.as_uri())
        await page.get_by_role("button", name="Better").click()
        await expect(page.locator("summary:visible")).to_have_count(1)
        await page.locator("summary:visible").click()
        await expect(page.locator("pre:visible")).to_have_text(["plain", MARKUP])
        await page.locator("a:visible").last.click()
        await expect(page.frame_locator("iframe").locator("body")).to_contain_text(result.runs[1].run_id)
        await page.get_by_role("button", name="Close").click()
        await page.locator("a:visible").first.click()
        await expect(page.frame_locator("iframe").locator("body")).to_contain_text(result.others[0].runs[1].run_id)
        assert await page.locator("img").count() == 0
    assert faults == []
