"""One call of a flow's method, and then any request for feedback on its result. Each is a step."""

import inspect
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Any

from crewrt.concurrency import call
from crewrt.events import MethodExecutionFailedEvent, MethodExecutionFinishedEvent, MethodExecutionStartedEvent
from crewrt.flow.calling import call_to_end, flow_call
from crewrt.flow.classes.authorship import Authorship
from crewrt.flow.classes.feedback import HumanFeedbackResult, PendingFeedbackContext, Review
from crewrt.flow.classes.firing import Invocation
from crewrt.flow.classes.instance import annotations_of, core_of, method_state
from crewrt.flow.classes.state import on_access
from crewrt.flow.classes.wiring import label_of
from crewrt.flow.step_call import failed
from crewrt.flow.step_ledger import StepLedger
from crewrt.isolation import current_isolation
from crewrt.journal import places
from crewrt.journal.classes import Classes
from crewrt.journal.entries import State, StepRun
from crewrt.journal.places import Place
from crewrt.journal.values import decode, encode_whole
from crewrt.journal.wording import state_lines
from crewrt.run.listening import emit, emit_failure, listeners_for
from crewrt.run.run import Run, UserCall
from crewrt.run.step import note_effect, step
from crewrt.run.user_code import within
from crewrt.text import as_text

PAYLOAD = "crewai_trigger_payload"
_UNREAD: Any = object()


class MethodCall:
    review: Review | None = None

    def __init__(self, run: Run, flow: Any, classes: Classes, invocation: Invocation, source: "MethodCall | None"):
        self.run, self.flow, self.classes, self.invocation, self.source = run, flow, classes, invocation, source
        self.name, self.wiring = invocation.name, core_of(flow).blueprint.methods[invocation.name]
        self.place = places.method(self.name, invocation.number)
        self.last_place = places.feedback(self.name, invocation.number) if self.wiring.feedback else self.place
        self._returned = self._feedback = _UNREAD

    @property
    def finished(self) -> StepRun | None:
        entry = self.run.journal.tree.get(self.last_place)
        return entry if entry and entry.state is State.DONE else None

    @property
    def runs_in_thread(self) -> bool:
        return not inspect.iscoroutinefunction(getattr(self.flow, self.name))

    def returned(self) -> Any:
        """The very object that the method returned; or if that was before this kickoff, one like it."""
        if self._returned is _UNREAD:
            data = self.run.state_of(StepLedger).results.at(self.place)
            self._returned = decode(data, self.classes, f"The result of {self.name}")
        return self._returned

    def result(self) -> Any:
        """What its listeners are given."""
        entry, settings = self.finished, self.wiring.feedback
        if not (entry and settings):
            return self.returned()
        if self._feedback is _UNREAD:
            given = (entry.text or "", entry.label, datetime.fromtimestamp(entry.end or 0), self.name)
            self._feedback = HumanFeedbackResult(self.returned(), *given, dict(settings.metadata))
        return self._feedback

    async def make(self, authorship: Authorship, payload: object, *, has_company: bool) -> None:
        """Returns as soon as the last entry is put, so that methods are recorded in the order of their finishing."""
        core = core_of(self.flow)
        method_state.set((core, core.state))
        if has_company:
            on_access.set(partial(authorship.touch, self))
        try:
            await step(self.run, self.place, partial(self._call, authorship, payload, has_company))
            if self.wiring.feedback:
                await step(self.run, self.last_place, self._ask)
        except BaseException as error:
            await emit_failure(self.run, MethodExecutionFailedEvent, error, **self._about())
            raise
        finally:
            on_access.set(None)
        self.source = None

    async def announce(self, *, restored: bool) -> None:
        if listeners_for(self.run, MethodExecutionFinishedEvent):
            fields = {"result": self.result(), "restored": restored, "state": self.flow.state}
            tree = self.run.journal.tree
            fields |= {"label": tree[self.last_place].label, "changes": state_lines(tree[self.place].state_changes)}
            await emit(self.run, MethodExecutionFinishedEvent, **fields, **self._about())

    def _about(self) -> dict[str, Any]:
        return {"flow_name": self.run.name, "method_name": self.name, "call_id": self.run.call_id(self.place)}

    async def _call(self, authorship: Authorship, payload: object, has_company: bool) -> StepRun:
        arguments, keywords = self._arguments(payload)
        params = {f"_{index}": value for index, value in enumerate(arguments)} | keywords
        await emit(self.run, MethodExecutionStartedEvent, params=params, state=self.flow.state, **self._about())
        own = flow_call(self.run, self.place, self.classes)
        if has_company and own.course:
            own.course.on_wait = partial(authorship.on_wait, self)
        entry = StepRun(name=self.name, role="method", start=time.time())
        isolation = current_isolation()
        method = isolation.method(self.flow, self.name) if isolation else getattr(self.flow, self.name)
        value = await self._recorded(own, entry, partial(call, method, *arguments, **keywords))
        self._returned = value
        self.run.state_of(StepLedger).results.fill(self.place, entry, encode_whole(value))
        if self.wiring.routes and value is not None:
            entry.label = as_text(label_of(value))
        if changes := authorship.commit(self):
            entry.state_changes = changes
        note_effect(self.run)
        return entry

    def _arguments(self, payload: object) -> tuple[list[Any], dict[str, Any]]:
        parameters = list(annotations_of(self.flow, self.name).signature.parameters.values())[1:]
        if self.source is None:
            takes_it = payload is not None and any(each.name == PAYLOAD for each in parameters)
            return [], {PAYLOAD: payload} if takes_it else {}
        if not parameters or parameters[0].kind in (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.VAR_KEYWORD):
            return [], {}
        routed = self.source.finished if not self.source.wiring.feedback else None
        return [self.source.result() if routed is None or routed.label is None else routed.label], {}

    async def _ask(self) -> StepRun:
        settings, kind = self.wiring.feedback, type(self.flow)
        assert settings is not None
        about = (self.flow.flow_id, f"{kind.__module__}.{kind.__qualname__}", self.name, self.returned())
        given = (settings.message, list(settings.emit) or None, settings.default_outcome, dict(settings.metadata))
        self.review = Review(self.flow, settings, PendingFeedbackContext(*about, *given))
        own = flow_call(self.run, self.last_place, self.classes)
        entry = StepRun(name=self.name, role="feedback", start=time.time())
        entry.text, entry.label = await self._recorded(own, entry, partial(self.review.outcome, own))
        return entry

    async def _recorded(self, own: UserCall, entry: StepRun, work: Callable[[], Awaitable[Any]]) -> Any:
        place = Place[StepRun](own.place)
        entry.state = State.STARTED
        self.run.journal.put(place, entry)
        try:
            value = await within(own, partial(call_to_end, own, work))
        except Exception as error:
            self.run.journal.put(place, failed(entry, error))
            raise
        entry.state, entry.end = State.DONE, time.time()
        return value
