"""Accepting an output: the one point at which it reaches later tasks, files, callbacks, memory and the stream."""

from collections.abc import Callable
from functools import partial
from typing import Any

from crewrt.concurrency import call
from crewrt.hooks import InterceptionPoint
from crewrt.isolation import screened
from crewrt.journal.entries import Accepted, Effect
from crewrt.journal.places import EffectName
from crewrt.outputs import TaskOutput
from crewrt.run import chunks
from crewrt.run.acting import act
from crewrt.run.hooks import hooked
from crewrt.run.run import Run, UserCall
from crewrt.run.step import begin, note_effect, step
from crewrt.runtime.agent.turn_loop import Draft
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.redacting import erase_draft, erase_elsewhere
from crewrt.runtime.task.typed_output import holding, snapshot


async def accept(crew: CrewState, task: TaskState, entry: Accepted, output: TaskOutput, draft: Draft | None) -> None:
    """Pass on a recorded output. With no `draft` it is from an earlier kickoff, whose effects a crash may have cut."""
    task.output = crew.view.values[task.definition.tracker] = output
    task.text = output.raw
    if entry.skipped:
        return
    erase_elsewhere(crew.run, task, task.text)
    if chunks.sinks_of(crew.run):
        await _stream(crew, task, entry, draft)
    if crew.run.finished or entry.reused:
        return
    for name, effect in _effects(crew, task).items():
        await step(crew.run, task.place.effect(name), partial(_apply, crew, task, entry, output, name, effect))
    if crew.memory and not hooked(crew.run, InterceptionPoint.OUTPUT):
        remember(crew, task)


def remember(crew: CrewState, task: TaskState) -> None:
    """Save a task's output to memory. Call it after the callbacks and hooks that may remove something."""
    entry = crew.run.journal.tree[task.place.output]
    if crew.memory and not (entry.skipped or entry.reused):
        # Under a manager, the task's own agent remembers it too.
        agents = [agent for agent in (task.agent.definition, task.definition.agent) if agent]
        crew.memory.save(task.place.effect("memory"), task.origin, agents, task.description, task.text)


async def _stream(crew: CrewState, task: TaskState, entry: Accepted, draft: Draft | None) -> None:
    """Send the accepted text, unless the reader has just been sent the very same."""
    run = crew.run
    if draft:
        if draft.call_ids and draft.text == task.text:
            return
        await run.flush()
        await chunks.retract(run, task.origin, entry.attempt, draft.call_ids)
    if task.text:
        await chunks.send(run, task.origin, entry.attempt, run.call_id(task.place.output), [task.text])


def _effects(crew: CrewState, task: TaskState) -> dict[EffectName, Callable[..., Any]]:
    effects: dict[EffectName, Callable[..., Any]] = {}
    own, shared = task.definition.callback, crew.definition.task_callback
    if task.output_file:
        from crewrt.runtime.task.output_file import OutputFiles

        effects["output_file"] = partial(crew.run.state_of(OutputFiles).write, task.output_file)
    if own:
        effects["callback"] = screened(own)
    if shared and shared != own:
        effects["task_callback"] = screened(shared)
    return effects


async def _apply(
    crew: CrewState, task: TaskState, entry: Accepted, output: TaskOutput, name: EffectName, effect: Callable[..., Any]
) -> Effect:
    run, place, before = crew.run, task.place.effect(name), snapshot(output)

    def ended_late(_: object, error: Exception | None) -> Effect | None:
        """An edit cannot be recorded once the run has stopped, so a callback that made one must run again."""
        return Effect() if error is None and snapshot(output) == before else None

    if name != "output_file":
        note_effect(run)
    await begin(run, place, Effect(), safe_to_repeat=True)
    await act(UserCall(run, place, task.origin), partial(call, effect, output), ended_late, safe_to_repeat=True)
    if snapshot(output) != before:  # a callback's edit stands, for later tasks and for a resumed run alike
        record_edit(run, task, holding(entry, output), before[0])
    return Effect()


def record_edit(run: Run, task: TaskState, entry: Accepted, before: str) -> None:
    """Record an accepted output that has been edited, and erase whatever that took out of it."""
    task.text = run.journal.put(task.place.output, entry).text
    erase_draft(run, task, task.place.attempt(entry.attempt), before, entry.text)
    if task.removed:
        attempt = task.place.attempt(entry.attempt)
        if (verdict := run.journal.tree.get(attempt.verdict)) and verdict.text:
            verdict.text, verdict.format, verdict.data = entry.text, entry.format, entry.data
            run.journal.put(attempt.verdict, verdict)
        erase_elsewhere(run, task, entry.text)
