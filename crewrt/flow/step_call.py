"""One call of a step: found in the record, or else made and recorded."""

import inspect
import time
from collections.abc import Callable
from contextlib import nullcontext
from copy import copy
from functools import partial
from typing import Any

import anyio

from crewrt.concurrency import call
from crewrt.concurrency.joining import Owned
from crewrt.errors import CrewError, Halt, RunPaused, StepRefusedError, StepTimeoutError, describe
from crewrt.events import MethodExecutionFailedEvent, MethodExecutionFinishedEvent, MethodExecutionStartedEvent
from crewrt.flow.annotations import Annotations
from crewrt.flow.calling import call_to_end, flow_call
from crewrt.flow.step_ledger import StepLedger
from crewrt.isolation import current_isolation
from crewrt.journal import places
from crewrt.journal.entries import State, StepRun
from crewrt.journal.keys import call_key
from crewrt.journal.places import Place, digest
from crewrt.journal.results import with_result
from crewrt.journal.values import encode_whole, readable
from crewrt.llm.direct import direct_sender
from crewrt.outputs import Question
from crewrt.run import questions
from crewrt.run.acting import act
from crewrt.run.attending import attend, go_on, repeat_error
from crewrt.run.clock import time_limit
from crewrt.run.ending import is_stop
from crewrt.run.listening import emit, emit_failure, listeners_for
from crewrt.run.run import UserCall, calling, new_id
from crewrt.run.step import begin, step
from crewrt.text import as_text
from crewrt.tools.context import current_key

FIRST_WAIT, LONGEST_WAIT = 0.1, 30.0
_MAX_ERROR = 1000


class Step:
    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        idempotent: bool = False,
        retries: int = 0,
        timeout: float | None = None,
    ) -> None:
        self.function, self.idempotent, self.retries, self.timeout = function, idempotent, retries, timeout
        self.name = as_text(name or name_of(function))
        self.label = f"The step {self.name!r}"
        self.annotations = Annotations(function, f"the step {self.name!r}")
        self.source = getattr(inspect.unwrap(function), "__code__", None)


def name_of(function: object) -> str:
    """Without its module, or any function that it is defined in, so that it can be moved."""
    inner = getattr(function, "func", function)
    return str(getattr(inner, "__qualname__", type(inner).__qualname__)).rpartition("<locals>.")[2]


def failed(entry: StepRun, error: Exception) -> StepRun:
    entry.state, entry.end = State.WAITING, time.time()
    entry.error_type, entry.error = type(error).__name__, as_text(describe(error))[:_MAX_ERROR]
    return entry


class StepCall:
    place: Place[StepRun]

    def __init__(self, definition: Step, parent: UserCall, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.step, self.parent, self.run = definition, parent, parent.run
        isolation = current_isolation()
        function = isolation.step(definition, [*args, *kwargs.values()]) if isolation else definition.function
        self.work = partial(call, function, *args, **kwargs)
        self.arguments = definition.annotations.bind(args, kwargs)

    async def result(self) -> Any:
        parent, run, course = self.parent, self.run, self.parent.course
        go_on(parent)
        ledger = run.state_of(StepLedger)
        try:
            key = call_key(self.step.name, self.arguments, self.step.annotations.owner)
            self.place = ledger.next_place(parent, self.step.name, self.step.source, key)
            await repeat_error(parent, self.place)
            entry = run.journal.tree.get(self.place)
            if entry is None or entry.state is not State.DONE:
                await anyio.lowlevel.checkpoint_if_cancelled()
                task = Owned(partial(self._do, ledger))
                return await attend(parent, task, lambda: self.place, is_unsafe=not self.step.idempotent)
            if course:
                await course.wait_for_turn(self.place)
            return await self._announced_value(ledger, restored=True)
        except CrewError as error:
            self._pass_on(error)
            raise

    @property
    def _has_company(self) -> bool:
        return len(self.parent.working) > 1

    def _pass_on(self, error: CrewError) -> None:
        """See that a stop is not lost, though the caller catch it. In a flow, `attend` does that for a pause."""
        is_held = isinstance(error, RunPaused) and self.parent.course is not None
        if is_stop(error, self.run) and not is_held and error not in self.parent.stops.values():
            self.parent.stops[new_id()] = error

    async def _do(self, ledger: StepLedger) -> Any:
        calling.set(None)  # what a listener or a handler starts is no child of the flow
        direct_sender.set(None)
        try:
            if self.parent.course and self.place in self.run.journal.tree:  # it may be about to lose its race again
                await self.parent.course.wait_for_turn(self.place)
            if not await ledger.stand_in(self.parent, self.place, self.step.name):
                await step(self.run, self.place, partial(self._make, ledger))
            if self._has_company:  # so that those which end together share a write
                await anyio.lowlevel.cancel_shielded_checkpoint()
            await self.run.flush()
            return await self._announced_value(ledger, restored=False)
        except CrewError as error:
            self._pass_on(error)
            raise

    async def _announced_value(self, ledger: StepLedger, *, restored: bool) -> Any:
        value = self.step.annotations.rebuild(ledger.results.at(self.place))
        if listeners_for(self.run, MethodExecutionFinishedEvent):
            fields = {"result": value, "restored": restored, "tries": self.run.journal.tree[self.place].tries}
            await emit(self.run, MethodExecutionFinishedEvent, **fields, **self._about())
        return value

    def _about(self) -> dict[str, Any]:
        return {"flow_name": self.run.name, "method_name": self.step.name, "call_id": self.run.call_id(self.place)}

    async def _make(self, ledger: StepLedger) -> StepRun:
        run, earlier = self.run, self.run.journal.tree.get(self.place)
        was_cut_off = earlier is not None and earlier.state is State.STARTED and not self.step.idempotent
        if earlier and was_cut_off and not await self._may_repeat(earlier):
            earlier.state, earlier.end = State.DONE, time.time()
            return earlier
        entry = StepRun(name=self.step.name, start=time.time(), idempotent=self.step.idempotent)
        entry.state = State.WAITING
        try:
            if listeners_for(run, MethodExecutionStartedEvent):
                await emit(run, MethodExecutionStartedEvent, params=dict(self.arguments), **self._about())
            value = await self._try_until_done(entry)
        except BaseException as error:
            await emit_failure(run, MethodExecutionFailedEvent, error, **self._about())
            raise
        entry.state, entry.end = State.DONE, time.time()
        ledger.results.fill(self.place, entry, self._encoded(value))
        return entry

    def _encoded(self, value: Any) -> Any:
        return None if self.step.annotations.returns_nothing else encode_whole(value)

    async def _may_repeat(self, entry: StepRun) -> bool:
        """Ask about a call that was cut off. False if it is to count as made, which takes a step with no result."""
        run, name = self.run, self.step.name
        question_id = digest(run.own_id, self.place, entry.start, entry.tries, entry.refusals, size=6)
        arguments = {key: readable(encode_whole(value)) for key, value in self.arguments.items()}
        question = Question(question_id, "repeat", run.id, name, run.name, None, name, arguments)
        answer = await questions.ask(run, self.place, question)
        if answer.approved or self.step.annotations.returns_nothing:
            return answer.approved
        entry.refusals += 1
        run.journal.put(self.place, entry)
        raise StepRefusedError(
            f"{self.step.label} was interrupted, and a person refused to have it repeated, so it has no result. "
            f"Catch this error in the flow, or resume the run to be asked again. {answer.text}".rstrip()
        )

    async def _try_until_done(self, entry: StepRun) -> Any:
        wait = FIRST_WAIT
        while True:
            try:
                return await self._try(entry)
            except Exception as error:
                is_unknown = entry.state is State.STARTED and not self.step.idempotent
                if entry.tries > self.step.retries or is_unknown or isinstance(error, Halt) or is_stop(error, self.run):
                    raise
            await self.run.flush()
            await anyio.sleep(wait)
            entry.tries, wait = entry.tries + 1, min(wait * 2, LONGEST_WAIT)
            entry.state, entry.end, entry.error_type, entry.error = State.WAITING, None, None, ""

    async def _try(self, entry: StepRun) -> Any:
        run, seconds, is_safe = self.run, self.step.timeout, self.step.idempotent
        own = flow_call(run, self.place, self.step.annotations.classes, self.parent)
        if not is_safe:
            await begin(run, self.place, entry, safe_to_repeat=False, has_company=self._has_company)
        current_key.set(digest(run.own_id, run.journal.tree[places.kickoff(0)].start, self.place, size=16))
        try:
            with time_limit(seconds) if seconds else nullcontext():
                work, late = partial(self._start, own, entry), partial(self._late, entry)
                return await act(own, work, late, safe_to_repeat=is_safe)
        except Exception as error:
            run.journal.put(self.place, failed(entry, error))
            raise
        raise StepTimeoutError(f"{self.step.label} passed its timeout of {seconds:g} s. Raise that and resume the run.")

    def _start(self, own: UserCall, entry: StepRun) -> Any:
        if entry.state is not State.STARTED:  # it is safe to repeat, so this can go with the next write
            entry.state = State.STARTED
            self.run.journal.put(self.place, entry)
        return call_to_end(own, self.work, is_step=True)

    def _late(self, entry: StepRun, value: Any, error: Exception | None) -> StepRun:
        late = copy(entry)
        if error:
            return failed(late, error)
        late.state, late.end = State.DONE, time.time()
        return with_result(late, self._encoded(value))
