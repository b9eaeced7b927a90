"""The page of a run that has stopped: where, why, and how to go on."""

import asyncio
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from crewrt import RunPaused
from crewrt.errors import ModelError
from crewrt.flow import flow, step
from crewrt.report import read_run
from tests.kit import run_python
from tests.report import nested
from tests.report.runs import agent, crew, report_of, task

pytestmark = pytest.mark.asyncio(loop_scope="module")

PROJECT = """
import os
from crewrt.errors import ModelError
from tests.report.runs import agent, crew as crew_of, task

def answer(_):
    return "Mended" if os.path.exists("mended") else ModelError("Down")

crew = crew_of(task("a", agent(answer), human_input=os.path.exists("ask")))
"""


def in_shell(command, *words):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(Path(__file__).parents[2])}
    arguments = ["sh", "-c", command, "sh", *words]
    return subprocess.run(arguments, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize("run_id", ["it's $(touch made) `x`; a", "-r"])
async def test_the_command_in_the_banner_resumes_the_run_from_any_folder(show, run_id):
    await asyncio.to_thread(Path("project.py").write_text, PROJECT)
    await asyncio.to_thread(in_shell, 'crewrt run project.py:crew --run-id="$1"', run_id)
    page = await show(await read_run(None, run_id))
    await expect(page.locator(".notice h2")).to_have_text("Failed in task 1a")
    command = await page.locator(".notice code").text_content()
    ran = await asyncio.to_thread(in_shell, f"touch mended; mkdir away; cd away; {command}; ls")
    assert ran.stdout == "Mended\n"


async def test_the_command_of_a_paused_run_answers_its_question(show):
    await asyncio.to_thread(Path("project.py").write_text, PROJECT)
    await asyncio.to_thread(in_shell, "touch mended ask; crewrt run project.py:crew --run-id=r")
    page = await show(await read_run(None, "r"))
    ran = await asyncio.to_thread(in_shell, await page.locator(".notice code").text_content())
    assert ran.stdout == "Mended\n"


async def test_a_run_that_python_started_is_resumed_by_a_call(show):
    made = crew(task("a"), task("b", agent([ModelError("Down"), "Mended"])))
    page = await show(await report_of(made, raises=ModelError))
    await expect(page.locator(".notice")).to_contain_text("Failed in task 2bModelError: Down")
    call = await page.locator(".notice code").text_content()
    assert (await asyncio.to_thread(eval, call, {"crew": made})).raw == "Mended"


async def test_the_banner_follows_a_failure_into_a_flows_step_and_its_crew(show):
    @step
    async def caught():
        raise ValueError("No matter")

    @step
    async def write():
        await crew(task("draft", agent(ModelError("Down")))).akickoff()

    @step
    async def publish():
        raise OSError("No printer")

    @flow
    async def article(last: str):
        with pytest.raises(ValueError, match="No matter"):
            await caught()
        if last == "nothing":
            raise KeyError("its own")
        await {"write": write, "publish": publish}[last]()

    banners = {
        "write": "Failed in task 2.1draft of test",
        "publish": "Failed in step 2publish",
        "nothing": "Failed outside any step",
    }
    for last, banner in banners.items():
        with pytest.raises((ModelError, OSError, KeyError)):
            await article.akickoff({"last": last}, run_id=last)
        page = await show(await read_run(None, last))
        await expect(page.locator(".notice h2")).to_have_text(banner)


async def test_a_run_whose_process_died_says_so_and_counts_the_crash_once_resumed(show):
    code = """
        import os
        from tests.report.runs import agent, crew, task
        crew(task("a"), task("b", agent(lambda _: os._exit(9)))).kickoff(run_id="r")
    """
    await asyncio.to_thread(run_python, code)
    page = await show(await read_run(None, "r"))
    await expect(page.locator("h1 .pill")).to_have_text("died")
    await expect(page.locator(".notice h2")).to_have_text("Its process died in task 2b")
    await expect(page.locator("main")).not_to_contain_text("running")

    page = await show(await report_of(crew(task("a"), task("b"))))
    await expect(page.locator(".title .facts")).to_contain_text("1 crash · resumed 1 time")


async def test_a_run_that_is_at_work_is_not_taken_for_dead(show):
    async def answer(_):
        reports.append(await read_run(None, "r"))
        return "Done"

    reports = []
    await report_of(crew(task("a", agent(answer))))
    await expect((await show(reports[0])).locator("h1 .pill")).to_have_text("running")


async def test_a_replay_names_the_run_that_it_came_from(show):
    made = crew(task("a"), task("b"))
    await report_of(made)
    page = await show(await read_run(None, (await made.areplay("b", run_id="r")).run_id))
    await expect(page.locator(".title .facts")).to_contain_text("a replay of r")


async def test_the_banner_has_a_nested_crews_question_and_what_to_judge(show):
    page = await show(await report_of(runpy.run_path(nested.__file__)["crew"], raises=RunPaused))
    await expect(page.locator(".notice .asked")).to_contain_text("approve the output of task 'polish'?")
    await expect(page.locator(".notice .text")).to_have_text("Tidy notes.")


async def test_with_several_questions_the_line_to_paste_approves_none(show):
    asking = [task(name, human_input=True, async_execution=True) for name in "ab"]
    page = await show(await report_of(crew(*asking, task("c")), raises=RunPaused))
    await expect(page.locator(".notice .asked")).to_have_count(2)
    await expect(page.locator(".notice code")).to_contain_text(": ...}")
