"""The state of one conversation with a model."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from crewrt.messages import Message, ToolSpec
from crewrt.runtime import prompts
from crewrt.runtime.journal import Data
from crewrt.runtime.run import Job, Run, Worker
from crewrt.tools import BaseTool, as_tool


class Talk:
    """An agent's conversation over a task or a delegation, or one question to a judge or planner.

    Its replies are recorded at `place`/0, `place`/1 and so on. `messages` is only ever appended to.
    """

    brief: Data | None = None
    """None for a question that the runtime asks for itself, which is neither streamed nor summarised."""
    context: Sequence[str] = ()
    parts: Sequence[Data] = ()
    specs: Sequence[ToolSpec] = ()
    attempt = 0
    turn = 0
    rounds = 0
    tools_off = False
    last_call = False

    def __init__(
        self, run: Run, job: Job | None, worker: Worker, place: str, schema: type[BaseModel] | None = None
    ) -> None:
        self.run, self.job, self.worker, self.place, self.schema = run, job, worker, place, schema
        self.messages: list[Message] = []
        self.tools: dict[str, BaseTool] = {}
        self.streamed: list[str] = []

    @property
    def task(self) -> Job:
        """The job, for code that only runs inside one."""
        assert self.job is not None
        return self.job

    @property
    def on_step(self) -> Any:
        return self.worker.agent.step_callback or self.run.crew.step_callback

    async def open(self, brief: Data, context: Sequence[str], tools: Sequence[Any]) -> None:
        """Write the opening messages and lay out the tools."""
        if files := [*self.run.files, *self.task.files]:
            from crewrt.runtime.attachments import attach

            self.parts, notes, readers = await attach(self.run.journal, files, self.worker.llm)
            brief, tools = {**brief, "notes": [*brief["notes"], *notes]}, [*tools, *readers]
        self.brief, self.context = brief, context
        self.messages = prompts.opening(brief, context, self.parts)
        specs: list[ToolSpec] = []
        for tool in {id(tool): tool for tool in map(as_tool, tools)}.values():
            spec = tool.spec
            if spec.name in self.tools:  # two of a kind, such as readers of different files
                spec = spec._replace(name=f"{spec.name[:58]}_{len(specs) + 1}")
            self.tools[spec.name] = tool
            specs.append(spec)
        self.specs = specs

    def begin(self, place: str, attempt: int) -> None:
        self.place, self.attempt, self.turn = place, attempt, 0
