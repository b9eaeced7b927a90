"""A crew on two limited models, which worker processes load. Each request adds a line to requests.log."""

import os
import time

from crewrt import Agent, Crew, Reply, Task, UsageMetrics
from crewrt.testing import ScriptedLLM

A_MINUTE = 10
TOKENS = 1000


def task(model, **limits):
    def answer(_):
        with open("requests.log", "a") as log:
            log.write(f"{model} {os.getpid()} {time.time()}\n")
        return Reply("Done.", usage=UsageMetrics(total_tokens=TOKENS))

    agent = Agent(role=model, goal="Help", backstory="Kind", llm=ScriptedLLM(answer, model=model, **limits))
    return Task(description="Do order {order}.", agent=agent, async_execution=True, context=[])


def crew():
    by_tokens = task("tpm", max_tpm=A_MINUTE * TOKENS + TOKENS // 2, max_tokens=TOKENS)
    return Crew(name=os.environ["DRILL"], tasks=[task("rpm", max_rpm=A_MINUTE), by_tokens])
