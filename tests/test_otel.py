import asyncio
import gc
import json
import weakref

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from crewrt import Crew, LLMGuardrail, RunPaused, ask
from crewrt.errors import GuardrailError, InputError, ModelError, RunBusyError
from crewrt.events import BaseEvent, event_bus
from crewrt.flow import Flow, flow, listen, router, start, step
from crewrt.otel import OpenTelemetryListener
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from crewrt.tools import tool
from tests.kit import meeting
from tests.report.runs import agent, crew, task


class Spans(SpanProcessor):
    def __init__(self):
        self.started, self.ended = [], []
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(self)
        self.tracer = self.provider.get_tracer("test")
        self.listener = OpenTelemetryListener(self.provider)

    def on_start(self, span, parent_context=None):
        self.started.append(weakref.ref(span))

    def on_end(self, span):
        self.ended.append(span)

    def named(self, name):
        return [span for span in self.ended if span.name == name]

    def tree(self, parent=None):
        """The spans under `parent`, in the order of their start: a name, or (name, children)."""
        under = [span for span in self.ended if span.parent == (parent and parent.context)]
        under.sort(key=lambda span: span.start_time)
        return [(span.name, below) if (below := self.tree(span)) else span.name for span in under]

    def statuses(self):
        return {span.name.split()[0]: span.attributes["crewrt.status"] for span in self.ended}


@pytest.fixture
def spans(caplog):
    made = Spans()
    yield made
    assert len(made.started) == len(made.ended)
    assert caplog.get_records("call") == []  # where both a listener's errors and the SDK's complaints go


@tool
async def look_up(city: str) -> str:
    """Look a city up."""
    if "Atlantis" in city:
        raise KeyError(city)
    return f"{city} is sunny"


CHAT = "chat scripted"


def simple(name):
    return (f"task {name}", [("invoke_agent Writer", [CHAT])])


async def test_spans_follow_the_conventions(spans):
    worker = agent([tool_call("look_up", city="Oslo"), "Sunny"], model="gemini/gemini-2.5-flash", tools=[look_up])
    result = await crew(task("a", worker)).akickoff(listeners=[spans.listener])
    first, used, second, attempt, _, run = spans.ended
    assert (first.name, first.kind, used.kind) == ("chat gemini-2.5-flash", trace.SpanKind.CLIENT, run.kind.INTERNAL)
    assert first.attributes["gen_ai.provider.name"] == gen_ai_attributes.GenAiProviderNameValues.GCP_GEMINI.value
    assert first.attributes["gen_ai.response.finish_reasons"] == ("tool_calls",)
    assert (used.attributes["gen_ai.tool.call.id"], attempt.attributes["gen_ai.agent.name"]) == ("call_1_0", "Writer")
    tokens = [span.attributes["gen_ai.usage.input_tokens"] for span in (first, second)]
    assert sum(tokens) == result.token_usage.prompt_tokens
    assert {span.attributes["gen_ai.conversation.id"] for span in spans.ended} == {result.run_id}
    operations = {span.attributes.get("gen_ai.operation.name") for span in (first, used, attempt, run)}
    assert len(operations & {value.value for value in gen_ai_attributes.GenAiOperationNameValues}) == 4
    known = {value for name, value in vars(gen_ai_attributes).items() if name.startswith("GEN_AI_")}
    assert {name for span in spans.ended for name in span.attributes if not name.startswith("crewrt.")} <= known


@pytest.mark.parametrize("how", ["awaited", "blocking", "streamed"])
async def test_a_run_goes_under_the_callers_span_and_leaves_it_current(spans, how):
    made = crew(task("a"), listeners=[spans.listener])
    with spans.tracer.start_as_current_span("request") as request:
        if how == "streamed":
            async for _ in made.astream():
                assert trace.get_current_span() is request
        else:
            await (made.akickoff() if how == "awaited" else asyncio.to_thread(made.kickoff))
        assert trace.get_current_span() is request
    assert spans.tree() == [("request", [("invoke_workflow test", [simple("a")])])]


async def test_concurrent_runs_and_async_siblings_keep_to_their_own_parents(spans):
    together = asyncio.Barrier(6)

    async def meet(request):
        await together.wait()
        return "Done"

    made = crew(*(task(name, agent(meet), async_execution=True) for name in "ab"), listeners=[spans.listener])

    async def serve():
        with spans.tracer.start_as_current_span("request"):
            await made.akickoff()

    await asyncio.gather(serve(), serve(), serve())
    assert spans.tree() == [("request", [("invoke_workflow test", [simple("a"), simple("b")])])] * 3


async def test_delegations_judges_nested_runs_and_a_tools_own_spans_nest(spans):
    @tool
    def research() -> str:
        """Run another crew."""
        with spans.tracer.start_as_current_span("own"):
            return crew(task("a")).kickoff(listeners=[spans.listener]).raw

    asks = tool_calls(("ask_question_to_coworker", {"question": "?", "coworker": "Expert"}), ("research", {}))
    lead, expert = agent([asks, "Done"], role="Lead", allow_delegation=True, tools=[research]), agent(role="Expert")
    judge = LLMGuardrail(description="Brief", llm=ScriptedLLM('{"valid": true}'))
    await crew(task("a", lead, guardrail=judge), agents=[lead, expert]).akickoff(listeners=[spans.listener])
    delegated = ("execute_tool ask_question_to_coworker", [("invoke_agent Expert", [CHAT])])
    nested = ("execute_tool research", [("own", [("invoke_workflow test", [simple("a")])])])
    work = [("invoke_agent Lead", [CHAT, delegated, nested, CHAT]), ("guardrail LLMGuardrail", [CHAT])]
    assert spans.tree() == [("invoke_workflow test", [("task a", work)])]


async def test_the_process_can_be_traced_and_a_second_subscription_adds_nothing(spans):
    with event_bus.scoped_handlers():
        event_bus.on(BaseEvent)(spans.listener)
        await crew(task("a")).akickoff()
        with pytest.raises(ModelError):
            await crew(task("a", agent(ModelError("Down")))).akickoff(listeners=[spans.listener])
    assert spans.tree() == [("invoke_workflow test", [simple("a")])] * 2
    assert {span.attributes["error.type"] for span in spans.ended[4:]} == {"ModelError"}


def broken(_):
    raise RuntimeError("Broken")


@pytest.mark.parametrize(("part", "name"), [("guardrail", "guardrail broken"), ("callback", "task a")])
async def test_user_code_that_raises_fails_its_span(spans, part, name):
    with pytest.raises(RuntimeError):
        await crew(task("a", **{part: broken})).akickoff(listeners=[spans.listener])
    assert spans.named(name)[0].status.status_code is trace.StatusCode.ERROR


async def test_a_run_that_fails_before_it_starts_has_a_span(spans):
    with pytest.raises(InputError):
        await crew(task("a", description="{topic}")).akickoff({"year": 1}, listeners=[spans.listener])
    assert spans.statuses() == {"invoke_workflow": "failed"}


async def test_a_pause_is_no_error_and_resuming_traces_only_new_calls(spans):
    made = crew(task("a"), task("b", human_input=True), listeners=[spans.listener])
    with pytest.raises(RunPaused) as paused:
        await made.akickoff(run_id="r")
    assert spans.statuses()["task"] == spans.statuses()["invoke_workflow"] == "paused"
    await made.akickoff(run_id="r", answers={paused.value.questions[0].id: True})
    assert spans.tree()[1] == ("invoke_workflow test", [("task b", ["invoke_agent Writer"])])
    assert all(span.status.is_ok for span in spans.ended)


async def test_cancelling_ends_every_span_but_a_refused_second_kickoff_does_not(spans):
    began = asyncio.Event()

    async def hang(request):
        began.set()
        await asyncio.Future()

    made = crew(task("a", agent(hang)), listeners=[spans.listener])
    running = asyncio.create_task(made.akickoff(run_id="r"))
    await began.wait()
    with pytest.raises(RunBusyError):
        await made.akickoff(run_id="r")
    assert spans.statuses() == {"invoke_workflow": "failed"}
    running.cancel()
    await asyncio.wait([running])
    assert spans.statuses() == dict.fromkeys(["chat", "invoke_agent", "task", "invoke_workflow"], "cancelled")


async def test_nothing_is_kept_after_a_run(spans):
    made = crew(task("a", async_execution=True), task("b", async_execution=True))
    await made.akickoff(listeners=[spans.listener])
    await made.akickoff()  # the store's thread holds on to its latest job
    gc.collect()
    assert [span() for span in spans.started] == [None] * 7


async def run_with_secrets(listener):
    asks = tool_calls(("look_up", {"city": "SECRET city"}), ("look_up", {"city": "SECRET Atlantis"}), ("SECRET", {}))
    worker = agent([asks, "SECRET answer"], role="{topic} writer", tools=[look_up])
    check = {"guardrail": lambda _: (False, "SECRET reason"), "guardrail_max_retries": 0}
    with pytest.raises(GuardrailError):
        await crew(task(None, worker, description="On {topic}", **check)).akickoff(
            {"topic": "SECRET topic"}, listeners=[listener]
        )


async def test_no_text_is_recorded_by_default(spans):
    await run_with_secrets(spans.listener)
    assert len(spans.ended) == 9
    assert "SECRET" not in "".join(span.to_json() for span in spans.ended)


async def test_text_is_recorded_when_asked_for(spans):
    await run_with_secrets(OpenTelemetryListener(spans.provider, capture_content=True))
    last = spans.named(CHAT)[1].attributes
    _, asked, called, answered, *_ = json.loads(last["gen_ai.input.messages"])
    assert asked["parts"][0]["content"].startswith("On SECRET topic")
    call = {"type": "tool_call", "id": "call_1_0", "name": "look_up", "arguments": {"city": "SECRET city"}}
    assert called["parts"][0] == call
    assert answered["parts"] == [{"type": "tool_call_response", "id": "call_1_0", "response": "SECRET city is sunny"}]
    said = {"role": "assistant", "parts": [{"type": "text", "content": "SECRET answer"}], "finish_reason": "stop"}
    assert json.loads(last["gen_ai.output.messages"]) == [said]
    results = {span.attributes.get("gen_ai.tool.call.result") for span in spans.named("execute_tool look_up")}
    assert results == {"SECRET city is sunny", None}
    assert "SECRET reason" in spans.ended[-1].status.description


PLAIN = [("task a", [("invoke_agent Writer", ["chat scripted"])])]


def named(name, *tasks, **given):
    return Crew(name=name, tasks=list(tasks), **given)


def around(*tools):
    return [("task a", [("invoke_agent Writer", ["chat scripted", *tools, "chat scripted"])])]


@pytest.mark.parametrize("blocking", [False, True])
async def test_nested_crews_and_direct_calls_go_under_their_tool_whatever_their_tasks_are_called(spans, blocking):
    helper = ScriptedLLM("Hint.", model="helper")

    def running(inner):
        def consult_blocking() -> str:
            """Ask the others."""
            return helper.call("Help.") + inner.kickoff().raw

        async def consult() -> str:
            """Ask the others."""
            return await helper.acall("Help.") + (await inner.akickoff()).raw

        made = tool("consult")(consult_blocking if blocking else consult)
        return task("a", agent([tool_call("consult"), "Done."], tools=[made]))

    middle = named("middle", running(named("inmost", task("a"))))
    await named("outer", running(middle)).akickoff(run_id="r", listeners=[spans.listener])
    inmost = around(("execute_tool consult", ["chat helper", ("invoke_workflow inmost", PLAIN)]))
    nested = around(("execute_tool consult", ["chat helper", ("invoke_workflow middle", inmost)]))
    assert spans.tree() == [("invoke_workflow outer", nested)]
    assert {span.attributes["gen_ai.conversation.id"] for span in spans.ended} == {"r"}


async def test_children_that_work_at_once_keep_their_own_spans(spans):
    together = meeting(6, lambda _: "Met.")
    inner, helper = named("inner", task("a", agent(together))), ScriptedLLM(together, model="helper")

    async def fan_out(side: str) -> str:
        """Run the crew twice, and ask a model."""
        await asyncio.gather(inner.akickoff(), inner.akickoff(), helper.acall("Help."))
        return side

    calls = tool_calls(("fan_out", {"side": "left"}), ("fan_out", {"side": "right"}))
    await named("outer", task("a", agent([calls, "Done."], tools=[fan_out]))).akickoff(listeners=[spans.listener])
    tools = spans.named("execute_tool fan_out")
    expected = ["chat helper", *[("invoke_workflow inner", PLAIN)] * 2]
    assert [sorted(spans.tree(span), key=str, reverse=True) for span in tools] == [expected] * 2
    assert len(spans.tree()) == 1


@pytest.mark.parametrize(
    ("where", "parent"),
    [
        ("guardrail", "guardrail consult"),
        ("callback", "task a"),
        ("before_kickoff_callbacks", "invoke_workflow outer"),
        ("after_kickoff_callbacks", "invoke_workflow outer"),
    ],
)
async def test_what_a_guardrail_or_callback_starts_is_in_the_runs_trace(spans, where, parent):
    def consult(given):
        ScriptedLLM("Hint.", model="helper").call("Help.")
        named("inner", task("a")).kickoff()
        return (True, given.raw) if where == "guardrail" else given

    if where.endswith("callbacks"):
        outer = named("outer", task("a"), **{where: [consult]})
    else:
        outer = named("outer", task("a", **{where: consult}))
    await outer.akickoff(listeners=[spans.listener])
    names = {span.context.span_id: span.name for span in spans.ended}
    started = [*spans.named("chat helper"), *spans.named("invoke_workflow inner")]
    assert [span.parent and names[span.parent.span_id] for span in started] == [parent] * 2
    assert [name for name, _ in spans.tree()] == ["invoke_workflow outer"]


async def test_a_pause_in_a_nested_crew_ends_every_span_above_it_as_paused(spans):
    inner = named("inner", task("a", human_input=True), human_handler=lambda _: None)

    async def consult() -> str:
        """Ask the other crew."""
        return (await inner.akickoff()).raw

    with pytest.raises(RunPaused):
        await named("outer", task("a", agent(tool_call("consult"), tools=[consult]))).akickoff(
            listeners=[spans.listener]
        )
    above = [*spans.named("task a"), *spans.named("execute_tool consult"), *spans.named("invoke_workflow inner")]
    assert [span.attributes["crewrt.status"] for span in above] == ["paused"] * 4


async def test_a_direct_call_in_a_step_callback_leaves_the_tool_call_its_id(spans):
    helper = ScriptedLLM("Noted.", model="helper")
    script = [tool_calls(("look_up", {"city": "Hull"}), ("look_up", {"city": "York"})), "Done."]
    writer = agent(script, tools=[look_up], step_callback=lambda _: helper.call("Note it."))
    await crew(task("a", writer)).akickoff(listeners=[spans.listener])
    assert len({span.attributes["gen_ai.tool.call.id"] for span in spans.named("execute_tool look_up")}) == 2


@pytest.mark.parametrize("twice", [False, True])
async def test_a_run_that_fails_before_it_is_announced_still_holds_what_its_callbacks_started(spans, twice):
    async def ask(inputs):
        await ScriptedLLM("Hint.", model="helper").acall("Help.")

    async def consult(inputs):
        await named("inner", task("a"), before_kickoff_callbacks=[ask]).akickoff()
        raise InputError("No.")

    outer = named("outer", task("a"), before_kickoff_callbacks=[consult])
    with event_bus.scoped_handlers(), pytest.raises(InputError):
        if twice:
            event_bus.on(BaseEvent)(spans.listener)
        await outer.akickoff(listeners=[spans.listener])
    assert spans.tree() == [("invoke_workflow outer", [("invoke_workflow inner", ["chat helper", *PLAIN])])]
    assert spans.named("invoke_workflow outer")[0].attributes["crewrt.status"] == "failed"


async def test_a_flows_steps_have_spans_with_their_crews_beneath(spans):
    writers = crew(task("draft", agent("A secret draft.")))

    @step
    async def write(number: int) -> str:
        return (await writers.akickoff({"number": number})).raw

    @flow
    async def article():
        await asyncio.gather(write(1), write(2))
        await ask("Publish?")

    with pytest.raises(RunPaused) as paused:
        await article.akickoff(run_id="r", listeners=[spans.listener])
    [(name, steps)] = spans.tree()
    assert name == "invoke_workflow article"
    assert [(step, [child for child, _ in below]) for step, below in steps] == [
        ("step write", ["invoke_workflow test"])
    ] * 2
    assert spans.named(name)[0].attributes["crewrt.status"] == "paused"
    assert "secret" not in str([dict(span.attributes) for span in spans.ended])

    await article.akickoff(run_id="r", listeners=[spans.listener], answers={paused.value.questions[0].id: True})
    assert spans.tree()[1] == name


async def test_a_flows_methods_have_spans_that_tell_of_labels_and_errors(spans):
    writers = crew(task("draft", agent("A draft.")))

    class Routed(Flow):
        @start()
        def write(self):
            self.state["text"] = writers.kickoff().raw

        @router(write)
        def check(self):
            return "bad"

        @listen("bad")
        def fail(self):
            raise ValueError("no good")

    with pytest.raises(ValueError, match="no good"):
        await Routed().akickoff(listeners=[OpenTelemetryListener(spans.provider, capture_content=True)])
    [(_, [(first, [(nested, _)]), *rest])] = spans.tree()
    assert [first, nested, *rest] == ["step write", "invoke_workflow test", "step check", "step fail"]
    assert spans.named("step write")[0].attributes["crewrt.step.changes"] == ('text = "A draft."',)
    assert spans.named("step check")[0].attributes["crewrt.step.label"] == "bad"
    assert spans.named("step fail")[0].attributes["error.type"] == "ValueError"
