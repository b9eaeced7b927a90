"""What a scenario is made with: scripted models, tools that log their calls, and ways to stop a run."""

import asyncio
import os
import re
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from crewrt import Agent, Crew, Reply, RunPaused, Task
from crewrt.errors import ModelError
from crewrt.testing import ScriptedLLM, prompt_of
from crewrt.tools import tool

OUTAGE = "the provider is down"
LONG = "A text that is long enough to be stored once, and referred to from every other place that has it."


@dataclass(frozen=True)
class Scenario:
    """`act(play)` starts a run if `play.recording`, and otherwise finishes it and returns the result.

    `status` is how the release leaves the run. `asks` are the model calls that are left, and `does` the rest of
    the work that is left, both in order. `raw` is the result.
    """

    act: Callable
    status: str | None
    asks: list[str]
    does: list[str]
    raw: str

    @property
    def name(self):
        return self.act.__name__


def scenario(status, asks, does=(), raw="out-Z"):
    return lambda act: Scenario(act, status, asks.split(), list(does), raw)


def down(_=None):
    raise ModelError(OUTAGE)


def die(_=None):
    os.kill(os.getpid(), signal.SIGKILL)


class Play:
    """One side of a scenario. `notes` is what the recording side hands on, such as the ids of questions.

    Task "A" is "Do <A>." and is answered "out-A" unless it is scripted. The store is the one in CREWRT_STORE.
    """

    def __init__(self, name, notes, *, recording=False):
        self.name, self.notes, self.recording = name, notes, recording
        self.requests = []
        self.done = []
        self.calls_left = None
        """How many more calls the models answer before they go down. None is no limit."""
        self._script = {}
        self._turns = Counter()
        self._seen = set()
        self._running = None

    def script(self, recording=None, resuming=None):
        """Each side's replies, as lists by task. A function among them is called with the request."""
        self._script = (recording if self.recording else resuming) or {}

    def llm(self, key=None, kind=ScriptedLLM):
        async def answer(request):
            return self._answer(key or _key_of(request), request)

        return kind(answer)

    def _answer(self, key, request):
        if self.calls_left is not None:
            if self.calls_left == 0:
                down()
            self.calls_left -= 1
        self.requests.append((key, request))
        replies, turn = self._script.get(key, []), self._turns[key]
        self._turns[key] += 1
        reply = replies[turn] if turn < len(replies) else f"out-{key}"
        if not isinstance(reply, Reply):
            return reply
        # These ids do not depend on how many times the run is resumed, as the model's own would.
        side = "old" if self.recording else "new"
        calls = [replace(call, id=f"{side}-{key}-{turn}-{index}") for index, call in enumerate(reply.tool_calls)]
        return replace(reply, tool_calls=calls)

    def agent(self, role="Worker", **options):
        return Agent(**{"role": role, "goal": "Help", "backstory": "Careful", "llm": self.llm(), **options})

    def task(self, key, text="", kind=Task, **options):
        defaults = {"name": key, "agent": self.agent(f"Worker {key}"), "expected_output": "Text"}
        return kind(description=f"Do <{key}>. {text}", **{**defaults, **options})

    def crew(self, *tasks, **options):
        """The tasks and then task Z, whose prompt shows all their outputs. No person ever answers at once."""
        made = [self.task(task) if isinstance(task, str) else task for task in (*tasks, "Z")]
        return Crew(tasks=made, **{"name": self.name, "human_handler": lambda _: None, **options})

    def tool(self, name, result=None, **options):
        """A tool of one argument, which logs its calls. `result` works out what it returns."""

        def use(what: str):
            """Do something."""
            self.done.append(f"{name} {what}")
            return result(what) if result else f"{name} did {what}"

        return tool(name, **options)(use)

    def callback(self, name, then=None, *, broken=False):
        """A callback or hook that logs its calls. A broken one fails while the run is recorded."""

        def call(value):
            if broken and self.recording:
                raise RuntimeError(f"{name} is broken")
            self.done.append(name)
            return then(value) if then else None

        return call

    def once(self, step):
        """True the first time that this side gets to `step`, however often it resumes the run."""
        first = step not in self._seen
        self._seen.add(step)
        return first

    def kickoff(self, crew, inputs=None, files=None, *, answers=None, **options):
        """Start the run, or resume it by its id alone. `answers` go to the questions on which the release paused."""
        if self.recording:
            try:
                return crew.kickoff(inputs, files, run_id=self.name, **options)
            except RunPaused as paused:
                self.notes["questions"] = [question.id for question in paused.questions]
                raise
        by_id = dict(zip(self.notes["questions"], answers, strict=True)) if answers else None
        return crew.kickoff(from_checkpoint=self.name, answers=by_id)

    def start_and_cancel(self, crew):
        """Start the run, which goes on until it awaits `cancel`."""

        async def run():
            self._running = asyncio.create_task(crew.akickoff(run_id=self.name))
            with suppress(asyncio.CancelledError):
                await self._running

        asyncio.run(run())

    async def cancel(self, _=None):
        self._running.cancel()
        await asyncio.Event().wait()


def _key_of(request):
    prompt = prompt_of(request)
    if prompt.startswith("Summarise"):
        return "summary"
    key = re.search(r"<(\w+)>", prompt)[1]
    return f"plan-{key}" if "Write only the plan" in prompt else key
