"""The real tools of LangChain and crewai-tools."""

import inspect
import subprocess
import sys
from typing import Annotated

import crewai_tools
import pytest
from crewai.tools import BaseTool, tool
from langchain_community.tools import ListDirectoryTool, ReadFileTool
from langchain_core import tools as lc
from langchain_core.runnables import RunnableConfig

from crewrt import Agent
from crewrt.errors import ToolError
from crewrt.migrate import migrate
from crewrt.testing import ScriptedLLM, tool_calls
from crewrt.tools import as_tool
from tests.tools.test_foreign import Query, use


async def test_real_langchain_tools():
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
    @tool("Add", max_usage_count=1)
    def add(a: int):
        """Add one."""
        return a + 1

    (tmp_path / "a.txt").write_text("one\ntwo\n")
    assert await use(crewai_tools.FileReadTool(), file_path="a.txt", start_line=2) == "two\n"
    assert as_tool(crewai_tools.SerperDevTool()).spec.name == "search_the_internet_with_serper"
    assert as_tool(crewai_tools.ScrapeWebsiteTool()).spec.parameters["required"] == ["website_url"]
    assert [await use(add, a=1), await use(add, a=2), add.current_usage_count] == [2, 3, 0]


def test_an_agent_uses_tools_of_both_libraries(tmp_path):
    (tmp_path / "a.txt").write_text("Herons eat fish.")
    tools = [ReadFileTool(root_dir="."), ListDirectoryTool(root_dir="."), crewai_tools.FileCompressorTool()]
    asked = tool_calls(
        ("read_file", {"file_path": "a.txt"}),
        ("list_directory", {}),
        ("file_compressor_tool", {"input_path": "a.txt", "output_path": "a.zip"}),
    )
    output = Agent(role="Clerk", tools=tools, llm=ScriptedLLM([asked, "done"])).kickoff("File it").tasks_output[0]
    read, listed, _ = (message["content"] for message in output.messages if message["role"] == "tool")
    assert read == "Herons eat fish." and "a.txt" in listed and (tmp_path / "a.zip").exists()


CLASSES = {
    name: kind
    for name, kind in inspect.getmembers(crewai_tools, inspect.isclass)
    if issubclass(kind, BaseTool) and not inspect.isabstract(kind)
}


@pytest.mark.parametrize("name", CLASSES)
def test_every_class_of_crewai_tools_can_be_offered_to_a_model(name):
    # Most need a key or a service in order to be built, so only what a model is shown is filled in.
    fields = CLASSES[name].model_fields
    defaults = {key: fields[key].default for key in ("name", "description", "args_schema")}
    bare = object.__new__(CLASSES[name])
    vars(bare).update(name=name, description="")
    vars(bare).update({key: value for key, value in defaults.items() if isinstance(value, str | type)})
    for slot in ("__pydantic_extra__", "__pydantic_private__"):
        object.__setattr__(bare, slot, None)
    spec = as_tool(bare).spec
    assert spec.name and spec.parameters["type"] == "object"


def test_a_migrated_project_keeps_the_tool_that_crewrt_lacks(tmp_path):
    (tmp_path / "main.py").write_text(
        "from crewai import Agent\n"
        "from crewai_tools import FileCompressorTool\n"
        "from crewrt.testing import ScriptedLLM, tool_calls\n"
        "script = [tool_calls(('file_compressor_tool', {'input_path': 'main.py'})), 'done']\n"
        "print(Agent(role='Clerk', tools=[FileCompressorTool()], llm=ScriptedLLM(script)).kickoff('Zip it'))\n"
    )
    [finding] = migrate(tmp_path, write=True).findings
    assert "FileCompressorTool" in finding.message
    assert subprocess.check_output([sys.executable, "main.py"], text=True).endswith("done\n")
    assert (tmp_path / "main.zip").exists()
