"""The state of one conversation with a model."""

from collections.abc import Sequence

from pydantic import BaseModel

from crewrt.definitions.fields import ToolSetting
from crewrt.isolation import current_isolation
from crewrt.journal.entries import Json, Purpose
from crewrt.journal.places import ConversationPlace
from crewrt.messages import Message, ToolSpec
from crewrt.run.model_call import record_tools
from crewrt.run.run import Origin
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.prompts import Brief
from crewrt.runtime.state import AgentState, CrewState, TaskState
from crewrt.tools import BaseTool, as_tool


class Conversation:
    """An agent's work on a task or a delegation, or else one question to a judge, planner or summariser.

    Only "work" has a brief and tools, and is streamed and summarised. `messages` is only ever appended to.
    """

    brief: Brief
    context: Sequence[str] = ()
    parts: Sequence[Json] = ()
    inlined: list[int] | None = None
    specs: Sequence[ToolSpec] = ()
    tool_set: str | None = None
    attempt = 0
    turn = 0
    rounds = 0
    tools_off = False
    last_call = False
    recorded = False
    """Whether the latest reply was read from the journal."""

    def __init__(
        self,
        crew: CrewState,
        task: TaskState | None,
        agent: AgentState,
        place: ConversationPlace,
        purpose: Purpose = "work",
        schema: type[BaseModel] | None = None,
    ) -> None:
        self.crew, self.run, self.task, self.agent = crew, crew.run, task, agent
        self.place, self.purpose, self.schema = place, purpose, schema
        if task and task.agent is agent:
            self.origin = task.origin
        else:
            self.origin = (task.origin if task else Origin()).with_agent(agent.definition, agent.role)
        self.messages: list[Message] = []
        self.tools: dict[str, BaseTool] = {}
        self.streamed: list[str] = []
        """The calls under which the latest turn's text went to a stream."""

    def open(self, brief: Brief, context: Sequence[str], tools: Sequence[ToolSetting]) -> None:
        """Write the opening messages and lay out the tools."""
        files = [*self.crew.files, *(self.task.files if self.task else ())]
        if files:
            from crewrt.runtime.agent.attachments import attach, choose_inlined
            from crewrt.runtime.agent.file_reader import FileReader

            tree = self.run.journal.tree
            self.inlined = choose_inlined(tree, files, self.agent.llm)
            self.parts, notes, readable = attach(tree, files, self.inlined)
            brief = brief._replace(notes=[*brief.notes, *notes])
            if readable:
                tools = [*tools, FileReader(tree=tree, files=readable)]
        self.brief, self.context = brief, context
        self.messages = prompts.opening(brief, context, self.parts)
        if tools:
            self._offer(tools)

    def begin(self, place: ConversationPlace, attempt: int) -> None:
        """Go on at another place, as a further attempt does."""
        self.place, self.attempt, self.turn = place, attempt, 0

    def _offer(self, tools: Sequence[ToolSetting]) -> None:
        specs: list[ToolSpec] = []
        distinct = list({id(tool): tool for tool in map(as_tool, tools)}.values())
        if isolation := current_isolation():
            distinct = isolation.tools(distinct)
        for tool in distinct:
            spec = tool.spec
            if spec.name in self.tools:  # two of a kind, such as readers of different files
                spec = spec._replace(name=f"{spec.name[:58]}_{len(specs) + 1}")
            self.tools[spec.name] = tool
            specs.append(spec)
        self.specs, self.tool_set = specs, record_tools(self.run, specs)
