"""What editors and programs see of the classes that define crews, models, tools, memory and outputs."""

import subprocess
import sys
from collections.abc import Callable
from typing import Any, get_args, get_origin

import pytest

import crewrt
from crewrt import LLM, Agent, BaseLLM, Crew, CrewOutput, Task, TaskOutput, memory, tools
from crewrt.testing import ScriptedLLM
from crewrt.tools import BaseTool
from crewrt.tools.function import FunctionTool

EXPORTED = [getattr(package, name) for package in (crewrt, memory, tools) for name in package.__all__]
NAMED = [Agent, Task, Crew, BaseLLM, CrewOutput, TaskOutput, ScriptedLLM, FunctionTool]
DEFINITIONS = list(dict.fromkeys([*NAMED, *(kind for kind in EXPORTED if hasattr(kind, "model_fields"))]))


@pytest.mark.parametrize("kind", DEFINITIONS)
def test_every_field_is_described(kind):
    assert [name for name, field in kind.model_fields.items() if not field.description] == []


def alternatives(annotation):
    """The types that a field, or an item of it, may have. A callable's result and a dict's values are not looked at."""
    if get_origin(annotation) in (None, dict, Callable):
        return [annotation]
    return [kind for part in get_args(annotation) for kind in alternatives(part)]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind in DEFINITIONS
        for name in kind.model_fields
        if name in ("llm", "tools", "memory") or name.endswith("_llm")
    ],
)
def test_models_tools_and_memory_have_real_types(kind, name):
    kinds = alternatives(kind.model_fields[name].annotation)
    assert Any not in kinds and object not in kinds and list not in kinds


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
