"""What a run starts from: inputs, files, other crews, an old run, a queue or a batch."""

import asyncio
import os
from base64 import b64decode
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from crewrt import TextFile
from crewrt.errors import InputError, ModelError
from crewrt.testing import tool_call
from tests.released.play import down, scenario

PIXEL = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")


class Customer(BaseModel):
    name: str


class Ticket:
    """Its text does not tell one from another."""

    def __init__(self, number):
        self.number = number

    def __str__(self):
        return "a ticket"


def rich_inputs(ticket=7):
    return {"day": date(2024, 2, 29), "who": Customer(name="Åse"), "ticket": Ticket(ticket), "sizes": (1, 2.5, None)}


@scenario("failed", asks="B C Z")
def inputs_as_they_stood(play):
    """The callback would now add another word, and the day may be another, yet the prompts stay as they were."""
    play.script({"B": [down]})
    word, text = "old" if play.recording else "new", "{day} {who} {ticket} {sizes} {word}"
    agent = play.agent("Aide to {who}", inject_date=True, use_system_prompt=False)
    tasks = [play.task(key, text, agent=agent, markdown=True, allow_trigger_context=True) for key in "ABC"]
    options = {"before_kickoff_callbacks": [lambda given: {**given, "word": word}], "metadata": {"team": "north"}}
    return play.kickoff(play.crew(*tasks, **options), {**rich_inputs(), "trigger_payload": "a webhook"})


@scenario("failed", asks="B Z", does=["other inputs refused"])
def same_id_and_inputs_again(play):
    play.script({"B": [down]})
    crew = play.crew("A", play.task("B", "{day} {who} {ticket}"))
    if not play.recording and play.once("other inputs"):
        try:
            crew.kickoff(rich_inputs(ticket=8), run_id=play.name)
        except InputError:
            play.done.append("other inputs refused")
    return crew.kickoff(rich_inputs(), run_id=play.name)


@scenario("failed", asks="A Z")
def failed_over_its_inputs(play):
    inputs = {"year": 2024} if play.recording else {"topic": "tides"}
    return play.crew(play.task("A", "{topic}")).kickoff(inputs, run_id=play.name)


@scenario("failed", asks="B B Z")
def files(play):
    """The files are on no disk when the run is resumed."""
    read = tool_call("read_file", file_name="notes")
    play.script({"B": [down]}, {"B": [read]})
    if play.recording:
        Path("own.txt").write_text("The task's own file.")
    crew = play.crew(play.task("A", "{brief}"), play.task("B", input_files={"own": "own.txt"}))
    inputs = {"brief": TextFile(b"A file among the inputs.")}
    return play.kickoff(crew, inputs, {"notes": "Notes on Ærø.".encode(), "pixel": PIXEL})


@scenario("failed", asks="B C Z")
def context_from_another_crew(play):
    """The other crew has not run in the process that resumes."""
    play.script({"B": [down]})
    outside, first = play.task("O"), play.task("A")
    if play.recording:
        play.crew(outside, name="other").kickoff(run_id="other")
    return play.kickoff(play.crew(first, play.task("B", context=[outside, first]), play.task("C", context=[outside])))


def replayable(play):
    return play.crew(play.task("A", "{topic} {day}"), play.task("B", "{topic} {day}"), "C")


@scenario(None, asks="C Z")
def replay_stopped(play):
    play.script({"B": ["first B", "second B"], "C": ["first C", down]})
    crew = replayable(play)
    if not play.recording:
        return crew.kickoff(from_checkpoint=play.notes["replay"])
    play.kickoff(crew, {"topic": "tides", "day": date(2024, 2, 29)}, {"notes": b"Some notes."})
    try:
        crew.replay("B", {"topic": "waves"}, run_id=play.name)
    except ModelError as error:
        play.notes["replay"] = error.run_id


@scenario("completed", asks="B C Z")
def replayed_after_the_upgrade(play):
    crew = replayable(play)
    if play.recording:
        return play.kickoff(crew, {"topic": "tides", "day": date(2024, 2, 29)}, {"notes": b"Some notes."})
    if play.once("replay"):
        return crew.replay("B", run_id=play.name)
    latest = asyncio.run(crew.run_store.runs(crew=play.name))[0]
    return crew.kickoff(from_checkpoint=latest.id)


@scenario("queued", asks="A Z")
def queued(play):
    crew = play.crew(play.task("A", "{day} {who}"))

    async def submit():
        from temporalio.client import Client

        from crewrt.temporal import Remote

        remote = Remote(crew, client=await Client.connect(os.environ["CREWRT_TEST_TEMPORAL"]))
        await remote.asubmit(rich_inputs(), {"notes": b"Some notes."}, run_id=play.name)

    return asyncio.run(submit()) if play.recording else play.kickoff(crew)


@scenario(None, asks="Z Z Z Z A Z")
def batch(play):
    """Of each pair of rows, the first is finished and the second half done. The last row is new."""
    pairs = [("twin", "twin"), (date(2024, 1, 1), date(2024, 1, 2)), (Customer(name="Åse"), Customer(name="Bo"))]
    rows = [{"row": value} for pair in (*pairs, (Ticket(1), Ticket(2))) for value in pair]
    play.script({"A": [f"row {number}" for number in range(8)], "Z": ["done before", down] * 4})
    if not play.recording:
        rows.append({"row": "new"})
    return play.crew(play.task("A", "{row}")).kickoff_for_each(rows, batch_id=play.name, max_concurrency=1)
