"""A small, fast, crash-safe asyncio runtime for crews of LLM agents."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crewrt.agent import Agent
    from crewrt.crew import Crew
    from crewrt.definitions.guardrails import HallucinationGuardrail, LLMGuardrail
    from crewrt.definitions.options import Budget, CheckpointConfig, Process
    from crewrt.definitions.task import ConditionalTask, Task
    from crewrt.documents.files import File, ImageFile, PDFFile, TextFile
    from crewrt.errors import BatchError, CrewError, RunPaused
    from crewrt.llm import LLM, BaseLLM
    from crewrt.memory import (
        CSVKnowledgeSource,
        JSONKnowledgeSource,
        Memory,
        PDFKnowledgeSource,
        StringKnowledgeSource,
        TextFileKnowledgeSource,
    )
    from crewrt.messages import Reply, ToolCall, UsageMetrics
    from crewrt.outputs import (
        AgentAction,
        AgentFinish,
        CrewOutput,
        OutputFormat,
        Question,
        StreamChunk,
        StreamChunkType,
        TaskOutput,
    )
    from crewrt.runtime.streaming import CrewStreamingOutput

__version__ = "0.1.0"
__all__ = [
    "LLM",
    "Agent",
    "AgentAction",
    "AgentFinish",
    "BaseLLM",
    "BatchError",
    "Budget",
    "CSVKnowledgeSource",
    "CheckpointConfig",
    "ConditionalTask",
    "Crew",
    "CrewError",
    "CrewOutput",
    "CrewStreamingOutput",
    "File",
    "HallucinationGuardrail",
    "ImageFile",
    "JSONKnowledgeSource",
    "LLMGuardrail",
    "Memory",
    "OutputFormat",
    "PDFFile",
    "PDFKnowledgeSource",
    "Process",
    "Question",
    "Reply",
    "RunPaused",
    "StreamChunk",
    "StreamChunkType",
    "StringKnowledgeSource",
    "Task",
    "TaskOutput",
    "TextFile",
    "TextFileKnowledgeSource",
    "ToolCall",
    "UsageMetrics",
]

# Names load on first use, so that `crewrt --help` does not wait for the runtime, nor a crew for memory.
_HOMES = (
    "errors",
    "documents.files",
    "messages",
    "outputs",
    "definitions.options",
    "definitions.guardrails",
    "llm",
    "agent",
    "definitions.task",
    "runtime.streaming",
    "crew",
    "memory",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'crewrt' has no attribute {name!r}")
        homes = (vars(import_module(f"crewrt.{home}")) for home in _HOMES)
        return globals().setdefault(name, next(home[name] for home in homes if name in home))

    def __dir__() -> list[str]:
        return __all__
