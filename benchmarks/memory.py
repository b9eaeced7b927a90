"""Memory's speed and quality: python benchmarks/memory.py [recall] [run] [quality] [--corpus FILE]

Memories and queries are made of real English sentences, drawn at random from the docstrings of
Python's standard library, or from a text file of your own. `quality` needs the `embed` extra.
"""

import argparse
import ast
import asyncio
import itertools
import json
import os
import random
import re
import statistics
import sysconfig
import tempfile
import time
from pathlib import Path

from crewrt import Agent, Crew, Memory, Task
from crewrt.testing import ScriptedLLM

TASKS = [
    "Research {topic} Find the most important recent developments, and say why each one matters to the reader.",
    "Analyse the findings on {topic} Compare the options, list the risks, and recommend one course of action.",
    "Write a clear report about {topic} Use short sections, cite the evidence, and end with the next steps.",
]


def sentences(corpus: Path | None) -> list[str]:
    if corpus:
        text = corpus.read_text(errors="replace")
    else:
        library = Path(sysconfig.get_path("stdlib"))
        files = [*library.glob("*.py"), *(file for file in library.glob("*/*.py") if "test" not in file.parent.name)]
        kinds = ast.Module | ast.ClassDef | ast.FunctionDef
        nodes = (node for file in sorted(files) for node in ast.walk(ast.parse(file.read_bytes())))
        text = " ".join(ast.get_docstring(node) or "" for node in nodes if isinstance(node, kinds))
    return sorted({one for one in re.split(r"(?<=\.) ", " ".join(text.split())) if 40 < len(one) < 250})


def summary(seconds: list[float]) -> str:
    return (
        f"median {statistics.median(seconds) * 1e3:.2f} ms, p95 {statistics.quantiles(seconds, n=20)[-1] * 1e3:.2f} ms"
    )


async def fill(memory: Memory, texts: list[str]) -> None:
    for start in range(0, len(texts), 200):
        await asyncio.gather(*map(memory.aremember, texts[start : start + 200]))


async def recall(pool: list[str], count: int = 100_000) -> None:
    chance = random.Random(1)

    def task(length: int) -> str:
        return chance.choice(TASKS).format(topic=" ".join(chance.sample(pool, length)))

    # Like a crew's memories, each repeats the wording of one of a few tasks.
    texts = [f"{task(1)} {' '.join(chance.sample(pool, chance.randint(2, 6)))}" for _ in range(count)]
    memory = Memory(storage="large.db")
    began = time.perf_counter()
    await fill(memory, texts)
    print(
        f"{count:,} memories of {statistics.mean(map(len, texts)):.0f} characters in one scope: "
        f"saved in {time.perf_counter() - began:.0f} s, {os.path.getsize('large.db') / 1e6:.0f} MB"
    )
    kinds = {
        "three words": lambda: " ".join(chance.choice(pool).split()[:3]),
        "one sentence": lambda: chance.choice(pool),
        "a task of about 60 words": lambda: task(3),
        "a task of about 400 words": lambda: task(30),
    }
    for kind, query in kinds.items():
        times = []
        for text in [query() for _ in range(200)]:
            began = time.perf_counter()
            await memory.arecall(text, limit=5)
            times.append(time.perf_counter() - began)
        print(f"  recall, {kind}: {summary(times)}")
    # Being quick must not mean overlooking the old: ask for memories of every age by two of their sentences.
    targets = chance.sample(texts, 200)
    found = 0
    for text in targets:
        query = chance.choice(TASKS).format(topic=" ".join(text.split(". ")[-2:]))
        found += text in [match.content for match in await memory.arecall(query, limit=5)]
    print(f"  a task that quotes the end of a memory finds it in the top 5: {found / len(targets):.0%}")
    began = time.perf_counter()
    await memory.aforget(record_ids=[(await memory.arecall(texts[0]))[0].record.id])
    print(f"  forget, with the rewrite of the file: {time.perf_counter() - began:.1f} s")


async def run(pool: list[str], rounds: int = 1000) -> None:

    chance = random.Random(2)

    def crew(memory: bool) -> Crew:
        replies = [" ".join(chance.sample(pool, 6)) for _ in range(3 * rounds)]
        agent = Agent(role="Analyst", goal="Inform", backstory="Careful", llm=ScriptedLLM(replies))
        tasks = [Task(description=text, expected_output="A few paragraphs", agent=agent) for text in TASKS]
        return Crew(tasks=tasks, memory=memory, store="runs.db")

    crews = {"off": crew(False), "on": crew(True)}
    times: dict[str, list[float]] = {"off": [], "on": []}
    for _, name in itertools.product(range(rounds), crews):
        inputs = {"topic": chance.choice(pool)}
        began = time.perf_counter()
        await crews[name].akickoff(inputs)
        times[name].append(time.perf_counter() - began)
    print("A three-task run on an instant model, alternating memory off and on:")
    for label, part in ("first 100", slice(100)), (f"all {rounds:,}", slice(None)), ("last 100", slice(-100, None)):
        off, on = (statistics.median(times[name][part]) * 1e3 for name in crews)
        print(f"  {label} runs: median {off:.2f} ms off, {on:.2f} ms on, {on - off:.2f} ms more")


async def quality(pool: list[str], others: int = 2000) -> None:
    labelled = json.loads(Path(__file__).with_name("memory_questions.json").read_bytes())["memories"]
    texts = [row[0] for row in labelled] + random.Random(3).sample(pool, others)
    random.Random(4).shuffle(texts)
    await fill(Memory(storage="quality.db"), texts)
    print(f"recall@5 on {2 * len(labelled)} model-labelled questions, among {len(texts):,} memories:")
    for label, embedder in ("full-text", None), ("hybrid", "local"):
        memory = Memory(storage="quality.db", embedder=embedder)
        same, other = [
            statistics.mean(
                [row[0] in [match.content for match in await memory.arecall(row[column], limit=5)] for row in labelled]
            )
            for column in (1, 2)
        ]
        print(f"  {label}: {(same + other) / 2:.2f} (shared words {same:.2f}, paraphrases {other:.2f})")


if __name__ == "__main__":
    parts = {"recall": recall, "run": run, "quality": quality}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="|".join(parts))
    parser.add_argument("--corpus", type=Path)
    options = parser.parse_args()
    pool = sentences(options.corpus)
    home = os.getcwd()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        for part in options.parts:
            asyncio.run(parts[part](pool))
        os.chdir(home)
