import asyncio
import time
from pathlib import Path

import pytest
from pydantic import BaseModel, create_model

from crewrt import CheckpointConfig, ConditionalTask, Task
from crewrt.errors import CrewChangedError, GuardrailError, HookAborted, InputError, RunBusyError, RunNotFoundError
from crewrt.testing import ScriptedLLM, tool_call
from crewrt.tools import idempotency_key, tool
from tests.kit import Hold, Stage, raws, reject


class Crash(Exception):
    pass


def crash(crew, *args, **options):
    with pytest.raises(Crash) as caught:
        crew.kickoff(*args, **options)
    return caught.value.run_id


def charger(**options):
    keys = []

    @tool(**options)
    def charge(amount: int) -> str:
        """Charge the card."""
        keys.append(idempotency_key())
        if amount < 0 and len(keys) == 1:
            raise HookAborted("interrupted")
        return "charged"

    return keys, charge


def test_resuming_repeats_no_model_call_tool_call_or_condition(stage):
    (keys, charge), asked = charger(), []
    stage.script["C"] = [tool_call("charge", amount=1), "rude", Crash(), "kind"]
    skipped = stage.task("B", kind=ConditionalTask, condition=asked.append)
    crew = stage.crew("A", skipped, stage.task("C", "{topic}", tools=[charge], guardrail=reject("rude")))
    result = crew.kickoff(from_checkpoint=crash(crew, {"topic": "bees"}))
    assert (raws(result), len(keys), len(asked), stage.count("A")) == (["out-A", "", "kind"], 1, 1, 1)
    assert stage.asked["C"][3].messages == stage.asked["C"][2].messages
    assert result.token_usage.successful_requests == 4


def test_a_finished_run_gives_its_stored_result_and_refuses_other_inputs(stage):
    calls = []
    crew = stage.crew("A", before_kickoff_callbacks=[calls.append], after_kickoff_callbacks=[calls.append])
    first = crew.kickoff({"a": 1, "b": 2}, run_id="r")
    assert (
        crew.kickoff({"b": 2, "a": 1}, run_id="r")
        == first
        == crew.kickoff(from_checkpoint=CheckpointConfig(restore_from="r"))
    )
    assert (stage.count("A"), len(calls)) == (1, 2)
    for inputs in ({"a": 2, "b": 2}, {"a": True, "b": 2}, None):
        with pytest.raises(InputError, match="other inputs"):
            crew.kickoff(inputs, run_id="r")


def test_a_run_that_failed_over_its_inputs_can_be_given_better_ones(stage):
    crew = stage.crew(stage.task("A", "{topic}"))
    with pytest.raises(InputError):
        crew.kickoff({"topc": "bees"}, run_id="r")
    crew.kickoff({"topic": "bees"}, run_id="r")
    assert crew.kickoff(from_checkpoint="r").tasks_output[0].description == "Do <A>. bees"


@pytest.mark.parametrize("options", [{"run_id": ""}, {"run_id": 7}, {"run_id": "a\nb"}, {"memory_scope": ""}])
def test_a_name_that_cannot_be_one_is_refused(stage, options):
    with pytest.raises(InputError, match=next(iter(options))):
        stage.crew("A").kickoff(**options)


def test_an_unknown_checkpoint_starts_nothing(stage):
    with pytest.raises(RunNotFoundError, match="'nope'"):
        stage.crew("A").kickoff(from_checkpoint="nope")
    assert stage.asked == {}


@pytest.mark.parametrize("idempotent", [False, True])
def test_an_interrupted_tool_runs_again_only_if_it_is_idempotent(stage, idempotent):
    keys, charge = charger(idempotent=idempotent, max_usage_count=1)
    stage.script["A"] = [tool_call("charge", amount=-1), "done"]
    crew = stage.crew(stage.task("A", tools=[charge]))
    with pytest.raises(HookAborted):
        crew.kickoff(run_id="r")
    crew.kickoff(run_id="r")
    assert keys == [keys[0]] * (1 + idempotent)
    assert ("charged" if idempotent else "outcome is unknown") in stage.results("A")[0]


def test_each_call_and_run_has_its_own_idempotency_key(stage):
    keys, charge = charger()
    stage.script["A"] = lambda request: tool_call("charge", amount=1) if len(request.messages) < 5 else "done"
    stage.crew(stage.task("A", tools=[charge])).kickoff_for_each([{}, {}])
    assert len(set(keys)) == 4


def test_preparation_runs_again_but_the_recorded_inputs_and_date_stand(stage, monkeypatch):
    stage.script["A"] = [Crash(), "out-A"]
    stamps = iter(["first", "second"])
    late = stage.task("B", "{stamp}", agent=stage.agent(inject_date=True, date_format="%Y"))
    crew = stage.crew("A", late, before_kickoff_callbacks=[lambda inputs: {"stamp": next(stamps)}])
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1e9)
        run_id = crash(crew)
    crew.kickoff(from_checkpoint=run_id)
    assert "first" in stage.prompt("B") and "2001" in stage.prompt("B") and list(stamps) == []


def test_only_the_effects_that_were_cut_off_are_made_on_resume(stage):
    done = []

    def flaky(output):
        done.append("crew")
        if done.count("crew") == 1:
            raise Crash

    crew = stage.crew(stage.task("A", output_file="a.txt", callback=lambda _: done.append("task")), task_callback=flaky)
    run_id = crash(crew)
    Path("a.txt").write_text("edited since")
    crew.kickoff(from_checkpoint=run_id)
    assert (done, Path("a.txt").read_text(), stage.count("A")) == (["task", "crew", "crew"], "edited since", 1)


def test_a_run_that_used_up_its_retries_gets_as_many_again(stage):
    stage.script["A"] = ["bad"] * 5 + ["good"]
    crew = stage.crew(stage.task("A", guardrail=reject("bad"), guardrail_max_retries=1))
    for count in (2, 4):
        with pytest.raises(GuardrailError):
            crew.kickoff(run_id="r")
        assert stage.count("A") == count
    assert crew.kickoff(run_id="r").raw == "good"


class Other(BaseModel):
    n: int


@pytest.mark.parametrize(
    "edited",
    [
        lambda s: ["A", s.task("B", "differently"), "C"],
        lambda s: ["A", s.task("B", agent=s.agent("Poet")), "C"],
        lambda s: ["A", s.task("B", context=[]), "C"],
        lambda s: ["A", s.task("B", output_pydantic=Other), "C"],
        lambda s: ["A", s.task("B", guardrail=reject("out")), "C"],
        lambda s: ["A", "X", "B", "C"],
        lambda s: ["B", "A", "C"],
        lambda s: ["A", "C"],
    ],
)
def test_editing_finished_work_is_refused_by_name(edited):
    run_id, stage = crash(Stage(C=Crash()).crew("A", "B", "C")), Stage()
    with pytest.raises(CrewChangedError, match="Task 'B'"):
        stage.crew(*edited(stage)).kickoff(from_checkpoint=run_id)
    assert stage.asked == {}
    assert stage.crew("A", "B", stage.task("C", "mended"), "D").kickoff(from_checkpoint=run_id).raw == "out-D"


def test_a_task_edited_after_it_failed_keeps_its_tool_results_and_drops_its_drafts(stage):
    keys, charge = charger()
    stage.script["A"] = [tool_call("charge", amount=1), "stale draft", "fresh"]

    def broken(output):
        raise Crash

    run_id = crash(stage.crew(stage.task("A", tools=[charge], guardrail=broken)))
    result = stage.crew(stage.task("A", "mended", tools=[charge])).kickoff(from_checkpoint=run_id)
    assert (result.raw, len(keys), stage.results("A")) == ("fresh", 1, ["charged"])
    assert "mended" in stage.prompt("A") and "stale" not in stage.prompt("A")
    assert result.tasks_output[0].messages[:-1] == stage.asked["A"][-1].messages


def test_context_from_another_crew_is_recorded(stage):
    stage.script["B"] = [Crash(), "done"]
    stage.crew(a := stage.task("A")).kickoff()
    run_id = crash(stage.crew(stage.task("B", context=[a])))
    stage.crew(stage.task("B", context=[stage.task("A")])).kickoff(from_checkpoint=run_id)
    assert "out-A" in stage.prompt("B")


@pytest.mark.parametrize("store", [None, "memory"])
async def test_one_run_is_advanced_by_one_kickoff_at_a_time(stage, store, tmp_path):
    stage.script["A"] = hold = Hold()
    crew = stage.crew("A", store=store)
    first = asyncio.create_task(crew.akickoff(run_id=tmp_path.name))
    await hold.reached.wait()
    with pytest.raises(RunBusyError):
        await crew.akickoff(run_id=tmp_path.name)
    hold.release.set()
    assert (await first).raw == "late" and Path(".crewrt").exists() == (store is None)


def test_replay_starts_a_new_run_and_leaves_the_old(stage):
    stage.script["B"] = ["first", "second", "third"]
    crew = stage.crew(stage.task("A", "{topic}"), b := stage.task("B", "{topic} {year}"), "C")
    old = crew.kickoff({"topic": "bees", "year": 1})
    b.expected_output = "Better text"
    new = crew.replay("B", {"topic": "ants"})
    assert (raws(new), new.token_usage.successful_requests) == (["out-A", "second", "out-C"], 2)
    assert "ants 1" in stage.prompt("B") and new.tasks_output[0].description == "Do <A>. bees"
    assert raws(crew.replay(crew.tasks[2])) == raws(new) and stage.count("A") == 1
    b.expected_output = "Text"
    assert raws(crew.replay("C", run_id=old.run_id))[1] == "first" and crew.kickoff(from_checkpoint=old.run_id) == old


def test_replay_says_what_it_lacks(stage):
    stage.script["A"] = Crash()
    crew = stage.crew("A", "Second")
    with pytest.raises(RunNotFoundError, match="no recorded run"):
        crew.replay("Second")
    crash(crew)
    with pytest.raises(InputError, match=r"no task 'Secnd'.*'Second'"):
        crew.replay("Secnd")
    with pytest.raises(InputError, match="'A' has no output"):
        crew.replay("Second")


def test_a_runs_scope_is_taken_up_only_by_a_caller_who_points_at_that_run(stage):
    crew = stage.crew("A", "B")
    crew.kickoff(run_id="r", memory_scope="ann")
    crew.replay("B", run_id="r")
    crew.replay("B", memory_scope="ann")
    assert crew.kickoff(from_checkpoint="r").raw == crew.kickoff(run_id="r", memory_scope="ann").raw == "out-B"
    assert [run.scope for run in asyncio.run(crew.run_store.runs())] == ["ann"] * 3
    for scope in (None, "bob"):
        with pytest.raises(InputError, match="memory_scope"):
            crew.kickoff(run_id="r", memory_scope=scope)
        with pytest.raises(InputError, match="memory_scope"):
            crew.replay("B", memory_scope=scope)
    with pytest.raises(InputError, match="memory_scope"):
        crew.replay("B", run_id="r", memory_scope="bob")


def test_a_replay_finds_its_own_scopes_latest_run_behind_any_number_of_others(stage):
    stage.script["A"] = ["for a guest", "for a user"]
    crew = stage.crew("A", "B")
    crew.kickoff()
    crew.kickoff_for_each([{}] * 60, memory_scope="ann")
    assert raws(crew.replay("B")) == ["for a guest", "out-B"]


def test_the_record_grows_with_the_output_and_holds_each_text_once(stage):
    def stored(count):
        stage.script.update({f"T{n}": f"{n:04}" + "x" * 2000 for n in range(count)})
        tasks = (stage.task(f"T{n}", "{big}", guardrail=lambda o: (True, o.raw)) for n in range(count))
        crew = stage.crew(*tasks)
        run_id = crew.kickoff({"big": "y" * 5000}).run_id
        return b"".join(data for _, data in asyncio.run(crew.run_store.read(run_id))[1])

    small, large = stored(10), stored(100)
    assert len(large) < 10 * len(small) and large.count(b"0007xxx") == large.count(b"y" * 5000) == 1


def test_a_task_that_had_called_tools_cannot_be_moved_unless_it_keeps_its_id(stage):
    keys, charge = charger()
    stage.script["A"] = [tool_call("charge", amount=1), Crash(), "done"]
    pay, first = (Task(description=text, agent=stage.agent(), tools=[charge], context=[]) for text in ("<A>", "<B>"))
    run_id = crash(stage.crew(pay))
    with pytest.raises(CrewChangedError, match="name='task-1'"):
        stage.crew(first, pay).kickoff(from_checkpoint=run_id)
    pay.name = "task-1"
    assert raws(stage.crew(first, pay).kickoff(from_checkpoint=run_id)) == ["out-B", "done"]
    assert len(keys) == 1 and stage.results("B") == []


def test_edits_to_what_an_unfinished_task_is_given_take_effect(stage):
    def build(file, outside, fields, text):
        model = create_model("Shape", **fields)
        task = stage.task("B", text, input_files={"f": file}, context=[outside], output_pydantic=model)
        return stage.crew("A", task, planning=True, planning_llm=ScriptedLLM("the old plan"))

    stage.crew(x := stage.task("X"), y := stage.task("Y")).kickoff()
    stage.script["B"] = [Crash(), Crash(), '{"width": 1}']
    run_id = crash(build(b"old file", x, {"height": int}, ""))
    crash(build(b"new file", y, {"width": int}, ""), from_checkpoint=run_id)
    assert all(word in stage.prompt("B") for word in ("new file", "out-Y", "width", "the old plan"))
    build(b"new file", y, {"width": int}, "mended").kickoff(from_checkpoint=run_id)
    assert "the old plan" not in stage.prompt("B")


def test_after_kickoff_callbacks_are_each_made_once_and_added_tasks_make_a_new_result(stage):
    calls = []

    def sign(result):
        calls.append(result.raw)
        result.raw += " (signed)"

    def flaky(result):
        raise Crash

    callbacks = [sign, flaky]
    run_id = crash(stage.crew("A", after_kickoff_callbacks=callbacks))
    crash(stage.crew("A", after_kickoff_callbacks=callbacks), from_checkpoint=run_id)
    result = stage.crew("A", "B", after_kickoff_callbacks=[sign]).kickoff(from_checkpoint=run_id)
    assert (calls, result.raw) == (["out-A", "out-B"], "out-B (signed)")


def test_a_task_callbacks_edit_stands_in_context_and_in_the_store(stage):
    crew = stage.crew(stage.task("A", callback=lambda output: setattr(output, "raw", "edited")), "B")
    assert raws(crew.kickoff(run_id="r")) == raws(crew.kickoff(run_id="r")) == ["edited", "out-B"]
    assert stage.prompt("B").endswith("edited")


def test_the_tool_cache_outlives_a_crash(stage):
    keys, charge = charger()
    stage.script.update(A=[tool_call("charge", amount=1), "done"], B=[Crash(), tool_call("charge", amount=1), "done"])
    crew = stage.crew(stage.task("A", tools=[charge]), stage.task("B", tools=[charge]), cache=True)
    crew.kickoff(from_checkpoint=crash(crew))
    assert len(keys) == 1 and stage.results("B") == ["charged"]


def test_replay_keeps_the_text_of_inputs_that_it_does_not_replace(stage):
    crew = stage.crew("A", b := stage.task("B", "{who} {topic}"))
    crew.kickoff({"who": Other(n=1), "topic": "bees"})
    with pytest.raises(InputError):
        crew.kickoff({}, run_id="never began")
    b.description += " {year}"
    crew.before_kickoff_callbacks = [lambda inputs: {**inputs, "year": 1999}]
    crew.replay("B")
    assert "n=1 bees 1999" in stage.prompt("B")
    crew.replay("B", {"topic": "ants"})
    assert "n=1 ants 1999" in stage.prompt("B")


def test_memory_gets_an_output_as_its_callback_left_it(stage):
    stage.script["A"] = "card 4111"
    crew = stage.crew(stage.task("A", "card", callback=lambda output: setattr(output, "raw", "card XXXX")), memory=True)
    crew.kickoff()
    crew.kickoff()
    assert "card XXXX" in stage.prompt("A") and "4111" not in stage.prompt("A")


async def test_the_last_output_is_in_the_store_before_the_end_hook(stage):
    crew, stored = stage.crew("A"), []

    @crew.on("execution_end")
    async def look(context):
        stored.extend(place for place, _ in (await crew.run_store.read(context.run_id))[1])

    await crew.akickoff()
    assert "A/output" in stored
