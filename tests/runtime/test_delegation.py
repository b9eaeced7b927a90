import json

import anyio
import pytest

from crewrt.errors import DefinitionError, ModelError
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from tests.kit import Hold, marker, meeting


def delegate(name, coworker="Analyst"):
    return "delegate_work_to_coworker", {"task": f"Do <{name}>", "context": "the {facts}", "coworker": coworker}


def managed(stage, *tasks, **options):
    team = [stage.agent("Data Analyst\n", allow_delegation=True), stage.agent("Analyst")]
    tasks = tasks or [stage.task("A", "the parent's secret", agent=None)]
    return stage.crew(*tasks, agents=team, process="hierarchical", manager_llm=stage.llm, **options)


async def test_delegations_overlap_see_only_their_arguments_and_are_counted(stage):
    both = meeting(2, lambda request: f"out-{marker(request)}")
    question = ("ask_question_to_coworker", {"question": "Why <V>?", "coworker": "analyst"})
    stage.script.update(A=[tool_calls(delegate("W", ' "data  ANALYST" '), question), "done"], W=both, V=both)
    result = await managed(stage).akickoff({})
    assert stage.results("A") == ["out-W", "out-V"] and result.tasks_output[0].token_usage.successful_requests == 4
    assert "Data Analyst" in stage.prompt("W") and "the {facts}" in stage.prompt("W")
    assert "secret" not in stage.prompt("W") and not stage.asked["W"][0].tools


def test_a_wrong_name_gets_the_right_ones(stage):
    stage.script["A"] = [tool_calls(delegate("W", "Poet")), "done"]
    managed(stage).kickoff()
    assert '"Data Analyst", "Analyst"' in stage.results("A")[0]


def test_a_task_with_an_agent_can_only_go_to_that_agent(stage):
    stage.script["A"] = [tool_calls(delegate("W"), delegate("V", "Worker A")), "done"]
    assert managed(stage, stage.task("A")).kickoff().tasks_output[0].agent == "Crew Manager"
    assert (stage.count("W"), stage.count("V")) == (0, 1)


def test_allow_delegation_offers_the_others_in_a_sequential_crew(stage):
    stage.script["A"] = [tool_calls(delegate("W", "Worker B")), "done"]
    stage.crew(stage.task("A", agent=stage.agent(allow_delegation=True)), "B").kickoff()
    assert stage.results("A") == ["out-W"] and not stage.asked["B"][0].tools


def test_a_coworkers_failure_stops_the_run_and_resuming_goes_on_inside_it(stage):
    stage.script.update(A=[tool_calls(delegate("W")), "done"], W=[tool_call("none"), ModelError("down"), "out-W"])
    with pytest.raises(ModelError, match="down"):
        managed(stage).kickoff(run_id="r")
    assert managed(stage).kickoff(run_id="r").raw == "done"
    assert (stage.count("A"), stage.count("W"), stage.results("A")) == (2, 3, ["out-W"])


async def test_nested_work_is_cancelled_with_its_run(stage):
    stage.script.update(A=tool_calls(delegate("W")), W=(hold := Hold()))
    async with anyio.create_task_group() as group:
        group.start_soon(managed(stage).akickoff)
        await hold.reached.wait()
        group.cancel_scope.cancel()
    assert hold.cancelled


@pytest.mark.parametrize(("guardrail", "text"), [(None, "out-Wdone"), (lambda o: (True, o.raw), "done")])
def test_coworkers_are_streamed_unless_the_task_is_guarded(stage, guardrail, text):
    stage.script["A"] = [tool_calls(delegate("W")), "done"]
    chunks = list(managed(stage, stage.task("A", agent=None, guardrail=guardrail)).astream())
    assert "".join(map(str, chunks)) == text
    assert ("Analyst" in {chunk.agent_role for chunk in chunks}) == any(c.tool_call for c in chunks) == (not guardrail)


def test_each_task_gets_its_part_of_one_plan_for_this_run_only(stage):
    plans = json.dumps({"plans": [{"task": 2, "plan": "then B"}, {"task": 1, "plan": "first A"}]})
    planner = ScriptedLLM([plans, "Just get on with it."])
    crew = stage.crew(stage.task("A", "{topic}"), "B", planning=True, planning_llm=planner)
    assert crew.kickoff({"topic": "bees"}).token_usage.successful_requests == 3
    assert "first A" in stage.prompt("A") and "then B" not in stage.prompt("A") and "then B" in stage.prompt("B")
    crew.kickoff({"topic": "ants"})
    assert "bees" in planner.prompts[0] and "then B" not in stage.prompt("B") and "get on with it" in stage.prompt("B")


def test_plans_are_not_made_again_on_resume(stage):
    planner = ScriptedLLM("crew steps")
    stage.script["A"] = ["own steps", RuntimeError(), "done"]
    crew = stage.crew(stage.task("A", agent=stage.agent(reasoning=True)), planning=True, planning_llm=planner)
    with pytest.raises(RuntimeError):
        crew.kickoff(run_id="r")
    assert (crew.kickoff(run_id="r").raw, len(planner.requests)) == ("done", 1)
    assert "own steps" in stage.prompt("A") and "crew steps" in stage.prompt("A")


def test_an_agents_guardrail_is_never_passed_by(stage):
    careful = stage.agent("Clerk", guardrail=lambda output: (True, "redacted"))
    assert managed(stage, stage.task("A", agent=careful)).kickoff().raw == "redacted"
    with pytest.raises(DefinitionError, match="'Clerk' has a guardrail"):
        stage.crew(stage.task("B", agent=stage.agent(allow_delegation=True)), stage.task("C", agent=careful)).kickoff()
