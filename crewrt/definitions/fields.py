"""The types of the fields that agents, tasks and crews have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import BeforeValidator

from crewrt.definitions.names import note_name
from crewrt.llm import BaseLLM, ModelSetting, resolve_llm
from crewrt.memory import BaseKnowledgeSource, Memory
from crewrt.memory.base_source import as_source
from crewrt.memory.settings import EmbedderSetting
from crewrt.tools import BaseTool, as_tool
from crewrt.validation import as_list, converted_by

SHARED_UNSUPPORTED = {
    "skills": "Put the instructions in a backstory or a knowledge source.",
    "artifacts": "Use output_file.",
    "tool_failure_policy": "A tool's failure goes back to the model; raise HookAborted to stop the run.",
    "security_config": "Remove it.",
}


class OtherLibrarysTool(Protocol):
    """A tool of CrewAI or LangChain."""

    name: str
    """What the tool is called."""
    description: str
    """What the model is told about the tool's purpose."""


ToolSetting = BaseTool | Callable[..., Any] | OtherLibrarysTool


def _model(value: Any) -> Any:
    """Names are looked up at each kickoff. Anything else is converted now, so that no key stays readable in it."""
    if value is None or isinstance(value, str | BaseLLM):
        return value
    return resolve_llm(value)


def _tools(value: Any) -> list[BaseTool]:
    tools = [as_tool(item) for item in as_list(value)]
    for tool in tools:
        note_name(tool.name)
        note_name(tool.spec.name)
    return tools


def _sources(value: Any) -> list[Any]:
    return [as_source(item) for item in as_list(value)]


def _switch(value: Any) -> Any:
    """Older CrewAI had levels of verbosity."""
    return bool(value) if isinstance(value, int) else value


def _unchecked(value: Any) -> Any:
    """Memory's settings are checked at each kickoff, by the code that uses them."""
    return value


Verbose = Annotated[bool, BeforeValidator(_switch)]
Model = Annotated[ModelSetting | None, converted_by(_model)]
Tools = Annotated[list[ToolSetting], converted_by(_tools)]
MemorySetting = Annotated[bool | Memory | None, converted_by(_unchecked)]
Embedder = Annotated[EmbedderSetting | None, converted_by(_unchecked)]
KnowledgeSources = Annotated[list[BaseKnowledgeSource | str | Path], converted_by(_sources)]
