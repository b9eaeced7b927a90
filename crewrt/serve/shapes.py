"""The JSON of requests and replies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from crewrt.errors import InputError
from crewrt.messages import UsageMetrics
from crewrt.outputs import QuestionKind
from crewrt.run.options import MAX_NAME, check_name

State = Literal["queued", "running", "paused", "completed", "failed", "cancelled", "died"]
Action = Literal["start", "answer", "cancel", "resume"]

ACTIONS: frozenset[Action] = frozenset({"start", "answer", "cancel", "resume"})
MAX_PAGE = 1000


@dataclass(frozen=True, slots=True)
class User:
    """Who sent a request, as your own sign-in found."""

    name: str | None = None
    """Recorded as `by` on their answers, whatever the request says."""
    memory_scope: str | None = None
    """If given, the runs that they start have this scope, and no other run exists for them."""
    may: frozenset[Action] | set[Action] = ACTIONS
    """What they may do besides reading: any of "start", "answer", "cancel" and "resume"."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Laid over the metadata of the runs that they start, so a run's `deps` can trust these keys."""

    def __post_init__(self) -> None:
        for what, name in (("A User's name", self.name), ("A User's memory_scope", self.memory_scope)):
            if name is not None:
                check_name(what, name)
        if unknown := set(self.may) - ACTIONS:
            raise InputError(f"A User may {', '.join(sorted(ACTIONS))}, but there is no action {min(unknown)!r}.")


def _named(name: str, info: ValidationInfo) -> str:
    check_name(info.field_name or "It", name)
    return name


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME), AfterValidator(_named)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewRun(Body):
    target: str | None = Field(default=None, description="Which crew, flow or agent. Needed if there are several.")
    inputs: dict[str, Any] | None = Field(default=None, description="The target's inputs, by name.")
    run_id: Name | None = Field(default=None, description="A name for the run. Sending it again gives the same run.")
    memory_scope: Name | None = Field(default=None, description="Whose run this is.")
    conversation_id: Name | None = Field(default=None, description="The conversation that it is the next turn of.")
    metadata: dict[str, Any] | None = Field(default=None, description="Data of your own, stored with the run.")


class FullAnswer(Body):
    approved: bool
    text: str = Field(default="", description="Their words, if any.")
    arguments: dict[str, Any] | None = Field(default=None, description="Values to lay over a tool call's own.")
    by: Name | None = Field(default=None, description="Who answered. A signed-in user's name takes its place.")


class Limits(Body):
    tokens: int | None = Field(default=None, gt=0)
    requests: int | None = Field(default=None, gt=0)
    usd: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class Resumption(Body):
    budget: Limits | None = Field(default=None, description="Limits to lay over the run's, if it has reached those.")


class QuestionFilters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target: str | None = Field(default=None, description="A target's name or title, or the `target` of a run.")
    memory_scope: str | None = None
    limit: int = Field(default=50, ge=1, le=MAX_PAGE)
    after: str | None = Field(default=None, description="The `next` of the page before.")


class RunFilters(QuestionFilters):
    status: State | None = Field(default=None, description="Running includes died.")
    since: str | None = Field(default=None, description="An ISO date or time, Unix seconds, or an age such as 7d.")
    until: str | None = Field(default=None, description="The same.")
    metadata: list[str] = Field(default=[], examples=[["team=a"]], description="KEY=VALUE. Repeat it for each key.")
    min_cost: float | None = Field(default=None, allow_inf_nan=False, description="In US dollars.")
    max_cost: float | None = Field(default=None, allow_inf_nan=False)


class Accepted(BaseModel):
    run_id: str
    status: State


class ListedRun(Accepted):
    target: str
    memory_scope: str | None
    created: float = Field(description="In Unix seconds.")
    updated: float
    metadata: dict[str, Any]
    cost: float | None = Field(description="In US dollars. Null if a price is unknown.")
    tokens: int


class OpenQuestion(BaseModel):
    id: str
    kind: QuestionKind
    run_id: str
    task_id: str
    agent_role: str
    output: str | None
    tool_name: str | None
    arguments: Any
    message: str | None
    deadline: float | None
    summary: str
    target: str
    can_answer: bool


class RunDetail(ListedRun):
    inputs: dict[str, Any] | None
    actions: list[Action] = Field(description="What the caller can do to it now.")
    questions: list[OpenQuestion] = []
    error: str | None = None
    error_type: str | None = None
    token_usage: UsageMetrics
    raw: str | None = Field(default=None, description="The result as text, once it has completed.")
    pydantic: Any = None
    json_dict: Any = None
    tasks_output: list[dict[str, Any]] = []
    memory_errors: list[str] = []


class RunPage(BaseModel):
    runs: list[ListedRun]
    next: str | None


class QuestionPage(BaseModel):
    questions: list[OpenQuestion]
    next: str | None


class ListedTarget(BaseModel):
    name: str = Field(description="What its runs have as their `target`.")
    title: str
    kind: Literal["crew", "flow", "agent"]
    inputs: dict[str, Any] = Field(description="A JSON Schema.")


class Caller(BaseModel):
    name: str | None
    memory_scope: str | None


class Targets(BaseModel):
    targets: list[ListedTarget] = Field(description="Those that the caller can start.")
    user: Caller
    max_body: int = Field(description="The most bytes in a request's body.")


class Problem(BaseModel):
    field: str | None
    message: str


class Error(Problem):
    code: str
    problems: list[Problem] = Field(description="Every fault that was found, of which the first is also above.")


class ErrorReply(BaseModel):
    error: Error
