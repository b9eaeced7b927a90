"""The commands for runs that workers do: worker, submit, follow, cancel and answer."""

import os
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from cyclopts import Parameter

from crewrt.cli.attending import write_result
from crewrt.cli.batch import Work, rows_for, run_batch
from crewrt.cli.batch_plan import Choices
from crewrt.cli.exits import Exit, describe, report
from crewrt.cli.options import (
    AsJson,
    BudgetRequests,
    BudgetUsd,
    Encoding,
    Fresh,
    Inputs,
    KeepOutputs,
    Model,
    Pairs,
    Quiet,
    StoreAt,
    find_store,
    input_files,
    parse_pairs,
)
from crewrt.cli.progress import Progress
from crewrt.cli.run import RunId, budget_of
from crewrt.cli.shell import Shell
from crewrt.cli.streams import reserved_stdout, say, write_json, write_text
from crewrt.cli.target import anchored, gather_inputs, inside_project, seen_from
from crewrt.cli.visited import find_store_of
from crewrt.concurrency import run_sync
from crewrt.errors import InputError, RunPaused
from crewrt.events import (
    BaseEvent,
    CrewKickoffCompletedEvent,
    CrewKickoffFailedEvent,
    CrewKickoffStartedEvent,
    FlowFailedEvent,
    TaskCompletedEvent,
)
from crewrt.figures import counted
from crewrt.outputs import Question
from crewrt.project.loading import load_agent
from crewrt.rows.reading import Row, as_sent
from crewrt.run.answers import Answer, verdict_of
from crewrt.store import Store

if TYPE_CHECKING:  # imported inside the commands, so that their --help needs no extra
    from crewrt.background.handles import RunHandle
    from crewrt.background.submitting import EachRunOptions, SubmitBatchOptions
    from crewrt.temporal import Remote

Target = Annotated[str, Parameter(help="A YAML file, a project's folder, file.py or module:name.")]
Queue = Annotated[str | None, Parameter(help="Temporal's task queue, in place of the one named after the target.")]


def worker(
    target: Target = ".",
    /,
    *,
    concurrency: Annotated[int, Parameter(help="How many runs to work on at once.")] = 100,
    grace: Annotated[float, Parameter(help="Seconds that calls in flight get when the worker is stopped.")] = 5,
    one_machine: Annotated[bool, Parameter(help="Allow a SQLite store: all workers are on this machine.")] = False,
    deps: Annotated[
        str | None, Parameter(metavar="MODULE:NAME", help="A function of the run that makes its deps.")
    ] = None,
    queue: Queue = None,
    model: Model = None,
    store: StoreAt = None,
) -> None:
    from crewrt.temporal import work

    options: dict[str, Any] = {"concurrency": concurrency, "grace": grace, "one_machine": one_machine, "queue": queue}
    if model:
        os.environ["MODEL"] = model  # before the project is imported, which may read it
    with ExitStack() as stack:
        served: Any
        if served := load_agent(target):
            served.llm, options["store"] = model or served.llm, find_store(store)
        else:
            served = stack.enter_context(inside_project(target, model, store)).crew
            options["store"] = served.run_store
        how = f"{counted(concurrency, 'run')} at a time, with {options['store'].location}"
        options["deps"] = deps_function(deps) if deps else None
        options["on_ready"] = lambda name: say(f"Working on the queue {name}, {how}.")
        with suppress(KeyboardInterrupt):  # Ctrl-C and SIGTERM are how a worker is meant to end
            run_sync(partial(work, served, **options))
    say("Stopped. Other workers will take up the unfinished runs.")


def submit(
    target: Target = ".",
    /,
    *,
    inputs: Inputs = None,
    files: Annotated[Pairs, Parameter(name="--file", metavar="NAME=PATH", help="A file for the agents.")] = None,
    encoding: Encoding = None,
    run_id: Annotated[str | None, Parameter(help="A name for the run. Submitting it again gives the same run.")] = None,
    wait: Annotated[bool, Parameter(help="Follow the run, and write its result.")] = False,
    batch: Annotated[
        Path | None, Parameter(help="A CSV, Excel or JSON Lines file with a run's inputs in each row.")
    ] = None,
    batch_id: Annotated[str | None, Parameter(help="Submitting a batch again does only what is missing.")] = None,
    out: Annotated[
        Path | None, Parameter(help="Wait for the batch, and write its results to this file, as `run` does.")
    ] = None,
    metadata: Annotated[Pairs, Parameter(help="Data of your own, to store with each run.")] = None,
    budget_tokens: Annotated[int | None, Parameter(help="The most tokens that each run may use.")] = None,
    budget_requests: BudgetRequests = None,
    budget_usd: BudgetUsd = None,
    fresh: Fresh = False,
    keep_outputs: KeepOutputs = False,
    queue: Queue = None,
    store: StoreAt = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> Exit:
    from crewrt.temporal import Remote

    typed, attached = parse_pairs(inputs), parse_pairs(files, "--file")
    if batch and (attached or run_id is not None):
        raise InputError("--file and --run-id are for one run. Leave them out of a batch.")
    if not batch and (out or batch_id):
        raise InputError("--out and --batch-id go with --batch. To save one run's result: --wait > result.txt")
    if (fresh and (batch_id or not out)) or (keep_outputs and not batch):
        raise InputError("--keep-outputs goes with --batch. --fresh goes with --out, and without --batch-id.")
    if batch and wait and not out:
        raise InputError("To wait for a batch, name a file for its results with --out.")
    budget = budget_of(tokens=budget_tokens, requests=budget_requests, usd=budget_usd)
    shell, attached = Shell(store), anchored(attached)
    batch, out = seen_from(target, batch), seen_from(target, out)
    with reserved_stdout() as stdout, inside_project(target, None, store) as loaded:
        remote = Remote(loaded.crew, queue=queue)
        if budget and loaded.crew.budget:
            budget = loaded.crew.budget.model_copy(update=budget.model_dump(exclude_none=True))
        each: EachRunOptions = {"budget": budget, "metadata": parse_pairs(metadata, "--metadata")}
        given = gather_inputs(loaded, typed, attached, whole=batch is None)
        if batch:
            rows, defaults = rows_for(loaded, given, typed, batch, out, encoding)
            rows = [Row(line, as_sent(values)) for line, values in rows]
            choices = Choices(defaults, batch_id, fresh, keep_outputs)
            if out:
                start = partial(_submit_and_wait, shell, remote, each, quiet)
                return run_batch(loaded, rows, out, start, stdout if as_json else None, quiet, shell, choices)
            options: SubmitBatchOptions = {**each, "batch_id": batch_id, "keep_outputs": keep_outputs}
            submitted = run_sync(partial(remote._submit_batch, [row.values for row in rows], options, defaults))
            ids = [run.run_id for run in submitted.runs]
            summary: dict[str, Any] = {"batch_id": submitted.batch_id, "run_ids": ids}
            note = f"Submitted. For the results, add to this command: --batch-id {submitted.batch_id} --out FILE"
        else:
            run = remote.submit(given, input_files(attached, encoding), run_id=run_id, **each)
            if wait:
                return _watch(shell, run, remote.store, stdout, as_json, quiet)
            ids, summary = [run.run_id], {"run_id": run.run_id}
            watch = shell.about("follow", run.run_id, remote.store.location)
            note = f"Submitted to the queue {remote.queue}. To watch it:\n  {watch}"
        if as_json:
            write_json(summary, stdout)
        else:
            write_text("\n".join(ids), stdout)
        if not quiet:
            say(note)
        return Exit.OK


def follow(run: RunId, *, store: StoreAt = None, as_json: AsJson = False, quiet: Quiet = False) -> Exit:
    with reserved_stdout() as stdout:
        return _watch(Shell(store), *_find(run, store), stdout, as_json, quiet)


def cancel(run: RunId, *, store: StoreAt = None) -> None:
    _find(run, store)[0].cancel()
    say(f"Run {run} will stop, unless it has ended. Its finished work is kept, and submitting it again continues it.")


def answer(
    run: RunId,
    *answers: Annotated[str, Parameter(help="QUESTION=ANSWER, where the answer is yes, no, or your own words.")],
    by: Annotated[str | None, Parameter(help="Who is answering, for the record.")] = None,
    store: StoreAt = None,
) -> None:
    shell, (found, where) = Shell(store), _find(run, store)
    if not answers:
        questions = found.questions()
        if questions:
            report(RunPaused(questions))
        asked = f"as {questions[0].id}=yes" if questions else f"but run {run!r} has no open question"
        raise InputError(f"Give an answer, {asked}.")
    typed = parse_pairs(answers, "An answer")
    flows = {question.id for question in found.questions() if question.message is not None}
    found.answer({question: _signed(words, by, question in flows) for question, words in typed.items()})
    say(f"Answered. To watch the run go on:\n  {shell.about('follow', run, where.location)}")


def _signed(words: str, by: str | None, is_flows: bool) -> Answer | str:
    """A flow gets the very words. To a task, a plain no is a refusal with no feedback."""
    if by is None or not words.strip():
        return words
    verdict = verdict_of(words.strip())
    if isinstance(verdict, str) or is_flows:
        return Answer(verdict is True, words, by=by)
    return Answer(verdict, by=by)


def deps_function(name: str) -> Any:
    """The target has been loaded, so a module beside it can be found."""
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"--deps takes a function as module:name, and {name!r} cannot be loaded: {error}") from None


def _find(run_id: str, setting: str | None) -> tuple["RunHandle[Any]", Store]:
    from crewrt.temporal import RemoteRun

    store = find_store_of(run_id, setting)
    return RemoteRun(run_id, store), store


def _ask(shell: Shell, run_id: str, store: Store, questions: list[Question]) -> None:
    report(RunPaused(questions))
    reply = shell.about("answer", run_id, store.location, f"{questions[0].id}=yes")
    say(f"The run is paused, and holds no worker. To go on, answer with:\n  {reply}")


def _watch(shell: Shell, run: "RunHandle[Any]", store: Store, out: TextIO, as_json: bool, quiet: bool) -> Exit:
    progress, crew = Progress(), SimpleNamespace(metadata={})

    async def until_the_end() -> BaseEvent:
        async for event in run.events():
            if isinstance(event, CrewKickoffStartedEvent) and not event.depth:
                progress.total = len(event.task_ids)
            if isinstance(event.exception, RunPaused):
                _ask(shell, run.run_id, store, event.exception.questions)
            elif not quiet:
                for line in _lines(progress, crew, event):
                    say(line)
        return event

    try:
        last = run_sync(until_the_end)
    except KeyboardInterrupt:
        say(f"The run goes on. To stop it:\n  {shell.about('cancel', run.run_id, store.location)}")
        raise
    if isinstance(last, CrewKickoffFailedEvent | FlowFailedEvent):
        if as_json:
            write_json({"status": last.status, "run_id": run.run_id, "error": describe(last.exception)}, out)
        return report(last.exception)
    write_result(last.output if isinstance(last, CrewKickoffCompletedEvent) else run.output(), out, as_json)
    return Exit.OK


def _lines(progress: Progress, crew: object, event: BaseEvent) -> list[str]:
    """A task has no duration here, since it may have been done long before this command."""
    if isinstance(event, TaskCompletedEvent):
        return [f"{progress.label(event)}: done, {counted(event.output.token_usage.total_tokens, 'token')}"]
    return [text for text, _ in progress.lines(crew, event)]


def _submit_and_wait(shell: Shell, remote: "Remote[Any]", options: "EachRunOptions", quiet: bool, work: Work) -> None:
    batch = run_sync(partial(remote._submit_rows, work.batch_id, work.rows, options))
    if not quiet:
        say(f"Waiting for {counted(len(work.rows), 'run')} on {remote.queue}. They go on if this stops.")
    batch.results(work.on_result, lambda index, asked: _ask(shell, batch.runs[index].run_id, remote.store, asked))
