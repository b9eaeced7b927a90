"""One typed record for each kind of thing that a journal holds. Times are Unix seconds.

A field that was never set is not stored, so a default must never change. `format1.py` reads older forms.
"""

import time
from enum import StrEnum
from typing import Any, ClassVar, Literal, NotRequired, TypedDict, dataclass_transform

from crewrt.messages import FinishReason, Message, Reply, ReturnedFile, ToolCall
from crewrt.outputs import Question, QuestionKind

Json = dict[str, Any]
Purpose = Literal["work", "judge", "plan", "summary", "direct"]
Ending = Literal["completed", "failed", "cancelled", "paused"]

KINDS: dict[str, type["Entry"]] = {}


class State(StrEnum):
    """How far the work at a place has got."""

    WAITING = "waiting"
    """It has not begun, or it stopped in good order. Going on with it is safe."""
    STARTED = "started"
    """It began, and nothing is known of its outcome."""
    UNHOOKED = "unhooked"
    """It has a result that hooks have yet to pass. That must not be shown, since a hook may remove a secret."""
    DONE = "done"


@dataclass_transform(kw_only_default=True)
class Entry:
    """Subclasses read like dataclasses, but cost nothing to define: twenty real ones would slow start-up by 3%."""

    kind: ClassVar[str]
    required: ClassVar[frozenset[str]] = frozenset()

    state: State = State.DONE
    sequence: int = 0
    """The number of the write that recorded it. Each write of a run gets the next."""
    first: int = 0
    """That of an earlier write, if this one only edits what followers may have been told already."""

    def __init_subclass__(cls, kind: str = "") -> None:
        cls.required = cls.required.union(name for name in cls.__annotations__ if not hasattr(cls, name))
        if kind:
            cls.kind = kind
            KINDS[kind] = cls

    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():  # one by one, so that instances share their keys
            setattr(self, name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


# Any run


class Signature(TypedDict):
    """What a crew with no name is known by: where it is built, and digests of its text."""

    site: str
    owner: str
    wording: str


class RunStart(Entry, kind="run"):
    """What the run was given. `objects` are fingerprints of the inputs that JSON holds only as text."""

    inputs: Json | None = None
    files: dict[str, "FileReference"] | None = None
    objects: list[list[str]] | None = None
    metadata: Json | None = None
    batch: str | None = None
    """The batch that it is a row of."""
    original: str | None = None
    """A digest of the inputs as they were given, once what a hook removed from them has been erased here."""
    crew: Signature | None = None
    budget: Json | None = None
    """The run's own, in place of the crew's."""
    exact: Json | None = None
    """Until a submitted flow begins, those of its inputs that JSON does not do justice."""
    request: Any = None
    """Until it completes, the text or messages that were submitted to a lone agent. `asked` is a digest of that."""
    asked: str | None = None
    conversation: str | None = None
    messages: list[Message] | None = None
    """What a lone agent was given ahead of its question."""


class History(Entry, kind="history"):
    """The earlier turns of its conversation, as the run was shown them."""

    messages: list[Message]
    as_context: bool = False
    """A crew's tasks get them as text. A lone agent gets them as messages."""


class Transcript(Entry, kind="transcript"):
    """All that a conversation's own record holds: its latest turns, and a summary of those before."""

    turns: list[list[Message]]
    unsettled: list[str]
    """The runs that have added their turns, and are not known to have completed."""
    summary: str = ""


class Kickoff(Entry, kind="kickoff"):
    """One start or resumption. It is "refused" if it stopped over its checks, and left the run as it was."""

    start: float | None = None
    end: float | None = None
    status: Ending | Literal["running", "crashed", "refused"] = "running"
    error_type: str | None = None
    error: str = ""
    failed_task: str | None = None
    error_fields: Json | None = None
    """The plain attributes of a submitted run's error, such as an HTTP status."""
    hooks: list[str] | None = None
    """The points at which it had hooks, so that a report knows which texts they may yet redact."""


class Child(Entry, kind="child"):
    """A run that the user code at `step` started. Its state is DONE once it has completed."""

    name: str
    id: str
    step: str
    arguments: str
    definition: str
    at: float
    task: str | None = None
    separate: bool = False
    """Its entries are in a run of its own, of that `id`, and not beneath this place."""
    home: str | None = None
    """The place of an earlier child that this one goes on with, and that has its entries."""
    taken_over: bool = False
    """A later child goes on with this one."""
    outlived: bool = False
    """It was still at work when its step ended."""
    has_effect: bool = False


class Asked(Entry, kind="question"):
    """A question to a person about the step at `about`. The answer is True, False, or the text of a refusal."""

    id: str
    subject: QuestionKind
    about: str
    run_id: str
    task_id: str
    agent_role: str
    start: float
    text: str | None = None
    tool_name: str | None = None
    arguments: Any = None
    message: str | None = None
    answer: bool | str | None = None
    said: str = ""
    """The answer's own words, if it had any."""
    end: float | None = None
    by: str | None = None
    changes: Json | None = None
    """The values that the answer laid over `arguments`."""
    deadline: float | None = None
    expired: bool = False

    @classmethod
    def of(cls, question: Question, about: str) -> "Asked":
        asked = cls(
            id=question.id,
            subject=question.kind,
            about=about,
            run_id=question.run_id,
            task_id=question.task_id,
            agent_role=question.agent_role,
            start=time.time(),
        )
        asked.text, asked.tool_name, asked.arguments = question.output, question.tool_name, question.arguments
        asked.state, asked.message = State.WAITING, question.message
        return asked

    def question(self) -> Question:
        asker = (self.run_id, self.task_id, self.agent_role)
        material = (self.text, self.tool_name, self.arguments)
        return Question(self.id, self.subject, *asker, *material, self.message, self.deadline)


class Effect(Entry, kind="effect"):
    """A callback, an output file or a memory save."""


FileReference = TypedDict("FileReference", {"name": str, "type": NotRequired[str], "$file": NotRequired[str]})
"""Stands for a file among the inputs. `$file` is the hash under which its content is recorded."""


class FileContent(Entry, kind="file"):
    base64: str


# Model calls


class Charge(Entry, kind="charge"):
    """What one request used. It stands alone for embeddings, and for a request that a child run recorded itself."""

    provider: str
    model: str
    start: float
    task: str | None = None
    usage: dict[str, int] | None = None
    estimate: dict[str, int] | None = None
    """For a budget, if the provider reported no usage."""


class ModelReply(Charge, kind="reply"):
    text: str
    end: float
    agent: str = ""
    purpose: Purpose = "work"
    finish: FinishReason = "stop"
    calls: list[list[str]] | None = None
    provider_state: Json | None = None
    capped: bool = False
    last_call: bool = False
    """The agent was told, just before it, that it could use no more tools."""
    settings: Json | None = None
    unsent: list[str] | None = None
    """The settings that the model had, but that were left out of the request."""
    requested: str | None = None
    """The model that the crew named, if `model` is a fallback or goes by another name."""
    tools: str | None = None
    """The digest of the `ToolSet` that was offered."""
    inlined: list[int] | None = None
    """Which of the task's files were in the prompt."""
    prompt: list[int | str] | None = None
    """If it differed from the conversation: for each message, its index there or the digest of a `SentMessage`."""
    redacted: bool = False
    """Its text is what a hook, guardrail or callback left of the model's own."""
    edited: bool = False
    """A hook has changed its text."""

    def reply(self) -> Reply:
        calls = [ToolCall(*call) for call in self.calls or ()]
        return Reply(self.text, calls, None, self.finish, self.provider_state, self.provider, self.model, self.capped)


class SentMessage(Entry, kind="message"):
    """A message of a prompt that cannot be built again from other entries."""

    message: Message


class ToolSet(Entry, kind="tools"):
    """The name, description and parameters of each tool, as a model was offered them."""

    tools: list[Json]


class Setback(Entry, kind="setback"):
    """A request that failed, or a wait for a rate limit."""

    cause: Literal["failure", "rate limit"]
    model: str
    start: float
    end: float
    task: str | None = None
    agent: str = ""
    error_type: str | None = None
    error: str = ""
    status: int | None = None
    retry_in: float | None = None
    """Seconds until the same model was to be asked again. None if it was given up."""
    prompt: str | None = None
    """If it was given up, the `prompt_digest` of the request, by which a tape knows it."""


class Windows(Entry, kind="windows"):
    """The size of prompt, in characters, that each model was found to take."""

    chars: dict[str, int]


# Crews


class Prepared(Entry, kind="prepared"):
    """Fixes how inputs are written in prompts. A text is None if it is simply the recorded input."""

    texts: dict[str, str | None] | None
    files: list[FileReference]
    at: float


class TaskList(Entry, kind="tasks"):
    ids: list[str]


class Replay(Entry, kind="replay"):
    of: str
    from_task: str


class Plan(Entry, kind="plan"):
    """Each task's steps, by a digest of the task; or the `whole` plan, if it could not be split."""

    parts: dict[str, list[str]]
    whole: str = ""


class TaskInputs(Entry, kind="given"):
    """A task's own files, and its context from other crews, with digests of where each came from."""

    outside: list[str]
    tasks: list[str]
    files: list[FileReference]
    sources: list[str]


class DefaultContext(TypedDict):
    """The outputs of the first `before` tasks. `chain` is a checksum of their ids."""

    before: int
    chain: int


class Outline(TypedDict):
    """The parts of a task's definition that its answer depends on. Models, tools and limits may change freely."""

    description: str
    expected_output: str
    role: str
    goal: str
    backstory: str
    assignee: str | None
    context: DefaultContext | list[str | None]
    """A list has the places of the tasks named, and None for a task of another crew."""
    output_model: str | None


class TaskStart(Entry, kind="task"):
    """A task's templates rather than its prompt, so that no input or context is stored a second time."""

    outline: Outline
    notes: list[str]
    at: float
    system: bool = True
    templates: dict[str, str] | None = None
    first_attempt: int = 0
    checks: int = 0
    guardrails: list[str] | None = None
    """Their fingerprints."""
    files: list[str] | None = None
    """The hashes of the task's own files."""
    knowledge: str | None = None
    """A digest of its knowledge: empty if it had none, and None in a record of 0.1.0."""
    filled: dict[str, str] | None = None
    """The templates as another run filled them, for an output that a replay reuses."""
    original: str | None = None
    """A digest of the outline as it was, if something has been redacted from it."""


class Delegation(Entry, kind="delegation"):
    role: str
    goal: str
    backstory: str
    notes: list[str]
    at: float
    system: bool = True
    templates: dict[str, str] | None = None


class ToolRun(Entry, kind="tool"):
    """A tool call. It has `text` once its state is UNHOOKED or DONE."""

    tool: str
    start: float
    namesake: int = 0
    """Which of the crew's tools of that name it is."""
    ran: bool = False
    text: str = ""
    end: float | None = None
    outcome: Literal["ok", "failed", "unknown"] = "ok"
    files: list[ReturnedFile] | None = None
    is_answer: bool = False
    cache_key: str | None = None
    arguments: Any = None
    """Set if a hook or a person changed the model's own."""
    changes: Json | None = None
    """What the person changed."""
    proposed_key: str | None = None
    """The `key` that it would have had without those changes."""
    key: str | None = None
    """For a call that is unsafe to repeat, a digest of its tool and arguments, which outlasts their redaction."""
    reused: bool = False
    """It was not made, but given the result of an `EarlierCall`, or of the call that it only repeated."""
    redacted: bool = False


class EarlierCall(Entry, kind="earlier call"):
    """A tool call of the run that this one replays, or of one that that replayed. `key` is its tool and arguments."""

    key: str
    task: str
    text: str
    outcome: Literal["ok", "unknown"] = "ok"
    files: list[ReturnedFile] | None = None
    is_offered: bool = True
    """Its task is worked again, and no call has taken its result yet."""


class EarlierRefusal(Entry, kind="earlier refusal"):
    """A tool call that a person refused in the run that this one replays, with their words."""

    key: str
    reason: str


class Value(Entry):
    """An output's text and parsed value. `data` is left out if it is just the text, parsed."""

    text: str = ""
    format: Literal["raw", "json", "pydantic"] = "raw"
    class_name: str = ""
    data: Any = None


class Verdict(Value, kind="verdict"):
    """A rejection; or else that `checks` were passed, with the output if they edited it or a person is to see it."""

    by: Literal["format", "guardrail", "person"] | None = None
    guardrail: str | None = None
    reason: str | None = None
    wording: int = 1
    """Which version of the prompt told the agent of the rejection."""
    checks: int = 0
    guardrails: list[str] | None = None


class Accepted(Value, kind="output"):
    at: float
    attempt: int = 0
    truncated: bool = False
    skipped: bool = False
    reused: bool = False
    kept_for: str | None = None
    """A digest of the task as it was when the user said to keep this output, in spite of an edit."""
    kept_guardrails: list[str] | None = None
    """The fingerprints of the guardrails that it had then."""


class EditedResult(Value, kind="result"):
    """The result of `tasks` tasks, after so many `callbacks`, and the OUTPUT hooks if it is `hooked`."""

    tasks: int
    outputs: int
    callbacks: int = 0
    hooked: bool = False


class EditedOutput(Value, kind="result output"):
    task: str


# Flows


class FlowStart(Entry, kind="flow"):
    """`inputs` are a function's arguments, where JSON does not do them justice. `first_state` is a class's."""

    at: float
    inputs: Json | None = None
    first_state: Json | None = None


class StepRun(Entry, kind="step"):
    """A call of a flow's step or method, or the flow's own body. One that raised is WAITING, and has its `error`.

    Its result is `text`, or else `value` as values.py encodes it, or else the result at `base` with a `change`.
    """

    name: str
    start: float
    role: Literal["step", "method", "feedback", "flow"] = "step"
    idempotent: bool = True
    end: float | None = None
    tries: int = 1
    text: str | None = None
    value: Any = None
    base: str | None = None
    change: Json | None = None
    error_type: str | None = None
    error: str = ""
    refusals: int = 0
    """How often a person has refused to have it repeated."""
    superseded: bool = False
    """The user has said to go on, although the flow no longer makes this call."""
    label: str | None = None
    """What a router chose."""
    state_changes: Json | None = None
    """What a method changed, by the name of each part of the state."""


class Caught(Entry, kind="caught"):
    """An error that a flow went on from, and so meets again on resume. It is WAITING if it then ended the run."""

    start: float
    end: float
    at: float
    """When the flow went on."""
    error: Json | None = None
    """As values.py encodes it. There is none if the flow cancelled the call itself."""
    until: float | None = None
    """When it ended the run."""


class Arrival(Entry, kind="arrival"):
    """When a person's answer reached a flow's code; or a result, if one that ended later had overtaken it."""

    at: float


class SavedState(Entry, kind="saved state"):
    """What a flow has persisted under an id."""

    data: Json | None
