import anyio
import pytest

from crewrt import Budget, Crew, CrewError, RunPaused, current_run
from crewrt.flow import step
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.runtime.test_conversations import agent, every_kind, stored


@every_kind
async def test_per_run_values_reach_all_code_and_deps_are_neither_stored_nor_shown(kind):
    seen = []

    def note(*_):
        seen.append((current_run().deps["user"], dict(current_run().metadata)))

    @tool(requires_approval=lambda arguments: note() or True)
    def lookup() -> object:
        step(note)()
        return current_run()

    script = [tool_call("lookup"), "ok"]
    clerk = agent(script, tools=[lookup], step_callback=note, guardrail=lambda output: (note() is None, output.raw))
    talk, given = kind(clerk), {"store": "own.db", "run_id": "r"}
    with pytest.raises(RunPaused) as paused:
        await talk("Hello", **given, deps={"user": 1, "token": "hunter2"}, metadata={"plan": "gold"})
    await talk("Hello", **given, deps={"user": 2, "token": "hunter2"}, answers={paused.value.questions[0].id: True})
    assert [user for user, _ in seen] == [1, 2, 2, 2, 2]
    assert all(metadata == {"plan": "gold"} for _, metadata in seen)
    assert "hunter2" not in "".join(clerk.llm.prompts) and b"hunter2" not in await anyio.to_thread.run_sync(stored)
    assert await Crew(tasks=[]).run_store.runs() == []


@every_kind
async def test_a_budget_holds_for_its_own_run(kind):
    def script(request):
        return "ok" if request.messages[-1]["role"] == "tool" else tool_call("look")

    talk = kind(agent(script, tools=[tool("look")(lambda: "seen")]))
    with pytest.raises(CrewError, match=r"(?i)budget"):
        await talk("Hello", budget=Budget(requests=1))
    await talk("Hello")


@every_kind
async def test_a_budget_stays_with_a_run_that_is_resumed_without_it(kind):
    def script(request):
        return "ok" if request.messages[-1]["role"] == "tool" else tool_call("pay")

    talk = kind(agent(script, tools=[tool("pay", requires_approval=True)(lambda: "paid")]))
    with pytest.raises(RunPaused) as paused:
        await talk("Hello", run_id="r", budget=Budget(requests=1))
    with pytest.raises(CrewError, match=r"(?i)budget"):
        await talk("Hello", run_id="r", answers={paused.value.questions[0].id: True})
    await talk("Hello", run_id="r", budget=Budget(requests=2))
