"""How long a page of runs takes in a large store.

python benchmarks/finding.py [--runs 1000000]
.ci/services --run python benchmarks/finding.py --postgres

It records 2,000 real runs, prices them, and copies their rows with SQL over a year of start times.
"""

import argparse
import asyncio
import os
import random
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from crewrt import Agent, BaseLLM, Crew, Reply, Task, UsageMetrics
from crewrt.llm import Request
from crewrt.runs import find_runs, spending
from crewrt.store import open_store
from crewrt.store.database import Connection
from crewrt.store.sql import SqlStore

REAL = 2000
DAY = 86400
COPIES = [
    """INSERT INTO runs (number, id, crew, scope, status, created, updated, fence, indexed, cost, tokens) {override}
    SELECT number + {shift}, '{shift}-' || id, crew, scope || '-{shift}', status, created - {age}, updated - {age},
    fence, indexed, cost, tokens FROM runs WHERE number <= {real}""",
    "INSERT INTO entries SELECT run + {shift}, place, data, sequence FROM entries WHERE run <= {real}",
    """INSERT INTO metadata SELECT run + {shift}, pair, crew, created - {age}, name, label
    FROM metadata WHERE run <= {real}""",
    """INSERT INTO spending SELECT run + {shift}, period - {age} / 900, model, cost, tokens, requests, unpriced
    FROM spending WHERE run <= {real}""",
]


class Model(BaseLLM):
    async def generate(self, request: Request) -> Reply:
        if random.random() < 0.01:
            raise RuntimeError("down")
        tokens = int(random.lognormvariate(7, 1))
        return Reply("Done.", usage=UsageMetrics(prompt_tokens=tokens, total_tokens=tokens))


async def record(store: SqlStore) -> None:
    agents = [Agent(role="Clerk", goal="Help", backstory="Kind", llm=Model(f"openai/gpt-4o{m}")) for m in ("", "-mini")]
    for number in range(REAL):
        name = "rare" if number == 7 else f"crew-{number % 5}"
        crew = Crew(name=name, tasks=[Task(description="Help.", agent=random.choice(agents))], store=store)
        metadata = {"customer": f"c{number % 499}", "plan": ("free", "paid")[number % 2]}
        metadata |= {"shard": str(number % 5), "region": str(number % 5)}
        with suppress(RuntimeError):
            await crew.akickoff(memory_scope=f"user-{number % 50}", metadata=metadata)


def copy(connection: Connection, shift: int, age: int, override: str) -> None:
    for sql in COPIES:
        connection.execute(sql.format(shift=shift, age=age, real=REAL, override=override))


async def milliseconds(work: Callable[[], Awaitable[Any]], rounds: int) -> str:
    taken = []
    for _ in range(rounds):
        began = time.perf_counter()
        found = await work()
        taken.append((time.perf_counter() - began) * 1000)
    return f"{len(found)} | {statistics.median(taken):,.1f} | {max(taken):,.1f}"


async def measure(location: str, count: int, is_postgres: bool) -> None:
    store = open_store(location)
    assert isinstance(store, SqlStore)
    await record(store)
    await find_runs(store, limit=1)  # loads the price list
    began = time.perf_counter()
    await spending(store)
    print(f"Pricing runs for the first time: {REAL / (time.perf_counter() - began):,.0f} a second", flush=True)
    for shift in reversed(range(REAL, count, REAL)):
        await store.database.submit(copy, shift, 365 * DAY * shift // count, "OVERRIDING SYSTEM VALUE" * is_postgres)
    if is_postgres:  # as its autovacuum would have, by the time that a store is this large
        await store.database.submit(lambda c: c.execute("ANALYZE runs, metadata, spending, entries"))
    await store.sync()
    now = time.time()
    dearest = max(run.cost or 0 for run in await find_runs(store, limit=REAL))
    pages: dict[str, dict[str, Any]] = {
        "The newest": {},
        "300 days deep, by cursor": {"after": (await find_runs(store, until=now - 300 * DAY)).next},
        "A common target": {"target": "crew-1"},
        "A rare target": {"target": "rare"},
        "Failed": {"status": "failed"},
        "A status that none has": {"status": "paused"},
        "A scope, in a common target": {"memory_scope": "user-1", "target": "crew-1"},
        "A week, long ago": {"since": now - 207 * DAY, "until": now - 200 * DAY},
        "Common metadata": {"metadata": {"plan": "paid"}},
        "Common and rare metadata": {"metadata": {"plan": "paid", "customer": "c7"}},
        "Metadata that none has": {"metadata": {"customer": "nobody"}},
        "A common cost": {"min_cost": 0.001},
        "A rare cost": {"min_cost": dearest},
        "Target, metadata and cost": {"target": "crew-1", "metadata": {"plan": "paid"}, "min_cost": 0.005},
        "Failed, in a common target": {"target": "crew-1", "status": "failed"},
        "A common target and metadata, never together": {"target": "crew-1", "metadata": {"shard": 2}},
        "Two common metadata values, never together": {"metadata": {"shard": 2, "region": 3}},
    }
    print(f"| {count:,} runs | Rows | Median ms | Slowest ms |\n|---|---|---|---|")
    for name, filters in pages.items():
        print(f"| {name} | {await milliseconds(partial(find_runs, store, **filters), 9)} |", flush=True)
    sums: dict[str, dict[str, Any]] = {
        "Spending of a week, by day": {"since": now - 7 * DAY},
        "Spending of one customer, by model": {"by": "model", "metadata": {"customer": "c7"}},
        "All spending, by customer": {"by": "metadata.customer"},
    }
    for name, filters in sums.items():
        print(f"| {name} | {await milliseconds(partial(spending, store, **filters), 3)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="use the server of .ci/services")
    options = parser.parse_args()
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        location = os.environ["CREWRT_TEST_POSTGRES"] if options.postgres else f"{folder}/runs.db"
        asyncio.run(measure(location, options.runs, options.postgres))


if __name__ == "__main__":
    main()
