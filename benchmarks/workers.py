"""Runs per second on Temporal workers and Postgres, what a run costs each part, and the time to fail over.

    .ci/services --run python benchmarks/workers.py

A run is three tasks and three model calls, to a loopback server that answers at once. Everything shares
this machine, so the CPU time of each part says more about a cluster than the rate does. Linux only.
"""

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import psycopg
from server import answer, serve

from crewrt import LLM, Agent, Crew, CrewOutput, Task
from crewrt.temporal import Remote

WORDS = 200  # in each reply: about 1 kB
IN_FLIGHT = 50  # runs on a worker when it is lost


def crew() -> Crew:
    llm = LLM(model="openai/gpt-4o-mini", base_url=os.environ["BENCHMARK_MODEL"], api_key="unused")
    agent = Agent(role="Writer", goal="Write well", backstory="Careful and brief.", llm=llm)
    tasks = [Task(description=f"Step {n} on {{mark}}.", expected_output="A page", agent=agent) for n in range(3)]
    return Crew(name=os.environ["BENCHMARK_CREW"], tasks=tasks)


def new_crew(model: str) -> Crew:
    """A crew with a queue of its own, which workers started from now on will load."""
    os.environ.update(BENCHMARK_MODEL=model, BENCHMARK_CREW=f"benchmark-{os.urandom(4).hex()}")
    return crew()


def rows(count: int) -> list[dict[str, str]]:
    return [{"mark": f"[#{number}]"} for number in range(count)]


def check(results: list[CrewOutput]) -> None:
    for row, result in zip(rows(len(results)), results, strict=True):
        seen = row["mark"]
        for _ in range(2):
            seen += answer(seen, WORDS)
        if result.raw != answer(seen, WORDS):
            raise SystemExit(f"Wrong result for {row}.")


def ask(sql: str, *parameters: Any) -> Any:
    with psycopg.connect(os.environ["CREWRT_STORE"]) as connection:
        return connection.execute(sql, parameters).fetchall()[0][0]


@contextmanager
def worker(concurrency: int) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-m", "crewrt", "worker", f"{__file__}:crew", "--concurrency", str(concurrency)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            if "Working on" not in (said := process.stderr.readline()):
                raise SystemExit(said + process.stderr.read())
            yield process
        finally:
            process.terminate()
            process.communicate()


def cpu_seconds(workers: list[int]) -> Counter[str]:
    """By part. The servers are this process's siblings, and Postgres has children, living and dead."""
    processes = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            fields = rest.split()
            processes[int(stat.parent.name)] = (name, int(fields[1]), sum(map(int, fields[11:15])))
    servers = {pid for pid, (_, parent, _) in processes.items() if parent == os.getppid() and pid != os.getpid()}
    used: Counter[str] = Counter(client=time.process_time())  # type: ignore[arg-type]
    for pid, (name, parent, ticks) in processes.items():
        if pid in workers or pid in servers or parent in servers:
            used["workers" if pid in workers else name] += ticks / os.sysconf("SC_CLK_TCK")  # type: ignore[assignment]
    return used


async def throughput(model: str, workers: int, runs: int, concurrency: int = 100) -> dict[str, float]:
    """From the first submission to the last result read. With no workers, this process runs them, on Postgres."""
    subject = new_crew(model)
    remote = Remote(subject)

    async def run(count: int) -> list[CrewOutput]:
        if not workers:
            return await subject.akickoff_for_each(rows(count), max_concurrency=concurrency)
        return await (await remote.asubmit_for_each(rows(count))).aresults()

    with ExitStack() as stack:
        pids = [stack.enter_context(worker(concurrency)).pid for _ in range(workers)]
        await run(concurrency // 2)
        before, began = cpu_seconds(pids), time.perf_counter()
        results = await run(runs)
        took, after = time.perf_counter() - began, cpu_seconds(pids)
    check(results)
    return {"runs/s": runs / took, **{f"{part} ms": 1000 * (after[part] - before[part]) / runs for part in after}}


async def fail_over(model: str, how: signal.Signals) -> dict[str, float]:
    """Seconds from the signal until the first and the last of a worker's runs are held by another, which was idle."""
    subject = new_crew(model)
    held = "SELECT count(*) FROM crewrt.runs WHERE crew = %s AND status = 'running'"
    moved = "SELECT count(*) FROM crewrt.runs WHERE crew = %s AND fence > %s"
    with ExitStack() as stack:
        victim = stack.enter_context(worker(IN_FLIGHT))
        stack.callback(victim.kill)
        batch = await Remote(subject).asubmit_for_each(rows(IN_FLIGHT))
        while ask(held, subject.name) < IN_FLIGHT:
            await asyncio.sleep(0.05)
        stack.enter_context(worker(IN_FLIGHT))
        fence = ask("SELECT max(fence) FROM crewrt.runs WHERE crew = %s", subject.name)
        victim.send_signal(how)
        began, times = time.perf_counter(), {}
        for name, wanted in ("first s", 1), ("last s", IN_FLIGHT):
            while ask(moved, subject.name, fence) < wanted:
                await asyncio.sleep(0.05)
            times[name] = time.perf_counter() - began
        check(await batch.aresults())
    return times


async def main(runs: int, repeats: int) -> None:
    os.environ.update(
        CREWRT_STORE=os.environ["CREWRT_TEST_POSTGRES"], TEMPORAL_ADDRESS=os.environ["CREWRT_TEST_TEMPORAL"]
    )
    for name in [name for name in os.environ if name.startswith("TEMPORAL_") and name != "TEMPORAL_ADDRESS"]:
        del os.environ[name]
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.2f} at the start. Medians of {repeats}.")

    def show(title: str, samples: list[dict[str, float]]) -> None:
        print(f"{title}: {json.dumps({name: round(median(s[name] for s in samples), 1) for name in samples[0]})}")

    with serve() as server:
        for workers in (0, 1, 2):
            samples = [await throughput(server.url(chunks=WORDS), workers, runs) for _ in range(repeats)]
            show(f"{workers} workers" if workers else "no Temporal", samples)
        for workers in (1, 2):
            sample = await throughput(server.url(chunks=WORDS, latency=1), workers, 300, IN_FLIGHT)
            show(f"{workers} workers of {IN_FLIGHT}, 1 s model calls, once", [sample])
        size = "SELECT pg_total_relation_size('crewrt.runs') + pg_total_relation_size('crewrt.entries')"
        print(f"stored: {ask(size) / ask('SELECT count(*) FROM crewrt.runs') / 1000:.1f} kB a run")
        for how in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM):
            show(f"{how.name}, 2 s model calls, once", [await fail_over(server.url(chunks=WORDS, latency=2), how)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    asyncio.run(main(**vars(parser.parse_args())))
