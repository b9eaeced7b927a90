"""A crew's result and events, read from its part of a journal."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from crewrt import events
from crewrt.background.recorded import Happening, Recorded, Told
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.layout import task_ids
from crewrt.errors import CrewChangedError, CrewError, ToolError
from crewrt.journal import places
from crewrt.journal.entries import Accepted, Charge, Effect, Entry, ModelReply, State, TaskStart, ToolRun
from crewrt.journal.places import Place, TaskPlace, ToolPlace, TurnPlace
from crewrt.journal.reader import Tree
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.report.calls import first_work
from crewrt.report.hooked import awaits_guardrails
from crewrt.runtime.agent import history
from crewrt.runtime.crew.assemble import build_result
from crewrt.runtime.task.outputs import recorded_output, task_name
from crewrt.runtime.task.typed_output import still_fits


class RecordedCrew(Recorded):
    """With the `crew`, typed outputs have its classes. Without, they have any loaded class of their name, or none."""

    def __init__(self, run_id: str, tree: Tree, name: str, crew: CrewDefinition | None) -> None:
        super().__init__(run_id, tree, name)
        self.crew = crew
        self.tasks = dict(zip(task_ids(crew.tasks, crew.tracker), crew.tasks, strict=True)) if crew else {}
        self.indexes = {place: index for index, place in enumerate(tree.tasks())}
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
        """What a hook, guardrail or task's callback has yet to see is not shown, since it may remove something."""
        if places.PREPARED not in self.tree:
            return False  # a replay has outputs before it has begun
        if isinstance(entry, ModelReply) and awaits_guardrails(self.tree, TurnPlace(place)):
            return False
        if not isinstance(entry, Accepted) or entry.skipped or entry.reused or self.completed:
            return super().is_settled(place, entry)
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
            run = {"crew_name": self.name, "inputs": self.inputs(), "resumed": False}
            yield prepared.at, events.CrewKickoffStartedEvent, {**run, "task_ids": [t.task_id for t in self.indexes]}
        elif isinstance(entry, TaskStart) and task and place == task.start:
            yield from self._task_started(task, entry)
        elif isinstance(entry, Accepted) and task and settled:
            when = max(entry.at, prepared.at)  # a replay's outputs are older than it is
            if entry.skipped:
                yield when, events.TaskSkippedEvent, {"output": self._output(task)}
            else:
                yield when, events.TaskCompletedEvent, {"output": self._output(task), "restored": entry.reused}
        elif isinstance(entry, ToolRun):
            yield from self._tool_used(ToolPlace(place), entry, settled)
        else:
            yield from super().happenings(place, entry, settled)

    def completion(self, output: CrewOutput) -> Told:
        fields = {"crew_name": self.name, "output": output, "total_tokens": output.token_usage.total_tokens}
        return events.CrewKickoffCompletedEvent, fields

    def failure(self, error: CrewError, status: str) -> Told:
        fields = {"crew_name": self.name, "status": status, "error": str(error), "exception": error}
        return events.CrewKickoffFailedEvent, fields

    @cached_property
    def _first_work(self) -> dict[str, float]:
        return first_work(self.tree)

    def _task_started(self, task: TaskPlace, start: TaskStart) -> Iterator[Happening]:
        output = self.tree.get(task.output)
        if not (output and (output.skipped or output.reused)):
            # The entry is written after the task's own plan, and again if the task is edited.
            began = min([start.at, *(charge.start for charge in self.charges.get(task.task_id, ()))])
            yield began, events.TaskStartedEvent, {"description": history.task_brief(self.tree, start).description}

    def _tool_used(self, place: ToolPlace, entry: ToolRun, settled: bool) -> Iterator[Happening]:
        call = history.tool_call_at(self.tree, place)
        arguments = call.arguments if entry.arguments is None else entry.arguments
        fields = {"tool_name": call.name, "tool_args": arguments, "agent_role": self.tree[place.turn].agent}
        handed = self.tree.get(place.delegation)  # a delegation's own start moves when it is resumed
        began = handed.at if handed else min(entry.start, self._first_work.get(place, entry.start))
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
