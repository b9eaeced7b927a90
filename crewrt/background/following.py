"""Turning a run's writes into events, each once."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from crewrt import events
from crewrt.background.cursor import Cursor
from crewrt.background.recorded import Happening, Recorded
from crewrt.background.recorded_crew import RecordedCrew
from crewrt.background.recorded_flow import RecordedFlow
from crewrt.crew import Crew
from crewrt.flow.definition import FlowDefinition
from crewrt.journal import places
from crewrt.journal.entries import (
    Accepted,
    Child,
    Entry,
    FlowStart,
    Kickoff,
    ModelReply,
    Prepared,
    StepRun,
    TaskStart,
    ToolRun,
)
from crewrt.journal.places import ChildPlace, Place, digest
from crewrt.journal.reader import Tree
from crewrt.store import RunRecord
from crewrt.targets import Target

_CALLS = (ModelReply, ToolRun, StepRun)
_TELLING = (*_CALLS, Prepared, TaskStart, Accepted, FlowStart, Kickoff)
_RANKS: dict[type, int] = {  # within one moment
    events.FlowCreatedEvent: -1,
    events.FlowStartedEvent: 0,
    events.CrewKickoffStartedEvent: 0,
    events.TaskStartedEvent: 1,
    events.MethodExecutionStartedEvent: 1,
}


def recorded(run_id: str, tree: Tree, name: str, target: Target | None) -> Recorded:
    if isinstance(target, FlowDefinition) and places.PREPARED not in tree:
        return RecordedFlow(run_id, tree, name, target)
    if places.FLOW_START in tree:
        return RecordedFlow(run_id, tree, name, None)
    return RecordedCrew(run_id, tree, name, target if isinstance(target, Crew) else None)


def event_at(run_id: str, when: float, kind: type[events.BaseEvent], fields: dict[str, Any]) -> events.BaseEvent:
    return kind(run_id=run_id, timestamp=datetime.fromtimestamp(when, UTC), **fields)


@dataclass(slots=True)
class _Source:
    """A place that has events to tell, now or later."""

    tag: str
    sequence: int
    settled: bool
    untold: int = 0


News = tuple[events.BaseEvent, _Source]


class Follower:
    """`news` finds events, and `tell` moves the cursor past each, in whatever order they are given out."""

    def __init__(self, target: Target | None, cursor: Cursor) -> None:
        self.cursor, self.tree, self._target = cursor, Tree(), target
        self.sequence = -1
        """The number of the last write that it has seen."""
        self._finished: set[str] = set()
        self._ahead: deque[_Source] = deque()

    def news(self, record: RunRecord, stored: list[tuple[str, bytes]]) -> list[News]:
        """The events that these entries add, in order. Tell them all before asking again."""
        if not stored and record.status != "completed":
            return []
        self.tree.update(stored)
        self.sequence = self.tree.last_sequence()
        top = recorded(record.id, self.tree, record.crew, self._target)
        top.completed = record.status == "completed"
        sources: list[_Source] = []
        found = list(self._news_of(top, "", {}, sources))
        self._ahead = deque(sorted(sources, key=lambda source: source.sequence))
        return sorted(found, key=lambda news: _order(news[0]))

    def tell(self, event: events.BaseEvent, source: _Source) -> None:
        cursor = self.cursor
        cursor.sequence = max(cursor.sequence, source.sequence)
        while self._ahead and self._ahead[0].sequence <= cursor.sequence:
            cursor.open.setdefault(self._ahead.popleft().tag, 0)
        cursor.open[source.tag] |= _bit(type(event))
        source.untold -= 1
        if source.settled and not source.untold:
            del cursor.open[source.tag]

    def _news_of(self, part: Recorded, prefix: str, nesting: dict[str, Any], sources: list[_Source]) -> Iterator[News]:
        steps = part if isinstance(part, RecordedFlow) else RecordedFlow(part.run_id, part.tree, part.name, None)
        for place, entry in self._open_places(part.tree, prefix):
            path = prefix + place
            if isinstance(entry, Child) and place in part.tree.children:
                child = recorded(part.run_id, part.tree.children[place], entry.name, None)
                last = child.tree.last_kickoff()
                child.completed, child.is_nested = bool(last and last.status == "completed"), True
                deeper = {"depth": nesting.get("depth", 0) + 1, "child_id": path}
                yield from self._news_of(child, prefix + ChildPlace(place).within(""), deeper, sources)
            elif isinstance(entry, _TELLING):
                source = _Source(digest(path, size=5), entry.first or entry.sequence, part.is_settled(place, entry))
                happenings = part.happenings(place, entry, source.settled)
                if isinstance(entry, StepRun):  # a crew's tool may call steps too
                    happenings = steps.step_happenings(Place(place), entry, source.settled)
                call = {"call_id": path} if isinstance(entry, _CALLS) else {}
                for when, kind, fields in self._untold(path, source, happenings, sources):
                    yield event_at(part.run_id, when, kind, part.about(place) | nesting | call | fields), source

    def _open_places(self, tree: Tree, prefix: str) -> list[tuple[Place[Entry], Entry]]:
        """Those that may have more to tell, in the order of their writing."""
        found = [
            (Place[Entry](place), entry)
            for place, entry in tree.entries.items()
            if prefix + place not in self._finished and isinstance(entry, (Child, *_TELLING))
        ]
        return sorted(found, key=lambda each: each[1].sequence)

    def _untold(
        self, path: str, source: _Source, happenings: Iterator[Happening], sources: list[_Source]
    ) -> list[Happening]:
        cursor = self.cursor
        if source.sequence <= cursor.sequence and source.tag not in cursor.open:
            self._finished.add(path)
            return []
        untold = [each for each in happenings if not cursor.open.get(source.tag, 0) & _bit(each[1])]
        source.untold = len(untold)
        if source.settled:
            self._finished.add(path)
        if untold or not source.settled:
            sources.append(source)
        else:
            cursor.open.pop(source.tag, None)
        return untold


def _order(event: events.BaseEvent) -> tuple[datetime, int, int]:
    return event.timestamp, event.task_index or 0, _RANKS.get(type(event), 2)


def _bit(kind: type[events.BaseEvent]) -> int:
    """No place has two events with the same bit."""
    if kind is events.FlowCreatedEvent:
        return 1
    if kind.type.endswith("_started"):
        return 2
    return 4 if issubclass(kind, events.FailureEvent) else 8
