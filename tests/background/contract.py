"""What a Runner and Temporal's workers both do. Each has a subclass, and its own `serving` and `submitter`.

`async with serving(target, **options) as queue` works on runs. `submitter(target)` only submits and follows them.
"""

import asyncio
import time
from datetime import date

import pytest
from pydantic import BaseModel

from crewrt import Answer, Budget, Flow, TextFile, ask, current_run, events
from crewrt.errors import (
    BatchError,
    BudgetExceededError,
    DefinitionError,
    InputError,
    ModelError,
    RemoteError,
    RunCancelledError,
)
from crewrt.flow import flow, human_feedback, listen, start, step
from crewrt.report import read_run
from crewrt.testing import prompt_of, tool_call
from crewrt.tools import tool
from tests.kit import Hold, Stage, recorder


class Receipt(BaseModel):
    text: str
    day: date


class Tally(BaseModel):
    count: int = 0
    seen: list[str] = []


async def paused(run):
    async for event in (following := run.events()):
        if not event.depth and getattr(event, "status", None):
            await following.aclose()
            assert event.status == "paused", event
            return event.exception.questions


async def recorded_events(run, after=None):
    return [event async for event in run.events(after) if not isinstance(event, events.LLMStreamChunkEvent)]


def outline(heard):
    return [(event.type, event.depth, event.child_id, getattr(event, "call_id", None)) for event in heard]


def article(name, stage, **options):
    @step
    def publish(text: str, day: date) -> Receipt:
        return Receipt(text=text, day=day)

    @flow(name=name, **options)
    async def article(topic: str, day: date) -> Receipt:
        draft = await stage.crew(stage.task("A", "{topic}"), name="writers").akickoff({"topic": topic})
        return await publish(draft.raw, day)

    return article


def refunding(name, **options):
    refunded = []

    @tool(requires_approval=True)
    def refund(euros: int) -> str:
        """Refund a customer."""
        refunded.append(euros)
        return "Refunded"

    stage = Stage(A=[tool_call("refund", euros=500), "done"])
    return stage.crew(stage.task("A", tools=[refund]), name=name, **options), refunded


class Contract:
    async def test_a_flow_gives_what_its_kickoff_would(self, serving, name):
        target, inputs = article(name, Stage(), stream=True), {"topic": "tides", "day": date(2027, 1, 2)}
        async with serving(target) as queue:
            run = await queue.asubmit(inputs)
            assert await run.aresult() == Receipt(text="out-A", day=date(2027, 1, 2))
        output = await run.aoutput()
        assert (output.json_dict["text"], output.token_usage.successful_requests) == ("out-A", 1)
        assert await run.astatus() == "completed"

    async def test_a_flows_inputs_and_files_arrive_as_they_were_given(self, serving, name):
        @flow(name=name)
        def kinds(when, tally, pair, notes):
            return [when, tally, pair, notes.load()[0]]

        inputs = {"when": date(2027, 1, 2), "tally": Tally(count=2), "pair": (1, 2)}
        async with serving(kinds) as queue:
            run = await queue.asubmit(inputs, {"notes": TextFile(b"neap")})
            assert await run.aresult() == [*inputs.values(), b"neap"]

    async def test_each_run_of_a_flow_class_has_a_state_of_its_own(self, serving, name):
        class Counting(Flow[Tally]):
            @start()
            def add(self):
                self.state.count += 1
                self.state.seen.append("add")

            @listen(add)
            def total(self):
                return {self.state.count}

        counting = Counting(name=name)
        async with serving(counting) as queue:
            batch = await queue.asubmit_for_each([{"count": 1}, {"count": 10}])
            assert await batch.aresults() == [{2}, {11}]
        heard = await recorded_events(batch.runs[1])
        finished = [event.method_name for event in heard if isinstance(event, events.MethodExecutionFinishedEvent)]
        assert (finished, heard[-1].result) == (["add", "total"], {11})
        assert (heard[-1].state.count, heard[-1].state.seen, counting.state.seen) == (11, ["add"], [])

    async def test_a_follower_of_a_flow_hears_what_a_listener_does(self, serving, name):
        heard, listener = recorder()
        inner = article("inner", Stage())

        @step
        async def commission(topic: str) -> Receipt:
            return await inner(topic, date(2027, 1, 2))

        @flow(name=name, listeners=[listener])
        async def outer():
            return (await commission("tides")).text

        async with serving(outer) as queue:
            run = await queue.asubmit()
            followed = await recorded_events(run)
        kinds = {event.type for event in followed}
        assert len(kinds) == 10 and followed[-1].result == "out-A"
        assert outline(followed) == outline(event for event in heard if event.type in kinds)
        assert outline(await recorded_events(run)) == outline(followed)

    async def test_a_reader_goes_on_from_any_event_with_none_lost_or_told_twice(self, serving, submitter, name):
        slow = Hold("slow")

        @tool
        async def look() -> str:
            """Look."""
            return await slow()

        stage = Stage(A=[tool_call("look"), "out-A"])

        @flow(name=name)
        async def both():
            crews = stage.crew(stage.task("A", tools=[look]), name="a"), stage.crew("B", "C", name="b")
            return [result.raw for result in await asyncio.gather(*(crew.akickoff() for crew in crews))]

        async with serving(both) as queue:
            run, heard = await queue.asubmit(), []
            async for event in run.events():
                heard += [event] * (event.type != "llm_stream_chunk")
                if event.type == "crew_kickoff_completed":
                    slow.release.set()
        assert len(set(outline(heard))) > 10
        elsewhere = submitter(both).run(run.run_id)
        for index, event in enumerate(heard[:-1]):
            rest = await recorded_events(elsewhere, event.cursor)
            assert sorted(outline(rest), key=str) == sorted(outline(heard[index + 1 :]), key=str)
        with pytest.raises(InputError, match="after takes"):
            await recorded_events(elsewhere, "yesterday")

    @pytest.mark.parametrize(
        ("given", "meant"),
        [
            ("Yes!", (True, "Yes!", None)),
            ("No.", (False, "No.", None)),
            ("Shorter", (False, "Shorter", None)),
            (Answer(True, "if it is short", by="Imke"), (True, "if it is short", "Imke")),
            (Answer(False, "ok"), (False, "ok", None)),
        ],
    )
    async def test_a_flow_gets_the_persons_own_words(self, serving, name, given, meant):
        @flow(name=name)
        async def review():
            answer = await ask("Publish?")
            return answer.approved, answer.text, answer.by

        async with serving(review) as queue:
            run = await queue.asubmit()
            (question,) = await paused(run)
            await run.aanswer({question.id: given})
            assert await run.aresult() == meant

    async def test_a_paused_flow_takes_no_place_and_is_answered_while_nobody_works(self, serving, submitter, name):
        drafts = []

        class Review(Flow):
            @start()
            @human_feedback("Send it?", emit=["send", "hold"], default_outcome="hold")
            def draft(self):
                drafts.append(self.state["n"])
                return "draft"

            @listen("send")
            def sent(self, feedback):
                return f"sent on {feedback.feedback}"

            @listen("hold")
            def kept(self):
                return "kept"

        async with serving(Review(name=name), concurrency=1) as queue:
            runs = [await queue.asubmit({"n": n}) for n in range(2)]
            questions = [await paused(run) for run in runs]
        for run, (question,), words in zip(runs, questions, ["Send", ""], strict=True):
            await submitter(Review(name=name)).run(run.run_id).aanswer({question.id: words})
        async with serving(Review(name=name)):
            assert [await run.aresult() for run in runs] == ["sent on Send", "kept"]
        assert sorted(drafts) == [0, 1]

    async def test_a_cancelled_flow_goes_on_when_it_is_submitted_again(self, serving, name):
        hold = Hold()
        stage = Stage(B=[hold, "out-B"])

        @flow(name=name)
        async def two():
            return [(await stage.crew(task, name=task).akickoff()).raw for task in "AB"]

        async with serving(two) as queue:
            run = await queue.asubmit()
            await hold.reached.wait()
            await run.acancel()
            with pytest.raises(RunCancelledError):
                await run.aresult()
            last = (await recorded_events(run))[-1]
            assert (last.type, last.status, hold.cancelled) == ("flow_failed", "cancelled", True)
            assert await (await queue.asubmit(run_id=run.run_id)).aresult() == ["out-A", "out-B"]
        assert stage.count("A") == 1

    async def test_a_flows_errors_reach_whoever_waits(self, serving, name):
        @step
        def divide(by: int) -> float:
            if by < 0:
                raise ModelError("refused", status=400)
            return 1 / by

        @flow(name=name)
        def inverse(of: int):
            return divide(of)

        async with serving(inverse) as queue:
            batch = await queue.asubmit_for_each([{"of": 0}, {"of": 2}, {"of": "two"}, {"of": -1}])
            with pytest.raises(BatchError) as raised:
                await batch.aresults()
        zero, half, word, refused = raised.value.results
        assert (type(zero), zero.type, half, type(word)) == (RemoteError, "ZeroDivisionError", 0.5, InputError)
        assert (type(refused), refused.status) == (ModelError, 400)
        heard = [event.type for event in await recorded_events(batch.runs[0])]
        assert heard[-2:] == ["method_execution_failed", "flow_failed"]

    async def test_closing_lets_a_flows_calls_finish_and_starts_no_others(self, serving, name):
        paying, writing, paid = Hold(), Hold("out-A"), []
        stage = Stage(A=writing)

        @step
        async def pay() -> str:
            await paying()
            paid.append((await stage.crew("P", name="ledger").akickoff()).raw)
            return "paid"

        @step
        def ship() -> str:
            paid.append("shipped")
            return "shipped"

        @flow(name=name)
        async def order():
            await asyncio.gather(pay(), stage.crew("A", "B", name="writers").akickoff())
            return await ship()

        async with serving(order, grace=600) as queue:
            run = await queue.asubmit()
            await paying.reached.wait()
            await writing.reached.wait()
            asyncio.get_running_loop().call_later(0.1, writing.release.set)
            asyncio.get_running_loop().call_later(0.3, paying.release.set)
        assert (paid, stage.count("B"), await run.astatus()) == (["out-P"], 0, "queued")
        async with serving(order):
            assert await run.aresult() == "shipped"
        assert (paid, stage.count("A"), stage.count("P")) == (["out-P", "shipped"], 1, 1)

    async def test_an_agent_alone_answers_its_messages(self, serving, name):
        stage = Stage(A=Receipt(text="paid", day=date(2027, 1, 2)))
        async with serving(stage.agent(name), response_format=Receipt) as queue:
            run = await queue.asubmit("<A> Write {it} up", run_id=name)
            assert (await run.aresult()).pydantic == stage.script["A"] and "Write {it} up" in stage.prompt("A")
            assert (await (await queue.asubmit("<A> Write {it} up", run_id=name)).aresult()).pydantic.text == "paid"
            with pytest.raises(InputError, match="other messages"):
                await queue.asubmit("<A> Something else", run_id=name)
            with pytest.raises(InputError, match="needs something to answer"):
                await queue.asubmit()
            history = [{"role": "user", "content": "<A> I am Imke"}, {"role": "assistant", "content": "Noted"}]
            await (await queue.asubmit([*history, {"role": "user", "content": "Who am I?"}])).aresult()
        assert stage.count("A") == 2 and stage.asked["A"][1].messages[1:3] == history

    async def test_a_conversation_goes_on_from_run_to_run_within_its_scope(self, serving, name):
        stage = Stage(A=["Noted, Imke", "second", "third"])
        async with serving(stage.agent(name)) as queue:
            for text, scope in [("<A> I am Imke", "u1"), ("<A> Who am I?", "u1"), ("<A> Who am I?", "u2")]:
                run = await queue.asubmit(text, conversation_id="chat", memory_scope=scope)
                await run.aresult()
            with pytest.raises(InputError, match="no turn of the conversation"):
                await queue.asubmit(run_id=run.run_id, conversation_id="other", memory_scope="u2")
        assert {"role": "assistant", "content": "Noted, Imke"} in stage.asked["A"][1].messages
        assert "Imke" not in stage.prompt("A")

    @pytest.mark.parametrize("form", ["function", "coroutine", "generator", "async generator"])
    async def test_deps_are_made_for_each_kickoff_from_the_run_and_never_stored(self, serving, name, form):
        closed = []

        def function(run):
            return f"hunter2-{run.metadata['user']}-{run.memory_scope}-{run.run_id}"

        async def coroutine(run):
            return function(run)

        def generator(run):
            yield function(run)
            closed.append(run.run_id)

        async def async_generator(run):
            yield function(run)
            closed.append(run.run_id)

        @flow(name=name, metadata={"app": "shop"})
        async def who():
            await ask("Go on?")
            return current_run().deps == f"hunter2-imke-s-{name}", current_run().metadata

        async with serving(who, deps=locals()[form.replace(" ", "_")]) as queue:
            run = await queue.asubmit(run_id=name, metadata={"user": "imke"}, memory_scope="s")
            await run.aanswer({(await paused(run))[0].id: True})
            assert await run.aresult() == (True, {"app": "shop", "user": "imke"})
            with pytest.raises(InputError, match="deps=lambda run"):
                await queue.asubmit(deps="hunter2")
        assert closed == [name, name] * ("generator" in form)
        assert not any(b"hunter2" in data for _, data in (await queue.store.read(name))[1])

    async def test_a_run_whose_deps_cannot_be_made_fails(self, serving, name):
        async with serving(Stage().crew("A", name=name), deps=lambda run: run.metadata["user"]) as queue:
            run = await queue.asubmit()
            with pytest.raises(RemoteError, match="KeyError: 'user'"):
                await run.aresult()
            assert await run.astatus() == "failed"

    async def test_a_budget_is_for_one_run_and_is_raised_by_submitting_again(self, serving, name):
        stage = Stage()
        async with serving(stage.crew("A", "B", "C", name=name)) as queue:
            for options in ({"budget": Budget(requests=1)}, {}):
                with pytest.raises(BudgetExceededError, match="requests=1"):
                    await (await queue.asubmit(run_id=name, **options)).aresult()
            assert (await (await queue.asubmit(run_id=name, budget=Budget(requests=3))).aresult()).raw == "out-C"
            assert (await (await queue.asubmit()).aresult()).raw == "out-C"
            with pytest.raises(BatchError, match="requests=2"):
                await (await queue.asubmit_for_each([{}], batch_id=name, budget=Budget(requests=2))).aresults()
            await (await queue.asubmit_for_each([{}], batch_id=name, budget=Budget(requests=3))).aresults()
        assert stage.count("A") == 3

    async def test_an_answer_changes_a_calls_arguments_and_says_who_gave_it(self, serving, name):
        crew, refunded = refunding(name)
        async with serving(crew) as queue:
            run = await queue.asubmit()
            (question,) = await paused(run)
            await run.aanswer({question.id: Answer(True, arguments={"euros": 150}, by="duty manager")})
            await run.aresult()
        (wait,) = (await read_run(queue.store, run.run_id)).answered
        assert (refunded, wait.by, wait.changes) == ([150], "duty manager", {"euros": 150})

    async def test_changed_arguments_that_are_not_valid_never_reach_the_tool(self, serving, name):
        crew, refunded = refunding(name)
        async with serving(crew) as queue:
            run = await queue.asubmit()
            changes = [{"euros": 150}, {"euros": "plenty"}]
            async for event in run.events():
                if getattr(event, "status", None) == "paused":
                    await run.aanswer({event.exception.questions[0].id: Answer(True, arguments=changes.pop())})
        assert event.output.raw == "done" and refunded == [150] * (not changes)

    async def test_a_question_that_nobody_answers_is_refused_at_its_deadline(self, serving, name):
        crew, refunded = refunding(name, answer_timeout=1)
        async with serving(crew) as queue:
            assert (await (await queue.asubmit()).aresult()).raw == "done"
        assert refunded == []

    async def test_deadlines_pass_while_nobody_works_and_an_answer_in_time_stands(self, serving, name):
        @flow(name=name)
        async def review():
            answer = await ask("Publish?", timeout=4)
            return answer.approved, answer.expired

        async with serving(review) as queue:
            prompt, late = await queue.asubmit(), await queue.asubmit()
            (first,), (second,) = await paused(prompt), await paused(late)
        await prompt.aanswer({first.id: "yes"})
        await asyncio.sleep(max(first.deadline, second.deadline) - time.time() + 0.05)
        assert await late.aquestions() == []
        with pytest.raises(InputError, match="deadline"):
            await late.aanswer({second.id: True})
        async with serving(review):
            assert [await prompt.aresult(), await late.aresult()] == [(True, False), (False, True)]

    async def test_only_a_crew_flow_or_agent_can_be_served(self, submitter):
        with pytest.raises(DefinitionError, match="an instance of a Flow"):
            submitter(prompt_of)
