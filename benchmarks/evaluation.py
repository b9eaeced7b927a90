"""What an evaluation adds to a batch of the same rows, in whole processes' CPU time, on a server that answers at once.

python benchmarks/evaluation.py [--cases 100 1000 10000] [--rounds 3]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from server import serve

CREW = {
    "name": "writer",
    "llm": "openai/gpt-4o-mini",
    "agents": {"writer": {"role": "Writer"}},
    "tasks": {"write": {"description": "Write about {topic}.", "agent": "writer"}},
}
LIBRARY = """
from crewrt.evaluation import evaluate
from crewrt.project import load
assert evaluate(load("crew.yaml").crew, "cases.csv", fresh=True).pass_rate == 1
"""
EVAL = ["-m", "crewrt", "eval", "crew.yaml", "--cases", "cases.csv", "--quiet", "--min-pass", "1"]
COMMANDS = {
    "run --batch": ["-m", "crewrt", "run", "crew.yaml", "--batch", "cases.csv", "--out", "out.jsonl", "--quiet"],
    "eval": EVAL,
    "evaluate()": ["-c", LIBRARY],
    "eval again": [*EVAL, "--baseline", "last", "--json"],
    "again, --html": [*EVAL, "--html", "page.html"],
}


def _processor_time() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(cases: int, environment: dict[str, str]) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "crew.yaml").write_text(json.dumps(CREW))
        (folder / "cases.csv").write_text("topic,expected\n" + "".join(f"t{n},word\n" for n in range(cases)))
        for label, arguments in COMMANDS.items():
            began = _processor_time()
            command = [sys.executable, *arguments]
            subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
            seconds[label] = _processor_time() - began
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as bytecode, serve() as server:
        environment = {**os.environ, "OPENAI_BASE_URL": server.url(), "OPENAI_API_KEY": "unused"}
        # An installed package has its bytecode, which a checkout may lack.
        environment |= {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": "", "CREWRT_STORE": "runs.db"}
        measure(1, environment)
        print(f"{'cases':>7}" + "".join(f"{label:>15}" for label in COMMANDS))
        for cases in options.cases:
            rounds = [measure(cases, environment) for _ in range(options.rounds)]
            best = [min(each[label] for each in rounds) for label in COMMANDS]
            print(f"{cases:>7,}" + "".join(f"{seconds:>13.2f} s" for seconds in best), flush=True)


if __name__ == "__main__":
    main()
