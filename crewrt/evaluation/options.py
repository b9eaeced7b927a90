"""The options of an evaluation."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from crewrt.definitions.options import Budget
from crewrt.evaluation.baselines import BaselineSetting
from crewrt.evaluation.results import CaseRun
from crewrt.llm import ModelSetting
from crewrt.store import Store


class Progress(NamedTuple):
    """What `on_progress` is given each time a run has been checked."""

    done: int
    """How many runs have been checked so far."""
    total: int
    """How many runs there are, over all the models."""
    run: CaseRun
    """The run that was just checked."""


class RunningOptions(TypedDict, total=False):
    """The keyword options that `crew.test` shares with `evaluate`."""

    allow: bool | Collection[str]
    """Tools, steps, callbacks, methods and flows that may be called although they act. True allows them all."""
    stand_ins: Mapping[str, Any]
    """By the name of a tool or a step, a function to call in its place, or else the result itself."""
    budget: Budget | None
    """The most that this call may spend, on all its runs and its judge together."""
    max_concurrency: int
    """How many runs are at work at once. The default is 8."""
    store: str | Path | Store | None
    """Where the runs are recorded, in place of the target's store."""
    deps: Any
    """Each run's `current_run().deps`."""
    memory_scope: str | None
    """Whose memories the runs recall."""
    on_progress: Callable[[Progress], Any] | None
    """Called as each run has been checked."""


class EvaluationOptions(RunningOptions, total=False):
    """The keyword options of `evaluate` and `aevaluate`."""

    model: ModelSetting | Sequence[ModelSetting] | None
    """A model in place of all the target's own. Of several, each later one is compared with the first."""
    repeat: int
    """How often each case is run. The default is once."""
    baseline: BaselineSetting | None
    """An earlier evaluation to compare with: itself, its id, its data, a file of that as JSON, or "last"."""
    inputs: Mapping[str, Any] | None
    """Inputs for every case, under the case's own."""
    checks: Callable[..., Any] | Sequence[Callable[..., Any]]
    """Functions of the output, or of that and the `Case`. Each returns whether it passes, or that and a reason."""
    criteria: str | Sequence[str]
    """What a judge must find true of every answer."""
    judge: ModelSetting | None
    """The judge's model. The default is the target's own first model, whatever `model` is."""
    must_call: str | Collection[str]
    """Tools or steps that every run must call."""
    must_not_call: str | Collection[str]
    """Tools or steps that no run may call, or try to call."""
    max_cost: float | None
    """A run that costs more US dollars than this counts as a failure."""
    max_seconds: float | None
    """A run that takes more seconds than this counts as a failure."""
    fresh: bool
    """Make every run again, although nothing is known to have changed."""
    encoding: str | None
    """The encoding of the cases' file, if it is not UTF-8 and has no byte order mark."""
