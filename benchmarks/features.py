"""Time each feature at one size and at ten times that, on the default store, and print a Markdown table.

    python benchmarks/features.py [NAME...]

The model answers at once and in process, so all the time is crewrt's own. compare.py covers HTTP.
"""

import asyncio
import inspect
import json
import os
import sys
import tempfile
import time
import tracemalloc
from collections.abc import AsyncIterator, Callable
from statistics import median
from typing import Any

import httpx
from pydantic import BaseModel

from crewrt import LLM, Agent, BaseLLM, Budget, Crew, Reply, Task, TextFile, UsageMetrics
from crewrt.llm import Request
from crewrt.testing import ScriptedLLM, recorded, tool_calls

ROUNDS = 5
USAGE = UsageMetrics(prompt_tokens=10, completion_tokens=90, total_tokens=100)  # too few to pass for a cut prompt
FEATURES: list[tuple[str, int, Callable[[int], Callable[[], Any]]]] = []


class Instant(BaseLLM):
    model: str = "openai/gpt-4o-mini"
    text: str = "A short answer. " * 8
    chunks: int = 0
    calls: list[Any] = []  # noqa: RUF012

    async def generate(self, request: Request) -> Reply:
        if self.calls and request.tools and request.messages[-1]["role"] != "tool":
            return tool_calls(*self.calls)
        for _ in range(self.chunks // 100 if request.on_delta else 0):
            await request.on_delta(["word "] * 100)
        return Reply("word " * self.chunks or self.text, usage=USAGE)


class Row(BaseModel):
    name: str
    size: int


class Table(BaseModel):
    rows: list[Row]


def crew(tasks: int = 3, llm: Instant | None = None, task: dict[str, Any] | None = None, **options: Any) -> Crew:
    agent = Agent(role="Worker", goal="Help", backstory="Careful.", llm=llm or Instant())
    steps = [Task(description=f"Step {n}.", expected_output="Text", agent=agent, **task or {}) for n in range(tasks)]
    return Crew(tasks=steps, **options)


def feature(title: str, size: int) -> Callable[[Any], None]:
    """Register a function that sets up at a size, and returns what to time."""
    return lambda setup: FEATURES.append((title, size, setup))


def repeat(n: int, build: Callable[[], Crew]) -> Callable[[], Any]:
    async def runs() -> None:
        for _ in range(n):
            await build().akickoff()

    return runs


def runs_of(title: str, make: Callable[[], Crew]) -> None:
    def setup(n: int) -> Callable[[], Any]:
        shared = make()
        return repeat(n, lambda: shared)

    feature(f"Three-task runs: {title}", 20)(setup)


async def heard(source: Any, event: Any) -> None:
    pass


def lookup(key: int) -> int:
    """Look a key up."""
    return key


runs_of("awaited", crew)
feature("Three-task runs: blocking", 20)(lambda n: lambda shared=crew(): [shared.kickoff() for _ in range(n)])  # noqa: B008
feature("Three-task runs: a new crew for each", 20)(lambda n: repeat(n, crew))
feature("Three-task runs: as a batch", 200)(lambda n: lambda: crew().kickoff_for_each([{"n": i} for i in range(n)]))
runs_of("a sync guardrail on each task", lambda: crew(task={"guardrail": lambda output: (True, output.raw)}))
runs_of("a judge on each task", lambda: crew(llm=Instant(text='{"valid": true}'), task={"guardrail": "Be kind"}))
runs_of("typed output", lambda: crew(llm=Instant(text='{"name": "a", "size": 1}'), task={"output_pydantic": Row}))
runs_of("an async listener to everything", lambda: crew(listeners=[heard]))
runs_of("a sync listener to everything", lambda: crew(listeners=[lambda source, event: None]))
runs_of("a budget in dollars", lambda: crew(budget=Budget(usd=1)))
runs_of(
    "a manager who delegates each task",
    lambda: crew(
        process="hierarchical",
        manager_llm=Instant(calls=[("delegate_work_to_coworker", {"task": "Do it.", "coworker": "Worker"})]),
    ),
)
feature("Tasks in a row, default context", 100)(lambda n: crew(n).akickoff)
feature("Tasks in a row, no context", 100)(lambda n: crew(n, task={"context": []}).akickoff)
feature("Async tasks", 100)(lambda n: crew(n, task={"async_execution": True}).akickoff)
feature("Kilobytes in each of three outputs", 500)(lambda n: crew(llm=Instant(text="é word " * 125 * n)).akickoff)


@feature("Sync tool calls in one reply", 100)
def _(n: int) -> Callable[[], Any]:
    return crew(1, Instant(calls=[("lookup", {"key": key}) for key in range(n)]), {"tools": [lookup]}).akickoff


@feature("Rows of typed output, amid prose, with a guardrail", 10_000)
def _(n: int) -> Callable[[], Any]:
    text = f"Here it is: {Table(rows=[Row(name=f'row {i}', size=i) for i in range(n)]).model_dump_json()}"
    return crew(1, Instant(text=text), {"output_pydantic": Table, "guardrail": lambda o: (True, o)}).akickoff


@feature("Kilobytes in an input file", 2000)
def _(n: int) -> Callable[[], Any]:
    return lambda: crew().kickoff(input_files={"notes": TextFile(b"some text\n" * 100 * n)})


@feature("Chunks, `async for`", 20_000)
def _(n: int) -> Callable[[], Any]:
    async def read() -> None:
        async for _ in crew(1, Instant(chunks=n)).astream():
            pass

    return read


feature("Chunks, `for`", 20_000)(lambda n: lambda: sum(1 for _ in crew(1, Instant(chunks=n)).astream()))


def decoding(model: str, api: str, opening: list[Any], word: Any, ending: Any) -> None:
    def setup(n: int) -> Callable[[], Any]:
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in (*opening, *[word] * n, ending)).encode()
        reads = [body[start : start + 2**14] for start in range(0, len(body), 2**14)]

        async def arriving() -> AsyncIterator[bytes]:
            for read in reads:
                yield read

        client = httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(200, content=arriving())))
        llm = LLM(model, api=api, api_key="unused", client=client)

        async def decode() -> None:
            assert (await llm.acomplete("?", stream=True)).text == "word " * n

        return decode

    feature(f"Stream events decoded: {api}", 6000)(setup)


WORD = {"parts": [{"text": "word "}]}
decoding(
    "openai/m",
    "chat",
    [],
    {"choices": [{"delta": {"content": "word "}}]},
    {"choices": [{"delta": {}, "finish_reason": "stop"}]},
)
decoding(
    "openai/m",
    "responses",
    [{"type": "response.output_item.added", "output_index": 0, "item": {"type": "message", "content": []}}],
    {"type": "response.output_text.delta", "output_index": 0, "delta": "word "},
    {"type": "response.completed", "response": {"status": "completed", "output": []}},
)
decoding(
    "anthropic/m",
    "anthropic",
    [{"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}],
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "word "}},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
)
decoding("gemini/m", "gemini", [], {"candidates": [{"content": WORD}]}, {"candidates": [{"finishReason": "STOP"}]})


@feature("Finished tasks to resume", 100)
def _(n: int) -> Callable[[], Any]:
    long = crew(n)
    run_id = long.kickoff().run_id
    return lambda: long.kickoff(from_checkpoint=run_id)


@feature("Tasks reused by a replay", 100)
def _(n: int) -> Callable[[], Any]:
    long = crew(n)
    run_id = long.kickoff().run_id
    return lambda: long.replay(f"task-{n}", run_id=run_id)


def played(work: Callable[[], Any]) -> Callable[[], Any]:
    """The warm-up records the tape, and each later round reads and plays it."""
    tape = f"{os.environ['CREWRT_STORE']}.{os.urandom(4).hex()}.json"

    def play() -> None:
        with recorded(tape):
            work()

    return play


@feature("Calls played from a tape, one for each row of a batch", 100)
def _(n: int) -> Callable[[], Any]:
    rows = Crew(tasks=[Task(description="Row {n}.", agent=Agent(role="Worker", llm=Instant()))])
    return played(lambda: rows.kickoff_for_each([{"n": number} for number in range(n)]))


@feature("Calls played from a tape, in one conversation", 100)
def _(n: int) -> Callable[[], Any]:
    llm = ScriptedLLM([*(tool_calls(("lookup", {"key": key})) for key in range(n - 1)), "Done."])
    agent = Agent(role="Worker", llm=llm, tools=[lookup], max_iter=n)
    return played(lambda: agent.kickoff("Look them up."))


def measure(work: Callable[[], Any], runner: asyncio.Runner) -> str:
    """The median time after a warm-up, and the peak of Python's own allocations in one more round."""

    def once() -> float:
        start = time.perf_counter()
        runner.run(work()) if inspect.iscoroutinefunction(work) else work()
        return time.perf_counter() - start

    seconds = median([once() for _ in range(ROUNDS + 1)][1:])
    tracemalloc.start()
    once()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds * 1e3:,.1f} | {peak / 1e6:.1f}"


def main() -> None:
    print("| What | N | ms | MB | ms at 10 N | MB at 10 N |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, asyncio.Runner() as runner:
        for number, (title, size, setup) in enumerate(FEATURES):
            if not sys.argv[1:] or any(word.lower() in title.lower() for word in sys.argv[1:]):
                os.environ["CREWRT_STORE"] = f"{folder}/{number}.db"
                small, large = (measure(setup(n), runner) for n in (size, 10 * size))
                print(f"| {title} | {size:,} | {small} | {large} |", flush=True)


if __name__ == "__main__":
    main()
