"""How long the `crewrt` command takes, as whole processes, beside the least that each could take.

python benchmarks/cli.py [--rounds 7] [--runs 100000]
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from server import serve

from crewrt.store import RunRecord, open_store

ROWS = 2000
LIBRARY = """
import sys
from crewrt.project import load
crew = load(sys.argv[1]).crew
print(crew.kickoff_for_each([{"topic": f"t{n}"} for n in range(int(sys.argv[2]))])[-1].raw)
"""


def write_crew(path: Path, tasks: int) -> None:
    task = {"description": "Write about {topic}.", "agent": "writer", "context": []}
    named = {f"t{number}": task for number in range(tasks)}
    path.write_text(json.dumps({"llm": "openai/gpt-4o-mini", "agents": {"writer": {"role": "Writer"}}, "tasks": named}))


async def copy_run(path: Path, run_id: str, times: int) -> None:
    store = open_store(path)
    record, entries = await store.read(run_id)

    async def copy(number: int) -> None:
        claim = await store.claim(RunRecord(f"copy-{number}", *record[1:3], "running", *record[4:]), entries)
        await store.write(claim, [], "completed")

    for start in range(0, times, 1000):
        await asyncio.gather(*map(copy, range(start, min(start + 1000, times))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--runs", type=int, default=100_000, help="in the store that `runs` and `show` read")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, serve() as server:
        folder = Path(name)
        # An installed package has its bytecode, which a checkout may lack.
        environment = {**os.environ, "OPENAI_BASE_URL": server.url(), "OPENAI_API_KEY": "unused"}
        environment |= {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
        environment["CREWRT_STORE"] = str(folder / "runs.db")

        def seconds(arguments: list[str]) -> float:
            (folder / "out.jsonl").unlink(missing_ok=True)
            start = time.perf_counter()
            subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True)
            return time.perf_counter() - start

        def crewrt(line: str) -> list[str]:
            return ["-m", "crewrt", *line.split()]

        write_crew(folder / "3.yaml", 3)
        write_crew(folder / "1000.yaml", 1000)
        (folder / "rows.csv").write_text("\n".join(["topic", *(f"t{number}" for number in range(ROWS))]))
        seconds(crewrt("run 3.yaml -i topic=t --run-id first --store large.db"))
        asyncio.run(copy_run(folder / "large.db", "first", options.runs - 1))
        cases = {
            "python alone": ["-c", "pass"],
            "--help": crewrt("--help"),
            f"runs, of {options.runs:,}": crewrt("runs --store large.db"),
            "runs --status failed (none match)": crewrt("runs --status failed --store large.db"),
            f"show, of {options.runs:,}": crewrt("show first --store large.db"),
            "3 tasks: library": ["-c", LIBRARY, "3.yaml", "1"],
            "3 tasks: run": crewrt("run 3.yaml -i topic=t"),
            "3 tasks: run --json": crewrt("run 3.yaml -i topic=t --json"),
            "1,000 tasks: library": ["-c", LIBRARY, "1000.yaml", "1"],
            "1,000 tasks: run": crewrt("run 1000.yaml -i topic=t"),
            f"{ROWS:,} rows: library": ["-c", LIBRARY, "3.yaml", str(ROWS)],
            f"{ROWS:,} rows: run --batch": crewrt("run 3.yaml --batch rows.csv --out out.jsonl --fresh"),
        }
        rounds = [[seconds(arguments) for arguments in cases.values()] for _ in range(options.rounds + 1)]
    for case, times in zip(cases, zip(*rounds[1:], strict=True), strict=True):  # the first round compiles
        print(f"{case:36} median {statistics.median(times):6.2f} s   best {min(times):6.2f} s")


if __name__ == "__main__":
    main()
