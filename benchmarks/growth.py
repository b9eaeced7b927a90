"""Time one long crew over real HTTP, beside a loop that only builds and sends the same prompts.

    python benchmarks/growth.py
    python benchmarks/growth.py 500 5000

By default a task is given every earlier output, so the prompts grow and the bytes sent rise with the square of the
task count. The gap between the two columns is crewrt's own work, which should rise only with the count.
"""

import argparse
import asyncio
import logging
import tempfile
import time
from statistics import median

import aiohttp
from peers.environments import CACHE
from pydantic_core import to_json
from server import serve

from crewrt import LLM, Agent, Crew, Task
from crewrt.runtime.agent.prompts import DIVIDER

ROUNDS = 3


async def with_crewrt(url: str, count: int, folder: str) -> tuple[float, str]:
    agent = Agent(role="Writer", llm=LLM("openai/gpt-4o-mini", base_url=url, api_key="unused"))
    tasks = [Task(description=f"Write part {number}.", agent=agent) for number in range(count)]
    crew = Crew(tasks=tasks, store=f"{folder}/runs.db")
    began = time.process_time()
    result = await crew.akickoff()
    return time.process_time() - began, result.raw


async def with_loop(url: str, count: int) -> tuple[float, str]:
    outputs: list[str] = []
    began = time.process_time()
    async with aiohttp.ClientSession() as session:
        for number in range(count):
            prompt = DIVIDER.join([f"Write part {number}.", *outputs])
            body = to_json({"model": "gpt-4o-mini", "messages": [{"role": "user", "content": prompt}]})
            async with session.post(f"{url}/chat/completions", data=body) as response:
                outputs.append((await response.json())["choices"][0]["message"]["content"])
    return time.process_time() - began, outputs[-1]


async def measure(url: str, counts: list[int], folder: str) -> None:
    await with_crewrt(url, 3, folder)  # so that no sample pays for imports
    print("| Tasks | crewrt (CPU s) | A bare loop on aiohttp (CPU s) | crewrt's own work (µs a task) |")
    print("|--:|--:|--:|--:|")
    for count in counts:
        ours, bare = [], []
        for _ in range(ROUNDS):
            seconds, answer = await with_crewrt(url, count, folder)
            ours.append(seconds)
            seconds, expected = await with_loop(url, count)
            bare.append(seconds)
            assert answer == expected, "the last answer depends on every output before it"
        own = (median(ours) - median(bare)) / count * 1e6
        print(f"| {count:,} | {median(ours):.2f} | {median(bare):.2f} | {own:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("counts", nargs="*", type=int, default=[500, 1000, 2000], help="how many tasks")
    counts = parser.parse_args().counts
    logging.getLogger("crewrt").setLevel(logging.ERROR)  # the server's made-up token count looks like a cut prompt
    CACHE.mkdir(parents=True, exist_ok=True)
    with serve() as server, tempfile.TemporaryDirectory(dir=CACHE) as folder:
        asyncio.run(measure(server.url(), counts, folder))


if __name__ == "__main__":
    main()
