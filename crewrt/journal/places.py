"""Where each entry goes. No other package spells a place, or takes one apart.

Idempotency keys and question ids are made from places, so a spelling must never change.
"""

from functools import lru_cache
from hashlib import blake2b
from typing import Generic, Literal, TypeVar
from urllib.parse import unquote

from pydantic_core import to_json

from crewrt.journal import entries

E = TypeVar("E", bound=entries.Entry, covariant=True)

INTO_CHILD = "/%/"
"""Joins a child's place to a place inside it. No task id can hold it, since a percent sign is escaped there."""

EffectName = Literal["output_file", "callback", "task_callback", "memory"]

_shared = lru_cache(maxsize=1024)
"""For the places that every run of a crew has, which then need no time or memory of their own."""


def digest(*parts: object, size: int = 8) -> str:
    """A short, stable name for JSON data."""
    return blake2b(to_json(parts), digest_size=size).hexdigest()


class Place(str, Generic[E]):
    """A path in one run's journal, at which an entry of type E may stand."""

    __slots__ = ()

    @property
    def task(self) -> "TaskPlace | None":
        """The task that this is a part of."""
        first = self.partition("/")[0]
        return TaskPlace(first) if first else None

    @property
    def attempt_number(self) -> int | None:
        """The attempt at that task that this is a part of."""
        parts = self.split("/", 2)
        return int(parts[1]) if parts[0] and parts[1:] and parts[1].isdigit() else None

    def child(self, key: str, number: int) -> "ChildPlace":
        """The run that the user code here started after `number` others with the same key."""
        return ChildPlace(f"{self}/child-{key}-{number}")

    def step(self, key: str, number: int) -> "Place[entries.StepRun]":
        """The step that the user code here called after `number` others with the same key."""
        return Place(f"{self}/step-{key}-{number}")

    def ask(self, key: str, number: int) -> "Place[entries.Entry]":
        """What a question from the user code here is about. The question itself is at the top of the run."""
        return Place(f"{self}/ask-{key}-{number}")

    @property
    def caught(self) -> "Place[entries.Caught]":
        return Place(f"{self}/caught")

    @property
    def arrival(self) -> "Place[entries.Arrival]":
        return Place(f"{self}/arrival")

    def direct_call(self, key: str, number: int) -> "TurnPlace":
        """The model call that the user code here made after `number` others with the same key."""
        return TurnPlace(f"{self}/call-{key}-{number}")


class TaskPlace(Place[entries.Entry]):
    __slots__ = ()

    @staticmethod
    @_shared
    def of(task_id: str) -> "TaskPlace":
        return TaskPlace(task_id.replace("%", "%25").replace("/", "%2F").replace("\0", "%00"))

    @property
    def task_id(self) -> str:
        return unquote(self)

    @property
    @_shared
    def start(self) -> Place[entries.TaskStart]:
        return Place(f"{self}/start")

    @property
    def inputs(self) -> Place[entries.TaskInputs]:
        return Place(f"{self}/given")

    @property
    @_shared
    def output(self) -> Place[entries.Accepted]:
        return Place(f"{self}/output")

    @property
    def condition(self) -> Place[entries.Entry]:
        return Place(f"{self}/condition")

    def effect(self, name: EffectName) -> Place[entries.Effect]:
        return Place(f"{self}/{name}")

    @_shared
    def attempt(self, number: int) -> "ConversationPlace":
        return ConversationPlace(f"{self}/{number}")

    def superseded_start(self, first_attempt: int) -> Place[entries.TaskStart]:
        """The start that the attempts from `first_attempt` saw, before the task was edited."""
        return Place(f"{self}/start-{first_attempt}")


class ConversationPlace(Place[entries.Entry]):
    """An attempt at a task, a delegation, or a question that the runtime puts to a model."""

    __slots__ = ()

    @_shared
    def turn(self, number: int) -> "TurnPlace":
        return TurnPlace(f"{self}/{number}")

    @property
    def verdict(self) -> Place[entries.Verdict]:
        return Place(f"{self}/verdict")

    def guardrail(self, index: int) -> Place[entries.Entry]:
        return Place(f"{self}/guardrail-{index}")


class TurnPlace(Place[entries.ModelReply]):
    __slots__ = ()

    @property
    def conversation(self) -> ConversationPlace:
        return ConversationPlace(self.rpartition("/")[0])

    @property
    def number(self) -> int:
        return int(self.rpartition("/")[2])

    @_shared
    def tool(self, index: int) -> "ToolPlace":
        return ToolPlace(f"{self}/{index}")

    def setback(self, number: int) -> Place[entries.Setback]:
        return Place(f"{self}/setback-{number}")


class ToolPlace(Place[entries.ToolRun]):
    __slots__ = ()

    @property
    def turn(self) -> TurnPlace:
        return TurnPlace(self.rpartition("/")[0])

    @property
    def number(self) -> int:
        """Which of its reply's calls it is."""
        return int(self.rpartition("/")[2])

    @property
    def delegation(self) -> Place[entries.Delegation]:
        return Place(f"{self}/start")

    @property
    def conversation(self) -> ConversationPlace:
        """The coworker's, if the call is a delegation."""
        return ConversationPlace(self)

    @property
    def approval_rule(self) -> Place[entries.Entry]:
        return Place(f"{self}/requires_approval")

    @property
    def cache_function(self) -> Place[entries.Entry]:
        return Place(f"{self}/cache_function")


class ChildPlace(Place[entries.Child]):
    __slots__ = ()

    def charge(self, name: str) -> Place[entries.Charge]:
        """A request of a child that is a run of its own."""
        return Place(f"{self}/charge-{name}")

    def within(self, place: str) -> str:
        """A place in the child, as its parent names it."""
        return f"{self}{INTO_CHILD}{place}"


TOP = ConversationPlace("")
"""Where the runtime asks the questions that belong to no one task."""
RUN: Place[entries.RunStart] = Place("/run")
FLOW_START: Place[entries.FlowStart] = Place("/flow start")
FLOW: Place[entries.StepRun] = Place("/flow")
SAVED_STATE: Place[entries.SavedState] = Place("/saved state")
HISTORY: Place[entries.History] = Place("/history")
TRANSCRIPT: Place[entries.Transcript] = Place("/transcript")
PREPARED: Place[entries.Prepared] = Place("/prepared")
TASKS: Place[entries.TaskList] = Place("/tasks")
REPLAY: Place[entries.Replay] = Place("/replay")
PLAN: Place[entries.Plan] = Place("/plan")
WINDOWS: Place[entries.Windows] = Place("/windows")
RESULT: Place[entries.EditedResult] = Place("/result")


@_shared
def kickoff(number: int) -> Place[entries.Kickoff]:
    return Place(f"/kickoff/{number}")


def file(content_hash: str) -> Place[entries.FileContent]:
    return Place(f"/file/{content_hash}")


def question(question_id: str) -> Place[entries.Asked]:
    return Place(f"/question/{question_id}")


def message(name: str) -> Place[entries.SentMessage]:
    return Place(f"/message/{name}")


def tool_set(name: str) -> Place[entries.ToolSet]:
    return Place(f"/tools/{name}")


def method(name: str, number: int) -> Place[entries.StepRun]:
    """A call of a flow's method, after `number` others."""
    return Place(f"{FLOW}/method-{name}-{number}")


def feedback(name: str, number: int) -> Place[entries.StepRun]:
    return Place(f"{FLOW}/feedback-{name}-{number}")


def earlier_call(number: int) -> Place[entries.EarlierCall]:
    return Place(f"/earlier/{number}")


def earlier_refusal(key: str) -> Place[entries.EarlierRefusal]:
    return Place(f"/refused/{key}")


def embedding(name: str) -> Place[entries.Charge]:
    return Place(f"/embedding/{name}")


def is_embedding(place: str) -> bool:
    return place.startswith("/embedding/")


def result_output(index: int) -> Place[entries.EditedOutput]:
    return Place(f"/result/{index}")


def kickoff_callback(when: Literal["before", "after"], number: int) -> Place[entries.Entry]:
    return Place(f"/{when}_kickoff/{number}")


def step_callback(reported: TurnPlace | ToolPlace) -> Place[entries.Entry]:
    return Place(f"{reported}/step_callback")


def consultation(within: ConversationPlace, purpose: entries.Purpose, asked: str) -> ConversationPlace:
    """A question of the runtime's own, in a task, in an attempt or at the top. `asked` is its digest."""
    return ConversationPlace(f"{within}/{purpose}-{asked}")


def consulted(place: ConversationPlace) -> str:
    """What a `consultation` was `asked`."""
    return place.rpartition("-")[2]


def is_turn(place: TurnPlace) -> bool:
    """Whether it is a turn of a conversation, and not a direct call."""
    return place.rpartition("/")[2].isdigit()


def parent_of(place: str) -> Place[entries.Entry]:
    """What a child, a direct call or a setback is directly beneath."""
    return Place(place.rpartition("/")[0])


def kind_of_step(place: str) -> str:
    """What user code is called at `place`, in a word."""
    last = place.rpartition("/")[2]
    if place == FLOW or last.startswith(("step-", "method-", "feedback-")):
        return "step"
    if place.startswith("/"):
        return "callback"
    if last.isdigit():
        return "tool"
    if last.startswith("guardrail"):
        return "guardrail"
    return "condition" if last == "condition" else "callback"


def is_copied_charge(place: str) -> bool:
    """Whether it is a `ChildPlace.charge`."""
    return place.rpartition("/")[2].startswith("charge-")


def is_within(place: str, outer: str) -> bool:
    """Whether `place` is `outer`, or beneath it."""
    return place.startswith(outer) and place[len(outer) : len(outer) + 1] in ("", "/")


def outside_children(place: str) -> ChildPlace:
    """The place of the child that `place` is inside, or else `place` itself."""
    return ChildPlace(place.partition(INTO_CHILD)[0])
