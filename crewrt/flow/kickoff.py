"""A flow's kickoff from end to end, whether it is a function or a class."""

import time
from collections.abc import Awaitable
from functools import partial
from typing import Any, Protocol

from crewrt.definitions.latest import View
from crewrt.events import FlowCreatedEvent, FlowFailedEvent, FlowFinishedEvent, FlowStartedEvent
from crewrt.flow.output import FlowOutput, flow_output
from crewrt.hooks import InterceptionPoint
from crewrt.journal import places
from crewrt.journal.entries import FlowStart, Json, StepRun
from crewrt.journal.results import with_result
from crewrt.journal.values import encode_whole, readable
from crewrt.outputs import CrewOutput
from crewrt.run.ending import close, ending_of
from crewrt.run.finishing import Outcome, Stage, end_hooks, error_of, finish_with
from crewrt.run.hooks import hooked, intercept
from crewrt.run.listening import emit, emit_anyway, emit_failure
from crewrt.run.opening import settle_in
from crewrt.run.redacting import erase, removed
from crewrt.run.run import Run, Sink
from crewrt.run.starting import start
from crewrt.run.step import step
from crewrt.runtime.crew import turns
from crewrt.runtime.crew.arguments import Arguments, Inputs, erase_from_inputs, pass_input_hooks
from crewrt.runtime.crew.inputs import as_files, revive
from crewrt.runtime.crew.restore import open_run


class Body(Protocol):
    """A flow's own code, for one run."""

    @property
    def state(self) -> Any: ...

    def begin(self, run: Run) -> None:
        """The kickoff is starting, and `end` will follow."""

    def child_key(self, inputs: Json) -> str:
        """What tells this run from another of the same flow under one parent."""

    def recorded_inputs(self, start: FlowStart, plain: Json) -> Json:
        """The inputs of a run that is resumed without them. `plain` is their record as JSON."""

    async def prepare(self, run: Run, inputs: Json, recorded: FlowStart | None) -> FlowStart:
        """Check the inputs and take them up. Gives the entry that a new run starts with."""

    async def work(self, run: Run) -> Any:
        """Run the code, which finds whatever it has finished in the record."""

    def result(self, run: Run, value: Any, *, is_recorded: bool) -> Any:
        """What the caller gets, now that the run has its result."""

    def end(self, run: Run, error: BaseException | None) -> Any:
        """The kickoff is over. Gives what its caller is to get in place of the error, if anything."""


async def kickoff(run: Run, body: Body, view: View, arguments: Arguments, as_output: bool, sink: Sink | None) -> Any:
    run.sink = sink
    body.begin(run)
    try:
        output = await start(run, partial(_stages, run, body, view, arguments))
    except BaseException as error:
        instead = body.end(run, error)
        if instead is None or as_output:
            raise
        return instead
    body.end(run, None)
    assert isinstance(output, FlowOutput)
    return output if as_output else output.value


async def _stages(run: Run, body: Body, view: View, arguments: Arguments) -> CrewOutput:
    view.begin()
    outcome: Outcome
    try:
        inputs = await _restore(run, body, view, arguments)
        redacted = await _prepare(run, body, inputs)
        if run.conversation_id:
            await turns.recall_for_flow(run)
        value = await _result(run, body)
        if run.conversation_id:
            await turns.shorten_for_flow(run)
        outcome = flow_output(run.id, run.journal.tree, value, run.charges)
        if redacted and not run.finished:
            erase_from_inputs(run, redacted)
    except BaseException as error:
        outcome = error
    stages: list[Stage] = [partial(_end_hooks, run), partial(_close, run, view)]
    if run.conversation_id:
        stages = turns.ending_turn(run, stages)
    return await finish_with(run, outcome, stages, partial(_announce, run, body))


async def _restore(run: Run, body: Body, view: View, arguments: Arguments) -> Json:
    """Open the run, and give its inputs. Files are among them, by their names."""
    settle_in(run, run.source.identity)
    given, files = arguments.inputs, as_files(arguments.input_files)
    await open_run(run, view, arguments, {}, lambda _: (body.child_key(_together(given, files)), ""))
    tree = run.journal.tree
    if run.resumed and files is None:
        files = revive(tree[places.RUN].files, tree)
    if given is None and (recorded := tree.get(places.FLOW_START)):
        return body.recorded_inputs(recorded, _together(arguments.inputs, files))
    return _together(arguments.inputs, files)


def _together(inputs: Inputs, files: Inputs) -> Json:
    return {**(inputs or {}), **(files or {})}


async def _prepare(run: Run, body: Body, given: Json) -> Json:
    """Gives the inputs that hooks have taken something out of."""
    inputs, redacted = await pass_input_hooks(run, given)
    recorded = run.journal.tree.get(places.FLOW_START)
    entry = await body.prepare(run, inputs, recorded)
    if recorded is None:
        run.journal.put(places.FLOW_START, entry)
    run.begun = True
    if run.source.verbose:
        from crewrt.runtime.crew.progress import attach_progress

        await attach_progress(run)
    if recorded is None:
        await emit(run, FlowCreatedEvent, flow_name=run.name)
    await emit(run, FlowStartedEvent, flow_name=run.name, inputs=inputs, resumed=recorded is not None)
    return redacted


async def _result(run: Run, body: Body) -> Any:
    value = None

    async def work() -> StepRun:
        nonlocal value
        value = await body.work(run)
        if hooked(run, InterceptionPoint.OUTPUT):
            value = await _pass_output_hooks(run, value)
        entry = StepRun(name=run.name, role="flow", start=run.journal.tree[places.FLOW_START].at, end=time.time())
        return with_result(entry, encode_whole(value))

    # One that never completed has its body run again, which may since have been mended to give another result.
    _, is_recorded = await step(run, places.FLOW, work, is_current=lambda _: run.finished)
    return body.result(run, value, is_recorded=is_recorded)


async def _pass_output_hooks(run: Run, value: Any) -> Any:
    before = str(readable(encode_whole(value)))
    value = await intercept(run, InterceptionPoint.OUTPUT, value)
    after = str(readable(encode_whole(value)))
    if fragments := removed(before, after):
        erase(run, places.FLOW, fragments, kept=after)
    return value


def _end_hooks(run: Run, outcome: Outcome) -> Awaitable[None]:
    return end_hooks(run, outcome.value if isinstance(outcome, FlowOutput) else None, error_of(outcome))


async def _close(run: Run, view: View, outcome: Outcome) -> None:
    try:
        await close(run, error_of(outcome))
    finally:
        view.end()


async def _announce(run: Run, body: Body, outcome: Outcome) -> None:
    if isinstance(outcome, FlowOutput):
        fields = {"result": outcome.value, "state": body.state, "total_tokens": outcome.token_usage.total_tokens}
        await emit_anyway(run, FlowFinishedEvent, flow_name=run.name, **fields)
    elif isinstance(outcome, BaseException):
        await emit_failure(run, FlowFailedEvent, outcome, flow_name=run.name, status=ending_of(outcome))
