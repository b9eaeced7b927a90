"""Crews of each shape for the crash test, and the process that is killed while running one."""

import itertools
import os
import signal
import sys
import threading
import zlib

import anyio
from pydantic import BaseModel

from crewrt import Agent, ConditionalTask, Crew, LLMGuardrail, Task
from crewrt.testing import ScriptedLLM, prompt_of, tool_calls
from crewrt.tools import idempotency_key, tool

SHAPES = {"sequential": 1, "async": 3, "delegating": 2, "guarded": 1, "nested": 2}
"""Each shape, with how many model calls it can have in flight."""


class Note(BaseModel):
    text: str


def log(name, line):
    with open(name, "ab", buffering=0) as file:
        file.write(f"{line}\n".encode())


def lines(name):
    with open(name, "a+") as file:
        file.seek(0)
        return file.read().split()


@tool(idempotent=True)
def charge(what: str) -> str:
    """Charge once for each key, as a payment service would."""
    key = idempotency_key()
    log("invocations", key)
    if not any(line.startswith(key) for line in lines("effects")):
        log("effects", f"{key}:{what}")
    return f"charged-{what}"


async def answer(request):
    """A reply that depends on the whole prompt, so that any shift in a prompt changes the result."""
    prompt = prompt_of(request)
    mark = f"{zlib.crc32(prompt.encode()):08x}"
    await anyio.to_thread.run_sync(log, "requests", mark)
    tools, used = [spec.name for spec in request.tools], prompt.count("charged-")
    if "criterion" in prompt:
        return '{"valid": false, "feedback": "again"}' if "draft-1" in prompt else '{"valid": true}'
    if "delegate_work_to_coworker" in tools and len(request.messages) == 2:
        return tool_calls(*((tools[0], {"task": f"Part {n} of {mark}", "coworker": "Clerk"}) for n in (1, 2)))
    if "consult" in tools and len(request.messages) == 2:
        return tool_calls(*((name, {"topic": f"{mark}-{name}"}) for name in tools))
    if "charge" in tools and used < 4:
        return tool_calls(*(("charge", {"what": f"{mark}-{n}"}) for n in (1, 2)))
    text = f"draft-{prompt.count('not accepted')}-{mark}"
    return Note(text=text) if request.schema else text


def build(shape):
    clerk = Agent(role="Clerk", llm=ScriptedLLM(answer), tools=[charge])

    def task(name, kind=Task, **options):
        return kind(description=f"Do {name} for {{who}}.", name=name, **{"agent": clerk, **options})

    if shape == "delegating":
        tasks = [task("a", agent=None), task("b", agent=None)]
        return Crew(tasks=tasks, agents=[clerk], process="hierarchical", manager_llm=clerk.llm)
    if shape == "nested":
        inner = Crew(name="inner", tasks=[task("i"), task("j")])

        @tool(idempotent=True)
        def consult(topic: str) -> str:
            """Ask another crew, from a thread."""
            return clerk.llm.call(inner.kickoff({"who": topic}).raw)

        @tool(idempotent=True)
        async def confer(topic: str) -> str:
            """Ask that crew, on the event loop."""
            return (await inner.akickoff({"who": topic})).raw

        middle = [task("b", tools=[consult, confer], guardrail=lambda output: (True, clerk.kickoff(output.raw).raw))]
    elif shape == "async":
        middle = [task(name, async_execution=True) for name in "bcd"]
        middle.append(task("e", async_execution=True, context=middle[:1]))
    elif shape == "guarded":
        checks = [lambda output: ("draft-0" not in output.raw, output.raw), LLMGuardrail("Not the second draft")]
        middle = [task("b", guardrails=checks)]
    else:
        middle = [task("b", ConditionalTask, condition=lambda _: False), task("c")]
    return Crew(tasks=[task("a"), *middle, task("z", output_pydantic=Note, output_file="note.json")])


def main(shape, share, folder):
    die_during(lambda: build(shape).kickoff({"who": "Ann"}, run_id="r"), share, folder)


def die_during(work, share, folder):
    """Do the work in `folder`, and die once `share` of its function calls, in any thread, have been made."""
    calls, fatal = itertools.count(), None

    def count(*_):
        if next(calls) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(count)
    for rehearsal in ("warm", "timed"):
        os.mkdir(f"{folder}-{rehearsal}")
        os.chdir(f"{folder}-{rehearsal}")
        begin = next(calls)
        work()
        total = next(calls) - begin
    os.chdir(folder)
    fatal = next(calls) + 1 + int(total * float(share))
    work()
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
