"""A crew, and the ways to run it."""

import sys
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypedDict, TypeVar, Unpack

from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf, NonNegativeInt, PositiveInt, PrivateAttr

from crewrt.agent import SHARED_UNSUPPORTED, Agent, Listed, Model
from crewrt.concurrency import owned, run_sync
from crewrt.definitions.latest import Tracked
from crewrt.definitions.options import Budget, CheckpointConfig, Process
from crewrt.definitions.task import Task
from crewrt.errors import InputError
from crewrt.events import EventBus, Listener
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.messages import UsageMetrics
from crewrt.outputs import CrewOutput
from crewrt.runtime.batch import Batch
from crewrt.runtime.journal import digest
from crewrt.runtime.kickoff import kickoff
from crewrt.runtime.layout import lay_out
from crewrt.runtime.placeholders import PLACEHOLDER
from crewrt.runtime.run import Run
from crewrt.runtime.streaming import CrewStreamingOutput, Sink
from crewrt.runtime.tail import name_run
from crewrt.store import Store, open_store
from crewrt.text import as_text

F = TypeVar("F", bound=Callable[..., Any])
Inputs = Mapping[str, Any] | None
Checkpoint = str | CheckpointConfig | None
Callbacks = Annotated[list[Callable[..., Any]], Listed]


class SharedOptions(TypedDict, total=False):
    memory_scope: str | None
    listeners: Sequence[Listener | EventBus]


class RunOptions(SharedOptions, total=False):
    """`run_id` names the run. `answers` are people's, by question id. `listeners` hear this run only."""

    run_id: str | None
    answers: Mapping[str, bool | str | None] | None


class BatchOptions(SharedOptions, total=False):
    """With a `batch_id`, running the batch again does only what is missing. `on_result` gets (index, outcome)."""

    max_concurrency: int
    batch_id: str | None
    on_result: Callable[[int, CrewOutput | Exception], Any] | None


def _hooks(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return [Hook(point, f) for point, given in value.items() for f in (given if isinstance(given, list) else [given])]


class Crew(Tracked):
    """Tasks, and the agents that work them. One crew can serve any number of runs at once.

    result = await Crew(tasks=[research, write]).akickoff({"topic": "tides"})
    """

    tasks: list[InstanceOf[Task]]
    agents: list[InstanceOf[Agent]] = Field(default_factory=list)
    name: str | None = None
    llm: Model = None
    process: Annotated[Process | Literal["sequential", "hierarchical"], AfterValidator(lambda name: Process(name))] = (
        Process.sequential
    )
    manager_llm: Model = None
    manager_agent: InstanceOf[Agent] | None = None
    planning: bool = False
    planning_llm: Model = None
    stream: bool = False
    store: str | Path | Store | None = Field(default=None, repr=False, exclude=True)
    checkpoint: bool | CheckpointConfig | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    memory: Any = None
    embedder: Any = Field(default=None, repr=False, exclude=True)
    knowledge_sources: Annotated[list[Any], Listed] = Field(default_factory=list)
    cache: bool = False
    max_rpm: NonNegativeInt | None = None
    budget: Budget | None = None
    context_budget: PositiveInt | None = None
    before_kickoff_callbacks: Callbacks = Field(default_factory=list)
    after_kickoff_callbacks: Callbacks = Field(default_factory=list)
    task_callback: Callable[..., Any] | None = None
    step_callback: Callable[..., Any] | None = None
    human_handler: Callable[..., Any] | None = None
    hooks: Annotated[list[InstanceOf[Hook]], BeforeValidator(_hooks)] = Field(default_factory=list)
    listeners: Annotated[list[EventBus | Callable[..., Any]], Listed] = Field(default_factory=list)
    output_log_file: bool | str | Path | None = None
    verbose: bool = False

    _origin: tuple[str, bool] = PrivateAttr(("", False))
    _ignored: ClassVar[frozenset[str]] = frozenset({"tracing", "share_crew", "chat_llm"})
    _unsupported: ClassVar[dict[str, str]] = {
        **SHARED_UNSUPPORTED,
        **dict.fromkeys(("prompt_file", "trained_agents_file"), "Put the wording in the agents and tasks."),
    }

    def model_post_init(self, _: Any) -> None:
        if self.tasks:
            lay_out(self, self.tasks)
        self._origin = (_calling_module(), False)

    @property
    def identity(self) -> str:
        """What its runs and memories are filed under: its name, else its project, else its module and roles."""
        if self.name:
            return as_text(self.name)
        origin, is_project = self._origin
        if is_project:
            return origin
        agents = self.agents or [task.agent for task in self.tasks if task.agent]
        return f"{origin}-{_roles_digest(frozenset([agent.role for agent in agents]))}"

    def identify(self, project: str) -> None:
        """Name the project class or file that built this crew."""
        self._origin = (as_text(project), True)

    @property
    def usage_metrics(self) -> UsageMetrics | None:
        """The usage of the current run so far, else of the caller's latest."""
        record = self.tracker.value("crew.usage_metrics")
        return record and record.usage()  # type: ignore[no-any-return]

    def calculate_usage_metrics(self) -> UsageMetrics:
        """`usage_metrics`, or zeros before any run."""
        return self.usage_metrics or UsageMetrics()

    @property
    def members(self) -> list[Agent]:
        """Every agent that the crew or its tasks name, the manager included, once each."""
        named = (*self.agents, *(task.agent for task in self.tasks), self.manager_agent)
        return [agent for agent in dict.fromkeys(named) if agent]

    def copy(self) -> Self:  # type: ignore[override]
        """A crew whose tasks and agents can be edited apart from this one's. Concurrent runs need no copy."""
        parts: list[Tracked] = [self, *self.members, *self.tasks]
        clones: dict[Any, Any] = {part: part.model_copy() for part in parts}

        def own(value: Any) -> Any:
            if isinstance(value, list):
                return [own(item) for item in value]
            return clones.get(value, value) if isinstance(value, Tracked) else value

        for clone in clones.values():
            vars(clone).update({name: own(value) for name, value in vars(clone).items()})
        lay_out(clones[self], clones[self].tasks)
        return clones[self]  # type: ignore[no-any-return]

    @property
    def run_store(self) -> Store:
        """The store that this crew's runs are recorded in."""
        return open_store(self._store_setting())

    def on(self, point: InterceptionPoint, **only: Iterable[str]) -> Callable[[F], F]:
        """`crewrt.hooks.on`, for this crew alone."""

        def register(function: F) -> F:
            self.hooks.append(Hook(point, function, **only))
            return function

        return register

    def fetch_inputs(self) -> set[str]:
        """The names of the placeholders in the tasks and agents."""
        texts = [text for task in self.tasks for text in (task.description, task.expected_output, task.output_file)]
        texts += [text for agent in self.members for text in (agent.role, agent.goal, agent.backstory)]
        return {name for text in texts for name in PLACEHOLDER.findall(text or "")}

    async def akickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """Run the crew, or continue the run `from_checkpoint`. With `stream=True`, this returns `astream`'s stream."""
        return await self._await(self._run(inputs, input_files, from_checkpoint, options))  # type: ignore[no-any-return]

    def kickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """`akickoff`, blocking. Ctrl-C cancels the run."""
        return self._block(self._run(inputs, input_files, from_checkpoint, options))  # type: ignore[no-any-return]

    def astream(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewStreamingOutput:
        """Run the crew and read its chunks: `async with crew.astream(inputs) as stream`, or `with` and `for`."""
        return _stream(self._run(inputs, input_files, from_checkpoint, options))

    async def areplay(
        self, task_id: str | Task, inputs: Inputs = None, *, run_id: str | None = None, **options: Unpack[SharedOptions]
    ) -> CrewOutput:
        """Start a new run from that task, with the outputs before it from run `run_id` or this crew's latest."""
        return await self._await(self._replay(task_id, inputs, run_id, options))  # type: ignore[no-any-return]

    def replay(
        self, task_id: str | Task, inputs: Inputs = None, *, run_id: str | None = None, **options: Unpack[SharedOptions]
    ) -> CrewOutput:
        """`areplay`, blocking."""
        return self._block(self._replay(task_id, inputs, run_id, options))  # type: ignore[no-any-return]

    async def akickoff_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]
    ) -> list[CrewOutput]:
        """One run for each of `inputs`, several at a time, with results in input order. Raises BatchError."""
        return await self._await(self._batch(inputs, **options))  # type: ignore[no-any-return]

    def kickoff_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]
    ) -> list[CrewOutput]:
        """`akickoff_for_each`, blocking."""
        return self._block(self._batch(inputs, **options))  # type: ignore[no-any-return]

    kickoff_async: ClassVar = akickoff
    kickoff_for_each_async: ClassVar = akickoff_for_each

    async def areset_memories(self, command_type: str = "all") -> None:
        """Erase what this crew and its agents remember, or have indexed as knowledge."""
        from crewrt.runtime import memory

        await memory.reset(self, command_type)

    def reset_memories(self, command_type: str = "all") -> None:
        """`areset_memories`, blocking."""
        run_sync(partial(self.areset_memories, command_type))

    async def aforget(self, scope: str) -> None:
        """Erase a `memory_scope`: its memories, and every run recorded under it in this crew's store."""
        from crewrt.runtime import memory

        if not (isinstance(scope, str) and scope):
            raise InputError(f"forget needs the name of a memory_scope, not {scope!r}.")
        await self.run_store.delete(scope=scope)
        await memory.forget_scope(self, scope)

    def forget(self, scope: str) -> None:
        """`aforget`, blocking."""
        run_sync(partial(self.aforget, scope))

    def _store_setting(self, checkpoint: Checkpoint = None) -> str | Path | Store | None:
        for config in (checkpoint, self.checkpoint):
            if isinstance(config, CheckpointConfig) and config.store:
                return config.store
        return self.store or ("memory" if self.checkpoint is False else None)

    def _run(self, inputs: Inputs, files: Inputs, checkpoint: Checkpoint, options: Mapping[str, Any]) -> Run:
        config = self.checkpoint if checkpoint is None and isinstance(self.checkpoint, CheckpointConfig) else checkpoint
        resumed = config.restore_from if isinstance(config, CheckpointConfig) else config
        if resumed is not None:
            if options.get("run_id") not in (None, resumed):
                raise InputError(
                    "run_id and from_checkpoint name different runs. Pass one; to branch a run, use replay."
                )
            options = {**options, "run_id": str(resumed), "must_exist": True}
        return Run(self, inputs, files, store=self._store_setting(checkpoint), **options)

    def _replay(self, task: str | Task, inputs: Inputs, source: str | None, options: Mapping[str, Any]) -> Run:
        run = Run(self, inputs, store=self._store_setting(), **options)
        run.replaying = (task, source)
        return run

    def _batch(
        self, rows: Any, max_concurrency: int = 8, batch_id: str | None = None, on_result: Any = None, **options: Any
    ) -> Batch:
        return Batch(self, rows, max_concurrency, batch_id, on_result, {**options, "store": self._store_setting()})

    async def _await(self, work: Run | Batch) -> Any:
        return _stream(work) if self.stream else await owned(partial(_go, work))

    def _block(self, work: Run | Batch) -> Any:
        try:
            return _stream(work) if self.stream else run_sync(partial(self._await, work))
        except KeyboardInterrupt as interrupt:
            name_run(interrupt, work.id)
            raise


@lru_cache(maxsize=256)
def _roles_digest(roles: frozenset[str]) -> str:
    return digest(sorted({as_text(role).strip() for role in roles}), size=4)


def _go(work: Run | Batch, sink: Sink | None = None) -> Coroutine[Any, Any, Any]:
    work.sink = sink
    return kickoff(work) if isinstance(work, Run) else work.run()


def _stream(work: Run | Batch) -> CrewStreamingOutput:
    return CrewStreamingOutput(work.id, partial(_go, work))


def _calling_module() -> str:
    """The module that is building a crew, by the same name whether it is run or imported."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("crewrt", "pydantic"):
        frame = frame.f_back
    names = frame.f_globals
    if names.get("__name__") not in ("__main__", "__mp_main__"):
        return str(names.get("__name__", "main"))
    return str(names["__spec__"].name if names.get("__spec__") else Path(names.get("__file__", "main")).stem)
