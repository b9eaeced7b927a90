"""A crew, and the ways to run it."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple, Unpack, cast

from crewrt.concurrency import owned, run_sync
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.options import Budget, CheckpointConfig
from crewrt.definitions.task import Task
from crewrt.errors import InputError
from crewrt.outputs import CrewOutput
from crewrt.run.ending import name_run
from crewrt.run.options import RunOptions, SharedOptions, check_options
from crewrt.run.run import Run, Sink
from crewrt.run.stream import CrewStreamingOutput
from crewrt.runtime.crew.arguments import Arguments, Inputs
from crewrt.runtime.crew.kickoff import kickoff
from crewrt.runtime.state import CrewState

Checkpoint = str | CheckpointConfig | None


class BatchOptions(SharedOptions, total=False):
    max_concurrency: int
    """How many rows run at once. The default is 8."""
    batch_id: str | None
    """A name for the batch. Running it again does only the rows that are new or unfinished."""
    on_result: Callable[[int, CrewOutput | Exception], Any] | None
    """Called with each row's index and outcome as it ends."""
    total_budget: Budget | None
    """The most that all the rows together may spend, earlier tries of the batch included."""


class ReplayOptions(SharedOptions, total=False):
    repeat_calls: bool
    """Make a tool call that is not idempotent even if the earlier run made it. By default its result is reused."""


class _Launch(NamedTuple):
    """A run or a batch that is ready to start."""

    id: str
    start: Callable[[Sink | None], Coroutine[Any, Any, Any]]


class Crew(CrewDefinition):
    """Tasks, and the agents that work them. One crew can serve any number of runs at once.

    result = await Crew(tasks=[research, write]).akickoff({"topic": "tides"})
    """

    async def akickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """Run the crew. Inside a tool, guardrail or callback, it becomes a part of that run.

        Args:
            inputs: The values of the {placeholders}, by name.
            input_files: Files for every task, by name: each a `File`, a path or bytes.
            from_checkpoint: The id of a run to continue.
            options: `run_id`, `answers`, `memory_scope`, `listeners`, `store`, `deps`, `budget`, `metadata` and
                `keep_outputs`, which `RunOptions` describes.

        Returns:
            The result; or with `stream=True`, the stream that `astream` gives.
        """
        result: CrewOutput = await self._await(self._launch("akickoff", inputs, input_files, from_checkpoint, options))
        return result

    def kickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """`akickoff`, blocking. Ctrl-C cancels the run."""
        result: CrewOutput = self._block(self._launch("kickoff", inputs, input_files, from_checkpoint, options))
        return result

    def astream(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewStreamingOutput:
        """`akickoff`, as chunks to read: `async with crew.astream(inputs) as stream`, or `with` and `for`."""
        return CrewStreamingOutput(*self._launch("astream", inputs, input_files, from_checkpoint, options))

    async def areplay(
        self, task_id: str | Task, inputs: Inputs = None, *, run_id: str | None = None, **options: Unpack[ReplayOptions]
    ) -> CrewOutput:
        """Start a new run from one of the tasks, with an earlier run's outputs for those before it.

        Args:
            task_id: The first task to work again, or its id.
            inputs: Values to lay over the earlier run's.
            run_id: The earlier run. The default is this crew's latest.
            options: `repeat_calls`, which `ReplayOptions` describes; and those of `akickoff`, but for `answers`.
        """
        result: CrewOutput = await self._await(self._launch_replay("areplay", task_id, inputs, run_id, options))
        return result

    def replay(
        self, task_id: str | Task, inputs: Inputs = None, *, run_id: str | None = None, **options: Unpack[ReplayOptions]
    ) -> CrewOutput:
        """`areplay`, blocking."""
        result: CrewOutput = self._block(self._launch_replay("replay", task_id, inputs, run_id, options))
        return result

    async def akickoff_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]
    ) -> list[CrewOutput]:
        """Make one run for each row, several at a time, and return their results in order. Raises BatchError.

        Args:
            inputs: The rows, each the inputs of one run.
            options: `max_concurrency`, `batch_id`, `on_result` and `total_budget`, which `BatchOptions` describes;
                and for each run, those of `akickoff`, but for `run_id` and `answers`.
        """
        results: list[CrewOutput] = await self._await(self._launch_batch("akickoff_for_each", inputs, options))
        return results

    def kickoff_for_each(
        self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]
    ) -> list[CrewOutput]:
        """`akickoff_for_each`, blocking."""
        results: list[CrewOutput] = self._block(self._launch_batch("kickoff_for_each", inputs, options))
        return results

    kickoff_async: ClassVar = akickoff
    kickoff_for_each_async: ClassVar = akickoff_for_each

    async def areset_memories(self, command_type: str = "all") -> None:
        """Erase what this crew and its agents remember, or have indexed as knowledge.

        Args:
            command_type: "all", "memory", "knowledge", or "kickoff_outputs" for the crew's recorded runs.
        """
        from crewrt.runtime.crew import erasing

        await erasing.reset(self, command_type)

    def reset_memories(self, command_type: str = "all") -> None:
        """`areset_memories`, blocking."""
        run_sync(partial(self.areset_memories, command_type))

    async def aforget(self, scope: str) -> None:
        """Erase someone's memories, and every run recorded for them in this crew's store.

        Args:
            scope: The `memory_scope` that their runs were given.
        """
        from crewrt.runtime.crew import erasing

        await erasing.forget_scope(self, scope)

    def forget(self, scope: str) -> None:
        """`aforget`, blocking."""
        run_sync(partial(self.aforget, scope))

    def _launch(self, method: str, inputs: Inputs, files: Inputs, checkpoint: Checkpoint, given: RunOptions) -> _Launch:
        check_options(method, given, RunOptions.__optional_keys__, "inputs", "input_files", "from_checkpoint")
        options = self._run_options(given, checkpoint)
        if checkpoint is None and isinstance(self.checkpoint, CheckpointConfig):
            checkpoint = self.checkpoint
        resumed = checkpoint.restore_from if isinstance(checkpoint, CheckpointConfig) else checkpoint
        if resumed is not None:
            if options.get("run_id") not in (None, resumed):
                raise InputError(
                    "run_id and from_checkpoint name different runs. Pass one; to branch a run, use replay."
                )
            options["run_id"] = str(resumed)
        run = Run(self, options, must_exist=resumed is not None)
        return _Launch(run.id, partial(kickoff, CrewState(self, run), Arguments(inputs, files)))

    def _launch_replay(
        self, method: str, task: str | Task, inputs: Inputs, source: str | None, given: ReplayOptions
    ) -> _Launch:
        check_options(method, given, ReplayOptions.__optional_keys__, "task_id", "inputs", "run_id")
        run, arguments = Run(self, self._run_options(given)), Arguments(inputs)
        arguments.replay_from, arguments.replay_of = task, source
        arguments.repeat_calls = given.get("repeat_calls", False)
        return _Launch(run.id, partial(kickoff, CrewState(self, run), arguments))

    def _launch_batch(self, method: str, rows: Iterable[Mapping[str, Any]], given: BatchOptions) -> _Launch:
        from crewrt.runtime.crew.batch import Batch, as_rows

        check_options(method, given, BatchOptions.__optional_keys__, "inputs")
        own = (given.pop("max_concurrency", 8), given.pop("batch_id", None), given.pop("on_result", None))
        listed, budget = as_rows(rows), given.pop("total_budget", None)
        if not isinstance(budget, Budget | None):
            raise InputError(f"{method}() takes a Budget as its total_budget, such as Budget(usd=20).")
        batch = Batch(self, self._run_options(given), *own)
        return _Launch(batch.id, lambda sink: owned(partial(batch.run, listed, budget, sink)))

    def _run_options(self, given: SharedOptions, checkpoint: Checkpoint = None) -> RunOptions:
        """The kickoff's options, with the crew's own settings under them."""
        options = cast(RunOptions, dict(given))
        if store := given.get("store") or self.store_setting(checkpoint):
            options["store"] = store
        if self.budget and not given.get("budget"):
            options["budget"] = self.budget
        if self.listeners:
            options["listeners"] = [*self.listeners, *(given.get("listeners") or ())]
        if self.metadata:
            options["metadata"] = {**self.metadata, **(given.get("metadata") or {})}
        return options

    async def _await(self, launch: _Launch) -> Any:
        return CrewStreamingOutput(*launch) if self.stream else await launch.start(None)

    def _block(self, launch: _Launch) -> Any:
        try:
            return CrewStreamingOutput(*launch) if self.stream else run_sync(partial(launch.start, None))
        except KeyboardInterrupt as interrupt:
            name_run(interrupt, launch.id)
            raise
