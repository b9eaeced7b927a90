import json
import logging
from pathlib import Path

import pytest
import structlog

from crewrt.errors import HookError
from crewrt.events import BaseEventListener, EventBus, LLMStreamChunkEvent, TaskCompletedEvent, event_bus
from crewrt.hooks import HookAborted, InterceptionPoint, hooks_of, off, on
from crewrt.testing import tool_call
from crewrt.tools import as_tool
from tests.kit import recorder


def echo(text: str) -> str:
    """Say it back."""
    return f"echo {text}"


@pytest.fixture
def crew(stage):
    stage.script["A"] = [tool_call("echo", text="secret"), "the secret"]
    return stage.crew(stage.task("A", "{topic}", tools=[echo]))


def test_every_point_can_edit_its_payload(stage, crew):
    point = InterceptionPoint
    crew.on(point.EXECUTION_START)(lambda c: {"topic": "a"})
    crew.on(point.INPUT)(lambda c: c.inputs.update(topic=c.payload["topic"] + "b"))
    crew.on(point.PRE_MODEL_CALL)(lambda c: c.messages[0].update(content=c.messages[0]["content"] + "!"))
    crew.on(point.POST_MODEL_CALL)(lambda c: c.response.replace("secret", "***"))
    crew.on(point.PRE_TOOL_CALL)(lambda c: c.tool_input.update(text="safe"))
    crew.on(point.POST_TOOL_CALL)(lambda c: c.tool_result.upper())
    crew.on(point.OUTPUT)(lambda c: setattr(c.output, "raw", c.output.raw + "."))
    stream = crew.astream()
    assert "".join(map(str, stream)) == "the ***" and stream.result.raw == "the ***."
    assert ". ab" in stage.prompt("A") and stage.prompt("A").count("!") == 1 and stage.results("A") == ["ECHO SAFE"]


@pytest.mark.parametrize("point", list(InterceptionPoint))
@pytest.mark.parametrize("error", [HookAborted("no"), KeyError("no")])
def test_a_hook_that_raises_fails_the_run_and_the_end_hook_fires_once(crew, point, error):
    ends, (events, listen) = [], recorder()
    crew.on(InterceptionPoint.EXECUTION_END)(lambda c: ends.append(c.status))

    @on(point)
    async def refuse(context):
        raise error

    if point is InterceptionPoint.EXECUTION_END:
        off(refuse)
        crew.on(point)(refuse)
    with pytest.raises(HookError, match="no"):
        crew.kickoff(listeners=[listen])
    assert len(ends) == 1 and events[-1].type == "crew_kickoff_failed"
    assert "crew_kickoff_completed" not in [event.type for event in events]


def test_one_end_hook_that_raises_does_not_silence_the_others(crew):
    ends = []
    on(InterceptionPoint.EXECUTION_END)(lambda c: 1 / 0)
    crew.on(InterceptionPoint.EXECUTION_END)(lambda c: ends.append(c.status))
    with pytest.raises(HookError):
        crew.kickoff()
    assert len(ends) == 1


@pytest.mark.parametrize("returned", [False, 7])
def test_a_hook_that_returns_false_or_the_wrong_type_does_not_fail_open(stage, crew, returned):
    crew.on(InterceptionPoint.PRE_TOOL_CALL)(lambda c: returned)
    with pytest.raises(HookError):
        crew.kickoff()
    assert stage.count("A") == 1


@pytest.mark.parametrize("point", [InterceptionPoint.POST_MODEL_CALL, InterceptionPoint.POST_TOOL_CALL])
def test_work_that_a_hook_failed_on_is_kept_and_hooked_on_resume(stage, crew, point):
    failures = [KeyError()]

    @crew.on(point)
    def redact(context):
        if failures and "secret" in context.payload:
            raise failures.pop()
        return context.payload.replace("secret", "***")

    with pytest.raises(HookError):
        crew.kickoff(run_id="r")
    result = crew.kickoff(run_id="r")
    assert stage.count("A") == 2 and "***" in result.raw + stage.results("A")[0]


def test_the_stored_result_is_the_one_that_the_output_hook_left(crew):
    @crew.on(InterceptionPoint.OUTPUT)
    def redact(context):
        context.output.raw = context.output.tasks_output[0].raw = "***"

    first = crew.kickoff(run_id="r")
    assert crew.kickoff(run_id="r") == first and "secret" not in first.model_dump_json()


def test_hooks_can_be_narrowed_and_methods_belong_to_their_crew(stage, crew):
    seen = []

    class Policy:
        @on(InterceptionPoint.PRE_TOOL_CALL, agents=["worker a"], tools="echo")
        def note(self, context):
            seen.append((context.agent_role, context.tool_name, context.task.name))

    crew.on(InterceptionPoint.PRE_TOOL_CALL, tools=["other"])(seen.append)
    crew.on(InterceptionPoint.PRE_MODEL_CALL, agents=["Poet"])(seen.append)
    crew.hooks += hooks_of(Policy())
    crew.kickoff()
    assert seen == [("Worker A", "echo", "A")]


def test_events_come_in_order_with_their_run_and_time(crew):
    events = []
    result = crew.kickoff(listeners=[lambda source, event: events.append(event)])
    assert " ".join(event.type for event in events) == (
        "crew_kickoff_started task_started agent_execution_started llm_call_started llm_call_completed "
        "tool_usage_started tool_usage_finished llm_call_started llm_call_completed agent_execution_completed "
        "task_completed crew_kickoff_completed"
    )
    assert {event.run_id for event in events} == {result.run_id} and events[-1].output is result
    assert [event.timestamp for event in events] == sorted(event.timestamp for event in events)


@pytest.mark.parametrize("broken", ["callback", "guardrail"])
def test_whatever_starts_also_ends(stage, broken):
    events, listen = recorder()
    with pytest.raises(ZeroDivisionError):
        stage.crew(stage.task("A", **{broken: lambda _: 1 / 0})).kickoff(listeners=[listen])
    assert 2 * sum(event.type.endswith("_started") for event in events) == len(events)


def test_listeners_hear_replies_and_results_as_the_hooks_left_them(crew):
    events, listen = recorder()
    for point in (InterceptionPoint.POST_MODEL_CALL, InterceptionPoint.POST_TOOL_CALL):
        crew.on(point)(lambda context: context.payload.replace("secret", "***"))
    crew.kickoff(listeners=[listen])
    assert [event.output for event in events if event.type == "tool_usage_finished"] == ["echo ***"]
    assert [event.response for event in events if event.type == "llm_call_completed"] == ["", "the ***"]


def test_listeners_attach_to_a_run_a_crew_or_the_process(stage):
    heard = []

    class Everywhere(BaseEventListener):
        def setup_listeners(self, bus):
            bus.on(TaskCompletedEvent)(lambda source, event: heard.append(f"process {event.task_id}"))

    def only(label):
        bus = EventBus()
        bus.on(TaskCompletedEvent)(lambda source, event: heard.append(f"{label} {event.task_id}"))
        return bus

    Everywhere()
    crew = stage.crew("A", listeners=[only("crew")])
    crew.kickoff(listeners=[only("run")])
    stage.crew("B").kickoff()
    event_bus.off(*event_bus.handlers[0])
    crew.kickoff()
    assert heard == ["process A", "crew A", "run A", "process B", "crew A"]


def test_asking_for_chunk_events_makes_the_model_stream(crew):
    chunks = []
    event_bus.on(LLMStreamChunkEvent)(lambda source, event: chunks.append(event.chunk))
    crew.kickoff()
    assert chunks == ["", "the ", "secret"]


def test_a_listener_that_raises_is_logged_and_the_run_goes_on(crew, caplog):
    with caplog.at_level(logging.ERROR, "crewrt"):
        result = crew.kickoff(listeners=[lambda source, event: 1 / 0])
    assert result.raw == "the secret" and "ZeroDivisionError" in caplog.text and result.run_id in caplog.text


def test_structlog_lines_in_tools_carry_the_run_and_task(stage):
    bound = []
    stage.crew(stage.task("A", callback=lambda _: bound.append(structlog.contextvars.get_contextvars()))).kickoff(
        run_id="r"
    )
    assert bound == [{"run_id": "r", "task": "A"}] and structlog.contextvars.get_contextvars() == {}


def test_a_run_is_silent_unless_verbose_and_then_shows_text_as_text(stage, capsys):
    stage.script["A"] = "clear\x1b[2J"
    stage.crew("A").kickoff()
    assert capsys.readouterr() == ("", "")
    stage.crew("A", verbose=True).kickoff()
    shown = capsys.readouterr().err
    assert "Task started" in shown and r"clear\x1b[2J" in shown and "\x1b" not in shown
    stage.crew("A", stage.task("B", agent=stage.agent(verbose=True))).kickoff()
    shown = capsys.readouterr().err
    assert "out-B" in shown and "clear" not in shown


def test_the_log_file_is_json_lines_of_accepted_output(stage):
    task = stage.task("A", guardrail=lambda output: (True, "two\nlines"))
    stage.crew(task, output_log_file="logs/run.jsonl").kickoff(run_id="r")
    text = Path("logs/run.jsonl").read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert [(line["event"], line["run_id"]) for line in lines[1:3]] == [("task_started", "r"), ("task_completed", "r")]
    assert lines[2]["output"] == "two\nlines" and "out-A" not in text


def test_a_cached_result_passes_each_agents_own_hooks(stage):
    stage.script["A"] = stage.script["B"] = [tool_call("echo", text="secret"), "done"]
    shared = as_tool(echo)
    crew = stage.crew(stage.task("A", tools=[shared]), stage.task("B", tools=[shared]), cache=True)
    crew.on(InterceptionPoint.POST_TOOL_CALL, agents=["Worker B"])(lambda context: "redacted")
    events, listen = recorder()
    crew.kickoff(listeners=[listen])
    assert stage.results("A") + stage.results("B") == ["echo secret", "redacted"]
    assert [event.from_cache for event in events if event.type == "tool_usage_finished"] == [False, True]
