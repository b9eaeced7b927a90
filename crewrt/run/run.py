"""The state of one kickoff. Definitions hold none of it, which is why one crew can serve any number of runs."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar

from crewrt.concurrency.joining import Owned
from crewrt.definitions.runnable import Runnable
from crewrt.errors import CrewError, StoreError
from crewrt.events import BaseEvent
from crewrt.isolation import current_isolation
from crewrt.journal.entries import Charge, Entry, Kickoff
from crewrt.journal.places import ChildPlace, Place, digest
from crewrt.journal.writer import Journal, Writer
from crewrt.llm import BaseLLM
from crewrt.messages import Message
from crewrt.outputs import StreamChunk
from crewrt.run.budget import Meter
from crewrt.run.options import RunOptions
from crewrt.store import Store

if TYPE_CHECKING:  # slow to import, and only flows have one
    from crewrt.run.course import Course

T = TypeVar("T")
Sink = Callable[[list[StreamChunk]], Awaitable[None]]

CLEANUP_SECONDS = 60


def new_id() -> str:
    """An id that sorts by time, so that the store's index grows at one end."""
    return f"{time.time_ns() // 1_000_000:011x}{os.urandom(6).hex()}"


class Origin:
    """The task and agent that a step is for, as its events, chunks and charges name them. A run's own has neither."""

    __slots__ = ("agent", "agent_role", "charges", "streams", "task", "task_id", "task_index", "task_name")

    def __init__(self, task: object = None, task_id: str | None = None, task_index: int | None = None) -> None:
        self.task, self.task_id, self.task_index = task, task_id, task_index
        self.task_name: str | None = None
        self.agent: object = None
        self.agent_role: str | None = None
        self.charges: list[Charge] = []
        self.streams = True
        """Whether text may reach the stream before it is accepted."""

    def with_agent(self, agent: object, role: str) -> Origin:
        """The same task and charges, for another agent."""
        other = Origin(self.task, self.task_id, self.task_index)
        other.task_name, other.charges, other.streams = self.task_name, self.charges, self.streams
        other.agent, other.agent_role = agent, role
        return other


class Phase(Enum):
    OPEN = auto()
    OVER = auto()
    """It returned or raised. What it left behind may still start runs, which are their own."""
    STOPPED = auto()
    """It was cancelled or paused. What it left behind, such as a thread, may start nothing."""


class UserCall:
    """A tool, guardrail, callback or flow at work. Runs, steps and model calls that start in it are its children."""

    course: Course | None = None
    """Set for a flow's own code."""
    catching_up = 0
    """How many of its children are waiting for its other branches."""

    def __init__(self, run: Run, place: Place[Entry], origin: Origin) -> None:
        self.run, self.place, self.origin = run, place, origin
        self.phase = Phase.OPEN
        self.streams = origin.streams
        self.counts: dict[str, int] = {}
        """How many children it has had of each key."""
        self.working: dict[Owned[Any], Run | None] = {}
        """The task of each child that has not ended, with its run if it is one."""
        self.stops: dict[str | None, CrewError] = {}
        """What must stop this run too, even if the user's code catches it: by child, or None for a model call."""

    def count(self, key: str) -> int:
        """How many children with this key came before the one that is starting."""
        number = self.counts.get(key, 0)
        self.counts[key] = number + 1
        return number


class Run:
    """One kickoff, at the top or inside another. A run and its children all work on one event loop.

    A stage that needs more state than this keeps its own, through `state_of`.
    """

    # Set as it starts.
    loop: asyncio.AbstractEventLoop
    outer: Run | None = None
    """The run in whose surroundings it started, from which it has its default store, scope, deps and budgets."""
    caller: UserCall | None = None
    """The step that it is a child of."""
    isolated = False
    """It blocks its parent's event loop, so it can use neither the parent's journal, listeners nor stream."""

    # Set as it is opened.
    name = ""
    store: Store
    scope: str | None = None
    conversation_id: str | None = None
    history: Sequence[Message] = ()
    """That conversation's earlier turns."""
    journal: Journal
    link: ChildPlace | None = None
    """Its place in its parent's journal."""
    kickoff: Place[Kickoff] | None = None
    meters: tuple[Meter, ...] = ()
    resumed = False
    finished = False
    """It had completed before this kickoff, and so is only read."""
    begun = False
    """It has passed its checks. Before that, it is recorded only if user code has run."""

    direct_llm: BaseLLM | None = None
    """The model that its own code last called, which is all that a flow knows of models."""

    batch: str | None = None
    """The batch that it is a row of."""
    batch_meter: Meter | None = None
    """The budget that it shares with the other rows."""

    sink: Sink | None = None

    # Set by whoever works on a submitted run.
    writer: Writer | None = None
    """One that holds the run already."""
    gate: Callable[[BaseEvent], Awaitable[None]] | None = None
    """Awaited ahead of each event that is heard. It may hold up what that announces, and no other branch waits."""

    def __init__(self, source: Runnable, options: RunOptions, must_exist: bool = False) -> None:
        if isolation := current_isolation():
            options = isolation.options(options)
        self.source, self.options, self.must_exist = source, options, must_exist
        named = options.get("run_id")
        self.own_id = new_id() if named is None else named
        """For a child too, an id that is its own and outlasts a resume."""
        self.listeners = list(options.get("listeners") or ())
        self.human_handler, self.hooks = source.human_handler, source.hooks
        self.charges: list[Charge] = []
        self._states: dict[Callable[[Run], Any], Any] | None = None

    @property
    def id(self) -> str:
        """The id of the stored run that this is, or is a part of."""
        journal = getattr(self, "journal", None)
        return self.own_id if journal is None else journal.writer.record.id

    @property
    def is_shared(self) -> bool:
        """Whether it is recorded in its parent's journal."""
        return self.link is not None and bool(self.journal.prefix)

    @property
    def child_id(self) -> str | None:
        if self.caller is None:
            return None
        return self.caller.run.call_id(self.link or self.caller.place)

    def call_id(self, place: Place[Entry]) -> str:
        """How events and chunks name a place."""
        return self.journal.prefix + place

    def lineage(self) -> Iterator[Run]:
        """This run, its parent, and so on."""
        run: Run | None = self
        while run:
            yield run
            run = run.caller.run if run.caller else None

    def has_option(self, name: str) -> bool:
        """Whether this kickoff, or one above it, was given that switch."""
        return any(run.options.get(name) for run in self.lineage())

    def state_of(self, feature: Callable[[Run], T]) -> T:
        """This run's one instance of a feature's state, which is made on first use."""
        if self._states is None:
            self._states = {}
        if feature not in self._states:
            self._states[feature] = feature(self)
        state: T = self._states[feature]
        return state

    def flush(self) -> Awaitable[None]:
        """Wait until the store has all that is recorded."""
        return self.journal.writer.flush()

    async def flush_to_disk(self) -> None:
        """Wait until all that is recorded would outlast a power cut."""
        await self.flush()
        await self.journal.writer.store.sync()

    async def flush_if_able(self) -> None:
        """For user code that must run even if the store has failed. The next flush that matters raises the error."""
        if self.begun and not self.journal.writer.broken:
            with suppress(StoreError):
                await self.flush()

    def charge(self, origin: Origin, charge: Charge) -> None:
        """Count a request in the usage of its task and its run, and of the tasks and runs above those."""
        origin.charges.append(charge)
        self.charges.append(charge)
        if self.caller is None or self.link is None:
            return
        parent, parents_origin = self.caller.run, self.caller.origin
        if not self.is_shared:
            copy = Charge(provider=charge.provider, model=charge.model, start=charge.start, usage=charge.usage)
            copy.estimate, copy.task = charge.estimate, parents_origin.task_id
            parent.journal.put(self.link.charge(digest(charge.start, len(self.charges))), copy)
        parent.charge(parents_origin, charge)


running: ContextVar[Run | None] = ContextVar("running", default=None)
"""The run that the current code is a part of, or was started by."""
calling: ContextVar[UserCall | None] = ContextVar("calling", default=None)
"""The tool, guardrail or callback that it is in. None in the runtime's own code, and in hooks and listeners."""
