"""Building the result, and letting the after-kickoff callbacks and OUTPUT hooks edit it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from crewrt.definitions.task import Task
from crewrt.errors import DefinitionError, NoOutputError
from crewrt.hooks import InterceptionPoint
from crewrt.isolation import screened
from crewrt.journal import places
from crewrt.journal.entries import Charge, EditedOutput, EditedResult, Value
from crewrt.journal.reader import Tree
from crewrt.journal.spending import CrewSpending, total_usage
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.run.hooks import hooked, intercept
from crewrt.run.redacting import removed
from crewrt.run.run import Origin
from crewrt.run.step import note_effect, step
from crewrt.run.user_code import call_at
from crewrt.runtime.crew.arguments import erase_from_inputs
from crewrt.runtime.state import CrewState
from crewrt.runtime.task.accept import record_edit, remember
from crewrt.runtime.task.outputs import format_of
from crewrt.runtime.task.typed_output import Parsed, holding, value_of
from crewrt.text import is_blank
from crewrt.unchecked import unchecked


async def assemble(crew: CrewState) -> CrewOutput:
    """Each edit is recorded, or asking for this run's result again would bring back what a hook removed."""
    run, task_count = crew.run, len(crew.tasks)
    outputs = [task.output for task in crew.tasks if task.output]
    result = build_result(run.id, run.journal.tree, outputs, run.charges, {t.id: t.definition for t in crew.tasks})
    if run.finished:
        return result
    callbacks = crew.definition.after_kickoff_callbacks

    async def call_back(number: int, callback: Callable[..., Any]) -> EditedResult:
        nonlocal result
        note_effect(run)
        returned = await call_at(run, places.kickoff_callback("after", number), Origin(), screened(callback), result)
        result = _returned_result(returned, result)
        return _edit(crew, result, callbacks=number + 1, hooked=False)

    async def pass_hooks() -> EditedResult:
        nonlocal result
        before = result.raw
        result = await intercept(run, InterceptionPoint.OUTPUT, result)
        _redact_outputs(crew, result, before)
        return _edit(crew, result, callbacks=len(callbacks), hooked=True)

    def includes(number: int, edit: EditedResult) -> bool:
        return edit.tasks == task_count and edit.callbacks > number

    for number, callback in enumerate(callbacks):
        await step(run, places.RESULT, partial(call_back, number, callback), is_current=partial(includes, number))
    if hooked(run, InterceptionPoint.OUTPUT):
        await step(run, places.RESULT, pass_hooks, is_current=lambda edit: edit.tasks == task_count and edit.hooked)
        for task in crew.tasks:
            remember(crew, task)
    if crew.redacted_inputs:
        erase_from_inputs(run, crew.redacted_inputs)
    return result


def build_result(
    run_id: str, tree: Tree, outputs: list[TaskOutput], charges: Sequence[Charge], tasks: Mapping[str, Task]
) -> CrewOutput:
    """The result of these outputs, with any edits of it that are recorded. `tasks` give its values their classes."""
    last = next((output for output in reversed(outputs) if not is_blank(output.raw)), None)
    if last is None:
        raise NoOutputError("No task produced any output: each was skipped or left empty by a tool or guardrail.")
    value = Parsed(last.raw, last.pydantic, last.json_dict)
    edit = tree.get(places.RESULT)
    if edit and edit.tasks == len(outputs):  # with tasks added since, it is an edit of another result
        accepted = {output.task_id: output for output in outputs}
        value = _edited_value(edit, tasks.get(last.task_id))
        outputs = []
        for entry in tree.series(places.result_output)[: edit.outputs]:
            edited = _edited_value(entry, tasks.get(entry.task))
            changes = {**edited._asdict(), "output_format": format_of(edited)}
            outputs.append(accepted.get(entry.task, TaskOutput()).model_copy(update=changes))
    fields = {
        "raw": value.raw,
        "pydantic": value.pydantic,
        "json_dict": value.json_dict,
        "tasks_output": list(outputs),
        "token_usage": total_usage(charges),
        "run_id": run_id,
        "memory_errors": [],
        "record": CrewSpending(charges, {task.tracker.token: task_id for task_id, task in tasks.items()}),
    }
    return unchecked(CrewOutput, fields)


def _redact_outputs(crew: CrewState, result: CrewOutput, before: str) -> None:
    """What a hook took out of the result goes from the task output that it came from too, and from the record."""
    tasks = {task.id: task for task in crew.tasks}
    for output in result.tasks_output:
        if output.raw == before and removed(before, result.raw):
            output.raw, output.pydantic, output.json_dict = result.raw, result.pydantic, result.json_dict
        task = tasks.get(output.task_id)
        if task and removed(task.text, output.raw):
            record_edit(crew.run, task, holding(crew.run.journal.tree[task.place.output], output), task.text)


def _edited_value(entry: Value, task: Task | None) -> Parsed:
    """A callback may have put a value of any class in place of the task's own."""
    model = task.output_pydantic if task else None
    same_class = model is not None and entry.class_name.endswith(f":{model.__qualname__}")
    return value_of(entry, task if same_class else None)


def _returned_result(returned: object, result: CrewOutput) -> CrewOutput:
    if isinstance(returned, str):
        return result.model_copy(update={"raw": returned, "pydantic": None, "json_dict": None})
    if not isinstance(returned, CrewOutput | None):
        raise DefinitionError(
            f"An after_kickoff callback returned {type(returned).__name__}. Return the result, text or None."
        )
    return returned or result


def _edit(crew: CrewState, result: CrewOutput, callbacks: int, hooked: bool) -> EditedResult:
    run = crew.run
    # A callback may have started children, or have returned one's result for the run's own.
    result.run_id, result.token_usage = run.id, total_usage(run.charges)
    result.record = CrewSpending(run.charges, {task.definition.tracker.token: task.id for task in crew.tasks})
    for index, output in enumerate(result.tasks_output):
        run.journal.put(places.result_output(index), holding(EditedOutput(task=output.task_id), output))
    edit = EditedResult(tasks=len(crew.tasks), outputs=len(result.tasks_output), callbacks=callbacks, hooked=hooked)
    return holding(edit, result)
