"""Time durable steps in crewrt, LangGraph and DBOS, each on SQLite, and print a Markdown table.

    python benchmarks/flows.py
    python benchmarks/flows.py -f crewrt dbos -w row -r 3

Every sample is a new process in an empty folder, and the frameworks take turns.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from compare import print_table, rounded
from peers.environments import CACHE, CREWRT, install, variables, versions

LANGGRAPH = ("langgraph", "langgraph-checkpoint-sqlite")


class Framework(NamedTuple):
    package: str
    variant: str
    requirements: tuple[str, ...]


class Workload(NamedTuple):
    title: str
    kind: str
    steps: int


FRAMEWORKS = {
    "crewrt": Framework("crewrt", "default", CREWRT),
    "crewrt-sync": Framework("crewrt", "sync", CREWRT),
    "crewrt-idempotent": Framework("crewrt", "idempotent", CREWRT),
    "crewrt-class": Framework("crewrt", "class", CREWRT),
    "langgraph": Framework("langgraph", "functions", LANGGRAPH),
    "langgraph-graph": Framework("langgraph", "graph", LANGGRAPH),
    "dbos": Framework("dbos", "default", ("dbos",)),
}
WORKLOADS = {
    "row": Workload("200 steps in a row (µs a step)", "row", 200),
    "long": Workload("20,000 steps in a row (µs a step)", "row", 20_000),
    "fan-out": Workload("200 steps at once (µs a step)", "fan-out", 200),
    "resume": Workload("Resuming after 2,000 steps (ms)", "resume", 2001),
}


def take_sample(framework: Framework, workload: Workload) -> float:
    script = Path(__file__).resolve().parent / "peers" / f"flow_{framework.package}.py"
    command = [str(install(framework.requirements) / "bin" / "python"), str(script), framework.variant]
    # Not under /tmp, which may be in memory.
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        settings = variables(folder) | {"CREWRT_STORE": f"{folder}/runs.db"}

        def launch(kind: str) -> subprocess.Popen[bytes]:
            arguments = [*command, kind, str(workload.steps)]
            return subprocess.Popen(arguments, cwd=folder, env=settings, stdout=subprocess.PIPE)

        if workload.kind == "resume":
            with launch("crash") as doomed:
                doomed.stdout.readline()
                with suppress(subprocess.TimeoutExpired):
                    doomed.wait(2)  # for writes that a framework makes in the background
                doomed.kill()
        sample = json.loads(launch(workload.kind).communicate()[0].splitlines()[-1])
    wanted = (workload.steps * (workload.steps - 1), 1 if workload.kind == "resume" else workload.steps)
    if (sample["result"], sample["calls"]) != wanted:
        sys.exit(f"{framework} gave {sample}, where the result and the calls should be {wanted}.")
    return sample["seconds"] * (1e3 if workload.kind == "resume" else 1e6 / workload.steps)


def takes_part(name: str, workload: str) -> bool:
    """A class has no fan-out of its own. The long run shows only whether crewrt's cost is flat."""
    return name.startswith("crewrt") if workload == "long" else (name, workload) != ("crewrt-class", "fan-out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-f", "--frameworks", nargs="+", choices=FRAMEWORKS, default=[*FRAMEWORKS])
    parser.add_argument("-w", "--workloads", nargs="+", choices=WORKLOADS, default=[*WORKLOADS])
    parser.add_argument("-r", "--rounds", type=int, default=5, help="The long run has one.")
    options = parser.parse_args()
    rows = []
    for key in options.workloads:
        samples = defaultdict(list)
        for _ in range(1 if key == "long" else options.rounds):
            for name in options.frameworks:
                if takes_part(name, key):
                    samples[name].append(take_sample(FRAMEWORKS[name], WORKLOADS[key]))
        medians = [rounded(median(samples[name])) if samples[name] else "" for name in options.frameworks]
        rows.append([WORKLOADS[key].title, *medians])
        print(*rows[-1], file=sys.stderr)
    print_table(["Workload", *options.frameworks], rows)
    for package, requirements in {FRAMEWORKS[name][::2] for name in options.frameworks}:
        print(f"- {package} {versions(install(requirements))[package]}")


if __name__ == "__main__":
    main()
