"""A crew, its tasks and its agents, as one run sees them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.fields import ToolSetting
from crewrt.definitions.guardrails import Check
from crewrt.definitions.latest import View
from crewrt.definitions.layout import Slot
from crewrt.journal.entries import FileReference, Json
from crewrt.journal.places import TaskPlace
from crewrt.llm import BaseLLM, ModelSetting, RateLimit, resolve_llm
from crewrt.outputs import TaskOutput
from crewrt.run.run import Origin, Run

if TYPE_CHECKING:  # slow to import, and most crews have no memory
    from crewrt.runtime.memory import CrewMemory


class AgentState(NamedTuple):
    """An agent with its prompts filled and its model chosen."""

    definition: AgentDefinition
    role: str
    goal: str
    backstory: str
    llm: BaseLLM
    limits: Sequence[RateLimit]

    def with_model(self, llm: ModelSetting | None) -> "AgentState":
        """The agent on another model, if one is named. Its limits and hooks still apply."""
        return self if llm is None else self._replace(llm=resolve_llm(llm))


class TaskState:
    agent: AgentState
    description: str
    expected_output: str
    coworkers: Sequence[AgentState] = ()
    guardrails: Sequence[Check] = ()
    sources: "Sequence[TaskState | str] | None" = None
    """The tasks named in `context`, as text if they belong to another crew; None for everything before."""
    files: Sequence[FileReference] = ()
    knowledge: str | None = ""
    """A digest of its knowledge: empty if it has none, and None if that cannot be read here."""
    output_file: str | None = None
    output: TaskOutput | None = None
    text = ""
    """The accepted text, as it is recorded."""
    removed: Sequence[str] = ()
    """What guardrails and hooks have taken out of its drafts and its tools' arguments."""
    fingerprints: list[str] | None = None
    """Of its guardrails."""

    def __init__(self, slot: Slot, index: int) -> None:
        self.definition, self.id, self.before, self.chain = slot
        self.index = index
        self.place = TaskPlace.of(self.id)
        self.origin = Origin(self.definition, self.id, index)

    @property
    def tools(self) -> Sequence[ToolSetting]:
        """A task's own tools replace its agent's."""
        return self.definition.tools or self.agent.definition.tools

    @property
    def checks(self) -> int:
        """How many guardrails and approvals an answer must pass."""
        return len(self.guardrails) + self.definition.human_input

    def note_removed(self, fragments: Sequence[str]) -> None:
        self.removed = [*self.removed, *fragments]


class CrewState:
    """Building one makes its run the caller's latest, so it is built in the caller's own context."""

    tasks: Sequence[TaskState] = ()
    texts: dict[str, str] | None = None
    """The inputs as they are written into prompts."""
    files: Sequence[FileReference] = ()
    started: float
    """When the run was first prepared: the date in its prompts, however late it is resumed."""
    memory: "CrewMemory | None" = None
    failed_task: str | None = None
    redacted_inputs: Json | None = None
    tasks_in_context = 0

    def __init__(self, definition: CrewDefinition, run: Run) -> None:
        self.definition, self.run = definition, run
        self.listed = list(definition.tasks)
        """The tasks as they stood at the kickoff. The crew's own list may be edited while it runs."""
        self.context: list[str] = []
        """The outputs of the first `tasks_in_context` tasks."""
        self.view = View(definition.tracker, [task.tracker for task in self.listed])
        self.view.values[definition.tracker] = run.charges

    @property
    def agents(self) -> list[AgentState]:
        """Everyone who may work in this run."""
        working = {agent.definition: agent for task in self.tasks for agent in (task.agent, *task.coworkers)}
        return list(working.values())
