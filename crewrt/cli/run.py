"""The commands that run a crew or a flow here: run, resume and replay."""

import asyncio
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from crewrt.cli.attending import attend, resumer_for
from crewrt.cli.exits import Exit
from crewrt.cli.options import (
    AsJson,
    BudgetRequests,
    BudgetTokens,
    BudgetUsd,
    Encoding,
    Fresh,
    Inputs,
    KeepOutputs,
    Model,
    Out,
    Pairs,
    Quiet,
    RepeatCalls,
    StoreAt,
    input_files,
    parse_pairs,
)
from crewrt.cli.shell import Shell
from crewrt.cli.streams import reserved_stdout, say
from crewrt.cli.target import (
    adapt,
    anchored,
    file_of,
    gather_inputs,
    inside_project,
    load_target,
    merge_inputs,
    seen_from,
)
from crewrt.cli.visited import find_store_of
from crewrt.crew import Crew
from crewrt.definitions.options import Budget
from crewrt.definitions.runnable import Runnable
from crewrt.errors import InputError, RunNotFoundError
from crewrt.journal import places
from crewrt.journal.reader import Tree, read
from crewrt.project import Loaded
from crewrt.project.loading import LAUNCH
from crewrt.run.options import SharedOptions
from crewrt.run.questions import Answer
from crewrt.store import Store
from crewrt.store.location import launched

RunId = Annotated[str, Parameter(help="The run's id.")]
Target = Annotated[
    str | None, Parameter(help="The crew or flow, if it has moved, or if `crewrt run` did not start this run.")
]


def run(
    target: Annotated[str, Parameter(help="A YAML file, a project's folder, file.py or module:name.")] = ".",
    /,
    *,
    inputs: Inputs = None,
    files: Annotated[Pairs, Parameter(name="--file", metavar="NAME=PATH", help="A file for the agents.")] = None,
    encoding: Encoding = None,
    model: Model = None,
    run_id: Annotated[str | None, Parameter(help="A name for the run. Running it again continues it.")] = None,
    batch: Annotated[
        Path | None,
        Parameter(help="A CSV, Excel or JSON Lines file with a run's inputs in each row, or a folder of documents."),
    ] = None,
    out: Out = None,
    concurrency: Annotated[int, Parameter(help="How many of a batch's rows run at once.")] = 8,
    fresh: Fresh = False,
    keep_outputs: KeepOutputs = False,
    repeat_calls: RepeatCalls = False,
    budget_tokens: BudgetTokens = None,
    budget_requests: BudgetRequests = None,
    budget_usd: BudgetUsd = None,
    store: StoreAt = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> Exit:
    typed, attached = parse_pairs(inputs), parse_pairs(files, "--file")
    if (batch is None) != (out is None):
        raise InputError("--batch and --out go together. To save one run's result, redirect stdout: > result.txt")
    if batch and (attached or run_id is not None):
        raise InputError("--file and --run-id are for one run. Leave them out of a batch.")
    if fresh and not batch:
        raise InputError("--fresh goes with --batch. To do one run again, give it another --run-id, or none.")
    budget = budget_of(tokens=budget_tokens, requests=budget_requests, usd=budget_usd)
    shell, attached = Shell(store), anchored(attached)
    if concurrency < 1:
        raise InputError(f"--concurrency must be 1 or more, not {concurrency}.")
    batch, out = seen_from(target, batch), seen_from(target, out)
    with reserved_stdout() as stdout, inside_project(target, model, store) as loaded:
        given = gather_inputs(loaded, typed, attached, whole=batch is None)
        if batch and out:
            from crewrt.cli.batch import rows_for, run_batch, work_here
            from crewrt.cli.batch_plan import Choices

            rows, defaults = rows_for(loaded, given, typed, batch, out, encoding)
            options = _options(loaded.crew, None, keep_outputs, repeat_calls)
            each = partial(work_here, loaded.crew, concurrency, budget, options)
            choices = Choices(defaults, fresh=fresh, keep_outputs=keep_outputs)
            return run_batch(loaded, rows, out, each, stdout if as_json else None, quiet, shell, choices)
        options = _options(loaded.crew, budget, keep_outputs, repeat_calls)
        start = partial(loaded.crew.kickoff, given, input_files(attached, encoding), run_id=run_id, **options)
        return attend(loaded, start, stdout, resumer_for(shell, loaded, run_id and model), as_json=as_json, quiet=quiet)


def resume(
    run: RunId,
    *,
    answers: Annotated[
        Pairs, Parameter(name="--answer", metavar="QUESTION=ANSWER", help="yes, no, or your own words.")
    ] = None,
    model: Model = None,
    target: Target = None,
    keep_outputs: KeepOutputs = False,
    repeat_calls: RepeatCalls = False,
    budget_tokens: BudgetTokens = None,
    budget_requests: BudgetRequests = None,
    budget_usd: BudgetUsd = None,
    store: StoreAt = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> Exit:
    budget = budget_of(tokens=budget_tokens, requests=budget_requests, usd=budget_usd)
    shell, replies = Shell(store), parse_pairs(answers, "--answer")
    with reserved_stdout() as stdout, _load_again(run, target, model, store) as (loaded, tree):
        options = _options(loaded.crew, budget, keep_outputs, repeat_calls)
        start = partial(loaded.crew.kickoff, from_checkpoint=run, answers=_answers(replies, tree), **options)
        resumer = resumer_for(shell, loaded, model, moved=bool(target))
        return attend(loaded, start, stdout, resumer, as_json=as_json, quiet=quiet)


def replay(
    run: RunId,
    *,
    task: Annotated[str, Parameter(name="--from", help="The first task to run again.")],
    inputs: Inputs = None,
    model: Model = None,
    target: Target = None,
    keep_outputs: KeepOutputs = False,
    repeat_calls: RepeatCalls = False,
    budget_tokens: BudgetTokens = None,
    budget_requests: BudgetRequests = None,
    budget_usd: BudgetUsd = None,
    store: StoreAt = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> Exit:
    budget = budget_of(tokens=budget_tokens, requests=budget_requests, usd=budget_usd)
    shell, typed = Shell(store), parse_pairs(inputs)
    with reserved_stdout() as stdout, _load_again(run, target, model, store) as (loaded, tree):
        if not isinstance(loaded.crew, Crew):
            raise InputError(
                f"Run {run!r} is a flow's, and only a crew can be replayed from a task. "
                "`crewrt resume` continues it, and `crewrt run` starts a new one."
            )
        recorded = tree[places.RUN].inputs or {}
        given = merge_inputs(loaded.crew, {**loaded.inputs, **recorded}, typed, whole=False)
        changed = {name: value for name, value in given.items() if name not in recorded or value != recorded[name]}
        options = _options(loaded.crew, budget, keep_outputs, repeat_calls)
        start = partial(loaded.crew.replay, task, changed or None, run_id=run, **options)
        return attend(loaded, start, stdout, resumer_for(shell, loaded), as_json=as_json, quiet=quiet)


def _answers(replies: dict[str, str], tree: Tree) -> dict[str, str | Answer]:
    """A blank is an answer only where any words will do."""
    take_any = {asked.id for asked in tree.questions().values() if asked.subject == "text"}
    blanks = {name: Answer(False) for name, text in replies.items() if name in take_any and not text.strip()}
    return {**replies, **blanks}


def budget_of(**limits: float | None) -> Budget | None:
    given = {unit: limit for unit, limit in limits.items() if limit is not None}
    for unit, limit in given.items():
        if not 0 < limit < math.inf:
            raise InputError(f"--budget-{unit} must be a number above 0, not {limit}.")
    return Budget.model_validate(given) if given else None


def _options(crew: Runnable, budget: Budget | None, keep_outputs: bool, repeat_calls: bool) -> SharedOptions:
    """For a kickoff. The limits that were typed are laid over the crew's own."""
    if budget and crew.budget:
        budget = crew.budget.model_copy(update=budget.model_dump(exclude_none=True))
    return {"budget": budget, "keep_outputs": keep_outputs, "repeat_calls": repeat_calls}


@contextmanager
def _load_again(
    run_id: str, target: str | None, model: str | None, setting: str | None
) -> Iterator[tuple[Loaded, Tree]]:
    """The crew of a recorded run, in the run's own working folder and with its model, and the run's record."""
    named = load_target(target, model, setting) if target else None
    store = _store_of(run_id, named, setting)
    tree = read(asyncio.run(store.read(run_id))[1])
    launch = (tree[places.RUN].metadata or {}).get(LAUNCH, {})
    if not (named or launch):
        raise InputError(f"Run {run_id!r} was not started by `crewrt run`. Name its crew with --target.")
    # Output files, memory and tools' paths are relative to it.
    folder = launch.get("folder", ".")
    if os.path.isdir(folder):
        os.chdir(folder)
    else:
        say(f"Note: the run's working folder, {folder}, is gone. Relative paths now start from this one.")
    if not named and not os.path.exists(file_of(launch["target"])):
        raise InputError(f"The crew of run {run_id!r} is no longer at {launch['target']}. Name it with --target.")
    model = launch.get("model") if model is None else model
    loaded = adapt(named or load_target(launch["target"], model), model, store)
    with launched(file_of(loaded.target), os.getcwd()):
        yield loaded, tree


def _store_of(run_id: str, named: Loaded | None, setting: str | None) -> Store:
    """That of the crew which --target names, if it has the run. Otherwise the one that `crewrt show` would read."""
    if named and named.crew.store_setting():
        return named.crew.run_store
    if named:
        with launched(file_of(named.target), os.getcwd()), suppress(RunNotFoundError):
            asyncio.run(named.crew.run_store.read(run_id))
            return named.crew.run_store
    return find_store_of(run_id, setting)
