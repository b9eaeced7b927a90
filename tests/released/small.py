"""The crews of the small SQLite stores, stores/VERSION.db, which `python -m tests.released.small` writes."""

import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from pydantic import BaseModel

import crewrt
from crewrt.testing import tool_call
from tests.kit import Stage, reject

FOLDER = Path(__file__).parent / "stores"


class City(BaseModel):
    name: str


CITY = City(name="Tromsø")
RAWS = ['Here: {"name": "Tromsø"}', "kind " * 30, "", "out-D"]


def build(stage, store):
    return stage.crew(
        stage.task("A", output_pydantic=City),
        stage.task("B", agent=stage.agent(allow_delegation=True), guardrail=reject("rude"), human_input=True),
        stage.task("C", kind=crewrt.ConditionalTask, condition=lambda _: False),
        stage.task("D", "{place}"),
        name="released",
        store=store,
    )


def remembering(stage, store):
    shout = [lambda result: result.raw.upper()]
    return stage.crew(stage.task("M", "kettle"), name="memory", store=store, memory=True, after_kickoff_callbacks=shout)


def main():
    delegate = tool_call("delegate_work_to_coworker", task="Do <W>", coworker="Worker A")
    with tempfile.TemporaryDirectory() as folder:
        for run_id, answer in [("completed", True), ("paused", None)]:
            stage = Stage(A=RAWS[0], B=[delegate, "rude", RAWS[1]], W=[tool_call("missing"), "out-W"])
            crew = build(stage, f"{folder}/runs.db")
            crew.human_handler = lambda _, answer=answer: answer
            with suppress(crewrt.RunPaused):
                crew.kickoff({"place": "Ærø"}, {"notes": b"the attached notes"}, run_id=run_id)
        remembering(Stage(M="The kettle was refunded."), f"{folder}/runs.db").kickoff(
            run_id="edited", memory_scope="ann"
        )
        for ending in ("db", "memory.db"):
            kept = FOLDER / f"{crewrt.__version__}.{ending}"
            with closing(sqlite3.connect(f"{folder}/runs.{ending}")) as source, closing(sqlite3.connect(kept)) as copy:
                source.backup(copy)


if __name__ == "__main__":
    main()
