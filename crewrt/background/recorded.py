"""What the records of crews and of flows have in common. None of the user's code runs to read one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from crewrt import events
from crewrt.background.failures import recorded_error
from crewrt.errors import CrewError
from crewrt.hooks import InterceptionPoint
from crewrt.journal import places
from crewrt.journal.entries import Entry, Kickoff, ModelReply, State
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree
from crewrt.outputs import CrewOutput
from crewrt.report.hooked import WITHHELD, hooked_points, inputs_as_left
from crewrt.run.model_call import completion_fields

Told = tuple[type[events.BaseEvent], dict[str, Any]]
"""An event, and its own fields."""
Happening = tuple[float, type[events.BaseEvent], dict[str, Any]]
"""When, which event, and its own fields."""


class Recorded(ABC):
    """One crew's or flow's part of a journal, as it stands."""

    is_nested = False
    completed = False

    def __init__(self, run_id: str, tree: Tree, name: str) -> None:
        self.run_id, self.tree, self.name = run_id, tree, name

    @abstractmethod
    def result(self) -> CrewOutput:
        """For one that has completed."""

    @abstractmethod
    def completion(self, output: CrewOutput) -> Told: ...

    @abstractmethod
    def failure(self, error: CrewError, status: str) -> Told: ...

    def inputs(self) -> dict[str, Any] | None:
        """The run's inputs, without what a hook took out of them."""
        return self.tree[places.RUN].inputs and inputs_as_left(self.tree, self._hooked, self.completed)

    @cached_property
    def _hooked(self) -> set[str]:
        return hooked_points(self.tree)

    def about(self, place: Place[Entry]) -> dict[str, Any]:
        """The fields that all of a place's events have."""
        return {}

    def is_settled(self, place: Place[Entry], entry: Entry) -> bool:
        """Whether the place will have nothing to tell after what it has now."""
        return entry.status != "running" if isinstance(entry, Kickoff) else entry.state is State.DONE

    def happenings(self, place: Place[Entry], entry: Entry, settled: bool) -> Iterator[Happening]:
        """A pause or a cancellation is the whole run's, and is told once, at the top."""
        if isinstance(entry, ModelReply) and settled:
            fields = {**completion_fields(entry), "agent_role": entry.agent}
            if InterceptionPoint.PRE_TOOL_CALL in self._hooked:  # the tool's own events have what the hook left
                fields["tool_calls"] = [replace(call, raw=WITHHELD) for call in fields["tool_calls"]]
            yield entry.end, events.LLMCallCompletedEvent, fields
        elif isinstance(entry, Kickoff) and self.is_nested and entry.end:
            if entry.status == "completed":
                yield entry.end, *self.completion(self.result())
            elif entry.status == "failed":
                kind, fields = self.failure(recorded_error(self.run_id, entry), "failed")
                yield entry.end, kind, {**fields, "error": entry.error}
