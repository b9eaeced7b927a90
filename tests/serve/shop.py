"""Targets for the server's tests. They are loaded by `crewrt serve` too."""

import asyncio
import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel, Field, FilePath, ImportString

from crewrt import Agent, Crew, Task, ask
from crewrt.documents.files import File, TextFile
from crewrt.flow import Flow, flow, start, step
from crewrt.testing import ScriptedLLM, prompt_of

NAME = os.environ.get("SHOP_NAME", "")

clerk = Agent(role="Clerk", llm=ScriptedLLM(lambda request: f"Re: {prompt_of(request)}"))
billing = Crew(name="billing" + NAME, tasks=[Task(description="Bill order {order}.", agent=clerk)])


class Address(BaseModel):
    city: str
    floor: int = 0


class Export(BaseModel):
    sources: list[FilePath] = []


@dataclass
class Plugin:
    code: ImportString


@flow
async def ship(to: Address, count: int = 1, on: date | None = None) -> dict:
    return {"city": to.city, "count": count, "year": on and on.year}


@flow(name="refund" + NAME)
async def refund(euros: int = 5, timeout: float | None = None) -> dict:
    answer = await ask(f"Refund {euros}?", timeout=timeout)
    return {"approved": answer.approved, "text": answer.text, "by": answer.by}


@flow
def reader(
    document: TextFile | None = None,
    more: list[File] | None = None,
    path: Path | None = None,
    either: str | Path = "",
    export: Export | None = None,
    plugin: Plugin | None = None,
    untyped=Path("own.txt"),
) -> list:
    return [[file.name, file.load()[0].decode()] for file in [document, *(more or ())] if file]


@step(idempotent=True)
async def pass_gate(gate: str) -> str:
    while not await asyncio.to_thread(os.path.exists, gate):
        await asyncio.sleep(0.02)
    if await asyncio.to_thread(Path(gate).read_text) == "fail":
        raise ValueError("The gate is broken.")
    return "through"


@flow(name="gated" + NAME)
async def gated(gate: str = "gate") -> str:
    """It waits for a file."""
    return await pass_gate(gate)


@flow
def flaky() -> str:
    """Its first try meets an outage."""
    if not os.path.exists("tried"):
        Path("tried").touch()
        raise ConnectionError("The line is down.")
    return "through"


class Tally(BaseModel):
    label: str
    count: int = Field(default=1, ge=0, description="How many.")


class Archive(BaseModel, extra="allow"):
    folder: Path = Field(default=Path("own"), alias="dir")


class Archiver(Flow[Archive]):
    @start()
    def look(self):
        return str(self.state.folder)


class Counter(Flow[Tally]):
    @start()
    def double(self):
        return f"{self.state.label} {self.state.count * 2}"
