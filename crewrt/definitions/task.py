"""A task: what is asked, of whom, and what makes an answer acceptable."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, get_origin

from pydantic import BaseModel, BeforeValidator, Field, InstanceOf, NonNegativeInt

from crewrt.concurrency import run_sync
from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.fields import SHARED_UNSUPPORTED, Tools, ToolSetting
from crewrt.definitions.guardrails import Guardrail
from crewrt.definitions.latest import Tracked
from crewrt.documents.files import FileSetting
from crewrt.errors import DefinitionError
from crewrt.outputs import Asking, Format, TaskOutput
from crewrt.validation import Listed, Timeout, as_list, converted_by


class Unset(Enum):
    """A task whose `context` is unset gets every earlier output."""

    UNSET = "unset"


class TaskId(str):
    """An id that knows its task, which may have another position in a second crew."""

    token: object

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def _output_model(value: Any) -> Any:
    """CrewAI runs whatever is given here, and types the output only by a model's class."""
    if isinstance(value, BaseModel):
        return type(value)
    if get_origin(value) is list:
        from pydantic import RootModel  # slow to import

        return RootModel[value]
    if value is True or (value and isinstance(value, Mapping)):
        warnings.warn(
            "A task's output is typed only by a pydantic model's class, so this one stays text.", stacklevel=1
        )
        return None
    return value or None


OutputModel = BeforeValidator(_output_model)


def _files(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("it must be a dict of files by name")
    return dict(value)


class Task(Asking[Format], Tracked):
    """One piece of work for an agent: what to do, and what makes an answer acceptable.

    summary = Task(description="Summarise {topic}.", expected_output="Three sentences.", agent=writer)
    """

    description: str = Field(min_length=1, description="What is to be done. It may hold {placeholders}.")
    expected_output: str = Field(default="", description="What a good answer looks like. It may hold {placeholders}.")
    name: str | None = Field(default=None, description="Its id in its crew. The default is its position: task-1.")
    agent: InstanceOf[AgentDefinition] | None = Field(
        default=None, description="The agent that works it. A manager may delegate it only to this agent."
    )
    context: "list[InstanceOf[Task]] | Unset | None" = Field(
        default=Unset.UNSET,
        repr=False,
        description="The tasks whose outputs it is given. By default, all earlier tasks.",
    )
    tools: Tools = Field(default=[], description="Tools that replace the agent's own for this task.")
    input_files: Annotated[dict[str, FileSetting], converted_by(_files)] | None = Field(
        default=None, description="Files for this task alone, by name: each a `File`, a path or bytes."
    )
    async_execution: bool = Field(
        default=False, description="Whether it runs at the same time as the async tasks next to it."
    )
    markdown: bool = Field(default=False, description="Whether the agent is asked to answer in Markdown.")
    output_pydantic: Annotated[type[Format] | None, OutputModel] = Field(
        default=None, description="A model that the answer must fit. The output's `pydantic` is an instance of it."
    )
    output_json: Annotated[type[BaseModel] | None, OutputModel] = Field(
        default=None, description="A model that the answer must fit. The output's `json_dict` has its data."
    )
    output_file: Annotated[str | None, BeforeValidator(_path_as_text)] = Field(
        default=None, description="Where the accepted output is written. It may hold {placeholders}."
    )
    create_directory: bool = Field(default=True, description="Whether the output file's folder may be made.")
    guardrail: Guardrail | None = Field(
        default=None, description="A check on the answer: a function, or a criterion for a model to judge."
    )
    guardrails: Annotated[list[Guardrail], Listed] = Field(default=[], description="More checks, in order.")
    guardrail_max_retries: NonNegativeInt | None = Field(
        default=None, description="How many retries a rejected answer gets. The default is the agent's setting, or 3."
    )
    stream_drafts: bool = Field(default=False, description="Whether a stream gets answers before they are checked.")
    human_input: bool = Field(default=False, description="Whether a person must approve the answer.")
    answer_timeout: Timeout = Field(
        default=None, description="Seconds to wait for that approval before it counts as refused."
    )
    allow_trigger_context: bool | None = Field(
        default=None, description="Whether it is shown the `trigger_payload` input. By default the first task is."
    )
    callback: Callable[..., Any] | None = Field(default=None, description="Called with the accepted output.")

    _spellings: ClassVar[dict[str, str]] = {
        "max_retries": "guardrail_max_retries",
        "allow_crewai_trigger_context": "allow_trigger_context",
        "response_model": "output_pydantic",
    }
    _ignored: ClassVar[frozenset[str]] = frozenset({"verbose", "function_calling_llm"})
    _essential: ClassVar[frozenset[str] | None] = frozenset({"description", "expected_output", "agent"})
    _unsupported: ClassVar[dict[str, str]] = {
        **SHARED_UNSUPPORTED,
        "artifact": "Use output_file.",
        "converter_cls": "Convert the output in a guardrail.",
    }

    def model_post_init(self, _: Any) -> None:
        self.check()

    def check(self) -> None:
        """Raise if fields contradict each other."""
        if self.output_pydantic and self.output_json:
            raise DefinitionError(f"Task {self.label} has both output_pydantic and output_json. Keep one.")

    @property
    def id(self) -> str:
        """The task's name, else its position in its first crew (`task-1`). It is the same in every process."""
        name, placed = self.tracker.placed
        task_id = TaskId(placed if placed and name == self.name else self.name or "")
        task_id.token = self.tracker.token
        return task_id

    @property
    def label(self) -> str:
        """The task's name or the start of its description, quoted, as error messages show it."""
        return repr(self.name or (self.description if len(self.description) < 50 else self.description[:46] + "..."))

    @property
    def output(self) -> TaskOutput | None:
        """The accepted output: in the current run if there is one, otherwise in the caller's latest run."""
        return self.tracker.value("task.output")  # type: ignore[no-any-return]

    @property
    def has_run(self) -> bool:
        """Whether any run in this process has included this task."""
        return bool(self.tracker.scopes)

    async def aexecute_sync(
        self, agent: AgentDefinition | None = None, context: object = None, tools: Sequence[ToolSetting] | None = None
    ) -> TaskOutput:
        """Work this task now, as a crew of one task. Its {placeholders} stay as they are.

        Args:
            agent: Who works it, in place of its own agent.
            context: Text, or an earlier output, in place of its own `context`.
            tools: Tools in place of its own.
        """
        return await self._worker(agent).work_on(self._as_asked(agent, context, tools))

    def execute_sync(
        self, agent: AgentDefinition | None = None, context: object = None, tools: Sequence[ToolSetting] | None = None
    ) -> TaskOutput:
        """The blocking form of `aexecute_sync`."""
        return run_sync(partial(self.aexecute_sync, agent, context, tools))

    def execute(
        self, agent: AgentDefinition | None = None, context: object = None, tools: Sequence[ToolSetting] | None = None
    ) -> str:
        """Like `execute_sync`, but returns only the answer's text."""
        return self.execute_sync(agent, context, tools).raw

    def execute_async(
        self, agent: AgentDefinition | None = None, context: object = None, tools: Sequence[ToolSetting] | None = None
    ) -> Future[TaskOutput]:
        """Start `execute_sync` in a thread of its own, and return a future for its output."""
        pool = ThreadPoolExecutor(1)
        future = pool.submit(copy_context().run, self.execute_sync, agent, context, tools)
        pool.shutdown(wait=False)
        return future

    def _worker(self, agent: AgentDefinition | None) -> AgentDefinition:
        if worker := agent or self.agent:
            return worker
        raise DefinitionError(f"Task {self.label} has no agent. Give it one, or pass one to this call.")

    def _as_asked(self, agent: AgentDefinition | None, context: object, tools: Sequence[ToolSetting] | None) -> "Task":
        """A plain task with these changes, whose output is this one's."""
        fields = {name: getattr(self, name) for name in Task.model_fields}
        fields |= {"agent": self._worker(agent), "tools": tools or self.tools}
        if context is not None:
            texts = [str(part) for part in as_list(context)]
            fields["context"] = [GivenContext(description=text) for text in texts if text]
        task = Task(**fields)
        task.share_runs_with(self)
        return task


class GivenContext(Task):
    """Text that stands in a `context` as a finished task would."""

    @property
    def has_run(self) -> bool:
        return True

    @property
    def output(self) -> TaskOutput:
        return TaskOutput(description="", raw=self.description, agent="")


class ConditionalTask(Task):
    """A task that runs only if `condition`, given the previous task's output, is true."""

    condition: Callable[..., Any] = Field(description="Given the previous task's output, says whether to run.")

    def check(self) -> None:
        super().check()
        if self.async_execution:
            raise DefinitionError(
                f"ConditionalTask {self.label} waits for the output before it, so it cannot be async. "
                "Remove async_execution."
            )
