import copy

import pytest
from pydantic import BaseModel

from crewrt import Agent, Budget, ConditionalTask, Crew, Process, Task
from crewrt.errors import DefinitionError
from tests.kit import run_python


class Shape(BaseModel):
    sides: int


def conditional(stage, name, **options):
    return stage.task(name, kind=ConditionalTask, condition=bool, **options)


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (lambda s: s.agent(max_iters=3), "Did you mean 'max_iter'"),
        (lambda s: s.task("A", guardrial=bool), "Did you mean 'guardrail'"),
        (lambda s: s.agent(apps=["mail"]), "apps.*not implemented"),
        (lambda s: s.agent(max_iter=0), "max_iter is not valid"),
        (lambda s: Task(expected_output="x"), "description is required"),
        (lambda s: s.task("A", guardrail=3), "a guardrail is a function"),
        (lambda s: s.task("A", output_json=Shape, output_pydantic=Shape), "Keep one"),
        (lambda s: s.task("A", agent="Writer"), "agent is not valid"),
        (lambda s: s.crew().kickoff(), "at least one task"),
        (lambda s: s.crew(s.task("A", agent=None)), "'A' has no agent"),
        (lambda s: s.crew("A", process=Process.hierarchical), "needs a manager"),
        (lambda s: s.crew("A", process="hierarchical", agents=[m := s.agent()], manager_agent=m), "also in agents"),
        (lambda s: s.crew(s.task("A", context=[b := s.task("B")]), b), "does not come before"),
        (lambda s: s.crew(conditional(s, "A")), "is first"),
        (lambda s: conditional(s, "A", async_execution=True), "cannot be async"),
        (lambda s: Budget(dollars=1), "tokens, requests and usd"),
    ],
)
def test_a_bad_definition_says_how_to_mend_it(stage, build, said):
    with pytest.raises(DefinitionError, match=said) as caught:
        build(stage)
    assert isinstance(caught.value, ValueError)


def test_a_stray_argument_warns_once_and_inert_crewai_options_pass(stage):
    with pytest.warns(UserWarning, match="favourite_colour"):
        stage.agent(favourite_colour="red")
    agent = stage.agent(favourite_colour="blue", allow_code_execution=False)
    assert (
        stage.crew(stage.task("A", agent=agent, verbose=True), share_crew=False, tracing=True).kickoff().raw == "out-A"
    )


def test_a_keyword_beats_config_in_either_spelling():
    agent = Agent(config={"role": "Old", "goal": "Aim", "reasoning": True, "llm": None}, role="New")
    assert Agent(config={"role": "r", "llm": "gpt-4o"}, llm=None).llm == "gpt-4o"
    assert (agent.role, agent.goal, agent.planning) == ("New", "Aim", True)
    assert Task(config={"description": "x", "guardrail_max_retries": 1}, max_retries=5).guardrail_max_retries == 5


def test_edits_between_runs_take_effect_and_are_checked(stage):
    a, b = stage.task("A"), stage.task("B")
    crew = stage.crew(a, b)
    b.context = []
    crew.kickoff()
    assert "out-A" not in stage.prompt("B")
    with pytest.raises(DefinitionError, match="max_iter"):
        a.agent.max_iter = "many"
    a.context = [b]
    with pytest.raises(DefinitionError, match="does not come before"):
        crew.kickoff()


def test_a_run_leaves_its_definitions_as_they_were(stage):
    task = stage.task("A", "{topic}", agent=stage.agent("{topic} expert"), output_file="{topic}.txt")
    crew = stage.crew(task)
    before = [dict(vars(part)) for part in (crew, task, task.agent)]
    crew.kickoff({"topic": "bees"})
    assert [vars(part) for part in (crew, task, task.agent)] == before
    assert copy.copy(task).output is None


def test_none_leaves_a_switch_alone_and_a_second_spelling_cannot_turn_it_off(stage):
    task = stage.task("A", async_execution=None, create_directory=None, context=None)
    assert (task.async_execution, task.create_directory, task.context) == (False, True, None)
    assert stage.agent(planning=True, reasoning=False).planning


def test_a_copy_of_a_crew_is_edited_apart(stage):
    crew = stage.crew(a := stage.task("A"), stage.task("B", context=[a]))
    other = crew.copy()
    other.tasks[0].description, other.tasks[0].agent.role = "Do <X>", "Poet"
    assert other.kickoff().tasks_output[0].agent == "Poet" and "out-X" in stage.prompt("B")
    assert crew.kickoff().tasks_output[0].agent == "Worker A" and "out-A" in stage.prompt("B")


def test_ids_come_from_names_else_positions(stage):
    agent = stage.agent()
    tasks = [Task(description="<A>", agent=agent, name=name) for name in ("a/b", None, "a/b")]
    crew = Crew(tasks=tasks)
    assert [task.id for task in tasks] == [o.task_id for o in crew.kickoff().tasks_output] == ["a/b", "task-2", "a/b-2"]


def test_identity_is_the_name_else_the_module_and_roles(stage):
    assert stage.crew("A", name="desk").identity == "desk"
    assert stage.crew("A").identity == stage.crew("A").identity != stage.crew("B").identity


def test_fetch_inputs_names_every_placeholder(stage):
    task = stage.task("A", '{topic} {"json": 1}', agent=stage.agent("{field} expert"), output_file="{day}.md")
    assert stage.crew(task).fetch_inputs() == {"topic", "field", "day"}


def test_importing_opens_nothing_and_loads_nothing_heavy(tmp_path):
    done = run_python("""
        import sys, threading
        from crewrt import Agent, Crew, LLM, Task
        Crew(tasks=[Task(description="x", agent=Agent(role="r", llm=LLM("openai/gpt-4o")))])
        print(threading.active_count(), {"structlog", "rich", "httpx", "aiohttp", "sqlite3"} & set(sys.modules))
    """)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("1 set()\n", "", [])


async def test_crewais_other_spellings_work(stage):
    crew = stage.crew("A")
    assert crew.calculate_usage_metrics().successful_requests == 0
    results = [await crew.kickoff_async(), *await crew.kickoff_for_each_async([{}])]
    results.append(await stage.agent().kickoff_async("Do <A>."))
    assert [result.raw for result in results] == ["out-A"] * 3
    assert crew.calculate_usage_metrics().successful_requests == 1


def test_a_crew_keeps_its_identity_apart_from_its_fields(stage):
    class OpenCrew(Crew, extra="allow"):
        pass

    crew = OpenCrew(tasks=[stage.task("A")])
    identity = crew.identity
    crew.verbose = False
    assert (crew.identity, crew.copy().identity, crew.model_extra) == (identity, identity, {})
    assert vars(crew).keys() == Crew.model_fields.keys()
