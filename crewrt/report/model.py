"""A run's report, as plain data. Times are Unix seconds, and costs are US dollars or None if unknown."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from crewrt.messages import Message
from crewrt.outputs import Question
from crewrt.report.call_model import ModelCall, PromptForm, Setback, Spend
from crewrt.report.masking import Masking
from crewrt.store import RunRecord, Status

EMBEDDER = "Embedder"

TaskStatus = Literal["pending", "running", "paused", "completed", "skipped", "reused", "failed", "stopped", "removed"]
StepStatus = Literal["running", "paused", "completed", "failed", "stopped"]


@dataclass(slots=True)
class Verdict:
    """Whether an attempt's answer was accepted, and if not, why."""

    accepted: bool
    """Whether the answer became the task's output."""
    by: str | None = None
    """Who rejected it: "format", "person" or a guardrail's name."""
    reason: str | None = None
    """Why it was rejected."""


@dataclass(slots=True)
class Attempt:
    """One try at a task."""

    number: int
    """Its number among the task's attempts, from 0."""
    messages: list[Message]
    """What it added to the conversation."""
    calls: list[ModelCall]
    """The agent's model calls, in order."""
    judges: list[ModelCall]
    """The model calls that judged its answer."""
    verdict: Verdict | None
    """Whether its answer was accepted, or None if that has not been decided."""
    superseded: bool
    """Whether the task was edited afterwards. If so, it saw another prompt than the task's `prompt`."""


@dataclass(slots=True)
class Wait:
    """A question put to a person, with its answer if it has one."""

    question: Question
    """What was asked."""
    start: float
    """When it was asked."""
    end: float | None
    """When it was answered or expired, or None if it has not been."""
    answer: bool | str | None
    """True for an approval, False or the feedback for a refusal, and None if there is no answer."""
    is_open: bool
    """Whether the run still needs the answer."""
    step: str = ""
    """In a flow, the id of the step that asked."""
    by: str | None = None
    """Who answered, if the answer says."""
    said: str = ""
    """The words that came with an approval, or with the answer to a flow's own question."""
    changes: dict[str, Any] | None = None
    """The values that the answer laid over the call's arguments."""
    expired: bool = False
    """Whether its deadline passed with no answer."""


@dataclass(slots=True)
class ChildRun:
    """A crew, agent or flow that was started inside the run."""

    id: str
    """Its place in the run's record, which is unique in the run."""
    name: str
    """The name of the crew, agent or flow."""
    step: str
    """The id of the call that started it."""
    started_by: str
    """What kind of call that was: "step", "tool", "guardrail", "condition" or "callback"."""
    start: float
    """When it began."""
    report: "RunReport | None"
    """Its own report, or None if its steps are not recorded in this run."""
    run_id: str | None
    """Its id, if it is a run of its own. Read that run for its steps."""
    spent_apart: Spend
    """What it spent as a run of its own."""


@dataclass(slots=True)
class TaskReport:
    """One task of a run, with its prompt, attempts and output."""

    id: str
    """The task's id."""
    status: TaskStatus = "pending"
    """Its state: "stopped" if the run ended while it was at work, and "reused" if a replay copied its output."""
    agent: str = ""
    """The role of its agent."""
    description: str = ""
    """Its description, with the inputs filled in."""
    prompt: list[Message] = field(default_factory=list)
    """Its opening messages, without the context."""
    sources: Sequence[int | str] = ()
    """Its context. A number is an index into the run's tasks, and text is the output of another crew's task."""
    files: list[str] = field(default_factory=list)
    """The names of the files that it was given."""
    start: float | None = None
    """When it began, or None if it has not, or was reused."""
    end: float | None = None
    """When its output was accepted, or None if it has not been."""
    output: str | None = None
    """Its accepted output as text, or None if there is none."""
    truncated: bool = False
    """Whether a token limit cut the output short."""
    attempts: list[Attempt] = field(default_factory=list)
    """Its tries, in order."""
    aids: list[ModelCall] = field(default_factory=list)
    """The calls that planned or summarised for it, and those that its tools, guardrails and callbacks made directly."""
    waits: list[Wait] = field(default_factory=list)
    """The questions that it put to a person."""
    setbacks: list[Setback] = field(default_factory=list)
    """Its failed requests and waits for a rate limit."""
    children: list[ChildRun] = field(default_factory=list)
    """The crews, agents and flows that it started."""
    prompt_form: PromptForm = "written"
    """If "edited", `prompt` is all that the first call sent, context included. If "withheld", it is empty."""

    @property
    def calls(self) -> list[ModelCall]:
        """Every model call made for it, coworkers', judges' and children's included."""
        own = (call for attempt in self.attempts for call in (*attempt.calls, *attempt.judges))
        return [*self.aids, *_with_delegated(own), *_calls_of(self.children)]

    @property
    def spend(self) -> Spend:
        """What its calls used, with those of its children."""
        return Spend.of([*self.calls, *(child.spent_apart for child in _descendants(self.children))])


@dataclass(slots=True)
class Failure:
    """What ended a kickoff or a step."""

    type: str
    """The name of the error's class."""
    message: str
    """The error's message."""
    at: float
    """When it happened."""


@dataclass(slots=True)
class StepReport:
    """One call of a flow's step or method. Its calls, questions and children are also listed in the run's own."""

    id: str
    """Its place in the run's record, which is unique in the run."""
    name: str
    """The name of the function or method."""
    role: str
    """"step", "method", or "feedback" for a request for feedback on a method's result."""
    status: StepStatus
    """Its state. It is "stopped" if the run ended while it was at work."""
    start: float
    """When it began."""
    end: float | None
    """When it ended, or None if no end is recorded."""
    tries: int
    """How many times it was tried."""
    number: int = 0
    """From 1, in the whole run: a flow's own steps come before those of the flows in it."""
    parent: str | None = None
    """The id of the step that called it."""
    result: str | None = None
    """What it returned, as text."""
    is_change: bool = False
    """Whether `result` says only how it differs from an earlier call's. `RunReport.step_result` gives the whole."""
    label: str | None = None
    """What a router chose."""
    changes: list[str] = field(default_factory=list)
    """What a method did to the state."""
    error: Failure | None = None
    """The error that it raised, if it failed."""
    aids: list[ModelCall] = field(default_factory=list)
    """The model calls that it made directly."""
    waits: list[Wait] = field(default_factory=list)
    """The questions that it put to a person."""
    setbacks: list[Setback] = field(default_factory=list)
    """Its failed requests and waits for a rate limit."""
    children: list[ChildRun] = field(default_factory=list)
    """The crews, agents and flows that it started."""

    @property
    def spend(self) -> Spend:
        """Of its own model calls and children, but not of the steps that it called."""
        apart = (child.spent_apart for child in _descendants(self.children))
        return Spend.of([*self.aids, *_calls_of(self.children), *apart])


@dataclass(slots=True)
class Kickoff:
    """One start or resumption of a run."""

    status: Literal["running", "completed", "failed", "cancelled", "paused", "crashed", "refused"]
    """How it ended. It was "refused" if its checks stopped it before any work."""
    start: float | None
    """When it began, or None if that was not recorded."""
    end: float | None
    """When it ended, or None if that was not recorded. For one that crashed, this is its last write."""
    error: Failure | None
    """The error that ended it, if any."""


@dataclass(slots=True)
class RunReport:
    """A run as it is recorded. Times are Unix seconds, and costs are US dollars."""

    record: RunRecord
    """The run's id, target, memory scope, status and times."""
    inputs: dict[str, Any] | None
    """The inputs that it was given."""
    files: list[str]
    """The names of its input files."""
    metadata: dict[str, Any]
    """The metadata that it was given."""
    replay_of: str | None
    """The id of the run that it replays, if it is a replay."""
    result: str | None
    """Its result as text, once it has completed."""
    error: Failure | None
    """What stopped it, if it has stopped without completing."""
    planning: list[ModelCall]
    """The model calls that planned the crew's tasks."""
    tasks: list[TaskReport]
    """A crew's tasks, in order."""
    kickoffs: list[Kickoff]
    """Its start and each resumption, in order."""
    aids: list[ModelCall]
    """The model calls that belong to no task, such as a kickoff callback's or a flow step's."""
    waits: list[Wait]
    """The questions that belong to no task."""
    setbacks: list[Setback]
    """The failed requests and waits for a rate limit that belong to no task."""
    children: list[ChildRun]
    """The nested crews, agents and flows that belong to no task."""
    embeddings: Spend
    """What its memory's and knowledge's embedders used."""
    prompt: Callable[[ModelCall], list[Message]] = field(repr=False, compare=False)
    """Gives the messages that were sent for one of `calls`."""
    step_result: Callable[[StepReport], str | None] = field(repr=False, compare=False)
    """Gives the whole result of one of `steps`."""
    kind: Literal["crew", "flow"] = "crew"
    """Whether it is a crew's run or a flow's."""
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
    masking: Callable[[], Masking] = field(default=Masking, repr=False, compare=False)
    """Gives what the page uses to hide the phrases that hooks took out of one text, wherever else they stand."""

    @property
    def status(self) -> Status:
        """The recorded status. It stays "running" if the process died: see `died`."""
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
        """Every model call that got a reply, its children's included."""
        in_tasks = (call for task in self.tasks for call in task.calls)
        return [*self.planning, *self.aids, *_calls_of(self.children), *in_tasks]

    @property
    def spend(self) -> Spend:
        """What the whole run used, its children and embedders included."""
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
