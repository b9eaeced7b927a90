"""One run of a Flow's instance: its state from the inputs, a saved state or the record, and then its methods."""

import time
from typing import Any

import anyio
from pydantic import BaseModel

from crewrt.concurrency import call
from crewrt.errors import InputError, RunPaused
from crewrt.flow.classes import persistence
from crewrt.flow.classes.authorship import Authorship, with_changes
from crewrt.flow.classes.instance import classes_of, clone, core_of, snapshots_of, take
from crewrt.flow.classes.method_call import PAYLOAD, MethodCall
from crewrt.flow.classes.persistence import SQLiteFlowPersistence, pending_store, persistences_of, store_of
from crewrt.flow.classes.scheduler import Scheduler
from crewrt.flow.classes.snapshot import is_attribute, part_name
from crewrt.flow.classes.state import take_inputs
from crewrt.journal import places
from crewrt.journal.entries import FlowStart, Json, State, StepRun
from crewrt.journal.keys import call_key
from crewrt.journal.reader import Tree
from crewrt.journal.results import Results
from crewrt.journal.values import decode, encode_whole, lost_parts
from crewrt.run.run import Run
from crewrt.store import is_postgres


class ClassBody:
    """With `as_template`, the run works on a copy of the instance, as the rows of a batch and a worker's runs do."""

    scheduler: Scheduler | None = None

    def __init__(self, flow: Any, *, as_template: bool, forked_from: str | None) -> None:
        self.flow, self.as_template, self.forked_from = flow, as_template, forked_from
        self._saving = anyio.Lock(fast_acquire=True)
        self._authorship: Authorship | None = None

    @property
    def state(self) -> Any:
        return self.flow.state

    def begin(self, run: Run) -> None:
        self.flow = clone(self.flow) if self.as_template else take(self.flow)
        self.core, self.snapshots = core_of(self.flow), snapshots_of(self.flow)
        self.core.charges, self.core.outputs = run.charges, []

    def child_key(self, inputs: Json) -> str:
        """With what it was built with, less whatever its model makes anew for each instance."""
        parts, state = self.snapshots.take(), self.core.state
        made = ["id"]
        if isinstance(state, BaseModel):
            fields = type(state).model_fields.items()
            made += [name for name, field in fields if field.default_factory and name not in state.model_fields_set]
        for name in made:
            parts.pop(part_name(name), None)
        return call_key("", {"inputs": inputs, "state": parts}, f"the flow {type(self.flow).__name__!r}")

    def recorded_inputs(self, start: FlowStart, plain: Json) -> Json:
        """The first state has them exactly, unless they could not be recorded there."""
        first = start.first_state or {}
        return {
            name: value
            for name, value in plain.items()
            if name == PAYLOAD or any(lost_parts(first.get(part_name(name))))
        }

    async def prepare(self, run: Run, inputs: Json, recorded: FlowStart | None) -> FlowStart:
        self.scheduler, self.payload = Scheduler(run, self.flow), inputs.get(PAYLOAD)
        owner, undo, self.core.undo = f"the flow {run.name!r}", self.core.undo, {}
        if recorded is None:
            await self._load_saved(run, inputs)
            take_inputs(self.core.state, inputs, owner)
            self.committed = self.snapshots.take(attributes=False)
            return FlowStart(at=time.time(), first_state=dict(self.committed))
        self.snapshots.restore(undo)
        take_inputs(self.core.state, inputs, owner, whole=False)
        self.committed = dict(recorded.first_state or {})
        dropped: Json = {}
        for entry in _finished_methods(run.journal.tree):
            dropped |= with_changes(self.committed, entry.state_changes or {})
        self.snapshots.restore(dropped | self.committed)
        self.core.feedback = []
        self.scheduler.replay()
        return recorded

    async def work(self, run: Run) -> Any:
        assert self.scheduler is not None
        self._authorship = Authorship(self.snapshots, self.committed)
        for method in self.scheduler.done[-1:]:  # a crash may have come before its save
            await self._save(method)
        try:
            value = await self.scheduler.work(self._authorship, self.payload, self._save)
        except RunPaused:
            await self._save_pending(run)
            raise
        await self._save_pending(run)
        return value

    def result(self, run: Run, value: Any, *, is_recorded: bool) -> Any:
        if not is_recorded:
            return value
        return recorded_value(self.flow, run.journal.tree)

    def end(self, run: Run, error: BaseException | None) -> Any:
        if error and self._authorship:
            self.core.undo = self._authorship.undoing()
        self.core.before = None
        put_off = self._put_off()
        return put_off[1] if put_off and isinstance(error, RunPaused) and run.caller is None else None

    async def _load_saved(self, run: Run, inputs: Json) -> None:
        wanted, saved = self.forked_from or inputs.get("id"), None
        for place in persistences_of(self.flow) if wanted is not None else ():
            if _is_own(place):
                data = await persistence.load(store_of(place, run.store), "state", wanted, run.scope)
                recorded = {name: part for name, part in (data or {}).items() if not any(lost_parts(part))}
                saved = data and self.snapshots.decoded(recorded)
            else:
                saved = await call(place.load_state, wanted)
            if saved:
                break
        self.core.was_restored = bool(saved)
        if self.forked_from and not saved:
            raise InputError(f"No state has been saved under the id {self.forked_from!r}, in this memory_scope.")
        kept = {name: value for name, value in (saved or {}).items() if name != "id"}
        take_inputs(self.core.state, kept, f"the flow {run.name!r}, as it was saved,", whole=False)

    async def _save(self, method: MethodCall) -> None:
        run = method.run
        for place in persistences_of(self.flow, method.wiring):
            await run.flush()
            async with self._saving:
                if _is_own(place):
                    data = {name: part for name, part in self.committed.items() if not is_attribute(name)}
                    await persistence.save(store_of(place, run.store), "state", self.flow.flow_id, run.scope, data)
                else:
                    await call(place.save_state, self.flow.flow_id, method.name, self.flow.state)

    def _put_off(self) -> Any:
        reviews = (method.review for method in (self.scheduler.unfinished if self.scheduler else ()))
        return next((review.pending for review in reviews if review and review.pending), None)

    async def _save_pending(self, run: Run) -> None:
        """So that `from_pending` finds this run by the state's id, for as long as it waits for feedback."""
        store, flow_id = pending_store(self.flow, run.store), self.flow.flow_id
        if put_off := self._put_off():
            question_id, pending = put_off
            location = None if is_postgres(run.store.location) else run.store.location  # a URL lacks its password
            self.core.pending = {"run_id": run.id, "store": location, "question": question_id}
            self.core.pending["context"] = encode_whole(pending.context)
            await persistence.save(store, "pending", flow_id, run.scope, self.core.pending)
        elif run.resumed and self.core.feedback:
            saved = await persistence.load(store, "pending", flow_id, run.scope)
            if saved and saved["run_id"] == run.id:
                await persistence.save(store, "pending", flow_id, run.scope, None)


def recorded_value(flow: Any, tree: Tree) -> Any:
    return decode(Results(tree).at(places.FLOW), classes_of(flow), f"The result of {type(flow).__name__}")


def recorded_state(flow: Any, tree: Tree) -> Any:
    """Without the parts that could not be recorded, which stay as the instance has them."""
    parts, dropped = dict(tree[places.FLOW_START].first_state or {}), Json()
    for entry in _finished_methods(tree):
        dropped |= with_changes(parts, entry.state_changes or {})
    other = clone(flow)
    snapshots_of(other).restore({name: part for name, part in (dropped | parts).items() if not any(lost_parts(part))})
    return other.state


def _is_own(place: object) -> bool:
    return place is None or type(place).save_state is SQLiteFlowPersistence.save_state  # type: ignore[attr-defined]


def _finished_methods(tree: Tree) -> list[StepRun]:
    methods = [entry for _, entry in tree.find(StepRun) if entry.role == "method" and entry.state is State.DONE]
    return sorted(methods, key=lambda entry: entry.sequence)
