"""Budgets, cost, and prompts that outgrow the model."""

import asyncio

import anyio
import pytest

from crewrt import Budget, LLMGuardrail, Reply, Task, UsageMetrics
from crewrt.errors import BudgetExceededError, ContextOverflowError, DefinitionError
from crewrt.messages import text_size
from crewrt.testing import ScriptedLLM, prompt_of, tool_call
from tests.kit import marker, meeting, recorder

USAGE = UsageMetrics(prompt_tokens=1_000_000, completion_tokens=0, total_tokens=1_000_000)


def priced(stage, names, **options):
    agent = stage.agent(llm=ScriptedLLM(Reply("text", usage=USAGE), model="openai/gpt-4o-mini"))
    return stage.crew(*(stage.task(name, agent=agent) for name in names), **options), agent.llm


@pytest.mark.parametrize("limit", [{"requests": 2}, {"tokens": 1_500_000}, {"usd": 0.2}])
def test_a_budget_stops_the_run_and_a_higher_one_resumes_it(stage, limit):
    crew, llm = priced(stage, "ABCD", budget=Budget(**limit))
    for _ in range(2):
        with pytest.raises(BudgetExceededError, match=next(iter(limit))):
            crew.kickoff(run_id="r")
        assert len(llm.requests) == 2
    crew.budget = Budget(requests=4)
    result = crew.kickoff(run_id="r")
    assert (len(llm.requests), result.tasks_output[0].cost, result.cost) == (4, pytest.approx(0.15), pytest.approx(0.6))


def test_a_request_budget_is_exact_among_siblings_and_wastes_none_of_their_work(stage):
    crew = stage.crew(*(stage.task(name, async_execution=True) for name in "ABCDE"), budget={"requests": 3})
    with pytest.raises(BudgetExceededError):
        crew.kickoff()
    assert len(stage.asked) == sum(task.output is not None for task in crew.tasks) == 3


def test_requests_that_wait_in_a_queue_do_not_pass_the_budget(stage):
    crew, llm = priced(stage, "ABCDE", budget=Budget(tokens=1))
    llm.max_concurrency = 1
    for task in crew.tasks:
        task.async_execution = True
    with pytest.raises(BudgetExceededError):
        crew.kickoff()
    assert len(llm.requests) == 1


def test_judges_count_against_the_budget(stage):
    task = stage.task("A", guardrail=LLMGuardrail("Be kind", ScriptedLLM('{"valid": true}')))
    with pytest.raises(BudgetExceededError):
        stage.crew(task, budget=Budget(requests=1)).kickoff()


def test_a_money_budget_needs_a_price(stage):
    with pytest.raises(DefinitionError, match="price of scripted"):
        stage.crew("A", budget=Budget(usd=1)).kickoff()
    assert stage.asked == {}


def test_max_rpm_of_the_crew_and_the_agent_is_shared_by_their_runs(stage):
    crew = stage.crew(stage.task("A", agent=stage.agent(max_rpm=50)), max_rpm=60)
    crew.kickoff_for_each([{}, {}])
    first, second = (request.limits for request in stage.asked["A"])
    assert len(first) == 2 and first == second


class Narrow:
    """A model with a window of so many characters."""

    def __init__(self, window, answer):
        self.window, self.answer = window, answer
        self.summaries, self.answered, self.overflows = [], [], 0
        self.llm = ScriptedLLM(self.reply)

    async def reply(self, request):
        if text_size(request.messages) > self.window:
            self.overflows += 1
            return ContextOverflowError("too long")
        if prompt_of(request).startswith("Summarise"):
            self.summaries.append(prompt_of(request))
            return f"gist {len(self.summaries)}"
        self.answered.append(request)
        return self.answer(request)


def long_crew(stage, model, count=12, **options):
    agent = stage.agent(llm=model.llm, **options)
    return stage.crew(*(stage.task(f"T{n}", agent=agent) for n in range(count)))


def test_an_overflow_summarises_the_oldest_context_once_and_goes_on(stage):
    model, (events, listen) = Narrow(5000, lambda request: marker(request) + "x" * 900), recorder()
    result = long_crew(stage, model).kickoff(listeners=[listen])
    last = prompt_of(model.answered[-1])
    assert result.raw.startswith("T11") and "gist" in last and "T10xxx" in last and "T0xxx" not in last
    assert model.overflows == 1 and len(model.summaries) == len(set(model.summaries))
    assert any(event.type == "context_summarized" and event.after < event.before for event in events)


def test_context_budget_summarises_ahead_of_time_and_a_resume_reuses_the_summaries(stage):
    failures = [RuntimeError()]
    model = Narrow(4000, lambda r: failures.pop() if marker(r) == "T11" and failures else marker(r) + "x" * 900)
    crew = long_crew(stage, model, context_budget=1000)
    with pytest.raises(RuntimeError):
        crew.kickoff(run_id="r")
    paid = len(model.summaries)
    crew.kickoff(run_id="r")
    assert model.overflows == 0 and len(model.summaries) == paid > 0
    assert model.answered[-1].messages == model.answered[-2].messages


def test_a_huge_tool_result_is_summarised_in_parts_and_stays_with_its_call(stage):
    def dump() -> str:
        """Everything."""
        return "".join(f"row {n}\n" for n in range(9000))

    model = Narrow(6000, lambda request: tool_call("dump") if len(request.messages) == 2 else "done")
    assert long_crew(stage, model, 1, tools=[dump]).kickoff().raw == "done"
    call, result = model.answered[-1].messages[2:]
    assert call["tool_calls"][0]["id"] == result["tool_call_id"] and "gist" in result["content"]
    assert any("row 8999" in text for text in model.summaries)


@pytest.mark.parametrize(("window", "respect"), [(5000, False), (30, True)])
def test_an_overflow_that_may_not_or_cannot_be_mended_is_a_typed_error(stage, window, respect):
    model = Narrow(window, lambda request: "x" * 900)
    with pytest.raises(ContextOverflowError):
        long_crew(stage, model, respect_context_window=respect).kickoff()
    assert model.summaries == []


def costing(tokens, in_flight):
    async def reply(request):
        in_flight.append(in_flight[-1] + 1)
        await asyncio.sleep(0)
        in_flight.append(in_flight[-1] - 1)
        return Reply("done", usage=UsageMetrics(total_tokens=tokens, prompt_tokens=10, completion_tokens=tokens - 10))

    return reply


@pytest.mark.parametrize("budget", [Budget(tokens=10_000), Budget(usd=0.006)])
async def test_calls_at_once_stay_within_one_reply_of_the_budget(stage, budget):
    stage.llm.model, stage.script["A"] = "openai/gpt-4o-mini", costing(1000, in_flight := [0])
    tasks = [Task(description="Do <A>.", agent=stage.agent(), async_execution=True) for _ in range(200)]
    with pytest.raises(BudgetExceededError):
        await stage.crew(*tasks, budget=budget).akickoff()
    assert 10 <= stage.count("A") <= 11 and max(in_flight) > 1


async def test_a_budget_with_room_to_spare_holds_no_call_back(stage):
    stage.script["A"] = meeting(20, lambda request: "done")
    tasks = [Task(description="Do <A>.", agent=stage.agent(), async_execution=True) for _ in range(20)]
    assert (await stage.crew(*tasks, budget=Budget(tokens=100_000)).akickoff()).raw == "done"


def test_a_prompt_that_is_too_long_for_what_is_left_is_not_sent(stage):
    with pytest.raises(BudgetExceededError, match="next prompt has about 10,0"):
        stage.crew(stage.task("A", "word " * 8000), budget=Budget(tokens=2000)).kickoff()
    assert stage.asked == {}


async def test_a_short_reply_does_not_let_many_long_ones_start_at_once(stage):
    async def at_length(_):
        await anyio.lowlevel.checkpoint()
        return "word " * 800

    writer = stage.agent(llm=ScriptedLLM(at_length))
    group = [Task(description=f"Part {n}", agent=writer, async_execution=True, context=[]) for n in range(50)]
    with pytest.raises(BudgetExceededError):
        await stage.crew("A", *group, budget=Budget(tokens=2000)).akickoff()
    assert len(writer.llm.requests) == 2
