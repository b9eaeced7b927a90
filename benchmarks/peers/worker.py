"""Takes one sample of one framework, in that framework's environment. compare.py starts it and checks its results."""

# ruff: noqa: E402
import time

STARTED = time.perf_counter()  # before asyncio and the like, which are part of any framework's start-up

import asyncio
import gc
import importlib
import json
import os
import resource
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from job import Job, Run


async def sample(module: str, job: Job, seconds: float, first: int, profiler: AbstractContextManager[Any]) -> Any:
    """Start up and do `first` runs. Then time `job.at_once` runs together, or `seconds` of runs in series."""
    results: dict[str, tuple[list[str], str]] = {}

    async def once(number: int) -> None:
        topic = f"[#{number}]"
        shown: list[str] = []
        results[topic] = await run(topic, shown.append), "".join(shown)

    cold = not (seconds or job.at_once)
    with profiler if cold else nullcontext():
        run: Run = importlib.import_module(module).build(job)
        for number in range(first):
            await once(number)
    figures = {"first_s": time.perf_counter() - STARTED}
    if not cold:
        gc.collect()  # so that no sample pays for the garbage of the imports
        wall, cpu = time.perf_counter(), time.process_time()
        with profiler:
            await asyncio.gather(*(once(first + number) for number in range(job.at_once)))
            while time.perf_counter() - wall < seconds:
                await once(len(results))
        figures["wall_ms"] = (time.perf_counter() - wall) * 1000 / (len(results) - first)
        figures["cpu_ms"] = (time.process_time() - cpu) * 1000 / (len(results) - first)
    unit = 1 if sys.platform == "darwin" else 1024
    figures["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return {"figures": figures, "results": results}


def main(folder: str, module: str, job: list[Any], seconds: float, first: int, profile: str | None) -> None:
    os.chdir(folder)
    os.environ["CREWRT_STORE"] = os.path.abspath(".crewrt/runs.db")  # the default would be in this repository
    profiler = importlib.import_module("cProfile").Profile() if profile else nullcontext()
    report = asyncio.run(sample(module, Job(*job), seconds, first, profiler))
    if profile:
        profiler.dump_stats(profile)  # type: ignore[union-attr]
    with open("report.json", "w") as file:
        json.dump(report, file)
    os._exit(0)  # or a peer's database thread would keep the process alive


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
