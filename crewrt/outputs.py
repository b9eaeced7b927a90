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
    """Which kind of value a task's output has."""

    RAW = "raw"
    """Text only."""
    JSON = "json"
    """Text, and its data in `json_dict`."""
    PYDANTIC = "pydantic"
    """Text, and an instance of the task's model in `pydantic`."""


class Output(Holding[Parsed], BaseModel):
    """Text, with its parsed value if the task had an output model."""

    model_config = ConfigDict(defer_build=True)

    raw: str = Field(default="", description="The answer as text.")
    pydantic: Parsed = Field(
        default=cast(Any, None), description="The parsed answer, if the task has `output_pydantic`."
    )
    json_dict: Any = Field(default=None, description="The answer as JSON data, if the task has `output_json`.")
    token_usage: UsageMetrics = Field(
        default_factory=UsageMetrics, description="The tokens that were used to produce it."
    )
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
    name: str | None = Field(default=None, description="The task's name, or its description if it has none.")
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

    tasks_output: list[TaskOutput] = Field(default=[], description="Each task's output, in order.")
    run_id: str = Field(default="", description="The run's id, by which it can be resumed or read back.")
    memory_errors: list[str] = Field(default=[], description="Any errors in saving or recalling memories.")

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
    """What a `StreamChunk` holds."""

    TEXT = "text"
    """A piece of text, in `content`."""
    TOOL_CALL = "tool_call"
    """A piece of a tool call, in `tool_call`."""
    RESET = "reset"
    """Drop every earlier chunk with this `call_id`: its request is being retried, or its draft was not accepted."""


@dataclass(slots=True)
class StreamChunk:
    """A piece of a model's reply, as a stream gives it."""

    content: str
    """The text that this chunk adds. It is empty unless `chunk_type` is `TEXT`."""
    chunk_type: StreamChunkType
    """Whether this is text, a piece of a tool call, or a reset."""
    tool_call: ToolCallChunk | None
    """The piece of a tool call, if `chunk_type` is `TOOL_CALL`."""
    run_id: str
    """The id of the run."""
    task_index: int
    """The task's position in its crew, from 0. It is -1 outside any task."""
    task_id: str
    """The task's id in its crew."""
    task_name: str
    """The task's name, or its description if it has none."""
    agent_role: str
    """The role of the agent that is answering."""
    attempt: int
    """Which attempt at the task this is, from 0."""
    call_id: str
    """The id of the model call that it comes from."""
    child_id: str | None = None
    """Set if it comes from a crew or a model call that a tool, guardrail or callback started."""

    def __str__(self) -> str:
        return self.content

    # What the frames of CrewAI's flows have.
    type: ClassVar[str] = "llm_stream_chunk"
    """Always the same. It is for code that was written for the frames of CrewAI's flows."""
    channel: ClassVar[str] = "llm"
    """Always the same, like `type`."""

    @property
    def event(self) -> dict[str, Any]:
        """The chunk as a dict."""
        return {"type": self.type, "chunk": self.content, **asdict(self)}


@dataclass(slots=True)
class AgentAction:
    """What a `step_callback` is given after a tool call."""

    tool: str
    """The tool's name."""
    tool_input: str
    """The arguments, as JSON text."""
    result: str
    """The tool's result, as text."""
    text: str
    """What the model said along with the call."""
    thought: ClassVar[str] = ""  # CrewAI's callbacks read it. A model's reasoning is never shown
    """Always empty."""


@dataclass(slots=True)
class AgentFinish:
    """What a `step_callback` is given when the agent answers. Guardrails have not seen the answer yet."""

    output: str
    """The answer's text."""
    thought: ClassVar[str] = ""
    """Always empty, as on `AgentAction`."""

    @property
    def text(self) -> str:
        """Another name for `output`."""
        return self.output


QuestionKind = Literal["output", "tool", "repeat", "approval", "text"]


@dataclass(slots=True, frozen=True)
class Question:
    """Something that a run asks a person, such as to approve a task's output or a tool call.

    | Kind | What it asks |
    |---|---|
    | `output` | Approve a task's `output` |
    | `tool` | Approve a call of `tool_name` with `arguments` |
    | `repeat` | Allow an interrupted call to be made again, although it may have taken effect |
    | `approval` | Say yes or no to a flow's `message` |
    | `text` | Reply to a flow's `message` in any words |
    """

    id: str
    """The key under which to give the answer in `answers=`."""
    kind: QuestionKind
    """What is being asked."""
    run_id: str
    """The id of the run that is waiting."""
    task_id: str
    """The id of the task that asks. Outside any task, it is the name of the flow or step."""
    agent_role: str
    """The role of the agent that asks. Outside any task, it is the name of the flow."""
    output: str | None = None
    """The text to judge: a task's output, or the material that a flow passed to `ask`."""
    tool_name: str | None = None
    """The name of the tool or step whose call is in question."""
    arguments: Any = None
    """The arguments of that call."""
    message: str | None = None
    """The question in words, if it has any of its own."""
    deadline: float | None = None
    """When it counts as refused if nobody has answered, in Unix seconds."""

    @property
    def summary(self) -> str:
        """The question in a few words, without the material to judge."""
        if self.message is not None:
            return self.message
        if self.kind == "repeat":
            return f"call {self.tool_name} again? It was interrupted, and may have taken effect."
        subject = f"a call of {self.tool_name} in" if self.kind == "tool" else "the output of"
        return f"approve {subject} task {self.task_id!r}?"
