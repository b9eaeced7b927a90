"""Building the result, and letting the after-kickoff callbacks and OUTPUT hooks edit it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crewrt.definitions.task import Task
from crewrt.errors import DefinitionError, NoOutputError
from crewrt.hooks import InterceptionPoint
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.runtime.history import Record
from crewrt.runtime.intercept import hooked, intercept
from crewrt.runtime.journal import Data, Entries
from crewrt.runtime.run import Run
from crewrt.runtime.shaping import dump_output, load_output
from crewrt.text import is_blank


async def assemble(run: Run) -> CrewOutput:
    entries, tasks = run.journal.entries, {job.id: job.task for job in run.jobs}
    result = build_result(run.id, [job.output for job in run.jobs if job.output], run.replies, entries, tasks)
    if run.journal.completed:
        return result
    done = _edits(entries, len(run.jobs)) or {"callbacks": 0, "hooked": False}
    for number, callback in enumerate(run.crew.after_kickoff_callbacks, 1):
        if number > done["callbacks"]:
            result = await _call_back(run, callback, result)
            done = _record(run, result, number, hooked=False)
    if hooked(run, InterceptionPoint.OUTPUT) and not done["hooked"]:
        result = await intercept(run, InterceptionPoint.OUTPUT, result)
        _record(run, result, done["callbacks"], hooked=True)
    return result


def build_result(
    run_id: str, outputs: list[TaskOutput], replies: Sequence[Data], entries: Entries, tasks: Mapping[str, Task]
) -> CrewOutput:
    """The result of these outputs, with any edits of it that are recorded. `tasks` give its values their classes."""
    last = next((output for output in reversed(outputs) if not is_blank(output.raw)), None)
    if last is None:
        raise NoOutputError("No task produced any output: each was skipped or left empty by a tool or guardrail.")
    value = {"raw": last.raw, "pydantic": last.pydantic, "json_dict": last.json_dict}
    if edits := _edits(entries, len(outputs)):
        accepted = {output.task_id: output for output in outputs}
        value = _edited_value(edits, tasks.get(last.task_id))
        outputs = [
            accepted.get(entry["task"], TaskOutput()).model_copy(update=_edited_value(entry, tasks.get(entry["task"])))
            for entry in (entries[f"/result/{index}"] for index in range(edits["outputs"]))
        ]
    record = Record(replies)
    return CrewOutput(**value, tasks_output=outputs, token_usage=record.usage(), run_id=run_id, record=record)


def _edits(entries: Entries, task_count: int) -> Data | None:
    """With tasks added since they were made, the edits are of another result."""
    edits = entries.get("/result")
    return edits if edits and edits["tasks"] == task_count else None


def _edited_value(entry: Data, task: Task | None) -> Data:
    """A callback may have put a value of any class in place of the task's own."""
    model = task.output_pydantic if task else None
    same_class = model and str(entry.get("class")).endswith(f":{model.__qualname__}")
    return {"pydantic": None, "json_dict": None, **load_output(entry, task if same_class else None)}


async def _call_back(run: Run, callback: Callable[..., Any], result: CrewOutput) -> CrewOutput:
    returned = await run.call(callback, result)
    if isinstance(returned, str):
        return result.model_copy(update={"raw": returned, "pydantic": None, "json_dict": None})
    if not isinstance(returned, CrewOutput | None):
        raise DefinitionError(
            f"An after_kickoff callback returned {type(returned).__name__}. Return the result, text or None."
        )
    return returned or result


def _record(run: Run, result: CrewOutput, callbacks: int, hooked: bool) -> Data:
    """Each edit is recorded, or asking for this run's result again would bring back what a hook removed."""
    result.run_id = run.id
    for index, output in enumerate(result.tasks_output):
        run.journal.put(f"/result/{index}", {"kind": "result", "task": output.task_id, **dump_output(output)})
    done = {"callbacks": callbacks, "hooked": hooked, "tasks": len(run.jobs), "outputs": len(result.tasks_output)}
    return run.journal.put("/result", {"kind": "result", **done, **dump_output(result)})
