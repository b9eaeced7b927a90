"""Shorthand for crews on a scripted model. Task "A" is "Do <A>." and is answered "out-A" unless scripted."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import anyio

from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM, prompt_of

ROOT = Path(__file__).resolve().parent.parent
DIVIDER = "\n\n----------\n\n"


def marker(request):
    return re.search(r"<(\w+)>", prompt_of(request))[1]


class Stage:
    def __init__(self, **script):
        self.script = script
        self.asked = {}
        self.llm = ScriptedLLM(self._answer)

    async def _answer(self, request):
        name = marker(request)
        self.asked.setdefault(name, []).append(request)
        replies = self.script.get(name, f"out-{name}")
        return replies[min(self.count(name), len(replies)) - 1] if isinstance(replies, list) else replies

    def count(self, name):
        return len(self.asked.get(name, ()))

    def prompt(self, name, index=-1):
        return prompt_of(self.asked[name][index])

    def results(self, name):
        return [message["content"] for message in self.asked[name][-1].messages if message["role"] == "tool"]

    def agent(self, role="Worker", **options):
        return Agent(**{"role": role, "goal": "Help", "backstory": "Careful", "llm": self.llm, **options})

    def task(self, name, text="", kind=Task, **options):
        options.setdefault("agent", self.agent(f"Worker {name}"))
        return kind(description=f"Do <{name}>. {text}", expected_output="Text", name=name, **options)

    def crew(self, *tasks, **options):
        return Crew(tasks=[self.task(task) if isinstance(task, str) else task for task in tasks], **options)


class Hold:
    """A reply or async tool body that waits to be released, and says when it is reached or cancelled."""

    def __init__(self, then="late"):
        self.then, self.cancelled = then, False
        self.reached, self.release = anyio.Event(), anyio.Event()

    async def __call__(self, _=None):
        self.reached.set()
        try:
            await self.release.wait()
        except anyio.get_cancelled_exc_class():
            self.cancelled = True
            raise
        return self.then


def meeting(size, say):
    """A reply that is given only once `size` requests wait for it at the same time."""
    waiting, full = [], anyio.Event()

    async def reply(request):
        waiting.append(request)
        if len(waiting) == size:
            full.set()
        await full.wait()
        return say(request)

    return reply


def recorder():
    """A list, and a listener that fills it."""
    events = []

    async def listen(source, event):
        events.append(event)

    return events, listen


def raws(result):
    return [output.raw for output in result.tasks_output]


def reject(word):
    return lambda output: (False, f"do not say {word}") if word in output.raw else (True, output.raw)


def python(code, *args):
    """The command that runs `code` in a new process, in which warnings are errors and `tests` can be imported."""
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{textwrap.dedent(code)}"
    return [sys.executable, "-W", "error", "-c", code, *args]


def run_python(code, *args, timeout=90):
    return subprocess.run(python(code, *args), capture_output=True, text=True, timeout=timeout)
