"""Other libraries' tools: by shape, and the real ones where they are installed."""

from types import SimpleNamespace
from typing import Annotated

import pytest
from pydantic import BaseModel

from crewrt.errors import DefinitionError, ToolError
from crewrt.tools import as_tool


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


async def test_real_langchain_tools():
    lc = pytest.importorskip("langchain_core.tools")
    from langchain_core.runnables import RunnableConfig

    @lc.tool
    def nested(query: Query, config: RunnableConfig, user: Annotated[str, lc.InjectedToolArg] = "me"):
        """Repeat."""
        return query.text * query.times + user

    @lc.tool(response_format="content_and_artifact")
    async def later(n: int):
        """Add one."""
        return n + 1, "artifact"

    @lc.tool
    def nothing():
        """No arguments."""
        return "ok"

    class Own(lc.BaseTool):
        name: str = "own"
        description: str = "Own."

        def _run(self, word: str, run_manager=None):
            return word[::-1]

    assert await use(nested, query={"text": "a", "times": 2}) == "aame"
    with pytest.raises(ToolError, match="user: no such argument"):
        await use(nested, query={"text": "a"}, user="root")
    assert await use(later, n=1) == 2
    assert await use(nothing) == "ok"
    assert await use(Own(), word="ab") == "ba"
    assert await use(lc.Tool(name="up", description="Up.", func=str.upper), tool_input="a") == "A"
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}}
    assert await use(lc.StructuredTool(name="j", description="J.", func=lambda a: -a, args_schema=schema), a=1) == -1


async def test_real_crewai_tools(tmp_path):
    theirs = pytest.importorskip("crewai_tools")
    from crewai.tools import tool

    @tool("Add", max_usage_count=1)
    def add(a: int):
        """Add one."""
        return a + 1

    (tmp_path / "a.txt").write_text("one\ntwo\n")
    assert await use(theirs.FileReadTool(), file_path="a.txt", start_line=2) == "two\n"
    assert as_tool(theirs.SerperDevTool()).spec.name == "search_the_internet_with_serper"
    assert as_tool(theirs.ScrapeWebsiteTool()).spec.parameters["required"] == ["website_url"]
    assert [await use(add, a=1), await use(add, a=2), add.current_usage_count] == [2, 3, 0]
