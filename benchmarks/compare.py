"""Run the same three-task crew in crewrt and in other agent frameworks, and print a Markdown table.

    python benchmarks/compare.py
    python benchmarks/compare.py -f crewrt agno floor -w series -r 3
    python benchmarks/compare.py -f crewrt -w tools --profile

Needs Python with pip (or uv) on Linux or macOS. Every sample is a new process in an empty folder, and
the frameworks take turns. Only ratios within one table mean anything.
"""

import argparse
import json
import os
import platform
import pstats
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from peers.environments import CACHE, CREWRT, install, variables, versions
from peers.job import STEPS, Job, lookup
from server import Behaviour, Server, Stats, answer, serve

WORKER = Path(__file__).resolve().parent / "peers" / "worker.py"


@dataclass(frozen=True)
class Framework:
    module: str
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class Workload:
    title: str
    figure: str  # which of the worker's figures counts
    model: dict[str, Any] = field(default_factory=dict)  # a Behaviour's fields
    seconds: float = 0  # of runs in series
    at_once: int = 0
    stream: bool = False
    effects: bool = False


FRAMEWORKS = {
    "crewrt": Framework("with_crew", CREWRT),
    "crewrt-memory": Framework("with_crew", CREWRT),
    "agno": Framework("with_agno", ("agno", "openai")),
    "agno-aiohttp": Framework("with_agno", ("agno", "openai[aiohttp]")),
    "agno-sqlite": Framework("with_agno", ("agno[sqlite]", "openai")),
    "openai-agents": Framework("with_openai_agents", ("openai-agents",)),
    "langgraph": Framework("with_langgraph", ("langgraph", "langchain", "langchain-openai")),
    "langgraph-sqlite": Framework(
        "with_langgraph", ("langgraph", "langgraph-checkpoint-sqlite", "langchain", "langchain-openai")
    ),
    "pydantic-ai": Framework("with_pydantic_ai", ("pydantic-ai-slim[openai]",)),
    "crewai": Framework("with_crew", ("crewai",)),
    "floor": Framework("with_floor", ("httpx", "httpx-aiohttp")),
}
OURS = ("crewrt", "crewrt-memory")
WORKLOADS = {
    "series": Workload("Runs in series, instant model (ms per run)", "wall_ms", seconds=0.7),
    "tools": Workload("The same, 3 idempotent sync tool calls per task", "wall_ms", {"tool_rounds": 3}, seconds=0.7),
    "effects": Workload("The same, with tools that are not", "wall_ms", {"tool_rounds": 3}, seconds=0.7, effects=True),
    "concurrent": Workload("500 runs at once, 200 ms model (CPU ms per run)", "cpu_ms", {"latency": 0.2}, at_once=500),
    "stream": Workload("Streaming 6,000 chunks (ms per run)", "wall_ms", {"chunks": 2000}, seconds=0.7, stream=True),
    "start": Workload("Import to first result (s)", "first_s"),
    "in-flight": Workload("10,000 runs in flight (peak RSS, MB)", "peak_mb", {"hold": 10_000}, at_once=10_000),
}
ROUNDS = 5
ALLOWANCE = 25  # seconds after which a framework sits out a workload's remaining rounds, unless --rounds is given
PROMPT = "Characters added to the user's prompts, per run"

Samples = dict[str, dict[str, list[float]]]  # by row, then by framework


class Failed(Exception):
    """A sample crashed, or did not do the work."""


def take_sample(
    server: Server, name: str, folder: Path, workload: Workload, profile: str | None = None, under: Sequence[str] = ()
) -> tuple[float, Stats]:
    model = Behaviour(**workload.model)
    job = Job(
        server.url(**workload.model), bool(model.tool_rounds), workload.stream, workload.at_once, workload.effects, name
    )
    # Not under /tmp, which may be in memory and would flatter the frameworks that write to disk.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        first = 0 if model.hold else 1  # a run on its own would be held, waiting for the rest
        order = json.dumps([scratch, FRAMEWORKS[name].module, job, workload.seconds, first, profile])
        command = [*under, str(folder / "bin" / "python"), str(WORKER), order]
        done = subprocess.run(command, env=variables(scratch), stdin=subprocess.DEVNULL, capture_output=not under)
        stats = server.stats()
        if done.returncode or not Path(scratch, "report.json").exists():
            raise Failed(f"exit status {done.returncode}\n{(done.stderr or b'').decode()[-3000:]}")
        report = json.loads(Path(scratch, "report.json").read_text())
    check(report["results"], stats, job, model)
    return report["figures"][workload.figure], stats


def right_outputs(topic: str, model: Behaviour) -> list[str]:
    facts = "".join(lookup(f"k{turn}") for turn in range(model.tool_rounds))
    outputs: list[str] = []
    for step in STEPS:
        outputs.append(answer(step.prompt(topic, outputs) + facts, model.chunks))
    return outputs


def check(results: dict[str, tuple[list[str], str]], stats: Stats, job: Job, model: Behaviour) -> None:
    for topic, (outputs, shown) in results.items():
        if outputs != (right := right_outputs(topic, model)):
            raise Failed(f"run {topic} gave {[text[:40] for text in outputs]}, not {[text[:40] for text in right]}")
        if job.stream and shown != "".join(right):
            raise Failed(f"what run {topic} streamed ({len(shown)} characters) is not its outputs")
    if stats.requests != (wanted := len(results) * len(STEPS) * (model.tool_rounds + 1)):
        raise Failed(f"{len(results)} runs made {stats.requests} requests, not {wanted}")
    if stats.most_waiting < model.hold:
        raise Failed(f"only {stats.most_waiting} of {model.hold} requests were at the server at once")


def added_characters(requests: list[Any]) -> int:
    """The message text of one run's requests, less the user's own words and the earlier outputs."""
    sent = "".join(message["content"] for request in requests for message in request["messages"])
    topic = re.findall(r"\[#\d+\]", sent)[0]
    outputs = right_outputs(topic, Behaviour())
    own = "".join("".join([*step, *outputs[:place]]) for place, step in enumerate(STEPS))
    return len(sent) - len(own.format(topic=topic))


def measure(server: Server, folders: dict[str, Path], workloads: list[str], rounds: int | None) -> tuple[Samples, int]:
    """The samples, and how many frameworks failed a workload."""
    samples: Samples = defaultdict(lambda: defaultdict(list))
    failures = 0
    for key in workloads:
        workload = WORKLOADS[key]
        names = [name for name in folders if key != "in-flight" or name in (*OURS, "floor")]
        row = samples[workload.title]
        spent = dict.fromkeys(names, 0.0)
        for number in range(rounds or (1 if key == "in-flight" else ROUNDS)):
            names = [name for name in names if rounds or spent[name] < ALLOWANCE]
            for name in names[:: -1 if number % 2 else 1]:
                began = time.monotonic()
                try:
                    figure, stats = take_sample(server, name, folders[name], workload)
                except Failed as error:
                    print(f"{key}: {name} FAILED: {error}", file=sys.stderr)
                    failures += 1
                    names.remove(name)
                    row[name] = []
                    continue
                spent[name] += time.monotonic() - began
                row[name].append(figure)
                if key == "series":
                    samples[PROMPT][name] = [added_characters(stats.latest)]
                cost = (
                    f"{stats.requests} requests, {stats.cpu_seconds * 1e6 / stats.requests:.0f} µs each in the server"
                )
                print(f"{key} {number + 1}: {name} {rounded(figure)} ({cost})", file=sys.stderr)
    if PROMPT in samples:
        samples[PROMPT] = samples.pop(PROMPT)  # the last row
    return samples, failures


def rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 or figure == int(figure) else f"{figure:#.3g}"


def print_table(head: list[str], rows: Iterable[list[str]]) -> None:
    for cells in [head, ["---", *["---:"] * (len(head) - 1)], *rows]:
        print("|", " | ".join(cells), "|")
    print()


def print_figures(samples: Samples, names: list[str]) -> None:
    def cell(values: list[float] | None) -> str:
        if not values:
            return "" if values is None else "failed"
        spread = (max(values) - min(values)) / 2 / median(values) if len(values) > 1 else None
        return rounded(median(values)) + ("" if spread is None else f" ±{spread:.0%}")

    def ratios(row: dict[str, list[float]], peer: str) -> str:
        return " / ".join(
            f"{median(row[peer]) / median(row[name]):.2f}x" if row.get(name) and row.get(peer) else "-" for name in ours
        )

    print("Medians, ± half the range where there was more than one round. Lower is better.\n")
    print_table(["Workload", *names], ([title, *(cell(row.get(n)) for n in names)] for title, row in samples.items()))
    ours = [name for name in names if name in OURS]
    peers = [name for name in names if name not in (*OURS, "floor")]
    if ours and peers:
        print(f"Each peer's median over that of {' / '.join(ours)}. Above 1, crewrt is ahead.\n")
        rows = {title: row for title, row in samples.items() if row.keys() & peers}
        print_table(["Workload", *peers], ([title, *(ratios(row, p) for p in peers)] for title, row in rows.items()))


def print_setup(folders: dict[str, Path]) -> None:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    print(f"{os.cpu_count()} cores of {models[0] if models else platform.machine()}, {memory:.0f} GiB,", end=" ")
    print(f"{platform.system()}, {platform.python_implementation()} {platform.python_version()}.\n")
    for name, folder in folders.items():
        installed = versions(folder)
        asked = [requirement.partition("[")[0] for requirement in FRAMEWORKS[name].requirements]
        shown = dict.fromkeys(package for package in ("crewrt", *asked, "openai", "aiohttp") if package in installed)
        print(f"- {name}:", ", ".join(f"{package} {installed[package]}" for package in shown))


def profile(server: Server, name: str, folder: Path, key: str, command: str) -> None:
    if command:
        take_sample(server, name, folder, WORKLOADS[key], under=shlex.split(command))
        return
    path = str(CACHE / f"{name}-{key}.prof")
    _, stats = take_sample(server, name, folder, WORKLOADS[key], profile=path)
    pstats.Stats(path).strip_dirs().sort_stats("cumulative").print_stats(40).sort_stats("tottime").print_stats(40)
    print(f"{name}, {key}: {stats.requests} requests. The profile, of the main thread, is in {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag, option, choices in ("-f", "--frameworks", FRAMEWORKS), ("-w", "--workloads", WORKLOADS):
        parser.add_argument(
            flag, option, nargs="+", choices=choices, default=[*choices], metavar="NAME", help=", ".join(choices)
        )
    parser.add_argument(
        "-r", "--rounds", type=int, help=f"default: {ROUNDS}, or as many as start within {ALLOWANCE} s; 1 for in-flight"
    )
    parser.add_argument(
        "--profile",
        nargs="?",
        const="",
        metavar="COMMAND",
        help="profile one framework on one workload, with cProfile or under a command like 'py-spy record -o a.svg --'",
    )
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.profile is not None and len(options.frameworks + options.workloads) != 2:
        parser.error("--profile takes one framework and one workload, as in: -f crewrt -w series --profile")
    folders = {name: install(FRAMEWORKS[name].requirements) for name in options.frameworks}
    with serve() as server:
        if options.profile is not None:
            [(name, folder)] = folders.items()
            return profile(server, name, folder, options.workloads[0], options.profile)
        samples, failures = measure(server, folders, options.workloads, options.rounds)
    print_figures(samples, list(folders))
    print_setup(folders)
    if failures:
        sys.exit(f"{failures} failed. The causes are above the table.")


if __name__ == "__main__":
    main()
