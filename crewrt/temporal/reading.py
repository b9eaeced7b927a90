"""A remote run's result and events, read from its journal. None of the crew's code runs for this."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from crewrt import events
from crewrt.crew import Crew
from crewrt.errors import CrewChangedError, ToolError
from crewrt.messages import UsageMetrics
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.runtime import history
from crewrt.runtime.assemble import build_result
from crewrt.runtime.journal import Data, Entries
from crewrt.runtime.layout import lay_out
from crewrt.runtime.shaping import load_output, still_fits
from crewrt.store import RunRecord

Happening = tuple[float, type[events.BaseEvent], dict[str, Any]]
"""When, which event, and its own fields."""
_RANKS: dict[type, int] = {events.CrewKickoffStartedEvent: 0, events.TaskStartedEvent: 1}  # within one moment


class Reading:
    """With the `crew`, typed outputs have its classes. Without, they have any loaded class of their name, or none."""

    def __init__(self, record: RunRecord, entries: Entries, crew: Crew | None) -> None:
        self.record, self.entries, self.crew = record, entries, crew
        self.unsettled: list[str] = []
        """The places given to `news` that a hook or a callback may yet edit."""
        self.tasks = {job.id: job.task for job in lay_out(crew, crew.tasks)} if crew else {}
        listed = entries.get("/tasks", {}).get("tasks", ())
        self.places: dict[str, tuple[int, str]] = {task["place"]: (i, task["id"]) for i, task in enumerate(listed)}
        self.replies = [entry for entry in entries.values() if entry["kind"] == "reply"]
        self.by_task: dict[str, list[Data]] = {}
        for reply in self.replies:
            self.by_task.setdefault(reply["task"], []).append(reply)

    def result(self) -> CrewOutput:
        outputs = [self._output(place) for place in self.places]
        return build_result(self.record.id, outputs, self.replies, self.entries, self.tasks)

    def _output(self, place: str) -> TaskOutput:
        entry, task_id = self.entries[f"{place}/output"], self.places[place][1]
        task = self.tasks.get(task_id)
        if task and not still_fits(entry, self.entries[f"{place}/start"], task):
            raise CrewChangedError(
                f"The output of task {task_id!r} in run {self.record.id!r} does not fit the crew as this process has "
                "it. Use the same version of the crew as the workers."
            )
        brief, record = (
            history.brief(self.entries, place),
            history.Record(self.by_task.get(task_id, []), self.entries, place),
        )
        return TaskOutput(
            **load_output(entry, task),
            description=brief["description"],
            name=self._name(task_id, brief),
            task_id=task_id,
            expected_output=brief["expected_output"],
            agent=brief["role"],
            skipped="skipped" in entry,
            truncated="truncated" in entry,
            token_usage=record.usage(),
            record=record,
        )

    def _name(self, task_id: str, brief: Data) -> str:
        return (self.tasks[task_id].name or brief["description"]) if task_id in self.tasks else task_id

    def event(self, when: float, kind: type[events.BaseEvent], **fields: Any) -> events.BaseEvent:
        return kind(run_id=self.record.id, timestamp=datetime.fromtimestamp(when, UTC), **fields)

    def news(self, places: list[str], told: set[tuple[str, type]]) -> list[events.BaseEvent]:
        """The events, in order, that the entries at `places` stand for, less those in `told`, which they join."""
        found = []
        for place in places:
            if not (settled := self._is_settled(place)):
                self.unsettled.append(place)
            for when, kind, fields in self._happenings(place, self.entries[place], settled):
                if (place, kind) not in told:
                    told.add((place, kind))
                    found.append(self.event(when, kind, **{**self._about(place), **fields}))
        return sorted(found, key=lambda event: (event.timestamp, event.task_index or 0, _RANKS.get(type(event), 2)))

    def _about(self, place: str) -> Data:
        owner = place.partition("/")[0]
        if owner not in self.places or f"{owner}/start" not in self.entries:
            return {}
        (index, task_id), brief = self.places[owner], history.brief(self.entries, owner)
        name = self._name(task_id, brief)
        return {"task_id": task_id, "task_index": index, "task_name": name, "agent_role": brief["role"]}

    def _is_settled(self, place: str) -> bool:
        """What a hook or a task's callback has yet to see is not shown: it may be there to remove something."""
        entry, owner = self.entries[place], place.partition("/")[0]
        if "/prepared" not in self.entries:
            return bool(entry["kind"] != "output")  # a replay has these before it has begun
        if entry["kind"] != "output" or "skipped" in entry or "reused" in entry or self.record.status == "completed":
            return "unhooked" not in entry
        if not (self.crew and (task := self.tasks.get(self.places[owner][1]))):
            return True
        if self.crew.task_callback and self.crew.task_callback != task.callback:
            return f"{owner}/task_callback" in self.entries
        return not task.callback or f"{owner}/callback" in self.entries

    def _happenings(self, place: str, entry: Data, settled: bool) -> Iterator[Happening]:
        kind, owner, settled = entry["kind"], place.partition("/")[0], settled and "text" in entry
        if kind == "prepared":
            run = {"crew_name": self.record.crew, "inputs": self.entries["/run"]["inputs"], "resumed": False}
            yield entry["at"], events.CrewKickoffStartedEvent, {**run, "task_ids": [t for _, t in self.places.values()]}
        elif kind == "task" and self.entries.get(f"{owner}/output", {}).keys().isdisjoint(("skipped", "reused")):
            # The entry is written after the task's own plan, and again if the task is edited.
            calls = self.by_task.get(self.places[owner][1], ()) if owner in self.places else ()
            began = min([entry["at"], *(call["start"] for call in calls)])
            yield began, events.TaskStartedEvent, {"description": history.brief(self.entries, owner)["description"]}
        elif kind == "output" and settled:
            when = max(entry["at"], self.entries["/prepared"]["at"])  # a replay's outputs are older than it is
            if "skipped" in entry:
                yield when, events.TaskSkippedEvent, {"output": self._output(owner)}
            else:
                yield when, events.TaskCompletedEvent, {"output": self._output(owner), "restored": "reused" in entry}
        elif kind == "reply" and settled:
            reply, usage = history.reply_of(entry), UsageMetrics(**entry["usage"]) if "usage" in entry else None
            fields = {"call_id": place, "agent_role": entry["agent"], "provider": reply.provider, "model": reply.model}
            fields.update(response=reply.text, tool_calls=reply.tool_calls, usage=usage, finish_reason=entry["finish"])
            yield entry["end"], events.LLMCallCompletedEvent, fields
        elif kind == "tool":
            turn, _, index = place.rpartition("/")
            call = history.reply_of(self.entries[turn]).tool_calls[int(index)]
            fields = {"call_id": place, "tool_name": call.name, "tool_args": call.arguments}
            fields["agent_role"] = self.entries[turn]["agent"]
            handed = self.entries.get(f"{place}/start")  # a delegation's own start moves when it is resumed
            yield handed["at"] if handed else entry["start"], events.ToolUsageStartedEvent, fields
            if settled and "failed" in entry:
                failure = {"error": entry["text"], "exception": ToolError(entry["text"])}
                yield entry["end"], events.ToolUsageErrorEvent, {**fields, **failure}
            elif settled:
                outcome = {"output": entry["text"], "from_cache": not entry.get("ran")}
                yield entry["end"], events.ToolUsageFinishedEvent, {**fields, **outcome}
