"""Other libraries' tools: by shape. tests/compat has the real ones."""

import sys
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from crewrt.errors import DefinitionError, ToolError
from crewrt.tools import BaseTool, as_tool


class Query(BaseModel):
    text: str
    times: int = 1


async def use(obj, **arguments):
    made = as_tool(obj)
    return await made.invoke(made.parse(arguments))


async def test_name_description_and_func_are_enough():
    obj = SimpleNamespace(name="Shout It", description="Loud.", func=lambda text: text.upper(), return_direct=True)
    assert as_tool(obj).spec[:2] == ("shout_it", "Loud.")
    assert as_tool(obj).result_as_answer
    assert await use(obj, text="a") == "A"


async def test_an_object_with_run_methods_keeps_its_schema_and_options():
    class ToolFailure:
        message = "No such channel."

    class Repeat:
        name, args_schema, max_usage_count = "Repeat", Query, 3
        description = "Tool Name: Repeat\nTool Arguments: {}\nTool Description: Again."

        def _run(self, **kwargs):
            return kwargs["text"] * kwargs["times"] or ToolFailure()

        async def _arun(self, **kwargs):
            raise NotImplementedError

    made = as_tool(Repeat())
    assert (made.description, made.max_usage_count) == ("Again.", 3)
    assert await use(made, text="a", times="2") == "aa"
    with pytest.raises(ToolError, match="No such channel"):
        await use(made, text="")


async def test_a_json_schema_is_shown_and_its_names_are_checked():
    schema = {
        "type": "object",
        "properties": {"q-1": {"type": "string"}, "n": {"type": "integer"}},
        "required": ["q-1"],
    }
    made = as_tool(SimpleNamespace(name="n", description="d", func=lambda **given: given, args_schema=schema))
    assert made.spec.parameters == schema
    assert await use(made, **{"q-1": "x", "n": None}) == {"q-1": "x"}
    with pytest.raises(ToolError, match="other: no such argument; q-1: Field required"):
        made.parse({"other": 1})


def test_an_object_with_nothing_to_call_is_refused():
    with pytest.raises(DefinitionError, match="nothing to call"):
        as_tool(SimpleNamespace(name="n", description="d"))


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="pydantic 1 does not run there")
async def test_a_schema_written_for_pydantic_1_is_shown_and_checked():
    from pydantic import v1

    class Place(v1.BaseModel):
        city: str

    class Old(v1.BaseModel):
        place: Place
        days: int = v1.Field(2, gt=0, description="How long.")

    class Forecast(BaseTool):
        name, description = "Forecast", "Weather."
        args_schema: type[v1.BaseModel] = Old

        def _run(self, place, days):
            return place["city"] * days

    shaped = SimpleNamespace(name="n", description="d", func=Forecast()._run, args_schema=Old)
    for each in Forecast(), shaped:
        assert "city" in str(as_tool(each).spec.parameters)
        assert await use(each, place={"city": "a"}) == "aa"
        assert await use(each, place={"city": "a"}, days="3") == "aaa"
        with pytest.raises(ToolError, match="greater than 0"):
            await use(each, place={"city": "a"}, days=0)
