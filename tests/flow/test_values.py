import datetime as dt
import enum
import json
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from ipaddress import ip_address
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, RootModel, field_validator

from crewrt.errors import RecordingError
from crewrt.flow import Flow, flow, listen, router, start, step
from crewrt.store import open_store
from tests.flow.kit import Boom, resumed
from tests.kit import run_python

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"


class Note(BaseModel):
    text: str = Field(alias="body")
    day: dt.date | None = None

    @field_validator("text")
    @classmethod
    def _signed(cls, text):
        return text + "!"


class Page(BaseModel, Generic[T]):
    model_config = ConfigDict(extra="allow", frozen=True)
    items: list[T]


class Swapped(BaseModel):
    one: int = Field(alias="two")
    two: int = Field(alias="one")


@dataclass(frozen=True, slots=True)
class Point:
    x: int
    colour: Colour


class Pair(NamedTuple):
    left: int
    right: tuple


VALUES = [
    *(None, True, 1, 1.0, -0.0, float("inf"), 2**70, "", "é\0", "\ud800", b"\xff", "long " * 500),
    *([1, (2, [3])], {1, 2}, frozenset("a"), {"$": "lost"}, {1: "a", (2, 3): "b"}, {"b": 1, "é": 2}),
    *(deque([1], 3), OrderedDict(b=1, a=2), Counter("aab"), defaultdict(list, a=[1])),
    *(dt.date(2030, 1, 2), dt.time(1, 2), dt.timedelta(1, 2, 3), dt.datetime(2030, 1, 2, tzinfo=dt.UTC)),
    dt.datetime(2030, 10, 27, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/London")),
    *(Decimal("1.10"), UUID(int=5), Path("a/b"), HttpUrl("https://example.com/a"), Colour.RED),
    *(Fraction(1, 3), 1 + 2j, range(1, 9, 2), bytearray(b"a"), ip_address("192.0.2.1")),
    *(Note(body="a"), Page[Note](items=[Note(body="b")], more=(1,)), RootModel[list[int]]([1])),
    *(Swapped(one=1, two=2), Point(1, Colour.RED), Pair(1, (2,))),
]
each_value = pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)


def is_like(one, other):
    return one == other and type(one) is type(other) and (isinstance(one, set) or repr(one) == repr(other))


@each_value
def test_a_result_is_the_same_at_first_on_resume_and_as_an_argument(value, ran):
    seen = []
    make = step(lambda: ran.append("make") or value, name="make")
    use = step(lambda given: ran.append("use"), name="use")

    @flow(store="memory")
    def main():
        seen.append(make())
        use(seen[-1])
        ran.fail_once()
        return seen[-1]

    run_id = f"value-{next(index for index, each in enumerate(VALUES) if each is value)}"
    with pytest.raises(Boom):
        main.kickoff(run_id=run_id)
    results = [main.kickoff(run_id=run_id), main.kickoff(run_id=run_id)]
    assert all(is_like(each, value) for each in seen + results) and ran == ["make", "use", "end", "end"]


def test_state_attributes_and_results_of_every_kind_come_back(ran):
    class Keeper(Flow):
        @start()
        def fill(self):
            self.state.update(enumerate(VALUES))
            self.kept = VALUES
            return VALUES

        @listen(fill)
        def read(self, values):
            ran.fail_once()
            return [self.state[index] for index in range(len(VALUES))], self.kept, values

    for values in resumed(Keeper):
        assert [each for each, value in zip(values, VALUES, strict=True) if not is_like(each, value)] == []


def test_a_model_keeps_which_of_its_fields_were_set():
    make = step(lambda: Note(body="a"))
    assert flow(lambda: make()).kickoff().model_dump(exclude_unset=True) == {"text": "a!"}


@pytest.mark.parametrize(
    ("annotation", "returned", "rebuilt"),
    [
        (list[Note], [{"body": "a"}], [Note(body="a")]),
        (dt.date, "2030-01-02", dt.date(2030, 1, 2)),
        (Sequence[int], (1, 2), (1, 2)),
        (Iterable[int], [1, 2], [1, 2]),
        (dict[str, Iterable[dt.date]], {"a": ["2030-01-02"]}, {"a": [dt.date(2030, 1, 2)]}),
        ("Point | None", None, None),
        ("NotImported", 1, 1),
        (None, threading.Lock(), None),
    ],
)
def test_results_are_rebuilt_by_their_annotations(annotation, returned, rebuilt):
    @step
    def make() -> annotation:
        return returned

    assert flow(lambda: make()).kickoff() == rebuilt


@pytest.mark.parametrize("value", [threading.Lock(), {"deep": [object()]}, iter([1]), "loop"])
def test_a_result_that_cannot_be_recorded_is_an_error_and_its_step_runs_once(value, ran):
    if value == "loop":
        (value := []).append(value)
    make = step(lambda: ran.append("make") or value, name="make", retries=2)

    @flow
    def main():
        try:
            return make()
        except Exception:
            return "swallowed"

    for _ in range(2):
        with pytest.raises(RecordingError, match=r"'make'.*cannot be recorded"):
            main.kickoff(run_id="r")
    assert ran == ["make"]


def test_a_wrong_annotation_can_be_corrected_without_repeating_the_step(ran):
    def version(annotation):
        @step
        def make() -> annotation:
            ran.append("make")
            return "text"

        return flow(lambda: make(), name="main")

    with pytest.raises(RecordingError, match="does not fit"):
        version(int).kickoff(run_id="r")
    assert version(str).kickoff(run_id="r") == "text" and ran == ["make"]


@pytest.mark.parametrize("value", [threading.Lock(), lambda: 1, [object()], iter(n for n in ())])
def test_an_argument_that_cannot_be_digested_is_refused(value, ran):
    use = step(lambda given: ran.append("use"))
    with pytest.raises(RecordingError, match="'given'"):
        flow(lambda: use(value)).kickoff()
    assert ran == []


def test_arguments_that_only_look_equal_keep_their_own_results(ran):
    arguments = [1, 1.0, True, "1", b"1", [1], (1,), {1}, Decimal(1), {"a": 1}, [("a", 1)], 10**5000, "a".upper]
    arguments += ["b".upper, Colour.RED, "red", Note(body="a"), Note(body="b")]
    index_of = step(lambda given: next(index for index, each in enumerate(arguments) if each is given))

    @flow
    def main():
        found = [index_of(each) for each in (arguments[::-1] if ran else arguments)]
        ran.fail_once()
        return found

    assert resumed(main) == list(range(len(arguments)))[::-1]


def test_crews_agents_and_outputs_are_the_same_arguments_in_another_process():
    code = """
        from crewrt import Agent, Crew, Task
        from crewrt.flow import flow, step
        from crewrt.testing import ScriptedLLM

        agent = Agent(role="Worker", llm=ScriptedLLM("text"))
        crew = Crew(tasks=[Task(description="Do.", agent=agent)])

        @step
        def use(what) -> None:
            print("used")

        @flow
        def main():
            for what in (crew, agent, crew.tasks[0], agent.llm, crew.kickoff(), {"a", "b", "c", "d"}):
                use(what)
            if sys.argv[1] == "first":
                sys.exit(3)

        main.kickoff(run_id="r")
    """
    first, second = run_python(code, "first"), run_python(code, "second")
    assert (first.returncode, first.stdout.count("used")) == (3, 6), first.stderr
    assert (second.returncode, second.stdout) == (0, ""), second.stderr


def test_a_crews_output_can_be_a_result(stage, ran):
    stage.script["A"] = json.dumps({"body": "a"})
    crew = stage.crew(stage.task("A", output_pydantic=Note))
    write = step(lambda: crew.kickoff())

    @flow
    def main():
        output = write()
        ran.fail_once()
        return output

    output = resumed(main)
    assert output.pydantic == output.tasks_output[0].pydantic == Note(body="a")
    assert output.token_usage.successful_requests == stage.count("A") == 1


def test_changing_a_result_does_not_change_its_record(ran):
    make = step(lambda: {"items": ["x" * 600]})

    @flow
    def main():
        for _ in range(2):
            made = make()
            made["items"].append("mine")
        ran.fail_once()
        return len(made["items"])

    assert resumed(main) == 2


def test_inputs_keep_their_types_when_a_resume_leaves_them_out(ran):
    @flow
    def main(note: Note, day, pair):
        ran.fail_once()
        return note, day, pair

    inputs = {"note": Note(body="a"), "day": dt.date(2030, 1, 2), "pair": (1, 2)}
    with pytest.raises(Boom):
        main.kickoff(inputs, run_id="r")
    assert main.kickoff(from_checkpoint="r") == tuple(inputs.values())


def test_a_dataclass_with_a_field_that_is_not_set_yet_is_recorded(ran):
    @dataclass
    class Lazy:
        name: str
        cache: dict = field(init=False)

    make, name_of = step(lambda: Lazy("a"), name="make"), step(lambda lazy: lazy.name, name="name_of")
    assert flow(lambda: name_of(make())).kickoff() == "a"


@pytest.mark.parametrize("front", ["function", "class"])
async def test_a_value_that_grows_is_recorded_as_its_changes(front):
    grow = step(lambda notes: [*notes, f"{len(notes):0200}"], idempotent=True)

    @flow
    def function(rounds):
        notes = []
        for _ in range(rounds):
            notes = grow(notes)
        return len(notes)

    class Growing(Flow):
        @start("again")
        def add(self):
            self.state.setdefault("notes", []).append("x" * 200)
            return self.state["notes"]

        @router(add)
        def check(self, notes):
            return "again" if len(notes) < self.state["rounds"] else "done"

    sizes = []
    for rounds in (40, 80):
        await (function if front == "function" else Growing()).akickoff({"rounds": rounds}, run_id=f"r{rounds}")
        sizes.append(sum(len(data) for _, data in (await open_store(None).read(f"r{rounds}"))[1]))
    assert sizes[1] < 2.2 * sizes[0]
