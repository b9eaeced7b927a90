"""Random flows of both kinds, and a world for them that can fail, cancel or lose its process at any moment."""

import asyncio
import random
import zlib
from collections import Counter

from crewrt import Agent, Crew, Task, ask
from crewrt.flow import Flow, and_, flow, human_feedback, listen, or_, router, start, step
from crewrt.store.in_memory import MemoryStore
from crewrt.testing import ScriptedLLM, prompt_of
from tests.flow.kit import Boom

LEAVES = ("read", "read", "send", "send in a thread", "crew", "model", "ask", "decline")
BRANCHES = ("chain", "chain", "gather", "task group", "first come", "loop", "if", "step", "flow")


class Declined(Exception):
    pass


def mix(*parts):
    return f"{zlib.crc32(repr(parts).encode()):08x}"


class World(MemoryStore):
    """At its `fatal` moment it does its `harm`. After a crash nothing acts, and nothing reaches the store."""

    def __init__(self, seed):
        super().__init__()
        self.random, self.moments = random.Random(seed), 0
        self.fatal = self.harm = self.cancel = None
        self.is_down = False
        self.effects, self.used, self.repeated = Counter(), set(), []

    def moment(self, may_fail=False):
        self.moments += 1
        if self.fatal is not None and self.moments >= self.fatal and (may_fail or self.harm != "failure"):
            self.fatal, self.is_down = None, self.harm == "crash"
            if self.harm == "failure":
                raise Boom
            self.cancel()

    def begin(self, key):
        self.moment(may_fail=True)
        if self.is_down:
            raise Boom
        if key in self.used:
            self.repeated.append(key)

    def use(self, key):
        """The flow's code has had this call's result, or has gone on from its error."""
        if not self.is_down:
            self.used.add(key)

    async def dawdle(self):
        for _ in range(self.random.randrange(12)):
            await asyncio.sleep(0)

    async def write(self, claim, entries, status="running"):
        self.moment()
        if self.is_down:
            entries, status = [], "running" if status == "running" else "cancelled"
        await super().write(claim, entries, status)
        if status == "running":
            await self.dawdle()


def plan(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(LEAVES), chance.random(), []
    return chance.choice(BRANCHES), chance.random(), [plan(chance, depth - 1) for _ in range(chance.randint(2, 3))]


class Program:
    """Runs a plan. Each part's result depends on all that came before it."""

    def __init__(self, world):
        self.world, self.llm = world, ScriptedLLM(self._answer)
        self.crew = Crew(tasks=[Task(description="Do <{key}>.", agent=Agent(role="Worker", llm=self.llm))])

        @step(idempotent=True)
        async def read(key: str, handling: str = "") -> tuple[str, int]:
            world.use(handling)
            world.begin(key)
            await world.dawdle()
            return mix(key), 1

        @step
        async def send(key: str, order: list[int] = ()) -> None:
            send_in_a_thread.__wrapped__(key)
            await world.dawdle()

        @step
        def send_in_a_thread(key: str) -> None:
            world.begin(key)
            world.effects[key] += 1
            world.moment()

        @step(idempotent=True)
        async def decline(key: str) -> str:
            world.begin(key)
            await world.dawdle()
            raise Declined(key)

        @step(idempotent=True)
        async def in_step(parts: list, value: str) -> str:
            return await self.run(("chain", 0, parts), value)

        @flow
        async def in_flow(parts: list, value: str) -> str:
            return await self.run(("chain", 0, parts), value)

        self.read, self.decline, self.nested = read, decline, {"step": in_step, "flow": in_flow}
        self.senders = {"send": send, "send in a thread": send_in_a_thread}

    async def _answer(self, request):
        self.world.begin(key := prompt_of(request).split("<")[1][:8])
        await self.world.dawdle()
        return mix(key)

    async def run(self, node, value):
        kind, salt, parts = node
        key = mix(salt, value)
        if parts:
            return await self._branch(kind, parts, key)
        result = await self._leaf(kind, key)
        self.world.use(key)
        return mix(key, result)

    def run_blocking(self, key):
        self.senders["send"](key)
        return self.crew.kickoff({"key": mix(key)}).raw

    async def _leaf(self, kind, key):
        if kind == "crew":
            return (await self.crew.akickoff({"key": key})).raw
        if kind == "model":
            return await self.llm.acall(f"Do <{key}>.")
        if kind == "ask":
            return (await ask(key)).text
        if kind == "decline":
            try:
                return await self.decline(key)
            except Declined as error:
                return await self.read(mix(error), handling=key)
        return await self.senders.get(kind, self.read)(key)

    async def _branch(self, kind, parts, key):
        if kind in self.nested:
            return await self.nested[kind](parts, key)
        if kind == "if":
            return await self.run(parts[int(key, 16) % len(parts)], key)
        if kind in ("chain", "loop"):
            for part in parts if kind == "chain" else parts[:1] * 3:
                key = await self.run(part, key)
            return key
        if kind == "gather":
            return mix(await asyncio.gather(*(self.run(part, key) for part in parts)))
        if kind == "first come":
            return await self._first_come([mix(key, number) for number in range(len(parts))])
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self.run(part, key)) for part in parts]
        return mix([task.result() for task in tasks])

    async def _first_come(self, keys):
        """The order is an argument of an unsafe step, so a resume that saw another would stop."""
        order = []

        async def arrive(number, key):
            await self._leaf(("read", "model", "crew", "ask")[int(key, 16) % 4], key)
            order.append(number)

        await asyncio.gather(*map(arrive, range(len(keys)), keys))
        await self.senders["send"](mix(keys), order)
        return mix(keys)


def function_flow(chance, program):
    node = plan(chance, 3)

    @flow
    async def main(value):
        return await program.run(node, value)

    return lambda: main


def class_flow(chance, program):
    """A row of stages. Each is a method, a fan-out and its join, a router's choice, or a loop."""
    methods = {}

    def add(name, mark, body):
        body.__name__ = name
        methods[name] = mark(body)
        return name

    def work(name, condition, into="value"):
        node, writes_first = plan(chance, 1), chance.random() < 0.5

        def note(self):
            self.state["count"] += 1
            self.state["notes"].append(name)

        async def awaited(self):
            if writes_first:
                note(self)
            self.state[into] = await program.run(node, self.state["value"])
            if not writes_first:
                note(self)

        def blocking(self):
            self.state[into] = program.run_blocking(mix(name, self.state["value"]))

        body = blocking if chance.random() < 0.2 else awaited
        return add(name, listen(condition), human_feedback(name)(body) if chance.random() < 0.15 else body)

    def fan(name, condition):
        branches = [work(f"{name}_{number}", condition, f"{name}_{number}") for number in range(chance.randint(2, 3))]
        return add(
            name, listen(and_(*branches)), lambda self: self.state.update(value=mix(*map(self.state.get, branches)))
        )

    def choice(name, condition):
        add(f"{name}_router", router(condition), lambda self: f"{name} {int(self.state['value'], 16) % 2}")
        return work(name, or_(*(work(f"{name}_{number}", f"{name} {number}") for number in range(2))))

    def loop(name, condition):
        def decide(self):
            self.state[name] = self.state.get(name, 0) + 1
            return f"{name} again" if self.state[name] < 3 else f"{name} done"

        add(name, router(chance.choice((work, fan))(f"{name}_body", or_(condition, f"{name} again"))), decide)
        return f"{name} done"

    last = add("begin", start(), lambda self: self.state.update(count=0, notes=[]))
    for number in range(chance.randint(1, 3)):
        last = chance.choice((work, fan, fan, choice, loop))(f"stage{number}", last)
    add("end", listen(last), lambda self: {**self.state, "id": None, "notes": sorted(self.state["notes"])})
    made = type("Made", (Flow,), methods)
    kept = made()
    return made if chance.random() < 0.7 else lambda: kept
