import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from crewrt import Agent, Crew, CrewOutput, Flow, Task
from crewrt.flow import start
from crewrt.testing import ScriptedLLM
from tests.kit import ROOT

# Under --strict, an ignore that is not needed is an error too.
PROGRAM = """
from typing import assert_type

from pydantic import BaseModel

from crewrt import Agent, Crew, CrewOutput, Flow, Task, TaskOutput
from crewrt.flow import flow


class Invoice(BaseModel):
    total: int


class Note(BaseModel):
    text: str


@flow
async def bill(order: int) -> Invoice:
    return Invoice(total=order)


@flow(name="noting")
def note() -> Note:
    return Note(text="")


class Billing(Flow[Note, Invoice]): ...


class Plain(Flow[Note]): ...


def show(result: CrewOutput, task: Task) -> None: ...


async def main(agent: Agent) -> None:
    assert_type(agent.kickoff("Bill", response_format=Invoice).pydantic, Invoice)
    assert_type((await agent.akickoff("Bill", Invoice, conversation_id="c")).pydantic, Invoice)
    assert_type((await agent.kickoff_async("Bill", Invoice)).pydantic, Invoice)
    assert_type(agent.astream("Bill", Invoice).result.pydantic, Invoice)
    assert_type(agent.kickoff("Bill").pydantic, BaseModel | None)
    agent.kickoff("Bill", Invoice).pydantic.totl  # type: ignore[attr-defined]

    billing, noting = Task(description="a", output_pydantic=Invoice), Task(description="b", output_pydantic=Note)
    tasks = [billing, noting, Task(description="c")]
    result = Crew(tasks=tasks).kickoff()
    assert_type(result.output_of(billing), TaskOutput[Invoice])
    assert_type(result.output_of(noting).pydantic, Note)
    assert_type(result.pydantic, BaseModel | None)
    show(agent.kickoff("Bill", Invoice), billing)

    assert_type(bill.kickoff({"order": 1}), Invoice)
    assert_type(await bill.akickoff({"order": 1}), Invoice)
    assert_type(bill.kickoff_for_each([]), list[Invoice])
    assert_type(bill.astream().result, Invoice)
    assert_type(note.kickoff(), Note)
    assert_type(Billing().kickoff(), Invoice)
    assert_type(Billing().state, Note)
    assert_type(Plain().state, Note)
"""


class Invoice(BaseModel):
    total: int


def test_a_type_checker_knows_what_a_kickoff_gives():
    pytest.importorskip("mypy")
    Path("program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "MYPYPATH": str(ROOT)})
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_task_finds_its_output_in_each_of_its_crews():
    clerk = Agent(role="Clerk", llm=ScriptedLLM({"Bill": '{"total": 7}', "Greet": "Hello"}))
    bill, greet = Task(description="Bill", agent=clerk, output_pydantic=Invoice), Task(description="Greet", agent=clerk)
    alone, together = Crew(tasks=[bill]).kickoff(), Crew(tasks=[greet, bill]).kickoff()
    assert alone.output_of(bill).pydantic == together.output_of(bill).pydantic == Invoice(total=7)
    with pytest.raises(LookupError):
        alone.output_of(greet)
    assert pickle.loads(pickle.dumps(alone)).output_of(bill).pydantic == Invoice(total=7)


def test_type_arguments_change_nothing_at_run_time():
    class Billing(Flow[dict, Invoice]):
        @start()
        def bill(self):
            return Invoice(total=len(self.state))

    assert CrewOutput[Invoice] is CrewOutput and Task[Invoice] is Task
    assert Billing().kickoff() == Invoice(total=1)
