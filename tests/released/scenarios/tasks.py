"""Tasks' outputs, what follows from them, and edits in mid-run."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from crewrt import ConditionalTask
from crewrt.errors import ModelError
from crewrt.testing import tool_call
from tests.released.play import LONG, down, scenario


class City(BaseModel):
    name: str
    people: int = 0


class Capital(City):
    country: str


def typed_tasks(play):
    capital = Capital(name="Oslo", country="Norway")
    return [
        play.task("A", output_pydantic=City),
        play.task("B", output_json=City),
        play.task("C", output_pydantic=City, guardrail=lambda _: (True, capital)),
        play.task("D", kind=ConditionalTask, condition=play.callback("condition")),
    ]


TYPED = {"A": ["No idea.", 'Here: {"name": "Tromsø"}'], "B": ['{"name": "Bodø", "people": 5}'], "C": ['{"name": "?"}']}


@scenario("completed", asks="")
def completed(play):
    play.script(TYPED)
    return play.kickoff(play.crew(*typed_tasks(play), task_callback=play.callback("task_callback")))


@scenario("failed", asks="E Z")
def typed_and_skipped(play):
    play.script({**TYPED, "E": ["Not JSON.", down]}, {"E": ['{"name": "Alta"}']})
    return play.kickoff(play.crew(*typed_tasks(play), play.task("E", output_pydantic=City)))


@scenario("failed", asks="Z", does=["crew's callback for B", "crew's callback for Z"])
def callbacks_half_done(play):
    """Task A's callback has edited its output. Task B has had its own callback, and not the crew's."""

    def shout(output):
        output.raw = output.raw.upper()

    def after_each(output):
        play.callback(f"crew's callback for {output.name}", broken=output.name == "B")(output)

    tasks = [play.task("A", callback=play.callback("shout", shout)), play.task("B", callback=play.callback("own"))]
    return play.kickoff(play.crew(*tasks, task_callback=after_each))


@scenario("failed", asks="Z", does=["callback", "out/b-tides.txt holds out-B"])
def output_files(play):
    """Task A's file is written, and is not written again. Task B is accepted, and has no file yet."""
    # A write that failed would leave the same entries, and this machine's path in the error.
    path = None if play.recording else "out/b-{topic}.txt"
    second = play.task("B", output_file=path, callback=play.callback("callback", broken=True))
    result = play.kickoff(play.crew(play.task("A", output_file="out/a-{topic}.txt"), second), {"topic": "tides"})
    play.done += [f"{file.as_posix()} holds {file.read_text()}" for file in sorted(Path("out").iterdir())]
    return result


def edited_afterwards(play, broken):
    def redact(result):
        result.tasks_output[0].raw = "[removed]"
        result.raw = result.raw.upper()

    def stamp(context):
        context.output.raw += " (checked)"

    play.script({"B": ['{"name": "Alta"}'], "C": [LONG]})
    callbacks = [play.callback("redact", redact), play.callback("sign", lambda done: f"{done.raw}!", broken=broken)]
    options = {"after_kickoff_callbacks": callbacks, "hooks": {"output": play.callback("stamp", stamp)}}
    return play.kickoff(play.crew("A", play.task("B", output_pydantic=City), "C", **options))


@scenario("completed", asks="", raw="OUT-Z! (checked)")
def result_edited(play):
    return edited_afterwards(play, broken=False)


@scenario("failed", asks="", does=["sign", "stamp"], raw="OUT-Z! (checked)")
def result_half_edited(play):
    return edited_afterwards(play, broken=True)


def looking(play, text):
    return play.crew("A", play.task("B", text, tools=[play.tool("look")]))


@scenario("failed", asks="B Z")
def task_edited_before_the_upgrade(play):
    play.script({"B": [tool_call("look", what="up"), down, tool_call("look", what="down"), down]})
    if play.recording:
        with suppress(ModelError):
            play.kickoff(looking(play, "In prose."))
    return play.kickoff(looking(play, "In verse."))


@scenario("failed", asks="B Z")
def task_edited_after_the_upgrade(play):
    play.script({"B": [tool_call("look", what="up"), down]})
    return play.kickoff(looking(play, "In prose." if play.recording else "In verse."))


@scenario("failed", asks="C Z")
def task_removed(play):
    play.script({"B": [tool_call("missing"), down], "C": [down]})
    if play.recording:
        with suppress(ModelError):
            play.kickoff(play.crew("A", "B"))
    return play.kickoff(play.crew("A", "C"))


@scenario("failed", asks="D Z")
def awkward_names(play):
    play.script({"D": [tool_call("look", what="up"), down]})
    slash, percent = play.task("A", name="in/out"), play.task("B", name="in%2Fout")
    last = play.task("D", name="/100%/0", context=[percent, slash], tools=[play.tool("look")])
    return play.kickoff(play.crew(slash, percent, play.task("C", name=None), last))


@scenario("paused", asks="D Z")
def async_group(play):
    """Task B pauses, and task C, beside it, finishes."""
    group = [play.task("B", async_execution=True, human_input=True), play.task("C", async_execution=True)]
    return play.kickoff(play.crew("A", *group, "D"), answers=[True])
