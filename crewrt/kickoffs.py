"""What crews and flows share: kickoffs that are awaited, blocking, streamed or in batches, and erasing their runs."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, Unpack, cast

from crewrt.concurrency import owned, run_sync
from crewrt.definitions.options import Budget, CheckpointConfig
from crewrt.definitions.runnable import Runnable
from crewrt.errors import InputError
from crewrt.run.ending import name_run
from crewrt.run.options import RunOptions, SharedOptions, check_options
from crewrt.run.run import Run, Sink
from crewrt.run.stream import CrewStreamingOutput
from crewrt.runtime.crew.arguments import Arguments, Begun, Inputs
from crewrt.store import Store

T = TypeVar("T")

Checkpoint = str | CheckpointConfig | None


class BatchOptions(SharedOptions, total=False):
    """The keyword options of `kickoff_for_each`. All but the first four apply to each row's run."""

    max_concurrency: int
    """How many rows run at once. The default is 8."""
    batch_id: str | None
    """A name for the batch. Running it again does only the rows that are new or unfinished."""
    on_result: Callable[[int, Any], Any] | None
    """Called with each row's index, and its result or error, as it ends."""
    total_budget: Budget | None
    """The most that all the rows together may spend, earlier tries of the batch included."""


class Launch(NamedTuple):
    """A run or a batch that is ready to start."""

    id: str
    start: Callable[[Sink | None], Coroutine[Any, Any, Any]]
    is_batch: bool = False


class Kickoffs(Generic[T]):
    """T is the result of one run."""

    __slots__ = ()

    async def akickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> T:
        """Start or resume a run, and return its result.

        Called inside a flow, tool, guardrail or callback, it becomes a part of the run that is under way.

        Args:
            inputs: The values of a crew's {placeholders}, or a flow's inputs, by name.
            input_files: Files for every task of a crew, by name: each a `File`, a path or bytes.
            from_checkpoint: The id of a run to continue.
            options: Settings for this run, such as `run_id`, `answers` or `budget`. `RunOptions` describes them all.

        Returns:
            The run's result. With `stream=True`, it returns a stream instead, as `astream` does.
        """
        result: T = await self._await(self._launch("akickoff", inputs, input_files, from_checkpoint, options))
        return result

    def kickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> T:
        """The blocking form of `akickoff`. Ctrl-C cancels the run."""
        result: T = self._block(self._launch("kickoff", inputs, input_files, from_checkpoint, options))
        return result

    def astream(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewStreamingOutput[T]:
        """Like `akickoff`, but returns a stream of chunks. Read it with `async for` or `for`.

        async with crew.astream(inputs) as stream:
            async for chunk in stream:
                print(chunk.content, end="")
        """
        return CrewStreamingOutput(*self._launch("astream", inputs, input_files, from_checkpoint, options))

    async def akickoff_for_each(self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]) -> list[T]:
        """Make one run for each row, several at a time, and return their results in order.

        If any row fails, this raises `BatchError`, which has every row's result or error.

        Args:
            inputs: The rows, each the inputs of one run.
            options: Settings for the batch, such as `max_concurrency`, and for each run. See `BatchOptions`.
        """
        results: list[T] = await self._await(self._launch_batch("akickoff_for_each", inputs, options))
        return results

    def kickoff_for_each(self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]) -> list[T]:
        """The blocking form of `akickoff_for_each`."""
        results: list[T] = self._block(self._launch_batch("kickoff_for_each", inputs, options))
        return results

    kickoff_async: ClassVar = akickoff
    kickoff_for_each_async: ClassVar = akickoff_for_each

    async def aforget(self, scope: str, store: str | Path | Store | None = None) -> None:
        """Erase someone's memories, and every run and saved state recorded for them in this crew's or flow's store.

        Args:
            scope: The `memory_scope` that their runs were given.
            store: The `store` that those runs were given, if any.
        """
        from crewrt.runtime.crew import erasing

        await erasing.forget_scope(self._runnable(), scope, store)

    def forget(self, scope: str, store: str | Path | Store | None = None) -> None:
        """The blocking form of `aforget`."""
        run_sync(partial(self.aforget, scope, store))

    def _runnable(self) -> Runnable:
        """The definition that a kickoff goes by."""
        raise NotImplementedError

    def _begin(self, run: Run, arguments: Arguments) -> Begun:
        """Set a run up, in the caller's own context."""
        raise NotImplementedError

    def _launch(self, method: str, inputs: Inputs, files: Inputs, checkpoint: Checkpoint, given: RunOptions) -> Launch:
        check_options(method, given, RunOptions.__optional_keys__, "inputs", "input_files", "from_checkpoint")
        runnable = self._runnable()
        options = run_options(runnable, given, checkpoint)
        if checkpoint is None and isinstance(runnable.checkpoint, CheckpointConfig):
            checkpoint = runnable.checkpoint
        resumed = checkpoint.restore_from if isinstance(checkpoint, CheckpointConfig) else checkpoint
        if resumed is not None:
            if options.get("run_id") not in (None, resumed):
                raise InputError("run_id and from_checkpoint name different runs. Pass one of them.")
            options["run_id"] = str(resumed)
        run = Run(runnable, options, must_exist=resumed is not None)
        return Launch(run.id, self._begin(run, Arguments(inputs, files)).start)

    def _launch_batch(self, method: str, rows: Iterable[Mapping[str, Any]], given: BatchOptions) -> Launch:
        from crewrt.runtime.crew.batch import Batch, as_rows

        check_options(method, given, BatchOptions.__optional_keys__, "inputs")
        own = (given.pop("max_concurrency", 8), given.pop("batch_id", None), given.pop("on_result", None))
        listed, budget = as_rows(rows), given.pop("total_budget", None)
        if not isinstance(budget, Budget | None):
            raise InputError(f"{method}() takes a Budget as its total_budget, such as Budget(usd=20).")
        runnable = self._runnable()
        batch = Batch(runnable, self._begin, run_options(runnable, given), *own)
        return Launch(batch.id, lambda sink: owned(partial(batch.run, listed, budget, sink)), is_batch=True)

    async def _await(self, launch: Launch) -> Any:
        return CrewStreamingOutput(*launch) if self._runnable().stream else await launch.start(None)

    def _block(self, launch: Launch) -> Any:
        try:
            return CrewStreamingOutput(*launch) if self._runnable().stream else run_sync(partial(launch.start, None))
        except KeyboardInterrupt as interrupt:
            name_run(interrupt, launch.id)
            raise


def run_options(runnable: Runnable, given: SharedOptions, checkpoint: Checkpoint = None) -> RunOptions:
    """A kickoff's options, with the crew's or flow's own settings under them."""
    options = cast(RunOptions, dict(given))
    if store := given.get("store") or runnable.store_setting(checkpoint):
        options["store"] = store
    if runnable.listeners:
        options["listeners"] = [*runnable.listeners, *(given.get("listeners") or ())]
    if runnable.metadata:
        options["metadata"] = {**runnable.metadata, **(given.get("metadata") or {})}
    return options
