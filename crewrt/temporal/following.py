"""A remote run's result and events, read from its journal. None of the crew's code runs for this."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from crewrt import events
from crewrt.definitions.crew import CrewDefinition
from crewrt.errors import CrewChangedError, ToolError
from crewrt.journal import places
from crewrt.journal.entries import (
    Accepted,
    Charge,
    Child,
    Effect,
    Entry,
    Kickoff,
    ModelReply,
    State,
    TaskStart,
    ToolRun,
)
from crewrt.journal.places import ChildPlace, Place, TaskPlace, ToolPlace
from crewrt.journal.reader import Tree
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.report.calls import first_work
from crewrt.run.model_call import completion_fields
from crewrt.runtime.agent import history
from crewrt.runtime.crew.assemble import build_result
from crewrt.runtime.task.outputs import recorded_output, task_name
from crewrt.runtime.task.typed_output import still_fits
from crewrt.store import RunRecord
from crewrt.temporal.failures import revive

Happening = tuple[float, type[events.BaseEvent], dict[str, Any]]
"""When, which event, and its own fields."""
_RANKS: dict[type, int] = {events.CrewKickoffStartedEvent: 0, events.TaskStartedEvent: 1}  # within one moment


def recorded_result(run_id: str, tree: Tree, crew: CrewDefinition | None) -> CrewOutput:
    """With the `crew`, typed outputs have its classes. Without, they have any loaded class of their name, or none."""
    return _RecordedCrew(run_id, tree, crew).result()


def event_at(record: RunRecord, when: float, kind: type[events.BaseEvent], **fields: Any) -> events.BaseEvent:
    return kind(run_id=record.id, timestamp=datetime.fromtimestamp(when, UTC), **fields)


class Follower:
    """Turns a run's writes into events, each once. `sequence` is the number of the last write that it has seen."""

    def __init__(self, crew: CrewDefinition | None) -> None:
        self.sequence = -1
        self._crew, self._tree = crew, Tree()
        self._told: set[tuple[str, type]] = set()
        self._finished: set[str] = set()
        """The places that have nothing more to tell."""

    def news(self, record: RunRecord, stored: list[tuple[str, bytes]]) -> list[events.BaseEvent]:
        """The events that these entries add, in order."""
        if not stored and record.status != "completed":
            return []
        self._tree.update(stored)
        self.sequence = self._tree.last_sequence()
        top = _RecordedCrew(record.id, self._tree, self._crew, record.crew, record.status == "completed")
        found = list(self._news_of(record, top, "", {}))
        return sorted(found, key=lambda event: (event.timestamp, event.task_index or 0, _RANKS.get(type(event), 2)))

    def _news_of(
        self, record: RunRecord, crew: "_RecordedCrew", prefix: str, nesting: dict[str, Any]
    ) -> Iterator[events.BaseEvent]:
        for place, entry in crew.tree.find(Entry):
            path = prefix + place
            if isinstance(entry, Child) and place in crew.tree.children:
                last = crew.tree.children[place].last_kickoff()
                child = _RecordedCrew(record.id, crew.tree.children[place], None, entry.name)
                child.completed, child.is_nested = bool(last and last.status == "completed"), True
                deeper = {"depth": nesting.get("depth", 0) + 1, "child_id": path}
                yield from self._news_of(record, child, prefix + ChildPlace(place).within(""), deeper)
            elif path not in self._finished:
                if settled := crew.is_settled(place, entry):
                    self._finished.add(path)
                for when, kind, fields in crew.happenings(place, entry, settled):
                    if (path, kind) not in self._told:
                        self._told.add((path, kind))
                        call = {"call_id": path} if isinstance(entry, ModelReply | ToolRun) else {}
                        yield event_at(record, when, kind, **(crew.about(place) | nesting | call | fields))


class _RecordedCrew:
    """One crew's part of a journal, as it stands."""

    is_nested = False

    def __init__(
        self, run_id: str, tree: Tree, crew: CrewDefinition | None, name: str = "", completed: bool = False
    ) -> None:
        self.run_id, self.tree, self.crew, self.name, self.completed = run_id, tree, crew, name, completed
        self.tasks = {slot.id: slot.task for slot in crew.lay_out(crew.tasks)} if crew else {}
        self.indexes = {place: index for index, place in enumerate(tree.tasks())}
        self.first_work = first_work(tree)
        self.charges: dict[str | None, list[Charge]] = {}
        for task_id, charge in tree.charges():
            self.charges.setdefault(task_id, []).append(charge)

    def result(self) -> CrewOutput:
        charges = [charge for own in self.charges.values() for charge in own]
        return build_result(self.run_id, self.tree, [self._output(p) for p in self.indexes], charges, self.tasks)

    def about(self, place: Place[Entry]) -> dict[str, Any]:
        """The fields that name an entry's task."""
        task = place.task
        if task is None or task not in self.indexes or task.start not in self.tree:
            return {}
        brief = history.task_brief(self.tree, self.tree[task.start])
        name = task_name(task, self.tasks.get(task.task_id), brief)
        return {"task_id": task.task_id, "task_index": self.indexes[task], "task_name": name, "agent_role": brief.role}

    def is_settled(self, place: Place[Entry], entry: Entry) -> bool:
        """What a hook or a task's callback has yet to see is not shown: it may be there to remove something."""
        if places.PREPARED not in self.tree:
            return False  # a replay has outputs before it has begun
        if isinstance(entry, Kickoff):
            return entry.status != "running"
        if not isinstance(entry, Accepted) or entry.skipped or entry.reused or self.completed:
            return entry.state is State.DONE
        if self.is_nested:
            return False  # its callbacks are not known here
        assert place.task is not None
        if not (self.crew and (task := self.tasks.get(place.task.task_id))):
            return True
        if self.crew.task_callback and self.crew.task_callback != task.callback:
            return _is_done(self.tree.get(place.task.effect("task_callback")))
        return not task.callback or _is_done(self.tree.get(place.task.effect("callback")))

    def happenings(self, place: Place[Entry], entry: Entry, settled: bool) -> Iterator[Happening]:
        prepared, task = self.tree.get(places.PREPARED), place.task
        if prepared is None:
            return
        if entry is prepared:
            run = {"crew_name": self.name, "inputs": self.tree[places.RUN].inputs, "resumed": False}
            yield prepared.at, events.CrewKickoffStartedEvent, {**run, "task_ids": [t.task_id for t in self.indexes]}
        elif isinstance(entry, Kickoff) and self.is_nested:
            yield from self._child_ended(entry)
        elif isinstance(entry, TaskStart) and task and place == task.start:
            yield from self._task_started(task, entry)
        elif isinstance(entry, Accepted) and task and settled:
            when = max(entry.at, prepared.at)  # a replay's outputs are older than it is
            if entry.skipped:
                yield when, events.TaskSkippedEvent, {"output": self._output(task)}
            else:
                yield when, events.TaskCompletedEvent, {"output": self._output(task), "restored": entry.reused}
        elif isinstance(entry, ModelReply) and settled:
            yield entry.end, events.LLMCallCompletedEvent, {**completion_fields(entry), "agent_role": entry.agent}
        elif isinstance(entry, ToolRun):
            yield from self._tool_used(ToolPlace(place), entry, settled)

    def _child_ended(self, kickoff: Kickoff) -> Iterator[Happening]:
        """A pause or a cancellation is the whole run's, and is told once, at the top."""
        fields: dict[str, Any] = {"crew_name": self.name}
        if kickoff.end and kickoff.status == "completed":
            result = self.result()
            fields |= {"output": result, "total_tokens": result.token_usage.total_tokens}
            yield kickoff.end, events.CrewKickoffCompletedEvent, fields
        elif kickoff.end and kickoff.status == "failed":
            error = revive(self.run_id, kickoff.error_type or "Error", kickoff.error, {})
            fields |= {"status": "failed", "error": kickoff.error, "exception": error}
            yield kickoff.end, events.CrewKickoffFailedEvent, fields

    def _task_started(self, task: TaskPlace, start: TaskStart) -> Iterator[Happening]:
        output = self.tree.get(task.output)
        if not (output and (output.skipped or output.reused)):
            # The entry is written after the task's own plan, and again if the task is edited.
            began = min([start.at, *(charge.start for charge in self.charges.get(task.task_id, ()))])
            yield began, events.TaskStartedEvent, {"description": history.task_brief(self.tree, start).description}

    def _tool_used(self, place: ToolPlace, entry: ToolRun, settled: bool) -> Iterator[Happening]:
        call = history.tool_call_at(self.tree, place)
        fields = {"tool_name": call.name, "tool_args": call.arguments, "agent_role": self.tree[place.turn].agent}
        handed = self.tree.get(place.delegation)  # a delegation's own start moves when it is resumed
        began = handed.at if handed else min(entry.start, self.first_work.get(place, entry.start))
        yield began, events.ToolUsageStartedEvent, fields
        if not settled or entry.end is None:
            return
        if entry.outcome == "ok":
            yield (
                entry.end,
                events.ToolUsageFinishedEvent,
                {**fields, "output": entry.text, "from_cache": not entry.ran},
            )
        else:
            failure = {"error": entry.text, "exception": ToolError(entry.text)}
            yield entry.end, events.ToolUsageErrorEvent, {**fields, **failure}

    def _output(self, place: TaskPlace) -> TaskOutput:
        task = self.tasks.get(place.task_id)
        if task and not still_fits(self.tree[place.output], self.tree[place.start], task):
            raise CrewChangedError(
                f"The output of task {place.task_id!r} in run {self.run_id!r} does not fit the crew as this process "
                "has it. Use the same version of the crew as the workers."
            )
        return recorded_output(self.tree, place, task, self.charges.get(place.task_id, []))


def _is_done(effect: Effect | None) -> bool:
    return effect is not None and effect.state is State.DONE
