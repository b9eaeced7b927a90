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
    from crewrt.flow import Flow, ask
    from crewrt.llm import LLM, BaseLLM
    from crewrt.memory import (
        CrewDoclingSource,
        CSVKnowledgeSource,
        ExcelKnowledgeSource,
        FileKnowledgeSource,
        JSONKnowledgeSource,
        Knowledge,
        KnowledgeConfig,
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
    from crewrt.run.answers import Answer
    from crewrt.run.current import current_run
    from crewrt.run.stream import CrewStreamingOutput
    from crewrt.runner import Runner

__version__ = "0.2.0"
__all__ = [
    "LLM",
    "Agent",
    "AgentAction",
    "AgentFinish",
    "Answer",
    "BaseLLM",
    "BatchError",
    "Budget",
    "CSVKnowledgeSource",
    "CheckpointConfig",
    "ConditionalTask",
    "Crew",
    "CrewDoclingSource",
    "CrewError",
    "CrewOutput",
    "CrewStreamingOutput",
    "ExcelKnowledgeSource",
    "File",
    "FileKnowledgeSource",
    "Flow",
    "HallucinationGuardrail",
    "ImageFile",
    "JSONKnowledgeSource",
    "Knowledge",
    "KnowledgeConfig",
    "LLMGuardrail",
    "Memory",
    "OutputFormat",
    "PDFFile",
    "PDFKnowledgeSource",
    "Process",
    "Question",
    "Reply",
    "RunPaused",
    "Runner",
    "StreamChunk",
    "StreamChunkType",
    "StringKnowledgeSource",
    "Task",
    "TaskOutput",
    "TextFile",
    "TextFileKnowledgeSource",
    "ToolCall",
    "UsageMetrics",
    "ask",
    "current_run",
]

# Names load on first use, so that `crewrt --help` does not wait for the runtime, nor a crew for knowledge files.
_HOMES = {
    "agent": "Agent",
    "crew": "Crew",
    "definitions.guardrails": "HallucinationGuardrail LLMGuardrail",
    "definitions.options": "Budget CheckpointConfig Process",
    "definitions.task": "ConditionalTask Task",
    "documents.files": "File ImageFile PDFFile TextFile",
    "errors": "BatchError CrewError RunPaused",
    "flow": "Flow ask",
    "llm": "LLM BaseLLM",
    "memory": "Memory Knowledge KnowledgeConfig "
    "CSVKnowledgeSource JSONKnowledgeSource PDFKnowledgeSource StringKnowledgeSource "
    "TextFileKnowledgeSource CrewDoclingSource ExcelKnowledgeSource FileKnowledgeSource",
    "messages": "Reply ToolCall UsageMetrics",
    "outputs": "AgentAction AgentFinish CrewOutput OutputFormat Question StreamChunk StreamChunkType TaskOutput",
    "run.current": "current_run",
    "run.answers": "Answer",
    "run.stream": "CrewStreamingOutput",
    "runner": "Runner",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        from crewrt.collector import import_large

        for home, names in _HOMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_large(f"crewrt.{home}"), name))
        if name == "testing":
            return import_large("crewrt.testing")
        raise AttributeError(f"module 'crewrt' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
