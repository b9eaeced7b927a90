"""Sloppy typed output, agents that repeat themselves, and placeholders with no inputs."""

import pytest
from pydantic import BaseModel, RootModel

from crewrt.errors import ModelError, OutputFormatError
from crewrt.testing import tool_call
from tests.kit import Stage


class Contact(BaseModel):
    name: str | None = None
    town: str | None = None
    friend: "Contact | None" = None


def typed(text, model=Contact):
    stage = Stage(A=text)
    return stage.crew(stage.task("A", output_pydantic=model, guardrail_max_retries=0)).kickoff().pydantic


@pytest.mark.parametrize(
    "text",
    [
        "Here:\n```json\n{'name': 'Mira', 'town': 'Bergen', 'friend': None,}\n```",
        '{name: "Mira", /* her home */ town: "Bergen"}',
        '{"name": "Mira", "town": "Bergen"} has the form {name: text, town: text}.',
        '{"data": {"contact": {"name": "Mira", "town": "Bergen"}}, "ok": true}',
        '{"name": "Contact", "arguments": {"name": "Mira", "town": "Bergen"}}',
        '[{"name": "Mira", "town": "Bergen"}]',
        '"{\\"name\\": \\"Mira\\", \\"town\\": \\"Bergen\\"}"',
        '{"name": "Mira", "town": "Bergen", "employer": {"name": "Ferries", "town": "Oslo"}}',
    ],
)
def test_typed_output_with_one_meaning_needs_no_second_call(text):
    assert typed(text) == Contact(name="Mira", town="Bergen")


@pytest.mark.parametrize(
    "text",
    [
        '{"first": {"name": "Mira"}, "second": {"name": "Ola"}}',
        '{"answer": "Mira of Bergen"}',
        '{"name": "Mira", "friend": {"properties": {"name": "Ola"}}}',
        '{"type": "object", "properties": {"name": {"type": "string"}}}',
        '{"error": {"name": "Timeout"}}',
        "{'name': 'Mira', 'town': 'Ber",
    ],
)
def test_typed_output_that_would_lose_its_data_is_rejected(text):
    with pytest.raises(OutputFormatError):
        typed(text)


def test_an_empty_object_and_a_wrapped_list_are_answers():
    assert typed("{}") == Contact()
    assert typed('{"items": [1, 2]}', RootModel[list[int]]).root == [1, 2]


def look(shelf: int) -> str:
    return "Empty."


@pytest.mark.parametrize(("shelves", "max_iter", "requests"), [(1, 25, 10), (2, 25, 11), (1, 60, 22), (99, 25, 26)])
def test_an_agent_that_learns_nothing_new_is_made_to_answer(shelves, max_iter, requests):
    def reply(request):
        return "None left." if request.tools_off else tool_call("look", shelf=stage.count("A") % shelves)

    stage = Stage(A=reply)
    crew = stage.crew(stage.task("A", agent=stage.agent(tools=[look], max_iter=max_iter)))
    assert (crew.kickoff().raw, stage.count("A")) == ("None left.", requests)


def test_a_resumed_run_makes_no_text_call_again_and_sends_the_same_prompt():
    stage = Stage(A=[*["[look(shelf=1)]"] * 9, ModelError("Down."), "None left."])
    crew = stage.crew(stage.task("A", tools=[look]))
    with pytest.raises(ModelError):
        crew.kickoff(run_id="stuck")
    assert crew.kickoff(from_checkpoint="stuck").raw == "None left."
    failed, resumed = stage.asked["A"][9:]
    assert resumed.tools_off and resumed.messages == failed.messages


def test_placeholders_with_no_inputs_are_pointed_out_but_not_to_a_lone_agent(caplog):
    stage = Stage()
    stage.agent().kickoff('Review <A>: print(f"{name}")')
    stage.crew(stage.task("A", "{topic}")).kickoff({"topic": "{tides}"})
    assert caplog.text == ""
    stage.crew(stage.task("A", "{topic}", agent=stage.agent("{field} expert"))).kickoff()
    assert "{field}, {topic}" in caplog.text
