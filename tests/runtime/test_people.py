import asyncio
import os
import subprocess

import pytest

from crewrt.errors import GuardrailError, InputError, RunPaused
from crewrt.testing import tool_call, tool_calls
from crewrt.tools import tool
from tests.kit import python, raws


@pytest.fixture
def payments():
    made = []

    @tool(requires_approval=True)
    def pay(amount: int) -> str:
        """Pay."""
        made.append(amount)
        return "paid"

    return made, pay


def pause(crew, **options):
    with pytest.raises(RunPaused) as caught:
        crew.kickoff(run_id="r", **options)
    return caught.value.questions


def test_feedback_makes_new_drafts_and_only_a_bare_no_spends_a_retry(stage):
    stage.script["A"] = ["one", "two", "three"]
    answers, shown = iter(["shorter", False, "Yes."]), []

    async def person(question):
        shown.append(question.output)
        return next(answers)

    crew = stage.crew(stage.task("A", human_input=True, guardrail_max_retries=1), human_handler=person)
    assert "".join(map(str, crew.astream())) == "three"
    assert shown == ["one", "two", "three"] and "shorter" in stage.prompt("A")


@pytest.mark.parametrize("handler", [None, lambda question: None, lambda question: " "])
def test_silence_pauses_the_run_and_its_siblings_finish(stage, handler):
    stamps = iter("12")
    a = stage.task("A", human_input=True, async_execution=True, guardrail=lambda o: (True, o.raw + next(stamps)))
    others = [stage.task("B", async_execution=True), stage.task("C", async_execution=True, context=[a])]
    crew = stage.crew(a, *others, "D", human_handler=handler)
    (question,) = pause(crew)
    assert pause(crew) == pause(crew, answers={question.id: None}) == [question]
    assert (question.output, set(stage.asked), crew.tasks[1].output.raw) == ("out-A1", {"A", "B"}, "out-B")
    assert asyncio.run(crew.run_store.runs())[0].status == "paused"
    result = crew.kickoff(from_checkpoint="r", answers={question.id: True})
    assert raws(result) == ["out-A1", "out-B", "out-C", "out-D"] and stage.count("A") == stage.count("B") == 1


def test_each_call_waits_for_its_own_approval(stage, payments):
    made, pay = payments
    stage.script["A"] = [tool_calls(*(("pay", {"amount": n}) for n in (1, 2, 3))), "done"]
    crew = stage.crew(stage.task("A", tools=[pay]))
    one, two, three = pause(crew)
    assert (one.tool_name, two.arguments, made) == ("pay", {"amount": 2}, [])
    assert pause(crew, answers={one.id: True, two.id: "too much"}) == [three]
    crew.kickoff(run_id="r", answers={one.id: True, three.id: False})
    assert made == [1] and "too much" in stage.results("A")[1] and "did not approve" in stage.results("A")[2]


def test_a_wrong_answer_is_refused_and_the_run_stays_paused(stage):
    crew = stage.crew(stage.task("A", human_input=True))
    (question,) = pause(crew)
    for answers, said in [({"nope": True}, question.id), ({question.id: 1}, "not int")]:
        with pytest.raises(InputError, match=said):
            crew.kickoff(run_id="r", answers=answers)
    assert asyncio.run(crew.run_store.runs())[0].status == "paused"


def test_an_approval_does_not_carry_over_to_other_arguments(stage, payments):
    made, pay = payments
    stage.script["A"] = [tool_call("pay", amount=1), "done"]
    crew = stage.crew(stage.task("A", tools=[pay]))
    (question,) = pause(crew)
    crew.on("pre_tool_call")(lambda context: {"amount": 1000})
    assert pause(crew, answers={question.id: True})[0].arguments == {"amount": 1000} and made == []


async def test_the_clock_stands_still_while_a_person_thinks(stage, monkeypatch):
    loop = asyncio.get_running_loop()
    now = loop.time

    async def slow(question):
        monkeypatch.setattr(loop, "time", lambda: now() + 3600)
        for _ in range(5):
            await asyncio.sleep(0)
        return True

    task = stage.task("A", human_input=True, agent=stage.agent(max_execution_time=60))
    assert (await stage.crew(task, human_handler=slow).akickoff()).raw == "out-A"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_is_asked_and_enter_alone_approves_nothing():
    code = """
        from tests.kit import Stage
        stage = Stage(A=["one\\x1b[2J", "two"])
        print(stage.crew(stage.task("A", human_input=True)).kickoff(), "shorter" in stage.prompt("A"))
    """
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\nshorter\ny\n")
    done = subprocess.run(python(code), stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.stdout == "two True\n" and r"one\x1b[2J" in done.stderr


def test_a_guardrail_added_during_a_pause_is_applied(stage):
    crew = stage.crew(task := stage.task("A", human_input=True))
    (question,) = pause(crew)
    task.guardrail = lambda output: (True, "redacted")
    assert pause(crew, answers={question.id: True})[0].output == "redacted"


def test_a_handler_that_only_says_no_does_not_run_up_a_bill(stage):
    with pytest.raises(GuardrailError):
        stage.crew(stage.task("A", human_input=True), human_handler=lambda question: False).kickoff()
    assert stage.count("A") == 4


def test_a_call_that_finished_beside_a_paused_one_is_reported_once(stage, payments):
    steps = []
    stage.script["A"] = [tool_calls(("missing", {}), ("pay", {"amount": 1})), "done"]
    crew = stage.crew(stage.task("A", tools=[payments[1]]), step_callback=steps.append)
    crew.kickoff(run_id="r", answers={pause(crew)[0].id: True})
    assert [step.tool for step in steps[:-1]] == ["missing", "pay"]


@pytest.mark.parametrize("repeat_calls", [False, True])
def test_a_refusal_stands_in_a_replay_although_the_tool_has_stopped_asking(stage, repeat_calls):
    made, answers = [], ["too much"]

    def replay(asks, **arguments):
        @tool(requires_approval=asks)
        def pay(amount: int, currency: str = "EUR") -> str:
            """Pay."""
            made.append(amount)
            return "paid"

        stage.asked.clear()
        stage.script["A"] = [tool_call("pay", **arguments), "done"]
        crew = stage.crew(stage.task("A", tools=[pay]), name="shop", human_handler=lambda _: answers[-1])
        crew.replay("A", repeat_calls=repeat_calls) if asyncio.run(crew.run_store.runs()) else crew.kickoff()
        return stage.results("A")[0]

    assert "too much" in replay(True, amount=9, currency="EUR")
    assert "too much" in replay(False, amount=9) and "too much" in replay(False, amount=9) and made == []
    assert replay(False, amount=1) == "paid"
    answers.append(True)
    assert replay(True, amount=9) == replay(False, amount=9) == "paid"


def test_an_agent_with_a_handler_pauses_even_at_a_terminal(stage, payments, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    made, pay = payments
    stage.script["A"] = [tool_call("pay", amount=5), "paid"]
    agent = stage.agent(tools=[pay], human_handler=lambda question: None)
    with pytest.raises(RunPaused) as paused:
        agent.kickoff("Do <A>.", run_id="r")
    with pytest.raises(RunPaused):
        agent.execute_task(stage.task("B", human_input=True))
    assert agent.kickoff(from_checkpoint="r", answers={paused.value.questions[0].id: True}).raw == "paid"
    assert made == [5]


def test_in_a_crew_an_agents_handler_is_asked_before_the_crews(stage, payments):
    asked = []
    stage.script["A"] = [tool_call("pay", amount=5), "paid"]
    agent = stage.agent(tools=[payments[1]], human_handler=lambda question: asked.append("agent"))
    tasks = stage.task("A", agent=agent, human_input=True), stage.task("B", human_input=True)
    stage.crew(*tasks, human_handler=lambda question: asked.append("crew") or True).kickoff()
    assert asked == ["agent", "crew", "agent", "crew", "crew"]
