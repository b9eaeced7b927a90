"""The flow benchmark in crewrt, on its default store."""

import asyncio

from flow_sample import VARIANT, take_sample, work

from crewrt import Answer
from crewrt.flow import Flow, flow, router, start, step


async def async_work(number: int) -> int:
    return work(number)


double = step(work if VARIANT == "sync" else async_work, idempotent=VARIANT == "idempotent")


@flow(human_handler=lambda question: Answer(True))  # the step that was cut off may be repeated
async def chain(steps: int) -> int:
    total = 0
    for number in range(steps):
        total += await double(number)
    return total


@flow
async def spread(steps: int) -> int:
    return sum(await asyncio.gather(*map(double, range(steps))))


class Loop(Flow):
    max_method_calls = 10**6

    @start("again")
    @router()
    async def add(self) -> str:
        self.state["total"] += work(self.state["done"])
        self.state["done"] += 1
        return "again" if self.state["done"] < self.state["steps"] else "end"


def in_a_row(steps: int, run_id: str, resume: bool) -> int:
    if VARIANT != "class":
        return chain.kickoff({"steps": steps}, run_id=run_id)
    loop = Loop()
    loop.kickoff({"steps": steps, "done": 0, "total": 0}, run_id=run_id)
    return loop.state["total"]


take_sample(in_a_row, lambda steps, run_id: spread.kickoff({"steps": steps}, run_id=run_id))
