"""The report of a flow, as data."""

import asyncio

import pytest

from crewrt import RunPaused, ask
from crewrt.flow import flow, step
from crewrt.report import read_run, render_html
from tests.report.runs import agent, crew, task


async def test_steps_have_their_tries_errors_crews_and_questions():
    writers, tries = crew(task("draft", agent("A draft."))), []

    @step(retries=1, idempotent=True)
    async def fetch() -> dict[str, int]:
        tries.append(1)
        if len(tries) == 1:
            raise OSError("no network")
        return {"rows": 3}

    @step
    async def broken() -> None:
        raise ValueError("no such row")

    @step
    async def write():
        await fetch()
        return await writers.akickoff()

    @step
    async def review(text: str) -> bool:
        return (await ask("Publish?", text)).approved

    @flow
    async def article():
        with pytest.raises(ValueError, match="no such row"):
            await broken()
        return await review((await write()).raw)

    with pytest.raises(RunPaused):
        await article.akickoff(run_id="r")
    report = await read_run(article.run_store, "r")
    failed, wrote, fetched, asked = report.steps
    assert (failed.status, failed.error.type) == ("failed", "ValueError")
    assert (fetched.tries, fetched.parent, fetched.error) == (2, wrote.id, None)
    assert wrote.result == wrote.children[0].report.result == "A draft."
    assert wrote.spend == report.spend
    assert (asked.status, asked.error, [asked.waits[0].question]) == ("paused", None, report.questions)


async def test_a_result_that_grows_does_not_make_the_page_quadratic():
    @step(idempotent=True)
    async def grow(size: int) -> str:
        return "x" * 1000 * size

    @flow
    async def growing():
        for size in range(1, 201):
            await grow(size)

    await growing.akickoff(run_id="r")
    report = await read_run(growing.run_store, "r")
    assert report.steps[2].result == "x" * 3000
    assert report.steps[-1].is_change and report.step_result(report.steps[-1]) == "x" * 200_000
    page = await asyncio.to_thread(render_html, report)
    assert len(page) < 3_000_000  # the results come to 20 million characters
