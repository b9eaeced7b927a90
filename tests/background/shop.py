"""A flow for other processes to work on. Each effect and model call adds a line to calls.log."""

import asyncio
import os
import re
import sys
from pathlib import Path

from crewrt import Agent, Crew, Runner, Task
from crewrt.flow import flow, step
from crewrt.testing import ScriptedLLM, prompt_of, tool_call
from crewrt.tools import idempotency_key, tool


def note(order, what, key="-"):
    with open("calls.log", "a") as log:
        log.write(f"{os.getpid()} {order} {what} {key}\n")


def calls():
    lines = Path("calls.log").read_text().splitlines() if Path("calls.log").exists() else []
    return [(int(pid), int(order), what, key) for pid, order, what, key in map(str.split, lines)]


async def stall(order, what):
    """With STALL set, each order stops for good at one of these points."""
    if os.environ.get("STALL") and what == ("ask", "charge", "confirm", "wait", "ship")[order % 5]:
        note(order, "stalled")
        await asyncio.Event().wait()


@tool(idempotent=True)
async def charge(order: int) -> str:
    """Charge for an order."""
    note(order, "charge", idempotency_key())
    await stall(order, "charge")
    return f"charged-{order * 7}"


async def model(request):
    prompt = prompt_of(request)
    order, charged = int(re.search(r"order (\d+)", prompt)[1]), re.search(r"charged-\d+", prompt)
    await stall(order, "confirm" if charged else "ask")
    note(order, "confirm" if charged else "ask")
    return charged[0] if charged else tool_call("charge", order=order)


clerk = Agent(role="Clerk", llm=ScriptedLLM(model), tools=[charge])
billing = Crew(name="billing", tasks=[Task(description="Bill order {order}.", agent=clerk)])


@step
def reserve(order: int) -> None:
    note(order, "reserve")


@step
async def ship(order: int) -> None:
    note(order, "ship")
    await stall(order, "ship")


@flow(name="shop")
async def fulfil(order: int) -> str:
    await reserve(order)
    proof = await billing.akickoff({"order": order})
    await stall(order, "wait")
    await ship(order)
    return proof.raw


def finish(batch):
    """Check that every order is done, and that each effect was had once. Whether to ship again is asked."""
    asked = []

    def refuse(order, questions):
        asked.append(order)
        batch.runs[order].answer({question.id: False for question in questions})

    orders = range(len(batch.runs))
    assert batch.results(on_pause=refuse) == [f"charged-{order * 7}" for order in orders]
    assert sorted(asked) == [order for order in orders if order % 5 == 4]
    once = sorted((order, what) for _, order, what, _ in calls() if what not in ("charge", "stalled"))
    assert once == [(order, what) for order in orders for what in ("ask", "confirm", "reserve", "ship")]
    charges = [(order, key) for _, order, what, key in calls() if what == "charge"]
    assert len(set(charges)) == len(orders) and len(charges) == len(orders) + len(orders) // 5


async def serve(concurrency):
    async with Runner(fulfil, concurrency=concurrency):
        await asyncio.to_thread(sys.stdin.read)
