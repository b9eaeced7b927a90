"""The state of one run. Definitions hold none of it, which is why one crew can serve any number of runs."""

from __future__ import annotations

import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import anyio

from crewrt import log
from crewrt.concurrency import call
from crewrt.definitions.latest import View
from crewrt.errors import StoreError
from crewrt.events import BaseEvent, EventBus, Listener, event_bus
from crewrt.runtime.history import Record
from crewrt.runtime.journal import Data, Journal

if TYPE_CHECKING:
    from crewrt.agent import Agent
    from crewrt.crew import Crew
    from crewrt.definitions.guardrails import Check
    from crewrt.definitions.task import Task
    from crewrt.llm import BaseLLM, RateLimit
    from crewrt.outputs import StreamChunk, TaskOutput
    from crewrt.runtime.budget import Meter
    from crewrt.runtime.clock import Clock

CLEANUP_SECONDS = 60


def new_id() -> str:
    """An id that sorts by time, so that the store's index grows at one end."""
    return f"{time.time_ns() // 1_000_000:011x}{os.urandom(6).hex()}"


class Worker:
    """An agent as one run sees it: its prompts filled and its model chosen."""

    __slots__ = ("agent", "backstory", "goal", "limits", "llm", "role")

    def __init__(self, agent: Agent, role: str, goal: str, backstory: str, llm: BaseLLM, limits: Sequence[RateLimit]):
        self.agent, self.role, self.goal, self.backstory = agent, role, goal, backstory
        self.llm, self.limits = llm, limits


class Job:
    """A task as one run sees it."""

    worker: Worker
    description: str
    expected_output: str
    name: str
    coworkers: Sequence[Worker] = ()
    guardrails: Sequence[Check] = ()
    sources: Sequence[Job | str] | None = None
    """The tasks named in `context`, as text if they belong to another crew; None for everything before."""
    before = 0
    """How many tasks come before this one's group."""
    chain = 0
    """A checksum of those tasks' ids."""
    files: Sequence[Data] = ()
    output_file: str | None = None
    output: TaskOutput | None = None
    text = ""
    """The accepted text, as it is recorded."""
    clocks: Sequence[Clock] = ()
    hidden = False
    """Whether the stream gets only the accepted text."""

    def __init__(self, task: Task, index: int, task_id: str) -> None:
        self.task, self.index, self.id = task, index, task_id
        self.place = task_id.replace("%", "%25").replace("/", "%2F").replace("\0", "%00")
        self.replies: list[Data] = []

    @property
    def tools(self) -> list[Any]:
        """A task's own tools replace its agent's."""
        return self.task.tools or self.worker.agent.tools

    @property
    def checks(self) -> int:
        """How many guardrails and approvals an answer must pass."""
        return len(self.guardrails) + self.task.human_input


class Run:
    """Building one makes it the caller's latest, so it is built in the caller's own context."""

    journal: Journal
    identity = ""
    location: str
    jobs: Sequence[Job] = ()
    texts: dict[str, str] | None = None
    """The inputs as they are written into prompts."""
    files: Sequence[Data] = ()
    started: float
    """When the run was first prepared: the date in its prompts, however late it is resumed."""
    resumed = False
    prepared = False
    failed_task: str | None = None
    keeper: Any = None
    tool_labels: dict[int, str] | None = None
    meter: Meter | None = None
    sink: Callable[[list[StreamChunk]], Awaitable[None]] | None = None
    replaying: tuple[str | Task, str | None] | None = None
    standing: Mapping[str, str] = MappingProxyType({})
    """The texts that a replay takes over from the old run's inputs."""
    batch_files: dict[str, str] | None = None
    _emitting: anyio.Lock | None = None
    summarising: anyio.Lock | None = None

    def __init__(
        self,
        crew: Crew,
        inputs: Mapping[str, Any] | None = None,
        input_files: Mapping[str, Any] | None = None,
        *,
        run_id: str | None = None,
        must_exist: bool = False,
        store: Any = None,
        memory_scope: str | None = None,
        answers: Mapping[str, Any] | None = None,
        listeners: Sequence[Listener | EventBus] = (),
    ) -> None:
        self.crew, self.inputs, self.input_files, self.answers = crew, inputs, input_files, answers
        self.id = new_id() if run_id is None else run_id
        self.named, self.must_exist, self.store, self.scope = run_id is not None, must_exist, store, memory_scope
        self.listeners = [*crew.listeners, *listeners]
        self.tasks = list(crew.tasks)
        self.replies: list[Data] = []
        self.tool_uses: dict[str, int] = {}
        self.tool_cache: dict[str, str] = {}
        self.view = View(crew.tracker, [task.tracker for task in self.tasks])
        self.view.values[crew.tracker] = Record(self.replies)

    async def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call user code, once the store holds everything that led up to it."""
        await self.journal.flush()
        return await call(function, *args)

    async def flush_if_able(self) -> None:
        """For user code that must run even if the store has failed. The next flush that matters raises the error."""
        if self.prepared and not self.journal.broken:
            with suppress(StoreError):
                await self.journal.flush()

    def hearing(self, kind: type[BaseEvent], *, by_name: bool = False) -> list[Listener]:
        """The listeners for `kind`; with `by_name`, only those that asked for exactly that."""
        found: list[Listener] = []
        for source in (event_bus, *self.listeners):
            if isinstance(source, EventBus):
                found += [f for k, f in source.handlers if k is kind or (not by_name and issubclass(kind, k))]
            elif not by_name:
                found.append(source)
        return found

    async def emit(
        self, kind: type[BaseEvent], job: Job | None = None, worker: Worker | None = None, **fields: Any
    ) -> None:
        """Deliver an event to its listeners, after those before it."""
        if not (self.listeners or event_bus.handlers) or not (listeners := self.hearing(kind)):
            return
        if job:
            fields.update(task=job.task, task_id=job.id, task_index=job.index, task_name=job.name)
            worker = worker or job.worker
        if worker:
            fields.update(agent=worker.agent, agent_role=worker.role)
        event = kind(run_id=self.id, timestamp=datetime.now(UTC), **fields)
        self._emitting = self._emitting or anyio.Lock(fast_acquire=True)
        async with self._emitting:
            await self.flush_if_able()
            for listener in listeners:
                try:
                    await call(listener, self.crew, event)
                except Exception:
                    log.logger().exception(
                        "A listener raised", event_type=kind.type, run_id=self.id, task=event.task_id
                    )

    async def emit_anyway(
        self, kind: type[BaseEvent], job: Job | None = None, worker: Worker | None = None, **fields: Any
    ) -> None:
        """`emit`, even in a run that has been cancelled."""
        if self.listeners or event_bus.handlers:
            with anyio.move_on_after(CLEANUP_SECONDS, shield=True):
                await self.emit(kind, job, worker, **fields)

    async def emit_failure(self, kind: type[BaseEvent], error: BaseException, *where: Any, **fields: Any) -> None:
        """Say that something failed, even if that was by cancellation."""
        await self.emit_anyway(kind, *where, error=describe(error), exception=error, **fields)


def describe(error: BaseException) -> str:
    if isinstance(error, anyio.get_cancelled_exc_class()):
        return "Cancelled"
    return str(error) or type(error).__name__
