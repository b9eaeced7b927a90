import asyncio
import threading
import types

import pytest
from pydantic import BaseModel, ConfigDict, Field, model_validator

from crewrt.errors import InputError, RecordingError
from crewrt.flow import Flow, FlowPersistence, SQLiteFlowPersistence, and_, listen, persist, start
from tests.flow.kit import Boom, cancel_at, resumed


class Tally(BaseModel):
    count: int = 0
    notes: list[str] = []


def adding(base=Flow[Tally], mark=lambda method: method, **attributes):
    @start()
    def add(self):
        self.state.count += 1
        return self.state.count

    return types.new_class("Adding", (base,), exec_body=lambda body: body.update(add=mark(add), **attributes))


@pytest.mark.parametrize(("initial", "count"), [(Tally, 1), (Tally(count=4), 5), ({"count": "2"}, 3)])
def test_initial_state_is_a_class_a_model_or_a_dict_and_is_never_shared(initial, count):
    made = adding(Flow[Tally] if isinstance(initial, dict) else Flow, initial_state=initial)
    one, other = made(), made()
    assert one.kickoff() == other.kickoff() == count and one.flow_id != other.flow_id


def test_a_model_may_have_required_fields_and_a_fixed_id(ran):
    class Job(Tally):
        id: str = "1"
        topic: str

    class Work(adding(Flow[Job])):
        @listen("add")
        def end(self):
            ran.fail_once()
            return self.flow_id, self.state.topic, self.state.count

    with pytest.raises(InputError, match="topic"):
        Work().kickoff()
    with pytest.raises(Boom):
        Work().kickoff({"topic": "a"}, run_id="r")
    assert Work().kickoff({"topic": "b"}) == ("1", "b", 1) and Work().kickoff(from_checkpoint="r") == ("1", "a", 1)


def test_a_models_validators_see_the_inputs_and_may_derive_fields():
    class Job(Tally):
        topic: str = "none"
        title: str = ""

        @model_validator(mode="after")
        def _titled(self):
            self.title = self.topic.title()
            return self

    for inputs, title in [({"topic": "tides"}, "Tides"), (None, "None")]:
        main = adding(Flow[Job])()
        main.kickoff(inputs)
        assert main.state.title == title


def test_values_that_do_not_fit_their_fields_stop_no_later_kickoff():
    class Loose(BaseModel):
        topic: str = None
        report: str = ""
        count: int = 0

    @persist
    class Work(adding(Flow[Loose])):
        @listen("add")
        def end(self):
            before, self.state.report = self.state.report, {"not": "text"}
            return self.state.count, before

    main = Work()
    assert main.kickoff({"count": 1}) == (2, "") and main.kickoff({"count": 5}) == (6, {"not": "text"})
    assert Work().kickoff({"id": main.flow_id}) == (7, {"not": "text"})


@pytest.mark.parametrize("is_used", [False, True])
def test_only_a_resume_that_needs_a_lock_fails_and_by_its_name(ran, is_used):
    class Holder(Flow):
        @start()
        def connect(self):
            self.state["clients"] = {"lock": threading.Lock(), "count": 1}

        @listen(connect)
        def use(self):
            ran.fail_once()
            return self.state["clients"]["lock"].locked() if is_used else self.state["clients"]["count"]

    if is_used:
        with pytest.raises(RecordingError, match=r"state\.clients\['lock'\]"):
            resumed(Holder)
    else:
        assert resumed(Holder) == 1


def test_a_lock_that_each_instance_makes_serves_a_resume_and_a_restore(ran):
    class Guarded(Tally):
        model_config = ConfigDict(arbitrary_types_allowed=True)
        lock: object = Field(default_factory=threading.Lock)

    @persist()
    class Work(adding(Flow[Guarded])):
        @listen("add")
        def use(self):
            with self.state.lock:
                ran.fail_once()
            return self.state.count

    assert resumed(Work, {"id": "a"}) == 1 and Work().kickoff({"id": "a"}) == 2


@pytest.mark.parametrize("same_instance", [False, True])
@pytest.mark.parametrize("kept_in", ["dict", "model", "attributes"])
async def test_parallel_methods_keep_their_own_writes_and_a_failed_one_loses_its(ran, kept_in, same_instance):
    written, recorded = asyncio.Event(), asyncio.Event()

    class Fan(Flow):
        initial_state = Tally if kept_in == "model" else {"count": 0, "notes": []}
        count = 0

        def __init__(self):
            super().__init__()
            self.notes = []

        def write(self, name):
            if kept_in == "dict":
                self.state["count"] += 1
                self.state["notes"].append(name)
                return self.state["count"], sorted(self.state["notes"])
            holder = self.state if kept_in == "model" else self
            holder.count += 1
            holder.notes.append(name)
            return holder.count, sorted(holder.notes)

        @start()
        async def bad(self):
            self.write("bad")
            written.set()
            await recorded.wait()
            ran.fail_once()

        @start()
        async def good(self):
            await written.wait()
            self.write("good")

        @listen(good)
        async def after(self):
            recorded.set()

        @listen(and_(bad, after))
        def join(self):
            return self.write("join")

    main = Fan()
    with pytest.raises(Boom):
        await main.akickoff(run_id="r")
    assert await (main if same_instance else Fan()).akickoff(run_id="r") == (3, ["bad", "good", "join"])


async def test_a_sync_method_that_outlives_its_cancellation_does_not_write_to_the_resumed_state(ran):
    loop, reached, resuming, ended = asyncio.get_running_loop(), asyncio.Event(), threading.Event(), threading.Event()

    class Work(Flow[Tally]):
        @start()
        def add(self):
            ran.append(self.flow_id)
            if len(ran) == 1:
                loop.call_soon_threadsafe(reached.set)
                resuming.wait(10)
            else:
                resuming.set()
                ended.wait(10)
            self.state.count += 1
            ended.set()
            return self.state.count

    main = Work()
    await cancel_at(reached, main.akickoff(run_id="r"))
    assert main.flow_id == ran[0] and await main.akickoff(run_id="r") == 1


def test_a_resume_has_nothing_of_the_runs_that_its_instance_made_meanwhile(ran):
    class Work(Flow):
        @start()
        def begin(self):
            self.state.pop("dropped", None)

        @listen(begin)
        def end(self):
            ran.fail_once()
            return {key: value for key, value in self.state.items() if key != "id"}

    main = Work(dropped=1)
    with pytest.raises(Boom):
        main.kickoff({"user": "ann"}, run_id="r")
    main.kickoff({"user": "bo", "coupon": "bo's"})
    assert main.kickoff(from_checkpoint="r") == Work(dropped=1).kickoff(from_checkpoint="r") == {"user": "ann"}


@pytest.mark.parametrize("where", ["class", "bare", "method", "argument"])
def test_persist_restores_wherever_it_is_written(where):
    made = {
        "class": persist(SQLiteFlowPersistence("states.db"))(adding()),
        "bare": persist(adding()),
        "method": adding(mark=persist()),
        "argument": lambda: adding()(persistence=SQLiteFlowPersistence("states.db")),
    }[where]
    first, second = made(), made()
    assert (first.kickoff({"id": "a"}), second.kickoff({"id": "a"})) == (1, 2)
    assert (first.state_restored, second.state_restored) == (False, True)
    assert made().kickoff(restore_from_state_id="a") == made().kickoff({"id": "a"}) == 3
    with pytest.raises(InputError, match="'b'"):
        made().kickoff(restore_from_state_id="b")


def test_saved_state_can_be_read_written_and_kept_elsewhere():
    class Kept(FlowPersistence, dict):
        def save_state(self, flow_uuid, method_name, state_data):
            self[flow_uuid] = state_data.model_dump()

        async def load_state(self, flow_uuid):
            return self.get(flow_uuid)

    states, kept = SQLiteFlowPersistence("states.db"), Kept()
    states.save_state("a", "add", {"count": "4"})
    assert persist(states)(adding())().kickoff({"id": "a"}) == 5
    assert states.load_state("a") == {"id": "a", "count": 5, "notes": []} and states.load_state("b") is None
    assert [persist(kept)(adding())().kickoff({"id": "a"}) for _ in range(2)] == [1, 2] and kept["a"]["count"] == 2


def test_saved_state_belongs_to_its_scope_and_is_forgotten_with_it():
    made = persist(SQLiteFlowPersistence("states.db"))(adding())

    def turns():
        return [made().kickoff({"id": "a"}, memory_scope=scope) for scope in ("ann", "bo", None)]

    assert (turns(), turns()) == ([1, 1, 1], [2, 2, 2])
    made().forget("ann")
    assert turns() == [1, 3, 3]
