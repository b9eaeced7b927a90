"""What editors and programs see of the classes that define models, tools and memory."""

import subprocess
import sys

import pytest

from crewrt import LLM, BaseLLM, memory, tools
from crewrt.testing import ScriptedLLM
from crewrt.tools import BaseTool
from crewrt.tools.function import FunctionTool

EXPORTED = [getattr(package, name) for package in (memory, tools) for name in package.__all__]
DEFINITIONS = [LLM, ScriptedLLM, FunctionTool, *(kind for kind in EXPORTED if hasattr(kind, "model_fields"))]


@pytest.mark.parametrize("kind", DEFINITIONS)
def test_every_field_is_described(kind):
    undescribed = {name for name, field in kind.model_fields.items() if not field.description}
    if issubclass(kind, BaseLLM):
        undescribed -= BaseLLM.model_fields.keys()
    assert undescribed == set()


def test_the_descriptions_of_a_tools_fields_do_not_reach_the_model():
    class Echo(BaseTool):
        name = "echo"
        description: str = "Say it back."

        def _run(self, name: str, description: str) -> str:
            return name + description

    spec = Echo().spec
    assert (spec.name, spec.description) == ("echo", "Say it back.")
    assert spec.parameters["properties"] == {"name": {"type": "string"}, "description": {"type": "string"}}


def test_a_script_and_a_client_are_kept_as_given():
    script = {"key": ["answer"]}
    stand_in = object()
    assert ScriptedLLM(script).script is script
    assert LLM("openai/gpt-4o", client=stand_in).client is stand_in


def test_defining_memory_knowledge_and_servers_loads_none_of_their_machinery():
    code = """
import sys
from crewrt.memory import CSVKnowledgeSource, Memory
from crewrt.tools import MCPServerStdio
Memory(), CSVKnowledgeSource(file_paths=["a.csv"]), MCPServerStdio(command="x")
heavy = {"sqlite3", "snowballstemmer", "httpx", "numpy", "mcp", "crewrt.documents.tables", "crewrt.memory.records"}
print(heavy & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
