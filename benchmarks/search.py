"""Times the search tool on small and large inputs: python benchmarks/search.py"""

import random
import statistics
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from crewrt.tools import RagTool

SEARCHES = 30

chance = random.Random(1)
VOCABULARY = ["".join(chance.choices("abcdefghijklmnoprstuvw", k=chance.randint(3, 9))) for _ in range(30_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def words(count: int) -> str:
    return " ".join(chance.choices(VOCABULARY, cum_weights=ZIPF, k=count))


def prose(kilobytes: int) -> str:
    return "\n\n".join(words(143) for _ in range(kilobytes))


def measure(label: str, path: Path) -> None:
    began = time.perf_counter()
    tool = RagTool(path)
    tool.run(query=words(6))
    first = time.perf_counter() - began
    times = []
    for _ in range(SEARCHES):
        query, began = words(6), time.perf_counter()
        tool.run(query=query)
        times.append(time.perf_counter() - began)
    print(f"| {label} | {first:.3f} s | {statistics.median(times) * 1e3:.1f} ms |", flush=True)


def main(folder: Path) -> None:
    RagTool("Load the modules.").run(query="modules")
    print("| Source | Reading, indexing and the first search | Later searches, median |\n|---|--:|--:|")
    for label, kilobytes in ("10 KB", 10), ("1 MB", 1000), ("20 MB", 20_000):
        (folder / "a.txt").write_text(prose(kilobytes))
        measure(f"Text, {label}", folder / "a.txt")
    for rows in 1000, 100_000:
        (folder / "a.csv").write_text("id,name,notes\n" + "".join(f"{n},{words(2)},{words(10)}\n" for n in range(rows)))
        measure(f"CSV, {rows:,} rows", folder / "a.csv")
    for count in 100, 5000:
        (many := folder / str(count)).mkdir()
        for n in range(count):
            (many / f"{n}.md").write_text(prose(3))
        measure(f"A folder, {count:,} files of 3 KB", many)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
