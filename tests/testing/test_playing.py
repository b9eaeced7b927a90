"""Whatever a crew asks of its models while a tape records, the tape answers afterwards."""

import asyncio
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from pydantic import BaseModel

from crewrt import (
    LLM,
    Agent,
    BaseLLM,
    Budget,
    Crew,
    HallucinationGuardrail,
    ImageFile,
    LLMGuardrail,
    Memory,
    Runner,
    StringKnowledgeSource,
    Task,
)
from crewrt.errors import BudgetExceededError, ContextOverflowError, ModelError, TaskTimeoutError
from crewrt.flow import flow, step
from crewrt.runtime.agent import notes
from crewrt.testing import ScriptedLLM, TapeError, prompt_of, recorded, tool_call, tool_calls
from crewrt.tools import TXTSearchTool
from tests.kit import Hold, Stage, raws, reject, run_python
from tests.llm.provider import Provider, chat, error

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 2000
MANUAL = "\n\n".join(f"Section {number} is about part {number}. " * 20 for number in range(30))


class Trip(BaseModel):
    city: str


def look(what: str) -> str:
    """Look something up."""
    return f"found {what}"


def error_of(kind, work, *arguments, **options):
    with pytest.raises(kind) as raised:
        work(*arguments, **options)
    return raised.value


def counting():
    """A model that never says the same thing twice."""
    numbers = count(1)
    return ScriptedLLM(lambda _: f"reply {next(numbers)}")


def test_a_providers_replies_play_with_no_key_and_no_server(monkeypatch):
    used = []

    def stock(product: str) -> int:
        """How many are left."""
        used.append(product)
        return 3

    call = {"id": "x9", "type": "function", "function": {"name": "stock", "arguments": '{"product":"kettle"}'}}
    crew = Crew(tasks=[Task(description="Check.", agent=Agent(role="Clerk", tools=[stock]))])
    with Provider() as provider, monkeypatch.context() as patch:
        provider.script = [error(429), chat(None, "tool_calls", tool_calls=[call]), chat("Three\nleft.")]
        for name, value in [("MODEL", "gpt-4o"), ("OPENAI_BASE_URL", provider.url), ("OPENAI_API_KEY", "sk-0123456")]:
            patch.setenv(name, value)
        with recorded("deep/down/tape.json"):
            first = crew.kickoff()
    with recorded("deep/down/tape.json"):
        again = crew.kickoff()

    assert (again.raw, again.token_usage, again.cost) == ("Three\nleft.", first.token_usage, first.cost)
    assert again.cost > 0 and used == ["kettle", "kettle"]


@pytest.mark.parametrize("model", ["anthropic/claude-x", "bedrock/claude-x", "vertex_ai/gemini-x", "local/no/such"])
def test_playing_needs_no_sign_in_no_weights_and_no_wait(model):
    with recorded("tape.json"):
        for _ in range(3):
            Agent(role="A", llm=ScriptedLLM("Hi", model=model), tools=[look]).kickoff("Hello")
    agent = Agent(role="A", llm=LLM(model, max_rpm=1), tools=[look], max_rpm=1)
    with recorded("tape.json"):
        assert [agent.kickoff("Hello").raw for _ in range(3)] == ["Hi"] * 3


def test_it_is_there_after_a_plain_import():
    done = run_python("import crewrt\nwith crewrt.testing.recorded('tape.json'): pass")
    assert done.returncode == 0, done.stderr


def test_judges_plans_guardrails_typed_output_and_delegation(twice):
    checked = []

    def guardrail(output):
        checked.append(output.raw)
        return reject("bad")(output)

    delegate = tool_call("delegate_work_to_coworker", task="Do <W>", coworker="Worker B")
    stage = Stage(A=[delegate, "bad", "good"], B='{"city": "Oslo"}')
    judge = ScriptedLLM('{"valid": true}', model="judge")
    crew = stage.crew(
        stage.task("A", agent=stage.agent(allow_delegation=True), guardrail=guardrail),
        stage.task("B", output_pydantic=Trip, guardrail=LLMGuardrail(description="Be right", llm=judge)),
        planning=True,
        planning_llm=ScriptedLLM('{"plans": [{"task": 1, "plan": "Think"}]}'),
    )
    first, again = twice(crew.kickoff)
    assert (raws(again), again.pydantic) == (raws(first), Trip(city="Oslo"))
    assert checked == ["bad", "good"] * 2 and again.token_usage == first.token_usage


@pytest.mark.parametrize("records_stream", [False, True])
def test_a_tape_recorded_one_way_plays_the_other(records_stream):
    crew = Stage(A=[tool_call("look", what="up"), "One two three."]).crew("A")
    crew.tasks[0].tools = [look]

    def work(streams):
        return "".join(chunk.content for chunk in crew.astream()) if streams else crew.kickoff().raw

    for streams in (records_stream, not records_stream):
        with recorded("tape.json"):
            assert work(streams) == "One two three."


def test_flows_nested_crews_and_direct_calls_in_tools(twice):
    llm = counting()

    def research(topic: str) -> str:
        """Ask others."""
        return Agent(role="Inner", llm=llm).kickoff(topic).raw + llm.call("And directly?")

    outer = ScriptedLLM([tool_call("research", topic="tides"), lambda request: request.messages[-1]["content"]])

    @step
    def polish(text: str) -> str:
        return llm.call(f"Polish {text}")

    @flow
    async def article() -> str:
        draft = await Agent(role="Outer", llm=outer, tools=[research]).akickoff("Write.")
        return draft.raw + await polish(draft.raw)

    assert twice(article.kickoff) == ("reply 1reply 2reply 3",) * 2


def test_rows_are_matched_by_request_in_any_order_and_number():
    crew = Crew(tasks=[Task(description="On {n}", agent=Agent(role="A", llm=counting()))])
    with recorded("tape.json"):
        first = [result.raw for result in crew.kickoff_for_each([{"n": n} for n in range(9)])]
    with recorded("tape.json"):
        assert [result.raw for result in crew.kickoff_for_each([{"n": n} for n in (7, 2, 7)])] == [
            first[n] for n in (7, 2, 7)
        ]


def test_equal_requests_play_in_their_order_and_then_run_out(twice):
    llm = ScriptedLLM(["z", "a", "z", "m"])
    assert twice(lambda: [llm.call("Pick") for _ in range(4)]) == (["z", "a", "z", "m"],) * 2
    with pytest.raises(TapeError, match="more often"):
        twice.play(lambda: [llm.call("Pick") for _ in range(5)])


def test_a_loop_that_waits_for_another_answer_ends(twice):
    llm = ScriptedLLM("no")
    twice(lambda: llm.call("Done?"))
    with pytest.raises(TapeError, match="more often"):
        twice.play(lambda: any(llm.call("Done?") == "yes" for _ in count()))


@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%A", "%B %d, %Y at %H:%M"])
def test_the_injected_date_may_change(twice, monkeypatch, date_format):
    stage, judge = Stage(), HallucinationGuardrail(llm=ScriptedLLM('{"claims": []}'))
    crew = stage.crew(stage.task("A", agent=stage.agent(inject_date=True, date_format=date_format), guardrail=judge))
    twice(crew.kickoff)

    class Later(datetime):
        @classmethod
        def fromtimestamp(cls, seconds):
            return datetime.fromtimestamp(seconds + 400 * 86_400)

    monkeypatch.setattr(notes, "datetime", Later)
    assert twice.play(crew.kickoff).raw == "out-A"


def test_a_users_own_sentence_about_today_may_not(twice):
    agent = Agent(role="A", llm=ScriptedLLM("Fine."))
    twice(lambda: agent.kickoff("Write an advert.\n\nToday is 50% off toasters."))
    with pytest.raises(TapeError, match="60% off"):
        twice.play(lambda: agent.kickoff("Write an advert.\n\nToday is 60% off toasters."))


def test_results_that_a_caller_adds_may_come_in_any_order():
    llm = ScriptedLLM([tool_calls(("look", {"what": "a"}), ("look", {"what": "b"})), "Both."])

    async def converse(order):
        messages = [{"role": "user", "content": "Go"}]
        reply = await llm.acomplete(messages)
        results = [{"role": "tool", "tool_call_id": call.id, "content": call.raw} for call in reply.tool_calls]
        return (await llm.acomplete([*messages, reply.message(), *results[::order]])).text

    for order in (1, -1):
        with recorded("tape.json"):
            assert asyncio.run(converse(order)) == "Both."


def test_a_fallbacks_reply_plays(twice):
    llm = ScriptedLLM(ModelError("down"), fallbacks=[ScriptedLLM("Spare", model="spare")])
    assert twice(lambda: llm.call("Hi")) == ("Spare", "Spare")


def test_an_overflow_plays_so_that_the_same_summary_is_asked_for(twice):
    def answer(request):
        prompt = prompt_of(request)
        if len(prompt) > 3000:
            raise ContextOverflowError("too long")
        return "word " * 1500 if "First" in prompt else "short"

    agent = Agent(role="A", llm=ScriptedLLM(answer))
    crew = Crew(tasks=[Task(description=text, agent=agent) for text in ("First", "Second")])
    first, again = twice(crew.kickoff)
    assert again.raw == "short" and again.token_usage == first.token_usage


def test_a_model_with_tools_in_its_prompt_that_wraps_another(twice):
    inner = ScriptedLLM(['<tool_call>{"name": "look", "arguments": {"what": "up"}}</tool_call>'] * 2 + ["Seen."])
    used = []

    class Wrapper(BaseLLM):
        def call(self, messages):
            return inner.call(messages)

    def look(what: str) -> str:
        """Look."""
        used.append(what)
        return "sky"

    agent = Agent(role="A", llm=Wrapper("mine"), tools=[look])
    assert twice(lambda: agent.kickoff("Go").raw) == ("Seen.", "Seen.")
    assert used == ["up", "up"]  # the echo of a call is not run, either time
    assert "scripted" not in Path("tape.json").read_text()


def test_a_file_is_known_by_its_digest(twice):
    crew = Crew(tasks=[Task(description="See", agent=Agent(role="A", llm=ScriptedLLM(media_types=["image/*"])))])
    twice(lambda: crew.kickoff(input_files={"photo": ImageFile(PNG)}))
    assert os.path.getsize("tape.json") < 2000
    with pytest.raises(TapeError, match=r"\+ file: image/png sha256:"):
        twice.play(lambda: crew.kickoff(input_files={"photo": ImageFile(PNG + b"!")}))


def test_errors_that_the_block_expects_play_too(twice):
    class Quota(Exception):
        pass

    def attempt(problem):
        with pytest.raises(type(problem), match="no more") as raised:
            ScriptedLLM(problem).call(type(problem).__name__)
        return getattr(raised.value, "status", None)

    assert twice(lambda: [attempt(ModelError("no more", status=402)), attempt(Quota("no more"))]) == ([402, None],) * 2


def test_a_budget_stops_a_played_run_where_it_stopped_the_real_one(twice):
    def work():
        crew = Stage().crew("A", "B")
        with pytest.raises(BudgetExceededError) as raised:
            crew.kickoff(budget=Budget(requests=1))
        return crew.kickoff(from_checkpoint=raised.value.run_id, budget=Budget(requests=9)).raw

    assert twice(work) == ("out-B", "out-B")


def test_a_call_that_timed_out_times_out_again(twice):
    agent = Agent(role="A", llm=ScriptedLLM(Hold()), max_execution_time=0.3)
    twice(lambda: error_of(TaskTimeoutError, agent.kickoff, "Go"))


def test_a_stream_that_was_left_half_read_plays_that_far(twice):
    class Slow(BaseLLM):
        async def generate(self, request):
            await request.on_delta(["First "])
            await asyncio.Event().wait()

    def work():
        with Agent(role="A", llm=Slow("slow")).astream("Go") as stream:
            return next(iter(stream)).content

    assert twice(work) == ("First ", "First ")


class Embedder:
    def __init__(self):
        self.calls = 0

    def __call__(self, texts):
        self.calls += 1
        return [[text.count(digit) + 0.1 for digit in "0123456789"] for text in texts]


def test_knowledge_plays_in_an_empty_store_though_it_was_indexed_before_it_was_recorded(twice):
    def crew(text):
        sources = [StringKnowledgeSource(content=text)]
        return Stage().crew("A", name="manual", knowledge_sources=sources, embedder=embedder)

    embedder = Embedder()
    crew(MANUAL).kickoff()
    with recorded("tape.json"):
        crew(MANUAL).kickoff()
    embedder.calls = 0
    assert twice.play(crew(MANUAL).kickoff).raw == "out-A" and embedder.calls == 0
    with pytest.raises(TapeError, match=r"(?s)no vector.*\+ .*Chapter 7"):
        twice.play(crew(MANUAL.replace("Section 7", "Chapter 7")).kickoff)


def test_a_crew_recalls_what_it_did_then_whatever_its_memory_holds_now(twice, server):
    server.script = [lambda it: {"data": [{"embedding": [1.0, len(text)]} for text in it.body["input"]]}]
    stage = Stage(A=["Do A as before.", "Do A again."])
    crew = stage.crew("A", name="team", memory=True, embedder={"provider": "openai", "config": {"url": server.url}})
    crew.kickoff()
    with recorded("tape.json"):
        crew.kickoff()
    assert "Do A as before." in stage.prompt("A")

    crew.embedder = "openai/text-embedding-3-small"
    with recorded("tape.json"):
        assert crew.kickoff().raw == "Do A again."
    result = twice.play(crew.kickoff)
    assert (result.raw, result.memory_errors) == ("Do A again.", [])


def test_a_memory_that_is_used_directly_gets_its_vectors_from_the_tape(twice):
    embedder = Embedder()

    def work():
        memory, embedder.calls = Memory(embedder=embedder), 0
        for text in ("Locker 111", "Locker 999"):
            memory.remember(text)
        return memory.recall("99")[0].record.content, embedder.calls > 0

    assert twice(work) == (("Locker 999", True), ("Locker 999", False))


async def test_a_plain_with_works_in_an_async_test():
    agent = Agent(role="A", llm=counting())
    for _ in range(2):
        with recorded("tape.json"):
            assert (await agent.akickoff("Go")).raw == "reply 1"


def test_a_search_tool_that_has_its_vectors_already_puts_them_on_the_tape(twice):
    Path("manual.txt").write_text(MANUAL)
    embedder, tool = Embedder(), partial(TXTSearchTool, txt="manual.txt")
    used = tool(embedder=embedder)
    used.run(search_query="77")
    with recorded("tape.json"):
        found = used.run(search_query="77")
    embedder.calls = 0
    assert (twice.play(lambda: tool(embedder=embedder).run(search_query="77")), embedder.calls) == (found, 0)


async def test_blocks_in_tasks_at_once_and_their_runners_do_not_mix():
    llm, both = counting(), asyncio.Barrier(2)

    async def use(name):
        crew = Crew(name=name, tasks=[Task(description="Go", agent=Agent(role="A", llm=llm))])
        async with recorded(name), Runner(crew) as runner:
            await both.wait()
            result = await (await runner.asubmit()).aresult()
            said = await llm.acall("Hi")
            await both.wait()
            return result.raw, said

    first = await asyncio.gather(use("a.json"), use("b.json"))
    assert await asyncio.gather(use("b.json"), use("a.json")) == first[::-1]
    assert len(llm.requests) == 4


def test_a_runner_or_a_thread_from_before_the_block_uses_its_tape():
    llm = counting()
    with (
        ThreadPoolExecutor() as pool,
        Runner(Crew(tasks=[Task(description="Go", agent=Agent(role="A", llm=llm))])) as runner,
    ):
        for _ in range(2):
            with recorded("tape.json"):
                assert (pool.submit(llm.call, "Hi").result(), runner.submit().result().raw) == ("reply 1", "reply 2")
    assert llm.call("Hi") == "reply 3"


def test_nested_blocks_keep_their_own_calls():
    llm = counting()
    for _ in range(2):
        with recorded("outer.json"):
            assert llm.call("Hi") == "reply 1"
            with recorded("inner.json"):
                assert llm.call("Hi") == "reply 2"
            assert llm.call("Hi") == "reply 3"
    assert len(json.loads(Path("inner.json").read_text())["conversations"]) == 1


def test_a_thread_of_neither_of_two_blocks_is_refused():
    llm, entered, done = counting(), threading.Event(), threading.Event()

    def other():
        with recorded("other.json"):
            entered.set()
            done.wait()

    with ThreadPoolExecutor(2) as pool:
        blocked = pool.submit(other)
        entered.wait()
        with pytest.raises(TapeError, match="Several tapes"), recorded("tape.json"):
            pool.submit(llm.call, "Hi").exception()
        done.set()
    assert isinstance(blocked.exception(), TapeError) and not llm.requests


@pytest.mark.filterwarnings("ignore:Nothing on the tape")
async def test_work_that_outlives_a_playing_block_reaches_no_model():
    llm, ended = counting(), asyncio.Event()

    async def later():
        await ended.wait()
        await llm.acall("Hi")

    async with recorded("tape.json"):
        await llm.acall("Hi")
    async with recorded("tape.json"):
        late = asyncio.create_task(later())
    ended.set()
    with pytest.raises(TapeError, match="after its end"):
        await late
    assert len(llm.requests) == 1
