"""A run's report, as plain data. Times are Unix seconds, and costs are US dollars or None if unknown."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from crewrt.messages import Message
from crewrt.outputs import Question
from crewrt.report.call_model import ModelCall, PromptForm, Setback, Spend
from crewrt.store import RunRecord, Status

EMBEDDER = "Embedder"

TaskStatus = Literal["pending", "running", "paused", "completed", "skipped", "reused", "failed", "stopped", "removed"]
StepStatus = Literal["running", "paused", "completed", "failed", "stopped"]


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
    step: str = ""
    """In a flow, the id of the step that asked."""
    by: str | None = None
    said: str = ""
    """The words that came with an approval, or with the answer to a flow's own question."""
    changes: dict[str, Any] | None = None
    """The values that the answer laid over the call's arguments."""
    expired: bool = False


@dataclass(slots=True)
class ChildRun:
    """A crew, agent or flow that a "step", "tool", "guardrail", "condition" or "callback" started, whose id is `step`.

    If it has a `run_id`, it is a run of its own, and only what it spent is recorded here, as `spent_apart`.
    """

    id: str
    name: str
    step: str
    started_by: str
    start: float
    report: "RunReport | None"
    run_id: str | None
    spent_apart: Spend


@dataclass(slots=True)
class TaskReport:
    """One task. It is "stopped" if the run ended while it was at work, and "reused" if a replay copied its output.

    `prompt` leaves out the context, which `sources` names: a number is an index into the run's tasks,
    and text is the output of another crew's task. `aids` are the calls that planned it or summarised for it,
    and those that its tools, guardrails and callbacks made themselves. If its `prompt_form` is "edited", `prompt` is
    all that its first call sent, context included.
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
    setbacks: list[Setback] = field(default_factory=list)
    children: list[ChildRun] = field(default_factory=list)
    prompt_form: PromptForm = "written"

    @property
    def calls(self) -> list[ModelCall]:
        """Every model call made for it, coworkers', judges' and children's included."""
        own = (call for attempt in self.attempts for call in (*attempt.calls, *attempt.judges))
        return [*self.aids, *_with_delegated(own), *_calls_of(self.children)]

    @property
    def spend(self) -> Spend:
        return Spend.of([*self.calls, *(child.spent_apart for child in _descendants(self.children))])


@dataclass(slots=True)
class Failure:
    """What ended a kickoff or a step."""

    type: str
    message: str
    at: float


@dataclass(slots=True)
class StepReport:
    """One call of a flow's "step" or "method", or a request for "feedback" on a method's result.

    `result` is text. If it `is_change`, it says how the result differs from an earlier call's, and
    `RunReport.step_result` gives the whole. `aids`, `waits`, `setbacks` and `children` are among the run's own too.
    """

    id: str
    name: str
    role: str
    status: StepStatus
    start: float
    end: float | None
    tries: int
    number: int = 0
    """From 1, in the whole run: a flow's own steps come before those of the flows in it."""
    parent: str | None = None
    """The id of the step that called it."""
    result: str | None = None
    is_change: bool = False
    label: str | None = None
    """What a router chose."""
    changes: list[str] = field(default_factory=list)
    """What a method did to the state."""
    error: Failure | None = None
    aids: list[ModelCall] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    setbacks: list[Setback] = field(default_factory=list)
    children: list[ChildRun] = field(default_factory=list)

    @property
    def spend(self) -> Spend:
        """Of its own model calls and children, but not of the steps that it called."""
        apart = (child.spent_apart for child in _descendants(self.children))
        return Spend.of([*self.aids, *_calls_of(self.children), *apart])


@dataclass(slots=True)
class Kickoff:
    """One start or resumption. One that "crashed" ends with its last write. A time is None if it was not recorded."""

    status: Literal["running", "completed", "failed", "cancelled", "paused", "crashed", "refused"]
    start: float | None
    end: float | None
    error: Failure | None


@dataclass(slots=True)
class RunReport:
    """A run as its journal has it. `result` is set only if it completed, and `error` only if it ended otherwise.

    `aids`, `waits`, `setbacks` and `children` are those that belong to no task, such as a kickoff callback's.
    """

    record: RunRecord
    inputs: dict[str, Any] | None
    files: list[str]
    metadata: dict[str, Any]
    replay_of: str | None
    result: str | None
    error: Failure | None
    planning: list[ModelCall]
    tasks: list[TaskReport]
    kickoffs: list[Kickoff]
    aids: list[ModelCall]
    waits: list[Wait]
    setbacks: list[Setback]
    children: list[ChildRun]
    embeddings: Spend
    """What its memory's and knowledge's embedders used."""
    prompt: Callable[[ModelCall], list[Message]] = field(repr=False, compare=False)
    """Gives the messages that were sent for one of `calls`."""
    step_result: Callable[[StepReport], str | None] = field(repr=False, compare=False)
    """Gives the whole result of one of `steps`."""
    kind: Literal["crew", "flow"] = "crew"
    steps: list[StepReport] = field(default_factory=list)
    """A flow's, in the order in which they began."""
    state: dict[str, str] = field(default_factory=dict)
    """A Flow class's state after its finished methods, with each part as text."""
    died: bool = False
    """It is recorded as running, and no live process holds it."""
    location: str = ""
    """Where its store is."""
    inputs_as_left: dict[str, Any] = field(default_factory=dict, repr=False)
    """Without what a hook took out, which `inputs` has until the run completes."""
    removed_by_hooks: Callable[[], list[str]] = field(default=list, repr=False, compare=False)
    """Gives the phrases that hooks took out of one text, and that the record may hold in another."""

    @property
    def status(self) -> Status:
        return self.record.status

    @property
    def all_children(self) -> list[ChildRun]:
        """Its own children and its tasks', but not theirs."""
        return [*self.children, *(child for task in self.tasks for child in task.children)]

    @property
    def all_steps(self) -> Iterator[tuple[StepReport, "RunReport"]]:
        """Its own steps and those of the flows beneath it, each with the report of its flow."""
        for step in self.steps:
            yield step, self
        for child in self.all_children:
            if child.report:
                yield from child.report.all_steps

    @property
    def questions(self) -> list[Question]:
        """The questions that the run is waiting on, its children's included."""
        waits = [*self.waits, *(wait for task in self.tasks for wait in task.waits)]
        own = [wait.question for wait in waits if wait.is_open]
        return own + [question for child in self.all_children if child.report for question in child.report.questions]

    @property
    def answered(self) -> list[Wait]:
        """The questions that have had an answer or expired, its children's included, in the order of that."""
        waits = [*self.waits, *(wait for task in self.tasks for wait in task.waits)]
        waits += [wait for child in self.all_children if child.report for wait in child.report.answered]
        return sorted((wait for wait in waits if wait.answer is not None), key=lambda wait: wait.end or 0)

    @property
    def calls(self) -> list[ModelCall]:
        in_tasks = (call for task in self.tasks for call in task.calls)
        return [*self.planning, *self.aids, *_calls_of(self.children), *in_tasks]

    @property
    def spend(self) -> Spend:
        return Spend.of(self.spend_by_agent.values())

    @property
    def spend_outside_tasks(self) -> Spend:
        """On planning and embeddings, and by kickoff callbacks."""
        apart = (child.spent_apart for child in _descendants(self.children))
        return Spend.of([*self.planning, *self.aids, *_calls_of(self.children), *apart, self.embeddings])

    @property
    def spend_by_agent(self) -> dict[str, Spend]:
        """By role. A judge's, planner's or summariser's calls count for the agent that they served."""
        parts: dict[str, list[ModelCall | Spend]] = {}
        for call in self.calls:
            parts.setdefault(call.agent, []).append(call)
        if self.embeddings.usage.successful_requests:
            parts[EMBEDDER] = [self.embeddings]
        for child in _descendants(self.all_children):
            if child.report and child.report.embeddings.usage.successful_requests:
                parts.setdefault(EMBEDDER, []).append(child.report.embeddings)
            if child.run_id:
                parts.setdefault(child.name, []).append(child.spent_apart)
        return {agent: Spend.of(spent) for agent, spent in parts.items()}


def _calls_of(children: Iterable[ChildRun]) -> list[ModelCall]:
    return [call for child in children if child.report for call in child.report.calls]


def _descendants(children: Iterable[ChildRun]) -> Iterator[ChildRun]:
    for child in children:
        yield child
        if child.report:
            yield from _descendants(child.report.all_children)


def _with_delegated(calls: Iterable[ModelCall]) -> Iterator[ModelCall]:
    for call in calls:
        yield call
        for use in call.tools:
            if use.delegation:
                yield from _with_delegated(use.delegation.calls)
