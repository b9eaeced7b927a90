"""A task: what is asked, of whom, and what makes an answer acceptable."""

from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, Field, InstanceOf

from crewrt.agent import SHARED_UNSUPPORTED, Agent, Listed, Tools
from crewrt.definitions.guardrails import Guardrail
from crewrt.definitions.latest import Tracked
from crewrt.errors import DefinitionError
from crewrt.outputs import TaskOutput


class Unset(Enum):
    """A task whose `context` is unset gets every earlier output."""

    UNSET = "unset"


class Task(Tracked):
    """One piece of work. `description`, `expected_output` and `output_file` may hold {placeholders}."""

    description: str = Field(min_length=1)
    expected_output: str = ""
    name: str | None = None
    agent: InstanceOf[Agent] | None = None
    context: "list[InstanceOf[Task]] | Unset | None" = Field(default=Unset.UNSET, repr=False)
    tools: Tools = Field(default_factory=list)
    input_files: dict[str, Any] | None = None
    async_execution: bool = False
    markdown: bool = False
    output_pydantic: type[BaseModel] | None = None
    output_json: type[BaseModel] | None = None
    output_file: Annotated[str | None, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)] = None
    create_directory: bool = True
    guardrail: Guardrail | None = None
    guardrails: Annotated[list[Guardrail], Listed] = Field(default_factory=list)
    guardrail_max_retries: int | None = Field(default=None, ge=0)
    stream_drafts: bool = False
    human_input: bool = False
    allow_trigger_context: bool | None = None
    callback: Callable[..., Any] | None = None

    _spellings: ClassVar[dict[str, str]] = {
        "max_retries": "guardrail_max_retries",
        "allow_crewai_trigger_context": "allow_trigger_context",
        "response_model": "output_pydantic",
    }
    _ignored: ClassVar[frozenset[str]] = frozenset({"verbose"})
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
        """The task's name, else its position in its crew (`task-1`). It is the same in every process."""
        name, placed = self.tracker.placed
        return placed if placed and name == self.name else self.name or ""

    @property
    def label(self) -> str:
        """How messages refer to this task."""
        return repr(self.name or (self.description if len(self.description) < 50 else self.description[:46] + "..."))

    @property
    def output(self) -> TaskOutput | None:
        """The accepted output in the current run, else in the caller's latest."""
        return self.tracker.value("task.output")  # type: ignore[no-any-return]


class ConditionalTask(Task):
    """A task that runs only if `condition`, given the previous task's output, is true."""

    condition: Callable[..., Any]

    def check(self) -> None:
        super().check()
        if self.async_execution:
            raise DefinitionError(
                f"ConditionalTask {self.label} waits for the output before it, so it cannot be async. "
                "Remove async_execution."
            )
