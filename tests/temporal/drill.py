"""The crew that worker processes load. Every model call and tool call adds a line to calls.log as it starts."""

import asyncio
import os
import re

from pydantic import BaseModel

from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM, prompt_of, tool_call
from crewrt.tools import idempotency_key, tool

SECONDS_A_CALL = 0.15


class Receipt(BaseModel):
    order: int
    charged: str


async def note(order, place, key="-"):
    with open("calls.log", "a") as log:
        log.write(f"{os.getpid()} {order} {place} {key}\n")
    await asyncio.sleep(SECONDS_A_CALL)


@tool(idempotent=True)
async def charge(order: int) -> str:
    """Charge for an order."""
    await note(order, "pay/0/0/0", idempotency_key())
    return f"charged-{order * 7}"


async def model(request):
    prompt = prompt_of(request)
    order, charged = int(re.search(r"order (\d+)", prompt)[1]), re.search(r"charged-\d+", prompt)
    if "receipt for" in prompt:
        await note(order, "receipt/0/0")
        return Receipt(order=order, charged=charged[0])
    await note(order, "pay/0/1" if charged else "pay/0/0")
    return charged[0] if charged else tool_call("charge", order=order)


def crew(**receipt):
    clerk = Agent(role="Clerk", goal="Bill", backstory="Exact", llm=ScriptedLLM(model))
    tasks = [
        Task(name="pay", description="Bill order {order}.", expected_output="Proof", agent=clerk, tools=[charge]),
        Task(
            name="receipt",
            description="Write the receipt for order {order}.",
            expected_output="A receipt",
            agent=clerk,
            output_pydantic=Receipt,
            **receipt,
        ),
    ]
    return Crew(name=os.environ["DRILL"], tasks=tasks)


def approved():
    return crew(human_input=True)
