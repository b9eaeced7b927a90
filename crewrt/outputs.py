"""What a run hands to its user: outputs, stream chunks, steps and questions."""

from copy import copy
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, Protocol, cast

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_json

from crewrt.messages import Message, ToolCallChunk, UsageMetrics

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Parsed = TypeVar("Parsed", bound=BaseModel | None, default=BaseModel | None, covariant=True)
    Format = TypeVar("Format", bound=BaseModel, default=Any, covariant=True)

    class Holding(Generic[Parsed]): ...

    class Asking(Generic[Format]): ...

    class TaskLike(Protocol[Format]):
        @property
        def id(self) -> str: ...
        @property
        def name(self) -> str | None: ...
        @property
        def output_pydantic(self) -> type[Format] | None: ...

else:
    # Only type checkers see these as generic. A generic pydantic model makes a subclass for each type argument,
    # which would slow start-up, and change the class names that the journal records.
    Parsed, Format = SerializeAsAny[BaseModel] | None, BaseModel

    class Holding:
        __slots__ = ()

        def __class_getitem__(cls, _):
            return cls

    Asking = Holding


class OutputFormat(StrEnum):
    RAW = "raw"
    JSON = "json"
    PYDANTIC = "pydantic"


class Output(Holding[Parsed], BaseModel):
    """Text, with its parsed value if the task had an output model."""

    model_config = ConfigDict(defer_build=True)

    raw: str = Field(default="", description="The text.")
    pydantic: Parsed = Field(default=cast(Any, None), description="The value, with `output_pydantic`.")
    json_dict: Any = Field(default=None, description="The value as JSON data, with `output_json`.")
    token_usage: UsageMetrics = Field(default_factory=UsageMetrics, description="What the model calls behind it used.")
    record: Annotated[Any, SkipJsonSchema()] = Field(
        default=None,
        exclude=True,
        repr=False,
        description="crewrt's own view of the journal. It holds rejected drafts, so it is never part of a dump.",
    )

    @property
    def cost(self) -> float | None:
        """US dollars spent on model calls, or None if a price or a token count is unknown."""
        return self.record.cost() if self.record else None

    @property
    def json(self) -> str:  # type: ignore[override]
        """The parsed value as JSON text."""
        if self.pydantic is None and self.json_dict is None:
            raise ValueError("This output is plain text. Give its task output_json or output_pydantic, or read .raw.")
        return to_json(self.json_dict if self.pydantic is None else self.pydantic).decode()

    def to_dict(self) -> dict[str, Any]:
        """The parsed value as a dict, which is empty for plain text."""
        if self.json_dict is not None:
            return copy(self.json_dict)  # type: ignore[no-any-return]
        return {} if self.pydantic is None else self.pydantic.model_dump()

    def __getitem__(self, key: str) -> Any:
        if self.pydantic is not None and hasattr(self.pydantic, key):
            return getattr(self.pydantic, key)
        return self.to_dict()[key]

    def __str__(self) -> str:
        return str(next(value for value in (self.pydantic, self.json_dict, self.raw) if value is not None))


class TaskOutput(Output[Parsed]):
    """One task's answer."""

    description: str = Field(default="", description="The task's description, with its inputs filled in.")
    name: str | None = Field(default=None, description="The task's name, else its description.")
    task_id: str = Field(default="", description="The task's id in its crew.")
    expected_output: str | None = Field(default=None, description="What the task asked for, with its inputs filled in.")
    agent: str = Field(default="", description="The role of the agent that worked the task.")
    output_format: OutputFormat = Field(default=OutputFormat.RAW, description="Which kind of value it has.")
    skipped: bool = Field(default=False, description="Whether the task's condition was false.")
    truncated: bool = Field(default=False, description="Whether your own `max_tokens` cut the answer off.")

    @property
    def summary(self) -> str:
        """The first words of the task's description."""
        return " ".join(self.description.split(maxsplit=10)[:10]) + "..."

    @property
    def messages(self) -> list[Message]:
        """The agent's whole conversation, rejected drafts included."""
        return self.record.messages() if self.record else []


class CrewOutput(Output[Parsed]):
    """A run's result: the last output with content, and every task's output in `tasks_output`."""

    tasks_output: list[TaskOutput] = Field(default_factory=list, description="Each task's output, in order.")
    run_id: str = Field(default="", description="The run that recorded it.")
    memory_errors: list[str] = Field(default_factory=list, description="What went wrong in saving or recalling.")

    @property
    def usage_metrics(self) -> UsageMetrics:
        """Another name for `token_usage`."""
        return self.token_usage

    def output_of(self, task: "TaskLike[Format]") -> TaskOutput[Format]:
        """That task's output in this run. To a type checker, its `pydantic` is of the task's `output_pydantic`.

        Args:
            task: One of the crew's tasks. Raises LookupError if it has no output here.
        """
        task_id: str | None = task.id
        if ids := getattr(self.record, "task_ids", None):  # a task with no name has another id in each of its crews
            task_id = ids.get(getattr(task_id, "token", None), task.name)
        for output in self.tasks_output:
            if output.task_id == task_id:
                return cast(TaskOutput[Format], output)
        raise LookupError(f"The task {task.id!r} is not one of those that run {self.run_id!r} has an output for.")


class StreamChunkType(StrEnum):
    TEXT = "text"
    TOOL_CALL = "tool_call"
    RESET = "reset"
    """Drop every earlier chunk with this `call_id`: its request is being retried, or its draft was not accepted."""


@dataclass(slots=True)
class StreamChunk:
    """A piece of a task's output. `call_id` names the model call that it comes from; `attempt` counts from 0.

    `child_id` is set if it comes from a crew or a model call that a tool, guardrail or callback started.
    """

    content: str
    chunk_type: StreamChunkType
    tool_call: ToolCallChunk | None
    run_id: str
    task_index: int
    task_id: str
    task_name: str
    agent_role: str
    attempt: int
    call_id: str
    child_id: str | None = None

    def __str__(self) -> str:
        return self.content

    # What the frames of CrewAI's flows have.
    type: ClassVar[str] = "llm_stream_chunk"
    channel: ClassVar[str] = "llm"

    @property
    def event(self) -> dict[str, Any]:
        """The chunk as a dict."""
        return {"type": self.type, "chunk": self.content, **asdict(self)}


@dataclass(slots=True)
class AgentAction:
    """For step callbacks: a tool was called. `text` is what the model said alongside."""

    tool: str
    tool_input: str
    result: str
    text: str
    thought: ClassVar[str] = ""  # CrewAI's callbacks read it. A model's reasoning is never shown


@dataclass(slots=True)
class AgentFinish:
    """For step callbacks: the agent answered. Guardrails have not seen it yet."""

    output: str
    thought: ClassVar[str] = ""

    @property
    def text(self) -> str:
        return self.output


QuestionKind = Literal["output", "tool", "repeat", "approval", "text"]


@dataclass(slots=True, frozen=True)
class Question:
    """A request that a person approve a task's `output`, or a call of `tool_name` with `arguments`.

    Its kind is "repeat" if the same call was interrupted before, and may have taken effect. A flow's own question has
    a `message`, and is of the kind "approval", or "text" if any words will do.
    """

    id: str
    kind: QuestionKind
    run_id: str
    task_id: str
    agent_role: str
    output: str | None = None
    tool_name: str | None = None
    arguments: Any = None
    message: str | None = None
    deadline: float | None = None
    """When it counts as refused, in Unix seconds."""

    @property
    def summary(self) -> str:
        """The question in a few words, without the material to judge."""
        if self.message is not None:
            return self.message
        if self.kind == "repeat":
            return f"call {self.tool_name} again? It was interrupted, and may have taken effect."
        subject = f"a call of {self.tool_name} in" if self.kind == "tool" else "the output of"
        return f"approve {subject} task {self.task_id!r}?"
