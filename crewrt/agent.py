"""An agent: a role, a model and tools."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from crewrt.definitions.guardrails import Guardrail
from crewrt.definitions.latest import Tracked
from crewrt.llm import resolve_llm
from crewrt.messages import Message
from crewrt.outputs import CrewOutput
from crewrt.tools import as_tool

if TYPE_CHECKING:
    from crewrt.crew import Crew


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _model(value: Any) -> Any:
    """Names are looked up at each kickoff. Anything else is converted now, so that no key stays readable in it."""
    return value if value is None or isinstance(value, str) else resolve_llm(value)


def _servers(value: Any) -> list[Any]:
    from crewrt.tools.mcp import as_server

    return [as_server(server) for server in _listed(value)]


Listed = BeforeValidator(_listed)
Tools = Annotated[list[Any], BeforeValidator(lambda value: [as_tool(item) for item in _listed(value)])]
Model = Annotated[Any, BeforeValidator(_model)]

_OWN_WORDS = "Put the wording in the agent's role, goal and backstory, or edit messages in a PRE_MODEL_CALL hook."
SHARED_UNSUPPORTED = {
    "function_calling_llm": "The agent's own llm calls its tools.",
    "knowledge": "Pass knowledge_sources=[...].",
    "skills": "Put the instructions in a backstory or a knowledge source.",
    "artifacts": "Use output_file.",
    "tool_failure_policy": "A tool's failure goes back to the model; raise HookAborted to stop the run.",
    "security_config": "Remove it.",
}


class Agent(Tracked):
    """Works tasks with a model and tools. `role`, `goal` and `backstory` may hold {placeholders}."""

    role: str = Field(min_length=1)
    goal: str = ""
    backstory: str = ""
    llm: Model = None
    tools: Tools = Field(default_factory=list)
    mcps: Annotated[list[Any], BeforeValidator(_servers)] = Field(default_factory=list)
    allow_delegation: bool = False
    planning: bool = False
    guardrail: Guardrail | None = None
    guardrail_max_retries: int | None = Field(default=None, ge=0)
    max_iter: PositiveInt = 25
    max_execution_time: PositiveFloat | None = None
    max_retry_limit: int | None = Field(default=None, ge=0)
    max_rpm: NonNegativeInt | None = None
    max_tokens: PositiveInt | None = None
    respect_context_window: bool = True
    context_budget: PositiveInt | None = None
    use_system_prompt: bool = True
    inject_date: bool = False
    date_format: str = "%Y-%m-%d"
    cache: bool | None = None
    memory: Any = None
    embedder: Any = Field(default=None, repr=False, exclude=True)
    knowledge_sources: Annotated[list[Any], Listed] = Field(default_factory=list)
    step_callback: Callable[..., Any] | None = None
    verbose: bool = False

    _spellings: ClassVar[dict[str, str]] = {"reasoning": "planning"}
    _ignored: ClassVar[frozenset[str]] = frozenset(
        {"code_execution_mode", "max_reasoning_attempts", "multimodal", "use_better_compaction", "checkpoint"}
    )
    _unsupported: ClassVar[dict[str, str]] = {
        **SHARED_UNSUPPORTED,
        **dict.fromkeys(("system_template", "prompt_template", "response_template"), _OWN_WORDS),
        **dict.fromkeys(("a2a", "apps"), "Reach the service through a tool or an MCP server."),
        **dict.fromkeys(("knowledge_config", "knowledge_storage"), "Pass only knowledge_sources and embedder."),
        **dict.fromkeys(("from_repository", "executor_class", "conversational"), "Remove it."),
        "allow_code_execution": "Give the agent a tool that runs code in a sandbox of your choice.",
        "planning_config": "Pass planning=True.",
        "callbacks": "Use step_callback or a listener.",
    }

    async def akickoff(
        self,
        messages: str | Sequence[Message],
        response_format: type[BaseModel] | None = None,
        input_files: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> CrewOutput:
        """Answer `messages` alone, as a crew of one task. `options` are those of `Crew.akickoff`."""
        return await self._alone(messages, response_format).akickoff(None, input_files, **options)

    def kickoff(
        self,
        messages: str | Sequence[Message],
        response_format: type[BaseModel] | None = None,
        input_files: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> CrewOutput:
        """`akickoff`, blocking."""
        return self._alone(messages, response_format).kickoff(None, input_files, **options)

    kickoff_async: ClassVar = akickoff

    def _alone(self, messages: str | Sequence[Message], response_format: type[BaseModel] | None) -> "Crew":
        from crewrt.crew import Crew
        from crewrt.definitions.task import Task
        from crewrt.errors import InputError

        if not isinstance(messages, str):
            if not all(isinstance(m, Mapping) and "role" in m and isinstance(m.get("content"), str) for m in messages):
                raise InputError(
                    "messages is text, or a list of {'role', 'content'} with text. Put files in input_files."
                )
            lines = [f"{message['role']}: {message['content']}" for message in messages]
            messages = messages[0]["content"] if len(lines) == 1 else "\n\n".join(lines)
        return Crew(tasks=[Task(description=messages, agent=self, output_pydantic=response_format)])
