"""A flow's result and events, read from its part of a journal."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from crewrt import events
from crewrt.background.failures import revive
from crewrt.background.recorded import Happening, Recorded, Told
from crewrt.errors import CrewError, RecordingError
from crewrt.flow.definition import FlowDefinition
from crewrt.flow.output import FlowOutput, flow_output
from crewrt.journal import places
from crewrt.journal.classes import Classes
from crewrt.journal.entries import Child, Entry, FlowStart, ModelReply, StepRun
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree
from crewrt.journal.results import Results
from crewrt.journal.values import decode, readable
from crewrt.journal.wording import state_lines
from crewrt.outputs import CrewOutput


class RecordedFlow(Recorded):
    """With the `flow`, values have its classes. Without, they have loaded classes of their names, or are plain data."""

    def __init__(self, run_id: str, tree: Tree, name: str, flow: FlowDefinition | None) -> None:
        super().__init__(run_id, tree, name)
        self.flow, self._results = flow, Results(tree)
        self._classes = flow.classes if flow else Classes()

    def result(self) -> FlowOutput:
        value = self.flow.recorded_value(self.tree) if self.flow else self._value(places.FLOW)
        return flow_output(self.run_id, self.tree, value, [charge for _, charge in self.tree.charges()])

    def completion(self, output: CrewOutput) -> Told:
        assert isinstance(output, FlowOutput)
        state = self.flow.recorded_state(self.tree) if self.flow else None
        fields = {"result": output.value, "state": state, "total_tokens": output.token_usage.total_tokens}
        return events.FlowFinishedEvent, {"flow_name": self.name, **fields}

    def failure(self, error: CrewError, status: str) -> Told:
        fields = {"flow_name": self.name, "status": status, "error": str(error), "exception": error}
        return events.FlowFailedEvent, fields

    def happenings(self, place: Place[Entry], entry: Entry, settled: bool) -> Iterator[Happening]:
        if isinstance(entry, FlowStart):
            yield entry.at, events.FlowCreatedEvent, {"flow_name": self.name}
            fields = {"flow_name": self.name, "inputs": self.inputs() or {}, "resumed": False}
            yield entry.at, events.FlowStartedEvent, fields
        else:
            yield from super().happenings(place, entry, settled)

    def step_happenings(self, place: Place[StepRun], entry: StepRun, settled: bool) -> Iterator[Happening]:
        """A step's arguments are not recorded, so its `params` are empty."""
        if entry.role not in ("step", "method"):
            return
        about = {"flow_name": self.name, "method_name": entry.name}
        began = min(entry.start, self._first_work.get(place, entry.start))
        yield began, events.MethodExecutionStartedEvent, {**about, "params": {}}
        if entry.end and settled:
            fields = {"result": self._value(place), "restored": False, "tries": entry.tries, "label": entry.label}
            fields["changes"] = state_lines(entry.state_changes)
            yield entry.end, events.MethodExecutionFinishedEvent, about | fields
        elif entry.end and entry.error_type not in (None, "RunPaused"):
            error = revive(self.run_id, str(entry.error_type), entry.error, {})
            yield entry.end, events.MethodExecutionFailedEvent, {**about, "error": entry.error, "exception": error}

    def _value(self, place: Place[StepRun]) -> Any:
        data = self._results.at(place)
        try:
            return decode(data, self._classes, "The result")
        except RecordingError:
            return readable(data)

    @cached_property
    def _first_work(self) -> dict[str, float]:
        """When the first thing beneath each place began, since a step's own start moves when it is resumed."""
        first: dict[str, float] = {}
        for place, entry in self.tree.entries.items():
            if isinstance(entry, Child | StepRun | ModelReply):
                began = entry.at if isinstance(entry, Child) else entry.start
                while place := place.rpartition("/")[0]:
                    first[place] = min(began, first.get(place, began))
        return first
