"""An agent: a role, a model and tools."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, PrivateAttr, field_validator

from crewrt.definitions.fields import (
    SHARED_UNSUPPORTED,
    Embedder,
    KnowledgeSources,
    MemorySetting,
    Model,
    Tools,
    Verbose,
)
from crewrt.definitions.guardrails import Guardrail
from crewrt.definitions.knowing import Knowing, with_knowledge
from crewrt.definitions.latest import Tracked
from crewrt.definitions.names import note_name
from crewrt.definitions.sites import Site, calling_site
from crewrt.memory import KnowledgeConfig
from crewrt.outputs import Question, TaskOutput
from crewrt.validation import as_list, converted_by

if TYPE_CHECKING:
    from crewrt.tools.mcp import MCPServer
else:
    MCPServer = Any  # slow to import, and most agents have none


def _servers(value: Any) -> list[MCPServer]:
    from crewrt.tools.mcp import as_server

    return [as_server(server) for server in as_list(value)]


class AgentDefinition(Knowing, Tracked):
    """An agent's fields, which are all that a run needs of it. `crewrt.Agent` adds the ways to run one alone."""

    role: str = Field(min_length=1, description="Who the agent is, such as 'Researcher'. It may hold {placeholders}.")
    goal: str = Field(default="", description="What it aims for in every task. It may hold {placeholders}.")
    backstory: str = Field(default="", description="Its background and manner. It may hold {placeholders}.")
    llm: Model = Field(
        default=None,
        description="Its model. The default is the crew's, or the one that the MODEL environment variable names.",
    )
    tools: Tools = Field(default=[], description="What it may call, unless a task has tools of its own.")
    mcps: Annotated[list[MCPServer | str | dict[str, Any]], converted_by(_servers)] = Field(
        default=[], description="MCP servers, or their URLs, whose tools it may call too."
    )
    allow_delegation: bool = Field(default=False, description="Whether it may hand work to the crew's other agents.")
    allow_code_execution: bool = Field(default=False, description="Whether it may run Python, in a sandbox.")
    planning: bool = Field(default=False, description="Whether it writes a plan before each task.")
    guardrail: Guardrail | None = Field(default=None, description="A check on each answer, before the task's own.")
    guardrail_max_retries: NonNegativeInt | None = Field(
        default=None, description="Further attempts after a rejection, for tasks that set none. The default is 3."
    )
    max_iter: PositiveInt = Field(
        default=25, description="The most rounds of tool calls in a task. Then it must answer."
    )
    max_execution_time: PositiveFloat | None = Field(
        default=None, description="The most seconds for one task, not counting waits for a person."
    )
    max_retry_limit: NonNegativeInt | None = Field(
        default=None, description="Retries of one failed request, in place of the model's `max_retries`."
    )
    max_rpm: NonNegativeInt | None = Field(
        default=None, description="The most model requests per minute, over all of its runs."
    )
    max_tokens: PositiveInt | None = Field(
        default=None, description="The most tokens in one reply, in place of the model's own limit."
    )
    respect_context_window: bool = Field(
        default=True, description="Whether a prompt that is too long is summarised. If not, the run fails."
    )
    context_budget: PositiveInt | None = Field(
        default=None, description="A prompt with more tokens than this is summarised. The default is the crew's."
    )
    history_budget: PositiveInt | None = Field(
        default=None,
        description="In its own conversations, older turns are summarised once history has more tokens than this.",
    )
    summary_llm: Model = Field(
        default=None, description="The model that summarises a conversation's history. The default is its own."
    )
    use_system_prompt: bool = Field(
        default=True, description="Whether its role goes in a system message. If not, it goes in the user's message."
    )
    system_template: str | None = Field(
        default=None, description="A template for the system prompt. {{ .System }} stands for who the agent is."
    )
    prompt_template: str | None = Field(
        default=None, description="A template for the task's prompt. {{ .Prompt }} stands for what the agent is asked."
    )
    response_template: str | None = Field(
        default=None,
        description="A template for the reply. Text before {{ .Response }} leads into it; text after that ends it.",
    )
    inject_date: bool = Field(default=False, description="Whether it is told the date on which the run began.")
    date_format: str = Field(default="%Y-%m-%d", description="How that date is written, as for strftime.")
    cache: bool | None = Field(
        default=None, description="Whether a repeated tool call reuses its first result. The default is the crew's."
    )
    memory: MemorySetting = Field(
        default=None, description="Whether it uses the crew's memory. A `Memory` gives it one of its own as well."
    )
    embedder: Embedder = Field(
        default=None,
        repr=False,
        exclude=True,
        description="The embedding model for searching its memory and knowledge by meaning.",
    )
    knowledge_sources: KnowledgeSources = Field(default=[], description="Texts and files that it draws on.")
    knowledge_config: KnowledgeConfig | None = Field(
        default=None, description="How many passages of its knowledge it is given for a task."
    )
    step_callback: Callable[..., Any] | None = Field(
        default=None, description="Called with each `AgentAction` and `AgentFinish`, in place of the crew's."
    )
    human_handler: Callable[[Question], Any] | None = Field(
        default=None,
        description="Answers each `Question` about its work. If it returns None, the crew's handler is asked.",
    )
    verbose: Verbose = Field(default=False, description="Whether its progress is printed to stderr.")

    _site: Site = PrivateAttr(Site())
    _spellings: ClassVar[dict[str, str]] = {"reasoning": "planning"}
    _ignored: ClassVar[frozenset[str]] = frozenset(
        {"code_execution_mode", "max_reasoning_attempts", "multimodal", "use_better_compaction", "checkpoint"}
        | {"function_calling_llm"}  # any model can call tools here
    )
    _essential: ClassVar[frozenset[str] | None] = frozenset({"role", "goal", "backstory"})
    _unsupported: ClassVar[dict[str, str]] = {
        **SHARED_UNSUPPORTED,
        **dict.fromkeys(("a2a", "apps"), "Reach the service through a tool or an MCP server."),
        "knowledge_storage": "Remove it: the index is kept beside the run store.",
        **dict.fromkeys(("from_repository", "executor_class", "conversational"), "Remove it."),
        "planning_config": "Pass planning=True.",
    }

    @classmethod
    def _known(cls, given: dict[str, Any]) -> dict[str, Any]:
        knowledge = given.pop("knowledge", None)
        return with_knowledge(super()._known(given), knowledge)

    @field_validator("allow_code_execution")
    @classmethod
    def _has_sandbox(cls, allowed: bool) -> bool:
        if allowed:
            from crewrt.tools.builtin.interpreter import require_sandbox

            require_sandbox()
        return allowed

    def model_post_init(self, _: Any) -> None:
        # With no tasks to go by, the agents from one factory are told apart by who gave it their role.
        self._site = calling_site(type(self).__name__, self.role)
        note_name(self.role)

    async def work_on(self, task: Any) -> TaskOutput:
        """Run a crew of this one task. Only `crewrt.Agent` can, since a definition knows of no crew."""
        raise NotImplementedError
