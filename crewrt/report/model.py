"""A run's report, as plain data. Times are Unix seconds, and costs are US dollars or None if unknown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from crewrt.messages import Message, UsageMetrics
from crewrt.outputs import Question
from crewrt.store import RunRecord, Status

Purpose = Literal["work", "judge", "plan", "summary"]
ToolStatus = Literal["completed", "cached", "failed", "unknown", "not run"]
TaskStatus = Literal["pending", "running", "paused", "completed", "skipped", "reused", "failed", "stopped", "removed"]


@dataclass(slots=True)
class ToolUse:
    """A call that a model asked for. Its status is "unknown" if it began and no outcome was recorded."""

    name: str
    arguments: str
    status: ToolStatus
    result: str | None
    start: float | None
    end: float | None
    delegation: "Delegation | None"


@dataclass(slots=True)
class ModelCall:
    """A call that got a reply. `text`, like a tool's result, is None while a hook has yet to pass it."""

    purpose: Purpose
    agent: str
    provider: str
    model: str
    start: float
    end: float
    text: str | None
    finish_reason: str
    usage: UsageMetrics | None
    cost: float | None
    tools: list[ToolUse]


@dataclass(slots=True)
class Delegation:
    """A coworker's conversation, inside the tool call that asked for it."""

    agent: str
    prompt: list[Message]
    calls: list[ModelCall]


@dataclass(slots=True)
class Verdict:
    """`by` is who rejected the answer: "format", "person" or a guardrail's name."""

    accepted: bool
    by: str | None = None
    reason: str | None = None


@dataclass(slots=True)
class Attempt:
    """One try at a task, counted from 0. `messages` are what it added to the conversation.

    It is `superseded` if the task was edited afterwards, in which case the task's prompt is not the one that it saw.
    """

    number: int
    messages: list[Message]
    calls: list[ModelCall]
    judges: list[ModelCall]
    verdict: Verdict | None
    superseded: bool


@dataclass(slots=True)
class Wait:
    """A question put to a person. It `is_open` if the run still needs the answer."""

    question: Question
    start: float
    end: float | None
    answer: bool | str | None
    is_open: bool


@dataclass(slots=True)
class Spend:
    """What some model calls used. `usage.successful_requests` counts them."""

    usage: UsageMetrics
    cost: float | None

    @classmethod
    def of(cls, calls: Iterable[ModelCall]) -> "Spend":
        made = list(calls)
        usage = UsageMetrics.total(call.usage for call in made if call.usage)
        usage.successful_requests = len(made)
        costs = [call.cost for call in made]
        return cls(usage, None if None in costs else sum(cost or 0.0 for cost in costs))


@dataclass(slots=True)
class TaskReport:
    """One task. It is "stopped" if the run ended while it was at work, and "reused" if a replay copied its output.

    `prompt` leaves out the context, which `sources` names: a number is an index into the run's tasks,
    and text is the output of another crew's task. `aids` are the calls that planned it or summarised for it.
    """

    id: str
    status: TaskStatus = "pending"
    agent: str = ""
    description: str = ""
    prompt: list[Message] = field(default_factory=list)
    sources: Sequence[int | str] = ()
    files: list[str] = field(default_factory=list)
    start: float | None = None
    end: float | None = None
    output: str | None = None
    truncated: bool = False
    attempts: list[Attempt] = field(default_factory=list)
    aids: list[ModelCall] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)

    @property
    def calls(self) -> list[ModelCall]:
        """Every model call made for it, coworkers' and judges' included."""
        own = (call for attempt in self.attempts for call in (*attempt.calls, *attempt.judges))
        return [*self.aids, *_with_delegated(own)]

    @property
    def spend(self) -> Spend:
        return Spend.of(self.calls)


@dataclass(slots=True)
class Failure:
    """What ended the run's latest kickoff."""

    type: str
    message: str
    at: float


@dataclass(slots=True)
class RunReport:
    """A run as its journal has it. `result` is set only if it completed, and `error` only if it ended otherwise."""

    record: RunRecord
    inputs: dict[str, Any] | None
    files: list[str]
    metadata: dict[str, Any]
    replay_of: str | None
    result: str | None
    error: Failure | None
    planning: list[ModelCall]
    tasks: list[TaskReport]

    @property
    def status(self) -> Status:
        return self.record.status

    @property
    def questions(self) -> list[Question]:
        """The questions that the run is waiting on."""
        return [wait.question for task in self.tasks for wait in task.waits if wait.is_open]

    @property
    def calls(self) -> list[ModelCall]:
        return [*self.planning, *(call for task in self.tasks for call in task.calls)]

    @property
    def spend(self) -> Spend:
        return Spend.of(self.calls)

    @property
    def spend_by_agent(self) -> dict[str, Spend]:
        """By role. A judge's, planner's or summariser's calls count for the agent that they served."""
        calls: dict[str, list[ModelCall]] = {}
        for call in self.calls:
            calls.setdefault(call.agent, []).append(call)
        return {agent: Spend.of(made) for agent, made in calls.items()}


def _with_delegated(calls: Iterable[ModelCall]) -> Iterator[ModelCall]:
    for call in calls:
        yield call
        for use in call.tools:
            if use.delegation:
                yield from _with_delegated(use.delegation.calls)
