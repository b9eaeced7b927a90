"""How long erasing holds up a run that is at work in a large store.

python benchmarks/erasing.py [--runs 100000] [--memories 100000] [--only WORD]
.ci/services --run python benchmarks/erasing.py --postgres

A crew is kicked off again and again, while this process or another erases. The stall is the longest time from one
of its model calls to the next, which includes its writes to the store. In the rows for memories it also recalls and
saves. "Nothing" erases nothing, and shows what the machine's own noise comes to. The store is filled with copies of
100 real runs, and must be on a real disk: TMPDIR says where.
"""

import argparse
import asyncio
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from itertools import accumulate, pairwise
from pathlib import Path

from crewrt import Agent, BaseLLM, Crew, Reply, Task
from crewrt.llm import Request
from crewrt.memory import retrieval
from crewrt.memory.records import Entry, Owner, Shelf
from crewrt.store import open_store
from crewrt.store.database import Connection
from crewrt.store.sql import SqlStore

REAL = 100
MODEL_SECONDS = 0.002
WORDS = [f"w{random.Random(number).getrandbits(32):x}" for number in range(50_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
COPIES = [
    """INSERT INTO runs (number, id, crew, scope, status, created, updated, fence, indexed) {override}
    SELECT number + {shift}, id || '-{shift}', crew, scope, status, created - {shift}, updated - {shift}, fence, indexed
    FROM runs WHERE number <= {real}""",
    "INSERT INTO entries SELECT run + {shift}, place, data, sequence FROM entries WHERE run <= {real}",
]


class Model(BaseLLM):
    async def generate(self, request: Request) -> Reply:
        CALLS.append(time.perf_counter())
        await asyncio.sleep(MODEL_SECONDS)
        return Reply(text_of(60))


CALLS: list[float] = []


def text_of(words: int) -> str:
    return " ".join(random.choices(WORDS, cum_weights=WEIGHTS, k=words))


def crew_of(name: str, store: str, memory: bool = False) -> Crew:
    agent = Agent(role="Clerk", goal="Help", backstory="Kind", llm=Model("openai/gpt-4o-mini"))
    tasks = [Task(description=f"Do part {part}.", agent=agent) for part in range(3)]
    return Crew(name=name, tasks=tasks, store=store, memory=memory)


def group_of(number: int) -> str:
    return "rest" if number % 10 == 0 else "most"


async def fill_runs(location: str, count: int) -> None:
    store = open_store(location)
    assert isinstance(store, SqlStore)
    for number in range(REAL):
        await crew_of(group_of(number), location).akickoff(memory_scope=group_of(number))
    override = "OVERRIDING SYSTEM VALUE" * is_postgres(location)

    def copy(connection: Connection, shift: int) -> None:
        for sql in COPIES:
            connection.execute(sql.format(shift=shift, real=REAL, override=override))

    for shift in range(REAL, count, REAL):
        await store.database.submit(copy, shift)
    if is_postgres(location):
        after = f"ALTER TABLE runs ALTER number RESTART WITH {count + REAL}; ANALYZE runs, entries"
        await store.database.submit(lambda connection: connection.execute(after))
    for _ in range(5):
        await crew_of("few", location).akickoff(memory_scope="few")
    await store.scrub()


async def fill_memories(location: str, count: int) -> None:
    index = retrieval.open_index(retrieval.beside(location))
    for first in range(0, count, 500):
        scopes = {number: "few" if number < 5 else group_of(number) for number in range(first, first + 500)}
        shelves = {number: Shelf("memory", Owner("old"), scope) for number, scope in scopes.items()}
        await asyncio.gather(*[index.add(shelf, Entry(str(number), text_of(60))) for number, shelf in shelves.items()])
    await index.scrub()


async def nothing(location: str) -> None:
    await asyncio.sleep(5)


CASES: dict[str, Callable[[str], Awaitable[object]]] = {
    "runs: nothing": nothing,
    "runs: prune 5": lambda location: open_store(location).delete(crew="few"),
    "runs: forget 5": lambda location: crew_of("any", location).aforget("few"),
    "runs: prune 90%": lambda location: open_store(location).delete(crew="most"),
    "runs: forget 90%": lambda location: crew_of("any", location).aforget("most"),
    "memories: nothing": nothing,
    "memories: forget 5": lambda location: crew_of("any", location).aforget("few"),
    "memories: forget 90%": lambda location: crew_of("any", location).aforget("most"),
    "memories: reset all": lambda location: crew_of("old", location).areset_memories("memory"),
}


async def measure(case: str, location: str, is_apart: bool) -> str:
    crew = crew_of("live", location, memory=case.startswith("memories"))
    await crew.akickoff(memory_scope="live")
    if is_apart:
        erasing = asyncio.ensure_future(asyncio.to_thread(apart, "--erase", case, location))
    else:
        erasing = asyncio.ensure_future(CASES[case](location))
    CALLS[:] = [time.perf_counter()]
    while not erasing.done():
        await crew.akickoff(memory_scope="live")
    await erasing
    await crew.akickoff(memory_scope="live")  # in case anything was left for it to do
    gaps = sorted((later - earlier - MODEL_SECONDS) * 1000 for earlier, later in pairwise(CALLS))
    return f"{CALLS[-1] - CALLS[0]:.1f} | {gaps[len(gaps) * 99 // 100]:.0f} | {gaps[-1]:.0f}"


def is_postgres(location: str) -> bool:
    return location.startswith("postgres")


def apart(*arguments: str) -> str:
    return subprocess.run([sys.executable, __file__, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def new_store(folder: Path, name: str, postgres: bool, copy_of: str | None = None) -> str:
    if not postgres:
        shutil.rmtree(folder / name, ignore_errors=True)
        if copy_of:
            for file in shutil.copytree(folder / copy_of, folder / name).glob("*.db"):
                with file.open("rb+") as opened:
                    os.fsync(opened.fileno())
        return str(folder / name / "runs.db")
    from urllib.parse import urlsplit

    import psycopg

    server = os.environ["CREWRT_TEST_POSTGRES"]
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE IF EXISTS erasing_{name} WITH (FORCE)")
        connection.execute(f"CREATE DATABASE erasing_{name}" + (f" TEMPLATE erasing_{copy_of}" if copy_of else ""))
    return urlsplit(server)._replace(path=f"/erasing_{name}").geturl()


def compare(options: argparse.Namespace, folder: Path) -> None:
    print("| Erasing | By | Took, s | 99% of waits, ms | Longest stall, ms |\n|---|---|--:|--:|--:|", flush=True)
    for kind in ("runs", "memories"):
        cases = [case for case in CASES if case.startswith(kind) and options.only in case]
        if cases:
            apart("--fill", kind, new_store(folder, kind, options.postgres), str(getattr(options, kind)))
        for case in cases:
            for by in ("this process",) if CASES[case] is nothing else ("this process", "another"):
                location = new_store(folder, "copy", options.postgres, copy_of=kind)
                print(f"| {case} | {by} | {apart('--measure', case, location, by).strip()} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--only", default="", help="only the rows whose names have this in them")
    parser.add_argument("--postgres", action="store_true", help="use the server of .ci/services")
    for part in ("--fill", "--measure", "--erase"):  # each in a process of its own
        parser.add_argument(part, nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        kind, location, count = options.fill
        asyncio.run({"runs": fill_runs, "memories": fill_memories}[kind](location, int(count)))
    elif options.measure:
        case, location, by = options.measure
        print(asyncio.run(measure(case, location, by == "another")))
    elif options.erase:
        case, location = options.erase
        asyncio.run(erase(case, location))
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare(options, Path(folder))


async def erase(case: str, location: str) -> None:
    await CASES[case](location)


if __name__ == "__main__":
    main()
