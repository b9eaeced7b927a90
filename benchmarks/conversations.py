"""Time a turn early and late in one conversation, on a model that answers at once.

python benchmarks/conversations.py
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from crewrt import Agent
from crewrt.messages import text_size
from crewrt.testing import ScriptedLLM

TURNS = 1000
QUESTION, ANSWER = "word " * 20, "word " * 80


async def measure(store: Path, conversation_id: str | None) -> None:
    llm = ScriptedLLM(ANSWER)
    agent = Agent(role="Clerk", llm=llm)
    took = []
    for number in range(TURNS):
        began = time.perf_counter()
        await agent.akickoff(f"{number} {QUESTION}", conversation_id=conversation_id, store=store)
        took.append((time.perf_counter() - began) * 1000)
    size = sum(file.stat().st_size for file in store.parent.glob(f"{store.name}*"))
    print("In a conversation" if conversation_id else "With no conversation")
    print(f"  median of turns 6 to 15: {statistics.median(took[5:15]):.2f} ms")
    print(f"  median of the last 100: {statistics.median(took[-100:]):.2f} ms")
    print(f"  summaries: {len(llm.requests) - TURNS}")
    print(f"  longest prompt: {max(text_size(request.messages) for request in llm.requests):,} characters")
    print(f"  store: {size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder, "plain.db"), None))
        asyncio.run(measure(Path(folder, "talk.db"), "c"))
