"""How long a run of 2,000 calls takes to open in Chromium, as a file and from `crewrt serve`.

python benchmarks/page.py [--calls 2000] [--rounds 5]

It needs the `serve` extra, Playwright, and chromium on the PATH. A time ends when the frame has been painted.
A page is open once its first screen is painted. The timeline's rows that are out of sight are drawn after that.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM, tool_call
from crewrt.tools import tool

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
WHEN_SHOWN = f"""
window.shown = new Promise((done) => {{
  const look = () => document.querySelector(".bar") ? done({PAINTED}) : setTimeout(look, 4);
  look();
}});
"""
FILLED = f"""new Promise((done) => {{
  const look = () => document.querySelector(".timeline[aria-busy]") ? setTimeout(look, 4) : done({PAINTED});
  look();
}})"""
FOLLOW = """async (id) => {
  const began = performance.now();
  document.querySelector(`a[href$="${id}"]`).click();
  return (await window.shown) - began;
}"""
CHOOSE = f"""async () => {{
  const began = performance.now();
  [...document.querySelectorAll(".bar")].at(-1).click();
  return (await {PAINTED}) - began;
}}"""
SEARCH = f"""async () => {{
  const began = performance.now();
  history.pushState(null, "", location.hash + "&q=page");
  dispatchEvent(new Event("hashchange"));
  return (await {PAINTED}) - began;
}}"""


@tool
async def look_up(number: int) -> str:
    """Look a page up."""
    return f"Page {number} says that the tide comes in twice a day. " * 10


def record(store: Path, tasks: int, calls: int) -> str:
    """A run of `calls` model calls. All but the last of each task's call a tool."""

    def task(number: int) -> Task:
        script = [tool_call("look_up", number=number * calls + turn) for turn in range(calls // tasks - 1)]
        llm = ScriptedLLM([*script, f"Summary {number}. " * 40], model="gpt-4o-mini")
        agent = Agent(role=f"Reader {number % 10}", llm=llm, tools=[look_up], max_iter=calls)
        return Task(name=f"part_{number}", description=f"Read part {number}.", agent=agent, context=[])

    return Crew(name="reading", tasks=[*map(task, range(tasks))]).kickoff(store=store).run_id


@contextmanager
def serving(store: Path) -> Iterator[str]:
    """The link that signs a browser in."""
    command = [sys.executable, "-m", "crewrt", "serve", "--port", "0", "--store", str(store)]
    environment = {name: value for name, value in os.environ.items() if name != "CREWRT_TOKEN"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
    ) as server:
        try:
            assert server.stdout
            yield next(found[0] for line in server.stdout if (found := re.search(r"http://\S+#token=\S+", line)))
        finally:
            server.terminate()


def timings(page: Page, url: str, rounds: int) -> list[float]:
    """Median milliseconds to open the page, to draw its last row, to choose a call, and to search."""
    samples = []
    for _ in range(rounds):
        page.goto("about:blank")
        page.goto(url)
        samples.append([page.evaluate(script) for script in ("window.shown", FILLED, CHOOSE, SEARCH)])
    return medians(samples)


def medians(samples: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def served(page: Page, store: Path, run_id: str) -> list[float]:
    """Milliseconds to open a run from a new server's list; then by its address, to its first and its last row."""
    with serving(store) as link:
        page.goto(link)
        page.wait_for_selector(".runs")
        return [page.evaluate(FOLLOW, run_id), *timings(page, page.url, 1)[:2]]


def measure(folder: Path, calls: int, rounds: int) -> None:
    store = folder / "runs.db"
    runs = {tasks: record(store, tasks, calls) for tasks in (10, 200, calls)}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 1400, "height": 900})
        page.add_init_script(WHEN_SHOWN)
        print("| Tasks | Write file | Size | Open file | From list | By address | Its last row | Choose | Search |")
        print("|---|---|---|---|---|---|---|---|---|")
        for tasks, run_id in runs.items():
            file, began = folder / f"{tasks}.html", time.perf_counter()
            command = [sys.executable, "-m", "crewrt", "show", run_id, "--store", str(store), "--html", str(file)]
            subprocess.run(command, check=True, capture_output=True)
            written = f"{(time.perf_counter() - began) * 1000:,.0f} ms | {file.stat().st_size / 1e6:.1f} MB"
            opened, _, chosen, searched = timings(page, file.as_uri(), rounds)
            from_list, loaded, filled = medians([served(page, store, run_id) for _ in range(rounds)])
            times = " | ".join(f"{each:,.0f} ms" for each in (opened, from_list, loaded, filled, chosen, searched))
            print(f"| {tasks:,} | {written} | {times} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary), options.calls, options.rounds)
