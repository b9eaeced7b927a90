"""Turning a run's journal into its report."""

from pathlib import Path
from urllib.parse import unquote

from crewrt.concurrency import in_thread
from crewrt.outputs import Question
from crewrt.report.calls import consultations, conversation_calls
from crewrt.report.model import Attempt, Failure, ModelCall, RunReport, TaskReport, TaskStatus, Verdict, Wait
from crewrt.runtime import history, prompts
from crewrt.runtime.journal import Data, Entries, decode
from crewrt.store import Entry, RunRecord, Store, open_store

_UNFINISHED: dict[str, TaskStatus] = {"running": "running", "paused": "paused"}


async def read_run(store: Store | str | Path | None, run_id: str) -> RunReport:
    """The report of a run in any state, from a store or the place of one (None for the default).

    It needs no crew and changes nothing. Raises RunNotFoundError.
    """
    record, stored = await open_store(store).read(run_id)
    return await in_thread(_report, record, stored)


def _report(record: RunRecord, stored: list[Entry]) -> RunReport:
    entries = decode(stored)
    reader, run = _TaskReader(entries, _UNFINISHED.get(record.status, "stopped")), entries["/run"]
    tasks = [reader.read(place) for place in reader.ids]
    # An error outlives the kickoff that it ended: it is history once the run has been taken up again.
    error = None if record.status in ("completed", "running") else entries.get("/error")
    for task in tasks:
        if error and task.id == error.get("task") and task.status in ("stopped", "pending"):
            task.status = "failed"
    return RunReport(
        record=record,
        inputs=run["inputs"],
        files=_names(entries.get("/prepared", {})),
        metadata=run.get("metadata", {}),
        replay_of=entries.get("/replay", {}).get("of"),
        result=_result(entries, tasks) if record.status == "completed" else None,
        error=Failure(error["type"], error["message"], error["at"]) if error else None,
        planning=reader.consulted.get((None, ""), []),
        tasks=tasks,
    )


def _names(entry: Data) -> list[str]:
    return [file["name"] for file in entry.get("files", ())]


def _result(entries: Entries, tasks: list[TaskReport]) -> str | None:
    if "/result" in entries:
        return str(entries["/result"]["text"])
    return next((task.output for task in reversed(tasks) if task.output and not task.output.isspace()), None)


class _TaskReader:
    """Indexes the journal once, so that reading each task costs no more than that task's own entries."""

    def __init__(self, entries: Entries, unfinished: TaskStatus) -> None:
        self.entries, self.unfinished = entries, unfinished
        self.consulted = consultations(entries)
        self.ids: dict[str, str] = {task["place"]: task["id"] for task in entries.get("/tasks", {}).get("tasks", ())}
        self.listed = len(self.ids)
        self.asked: dict[str, list[Data]] = {}
        for place, entry in sorted(entries.items(), key=lambda item: item[1].get("at") or item[1].get("start") or 0):
            if entry["kind"] == "question":
                self.asked.setdefault(entry["about"].partition("/")[0], []).append(entry)
            # A task that was taken out of the crew in mid-run has still been paid for.
            elif entry["kind"] in ("task", "reply") and (owner := place.partition("/")[0]):
                self.ids.setdefault(owner, unquote(owner))
        self.indexes = {place: index for index, place in enumerate(self.ids)}

    def read(self, place: str) -> TaskReport:
        entries, task = self.entries, TaskReport(self.ids[place])
        task.aids = self.consulted.get((task.id, ""), [])
        task.files = _names(entries.get(f"{place}/given", {}))
        output, times = entries.get(f"{place}/output"), [call.start for call in task.aids]
        removed = self.indexes[place] >= self.listed
        if f"{place}/start" in entries:
            brief = history.brief(entries, place)
            task.agent, task.description = brief["role"], brief["description"]
            task.prompt = prompts.opening(brief, ())
            task.sources = () if removed else self._sources(place, brief["context"])
            for number in range(history.attempts(entries, place)):
                judges = self.consulted.get((task.id, str(number)), [])
                task.attempts.append(self._attempt(place, number, judges, number < brief["first_attempt"]))
            task.waits = self._waits(task, place, live=not (output or removed))
            times += [brief["at"], *(attempt.calls[0].start for attempt in task.attempts)]
        task.start = min(times, default=None)
        if output:
            task.status = "skipped" if "skipped" in output else "reused" if "reused" in output else "completed"
            task.output, task.truncated = output["text"], "truncated" in output
            task.start, task.end = (None, None) if "reused" in output else (task.start, output["at"])
        elif removed:
            task.status = "removed"
        elif times:
            task.status = "paused" if any(wait.is_open for wait in task.waits) else self.unfinished
        return task

    def _sources(self, place: str, context: Data | list[str | None]) -> range | list[int | str]:
        if not isinstance(context, list):
            return range(min(context["before"], self.indexes[place]))
        outside = iter(self.entries.get(f"{place}/given", {}).get("outside", ()))
        known = (source for source in context if source is None or source in self.indexes)
        return [next(outside, "") if source is None else self.indexes[source] for source in known]

    def _attempt(self, task: str, number: int, judges: list[ModelCall], superseded: bool) -> Attempt:
        entries, place = self.entries, f"{task}/{number}"
        messages, verdict = list(history.turns(entries, place)), None
        if "reason" in (judged := entries.get(f"{place}/verdict", {})):
            verdict = Verdict(False, judged.get("guardrail", judged["by"]), judged["reason"])
            messages.append(prompts.user(prompts.REJECTED.format(judged["reason"])))
        elif entries.get(f"{task}/output", {}).get("attempt") == number:
            verdict = Verdict(True)
        return Attempt(number, messages, conversation_calls(entries, place), judges, verdict, superseded)

    def _waits(self, task: TaskReport, place: str, live: bool) -> list[Wait]:
        """An unanswered question lapses when the task is edited, or moves on without it, or asks it otherwise."""
        asked, waits = self.asked.get(place, []), []
        latest = {entry["about"]: entry for entry in asked}
        for entry in asked:
            about = entry["about"]
            attempt = task.attempts[int(about.split("/")[1])]
            lapsed = attempt.superseded or attempt.verdict or "text" in self.entries.get(about, {})
            is_open = live and "answer" not in entry and latest[about] is entry and not lapsed
            question = Question(**{**entry["question"], "output": entry["text"]})
            waits.append(Wait(question, entry["start"], entry.get("end"), entry.get("answer"), is_open))
        return waits
