"""A crew: tasks, the agents that work them, and the settings of their runs."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, InstanceOf, NonNegativeInt, PositiveInt

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.fields import SHARED_UNSUPPORTED, Embedder, KnowledgeSources, MemorySetting, Model
from crewrt.definitions.guardrails import HallucinationGuardrail, LLMGuardrail
from crewrt.definitions.knowing import Knowing, with_knowledge
from crewrt.definitions.latest import Tracked
from crewrt.definitions.layout import Slot, check_process, lay_out
from crewrt.definitions.options import Budget, CheckpointConfig, Process
from crewrt.definitions.placeholders import PLACEHOLDER
from crewrt.definitions.runnable import Runnable
from crewrt.definitions.signature import owner_of, wording_of
from crewrt.definitions.sites import Site, calling_site
from crewrt.definitions.task import Task
from crewrt.hooks import InterceptionPoint, process_hooks
from crewrt.journal.entries import Signature
from crewrt.journal.places import digest
from crewrt.memory import BaseKnowledgeSource, Memory
from crewrt.messages import Message
from crewrt.text import as_text
from crewrt.validation import Listed

Callbacks = Annotated[list[Callable[..., Any]], Listed]
ProcessSetting = Annotated[Process | Literal["sequential", "hierarchical"], AfterValidator(lambda name: Process(name))]

_SETTINGS = (Budget, CheckpointConfig, Memory, BaseKnowledgeSource, LLMGuardrail, HallucinationGuardrail)


class LeadIn(NamedTuple):
    """The messages that a lone agent is given ahead of its question."""

    messages: list[Message]
    flattened: str
    """With the question, as the one text that 0.1.0 made of them."""


AS_RECORDED = LeadIn([], "")
"""For a run that is resumed without its messages."""


class Making(NamedTuple):
    """Where and why a crew was built, which its fields do not say."""

    site: Site
    origin: str
    """The module that built it, or its project."""
    is_project: bool = False
    is_alone: bool = False
    """It stands for an agent that works alone."""
    lead_in: LeadIn | None = None


_UNKNOWN_MAKING = Making(Site(), "")


class CrewDefinition(Knowing, Runnable):
    """A crew's fields, which are all that a run needs of it. `crewrt.Crew` adds the ways to run it."""

    tasks: list[InstanceOf[Task]] = Field(description="The work, in order.")
    agents: list[InstanceOf[AgentDefinition]] = Field(
        default=[], description="The agents that work can be delegated to. The default is the tasks' agents."
    )
    llm: Model = Field(default=None, description="The model of each agent that names none.")
    process: ProcessSetting = Field(
        default=Process.sequential, description="Whether each task's own agent works it, or a manager who delegates."
    )
    manager_llm: Model = Field(default=None, description="The model of a hierarchical crew's built-in manager.")
    manager_agent: InstanceOf[AgentDefinition] | None = Field(
        default=None, description="An agent of your own, to manage a hierarchical crew."
    )
    planning: bool = Field(default=False, description="Whether one plan for all the tasks is made first.")
    planning_llm: Model = Field(default=None, description="The planner's model. The default is the first task's.")
    memory: MemorySetting = Field(default=None, description="True, or a `Memory`, to recall earlier runs' outputs.")
    embedder: Embedder = Field(
        default=None,
        repr=False,
        exclude=True,
        description="The embedding model for searching memory and knowledge by meaning.",
    )
    knowledge_sources: KnowledgeSources = Field(default=[], description="Texts and files for every agent.")
    cache: bool = Field(default=False, description="Whether a repeated tool call in a run reuses its first result.")
    max_rpm: NonNegativeInt | None = Field(
        default=None, description="The most model requests per minute, over all of its runs."
    )
    context_budget: PositiveInt | None = Field(
        default=None, description="A prompt with more tokens than this is summarised."
    )
    before_kickoff_callbacks: Callbacks = Field(
        default=[], description="Each is given the inputs, and returns new ones or None."
    )
    after_kickoff_callbacks: Callbacks = Field(
        default=[], description="Each is given the result, and returns a new one, its text, or None."
    )
    task_callback: Callable[..., Any] | None = Field(default=None, description="Called with each accepted output.")
    step_callback: Callable[..., Any] | None = Field(
        default=None,
        description="Called with each `AgentAction` and `AgentFinish`, unless the agent has its own callback.",
    )
    output_log_file: bool | str | Path | None = Field(
        default=None, description="A JSON Lines file for each run's and task's start and end. True is logs.jsonl."
    )

    kind: ClassVar[str] = "crew"
    _ignored: ClassVar[frozenset[str]] = frozenset({"tracing", "share_crew", "chat_llm", "function_calling_llm"})
    _essential: ClassVar[frozenset[str] | None] = frozenset({"tasks"})
    _unsupported: ClassVar[dict[str, str]] = {
        **SHARED_UNSUPPORTED,
        **dict.fromkeys(("prompt_file", "trained_agents_file"), "Put the wording in the agents and tasks."),
    }

    @classmethod
    def _known(cls, given: dict[str, Any]) -> dict[str, Any]:
        knowledge = given.pop("knowledge", None)
        return with_knowledge(super()._known(given), knowledge)

    def model_post_init(self, _: Any) -> None:
        if self.tasks:
            self.lay_out(self.tasks)
        site = calling_site(type(self).__name__)
        self._note(site=site, origin=site.module)

    @property
    def _making(self) -> Making:
        """It is kept with the private attributes, but not declared as one, since those are slow to read."""
        making: Making = (self.__pydantic_private__ or {}).get("_making", _UNKNOWN_MAKING)
        return making

    def _note(self, **facts: Any) -> None:
        private = (self.__pydantic_private__ or {}) | {"_making": self._making._replace(**facts)}
        object.__setattr__(self, "__pydantic_private__", private)

    def lay_out(self, tasks: list[Task]) -> list[Slot]:
        """Check that this crew can work `tasks`, and give each its id. Each kickoff does, since it may be edited."""
        check_process(tasks, self.process, self.agents, self.manager_agent, self.manager_llm is not None)
        return lay_out(tasks, self.tracker)

    @property
    def identity(self) -> str:
        """The name under which its runs are stored: its `name`, or else its project, or else its module and roles."""
        if self.name:
            return as_text(self.name)
        making = self._making
        if making.is_project:
            return making.origin
        agents = self.agents or [task.agent for task in self.tasks if task.agent]
        return f"{making.origin}-{_roles_digest(frozenset([agent.role for agent in agents]))}"

    @property
    def site(self) -> Site:
        """Where in the user's code it was built."""
        return self._making.site

    @property
    def memory_owner(self) -> str:
        """What its memories are filed under. Crews with no name may share an `identity`, but not this.

        It is settled when first asked for, so a crew that is edited between its runs keeps its memories.
        """
        if self.name or self._making.is_project:
            return self.identity
        tracker = self.tracker
        if tracker.owner is None:
            tracker.owner = owner_of(self.site, self.members, self.tasks)
        return tracker.owner

    @property
    def signature(self) -> Signature | None:
        """What is recorded with each run to say whose it is, where the `identity` does not."""
        if self.name or self._making.is_project:
            return None
        wording = wording_of(self.tracker, self.members, self.tasks)
        return {"site": self.site.name, "owner": self.memory_owner, "wording": wording}

    def stand_for(self, agent: AgentDefinition, lead_in: LeadIn | None = None) -> None:
        """Make this the crew of an agent that works alone, which is the same whatever it is asked, and from where."""
        if agent.tracker.owner is None:
            agent.tracker.owner = owner_of(agent._site, [agent], [])
        self.tracker.owner = agent.tracker.owner
        self._note(site=agent._site, is_alone=True, lead_in=lead_in)
        if agent.human_handler:  # for the questions of crews that its tools start, too
            self.human_handler = agent.human_handler

    def identify(self, project: str) -> None:
        """Name the project class or file that built this crew."""
        self._note(origin=as_text(project), is_project=True)

    @property
    def members(self) -> list[AgentDefinition]:
        """Every agent that the crew or its tasks name, the manager included, once each."""
        named = (*self.agents, *(task.agent for task in self.tasks), self.manager_agent)
        return [agent for agent in dict.fromkeys(named) if agent]

    @property
    def task_list(self) -> Sequence[Task]:
        return self.tasks

    @property
    def sees_inputs(self) -> bool:
        points = (InterceptionPoint.EXECUTION_START, InterceptionPoint.INPUT)
        return bool(self.before_kickoff_callbacks) or any(h.point in points for h in (*self.hooks, *process_hooks))

    def copy(self) -> Self:  # type: ignore[override]
        """A crew whose tasks, agents and settings can be edited apart from this one's. Concurrent runs need no copy.

        It has the same memories. Models, tools, stores and your own objects are shared.
        """
        parts: list[Tracked] = [self, *self.members, *self.tasks]
        clones: dict[Any, Any] = {part: part.model_copy() for part in parts}
        settings: dict[int, Any] = {}

        def own(value: Any) -> Any:
            if isinstance(value, Tracked):
                return clones.get(value, value)
            if type(value) in (list, tuple, set):
                return type(value)(map(own, value))
            if isinstance(value, dict):
                copied = copy(value)
                for key, item in value.items():
                    copied[key] = own(item)
                return copied
            if isinstance(value, _SETTINGS):
                if id(value) not in settings:  # what two parts shared, their copies share
                    settings[id(value)] = copy(value)
                    vars(settings[id(value)]).update(own(vars(value)))
                return settings[id(value)]
            return value

        for clone in clones.values():
            vars(clone).update({name: own(value) for name, value in vars(clone).items()})
        clones[self].tracker.owner = self.tracker.owner
        clones[self].lay_out(clones[self].tasks)
        return clones[self]  # type: ignore[no-any-return]

    def fetch_inputs(self) -> set[str]:
        """The names of the placeholders in the tasks and agents."""
        texts = [text for task in self.tasks for text in (task.description, task.expected_output, task.output_file)]
        texts += [text for agent in self.members for text in (agent.role, agent.goal, agent.backstory)]
        return {name for text in texts for name in PLACEHOLDER.findall(text or "")}


@lru_cache(maxsize=256)
def _roles_digest(roles: frozenset[str]) -> str:
    return digest(sorted({as_text(role).strip() for role in roles}), size=4)
