import asyncio
from pathlib import Path

import anyio
import pytest

from crewrt import Agent, Crew, Flow, RunPaused, Task, current_run
from crewrt.errors import ContextOverflowError, InputError, StoreError
from crewrt.flow import flow, start
from crewrt.hooks import InterceptionPoint
from crewrt.messages import text_size
from crewrt.report import read_run, render_html
from crewrt.store.in_memory import MemoryStore
from crewrt.testing import ScriptedLLM, prompt_of, tool_call
from crewrt.tools import tool
from tests.kit import Hold

C = {"conversation_id": "c"}


def agent(script="ok", **options):
    return Agent(role="Clerk", llm=ScriptedLLM(script), **options)


def said(request):
    return [(message["role"], message["content"]) for message in request.messages if message["role"] != "system"]


async def history(**options):
    """The texts that the conversation's next turn is shown. That turn fails, and so adds nothing."""
    reader = agent(RuntimeError())
    with pytest.raises(RuntimeError):
        await reader.akickoff("?", **C, **options)
    return [text for _, text in said(reader.llm.requests[0])[:-1]]


def stored():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())


def as_crew(clerk, **options):
    crew = Crew(tasks=[Task(description="{message}", agent=clerk)], **options)
    return lambda text, **given: crew.akickoff({"message": text}, **given)


def as_function(clerk, **options):
    @flow(**options)
    async def talk(message: str) -> str:
        return (await clerk.akickoff(message)).raw

    return lambda text, **given: talk.akickoff({"message": text}, **given)


def as_class(clerk, **options):
    class Talk(Flow):
        @start()
        async def answer(self):
            return (await clerk.akickoff(self.state["message"])).raw

    return lambda text, **given: Talk(**options).akickoff({"message": text}, **given)


def as_agent(clerk, **options):
    return clerk.model_copy(update=options).akickoff


every_kind = pytest.mark.parametrize("kind", [as_agent, as_crew, as_function, as_class])


async def test_a_list_keeps_its_roles_and_its_instructions_join_the_agents():
    clerk = agent()
    roles = ["user", "system", "assistant", "tool", "user"]
    result = await clerk.akickoff([{"role": role, "content": f"m{n}"} for n, role in enumerate(roles)])
    (request,) = clerk.llm.requests
    assert request.messages[0] == {"role": "system", "content": "You are Clerk.\n\nm1"}
    assert said(request) == [("user", "m0"), ("assistant", "m2"), ("user", "tool: m3"), ("user", "m4")]
    assert result.tasks_output[0].messages[:-1] == request.messages


async def test_a_list_may_end_with_the_assistant():
    clerk = agent()
    await clerk.akickoff([{"role": "user", "content": "Count."}, {"role": "assistant", "content": "One"}])
    assert [role for role, _ in said(clerk.llm.requests[0])] == ["user", "assistant", "user"]


@pytest.mark.parametrize("messages", [[], [{"role": "user"}], ["Hello"], None, [{"role": [], "content": "x"}]])
async def test_what_is_no_list_of_messages_is_refused(messages):
    with pytest.raises(InputError, match="messages"):
        await agent().akickoff(messages)


async def test_a_run_is_bound_to_its_messages_and_its_conversation():
    clerk, messages = agent(), [{"role": "assistant", "content": "Hi"}, {"role": "user", "content": "Hello"}]
    await clerk.akickoff(messages, run_id="r", **C)
    await clerk.akickoff(messages, run_id="r", **C)
    with pytest.raises(InputError, match="other messages"):
        await clerk.akickoff(messages[1:], run_id="r")
    with pytest.raises(InputError, match="no turn of"):
        await clerk.akickoff(messages, run_id="r", conversation_id="d")
    assert await history() == ["Hi", "Hello", "ok"]


async def test_a_run_that_had_its_list_as_one_text_still_gives_its_result():
    clerk = agent(["first", "second"])
    await clerk.akickoff("assistant: Hi\n\nuser: Hello", run_id="r")
    messages = [{"role": "assistant", "content": "Hi"}, {"role": "user", "content": "Hello"}]
    assert (await clerk.akickoff(messages, run_id="r")).raw == "first"


@pytest.mark.parametrize("name", ["", 7, "a\nb"])
async def test_a_conversation_id_is_a_name(name):
    with pytest.raises(InputError, match="conversation_id"):
        await agent().akickoff("Hello", conversation_id=name)


@every_kind
async def test_turns_follow_one_another_within_a_scope_until_it_is_forgotten(kind):
    clerk = agent(["Noted", "Imke", "Who?"])
    talk = kind(clerk)
    await talk("I am Imke", **C, memory_scope="u1")
    await talk("Who am I?", **C, memory_scope="u1", run_id="second")
    assert "I am Imke" in clerk.llm.prompts[1] and "Noted" in clerk.llm.prompts[1]
    assert await history(memory_scope="u1") == ["I am Imke", "Noted", "Who am I?", "Imke"]
    assert await history(memory_scope="u2") == await history() == []
    report = await read_run(Crew(tasks=[]).run_store, "second")
    assert "I am Imke" in await anyio.to_thread.run_sync(render_html, report)
    await clerk.aforget("u1")
    assert b"Imke" not in await anyio.to_thread.run_sync(stored)
    assert await history(memory_scope="u1") == []


async def test_each_task_of_a_crew_has_the_history_as_context_and_so_has_a_replay():
    clerk = agent()
    crew = Crew(tasks=[Task(description="{a} {b}", agent=clerk), Task(description="Check.", agent=clerk, context=[])])
    await crew.akickoff({"a": "one", "b": 2}, **C)
    await crew.akickoff({"a": "three", "b": 4}, **C)
    await crew.areplay("task-2")
    assert all("user: a: one\nb: 2\n\nassistant: ok" in prompt for prompt in clerk.llm.prompts[2:])
    assert len(await history()) == 4


@every_kind
async def test_turns_that_come_at_once_each_see_all_those_before(kind):
    talk = kind(agent(lambda request: f"saw {prompt_of(request).count('saw')}"))
    await asyncio.gather(*(talk(f"m{number}", **C) for number in range(8)))
    assert (await history())[1::2] == [f"saw {number}" for number in range(8)]


async def test_other_conversations_do_not_wait_and_a_cancelled_turn_lets_the_next_go():
    hold = Hold()
    first = asyncio.create_task(agent(hold).akickoff("first", **C))
    await hold.reached.wait()
    second, third = (asyncio.create_task(agent().akickoff(text, **C)) for text in ("second", "third"))
    await agent().akickoff("elsewhere", conversation_id="d")
    assert not third.done()
    second.cancel()
    first.cancel()
    await asyncio.gather(first, second, third, return_exceptions=True)
    assert await history() == ["third", "ok"]


@every_kind
async def test_a_failed_turn_leaves_nothing_until_it_is_resumed(kind):
    talk = kind(agent([RuntimeError(), "fixed"]))
    with pytest.raises(RuntimeError):
        await talk("Help", **C, run_id="r")
    assert await history() == []
    await talk("Help", from_checkpoint="r")
    await talk("Help", from_checkpoint="r")
    assert await history() == ["Help", "fixed"]


@every_kind
async def test_a_paused_turn_lets_others_pass_and_goes_on_from_what_it_saw(kind):
    refund = tool("refund", requires_approval=True)(lambda: "Refunded")
    clerk = agent([tool_call("refund"), "Done"], tools=[refund])
    talk = kind(clerk)
    await agent("Hi").akickoff("Hello", **C)
    with pytest.raises(RunPaused) as paused:
        await talk("Refund me", **C, run_id="r")
    await agent("Soon").akickoff("When?", **C)
    await talk("Refund me", from_checkpoint="r", answers={paused.value.questions[0].id: True})
    assert "Hello" in clerk.llm.prompts[1] and "When?" not in clerk.llm.prompts[1]
    assert await history() == ["Hello", "Hi", "When?", "Soon", "Refund me", "Done"]


async def test_a_run_whose_last_write_is_lost_does_not_add_its_turn_twice():
    class Flaky(MemoryStore):
        fails = True

        async def write(self, claim, entries, status="running"):
            if status == "completed" and self.fails:
                self.fails = False
                await super().write(claim, [], "failed")
                raise StoreError("The disk is full.")
            await super().write(claim, entries, status)

    store, clerk = Flaky(), agent()
    with pytest.raises(StoreError):
        await clerk.akickoff("Hello", **C, store=store, run_id="r")
    await clerk.akickoff("Hello", store=store, run_id="r")
    assert await history(store=store) == ["Hello", "ok"]


async def test_a_turn_holds_only_what_hooks_and_guardrails_left():
    clerk = agent("Card 4111", guardrail=lambda output: (True, "Card ****"))
    crew = Crew(tasks=[Task(description="{message}", agent=clerk)])
    crew.on(InterceptionPoint.INPUT)(lambda context: {"message": "I am [name]"})
    await crew.akickoff({"message": "I am Imke"}, **C)
    assert await history() == ["I am [name]", "Card ****"]


async def test_an_agent_in_a_tool_has_the_history_only_if_it_asks_and_adds_no_turn():
    inner = agent("inner")

    @tool
    async def consult() -> str:
        await inner.akickoff("Apart")
        return (await inner.akickoff("Along", conversation_id=current_run().conversation_id)).raw

    await agent("Hi").akickoff("Hello", **C)
    await agent([tool_call("consult"), "outer"], tools=[consult]).akickoff("Ask them", **C)
    assert ["Hello" in prompt for prompt in inner.llm.prompts] == [False, True]
    assert await history() == ["Hello", "Hi", "Ask them", "outer"]


def summarising(request):
    if "Summarise" in prompt_of(request):
        return "They are Imke." if "Imke" in prompt_of(request) else "Nothing."
    return "word " * 20


@every_kind
async def test_a_long_conversation_is_summarised_now_and_then_and_stays_short(kind):
    clerk = agent(summarising)
    talk = kind(clerk, history_budget=300)
    for number in range(40):
        await talk(f"Turn {number}." if number else "I am Imke.", **C)
    summaries = sum("Summarise" in prompt for prompt in clerk.llm.prompts)
    assert 2 <= summaries <= 8 and max(map(len, clerk.llm.prompts)) < 1900
    assert "They are Imke." in clerk.llm.prompts[-1] and "Turn 38." in clerk.llm.prompts[-1]


async def test_a_summary_counts_in_its_turn_and_loses_nothing_if_it_fails():
    for number in range(4):
        await agent("word " * 20).akickoff(f"Turn {number}", **C)
    with pytest.raises(RuntimeError):
        await agent(history_budget=60, summary_llm=ScriptedLLM(RuntimeError())).akickoff("More", **C)
    assert len(await history()) == 8
    cheap = ScriptedLLM("Short")
    result = await agent(history_budget=60, summary_llm=cheap).akickoff("More", **C)
    assert result.token_usage.successful_requests == 1 + len(cheap.requests) > 1


async def test_a_flow_with_no_agent_reads_its_history_and_can_name_a_model_for_summaries():
    seen = []

    @flow(history_budget=100, summary_llm=ScriptedLLM("Much was said."))
    async def echo(message: str) -> str:
        seen.append(current_run().history)
        return message

    for number in range(10):
        await echo.akickoff({"message": f"{number} " * 30}, **C)
    assert [message["role"] for message in seen[1]] == ["user", "assistant"]
    assert "Much was said." in seen[-1][0]["content"] and text_size(seen[-1]) < 600


@pytest.mark.parametrize("kind", [as_agent, as_crew])
async def test_a_history_that_overflows_a_small_model_is_shortened_for_it(kind):
    for number in range(20):
        await agent("word " * 40).akickoff(f"Turn {number}" if number else "I am Imke", **C)
    small = agent(lambda request: ContextOverflowError("full") if text_size(request.messages) > 2500 else summarising)
    await kind(small)("Last", **C)
    assert all(part in small.llm.prompts[-1] for part in ("Imke", "Turn 19", "Last"))


async def test_a_flow_that_calls_a_model_itself_has_its_summaries_from_that():
    llm = ScriptedLLM(summarising)

    @flow(history_budget=300)
    async def talk(message: str) -> str:
        return await llm.acall([*current_run().history, {"role": "user", "content": message}])

    for number in range(30):
        await talk.akickoff({"message": f"Turn {number}." if number else "I am Imke."}, **C)
    assert all("Imke" in prompt for prompt in llm.prompts) and max(map(len, llm.prompts)) < 1900


async def test_whoever_answers_an_agent_needs_only_the_runs_id():
    clerk = agent([tool_call("refund"), "Done"], tools=[tool("refund", requires_approval=True)(lambda: "Refunded")])
    with pytest.raises(RunPaused) as paused:
        await clerk.akickoff([{"role": "assistant", "content": "Hi"}, {"role": "user", "content": "{Refund}"}], **C)
    await clerk.akickoff(from_checkpoint=paused.value.run_id, answers={paused.value.questions[0].id: True})
    assert await history() == ["Hi", "{Refund}", "Done"] and len(clerk.llm.requests) == 2
    assert (await clerk.akickoff(from_checkpoint=paused.value.run_id)).raw == "Done"


async def test_forget_reaches_a_store_that_only_kickoffs_named():
    @flow
    def function() -> None: ...

    class Class(Flow):
        @start()
        def go(self): ...

    for eraser in (agent(), Crew(tasks=[]), function, Class()):
        await agent().akickoff("Hello", **C, memory_scope="u1", store="own.db")
        await eraser.aforget("u1", store="own.db")
        assert await history(memory_scope="u1", store="own.db") == []


async def test_a_stream_is_a_turn():
    async with agent("Good day").astream("Hello", **C) as stream:
        assert [chunk.content async for chunk in stream] == ["Good ", "day"]
    assert await history() == ["Hello", stream.result.raw]
