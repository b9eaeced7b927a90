"""Turning a run's journal into its report."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from crewrt.concurrency import in_thread
from crewrt.journal import entries, places
from crewrt.journal.entries import Asked, Charge, Child, Entry, ModelReply, State, TaskStart
from crewrt.journal.places import ChildPlace, Place, TaskPlace, TurnPlace
from crewrt.journal.reader import Tree, read
from crewrt.journal.spending import total_cost, total_usage
from crewrt.messages import Message
from crewrt.report.call_model import ModelCall, Setback, Spend
from crewrt.report.calls import Calls
from crewrt.report.hooked import inputs_as_left
from crewrt.report.masking import Masking
from crewrt.report.model import (
    Attempt,
    ChildRun,
    Failure,
    Kickoff,
    RunReport,
    TaskReport,
    TaskStatus,
    Verdict,
    Wait,
)
from crewrt.report.steps import add_steps, whole_result
from crewrt.runtime.agent import history, prompts
from crewrt.store import RunRecord, Status, Store, open_store
from crewrt.text import is_blank

_UNFINISHED: dict[str, TaskStatus] = {"running": "running", "paused": "paused"}


async def read_run(store: Store | str | Path | None, run_id: str) -> RunReport:
    """The report of a run in any state. It needs no crew and changes nothing. Raises RunNotFoundError.

    Args:
        store: A store, the place of one, or None for the default.
        run_id: The run's id.
    """
    opened, died = open_store(store), False
    record, stored = await opened.read(run_id)
    if record.status == "running" and not await opened.in_progress(run_id):
        record, stored = await opened.read(run_id)  # it may simply have ended meanwhile
        died = record.status == "running"
    report = await in_thread(lambda: _Reporter(record, read(stored), "", True).report())
    report.died, report.location = died, opened.location
    for number, (step, _) in enumerate(report.all_steps, 1):
        step.number = number
    return report


@dataclass(slots=True)
class _Beside:
    """What a task has besides its attempts, or a run besides its tasks."""

    aids: list[ModelCall] = field(default_factory=list)
    judges: defaultdict[int | None, list[ModelCall]] = field(default_factory=lambda: defaultdict(list))
    waits: list[Wait] = field(default_factory=list)
    setbacks: list[Setback] = field(default_factory=list)
    children: list[ChildRun] = field(default_factory=list)


class _Reporter:
    """Sorts one tree's entries by task, so that reading each task costs no more than that task's own entries.

    A child is `wanted` while the step that started it may yet go on with it.
    """

    def __init__(self, record: RunRecord, tree: Tree, prefix: str, wanted: bool) -> None:
        self.record, self.tree, self.calls = record, tree, Calls(tree, prefix)
        self.wanted = wanted and record.status != "completed"
        self.listed = set(tree.tasks())
        # A task that was taken out of the crew in mid-run has still been paid for.
        begun = [(entry.at, place.task) for place, entry in tree.find(TaskStart)]
        begun += [(entry.start, place.task) for place, entry in tree.find(ModelReply)]
        removed = [task for _, task in sorted(begun, key=lambda item: item[0]) if task]
        self.indexes = {task: index for index, task in enumerate(dict.fromkeys([*tree.tasks(), *removed]))}
        self.beside: defaultdict[str | None, _Beside] = defaultdict(_Beside)
        self._sort_calls()
        self._sort_waits()
        self._sort_children()

    def report(self) -> RunReport:
        tree, status, own = self.tree, self.record.status, self.beside[None]
        given, prepared, replay = tree[places.RUN], tree.get(places.PREPARED), tree.get(places.REPLAY)
        tasks = [self._task(place) for place in self.indexes]
        embedded = [charge for place, charge in tree.find(Charge) if places.is_embedding(place)]
        # An error is history once the run has been taken up again.
        ended = None if status in ("completed", "running") else tree.last_kickoff()
        for task in tasks:
            if ended and task.id == ended.failed_task and task.status in ("stopped", "pending"):
                task.status = "failed"
        report = RunReport(
            record=self.record,
            inputs=given.inputs,
            files=[file["name"] for file in prepared.files] if prepared else [],
            metadata=given.metadata or {},
            replay_of=replay.of if replay else None,
            result=self._result(tasks) if status == "completed" else None,
            error=_failure(ended) if ended else None,
            planning=[call for call in own.aids if call.purpose == "plan"],
            tasks=tasks,
            kickoffs=[Kickoff(each.status, each.start, each.end, _failure(each)) for each in tree.kickoffs()],
            aids=[call for call in own.aids if call.purpose != "plan"],
            waits=own.waits,
            setbacks=own.setbacks,
            children=own.children,
            embeddings=Spend(total_usage(embedded), total_cost(embedded)),
            prompt=partial(_sent_prompt, tree, self.calls.prefix),
            step_result=partial(whole_result, tree, self.calls.prefix),
            inputs_as_left=inputs_as_left(tree, self.calls.hooked, status == "completed"),
            masking=partial(Masking.of, tree, status == "completed"),
        )
        if places.FLOW_START in tree:
            add_steps(report, tree, self.calls.prefix)
        return report

    def _sort_calls(self) -> None:
        for place, reply in sorted(self.tree.find(ModelReply), key=lambda item: item[1].start):
            if reply.purpose == "judge":
                self.beside[reply.task].judges[place.attempt_number].append(self.calls.at(TurnPlace(place)))
            elif reply.purpose != "work":
                self.beside[reply.task].aids.append(self.calls.at(TurnPlace(place)))
        for at, setback in sorted(self.tree.find(entries.Setback), key=lambda item: item[1].start):
            self.beside[setback.task].setbacks.append(self.calls.setback(at, setback))

    def _sort_waits(self) -> None:
        """An unanswered question lapses when its step asks it otherwise, or is no longer to be done."""
        asked = sorted((entry for _, entry in self.tree.find(Asked)), key=lambda entry: entry.start)
        latest = {entry.about: entry for entry in asked}
        for entry in asked:
            about = Place[Entry](entry.about)
            link = self.tree.get(places.outside_children(about))
            step = Place[Entry](link.step) if isinstance(link, Child) else about
            is_open = entry.state is State.WAITING and latest[about] is entry and self._is_pending(step)
            wait = Wait(entry.question(), entry.start, entry.end, entry.answer, is_open)
            wait.by, wait.said, wait.changes, wait.expired = entry.by, entry.said, entry.changes, entry.expired
            if step.task is None:
                asker = step if step in self.tree else places.parent_of(step)
                wait.step, wait.is_open = self.calls.prefix + asker, is_open and self._is_pending(asker)
            self.beside[about.task.task_id if about.task else None].waits.append(wait)

    def _sort_children(self) -> None:
        spent_apart: defaultdict[str, list[Charge]] = defaultdict(list)
        for at, charge in self.tree.find(Charge):
            if not isinstance(charge, ModelReply):
                spent_apart[places.parent_of(at)].append(charge)
        charges: defaultdict[str, list[Charge]] = defaultdict(list)
        for place, link in sorted(self.tree.find(Child), key=lambda item: item[1].at):
            charges[link.id] += spent_apart[place]
            if not link.taken_over:
                self.beside[link.task].children.append(self._child(ChildPlace(place), link, charges.pop(link.id)))

    def _child(self, place: ChildPlace, link: Child, charges: list[Charge]) -> ChildRun:
        home, prefix = ChildPlace(link.home or place), self.calls.prefix
        tree, report = self.tree.children.get(home), None
        if tree and places.RUN in tree:
            last = tree.last_kickoff()
            updated = last.end if last and last.end else link.at
            record = self.record._replace(crew=link.name, created=link.at, updated=updated, status=self._status(last))
            wanted = self._is_pending(Place(link.step)) and not link.outlived
            report = _Reporter(record, tree, prefix + home.within(""), wanted).report()
        started_by, spend = places.kind_of_step(link.step), Spend(total_usage(charges), total_cost(charges))
        run_id = link.id if link.separate else None
        return ChildRun(prefix + place, link.name, prefix + link.step, started_by, link.at, report, run_id, spend)

    def _status(self, child: entries.Kickoff | None) -> Status:
        if child and child.status in ("completed", "failed", "cancelled", "paused"):
            return child.status
        return "running" if self.record.status == "running" else "cancelled"

    def _is_pending(self, step: Place[Entry]) -> bool:
        """Whether resuming the run would come back to this step."""
        tree, task, attempt = self.tree, step.task, step.attempt_number
        entry = tree.get(step)
        if not self.wanted or (entry and entry.state in (State.UNHOOKED, State.DONE)):
            return False
        if task is None or attempt is None:
            return task is None or task in self.listed
        verdict = tree.get(task.attempt(attempt).verdict)
        is_over = task.output in tree or attempt < tree[task.start].first_attempt or bool(verdict and verdict.reason)
        return task in self.listed and not is_over

    def _result(self, tasks: list[TaskReport]) -> str | None:
        if edited := self.tree.get(places.RESULT):
            return edited.text
        return next((task.output for task in reversed(tasks) if not is_blank(task.output or "")), None)

    def _task(self, place: TaskPlace) -> TaskReport:
        tree, beside = self.tree, self.beside[place.task_id]
        task = TaskReport(place.task_id, aids=beside.aids, waits=beside.waits)
        task.setbacks, task.children = beside.setbacks, beside.children
        if given := tree.get(place.inputs):
            task.files = [file["name"] for file in given.files]
        times = [each.start for each in beside.aids] + [each.start for each in beside.setbacks]
        if start := tree.get(place.start):
            brief = history.task_brief(tree, start)
            task.agent, task.description = brief.role, brief.description
            first = place.attempt(start.first_attempt)
            task.prompt, task.prompt_form = self.calls.opening(first, prompts.opening(brief, ()))
            task.sources = self._sources(place, start) if place in self.listed else ()
            task.attempts = [self._attempt(place, start, number) for number in range(tree.attempts(place))]
            times += [start.at, *(attempt.calls[0].start for attempt in task.attempts)]
        task.start = min(times, default=None)
        output = tree.get(place.output)
        if output and output.reused:
            task.status, task.start = "reused", None
        elif output:
            task.status, task.end = "skipped" if output.skipped else "completed", output.at
        elif place not in self.listed:
            task.status = "removed"
        elif times:
            task.status = "paused" if _is_waiting(task) else _UNFINISHED.get(self.record.status, "stopped")
        if output:
            task.output, task.truncated = output.text, output.truncated
        return task

    def _sources(self, place: TaskPlace, start: TaskStart) -> range | list[int | str]:
        context, given = start.outline["context"], self.tree.get(place.inputs)
        if not isinstance(context, list):
            return range(min(context["before"], self.indexes[place]))
        outside = iter(given.outside if given else ())
        sources: list[int | str] = []
        for source in context:
            if source is None:
                sources.append(next(outside, ""))
            elif source in self.indexes:
                sources.append(self.indexes[TaskPlace(source)])
        return sources

    def _attempt(self, task: TaskPlace, start: TaskStart, number: int) -> Attempt:
        place, verdict = task.attempt(number), None
        judged, output = self.tree.get(place.verdict), self.tree.get(task.output)
        if judged and judged.reason:
            verdict = Verdict(False, judged.guardrail or judged.by, judged.reason)
        elif output and output.attempt == number:
            verdict = Verdict(True)
        messages, judges = history.attempt_messages(self.tree, place), self.beside[task.task_id].judges[number]
        superseded = number < start.first_attempt
        return Attempt(number, messages, self.calls.of_conversation(place), judges, verdict, superseded)


def _is_waiting(task: TaskReport) -> bool:
    if any(wait.is_open for wait in task.waits):
        return True
    return any(child.report and child.report.questions for child in task.children)


def _failure(kickoff: entries.Kickoff) -> Failure | None:
    if kickoff.error_type is None or kickoff.end is None:
        return None
    return Failure(kickoff.error_type, kickoff.error, kickoff.end)


def _sent_prompt(tree: Tree, prefix: str, call: ModelCall) -> list[Message]:
    owner, place = tree.locate(call.id.removeprefix(prefix))
    return history.sent_prompt(owner, TurnPlace(place))
