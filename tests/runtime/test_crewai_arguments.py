"""What CrewAI projects pass and call, beyond a crew's kickoff."""

import asyncio

import pytest
from pydantic import BaseModel

from crewrt import LLM, Agent, ConditionalTask, Knowledge, KnowledgeConfig, StringKnowledgeSource, Task
from crewrt.errors import DefinitionError, ModelError
from crewrt.flow import Flow, flow, listen, router, start


class Score(BaseModel):
    points: int


def test_a_task_can_be_worked_by_itself(stage, tmp_path):
    stage.script["A"] = '{"points": 3}'
    heard = []
    task = stage.task("A", "Keep {this}.", output_pydantic=Score, output_file="a.json", callback=heard.append)
    output = task.execute_sync()
    assert output.pydantic == task.output.pydantic == heard[0].pydantic == Score(points=3)
    assert "3" in (tmp_path / "a.json").read_text() and "Keep {this}." in stage.prompt("A")


def test_the_agent_context_and_tools_that_are_passed_last_for_that_call(stage):
    def look() -> str:
        """Look."""

    task, editor = stage.task("A"), stage.agent("Editor")
    assert editor.execute_task(task, context="Earlier {notes}", tools=[look]) == "out-A"
    assert stage.prompt("A").endswith("Context:\nEarlier {notes}") and task.output.agent == "Editor"
    assert [tool.name for tool in stage.asked["A"][0].tools] == ["look"]
    assert task.execute() == "out-A"
    assert "Earlier" not in stage.prompt("A") and not stage.asked["A"][1].tools and task.output.agent == "Worker A"


async def test_tasks_worked_one_by_one_feed_each_other(stage):
    a = stage.task("A")
    b = stage.task("B", kind=ConditionalTask, condition=bool, context=[a])
    first = await a.aexecute_sync()
    await b.agent.aexecute_task(b)
    await stage.task("C").aexecute_sync(context=first)
    assert stage.prompt("B").endswith("\nout-A") and stage.prompt("C").endswith("\nout-A")


def test_execute_async_gives_a_future(stage):
    assert stage.task("A").execute_async().result().raw == "out-A"
    with pytest.raises(DefinitionError, match="no agent"):
        stage.task("B", agent=None).execute_async().result()


def test_in_a_resumed_flow_each_context_keeps_its_own_answer(stage):
    stage.script = {"A": [lambda request: request.messages[-1]["content"][-3:]], "B": [ModelError("Down."), "done"]}
    task, order = stage.task("A"), ["one", "two"]

    @flow
    async def both() -> dict[str, str]:
        answers = await asyncio.gather(*(task.agent.aexecute_task(task, context) for context in order))
        await stage.task("B").aexecute_sync()
        return dict(zip(order, answers, strict=True))

    with pytest.raises(ModelError):
        both.kickoff(run_id="r")
    order.reverse()
    assert both.kickoff(run_id="r") == {"one": "one", "two": "two"} and stage.count("A") == 2


def test_context_that_never_ran_is_left_out(stage):
    a = stage.task("A")
    assert stage.crew(a, stage.task("B", context=[stage.task("Unused"), a])).kickoff().raw == "out-B"
    assert stage.prompt("B").endswith("Context:\nout-A")


def test_a_task_that_was_made_again_for_a_context_stands_for_the_listed_one(stage):
    stage.crew("A", "B", stage.task("C", context=[stage.task("A")])).kickoff()
    assert stage.prompt("C").endswith("Context:\nout-A")


def test_templates_wrap_the_prompt_and_are_recorded(stage):
    agent = stage.agent(
        "Poet",
        system_template="[s]{{ .System }}[/s] Aim: {goal}",
        prompt_template="[u]{{.Prompt}}[/u]",
        response_template="[a]{{ .Response }}[/a]",
    )
    output = stage.crew(stage.task("A", "Quote {role}.", agent=agent)).kickoff().tasks_output[0]
    system, user = (message["content"] for message in stage.asked["A"][0].messages)
    assert system == "[s]You are Poet. Careful\nGoal: Help[/s] Aim: Help"
    assert user == "[u]Do <A>. Quote {role}.\n\nExpected output: Text[/u]\n[a]"
    assert [message["content"] for message in output.messages[:2]] == [system, user]


def test_a_template_with_no_slot_loses_neither_the_role_nor_the_task(stage):
    agent = stage.agent("Poet", system_template="Write in French.", prompt_template="As {role}:")
    stage.crew(stage.task("A", agent=agent)).kickoff()
    system, user = (message["content"] for message in stage.asked["A"][0].messages)
    assert system.startswith("You are Poet.") and system.endswith("Write in French.")
    assert user.startswith("As Poet:\n\nDo <A>.")


@pytest.mark.parametrize("key", ["tool", "goals", "max_itr", "verbos"])
def test_a_configured_key_that_resembles_a_field_only_warns(key, monkeypatch):
    monkeypatch.setattr("crewrt.validation._warned", set())  # each key warns once in a process
    with pytest.warns(UserWarning, match=f"no argument '{key}'") as caught:
        agent = Agent(config={key: ["mine"], "role": "R", "goal": "G"})
    assert (agent.goal, agent.tools, caught[0].filename) == ("G", [], __file__)


@pytest.mark.parametrize("key", ["guardrial", "human_inputs", "expected_ouput"])
def test_a_configured_slip_that_would_change_the_result_is_still_refused(key):
    with pytest.raises(DefinitionError, match="Did you mean"):
        Task(config={"description": "D", key: "x"})


def test_a_keyword_beside_the_field_that_it_resembles_is_no_slip(stage):
    with pytest.warns(UserWarning, match="'agents', so it is ignored.$"):
        stage.task("A", agents=[stage.agent()])


def test_levels_of_verbosity_and_a_model_for_tools_are_accepted(stage):
    agent = stage.agent(verbose=2, function_calling_llm="gpt-4o-mini")
    assert agent.verbose is stage.crew(stage.task("A", agent=agent), verbose=2).verbose is True


def test_an_output_model_may_be_a_list_an_instance_or_a_switch(stage):
    stage.script = {"A": '[{"points": 1}]', "B": '{"points": 2}'}
    assert stage.task("A", output_pydantic=list[Score]).execute_sync().pydantic.root == [Score(points=1)]
    assert stage.task("B", output_json=Score(points=0), output_pydantic=False).execute_sync().json_dict == {"points": 2}
    with pytest.warns(UserWarning, match="stays text"):
        assert stage.task("C", output_json=True).execute() == "out-C"


def test_minus_one_tokens_is_no_limit():
    assert LLM("lm_studio/qwen3", max_tokens=-1).max_tokens is None


@pytest.mark.parametrize("argument", ["emit", "paths"])
def test_a_router_may_declare_its_labels(argument):
    class Sorter(Flow):
        @start()
        @router(**{argument: ["HIGH"]})
        def sort(self):
            return "high".upper()

        @listen("HIGH")
        def rush(self):
            return "rushed"

    assert Sorter().kickoff() == "rushed"


def facts(*texts):
    return [StringKnowledgeSource(content=text, name=text.split()[0]) for text in texts]


def test_knowledge_reaches_the_prompt_beside_other_sources(stage):
    agent = stage.agent(knowledge=Knowledge("sea", facts("Tides follow the moon.")), knowledge_sources=facts("Salt."))
    crew = stage.crew(stage.task("A", agent=agent), knowledge=Knowledge(sources=facts("Gulls steal.")))
    crew.kickoff()
    assert all(text in stage.prompt("A") for text in ("the moon", "Salt.", "Gulls"))
    agent.knowledge = Knowledge("land", facts("Hills rise."))
    crew.kickoff()
    assert "Hills" in stage.prompt("A") and "Salt." in stage.prompt("A") and "the moon" not in stage.prompt("A")


def test_knowledge_can_be_searched_outside_a_run(stage, tmp_path):
    (tmp_path / "birds.md").write_text("Herons eat fish.")
    knowledge = Knowledge("coast", [*facts("Tides follow the moon."), "birds.md"])
    [found] = knowledge.query(["What do herons eat?"])
    assert (found["content"], found["metadata"]) == ("Herons eat fish.", {"source": "birds.md"})
    knowledge.reset()
    assert stage.crew("A", knowledge=knowledge).query_knowledge("moon")[0]["metadata"] == {"source": "Tides"}
    assert stage.crew("A").query_knowledge("moon") is None


def test_a_collections_embedder_is_used_in_a_run_and_the_config_limits_the_passages(stage):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return [[1.0, 0.0] for _ in texts]

    knowledge = Knowledge(sources=facts(*(f"Note{n} on tides. " + "filler " * 100 for n in range(20))), embedder=embed)
    agent = stage.agent(knowledge=knowledge, knowledge_config=KnowledgeConfig(results_limit=2, score_threshold=0.5))
    stage.crew(stage.task("A", "Explain tides.", agent=agent)).kickoff()
    assert stage.prompt("A").count("[Source:") == 2 and len(embedded) > 20
