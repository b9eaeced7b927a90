"""What 1,000 open event streams cost one `crewrt serve` process. It needs Linux, for /proc.

python benchmarks/serve.py [STREAMS]                         on SQLite
.ci/services --run python benchmarks/serve.py --postgres     on PostgreSQL
"""

import asyncio
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import httpx

from crewrt import ask
from crewrt.flow import flow, step

IDLE_SECONDS = 30
"""Two rounds of keep-alives. In less, the figure depends on whether one falls within it, or a full collection."""
ANSWERS_A_SECOND, MOST_ANSWERS = 10, 100


@step
async def work(seconds: float, number: int) -> int:
    await asyncio.sleep(seconds)
    return number


@flow
async def waiting(at_work: bool = False) -> None:
    """It idles in a step or at a question. Once answered, it takes five steps of 0.13 s."""
    if at_work:
        await work(3600, 0)
    await ask("Go on?")
    for number in range(5):
        await work(0.13, number)


def megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


async def idle_percent(pid: int) -> float:
    def used() -> float:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    await asyncio.sleep(2)
    before = used()
    await asyncio.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS * 100


async def follow(port: int, run_id: str, idle: asyncio.Future[dict], delays: list[float]) -> None:
    """On a bare socket, so that the client's own work is little of what is measured."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(f"GET /runs/{run_id}/events HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer t\r\n\r\n".encode())
    try:
        async for line in reader:
            if not line.startswith(b"data: "):
                continue
            event = json.loads(line[6:])
            if idle.done():
                delays.append(time.time() - datetime.fromisoformat(event["timestamp"]).timestamp())
            elif event["type"] in ("flow_failed", "method_execution_started"):
                idle.set_result(event)
            if event.get("final"):
                return
        raise ConnectionError("A stream ended before its run did.")
    finally:
        writer.close()


async def measure(pid: int, port: int, streams: int, runs: int, at_work: bool) -> str:
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": "Bearer t"}) as api:
        ids = [(await api.post("/runs", json={"inputs": {"at_work": at_work}})).json()["run_id"] for _ in range(runs)]
        quiet, before = await idle_percent(pid), megabytes(pid)
        idle = [asyncio.get_running_loop().create_future() for _ in range(streams)]
        delays: list[float] = []
        began = time.monotonic()
        readers = [asyncio.create_task(follow(port, ids[n % runs], idle[n], delays)) for n in range(streams)]
        pauses = await asyncio.gather(*idle)
        opening = time.monotonic() - began
        row = f"{opening:.1f} | {quiet:.1f} | {await idle_percent(pid):.1f} | {before:.0f} | {megabytes(pid):.0f}"
        answered = [] if at_work else ids[:MOST_ANSWERS]
        for run_id, pause in zip(answered, pauses, strict=False):
            (await api.post(f"/runs/{run_id}/answers", json={pause["questions"][0]["id"]: True})).raise_for_status()
            await asyncio.sleep(1 / ANSWERS_A_SECOND)
        await asyncio.gather(*(reader for n, reader in enumerate(readers) if n % runs < len(answered)))
        for reader in readers:
            reader.cancel()
        await asyncio.wait(readers)
    if not delays:
        return f"{row} | |"
    return f"{row} | {statistics.median(delays) * 1000:.0f} | {statistics.quantiles(delays, n=100)[98] * 1000:.0f}"


def new_store(folder: str) -> str:
    if "--postgres" not in sys.argv:
        return f"{folder}/runs.db"
    import psycopg

    server, name = os.environ["CREWRT_TEST_POSTGRES"], f"serve_{os.urandom(4).hex()}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server.rpartition('/')[0]}/{name}"


def main() -> None:
    streams = next((int(word) for word in sys.argv[1:] if word.isdecimal()), 1000)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    print("| Runs | Seconds to open | Idle CPU %, before | with | MiB, before | with | Delay ms, median | p99 |")
    for runs, at_work in [(1, False), (streams, False), (streams, True)]:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "crewrt", "serve", f"{__file__}:waiting", "--port", "0", "--grace", "0"]
            command += ["--concurrency", str(streams), "--store", new_store(folder)]
            environment = {**os.environ, "CREWRT_TOKEN": "t"}
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
                try:
                    port = next(int(found[1]) for line in server.stderr if (found := re.search(r":(\d+)/$", line)))
                    row = asyncio.run(measure(server.pid, port, streams, runs, at_work))
                finally:
                    server.terminate()
                    print(server.communicate()[1].partition("Stopped.")[0], end="", file=sys.stderr)
        print(f"| {runs:,}, {'at work' if at_work else 'paused'} | {row} |", flush=True)


if __name__ == "__main__":
    main()
